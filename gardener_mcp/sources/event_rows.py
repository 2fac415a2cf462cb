"""From a reader's event to a stored one: without our own output, masked, capped and placed."""

import functools
import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from gardener_mcp.base import limits
from gardener_mcp.base.framing import without_frames
from gardener_mcp.entries.exclusions import Exclusions
from gardener_mcp.models import STATE_WITH_TEXT
from gardener_mcp.policy.checks import well_formed
from gardener_mcp.policy.secrets import mask_observed, mask_observed_json, needs_masking
from gardener_mcp.projects import project_of_turn
from gardener_mcp.sources.sweep import storable
from gardener_mcp.sources.transcripts.events import Event, Heading
from gardener_mcp.store.tables.conversations import claim_mark
from gardener_mcp.store.tables.turns import EventRow

_CHARS_BY_KIND = {"command": limits.COMMAND_CHARS, "error": limits.ERROR_CHARS}
_LABEL_CHARS = 200
_DETAIL_CHARS = 500
_PATH_CHARS = 4_096
_CUT_NOTICE_CHARS = 100
_CACHED_CHARS = 4_000
_NAME_HASH = hashlib.blake2b(digest_size=8)
_FREE_DETAILS = ("purpose", "question", "command")
"""The details that hold a transcript's own words."""
_PARTS_OF_ACTIONS = {"call", "changes", "command", "plan", "proposal", "steps", "todos"}
"""What a reader remembers of an open call has one of these keys if it will become an action."""


class RowMaker:
    """Turns one source's events into rows."""

    def __init__(self, source_id: str, exclusions: Exclusions) -> None:
        self._prefix = f"observed/{source_id}/"
        self._exclusions = exclusions
        self._locate = functools.lru_cache(1024)(self._located)
        # The same commands are run, and the same files edited, again and again.
        self._needs_masking = functools.lru_cache(256)(needs_masking)
        self.label = functools.lru_cache(1024)(lambda text: storable(text)[:_LABEL_CHARS])
        """A role or a session's id as it is stored."""
        self.families: dict[str, None] = {}
        """The kinds of secret masked so far; the caller clears it."""
        self.excluded_sessions: set[str] = set()
        """The sessions that have had an event in an excluded folder; the caller clears it."""

    def is_excluded(self, event: Event) -> bool:
        """Whether the event's folder is."""
        return self._locate(event.cwd)[2]

    def rows(self, events: Iterable[Event], fallback_time: str) -> list[EventRow]:
        """The rows to store for a stretch of one file's events."""
        return [row for event in _settled_once(events) if (row := self.row(event, fallback_time))]

    def row(self, event: Event, fallback_time: str) -> EventRow | None:
        """The row to store; None for an event that is excluded, or only repeats our own output."""
        cwd, project, is_excluded = self._locate(event.cwd)
        meta: Mapping[str, Any] = event.details or {}
        kind = meta.get("kind")
        if is_excluded:
            self.excluded_sessions.add(event.session)
        if is_excluded or (kind and self._exclusions.actions):
            return None
        if not (text := self._masked(without_frames(event.text), is_recurring=bool(kind))):
            return None
        if kind in _CHARS_BY_KIND:
            text = text[: _CHARS_BY_KIND[kind]]
        elif len(text) > limits.TURN_CHARS:
            text = _capped(text)
        if meta:
            for detail in _FREE_DETAILS:
                if detail in meta:
                    meta = {**meta, detail: self._masked(meta[detail])[:_DETAIL_CHARS]}
        if event.place:
            place = {name: storable(value) for name, value in event.place.items()}
            meta = {**meta, "source_ref": place}
        key = _NAME_HASH.copy()
        key.update(event.key.encode("utf-8", "surrogatepass"))
        return EventRow(
            f"{self._prefix}action/{key.hexdigest()}" if kind else self._prefix + key.hexdigest(),
            self.label(event.role),
            text,
            self.label(event.session),
            event.time or fallback_time,
            cwd,
            project,
            event.line,
            meta,
            event.provisional,
        )

    def heading_changes(self, heading: Heading) -> dict[str, Any]:
        """What a heading changes of the stored one."""
        texts = {"title": heading.title, "branch": heading.branch, "commit": heading.commit}
        changes: dict[str, Any] = {
            key: self._masked(text)[:_LABEL_CHARS] for key, text in texts.items() if text
        }
        if heading.ending:
            reason = self._masked(without_frames(heading.reason))[:_DETAIL_CHARS]
            changes |= {"ending": heading.ending, "reason": reason}
        if heading.claimed:
            changes["claims"] = list(map(claim_mark, heading.claimed))
        return changes

    def _masked(self, text: str, *, is_recurring: bool = True) -> str:
        text = well_formed(text)
        is_cached = is_recurring and len(text) <= _CACHED_CHARS
        if self._needs_masking(text) if is_cached else needs_masking(text):
            text, families = mask_observed(text)
            self.families |= dict.fromkeys(families)
        return text

    def _located(self, cwd: str | None) -> tuple[str | None, str | None, bool]:
        """A working folder as it is stored, its project, and whether it is excluded."""
        if not cwd:
            return None, None, False
        cwd = well_formed(cwd[:_PATH_CHARS])
        project = project_of_turn(cwd)
        return storable(cwd), project, self._exclusions.covers(cwd, project)


def _settled_once(events: Iterable[Event]) -> list[Event]:
    """The events, with a command that has ended standing only where it started."""
    kept: list[Event] = []
    running: dict[str, int] = {}
    for event in events:
        if event.provisional:
            running.setdefault(event.key, len(kept))
        elif event.key in running:
            place = running.pop(event.key)
            start = kept[place]
            if (start.session, start.time, start.cwd) == (event.session, event.time, event.cwd):
                kept[place] = event
                continue
        kept.append(event)
    return kept


def storable_position(
    position: dict[str, Any], *, may_hold_text: bool, may_hold_actions: bool
) -> dict[str, Any]:
    """A scan's position, with the text that its reader remembers masked, or taken out."""
    state = {key: value for key, value in position["state"].items() if key not in STATE_WITH_TEXT}
    if may_hold_text:
        texts = {key: position["state"][key] for key in position["state"].keys() - state.keys()}
        state |= mask_observed_json(texts if may_hold_actions else _without_actions(texts))[0]
    return position | {"state": state, "may_hold_text": may_hold_text}


def _without_actions(texts: Mapping[str, Any]) -> dict[str, Any]:
    """What a reader remembers, without its plan and the calls that would become actions."""
    kept = {key: value for key, value in texts.items() if key != "steps"}
    if calls := kept.get("calls"):
        kept["calls"] = {
            call: what for call, what in calls.items() if _PARTS_OF_ACTIONS.isdisjoint(what)
        }
    return kept


def _capped(text: str) -> str:
    """Cut the middle out of a long text. A paste usually has its question at one end."""
    tail = limits.TURN_CHARS // 5
    head = limits.TURN_CHARS - tail - _CUT_NOTICE_CHARS
    cut = f"\n[{len(text) - head - tail:,} characters left out; the transcript has them]\n"
    return text[:head] + cut + text[-tail:]
