import json

import pytest

from gardener_mcp.base.clock import from_stamp, to_stamp
from support.transcripts import SAMPLES, Index, copy_sample_home, database_of

CASES = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))
every_case = pytest.mark.parametrize("case", CASES, ids=[case["path"] for case in CASES])


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return copy_sample_home(tmp_path_factory.mktemp("samples"))


def files_of(samples, pattern):
    files = [database_of(f) if f.suffix == ".sql" else f for f in sorted(samples.glob(pattern))]
    assert files
    return files


def indexed(files, format, **options):
    index = Index(format, **options)
    for file in files:
        index.refresh(file)
    return index


@every_case
@pytest.mark.parametrize("include_sidechain", [False, True])
@pytest.mark.parametrize("order", [list, reversed])
def test_each_turn_is_there_once_without_noise(samples, case, include_sidechain, order):
    files = order(files_of(samples, case["path"]))
    turns = indexed(files, case["format"], include_sidechain=include_sidechain).turns.values()
    wanted = case["indexed"] + (case.get("subagent", []) if include_sidechain else [])
    expected = {marker: [] for marker in case["skipped"]}
    expected |= {item["marker"]: [item["role"]] for item in wanted}
    assert {marker: [t.role for t in turns if marker in t.text] for marker in expected} == expected
    markers = [item["marker"] for item in wanted] + case.get("optional", [])
    assert [t.text for t in turns if not any(marker in t.text for marker in markers)] == []
    assert all(t.time is None or to_stamp(from_stamp(t.time)) == t.time for t in turns)


@every_case
def test_a_scan_interrupted_again_and_again_gives_the_same_turns(samples, case):
    files = files_of(samples, case["path"])
    index = Index(case["format"])
    for file in files:
        for _ in range(30):
            assert not index.refresh(file, limit=2).scan.restarted
    assert index.turns == indexed(files, case["format"]).turns


@pytest.mark.parametrize(
    ("format", "pattern", "session", "time", "cwd", "line"),
    [
        ("claude_code", ".claude/*/*orchard/*.jsonl", "6513270e", "11-03T09:00:08", "orchard", 6),
        ("codex", ".codex/archived*/*", "2ad64ce9", "05-01T09:00:10", "orchard", 4),
        ("gemini_cli", ".gemini/tmp/pond/*/*.jsonl", "c61c96db", "03-09T09:00:06", "pond", 2),
        ("gemini_cli", ".gemini/tmp/8cda*/*/*.json", "b12e1de2", "12-01T09:00:06", "orchard", 1),
        ("antigravity", ".gemini/*/brain/5f*/*/*/*", "5fb65b55", "11-07T09:00:02", None, 1),
        ("kimi", ".kimi-code/**/main/*", "session_8cd0", "11-08T09:00:08", "orchard", 4),
        ("kimi", ".kimi/**/wire.jsonl", "f53e2c38", "03-10T09:00:02", "orchard", 2),
        ("opencode", ".local/**/*v1.sql", "ses_a", "06-02T09:00:10", "orchard", None),
        ("opencode", ".local/**/*v2.sql", "ses_c", "11-09T09:00:10", "orchard", None),
        ("cursor", ".cursor/**/13ea*.jsonl", "13eadac3", "11-09T09:00:00", None, 1),
        ("cursor", ".config/**/*.sql", "a1ac6036", "11-09T09:00:22", None, None),
        ("copilot_cli", ".copilot/**/events.jsonl", "58e1290d", "11-09T09:00:38", "orchard", 3),
        ("chatgpt_export", "*/chatgpt-export/*", "15de2f14", "12-02T09:00:12", None, 2),
        ("claude_export", "*/claude-export/*", "5aecfabb", "09-20T09:00:18", None, 2),
    ],
)
def test_the_first_turn_says_when_and_where(samples, format, pattern, session, time, cwd, line):
    first = indexed(files_of(samples, pattern), format).latest[0]
    assert first.session.startswith(session)
    assert first.time[5:19] == time
    assert (first.cwd, first.line) == (cwd and f"/home/demo/{cwd}", line)
