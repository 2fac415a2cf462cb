"""Telling from an event that a command failed. Each client says it in its own way."""

import contextlib
import json
import re
from typing import NamedTuple

from gardener_mcp.hook.events import Event

_SHELL_TOOLS = ("Bash", "PowerShell", "run_shell_command")
_CLAUDE_STATUS = r"(?:Error: )?Exit code (-?\d{1,10})\n?"
_CODEX_TAIL_BYTES = (100_000, 8_000_000)
"""The record of a command holds its output, twice or more."""
# By Codex, by Ctrl-C, by a plain `kill`, and by Ctrl-C on Windows.
_STOPPED = (-1, 130, 143, 0xC000013A, -0x3FFFFEC6)


class Failure(NamedTuple):
    command: str
    output: str


class _Result(NamedTuple):
    status: int | None
    """None if the command did not run to its end."""
    output: str


def failure_in(event: Event) -> Failure | None:
    """The command of this event, if it failed. One that was refused or stopped did not."""
    command = event.text("tool_input", "command").strip()
    if not command or event.text("tool_name") not in _SHELL_TOOLS:
        return None
    status, output = _result_in(event)
    is_plain_success = status == 0 and set(command).isdisjoint("|;\n")
    if status is None or status in _STOPPED or is_plain_success:
        return None
    from gardener_mcp.base.command_results import shows_failure

    return Failure(command, output) if shows_failure(command, status, output) else None


def _result_in(event: Event) -> _Result:
    if event.name == "PostToolUseFailure":
        return _claudes_failure(event)
    if event.name == "AfterTool":
        from gardener_mcp.base.gemini_results import status_and_output, unwrapped

        return _Result(*status_and_output(unwrapped(event.text("tool_response", "llmContent"))))
    if isinstance(event.fields.get("tool_response"), str):
        return _Result(_codexs_status(event), event.text("tool_response"))
    # Claude Code sends this event for status 0 only.
    streams = (event.text("tool_response", stream) for stream in ("stdout", "stderr"))
    return _Result(0, "\n".join(filter(None, streams)))


def _claudes_failure(event: Event) -> _Result:
    error = event.text("error")
    status = re.match(_CLAUDE_STATUS, error)
    if not status or event.fields.get("is_interrupt"):
        return _Result(None, error)
    return _Result(int(status[1]), error[status.end() :])


def _codexs_status(event: Event) -> int | None:
    """Codex gives the status only to its transcript. If that lacks it, the output must tell."""
    call = event.text("tool_use_id")
    for most in _CODEX_TAIL_BYTES:
        tail = event.transcript_tail(most)
        for line in reversed(tail.split(b"\n")):
            if b'"exit_code"' in line and json.dumps(call).encode() in line:
                with contextlib.suppress(ValueError, LookupError, TypeError):
                    item = json.loads(line)["payload"]["item"]
                    if item["id"] == call:
                        return item["exit_code"] if isinstance(item["exit_code"], int) else None
        if len(tail) < most:
            break
    return 0
