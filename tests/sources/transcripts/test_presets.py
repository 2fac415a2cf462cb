import glob
import json
import sys
from pathlib import Path

import pytest

from gardener_mcp.errors import InvalidInputError
from gardener_mcp.sources.presets import PRESET_NAMES, preset
from support.transcripts import SAMPLES, Index, copy_sample_home, write

CASES = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))


def matches(patterns):
    found = (glob.glob(pattern, recursive=True, include_hidden=True) for pattern in patterns)
    return [Path(path) for paths in found for path in paths]


@pytest.mark.parametrize("name", PRESET_NAMES)
@pytest.mark.parametrize("include_sidechain", [False, True])
def test_a_preset_finds_each_turn_once(home, monkeypatch, name, include_sidechain):
    odd_home = copy_sample_home(home / "Ann [work]")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(odd_home))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "linux")
        places = preset(name)
    index = Index(places.format, include_sidechain=include_sidechain)
    files = matches(places.transcripts + places.subagent_transcripts * include_sidechain)
    for file in files:
        index.refresh(file)
    cases = [c for c in CASES if c["format"] == places.format and "history" not in c["path"]]
    wanted = [i for c in cases for i in c["indexed"] + c.get("subagent", []) * include_sidechain]
    assert {sum(item["marker"] in text for text in index.texts) for item in wanted} == {1}
    assert len(set(files)) == len(files)
    assert "history.jsonl" not in [file.name for file in files]


@pytest.mark.parametrize(
    ("name", "variable", "file"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", "projects/p/s.jsonl"),
        ("claude-code", "CLAUDE_CONFIG_DIR", "projects/p/memory/MEMORY.md"),
        ("codex", "CODEX_HOME", "archived_sessions/rollout-1.jsonl.zst"),
        ("codex", "CODEX_HOME", "AGENTS.md"),
        ("gemini-cli", "GEMINI_CLI_HOME", ".gemini/tmp/p/chats/session-1.jsonl"),
        ("kimi", "KIMI_CODE_HOME", "sessions/w/s/agents/main/wire.jsonl"),
        ("kimi", "KIMI_SHARE_DIR", "sessions/w/s/wire.jsonl"),
        ("opencode", "XDG_DATA_HOME", "opencode/opencode-beta.db"),
        ("opencode", "XDG_DATA_HOME", "opencode/storage/message/s/m.json"),
        ("cursor", "CURSOR_CONFIG_DIR", "projects/p/agent-transcripts/s.txt"),
        ("copilot", "COPILOT_HOME", "session-state/s/events.jsonl"),
    ],
)
def test_the_agents_own_home_variable_is_honoured(home, monkeypatch, name, variable, file):
    monkeypatch.setenv(variable, "~/moved")
    path = write(home / "moved" / file, b"")
    places = preset(name)
    assert matches(places.transcripts + places.notes) == [path]
    assert path.is_relative_to(places.root)


def test_opencode_db_names_the_only_database(home, monkeypatch):
    write(home / ".local/share/opencode/opencode.db", b"")
    monkeypatch.setenv("OPENCODE_DB", str(write(home / "mine.db", b"")))
    assert matches(preset("opencode").transcripts) == [home / "mine.db"]


@pytest.mark.parametrize(
    ("platform", "folder"),
    [("linux", ".config"), ("darwin", "Library/Application Support"), ("win32", "AppData/Roaming")],
)
def test_cursors_database_is_found_on_each_system(home, monkeypatch, platform, folder):
    path = write(home / folder / "Cursor/User/globalStorage/state.vscdb", b"")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        places = preset("cursor")
    assert matches(places.transcripts) == [path]


def test_an_unknown_preset_is_refused_with_the_known_ones():
    with pytest.raises(InvalidInputError, match="claude-code, codex"):
        preset("claude")


def test_coworks_transcripts_are_found_without_their_audit_logs(home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    task = home / "Library/Application Support/Claude/local-agent-mode-sessions/o/a/local_1"
    write(task / "audit.jsonl", b"")
    transcript = write(task / ".claude/projects/-sessions-x/s.jsonl", b"")
    assert matches(preset("claude-code").transcripts) == [transcript]
