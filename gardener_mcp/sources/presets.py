"""Where each agent keeps its transcripts, memory and rules."""

import glob
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gardener_mcp.base.user_folders import application_folders, folder_from, xdg_config
from gardener_mcp.errors import InvalidInputError


@dataclass(frozen=True)
class Preset:
    """One agent's folder, and the globs of the files to index."""

    format: str
    root: str  # The agent's home folder.
    transcripts: tuple[str, ...]
    notes: tuple[str, ...]
    project_notes: tuple[str, ...]  # Relative to a project's root.
    subagent_transcripts: tuple[str, ...] = ()  # Worth reading only with `include_sidechain`.
    variable: str | None = None  # The one that names `root`.


def _globs(folder: Path, *patterns: str) -> tuple[str, ...]:
    escaped = glob.escape(str(folder))
    return tuple(os.path.join(escaped, *pattern.split("/")) for pattern in patterns)


def _claude_code() -> Preset:
    root = folder_from("CLAUDE_CONFIG_DIR", ".claude")
    # Claude Desktop runs Claude Code for each Cowork task, with a home folder of its own.
    cowork = application_folders("Claude")[0] / "local-agent-mode-sessions"
    task_homes = ("*/*/local_*/.claude", "*/*/agent/local_*/.claude")
    return Preset(
        "claude_code",
        str(root),
        transcripts=_globs(root, "projects/*/*.jsonl")
        + _globs(cowork, *(f"{home}/projects/*/*.jsonl" for home in task_homes)),
        notes=_globs(root, "CLAUDE.md", "rules/**/*.md", "projects/*/memory/**/*.md"),
        project_notes=(
            "CLAUDE.md",
            "CLAUDE.local.md",
            ".claude/CLAUDE.md",
            ".claude/rules/**/*.md",
        ),
        subagent_transcripts=_globs(root, "projects/*/*/subagents/**/agent-*.jsonl"),
        variable="CLAUDE_CONFIG_DIR",
    )


def _codex() -> Preset:
    root = folder_from("CODEX_HOME", ".codex")
    rules = ("AGENTS.md", "AGENTS.override.md")
    rollouts = (
        f"{folder}/**/rollout-*{suffix}"
        for folder in ("sessions", "archived_sessions")
        for suffix in (".jsonl", ".jsonl.zst")
    )
    return Preset(
        "codex",
        str(root),
        transcripts=_globs(root, *rollouts),
        notes=_globs(root, *rules, "memories/MEMORY.md", "memories/memory_summary.md"),
        project_notes=rules,
        variable="CODEX_HOME",
    )


def _gemini_cli() -> Preset:
    root = folder_from("GEMINI_CLI_HOME", ".") / ".gemini"
    return Preset(
        "gemini_cli",
        str(root),
        transcripts=_globs(root, "tmp/*/chats/session-*.json", "tmp/*/chats/session-*.jsonl"),
        notes=_globs(root, "GEMINI.md", "tmp/*/memory/*.md"),
        project_notes=("GEMINI.md",),
        subagent_transcripts=_globs(root, "tmp/*/chats/*/*.jsonl"),
    )


def _antigravity() -> Preset:
    gemini = Path.home() / ".gemini"
    return Preset(
        "gemini_antigravity",
        str(_first_existing(gemini / "antigravity", *sorted(gemini.glob("antigravity-*")))),
        transcripts=_globs(
            gemini,
            "antigravity*/brain/*/.system_generated/logs/transcript*.jsonl",
            "antigravity*/conversations_archive/*.zip",
        ),
        notes=_globs(gemini, "GEMINI.md", "antigravity*/brain/*/*.md"),
        project_notes=("GEMINI.md", "AGENTS.md", ".agent/rules/*.md", ".agents/rules/*.md"),
    )


def _kimi() -> Preset:
    code = folder_from("KIMI_CODE_HOME", ".kimi-code")
    older = folder_from("KIMI_SHARE_DIR", ".kimi")
    return Preset(
        "kimi",
        str(_first_existing(code, older)),
        transcripts=_globs(code, "sessions/*/*/agents/main/wire.jsonl")
        + _globs(older, "sessions/*/*/wire.jsonl"),
        notes=_globs(code, "AGENTS.md") + _globs(Path.home(), ".agents/AGENTS.md"),
        project_notes=("AGENTS.md",),
        subagent_transcripts=_globs(code, "sessions/*/*/agents/agent-*/wire.jsonl")
        + _globs(older, "sessions/*/*/subagents/*/wire.jsonl"),
        variable="KIMI_CODE_HOME",
    )


def _opencode() -> Preset:
    root = folder_from("XDG_DATA_HOME", ".local/share") / "opencode"
    if database := os.environ.get("OPENCODE_DB", "").strip():
        transcripts: tuple[str, ...] = (glob.escape(str(root / os.path.expanduser(database))),)
    else:
        transcripts = _globs(root, "opencode*.db")
        # The database took over these many small files, so they matter only until there is one.
        if not any(root.glob("opencode*.db")):
            transcripts += _globs(root, "storage/message/*/*.json")
    return Preset(
        "opencode",
        str(root),
        transcripts=transcripts,
        notes=_globs(xdg_config(), "opencode/AGENTS.md"),
        project_notes=("AGENTS.md",),
    )


def _cursor() -> Preset:
    root = folder_from("CURSOR_CONFIG_DIR", ".cursor")
    application = application_folders("Cursor")[0]
    chats = "projects/*/agent-transcripts"
    return Preset(
        "cursor",
        str(_first_existing(root, application)),
        transcripts=_globs(root, f"{chats}/*.jsonl", f"{chats}/*/*.jsonl")
        + _globs(root, f"{chats}/*.txt", f"{chats}/*/*.txt")
        + _globs(application, "User/globalStorage/state.vscdb"),
        notes=_globs(root, "rules/**/*.mdc"),
        project_notes=("AGENTS.md", ".cursorrules", ".cursor/rules/**/*.mdc"),
        subagent_transcripts=_globs(root, f"{chats}/*/subagents/*.jsonl"),
        variable="CURSOR_CONFIG_DIR",
    )


def _copilot() -> Preset:
    root = folder_from("COPILOT_HOME", ".copilot")
    return Preset(
        "copilot_cli",
        str(root),
        transcripts=_globs(root, "session-state/*/events.jsonl", "session-state/*.jsonl"),
        notes=_globs(root, "copilot-instructions.md"),
        project_notes=("AGENTS.md", ".github/copilot-instructions.md"),
        variable="COPILOT_HOME",
    )


def _first_existing(*folders: Path) -> Path:
    return next(filter(os.path.isdir, folders), folders[0])


_PRESETS: dict[str, Callable[[], Preset]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini-cli": _gemini_cli,
    "antigravity": _antigravity,
    "kimi": _kimi,
    "opencode": _opencode,
    "cursor": _cursor,
    "copilot": _copilot,
}
PRESET_NAMES = tuple(_PRESETS)


def preset(name: str) -> Preset:
    """The places for this machine and environment, whether or not they exist yet."""
    if name not in _PRESETS:
        raise InvalidInputError(f"There is no preset {name!r}. Use one of: {', '.join(_PRESETS)}.")
    return _PRESETS[name]()
