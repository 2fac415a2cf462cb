"""Activity over time: for each agent, its turns and writes in each day, week or month."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from gardener_mcp.context import Context
from gardener_mcp.conversations import lookup
from gardener_mcp.conversations.lookup import transcript_author
from gardener_mcp.conversations.values import Conversation
from gardener_mcp.entries import reading
from gardener_mcp.errors import StoreError
from gardener_mcp.models import Entry
from gardener_mcp.search.parse.periods import midnight
from gardener_mcp.store.retrieval import activity

SPANS = {"days": 30, "weeks": 26, "months": 24}
"""How many periods a chart has, by their unit."""
_MOST_ROWS = 8


class Period(NamedTuple):
    first: date
    last: date
    label: str


class Row(NamedTuple):
    agent: str
    counts: list[int]
    turns: int
    writes: int
    members: list[str]
    """The agents that it counts: its own, or those that share it."""


class Chart(NamedTuple):
    unit: str
    periods: list[Period]
    rows: list[Row]
    peak: int


class Doing(NamedTuple):
    """The turns in one conversation, or the writes to one entry."""

    time: str
    number: int
    entry: Entry
    """The first of those turns, or the last of those revisions."""
    conversation: Conversation | None = None
    is_current: bool = True


class Doings(NamedTuple):
    page: list[Doing]
    total: int
    turns: int
    writes: int


def activity_chart(context: Context, unit: str) -> Chart:
    """A row for each agent, busiest first. The least busy ones share the last row."""
    starts = _starts(context.now().astimezone().date(), unit)
    bounds = [midnight(day) for day in starts]
    turns: activity.Counts = {}
    with contextlib.suppress(StoreError):  # `status` names the damage.
        turns = _by_agent(activity.turns_per_period(context.store, bounds))
    writes = _by_agent(activity.writes_per_period(context.store.user, bounds))
    rows = []
    for agent in {*turns, *writes}:
        said, written = turns.get(agent, Counter()), writes.get(agent, Counter())
        counts = [said[period] + written[period] for period in range(SPANS[unit])]
        rows.append(Row(agent, counts, said.total(), written.total(), [agent]))
    rows.sort(key=lambda row: (-row.turns - row.writes, row.agent))
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS - 1 :] = [_together(rows[_MOST_ROWS - 1 :])]
    periods = [
        Period(first, following - timedelta(1), _label(first, unit))
        for first, following in pairwise(starts)
    ]
    return Chart(unit, periods, rows, max((max(row.counts) for row in rows), default=0))


def _starts(today: date, unit: str) -> list[date]:
    """The first day of each period, and of the one after the present."""
    steps = range(1 - SPANS[unit], 2)
    if unit == "days":
        return [today + timedelta(step) for step in steps]
    if unit == "weeks":
        return [today + timedelta(7 * step - today.weekday()) for step in steps]
    months = (divmod(today.year * 12 + today.month - 1 + step, 12) for step in steps)
    return [date(year, month + 1, 1) for year, month in months]


def _label(first: date, unit: str) -> str:
    return f"{first:%b %Y}" if unit == "months" else f"{first.day} {first:%b}"


def _by_agent(counts: activity.Counts) -> activity.Counts:
    """Count a client's writes and its turns under one name."""
    merged: activity.Counts = defaultdict(Counter)
    for author, periods in counts.items():
        merged[transcript_author(author)] += periods
    return merged


def _together(rows: list[Row]) -> Row:
    counts = [sum(column) for column in zip(*(row.counts for row in rows), strict=True)]
    turns, writes = sum(row.turns for row in rows), sum(row.writes for row in rows)
    return Row(f"{len(rows)} others", counts, turns, writes, [row.agent for row in rows])


def doings(context: Context, agents: Sequence[str], first: date, last: date, page: slice) -> Doings:
    """All that the chart counts for these agents, or for all, from one day to another."""
    bounds = midnight(first), midnight(last + timedelta(1))
    store, spells = context.store, []

    def wanted(counts: activity.Counts) -> list[str]:
        return [author for author in counts if not agents or transcript_author(author) in agents]

    with contextlib.suppress(StoreError):  # As in the chart.
        speakers = wanted(activity.turns_per_period(store, bounds))
        spells = activity.spells_of_turns(store, speakers, *bounds) if speakers else []
    writers = wanted(activity.writes_per_period(store.user, bounds))
    written = activity.spells_of_writes(store.user, writers, *bounds)
    latest_first = sorted([*spells, *written], key=lambda spell: spell[:3], reverse=True)
    return Doings(
        page=[_doing(context, spell) for spell in latest_first[page]],
        total=len(latest_first),
        turns=sum(spell.number for spell in spells),
        writes=sum(spell.number for spell in written),
    )


def _doing(context: Context, spell: activity.Spell) -> Doing:
    entry = reading.require(context, spell.name, spell.revision)
    if spell.revision is None:
        return Doing(spell.time, spell.number, entry, lookup.get(context, spell.name))
    current = reading.get(context, spell.name)
    is_current = current is not None and current.revision == spell.revision
    return Doing(spell.time, spell.number, entry, is_current=is_current)
