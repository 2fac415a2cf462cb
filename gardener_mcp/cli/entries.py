"""The commands find, get, put, history, forget and trash."""

import sys
from typing import TYPE_CHECKING, Any

import click

from gardener_mcp import describe
from gardener_mcp.cli.shell import (
    Shell,
    TakesText,
    json_option,
    project_filter,
    project_option,
    report,
    say,
    say_json,
    since_option,
    tags_option,
    text_or_stdin,
    until_option,
    warn,
)
from gardener_mcp.conversations import whole
from gardener_mcp.entries import reading
from gardener_mcp.models import Entry
from gardener_mcp.projects import label
from gardener_mcp.sources.notices import with_source_notice
from gardener_mcp.views import hits as hit_views

if TYPE_CHECKING:
    from gardener_mcp.results import ForgottenEntry

_DIFF_COLOURS = {"+": "green", "-": "red"}


class FreeText(click.Command):
    """A command whose words may start with a hyphen, as in `find deploy -staging`."""

    ignore_unknown_options = True

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["--help"]  # With -h, click would pick the h out of -hotfix.


def show_hits(denial: str, blocks: list[hit_views.Block]) -> None:
    if denial:
        say(denial)
    elif blocks[0].heading.startswith("No "):
        say("")  # An entry may have any name, but only a denial starts so.
    for heading, lines in hit_views.grouped(blocks):
        say(heading, bold=True)
        say(*lines, "")


def show_written(entry: Entry, as_json: bool) -> None:
    line = f"Stored {entry.name} ({entry.type}, revision {entry.revision}, {label(entry.project)})."
    report(entry, as_json, [line])


