"""The commands brief, hints and hook: what an agent is given without asking."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from gardener_mcp.cli.shell import Shell, json_option, project_option, report
from gardener_mcp.describe import minute
from gardener_mcp.hook.events import SESSION_START
from gardener_mcp.hook.running import run_hook
from gardener_mcp.projects import label
from gardener_mcp.views.brief import brief as make_brief

if TYPE_CHECKING:
    from gardener_mcp.results import GivenHint

_NO_HINTS = "No hints yet. The hooks that `gardener-mcp setup` registers give them."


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
        run_hook(SESSION_START, shell.data_dir, project)
    else:
        shell.catch_up()
        text = make_brief(shell.context, project)
        report({"brief": text}, as_json, [text])


@click.command()
@click.option("--limit", default=20, help="How many to show.")
@json_option
@click.pass_obj
def hints(shell: Shell, limit: int, as_json: bool) -> None:
    """Show what agents were told without asking, the latest first.

    \b
    Examples:
      gardener-mcp hints
      gardener-mcp hints --limit 100 --json
    """
    given = shell.garden.hints(limit)
    report(given, as_json, [line for hint in given for line in _lines(hint)] or [_NO_HINTS])


def _lines(hint: "GivenHint") -> Iterator[str]:
    whom = hint.conversation or f"session {hint.session or 'unknown'}"
    yield " | ".join([minute(hint.time), hint.occasion, hint.client, label(hint.project), whom])
    yield from (f"  {line}" for line in hint.text.splitlines())


# A client takes the status of misuse for a veto, so no argument is refused.
@click.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.pass_obj
def hook(shell: Shell) -> None:
    """Answer a client's hook: a prompt, or a command that failed.

    It reads the event from standard input, and always exits 0. setup registers it.

    \b
    Examples:
      gardener-mcp hook < event.json
    """
    run_hook(data_dir=shell.data_dir)
