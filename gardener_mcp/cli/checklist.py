"""Lines with a mark in front, as setup and doctor print them."""

import re
import shutil
import sys
import textwrap

import click

from gardener_mcp.cli.shell import say
from gardener_mcp.describe import escape_controls
from gardener_mcp.policy.secrets import mask

_MARKS = {"ok": ("✓", "green"), "note": ("!", "yellow"), "fault": ("✗", "red")}
_UNBREAKABLE = re.compile(r"`[^`]*`|~[/\\][^,;]*?\.(json|toml)")


def heading(text: str) -> None:
    say(text, bold=True)


def paragraph(text: str, indent: str = "") -> None:
    say(indent + _wrapped(text, len(indent)))


def row(label: str, text: str, level: str | None = None) -> None:
    sign, colour = _MARKS[level] if level else (" ", None)
    click.echo(click.style(f"{sign} ", fg=colour), nl=False)
    start = f"{escape_controls(label):15} "
    say(start + _wrapped(text, len(start) + 2))


def _wrapped(text: str, indent: int) -> str:
    """Break the text into lines on a terminal, but never inside a command or a settings path."""
    if not sys.stdout.isatty():
        return text
    width = max(min(shutil.get_terminal_size().columns, 100) - indent - 1, 30)
    # A NUL holds the place of each space at which no line may break.
    text = _UNBREAKABLE.sub(lambda found: found[0].replace(" ", "\0"), mask(text).text)
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return ("\n" + " " * indent).join(lines).replace("\0", " ")
