"""The command observe-source."""

import json
import sys
from collections.abc import Mapping
from typing import Any

import click

from gardener_mcp.cli.shell import (
    Shell,
    confirm,
    json_option,
    progress_bars,
    report,
    say,
    warn,
    yes_option,
)
from gardener_mcp.describe import compact_json, refresh_lines, source_lines
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import Refresh
from gardener_mcp.policy.checks import shown
from gardener_mcp.sources import refresh, registry


@click.group("observe-source")
def observe_source() -> None:
    """Index notes, tables and agents' conversations, read-only.

    \b
    Examples:
      gardener-mcp observe-source add claude-code
      gardener-mcp observe-source list
    """


@observe_source.command()
@click.argument("source_id", metavar="ID")
@click.argument("words", nargs=-1, metavar="[KIND] [KEY=VALUE]...")
@json_option
@click.pass_obj
def add(shell: Shell, source_id: str, words: tuple[str, ...], as_json: bool) -> None:
    """Add a source and index it.

    These ids need nothing more: claude-code, codex, gemini-cli, antigravity, kimi, opencode,
    cursor, copilot. Others need a kind: markdown_dir, remember_files, sqlite_table or
    agent_transcripts. Values may be JSON, and keys dotted.

    \b
    Examples:
      gardener-mcp observe-source add codex
      gardener-mcp observe-source add notes markdown_dir path=~/notes 'patterns=**/*.md'
      gardener-mcp observe-source add wiki sqlite_table db_path=w.db table=page columns.content=text
    """
    kind = words[0] if words and "=" not in words[0] else None
    pairs = words[1:] if kind else words
    source = registry.add(shell.context, source_id, kind, _options(pairs))
    warn(*source.notices)
    _index(shell, source_id, as_json)
    warn(*registry.emptiness_notices(shell.context, source_id))


@observe_source.command("list")
@json_option
@click.pass_obj
def list_sources(shell: Shell, as_json: bool) -> None:
    """Show each source with its counts, skips and errors.

    \b
    Examples:
      gardener-mcp observe-source list
    """
    sources = list(shell.garden.observe_source_list().values())
    lines = [line for source in sources for line in source_lines(source)]
    report(sources, as_json, lines or ["No sources yet. `gardener-mcp setup` adds your agents."])


@observe_source.command()
@click.argument("source_id", metavar="ID")
@json_option
@click.pass_obj
def remove(shell: Shell, source_id: str, as_json: bool) -> None:
    """Stop reading a source. Its entries stay.

    \b
    Examples:
      gardener-mcp observe-source remove notes
    """
    report(shell.garden.observe_source_remove(source_id), as_json, [f"Removed {source_id}."])


@observe_source.command("refresh")
@click.argument("source_id", metavar="[ID]", required=False)
@json_option
@click.pass_obj
def refresh_sources(shell: Shell, source_id: str | None, as_json: bool) -> None:
    """Read what is new in one source, or in all.

    \b
    Examples:
      gardener-mcp observe-source refresh
    """
    _index(shell, source_id, as_json)


@observe_source.command()
@click.argument("source_id", metavar="ID")
@yes_option
@click.pass_obj
def approve(shell: Shell, source_id: str, yes: bool) -> None:
    """Let a source that an agent added read outside read_roots.

    \b
    Examples:
      gardener-mcp observe-source approve notes
    """
    definition = registry.require(shell.context, source_id)
    say(f"{definition.id} ({definition.kind}), added by {definition.author}", bold=True)
    say(*(f"  {key} = {compact_json(value)}" for key, value in definition.options.items()))
    confirm("Index this, so that every connected agent can read it?", yes)
    warn(*registry.approve(shell.context, definition).notices)
    _index(shell, source_id, as_json=False)


def index_with_progress(shell: Shell, source_id: str | None) -> Mapping[str, Refresh]:
    with progress_bars() as progress:
        return refresh.refresh(shell.context, source_id, progress=progress)


def _index(shell: Shell, source_id: str | None, as_json: bool) -> None:
    results = list(index_with_progress(shell, source_id).values())
    lines = [line for result in results for line in refresh_lines(result)]
    report(results, as_json, lines or ["There are no sources to refresh."])
    # A file that was skipped and reported is no failure; a source that cannot be read is.
    if any(result.errors and not result.skipped and not result.indexed for result in results):
        sys.exit(1)


def _options(pairs: tuple[str, ...]) -> dict[str, Any]:
    """Parse KEY=VALUE pairs. A dotted key, such as `columns.id`, makes a nested table."""
    options: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        *parents, leaf = key.split(".")
        table = options
        for parent in parents:
            table = table.setdefault(parent, {}) if isinstance(table, dict) else table
        if not equals or not isinstance(table, dict) or leaf in table:
            raise InvalidInputError(
                f"{shown(pair)} is not KEY=VALUE, or its key came before. Quote globs, and give "
                'several values as JSON: path=\'["~/a", "~/b"]\'.'
            )
        table[leaf] = _value(text)
    return options


def _value(text: str) -> object:
    """Parse a list, object, string or flag as JSON. Anything else, such as 2026, stays text."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, list | dict | str | bool) else text
