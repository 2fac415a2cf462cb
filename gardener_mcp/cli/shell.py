"""What all commands share: the owner's store, safe printing, questions and progress."""

import contextlib
import dataclasses
import functools
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from gardener_mcp.background import catching_up
from gardener_mcp.base.decoding import decode_text
from gardener_mcp.base.upgrading import Upgrading
from gardener_mcp.cli.upgrading import ProgressLines, for_a_command
from gardener_mcp.context import Caller, Context, make_context
from gardener_mcp.describe import escape_controls
from gardener_mcp.errors import RefusedError
from gardener_mcp.files import kept
from gardener_mcp.policy.secrets import mask, mask_json
from gardener_mcp.projects import settled, working_in

if TYPE_CHECKING:
    from gardener_mcp.core import Gardener

_HYPHEN_TEXT = re.compile(r"-[^=\s]*\s")
_SELDOM = ("notices", "merged", "conflict")


class Shell:
    """The owner's way to the store for one command. Nothing opens until it is used."""

    def __init__(self, data_dir: str | None) -> None:
        self.data_dir = data_dir
        self.sends_changes = True
        """Whether what the command writes goes to other devices and kept files when it ends."""
        self._contexts: list[Context] = []

    def open(self, *, read_only: bool = False, upgrading: Upgrading | None = None) -> Context:
        """A context for the owner, closed when the command ends."""
        owner = working_in(Caller(author="cli", is_owner=True))
        context = make_context(
            owner,
            data_dir=self.data_dir,
            read_only=read_only,
            upgrading=upgrading or for_a_command(),
        )
        self._contexts.append(context)
        return context

    @functools.cached_property
    def unopened(self) -> Context:
        """For a command that may have no need to open the store, or to upgrade it."""
        return self.open()

    @functools.cached_property
    def context(self) -> Context:
        """For a command that reads or writes entries. A new clone gets its work first."""
        return settled(self.unopened)

    @property
    def garden(self) -> "Gardener":
        from gardener_mcp.core import garden_over

        return garden_over(self.context)

    def catch_up(self) -> None:
        """Before a read of conversations, for which no worker may have prepared."""
        self.context = catching_up.catch_up(self.context)

    def take_in_arrivals(self) -> None:
        """Before a command that reads stored entries, or acts on them as they stand.

        It warns at once if some may be missing, since the command may well fail for that reason.
        """
        self.context = catching_up.take_in_arrivals(self.context)
        if notice := catching_up.pop_notice(self.context):
            warn(notice)

    def close(self) -> None:
        try:
            is_due = self.sends_changes and "context" in vars(self)
            if is_due and (notice := catching_up.send_changes(self.context)):
                warn(notice)
            if is_due:
                warn(*kept.follow_writes(self.context))
        finally:
            for context in self._contexts:
                context.close()


class TakesText(click.Command):
    """A command whose text may be a bullet or open with front matter, and so with a hyphen."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # No argument can hold a NUL, so it is a safe mark for "this is no option".
        marked = [f"\0{word}" if _HYPHEN_TEXT.match(word) else word for word in args]
        rest = super().parse_args(ctx, marked)
        for name, value in ctx.params.items():
            if isinstance(value, tuple):
                ctx.params[name] = tuple(item.removeprefix("\0") for item in value)
            elif isinstance(value, str):
                ctx.params[name] = value.removeprefix("\0")
        return rest


since_option = click.option(
    "--since", metavar="WHEN", help="From an ISO date or time, today, yesterday or 7d."
)
until_option = click.option("--until", metavar="WHEN", help="Up to this date or time.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask.")
tags_option = click.option("--tags", metavar="A,B", help="Tags, separated by commas.")
project_option = click.option(
    "--project", metavar="PATH", help='A repository, or "global". Default: the current one.'
)
project_filter = click.option(
    "--project", metavar="PATH", help="Only this repository and global entries."
)


def say(*lines: str, err: bool = False, **style: Any) -> None:
    """Print text that may be anyone's: masked, and unable to steer the terminal."""
    for line in lines:
        text = escape_controls(mask(line).text)
        click.echo(click.style(text, **style) if style else text, err=err)


def warn(*lines: str) -> None:
    """Print notices and errors to stderr, so that stdout stays data."""
    say(*lines, err=True)


def say_json(value: object) -> None:
    plain = json.loads(json.dumps(value, default=as_plain))
    if isinstance(plain, dict) and hasattr(value, "notices"):
        # Scripts read this key of a command's one result, also when there is nothing to say.
        plain.setdefault("notices", [])
    masked, _ = mask_json(plain)
    click.echo(json.dumps(masked, indent=2, ensure_ascii=not sys.stdout.isatty()))


def as_plain(value: Any) -> Any:
    """A path or a dataclass as JSON has it. What few values have is left out if it is empty."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {name: item for name, item in fields.items() if item or name not in _SELDOM}


def report(value: Any, as_json: bool, lines: Iterable[str]) -> None:
    """Print a result as JSON or as these lines, and then its notices."""
    if as_json:
        say_json(value)
    else:
        say(*lines)
    warn(*getattr(value, "notices", ()))


def text_or_stdin(text: str | None) -> str | None:
    """The text, or for `-` all of standard input, in whatever encoding it comes."""
    if text != "-":
        return text
    return decode_text(sys.stdin.buffer.read())


def confirm(question: str, yes: bool) -> None:
    """Ask the owner, unless `yes`. Raises RefusedError if they do not agree."""
    if yes:
        return
    try:
        if click.confirm(question, err=True):
            return
    except click.Abort:
        warn("")
    raise RefusedError("Nothing was changed. Answer y, or pass --yes, to go ahead.")


@contextlib.contextmanager
def progress_bars(*, or_lines: bool = False) -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function of (label, done, total) that draws a bar per label on a terminal.

    Elsewhere it is silent, or with `or_lines` prints a line now and then.
    """
    if not sys.stderr.isatty():
        yield ProgressLines() if or_lines else lambda *_: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TaskID

    bars: dict[str, TaskID] = {}
    with Progress(console=Console(stderr=True), transient=True) as display:

        def update(label: str, done: int, total: int) -> None:
            if label not in bars:
                bars[label] = display.add_task(escape(label))
            display.update(bars[label], completed=done, total=total or None)

        yield update
