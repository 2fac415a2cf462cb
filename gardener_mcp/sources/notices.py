"""The one line in which a reply says that the index may lack what was asked for."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from gardener_mcp.base.paths import signature_at
from gardener_mcp.context import Context
from gardener_mcp.describe import clip
from gardener_mcp.errors import StoreError
from gardener_mcp.models import Entry, Trouble
from gardener_mcp.sources import backlog, health, registry
from gardener_mcp.sources.backlog import Backlog
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables.sources import Definition

_OPENING = "The index is incomplete or behind."
_NOT_TURNED_ON = (
    "Indexing of conversations is off. The owner turns it on with `gardener-mcp setup`, "
    "or in the settings of Claude Desktop's extension."
)
_LINE_CHARS = 600
_MOST_NAMED = 4
_OLD_GAPS = ("waiting", "skipped", "unknown_shape", "unreachable")
"""As notes, these may last for months. They are told only where nothing was found."""
_TRUSTED_SECONDS = 1
_TRUST_PER_SECOND_SPENT = 100
"""What took long to find out is trusted longer, so looking takes at most 1% of the time."""

Reach = Callable[[Definition], bool]


@dataclass
class _Memory:
    """What this process has lately found out about a store's sources."""

    healthy_facts: object = None
    """What the store was like when all sources were last healthy."""
    healthy_until: float = 0
    backlogs: dict[str, tuple[float, float, Backlog]] = field(default_factory=dict)
    """By source: the pass that it was compared with, until when it is trusted, and the result."""

    def look(self, source: Definition, read_at: float, is_wanted: backlog.IsWanted) -> Backlog:
        if time.time() - read_at < _TRUSTED_SECONDS:
            return Backlog()
        compared_with, until, found = self.backlogs.get(source.id, (0, 0, Backlog()))
        if compared_with != read_at or time.monotonic() > until:
            started = time.monotonic()
            found = backlog.changed_after(source, read_at, is_wanted)
            self.backlogs[source.id] = read_at, _trusted_until(started), found
        return found


_memories: WeakKeyDictionary[Store, _Memory] = WeakKeyDictionary()


def _trusted_until(started: float) -> float:
    now = time.monotonic()
    return now + max(_TRUSTED_SECONDS, (now - started) * _TRUST_PER_SECOND_SPENT)


def on_everything(context: Context, *, is_empty: bool) -> tuple[str, ...]:
    """The line for a reply that speaks of all sources, if there is one to be said."""
    return on_sources(context, lambda _: True, is_empty)


def on_conversations(
    context: Context, client: str | None = None, *, is_empty: bool, most: int = _LINE_CHARS
) -> tuple[str, ...]:
    """The line for a reply that draws on all conversations, or on one client's or source's."""

    def reaches(source: Definition) -> bool:
        if not has_conversations(source) or not client:
            return has_conversations(source)
        from gardener_mcp.sources.transcripts import author_of

        return client in (source.id, author_of(source.options["format"]))

    line = on_sources(context, reaches, is_empty, most)
    if is_empty and not line and _was_never_turned_on(context):
        return (_NOT_TURNED_ON,)
    return line


def _was_never_turned_on(context: Context) -> bool:
    """True after a plugin's install without setup. A source that was removed shows a choice."""
    return context.caller.sees_observed and not any(
        map(has_conversations, context.sources().values())
    )


def on_source(context: Context, source_id: str | None) -> tuple[str, ...]:
    """The line for a reply that shows one conversation, whose end may be missing."""
    return on_sources(context, lambda source: source.id == source_id, is_empty=False)


def with_source_notice(context: Context, entry: Entry) -> Entry:
    """An entry, with the line on other devices; a whole conversation also with its source's."""
    is_conversation = entry.type == "observed" and entry.meta.get("kind") == "conversation"
    lines = on_source(context, entry.source) if is_conversation else _on_devices(context)
    return entry.noting(*lines) if lines else entry


def has_conversations(source: Definition) -> bool:
    return source.kind == "agent_transcripts"


def on_sources(
    context: Context, reaches: Reach, is_empty: bool, most: int = _LINE_CHARS
) -> tuple[str, ...]:
    """The line on the sources that a call reaches and the one on other devices, where needed."""
    return (*_on_own_sources(context, reaches, is_empty, most), *_on_devices(context))


def _on_devices(context: Context) -> tuple[str, ...]:
    return (notice,) if (notice := context.store.devices_notice) else ()


def _on_own_sources(context: Context, reaches: Reach, is_empty: bool, most: int) -> tuple[str, ...]:
    if not context.caller.sees_observed:
        return ()
    try:
        told = [
            (source.id, trouble)
            for source, trouble in _troubles(context)
            if _is_told(trouble, is_empty) and reaches(source)
        ]
    except StoreError as error:
        return (clip(f"The index cannot be read: {error}", most),)
    return (_line(told, most),) if told else ()


def _is_told(trouble: Trouble, is_empty: bool) -> bool:
    if trouble.cause == "cloud_secrets":
        return False  # Nothing is missing for it.
    return is_empty or trouble.level == "fault" or trouble.cause not in _OLD_GAPS


def _troubles(context: Context) -> list[tuple[Definition, Trouble]]:
    """All sources' troubles. Health is trusted for a while, unless the store changes."""
    store = context.store
    sources = [source for source in context.sources().values() if not source.removed]
    if not sources:
        return []
    memory = _memories.get(store) or _memories.setdefault(store, _Memory())
    # Every write to the index changes its journal, which is quicker to see than any row.
    facts = sources, signature_at(f"{store.observed.path}-wal"), len(store.failed_passes)
    if facts == memory.healthy_facts and time.monotonic() < memory.healthy_until:
        return []
    examination = health.Examination(context, memory.look)
    with store.observed.read():
        found = [
            (source, trouble)
            for source in sources
            for trouble in examination.troubles_of(
                source, is_waiting=registry.seems_waiting(context, source)
            )
        ]
    memory.healthy_facts = None if found else facts
    memory.healthy_until = time.monotonic() + _TRUSTED_SECONDS
    return found


def _line(told: list[tuple[str, Trouble]], most: int) -> str:
    """The gravest trouble with its next step, and the other sources by name."""
    told = sorted(told, key=lambda pair: (pair[1].level != "fault", pair[1].cause in _OLD_GAPS))
    _, first = told[0]
    alike = [source_id for source_id, trouble in told if trouble == first]
    others = [(source_id, trouble) for source_id, trouble in told if source_id not in alike]
    line = f"{_OPENING} {_listed(alike)}: {first.text} {first.remedy}"
    if others:
        line += f" Also {_labelled(others)}; see `gardener-mcp status`."
    if len(line) <= most:
        return clip(line, most)
    closing = ". `gardener-mcp status` has the next step."
    return clip(f"{_OPENING} {_labelled(told)}", most - len(closing)) + closing


def _labelled(told: list[tuple[str, Trouble]]) -> str:
    return _listed([f"{source_id} ({trouble.label})" for source_id, trouble in told])


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_NAMED:,} more" if items[_MOST_NAMED:] else ""
    return ", ".join(items[:_MOST_NAMED]) + more