@click.command(cls=FreeText)
@click.argument("words", nargs=-1)
@click.option("--type", metavar="TYPE", help="Only this type, such as lesson, task or observed.")
@click.option("--source", metavar="ID", help="Only this source.")
@click.option(
    "--kind", metavar="KIND", help="Only turn, command, error, edit, plan, summary or conversation."
)
@click.option("--conversation", metavar="NAME", help="Only in this conversation.")
@project_filter
@tags_option
@since_option
@until_option
@click.option("--limit", default=10, help="How many to show, up to 100.")
@click.option("--offset", default=0, help="How many hits to skip.")
@json_option
@click.pass_obj
def find(shell: Shell, /, words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Search notes, memories, tasks, files and conversations.

    With no words, it lists the newest entries.

    \b
    Examples:
      gardener-mcp find how did we fix the login bug
      gardener-mcp find '"connection pool" -staging' --source codex --since 7d
    """
    shell.catch_up()
    hits = shell.garden.find(" ".join(words), **options)
    shown = hit_views.offered(hits)
    if as_json:
        report(hits, as_json, [])
    else:
        is_filtered = any(options[name] for name in options.keys() - {"limit", "offset"})
        denial = hit_views.denial(hits, is_filtered=is_filtered, offset=options["offset"])
        show_hits(denial, hit_views.blocks(shell.context, shown))
        warn(*hit_views.notices(hits))
    # A mistyped option becomes a search word; say so, or the filter would seem to have applied.
    flags = [word for word in words if word.startswith("--")]
    if flags and len(words) > 1:
        warn(f"{flags[0]} is no option of find, so it was searched for as text.")
    if (hits.more or len(shown) < len(hits)) and not as_json:
        warn(f"More with --offset {options['offset'] + len(shown)}.")


@click.command()
@click.argument("name")
@click.option("--revision", type=int, help="An earlier revision.")
@click.option("--offset", type=click.IntRange(0), default=0, help="The character to start at.")
@click.option(
    "--context", "each_side", default=2, help="Turns shown on each side of a turn or action."
)
@json_option
@click.pass_obj
def get(
    shell: Shell, name: str, revision: int | None, offset: int, each_side: int, as_json: bool
) -> None:
    """Show one entry, or a whole conversation.

    Its text goes to standard output, and the lines about it to standard error.

    \b
    Examples:
      gardener-mcp get deploy-steps
      gardener-mcp get deploy-steps --revision 2 > old.md
    """
    from gardener_mcp.views import detail  # It loads the tasks, which a search need not.

    shell.take_in_arrivals()
    entry = with_source_notice(shell.context, whole.require(shell.context, name, revision))
    warn(*entry.notices)
    if as_json:
        say_json(entry)
        return
    before, after = detail.neighbours(shell.context, entry, each_side)
    text = detail.body(shell.context, entry, is_current=revision is None)[offset:]
    say(*detail.header_lines(shell.context, entry), "", err=True, dim=True)
    say(*(detail.turn_line(turn) + "\n" for turn in before), dim=True)
    if sys.stdout.isatty():
        say(text.replace("\r\n", "\n").removesuffix("\n"))
    else:
        click.echo(text.encode(), nl=bool(after))
    say(*("\n" + detail.turn_line(turn) for turn in after), dim=True)


@click.command(cls=TakesText)
@click.argument("name")
@click.argument("text", required=False)
@click.option("--type", metavar="TYPE", help="The entry's type. A new one is knowledge.")
@tags_option
@click.option("--meta", metavar="JSON", help="Fields to merge in; null deletes one.")
@click.option("--pinned/--no-pinned", default=None, help="Show it in every brief.")
@project_option
@click.option("--append", is_flag=True, help="Add the text at the end.")
@click.option("--if-revision", type=int, help="Refuse unless it is at this revision.")
@json_option
@click.pass_obj
def put(shell: Shell, /, name: str, text: str | None, as_json: bool, **options: Any) -> None:
    """Create an entry, or change the fields given.

    A TEXT of - reads standard input.

    \b
    Examples:
      gardener-mcp put deploy-steps "Tag, wait for CI, promote." --tags ops
      gardener-mcp put word-count - --type tool < word-count.md
    """
    show_written(shell.garden.put(name, text_or_stdin(text), **options), as_json)


@click.command()
@click.argument("name")
@click.option("--restore", type=int, metavar="REVISION", help="Make this revision current again.")
@json_option
@click.pass_obj
def history(shell: Shell, name: str, restore: int | None, as_json: bool) -> None:
    """Show how an entry changed, or go back to a revision.

    \b
    Examples:
      gardener-mcp history deploy-steps
      gardener-mcp history deploy-steps --restore 2
    """
    shell.take_in_arrivals()
    if restore is not None:
        show_written(shell.garden.revert(name, restore), as_json)
        return
    revisions = shell.garden.history(name)
    if as_json:
        say_json(revisions)
        return
    bases = reading.bases(shell.context, name)
    by_number: dict[int | None, Entry] = {entry.revision: entry for entry in revisions}
    for new in revisions:
        old = by_number.get(bases.get(new.revision))
        say(f"revision {new.revision} | {describe.origin(new)}", bold=True)
        lines = describe.revision_diff(old, new) if old else new.content.split("\n")
        for line in lines:
            say(f"  {line}", fg=_DIFF_COLOURS.get(line[:1]) if old else None)
    if shell.garden.get(name) is None:
        warn(str(reading.not_found(shell.context, name)))


@click.command()
@click.argument("name")
@click.option("--undo", is_flag=True, help="Bring it back from the trash.")
@json_option
@click.pass_obj
def forget(shell: Shell, name: str, undo: bool, as_json: bool) -> None:
    """Move an entry, or a whole conversation, to the trash. Only purge erases.

    \b
    Examples:
      gardener-mcp forget old-plan
      gardener-mcp forget old-plan --undo
    """
    shell.take_in_arrivals()
    entry = shell.garden.forget(name, undo)
    moved = f"Moved {entry.name} to the trash; --undo brings it back."
    report(entry, as_json, [f"Restored {entry.name}." if undo else moved])


@click.command()
@click.option("--limit", type=click.IntRange(1), default=50, help="How many to show.")
@json_option
@click.pass_obj
def trash(shell: Shell, limit: int, as_json: bool) -> None:
    """List what was forgotten, latest first.

    To bring an entry back, use forget NAME --undo.

    \b
    Examples:
      gardener-mcp trash
      gardener-mcp trash --limit 500 --json
    """
    shell.take_in_arrivals()
    found = shell.garden.trash(limit + 1)
    if as_json:
        say_json(found[:limit])
    elif found:
        for entry in found[:limit]:
            say(entry.name, bold=True)
            say(f"  {entry.type} | {label(entry.project)} | {_how_forgotten(entry)}", dim=True)
            say(f"  {entry.excerpt}", "")
        warn("Bring one back with `gardener-mcp forget NAME --undo`.")
    else:
        say("Nothing forgotten is in the trash.")
    if len(found) > limit:
        warn(f"These are the latest {limit:,}. More with a higher --limit.")


def _how_forgotten(entry: "ForgottenEntry") -> str:
    if entry.forgotten is None:
        return "forgotten at an unknown time"
    how = f"forgotten by {entry.forgotten_by}, {describe.minute(entry.forgotten)}"
    return f"{how} | replaced by {entry.replaced_by}" if entry.replaced_by else how
