"""The commands memo, lesson, session-end, recall and consolidate."""

from collections.abc import Callable
from typing import Any

import click

from gardener_mcp import memory
from gardener_mcp.cli.entries import FreeText, show_hits, show_written
from gardener_mcp.cli.shell import (
    Shell,
    TakesText,
    json_option,
    project_filter,
    project_option,
    report,
    tags_option,
    text_or_stdin,
    warn,
)
from gardener_mcp.describe import clip, count, titled
from gardener_mcp.entries.fading import SEVERITIES
from gardener_mcp.views import hits as hit_views

_title_option = click.option("--title", help="A short title.")
_severity_option = click.option(
    "--severity", type=click.Choice(tuple(SEVERITIES)), help="How much a lesson matters."
)


def _memory_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.pass_obj,
        json_option,
        click.option("--replaces", metavar="NAME", help="Retire this outdated entry."),
        project_option,
        click.option("--pinned", is_flag=True, help="Never fade, and show it in every brief."),
        tags_option,
    ):
        command = option(command)
    return command


def _remember(shell: Shell, text: str, as_json: bool, **options: Any) -> None:
    entry = shell.garden.memo(text_or_stdin(text) or "", **options)
    show_written(entry, as_json)
    if close := memory.close_entries(shell.context, entry):
        warn("Close entries; if one is outdated, repeat this with --replaces NAME:")
        warn(*(f"  {item.name}: {clip(titled(item), 120)}" for item in close))


@click.command(cls=TakesText)
@click.argument("text", nargs=-1, required=True)
@click.option("--kind", type=click.Choice(tuple(memory.KINDS)), default="memo", help="What it is.")
@_title_option
@_severity_option
@_memory_options
def memo(shell: Shell, text: tuple[str, ...], **options: Any) -> None:
    """Remember a fact, decision or preference.

    \b
    Examples:
      gardener-mcp memo "Staging runs on port 6432"
      gardener-mcp memo "I prefer short answers" --project global --pinned
    """
    _remember(shell, " ".join(text), **options)


@click.command(cls=TakesText)
@click.argument("title")
@click.argument("text", default="")
@_severity_option
@_memory_options
def lesson(shell: Shell, text: str, **options: Any) -> None:
    """Remember what a mistake taught.

    \b
    Examples:
      gardener-mcp lesson "Retry with jitter" "Fixed delays made workers collide." --severity high
    """
    _remember(shell, text, kind="lesson", **options)


@click.command("session-end", cls=TakesText)
@click.argument("text", nargs=-1, required=True)
@_title_option
@_memory_options
def session_end(shell: Shell, text: tuple[str, ...], **options: Any) -> None:
    """Report what was done and what is next.

    \b
    Examples:
      gardener-mcp session-end "CSV export done. Next: currency rounding."
    """
    _remember(shell, " ".join(text), kind="session", **options)


@click.command(cls=FreeText)
@click.argument("words", nargs=-1)
@click.option("--limit", default=5, help="How many to show, up to 100.")
@project_filter
@json_option
@click.pass_obj
def recall(
    shell: Shell, words: tuple[str, ...], limit: int, project: str | None, as_json: bool
) -> None:
    """Search memos, lessons and session reports, and strengthen them.

    With no words, it shows the brief.

    \b
    Examples:
      gardener-mcp recall staging port
    """
    if query := " ".join(words).strip():
        shell.take_in_arrivals()
        hits = shell.garden.recall(query, limit, project=project)
        if as_json:
            report(hits, as_json, [])
        else:
            blocks = list(map(hit_views.memory_block, hit_views.offered(hits)))
            show_hits(hit_views.memory_denial(hits), blocks)
            warn(*hit_views.notices(hits))
    else:
        shell.catch_up()
        text = shell.garden.brief(project)
        report({"brief": text}, as_json, [text])


@click.command()
@json_option
@click.pass_obj
def consolidate(shell: Shell, as_json: bool) -> None:
    """Let unpinned memories lose weight. Nothing is deleted.

    \b
    Examples:
      gardener-mcp consolidate
    """
    result = shell.garden.consolidate()
    line = f"{count(result.decayed, 'memory', 'memories')} lost weight; {result.faded:,} faded."
    report(result, as_json, [line])
