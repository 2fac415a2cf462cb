"""The commands absorb, materialize, unkeep, observe, sync and watch."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterable
from typing import Any

import click

from gardener_mcp.base.paths import shorten
from gardener_mcp.cli.shell import (
    Shell,
    json_option,
    progress_bars,
    project_option,
    report,
    say,
    tags_option,
    warn,
)
from gardener_mcp.files.report import Change, SyncReport, describe_absorbed, describe_unkept


@click.command()
@click.argument("file")
@click.option("--name", help="The entry's name. Default: the file's.")
@click.option("--move", is_flag=True, help="Remove the original once its copy is verified.")
@tags_option
@project_option
@json_option
@click.pass_obj
def absorb(shell: Shell, /, file: str, as_json: bool, **options: Any) -> None:
    """Store a file's exact bytes, and make its text searchable.

    \b
    Examples:
      gardener-mcp absorb ~/Downloads/invoice.pdf --tags house
      gardener-mcp absorb lease-v2.docx --name lease --move
    """
    entry = shell.garden.absorb(file, **options)
    report(entry, as_json, [describe_absorbed(entry)])


@click.command()
@click.argument("name")
@click.option("--dest", metavar="DIR", help="The folder to write to. Default: .output/.")
@click.option("--keep", is_flag=True, help="Keep it in step with the entry, and bring it back.")
@json_option
@click.pass_obj
def materialize(shell: Shell, name: str, dest: str | None, keep: bool, as_json: bool) -> None:
    """Write an entry as a file, and print its path.

    If its name or meta.filename ends in .pdf or .html, its Markdown is rendered. A shelf
    becomes .csv, or likewise .xlsx, .pdf or .html.

    \b
    Examples:
      gardener-mcp materialize invoice.pdf
      gardener-mcp materialize receipts --dest ~/Desktop
      gardener-mcp materialize shopping-list --keep
    """
    shell.take_in_arrivals()
    path = shell.garden.materialize(name, dest, keep=keep)
    report(path, as_json, [str(path)])


@click.command()
@click.argument("name")
@click.option("--dest", metavar="PATH", help="Only this file, or the one in this folder.")
@json_option
@click.pass_obj
def unkeep(shell: Shell, name: str, dest: str | None, as_json: bool) -> None:
    """Stop keeping an entry's files in step with it. They stay as they are.

    \b
    Examples:
      gardener-mcp unkeep shopping-list
    """
    paths = shell.garden.unkeep(name, dest)
    report(paths, as_json, map(describe_unkept, paths))


@click.command()
@click.argument("directory", metavar="[DIR]", required=False)
@json_option
@click.pass_obj
def observe(shell: Shell, directory: str | None, as_json: bool) -> None:
    """Index the garden's files, and leave them where they are.

    \b
    Examples:
      gardener-mcp observe
      gardener-mcp observe ~/gardener/documents
    """
    from gardener_mcp.files.sync import observe_report

    with progress_bars() as progress:
        outcome = observe_report(shell.context, directory, progress)
    _report_sync(outcome, as_json)


@click.command()
@click.option("--dry-run", is_flag=True, help="Only show what would happen.")
@json_option
@click.pass_obj
def sync(shell: Shell, dry_run: bool, as_json: bool) -> None:
    """Absorb what is in .absorber/, and observe the rest of the garden.

    Kept files are updated and brought back first.

    The config's mode can change that to always_absorb or observe_only.

    \b
    Examples:
      gardener-mcp sync --dry-run
      gardener-mcp sync
    """
    from gardener_mcp.files.sync import sync as sync_garden

    with progress_bars() as progress:
        outcome = sync_garden(shell.context, dry_run=dry_run, progress=progress)
    _report_sync(outcome, as_json)


@click.command()
@click.pass_obj
def watch(shell: Shell) -> None:
    """Sync the garden after each change, until Ctrl-C.

    \b
    Examples:
      gardener-mcp watch
    """
    from gardener_mcp.files.kept.watching import watch as watch_kept_files
    from gardener_mcp.files.sync import prepare_garden
    from gardener_mcp.files.watch import watch as watch_garden

    mode = shell.context.config().mode
    prepare_garden(shell.context)
    stop = threading.Event()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        warn(f"Watching {shorten(shell.context.places.home)} ({mode}). Stop with Ctrl-C.")
        kept_files = watch_kept_files(shell.context, stop)
        threading.Thread(target=_tell, args=(kept_files,), daemon=True).start()
        _tell(watch_garden(shell.context, stop, may_empty_garden=True))
    stop.set()


def _tell(news: Iterable[Change | Exception]) -> None:
    for item in news:
        say(str(item), err=isinstance(item, Exception))


def _report_sync(outcome: SyncReport, as_json: bool) -> None:
    report(outcome, as_json, [*map(str, outcome.changes), outcome.summary()])
    if outcome.failed:
        sys.exit(1)
