"""Where each agent keeps its transcripts, memory and rules."""

import glob
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gardener_mcp.errors import InvalidInputError


@dataclass(frozen=True)
class Preset:
    format: str
    root: str  # The agent's home folder.
    transcripts: tuple[str, ...]
    notes: tuple[str, ...]
    project_notes: tuple[str, ...]  # Relative to a project's root.
    subagent_transcripts: tuple[str, ...] = ()  # Worth reading only with `include_sidechain`.


def _folder(variable: str, default: Path) -> Path:
    value = os.environ.get(variable, "").strip()
    return Path(os.path.abspath(os.path.expanduser(value))) if value else default


def _globs(folder: Path, *patterns: str) -> tuple[str, ...]:
    escaped = glob.escape(str(folder))
    return tuple(os.path.join(escaped, *pattern.split("/")) for pattern in patterns)


def _xdg_config() -> Path:
    return _folder("XDG_CONFIG_HOME", Path.home() / ".config")


def _claude_code() -> Preset:
    root = _folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude")
    return Preset(
        "claude_code",
        str(root),
        transcripts=_globs(root, "projects/*/*.jsonl"),
        notes=_globs(root, "CLAUDE.md", "rules/**/*.md", "projects/*/memory/**/*.md"),
        project_notes=(
            "CLAUDE.md",
            "CLAUDE.local.md",
            ".claude/CLAUDE.md",
            ".claude/rules/**/*.md",
        ),
        subagent_transcripts=_globs(root, "projects/*/*/subagents/**/agent-*.jsonl"),
    )


def _codex() -> Preset:
    root = _folder("CODEX_HOME", Path.home() / ".codex")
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
    )


def _gemini_cli() -> Preset:
    root = _folder("GEMINI_CLI_HOME", Path.home()) / ".gemini"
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
    code = _folder("KIMI_CODE_HOME", Path.home() / ".kimi-code")
    older = _folder("KIMI_SHARE_DIR", Path.home() / ".kimi")
    return Preset(
        "kimi",
        str(_first_existing(code, older)),
        transcripts=_globs(code, "sessions/*/*/agents/main/wire.jsonl")
        + _globs(older, "sessions/*/*/wire.jsonl"),
        notes=_globs(code, "AGENTS.md") + _globs(Path.home(), ".agents/AGENTS.md"),
        project_notes=("AGENTS.md",),
        subagent_transcripts=_globs(code, "sessions/*/*/agents/agent-*/wire.jsonl")
        + _globs(older, "sessions/*/*/subagents/*/wire.jsonl"),
    )


def _opencode() -> Preset:
    root = _folder("XDG_DATA_HOME", Path.home() / ".local" / "share") / "opencode"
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
        notes=_globs(_xdg_config(), "opencode/AGENTS.md"),
        project_notes=("AGENTS.md",),
    )


def _cursor() -> Preset:
    root = _folder("CURSOR_CONFIG_DIR", Path.home() / ".cursor")
    applications = {
        "darwin": Path.home() / "Library" / "Application Support",
        "win32": _folder("APPDATA", Path.home() / "AppData" / "Roaming"),
    }.get(sys.platform, _xdg_config())
    chats = "projects/*/agent-transcripts"
    return Preset(
        "cursor",
        str(_first_existing(root, applications / "Cursor")),
        transcripts=_globs(root, f"{chats}/*.jsonl", f"{chats}/*/*.jsonl")
        + _globs(root, f"{chats}/*.txt", f"{chats}/*/*.txt")
        + _globs(applications, "Cursor/User/globalStorage/state.vscdb"),
        notes=_globs(root, "rules/**/*.mdc"),
        project_notes=("AGENTS.md", ".cursorrules", ".cursor/rules/**/*.mdc"),
        subagent_transcripts=_globs(root, f"{chats}/*/subagents/*.jsonl"),
    )


def _copilot() -> Preset:
    root = _folder("COPILOT_HOME", Path.home() / ".copilot")
    return Preset(
        "copilot_cli",
        str(root),
        transcripts=_globs(root, "session-state/*/events.jsonl", "session-state/*.jsonl"),
        notes=_globs(root, "copilot-instructions.md"),
        project_notes=("AGENTS.md", ".github/copilot-instructions.md"),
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
