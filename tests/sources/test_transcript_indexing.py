import json
import tempfile
from pathlib import Path

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gardener_mcp import Gardener, NotFoundError
from gardener_mcp.base import limits
from gardener_mcp.sources import refresh, transcript_reading, transcripts
from gardener_mcp.store.tables import ids
from support.doors import agent_in_memory, as_agent, cli, repository, write_config
from support.transcripts import SAMPLES, append, claude, copy_sample_home, database_of, jsonl, write

CASES = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture
def chat(garden, home):
    (home / "chats").mkdir()
    garden.observe_source_add("chat", "agent_transcripts", path="~/chats")
    return home / "chats" / "a.jsonl"


def stored(garden):
    garden.observe_sources()
    sql = f"SELECT name FROM everything WHERE {ids.range_sql('id', ids.COUNTED)} ORDER BY id"
    rows = garden._context.store.observed.rows(sql)
    return [garden.get(name) for (name,) in rows]


def texts(garden):
    return [entry.content for entry in stored(garden)]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=[case["path"] for case in CASES])
def test_each_sample_is_found_through_the_whole_product(garden, home, case):
    path = copy_sample_home(home) / case["path"]
    path = database_of(path) if path.suffix == ".sql" else path
    garden.observe_source_add("chat", "agent_transcripts", path=path, format=case["format"])
    assert garden.observe_sources()["chat"].errors == ()

    def roles(marker, kind=None):
        hits = garden.find(marker, kind=kind)
        return [hit.meta["role"] for hit in hits if marker in hit.content]

    assert [roles(turn["marker"]) for turn in case["indexed"]] == [
        [t["role"]] for t in case["indexed"]
    ]
    assert [marker for marker in case["skipped"] if roles(marker, "turn")] == []


def test_a_turn_leads_back_to_its_line_and_shows_its_neighbours(garden, chat, home):
    shop = repository(home / "shop")
    place = {"cwd": str(shop / "src"), "timestamp": "2026-03-01T10:00:00+01:00"}
    write(chat, b"\n" + jsonl(*(claude(n, f"word{n}", **place) for n in range(7))))
    entry = stored(garden)[3]
    assert (entry.created, entry.project, entry.author) == (
        "2026-03-01T09:00:00.000Z",
        str(shop),
        "claude-code",
    )
    assert entry.meta["source_ref"] == {"path": str(chat), "line": 5}
    assert (entry.meta["role"], entry.meta["session"]) == ("user", "garden")
    shown = cli("get", entry.name, "--context", 1).stdout
    assert [n for n in range(7) if f"word{n}" in shown] == [2, 3, 4]


def test_a_transcript_outlives_its_file(garden, chat):
    write(chat, jsonl(claude(1, "walrus")))
    assert "gone" not in stored(garden)[0].meta
    chat.unlink()
    assert stored(garden)[0].meta["gone"] is True
    assert "gone from its source" in cli("find", "walrus").stdout


def test_each_turn_is_there_once_through_a_files_whole_life(garden, chat):
    lines = [jsonl(claude(number)) for number in range(5)]
    write(chat, lines[0] + lines[1][:30])
    assert texts(garden) == ["turn 0"]
    append(chat, lines[1][30:] + lines[2])
    assert texts(garden) == ["turn 0", "turn 1", "turn 2"]
    write(chat, lines[1])
    assert [bool(entry.meta.get("gone")) for entry in stored(garden)] == [True, False, True]
    write(chat, b"".join(lines))
    everything = [f"turn {number}" for number in range(5)]
    assert texts(garden) == everything
    archived = chat.parent / "archive" / "a.jsonl"
    archived.parent.mkdir()
    chat.rename(archived)
    assert {entry.meta["source_ref"]["path"] for entry in stored(garden)} == {str(archived)}
    packed = write(archived.with_suffix(".jsonl.zst"), zstandard.compress(archived.read_bytes()))
    assert texts(garden) == everything
    archived.unlink()
    assert texts(garden) == everything
    refs = [entry.meta["source_ref"] for entry in stored(garden) if not entry.meta.get("gone")]
    assert refs == [{"path": str(packed), "line": line} for line in range(1, 6)]


