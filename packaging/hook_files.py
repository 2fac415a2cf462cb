"""A package's hooks, from the table that setup works from.

Setup knows the system and the program's path. A package knows neither, so each line here must run
in a POSIX shell and in PowerShell, whether or not the program is on PATH. All end with `exit 0`,
since clients take other statuses for a veto.
"""

import json
from dataclasses import replace

from gardener_mcp.base.paths import APP
from gardener_mcp.clients import hooks

# No single quote, backtick or dollar sign: this stands in both shells' quotes.
MISSING = (
    f"The shared memory is off: {APP} is not on PATH. It is not on PyPI, so its owner installs "
    "it from a clone (pipx install .), runs pipx ensurepath, and restarts in a new terminal."
)

# Gemini CLI shows a hook's stderr to the user, and so would say "not found" at every prompt.
_SHOWS_STDERR = ("gemini-cli",)


def hooks_of(client: str) -> dict[str, object]:
    """The contents of a client's hooks file."""
    events: dict[str, list[object]] = {"SessionStart": []}
    for hook in hooks.HOOKS:
        if hook.client == client:
            # Setup names the shell if it runs on Windows. A package is built for all systems.
            fields = {name: value for name, value in hook.fields.items() if name != "shell"}
            group = replace(hook, fields=fields).as_group(_line_of(hook))
            events.setdefault(hook.event, []).append(group)
    events["SessionStart"].append(_notice_if_missing())
    return {"hooks": events}


def _line_of(hook: hooks.Hook) -> str:
    command = f"{APP} {hook.job.arguments}"
    if hook.client in _SHOWS_STDERR:
        return _branching(when_installed=True, command=command)
    return f"{command}; exit 0"


def _notice_if_missing() -> dict[str, object]:
    """A hook that tells the user and the agent, once in a session, that the program is missing."""
    for_agent = {"hookEventName": "SessionStart", "additionalContext": MISSING}
    answer = {"systemMessage": MISSING, "hookSpecificOutput": for_agent}
    line = _branching(when_installed=False, command=f"echo '{json.dumps(answer)}'")
    # Not on resuming, where Gemini CLI would lose the prompt.
    return {"matcher": "startup", "hooks": [{"type": "command", "command": line}]}


def _branching(*, when_installed: bool, command: str) -> str:
    """A line that runs the command only if the program is installed, or only if it is not."""
    posix = f"command -v {APP} >/dev/null {'&&' if when_installed else '||'} {command}"
    found = f"Get-Command {APP} -ErrorAction Ignore"
    powershell = f"if ({found if when_installed else f'!({found})'}) {{ {command} }}"
    # The shells have no `if` in common, so each gets a part that is a comment to the other.
    # PowerShell skips from `<#` to `#>`. A POSIX shell skips `# <#` and all from `#>` on.
    return f"echo `# <#` >/dev/null; {posix}; exit 0 #> | Out-Null; {powershell}; exit 0"
