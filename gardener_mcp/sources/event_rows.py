"""From a reader's event to a stored one: without our own output, masked, capped and placed."""

import functools
import hashlib
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from gardener_mcp.base import limits
from gardener_mcp.base.framing import without_frames
from gardener_mcp.base.paths import is_local, is_local_folder, path_key
from gardener_mcp.exclusions.decision import Exclusions, may_tell_of_all
from gardener_mcp.exclusions.whereabouts import Choice, as_written, at_present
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


_Located = tuple[str | None, str | None, bool]
"""A working folder as it is stored, its project, and whether it is excluded."""


def session_mark(session: str) -> int:
    """What a position keeps of a session that passed through an excluded folder."""
    return zlib.crc32(ascii(session).encode())


class RowMaker:
    """Turns one source's events into rows."""

    def __init__(
        self,
        source_id: str,
        exclusions: Exclusions,
        homes: Mapping[str | None, str | None] | None = None,
    ) -> None:
        """`homes` has the project of each further clone, as `clones.homes` gives it."""
        self._homes = homes or {}
        self._prefix = f"observed/{source_id}/"
        self._exclusions = exclusions
        self._excludes_anything = any(exclusions.settings)
        self._locate = functools.lru_cache(1024)(self._located)
        self._project_of = functools.lru_cache(1024)(project_of_turn)
        self._path = self._file_modified = ""
        self._is_excluded_file = functools.lru_cache(1)(exclusions.covers_file)
        # The same commands are run, and the same files edited, again and again.
        self._needs_masking = functools.lru_cache(256)(needs_masking)
        self.label = functools.lru_cache(1024)(lambda text: storable(text)[:_LABEL_CHARS])
        """A role or a session's id as it is stored."""
        self.families: dict[str, None] = {}
        """The kinds of secret masked so far; the caller clears it."""
        self.excluded_sessions: set[int] = set()
        """The marks of this file's sessions that passed through an excluded folder."""

    def start_file(self, path: str, position: Mapping[str, Any] | None) -> None:
        self._path = path
        self.excluded_sessions = set((position or {}).get("excluded", ()))

    def learn_origins(self, headings: Iterable[Heading]) -> None:
        """Take in what a transcript says of its folders, before its events are judged."""
        before = self._exclusions.whereabouts.version
        for folder, place, time in filter(None, (heading.origin for heading in headings)):
            self._exclusions.hears(well_formed(folder[:_PATH_CHARS]), place[:_PATH_CHARS], time)
        if self._exclusions.whereabouts.version != before:
            self._locate.cache_clear()

    def is_excluded(self, event: Event) -> bool:
        """Whether the event's folder is."""
        return (self._locate(event.cwd) or self._located_then(event))[2]

    def rows(self, events: Iterable[Event], fallback_time: str) -> list[EventRow]:
        """The rows to store for a stretch of one file's events."""
        self._file_modified = fallback_time
        return [row for event in _settled_once(events) if (row := self.row(event, fallback_time))]

    def row(self, event: Event, fallback_time: str) -> EventRow | None:
        """The row to store; None for an event that is excluded, or only repeats our own output."""
        cwd, project, is_excluded = self._locate(event.cwd) or self._located_then(event)
        meta: Mapping[str, Any] = event.details or {}
        kind = meta.get("kind")
        if is_excluded:
            self.excluded_sessions.add(session_mark(event.session))
            return None
        if kind and self._excludes_anything and self._is_excluded_action(event, meta):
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

    def _is_excluded_action(self, event: Event, meta: Mapping[str, Any]) -> bool:
        if may_tell_of_all(meta["kind"]) and session_mark(event.session) in self.excluded_sessions:
            return True
        texts = event.text, meta.get("command")
        return self._exclusions.covers_action(texts, event.cwd, event.time or self._file_modified)

    def _located(self, cwd: str | None) -> _Located | None:
        """Where all events in this folder belong; None if it depends on their time or file."""
        if not cwd:
            return None if self._exclusions.folders else (None, None, False)
        cwd = well_formed(cwd[:_PATH_CHARS])
        known = self._exclusions.whereabouts
        known.look_at(cwd)
        if known.was_reused(cwd):
            return None
        return self._placed(cwd, at_present, is_as_then=is_local_folder(cwd))

    def _located_then(self, event: Event) -> _Located:
        if not event.cwd:
            return None, None, self._is_excluded_file(self._path)
        cwd = well_formed(event.cwd[:_PATH_CHARS])
        return self._placed(cwd, as_written(event.time, self._file_modified), is_as_then=False)

    def _placed(self, cwd: str, when: Choice, *, is_as_then: bool) -> _Located:
        """A folder that is gone or has changed gets the project of the place that it stood for."""
        places = [] if is_as_then else self._exclusions.whereabouts.places(cwd, when)[1:]
        project = self._project_of(next(filter(is_local, reversed(places)), cwd))
        is_excluded = self._exclusions.covers(cwd, when) or self._exclusions.covers(project, when)
        return storable(cwd), self._homes.get(path_key(project), project), is_excluded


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
