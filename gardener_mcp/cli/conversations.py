"""The commands handover, continue and conversations."""

import os
import shlex
import subprocess
import sys
from dataclasses import replace
from typing import Any

import click

from gardener_mcp.base.paths import shorten
from gardener_mcp.cli.shell import (
    Shell,
    json_option,
    report,
    say,
    say_json,
    since_option,
    until_option,
    warn,
)
from gardener_mcp.clients import continuing
from gardener_mcp.conversations import listing, phrases
from gardener_mcp.conversations.values import Conversation, Handover
from gardener_mcp.describe import count, ending_label, minute, on_device
from gardener_mcp.projects import label
from gardener_mcp.views import carrying_on

# Where an agent runs us in its shell, one of these names its own conversation.
# Gemini CLI names it to hooks only.
_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")
_FILTERS = ("project", "client", "since", "until")

client_option = click.option("--client", metavar="NAME", help="Only this agent, such as codex.")
query_option = click.option(
    "--query", metavar="WORDS", help="The conversation that best matches these words."
)
task_option = click.option(
    "--task", metavar="NAME", help="The conversation that last held this task."
)
repository_option = click.option(
    "--project", metavar="PATH", help="A repository. Default: the current one."
)


@click.command()
@click.argument("conversation", required=False)
@query_option
@task_option
@client_option
@repository_option
@json_option
@click.pass_obj
def handover(shell: Shell, /, conversation: str | None, as_json: bool, **options: Any) -> None:
    """Show where a conversation's work stands, so that any agent can carry on.

    CONVERSATION is its name, the name of one of its turns, or the client's session id. Without
    it, the one that most likely holds this folder's unfinished work is taken.

    \b
    Examples:
      gardener-mcp handover
      gardener-mcp handover --client codex --query "login timeout"
    """
    state = _chosen(shell, conversation, options)
    report(state, as_json, [state.text])


@click.command("continue")
@click.argument("successor", metavar="CLIENT")
@click.argument("conversation", required=False)
@query_option
@task_option
@click.option("--client", metavar="NAME", help="Only a conversation that this agent had.")
@repository_option
@click.option("--print", "only_print", is_flag=True, help="Show what would run; start nothing.")
@click.pass_obj
def continue_(
    shell: Shell, /, successor: str, conversation: str | None, only_print: bool, **options: Any
) -> None:
    """Start an agent that carries on a conversation's work.

    CLIENT is claude, codex or gemini. It starts in the conversation's folder with the hand-over,
    or resumes the session if that is its own. The conversation is chosen as by handover. The exit
    status is the client's.

    \b
    Examples:
      gardener-mcp continue codex
      gardener-mcp continue claude --query "login timeout" --print
    """
    starter = continuing.starter_of(successor)
    state = _chosen(shell, conversation, options)
    warn(*state.notices)
    start = continuing.plan(shell.context, starter, state)
    program = None if only_print else continuing.program_of(starter)
    shell.close()  # The client may run for days.
    modal, verb = "will" if program else "would", "take over" if start.parcel else "resume"
    warn(f'{starter.title} {modal} {verb} "{state.conversation.title}" in {shorten(start.folder)}')
    if state.conversation.device and state.conversation.folder:
        warn(phrases.uncommitted(state.conversation), *state.since)
    if state.conversation.ending == "active":
        warn("That conversation was active just now. If its agent still runs, stop it.")
    if program:
        sys.exit(continuing.run(program, start))
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    say(join(["cd", start.folder]), join([starter.command, *start.arguments]))
    for path, text in start.files.items():
        say("", f"It would first write {shorten(path)}:", text.rstrip())


def _chosen(shell: Shell, conversation: str | None, options: dict[str, Any]) -> Handover:
    """The hand-over of the conversation that is meant, with the latest turns indexed."""
    shell.catch_up()
    session = next(filter(None, map(os.environ.get, _SESSION_VARIABLES)), None)
    context = shell.context.acting_as(replace(shell.context.caller, session=session))
    return carrying_on.handover(context, conversation, **options)


@click.command()
@click.option("--project", metavar="PATH", help="Only this repository.")
@client_option
@since_option
@until_option
@click.option("--limit", default=20, help="How many to show.")
@click.option("--offset", default=0, help="How many to skip.")
@json_option
@click.pass_obj
def conversations(shell: Shell, /, as_json: bool, **options: Any) -> None:
    """List the latest conversations of all agents, and how each ended.

    \b
    Examples:
      gardener-mcp conversations --since 7d
      gardener-mcp conversations --project . --client claude-code
    """
    shell.catch_up()
    found = carrying_on.conversations(shell.context, **options)
    if as_json:
        say_json(found)
    else:
        for conversation in found:
            _show(conversation)
        if not found:
            say(_why_none(options))
        elif len(found) == options["limit"]:
            _offer_more(shell, options)
    warn(*found.notices)


def _show(conversation: Conversation) -> None:
    facts = [
        ending_label(conversation.ending),
        conversation.client + on_device(conversation.device),
        minute(conversation.ended),
        label(conversation.project),
        conversation.branch and f"branch {conversation.branch}",
        count(conversation.turns, "turn"),
        count(conversation.actions, "action"),
    ]
    say(conversation.title, bold=True)
    say(f"  {' | '.join(filter(None, facts))}", f"  {conversation.name}", "", dim=True)


def _why_none(options: dict[str, Any]) -> str:
    if options["offset"]:
        return "No more conversations."
    if given := [f"--{name}" for name in _FILTERS if options[name]]:
        return f"No conversation matches. Try without {' or '.join(given)}."
    return "No conversations. `gardener-mcp status` shows which agents are read."


def _offer_more(shell: Shell, options: dict[str, Any]) -> None:
    end = options["offset"] + options["limit"]
    filters = {name: options[name] for name in _FILTERS}
    if listing.latest(shell.context, limit=1, offset=end, **filters):
        warn(f"More with --offset {end}.")
