"""Weights that all devices agree on, though no device sends a memory's weight as it fades.

They share how many steps were taken on each day, and for each memory an anchor: its weight when
it was last written or recalled. `meta.weight` is worked out from the two. An anchor has a day, so
a device that joins, or was away, does not let its new memories fade by the steps that it missed.
"""

import bisect
import functools
import itertools
from collections.abc import Collection

from gardener_mcp.context import Context
from gardener_mcp.entries import fading
from gardener_mcp.models import MEMORY_TYPES, Entry
from gardener_mcp.store.tables import weights as table
from gardener_mcp.store.tables import written
from gardener_mcp.store.tables.tombstones import of_name
from gardener_mcp.store.tables.weights import Anchor, Day, Memory

LAST_STEP = "consolidated"
"""The property with the time at which memories last faded."""


class _Calendar:
    """All steps of fading that this device knows of."""

    def __init__(self, context: Context) -> None:
        known = table.days(context.store.user)
        self._days = [day.day for day in known]
        self._steps = {day.day: day.steps for day in known}
        self._totals = [0, *itertools.accumulate(day.steps for day in known)]
        # Never before a known step, whatever this clock or another one said.
        self.today = max([context.stamp()[:10], *self._days[-1:]])
        self.steps_today = self._steps.get(self.today, 0)

    def steps_since(self, anchor: Anchor) -> int:
        on_later_days = self._totals[-1] - self._totals[bisect.bisect(self._days, anchor.day)]
        return on_later_days + max(self._steps.get(anchor.day, 0) - anchor.step, 0)

    def weight_of(self, memory: Memory, anchors: list[Anchor]) -> float:
        can_fade = not (memory.is_pinned or memory.is_forgotten)
        return max(
            _faded(anchor.weight, memory.type, self.steps_since(anchor) if can_fade else 0)
            for anchor in anchors
        )

    def anchor(self, memory: Memory, edition: int) -> Anchor:
        weight = fading.weight_of(memory.type, memory.meta)
        return Anchor(of_name(memory.name), edition, self.today, self.steps_today, weight)


@functools.lru_cache(4_096)
def _faded(weight: float, entry_type: str, steps: int) -> float:
    """Step by step, so that it rounds and stops just as `consolidate` does."""
    for _ in range(steps):
        if weight < fading.FADED_BELOW:
            break
        weight = fading.weight_patch(weight * fading.DECAY[entry_type])["weight"]
    return weight


def note_write(context: Context, entry: Entry, previous: Entry | None = None) -> None:
    """Anchor a memory that is new, forgotten or restored, or has another weight, pin or type."""
    if entry.type in MEMORY_TYPES and (previous is None or _course(entry) != _course(previous)):
        _anchor(context, [entry.name], is_set=True)


def _course(entry: Entry) -> tuple[str, bool, float]:
    return entry.type, entry.pinned, fading.weight_of(entry.type, entry.meta)


def note_gain(context: Context, names: Collection[str]) -> None:
    """Anchor memories that have gained weight. Of the gains on two devices, the greater counts."""
    _anchor(context, names, is_set=False)


def _anchor(context: Context, names: Collection[str], *, is_set: bool) -> None:
    user = context.store.user
    if table.is_shared(user):
        calendar = _Calendar(context)
        for memory in table.memories(user, names):
            editions = [anchor.edition for anchor in table.anchors_of(user, of_name(memory.name))]
            edition = editions[0] + is_set if editions else 0
            table.add_anchor(user, calendar.anchor(memory, edition), unsent=True)


def note_step(context: Context) -> None:
    """Count a step that the live memories are about to take here."""
    user = context.store.user
    if table.is_shared(user):
        weigh(context)
        calendar = _Calendar(context)
        day = Day(calendar.today, calendar.steps_today + 1, context.stamp())
        table.add_day(user, day, unsent=True)
        table.mark_unweighed(user, table.memory_names(user))


def hear_of_step(context: Context, day: Day) -> None:
    """After another device's step, none is due here for a day."""
    user, now = context.store.user, context.stamp()
    last = user.get_property(LAST_STEP) or ""
    user.set_property(LAST_STEP, max(min(day.time, now), last if last <= now else ""))


def weigh(context: Context) -> None:
    """Give the memories that are marked as unweighed the weights that their anchors lead to."""
    user = context.store.user
    if not table.unweighed(user):
        return
    with user.write():
        marked, calendar, patches = table.unweighed(user), _Calendar(context), {}
        for memory in table.memories(user, marked):
            if anchors := _anchors_for(context, calendar, memory, marked[memory.name]):
                weight = calendar.weight_of(memory, anchors)
                is_faded = weight < fading.FADED_BELOW and not memory.is_pinned
                patch = {"weight": weight, "faded": is_faded or None}
                if any(memory.meta.get(key) != value for key, value in patch.items()):
                    patches[memory.name] = patch
        table.patch(user, patches)
        table.mark_weighed(user, marked)


def _anchors_for(
    context: Context, calendar: _Calendar, memory: Memory, is_unshared: bool
) -> list[Anchor]:
    """A memory's anchors, with a new one if it has a weight here that no device knows of."""
    user, digest = context.store.user, of_name(memory.name)
    anchors = table.anchors_of(user, digest)
    if anchors:
        own = calendar.anchor(memory, anchors[0].edition)
        is_news = is_unshared and own.weight > calendar.weight_of(memory, anchors)
    else:
        own = calendar.anchor(memory, 0)
        # The anchor of one from elsewhere is on its way. An import brings none.
        is_news = is_unshared or not _is_from_elsewhere(context, memory.name)
    if is_news and table.add_anchor(user, own, unsent=True):
        return table.anchors_of(user, digest)
    return anchors


def _is_from_elsewhere(context: Context, name: str) -> bool:
    trashed = written.in_trash(context.store.user, name)
    entry = trashed.entry if trashed else written.get(context.store.user, name)
    return bool(entry and entry.device)
