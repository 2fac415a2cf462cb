"""The command brief, which is also the clients' SessionStart hook."""

import json
import os
import sys
import threading
from dataclasses import replace
from typing import Any

import click

from gardener_mcp.cli.shell import Shell, json_option, project_option, report, warn
from gardener_mcp.cli.upgrading import for_a_hook
from gardener_mcp.projects import working_in
from gardener_mcp.sources.refresh import catch_up
from gardener_mcp.views.brief import after_compaction
from gardener_mcp.views.brief import brief as make_brief

_INPUT_SECONDS = 2
_HOOK_SECONDS = 8


@click.command()
@project_option
@click.option("--hook", is_flag=True, help="Answer as a client's SessionStart hook.")
@json_option
@click.pass_obj
def brief(shell: Shell, project: str | None, hook: bool, as_json: bool) -> None:
    """Show where work on this project stands.

    \b
    Examples:
      gardener-mcp brief
      gardener-mcp brief --project ~/code/shop
    """
    if hook:
        _answer_hook(shell, project)
    else:
        catch_up(shell.context)
        text = make_brief(shell.context, project)
        report({"brief": text}, as_json, [text])


def _answer_hook(shell: Shell, project: str | None) -> None:
    """Print the brief as a hook's answer. Whatever goes wrong, exit 0 and soon."""
    from gardener_mcp.clients import hooks

    watchdog = threading.Timer(_HOOK_SECONDS, os._exit, (0,))
    watchdog.daemon = True
    watchdog.start()
    try:
        event, context = _hook_event(), shell.open(upgrading=for_a_hook())
        caller = replace(context.caller, session=str(event.get("session_id") or "") or None)
        if isinstance(cwd := event.get("cwd"), str) and cwd:
            caller = working_in(caller, cwd)
        catch_up(context)
        context = context.acting_as(caller)
        if event.get("source") == "compact":
            text = after_compaction(context, project)
        else:
            text = make_brief(context, project)
    except Exception as error:
        warn(f"gardener-mcp has no brief: {error}")
    else:
        click.echo(hooks.answer(event, text))
    finally:
        watchdog.cancel()


def _hook_event() -> dict[str, Any]:
    """The JSON object on stdin, without waiting for a client that never closes the pipe."""
    events: list[dict[str, Any]] = []

    def read() -> None:
        data = b""
        while not events and (chunk := os.read(0, 65_536)):
            data += chunk
            try:
                event = json.loads(data)
            except (ValueError, RecursionError):
                continue
            events.append(event if isinstance(event, dict) else {})

    if sys.stdin is not None and not sys.stdin.isatty():
        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        reader.join(_INPUT_SECONDS)
    return events[0] if events else {}
