"""An entry as the set of its revisions, and the state that follows from that set alone.

Devices that have the same revisions must work out the same state, whatever their release. So these
rules are part of the format: never change one.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from gardener_mcp.store.tables import changes
from gardener_mcp.store.tables.changes import ABSENT, BLANK, Change, Edit, Revision, State

_STATUS = "meta.status"
_FINISHED = ("done", "cancelled")


class Merged(NamedTuple):
    state: State
    latest: Revision
    text_writers: list[Revision]
    """The rewrites whose text shows."""
    other_texts: list[Revision]
    """The rewrites whose text lost, and that no later writer has seen beside the winner."""
    other_projects: list[Revision]
    """Likewise, the revisions that gave the entry another project."""


class _Sequence(NamedTuple):
    """A merged text, or list of notes."""

    parts: list[Any]
    winners: list[Revision]
    losers: list[Revision]


class Graph:
    """The revisions of one entry. Each is added after its parents."""

    def __init__(self, revisions: Iterable[Revision] = ()) -> None:
        self.revisions: dict[str, Revision] = {}
        self._heads: set[str] = set()
        self._places: dict[str, tuple[str, int, str, str]] = {}
        for revision in revisions:
            self.add(revision)

    @property
    def heads(self) -> tuple[str, ...]:
        """The uids of the revisions that are no other's parent."""
        return tuple(sorted(self._heads))

    def add(self, revision: Revision) -> None:
        if revision.uid in self.revisions:
            return
        # In the order of the clocks, but never before a parent, however wrong a clock was.
        parents = [self._places[uid] for uid in revision.parents]
        time = max([revision.updated, *(place[0] for place in parents)])
        depth = 1 + max((place[1] for place in parents), default=0)
        self._places[revision.uid] = time, depth, revision.updated, revision.uid
        self.revisions[revision.uid] = revision
        self._heads.difference_update(revision.parents)
        self._heads.add(revision.uid)

    def merged(self, heads: Collection[str]) -> Merged:
        """The state of the entry for one who has these revisions, and all before them."""
        uids = sorted(self._seen_by(heads), key=self._places.__getitem__)
        revisions = [self.revisions[uid] for uid in uids]
        revisions = [r for r in revisions if not self._gives_way(r, revisions)]
        changers = defaultdict(list)
        for revision in revisions:
            for key in revision.change.fields:
                changers[key].append(revision)
        rivals = {key: self._latest(found) for key, found in changers.items()}
        text = self._sequence(revisions, lambda change: change.text)
        notes = self._sequence(revisions, lambda change: change.notes)
        state = State(
            _fields(rivals),
            changes.joined(text.parts),
            [note for part in notes.parts for note in part],
        )
        # A root gives the entry a project even if that is none.
        placing = self._latest(
            [r for r in revisions if "project" in r.change.fields or not r.parents]
        )
        here = [r for r in placing if r.change.fields.get("project") == state.fields["project"]]
        elsewhere = [revision for revision in placing if revision not in here]
        return Merged(
            state,
            revisions[-1],
            text.winners,
            self._unsettled(text.losers, text.winners, heads),
            self._unsettled(elsewhere, here, heads),
        )

    def _gives_way(self, revision: Revision, revisions: Sequence[Revision]) -> bool:
        """Whether this is a rereading beside another text or file that was made apart from it.

        Nobody wrote a rereading, so it yields to any edit, and to a greater rereading.
        """
        if not revision.rereading:
            return False
        seen = self._seen_by([revision.uid])
        return any(
            revision.uid not in self._seen_by([other.uid])
            for other in revisions
            if other.uid not in seen
            and _replaces_text_or_file(other.change)
            and _precedence(other) > _precedence(revision)
        )

    def _seen_by(self, uids: Iterable[str]) -> set[str]:
        """These revisions and their ancestors."""
        seen = set(uids)
        waiting = list(seen)
        while waiting:
            for parent in self.revisions[waiting.pop()].parents:
                if parent not in seen:
                    seen.add(parent)
                    waiting.append(parent)
        return seen

    def _latest(self, revisions: Sequence[Revision]) -> list[Revision]:
        """Those of these revisions that none of the others had seen."""
        if len(revisions) < 2:
            return list(revisions)
        outdated = self._seen_by(uid for revision in revisions for uid in revision.parents)
        return [revision for revision in revisions if revision.uid not in outdated]

    def _sequence(
        self, revisions: Sequence[Revision], edit_of: Callable[[Change], Edit | None]
    ) -> _Sequence:
        """The winning rewrite, followed by every append that its writer had not seen."""
        edits = {r.uid: edit for r in revisions if (edit := edit_of(r.change))}
        rewrites = self._latest([self.revisions[uid] for uid in edits if not edits[uid].appends])
        start = [edits[max(rewrites, key=_by_clock).uid].value] if rewrites else []
        winners = [rewrite for rewrite in rewrites if [edits[rewrite.uid].value] == start]
        losers = [rewrite for rewrite in rewrites if rewrite not in winners]
        seen = self._seen_by(winner.uid for winner in winners)
        appended = [edit.value for uid, edit in edits.items() if edit.appends and uid not in seen]
        return _Sequence([*start, *appended], winners, losers)

    def _unsettled(
        self, losers: list[Revision], winners: list[Revision], heads: Collection[str]
    ) -> list[Revision]:
        """The losers that no writer has had together with a winner."""
        for head in heads if losers else ():
            seen = self._seen_by([head])
            if any(winner.uid in seen for winner in winners):
                losers = [loser for loser in losers if loser.uid not in seen]
        return losers


def _precedence(revision: Revision) -> tuple[bool, int, str]:
    return not revision.rereading, revision.rereading, revision.uid


def _replaces_text_or_file(change: Change) -> bool:
    return "attachment" in change.fields or bool(change.text and not change.text.appends)


def _by_clock(revision: Revision) -> tuple[str, str]:
    return revision.updated, revision.uid


def _fields(rivals: dict[str, list[Revision]]) -> dict[str, Any]:
    """The value of each field, given the revisions that were the last to change it."""
    values = {key: _winning_value(key, found) for key, found in rivals.items()}
    for field in changes.COLLECTIONS:
        has_members = any(changes.is_member(key, field) for key in values)
        if has_members and len(rivals.get(field, ())) > 1:
            values[field] = _merged_members(field, values)
    return dict(changes.applied(BLANK, Change(values)).fields)


def _winning_value(key: str, rivals: list[Revision]) -> Any:
    """The later change wins, except that finished work is not taken up again by accident."""
    finishing = [r for r in rivals if key == _STATUS and r.change.fields[key] in _FINISHED]
    return max(finishing or rivals, key=_by_clock).change.fields[key]


def _merged_members(field: str, values: dict[str, Any]) -> Any:
    """A collection with every member that is left, in the order that its winning value has."""
    others = sorted(key for key in values if changes.is_member(key, field))
    keys = dict.fromkeys([*changes.members(field, values[field]), *others])
    left = [values[key] for key in keys if values.get(key, ABSENT) is not ABSENT]
    return changes.from_members(field, left)