STEPS = st.lists(
    st.tuples(st.sampled_from(["append", "half", "rewrite", "move", "refresh"]), st.integers(0, 5)),
    max_size=14,
)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["claude_code", "generic"])
@settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(steps=STEPS)
def test_any_sequence_of_changes_leaves_each_turn_once(format, steps):
    def line(number):
        generic = {"role": "user", "text": f"turn {number}"}
        return jsonl(claude(number) if format == "claude_code" else generic)

    with tempfile.TemporaryDirectory() as folder, Gardener(data_dir=f"{folder}/data") as garden:
        options = {"text_field": "text", "role_field": "role"} if format == "generic" else {}
        garden.observe_source_add(
            "chat", "agent_transcripts", path=f"{folder}/*.jsonl", format=format, **options
        )
        path, in_file, written, seen, tail = Path(folder, "0.jsonl"), [0], 1, set(), b""
        write(path, line(0))
        for index, (step, size) in enumerate([*steps, ("refresh", 0)]):
            if step == "refresh":
                seen.update(in_file)
                assert sorted(texts(garden)) == sorted(f"turn {number}" for number in seen)
            elif step == "move":
                path = path.rename(path.with_name(f"{index + 1}.jsonl"))
            elif tail:
                append(path, tail)
                in_file, written, tail = [*in_file, written], written + 1, b""
            elif step == "half":
                append(path, line(written)[: 5 + size])
                tail = line(written)[5 + size :]
            elif step == "append":
                append(path, line(written))
                in_file, written = [*in_file, written], written + 1
            else:
                # Without ids, a conversation is known by its opening, so that has to stay.
                in_file = in_file[: size + 1] if format == "generic" else in_file[size:]
                write(path, b"".join(map(line, in_file)))


def test_bad_lines_and_files_are_counted_and_stop_nothing(garden, chat):
    bad = b'{"type": "user", broken\n[1]\n\xff\xfe\x00bad\n'
    write(chat, b"\xef\xbb\xbf" + jsonl(claude(1)) + bad + jsonl(claude(2)))
    write(chat.with_name("b.jsonl.zst"), b"\x28\xb5\x2f\xfd not really")
    write(chat.with_name("c.jsonl"), jsonl({"shape": "unknown"}))
    assert texts(garden) == ["turn 1", "turn 2"]
    assert garden.observe_source_list()["chat"].skipped >= 3
    status = cli("status").stdout
    assert "read with no turns: ~" in status
    assert "c.jsonl" in status
    assert "b.jsonl.zst" in status


def test_our_own_output_is_not_indexed_back_and_a_huge_turn_is_capped(garden, chat):
    garden.task("feed-the-walrus")
    echoes = [claude(number, garden.brief()) for number in range(50)]
    quoted = claude(50, f"Before. {garden.brief()} After.")
    write(chat, jsonl(*echoes, quoted, claude(51, "opening " + "word " * 600_000 + "ending")))
    around, huge = texts(garden)
    assert around == "Before.  After."
    assert len(huge) <= limits.TURN_CHARS
    assert (huge[:7], huge[-6:]) == ("opening", "ending")


def test_a_forgotten_turn_stays_gone_and_its_file_untouched(garden, chat):
    data = jsonl(claude(1, "walrus"), claude(2))
    write(chat, data)
    name = stored(garden)[0].name
    garden.forget(name)
    assert chat.read_bytes() == data
    write(chat, jsonl(claude(0)) + data)
    assert texts(garden) == ["turn 0", "turn 2"]
    with pytest.raises(NotFoundError):
        garden.forget("observed/chat/unknown")
    garden.forget(name, undo=True)
    assert [hit.name for hit in garden.find("walrus")] == [name]


def test_an_interrupted_index_resumes_and_says_that_it_is_incomplete(garden, context, chat):
    write(chat, jsonl(*(claude(number) for number in range(1_200))))
    calls = iter(range(10**6))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transcript_reading, "_BATCH_CHARS", 50_000)

        def crash_on_third_batch(*_):
            if next(calls) == 2:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            refresh.refresh(context, progress=crash_on_third_batch)
    committed = garden.observe_source_list()["chat"].entries
    assert 0 < committed < 1_200
    assert "incomplete" in garden.find("turn").notices[-1]
    assert garden.observe_sources()["chat"].indexed == 1_200 - committed
    assert not any("incomplete" in notice for notice in garden.find("turn").notices)


