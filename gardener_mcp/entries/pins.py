"""Pins, and in which briefs a global one may show its text.

One repository's agent must not put words before the agents of all others. So each entry has a
reach, which follows from who wrote its text. It is stored beside the entry and is no part of it,
so no `put` or export can carry it. It does travel between the owner's own devices.
"""

from enum import IntEnum
from typing import NamedTuple

from gardener_mcp.base.paths import is_same_path
from gardener_mcp.context import Caller, Context
from gardener_mcp.models import Entry
from gardener_mcp.store.tables import written

_MOST_PINS = 200


class Reach(IntEnum):
    """Where an entry's text is shown while it is a global pin. The numbers are stored."""

    NOWHERE = 0
    """The text came from an agent inside a repository, or from an import."""
    OUTSIDE_PROJECTS = 1
    """It is not known where the text was written."""
    EVERYWHERE = 2
    """The owner wrote or pinned the text, or an agent outside any repository wrote it."""


class Pin(NamedTuple):
    entry: Entry
    shows_text: bool


def for_brief(context: Context, project: str | None) -> list[Pin]:
    """The pins other than tasks: the project's, the global ones, then others, each newest first."""
    entries = written.pinned(context.store.user, project, _MOST_PINS, context.stamp())
    return [Pin(entry, shows_text(context, entry, project)) for entry in entries]


def shows_text(context: Context, entry: Entry, project: str | None) -> bool:
    """Whether this project's brief may show an entry's text, and not only its name."""
    if entry.project is not None:
        return is_same_path(entry.project, project)
    return not entry.pinned or stored_reach(context, entry) >= reach_needed(project)


def reach_needed(project: str | None) -> Reach:
    """What a global text needs, to be put before an agent in this project unasked."""
    return Reach.EVERYWHERE if project else Reach.OUTSIDE_PROJECTS


def waiting_for_owner(context: Context) -> list[str]:
    """The names of the global pins whose text no project's brief shows."""
    return written.global_pins_below(context.store.user, Reach.EVERYWHERE)


def stored_reach(context: Context, entry: Entry) -> Reach:
    return Reach(written.pin_reach(context.store.user, entry))


def reach_of(caller: Caller) -> Reach:
    """The reach of a text that this caller writes."""
    if caller.is_owner:
        return Reach.EVERYWHERE
    if caller.project:
        return Reach.NOWHERE
    has_token = caller.holder is not None  # Over HTTP, we cannot see where an agent works.
    return Reach.OUTSIDE_PROJECTS if has_token else Reach.EVERYWHERE


def reach_after(context: Context, entry: Entry, previous: Entry | None, writer: Reach) -> Reach:
    """The reach of the revision that follows `previous`, from a writer with this reach."""
    if entry.attachment != (previous.attachment if previous else None):
        writer = min(writer, Reach.OUTSIDE_PROJECTS)  # Whoever absorbs a file did not write it.
    if previous is None:
        return writer
    before = stored_reach(context, previous)
    old_texts, new_texts = _texts(previous), _texts(entry)
    if old_texts == new_texts:
        return before
    # One who only adds to a text, or changes only its title, has not written the rest.
    pairs = zip(old_texts, new_texts, strict=True)
    keeps_old_text = any(old and new.startswith(old) for old, new in pairs)
    return min(before, writer) if keeps_old_text else writer


def approve(context: Context, entry: Entry) -> Entry:
    """Let a text that the owner has just pinned show everywhere."""
    if stored_reach(context, entry) is Reach.EVERYWHERE:
        return entry
    written.set_pin_reach(context.store.user, entry.name, Reach.EVERYWHERE)
    return entry if entry.project else entry.noting("Every brief now shows its text.")


def with_notice(context: Context, entry: Entry) -> Entry:
    """The entry, with a notice if it is a global pin that projects will see by name only."""
    if entry.project or not entry.pinned or stored_reach(context, entry) is Reach.EVERYWHERE:
        return entry
    return entry.noting(
        "Projects' briefs show only its name, until the owner pins it with "
        "`gardener-mcp put NAME --pinned`."
    )


def _texts(entry: Entry) -> tuple[str, str]:
    """What a brief quotes of an entry."""
    return str(entry.meta.get("title", "")), entry.content
