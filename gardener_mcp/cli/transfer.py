"""The commands backup, export, import and purge."""

import sys

import click

from gardener_mcp.cli.shell import (
    Shell,
    confirm,
    json_option,
    progress_bars,
    report,
    say,
    say_json,
    warn,
    yes_option,
)
from gardener_mcp.entries import pins


@click.command()
@click.argument("folder", metavar="DIR")
@json_option
@click.pass_obj
def backup(shell: Shell, folder: str, as_json: bool) -> None:
    """Copy the store to a new folder, while agents go on working.

    The copy is a data folder of its own, without approvals or tokens.

    \b
    Examples:
      gardener-mcp backup ~/backups/gardener-friday
      gardener-mcp --data-dir ~/backups/gardener-friday find staging
    """
    from gardener_mcp.transfer.backup import backup

    with progress_bars() as progress:
        done = backup(shell.context, folder, progress)
    report(done, as_json, done.lines())
    if done.problems:
        sys.exit(1)


@click.command()
@click.argument("path", metavar="FILE|DIR")
@click.option("--markdown", is_flag=True, help="Write a folder with a Markdown file per entry.")
@click.option("--observed", is_flag=True, help="Include what sources have indexed.")
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@json_option
@click.pass_obj
def export(shell: Shell, /, path: str, as_json: bool, **options: bool) -> None:
    """Write all entries, with history, trash and files, as JSON Lines or Markdown.

    \b
    Examples:
      gardener-mcp export ~/gardener.jsonl --observed
      gardener-mcp export --markdown ~/gardener-notes
    """
    from gardener_mcp.transfer.exporting import export

    shell.take_in_arrivals()
    with progress_bars() as progress:
        done = export(shell.context, path, progress=progress, **options)
    report(done, as_json, done.lines())
    if done.problems:
        sys.exit(1)


@click.command("import")
@click.argument("path")
@click.option("--dry-run", is_flag=True, help="Only report what would happen.")
@json_option
@click.pass_obj
def import_(shell: Shell, path: str, dry_run: bool, as_json: bool) -> None:
    """Bring in an export, Markdown notes, a memory.jsonl or a prototype's data folder.

    It only reads PATH, can be repeated, and keeps both sides of a conflict.

    \b
    Examples:
      gardener-mcp import ~/gardener.jsonl
      gardener-mcp import ~/.gardener --dry-run
    """
    from gardener_mcp.transfer.importing import import_path

    with progress_bars() as progress:
        done = import_path(shell.context, path, dry_run=dry_run, progress=progress)
    report(done, as_json, done.lines())
    if not dry_run and (waiting := pins.waiting_for_owner(shell.context)):
        warn(
            "Projects' briefs show only the names of these global pins. Read each, and "
            "show its text with `gardener-mcp put NAME --pinned`:",
            *(f"  {name}" for name in waiting),
        )
    understood = done.added + done.updated + done.unchanged + done.forgotten
    if done.skipped and not understood:
        sys.exit(1)


@click.command()
@click.argument("name", required=False)
@click.option("--trash", is_flag=True, help="Everything that was forgotten.")
@click.option("--faded", is_flag=True, help="All memories that have faded.")
@click.option("--source", metavar="ID", help="A source, with all that it has indexed.")
@yes_option
@json_option
@click.pass_obj
def purge(
    shell: Shell,
    name: str | None,
    trash: bool,
    faded: bool,
    source: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Erase for good, with history and files. It shows what will go, and asks.

    \b
    Examples:
      gardener-mcp purge old-passwords
      gardener-mcp purge --trash
      gardener-mcp purge --source codex
    """
    from gardener_mcp.transfer import purging

    targets = [name is not None, source is not None, trash or faded]
    if targets.count(True) != 1:
        raise click.UsageError("Give one of NAME, --trash, --faded and --source ID.")
    shell.take_in_arrivals()
    planned = purging.plan(shell.context, name, trash=trash, faded=faded, source=source)
    erased, outcome = 0, "There is nothing to erase."
    if planned.is_empty:
        warn(*planned.notices)
    else:
        say(*purging.describe(shell.context, planned), err=as_json)
        confirm("Erase this for good?", yes)
        actions = len(purging.planned_actions(shell.context, planned))
        erased = purging.purge(shell.context, planned)
        outcome = (
            f"Erased {purging.amount(erased, actions)} from the data folder. "
            "Backups and exports are not changed."
        )
    if as_json:
        say_json({"erased": erased})
    else:
        say(outcome)