def test_a_changed_reader_or_option_reads_files_again(garden, chat, monkeypatch):
    write(chat, jsonl(claude(1), claude(2, isSidechain=True)))
    assert texts(garden) == ["turn 1"]
    garden.observe_source_add("chat", "agent_transcripts", path="~/chats", include_sidechain=True)
    assert texts(garden) == ["turn 1", "turn 2"]
    garden._context.store.observed.execute("UPDATE everything SET line = 99")
    assert stored(garden)[0].meta["source_ref"]["line"] == 99
    monkeypatch.setattr(transcripts, "reader_version", lambda _: "later")
    assert [entry.meta["source_ref"]["line"] for entry in stored(garden)] == [1, 2]


def test_a_conversation_longer_than_a_thread_goes_on_in_another(garden, chat, monkeypatch):
    monkeypatch.setattr(ids, "THREAD_LENGTH", 3)
    write(chat, jsonl(*map(claude, range(3))))
    garden.observe_sources()
    append(chat, jsonl(*map(claude, range(3, 8))))
    assert texts(garden) == [f"turn {number}" for number in range(8)]


def test_excluded_projects_stay_out_also_when_excluded_later(garden, chat, home):
    folders = {
        "private": home / "private" / "sub",
        "later": home / "later",
        "open": home / "private-not",
    }
    write(
        chat,
        jsonl(*(claude(n, text, cwd=str(cwd)) for n, (text, cwd) in enumerate(folders.items()))),
    )
    write_config('exclude_projects = ["~/private"]')
    assert texts(garden) == ["later", "open"]
    write_config('exclude_projects = ["~/private", "~/later"]')
    assert texts(garden) == ["open"]
    write_config("exclude_projects = [")
    append(chat, jsonl(claude(9, "while broken", cwd=str(folders["private"]))))
    assert texts(garden) == ["open"]
    chat.unlink()
    write_config("")
    assert texts(garden) == ["later", "open"]


async def test_a_preset_needs_no_options_and_no_folder_yet(garden, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere"))
    assert "does not exist yet" in cli("observe-source", "add", "claude-code").stderr
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    assert garden.observe_sources()["claude-code"].errors == ()
    shop = repository(home / "shop")
    write(
        home / "elsewhere" / "projects" / "p" / "a.jsonl",
        jsonl(claude(1, "walrus said", cwd=str(shop))),
    )
    write(home / "elsewhere" / "CLAUDE.md", b"walrus rule")
    write(home / "elsewhere" / "projects" / "p" / "memory" / "MEMORY.md", b"walrus memory")
    write(shop / "CLAUDE.md", b"walrus project")
    assert sorted(texts(garden)) == [
        "walrus memory",
        "walrus project",
        "walrus rule",
        "walrus said",
    ]
    async with agent_in_memory() as agent:
        assert "4 entries" in await agent.call("observe-source", action="list")


def test_a_subfolder_excluded_later_is_out_of_every_agents_reach(garden, chat, home):
    mono = repository(home / "mono")
    write(chat, jsonl(claude(1, "open", cwd=str(mono)), claude(2, "pay", cwd=str(mono / "hr"))))
    hidden = stored(garden)[1]
    assert hidden.meta["cwd"] == str(mono / "hr")
    garden.observe_source_remove("chat")
    write_config('exclude_projects = ["~/mono/hr"]')
    assert texts(garden) == ["open"]
    with as_agent() as agent, pytest.raises(NotFoundError):
        agent.forget(hidden.name, undo=True)


def test_add_says_when_a_source_gave_nothing(home):
    write(home / "chats" / "a.jsonl", jsonl({"shape": "unknown"}))
    added = cli("observe-source", "add", "chat", "agent_transcripts", "path=~/chats")
    assert "Is format=claude_code right?" in added.stderr
    assert (
        "Nothing readable"
        in cli("observe-source", "add", "n", "markdown_dir", "path=~/chats").stderr
    )
