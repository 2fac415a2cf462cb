"""The commands run, allow and deny."""

import json
import sys

import click

from gardener_mcp.cli.shell import (
    Shell,
    confirm,
    json_option,
    report,
    say,
    text_or_stdin,
    warn,
    yes_option,
)
from gardener_mcp.describe import origin, text_diff
from gardener_mcp.policy.checks import check_object
from gardener_mcp.run.approvals import review


@click.command()
@click.argument("name")
@click.option("--input", "input_json", metavar="JSON", help="The tool's input; - reads stdin.")
@click.option("--confirm", "confirmed", is_flag=True, help="Needed for every run.")
@json_option
@click.pass_obj
def run(shell: Shell, name: str, input_json: str | None, confirmed: bool, as_json: bool) -> None:
    """Run an approved tool.

    \b
    Examples:
      gardener-mcp run text-stats --input '{"text": "one two three"}' --confirm
    """
    arguments = check_object(text_or_stdin(input_json) or {}, "--input", most=2**31)
    shell.take_in_arrivals()
    result = shell.garden.run(name, arguments, confirmed)
    lines = [result.output.rstrip("\r\n")] if result.output else []
    if result.result is not None:
        lines.append(json.dumps(result.result, indent=2, ensure_ascii=False))
    report(result, as_json, lines)
    if not result.ok:
        warn(f"Error: {result.name} failed. {result.error}")
        sys.exit(1)


@click.command()
@click.argument("name")
@yes_option
@click.pass_obj
def allow(shell: Shell, name: str, yes: bool) -> None:
    """Review a tool and approve exactly that code.

    \b
    Examples:
      gardener-mcp allow text-stats
    """
    shell.take_in_arrivals()
    seen = review(shell.context, name)
    tool, earlier = seen.tool, seen.approved_before
    say(f"{_visible(tool.name)} | {origin(tool)} | revision {tool.revision}", bold=True)
    lines = tool.content.split("\n")
    if earlier and earlier.content != tool.content:
        say("What changed since you approved it:", bold=True)
        lines = text_diff(earlier.content, tool.content, whole=True)
    say(*(f"| {_visible(line)}" for line in lines), seen.digest)
    if seen.warning:
        warn(seen.warning)
    confirm("Let agents run this code as you, with no sandbox?", yes)
    shell.garden.allow(name, seen.digest)
    say(f"Approved {tool.name}. Any change to it ends the approval.")


def _visible(line: str) -> str:
    """Spell out unprintable characters, so that nothing that runs is hidden from the owner."""
    return "".join(
        char if char.isprintable() or char == "\t" else ascii(char)[1:-1] for char in line
    )


@click.command()
@click.argument("name")
@click.pass_obj
def deny(shell: Shell, name: str) -> None:
    """Withdraw a tool's approval.

    \b
    Examples:
      gardener-mcp deny shell
    """
    was_approved = shell.garden.deny(name)
    say(f"{name} is no longer approved." if was_approved else f"{name} was not approved.")
