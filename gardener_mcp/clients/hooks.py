"""The clients' hooks: which there are, and the line that each runs.

Setup, its undo and the doctor all work from `HOOKS`, so a further event is a further row.
"""

import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from gardener_mcp.clients.launch import Launch

_ON_WINDOWS = sys.platform == "win32"
_SESSION_START = "SessionStart"
# Our program's name, in a path or not, and any options that stand before its command.
_OUR_PROGRAM = r"gardener[-_]mcp\S*(?:\s+-\S+(?:\s+[^-\s]\S*)?)*"
_STARTS_WITH_OUR_PLACES = re.compile(r"(Set-Item Env:)?GARDENER_DATA[= ].*GARDENER_HOME[= ]", re.S)


@dataclass(frozen=True)
class Job:
    """What we do when a hook runs."""

    arguments: str
    """What follows our command."""
    gives: str
    """What the agent gets, as the doctor calls it."""

    def ending_of(self, line: str) -> str | None:
        """What follows the arguments in a line that gives our program this job; else None."""
        pattern = rf"{_OUR_PROGRAM}\s+{re.escape(self.arguments)}(?![\w./-])(?P<ending>.*)"
        found = re.search(pattern, line, re.S)
        return found["ending"] if found else None


@dataclass(frozen=True)
class Hook:
    """One event of one client, for which setup registers a command."""

    client: str
    file: str
    """The settings file in the client's home folder."""
    event: str
    job: Job
    matcher: str | None = None
    """The tools that the event is limited to."""
    fields: Mapping[str, object] = field(default_factory=dict)
    """What stands beside the command."""

    def as_group(self, line: str) -> dict[str, object]:
        """The value that is added to the event's list in the settings."""
        handlers = [{"type": "command", "command": line, **self.fields}]
        return {"matcher": self.matcher, "hooks": handlers} if self.matcher else {"hooks": handlers}

    def line(self, launch: Launch, *, powershell: bool = _ON_WINDOWS) -> str:
        """The line for the client's shell. It always exits 0, as clients take others for a veto."""
        ending = "; exit 0" if powershell else " || true"
        return f"{_start_of_line(launch, powershell)} {self.job.arguments}{ending}"

    def updated(self, line: str, launch: Launch) -> str:
        """Setup's earlier line for another launch. What the user added at its end stays."""
        start = _start_of_line(launch, _ON_WINDOWS)
        return f"{start} {self.job.arguments}{self.job.ending_of(line)}"


BRIEF = Job("brief --hook", gives="brief")
PROMPT_HINTS = Job("hook", gives="hints for prompts")
ERROR_HINTS = Job("hook", gives="hints for errors")
BRIEF_AND_PROMPT_HINTS = Job("hook", gives="brief and hints for prompts")

# The command gives up sooner by itself. This is for a start that hangs, as on a lost drive.
_SECONDS = 10

# On Windows, Claude Code would choose Git Bash or PowerShell, whichever is there.
_CLAUDE_SHELL = {"shell": "powershell"} if _ON_WINDOWS else {}
_CLAUDE_FIELDS = {**_CLAUDE_SHELL, "timeout": _SECONDS}
_CODEX_FIELDS = {"timeout": _SECONDS}
_GEMINI_FIELDS = {"timeout": _SECONDS * 1000}

_claude = partial(Hook, "claude-code", "settings.json")
_codex = partial(Hook, "codex", "hooks.json")
_gemini = partial(Hook, "gemini-cli", "settings.json")

# Codex stops trusting a hook at any change to its line, its fields or its position.
HOOKS = (
    _claude(_SESSION_START, BRIEF, fields=_CLAUDE_SHELL),
    _claude("UserPromptSubmit", PROMPT_HINTS, fields=_CLAUDE_FIELDS),
    _claude("PostToolUseFailure", ERROR_HINTS, "Bash|PowerShell", _CLAUDE_FIELDS),
    _codex(_SESSION_START, BRIEF),
    _codex("UserPromptSubmit", PROMPT_HINTS, fields=_CODEX_FIELDS),
    _codex("PostToolUse", ERROR_HINTS, "Bash", _CODEX_FIELDS),
    _gemini("BeforeAgent", BRIEF_AND_PROMPT_HINTS, fields=_GEMINI_FIELDS),
    _gemini("AfterTool", ERROR_HINTS, "run_shell_command", _GEMINI_FIELDS),
)

# Headless, Gemini CLI records this text and the prompt as one message, and a resume drops that.
RETIRED_HOOKS = (_gemini(_SESSION_START, BRIEF),)
"""What an earlier release registered, and setup now takes out."""


def is_written_by_setup(line: str) -> bool:
    return _STARTS_WITH_OUR_PLACES.match(line) is not None


def shell_arguments(line: str) -> list[str]:
    """The command with which a client runs a hook's line on this system."""
    if _ON_WINDOWS:
        return ["powershell", "-NoProfile", "-NonInteractive", "-Command", line]
    return ["/bin/sh", "-c", line]


def _start_of_line(launch: Launch, powershell: bool) -> str:
    """Our variables and our command, quoted for the shell."""
    words = (launch.command, *launch.args)
    if powershell:
        # Not $env:NAME, which Gemini CLI would expand as the variable `env`.
        settings = [f"Set-Item Env:{name} {_quoted(value)};" for name, value in launch.env.items()]
        return " ".join([*settings, "&", *map(_quoted, words)])
    settings = [f"{name}={shlex.quote(value)}" for name, value in launch.env.items()]
    return " ".join([*settings, shlex.join(words)])


def _quoted(word: str) -> str:
    """Quote a word for PowerShell, which also ends a string at a typographic single quote."""
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
