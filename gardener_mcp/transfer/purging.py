"""Purge: the only way by which anything is erased. First a plan to show, then the erasing."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gardener_mcp.context import Context
from gardener_mcp.describe import count
from gardener_mcp.entries import reading
from gardener_mcp.errors import NotFoundError, RefusedError, StoreError
from gardener_mcp.files.kept import purged as kept_files
from gardener_mcp.models import GARDEN_SOURCE, MEMORY_TYPES, OBSERVED_PREFIX, Forgotten
from gardener_mcp.policy.checks import check_lookup_name, shown
from gardener_mcp.run import approvals
from gardener_mcp.search import semantic
from gardener_mcp.store import hint_record
from gardener_mcp.store.db import copies
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import (
    ancestry,
    blobs,
    ids,
    observed,
    shared_entries,
    shared_rows,
    sources,
    written,
)
from gardener_mcp.store.tables.ancestry import Standing
from gardener_mcp.store.tables.changes import Revision
from gardener_mcp.store.upkeep import burying, erasure
from gardener_mcp.transfer.grafting import graft

_WAIT_SECONDS = 600
_NAMES_SHOWN = 20


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a purge will erase."""

    written: Sequence[str] = ()
    observed: Sequence[str] = ()
    source: str | None = None
    """A source that ends; `observed` then holds its entries."""
    trash: bool = False
    faded: bool = False
    resumes: bool = False
    """Whether an earlier purge is left to finish."""
    traces: bool = False
    """Whether `observed.db` is cleared of the remains of files that have left the garden."""
    notices: tuple[str, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.written or self.observed or self.source or self.traces or self.resumes)

    def noting(self, notice: str) -> "Plan":
        return replace(self, notices=(*self.notices, notice))


class _Unrelated(NamedTuple):
    revisions: list[Revision]
    standings: dict[str, Standing]
    forgotten: Forgotten | None
    """How the whole entry came into the trash, if it was there."""


def plan(
    context: Context,
    name: str | None = None,
    *,
    trash: bool = False,
    faded: bool = False,
    source: str | None = None,
) -> Plan:
    """What a purge of one entry, the trash, the faded memories or a source would erase."""
    context.require_owner("purge")
    store = context.store
    empty = Plan(trash=trash, faded=faded, resumes=bool(erasure.unfinished(store)))
    if name is not None:
        return _with_other_copies(store, _plan_entry(context, check_lookup_name(name), empty))
    if source is not None:
        return _plan_source(store, check_lookup_name(source), empty)
    found = _with_other_copies(store, replace(empty, written=_selected(store, empty)))
    return _with_observed_trash(store, found) if trash else found


def describe(context: Context, planned: Plan) -> list[str]:
    """The plan in the lines that the owner agrees to."""
    store = context.store
    lines = ["An earlier purge did not finish; this one finishes it."] if planned.resumes else []
    if planned.written:
        more = erasure.belongings(store, planned.written)
        lines.append(
            f"{count(len(planned.written), 'entry', 'entries')}, with "
            f"{count(more.revisions, 'earlier revision')}, {count(more.files, 'stored file')} "
            f"and {count(more.runs, 'logged run')}:"
        )
        lines += _listed(planned.written)
        if more.tools:
            lines.append(f"Any approval of {', '.join(more.tools)} is withdrawn.")
        lines += kept_files.warnings(context, planned.written)
    entries = erasure.names_among(store, planned.observed, ids.COUNTED)
    actions = planned_actions(context, planned)
    seen = amount(len(entries), len(actions), "observed entry", "observed entries")
    if planned.source:
        lines.append(f"The source {planned.source} and its {seen}. Originals are untouched.")
        if shared_rows.is_tracking(store) and burying.names_of_conversations(store, planned.source):
            lines.append(
                "These conversations are erased on all your devices, whichever they came from. "
                "The others go on reading their own transcripts, and sharing what is new."
            )
    elif planned.observed:
        lines.append(f"{seen}, never to be indexed again. Originals are untouched:")
        lines += _listed([*sorted(entries), *sorted(actions)] or planned.observed)
    if planned.traces:
        lines.append("The remains of deleted notes and of files that have left the garden.")
    files = _files(store, planned)
    if kept := [copy.name for file in files for copy in copies.kept_beside(file.path)]:
        lines.append(f"These older copies, with all else that they hold: {', '.join(kept)}.")
    if hint_record.path_in(store.data_dir).exists():
        lines.append("The list of past hints, which may quote any of it.")
    if (planned.written or planned.observed) and shared_entries.is_sharing(store.user):
        lines.append("The purge reaches all your devices, and the folder that they share.")
    if strays := blobs.strays(store):
        lines.append(f"Not erased: {count(len(strays), 'file')} in blobs/ that `doctor` names.")
    return [*lines, *planned.notices]


def planned_actions(context: Context, planned: Plan) -> list[str]:
    """The names of the actions that a plan would erase."""
    return erasure.names_among(context.store, planned.observed, ids.ACTIONS)


def amount(entries: int, actions: int, one: str = "entry", many: str = "entries") -> str:
    """So many entries and actions, in words."""
    if not actions:
        return count(entries, one, many)
    of_actions = count(actions, "action")
    return f"{count(entries, one, many)} and {of_actions}" if entries else of_actions


def purge(context: Context, planned: Plan, *, patience: float = 30) -> int:
    """Erase what the plan showed, and return how many entries that was, without actions."""
    context.require_owner("purge")
    store = context.store
    with store.lock(erasure.LOCK).holding(_WAIT_SECONDS):
        try:
            erased = _erase_written(context, planned) + _erase_observed(context, planned)
            semantic.erase_stale(context)
            if store.observed in erasure.unfinished(store):
                context.exclusions.forget_unused_paths()
            for database in erasure.unfinished(store):
                erasure.scrub(store, database, patience)
            hint_record.erase_texts(store.data_dir)
            erasure.mark_finished(store)
        except StoreError as error:
            raise StoreError(
                f"The purge did not finish, so the text may still be on disk. {error} "
                "Then run the same purge again."
            ) from error
    return erased


def follow_observed(context: Context, names: Sequence[str]) -> None:
    """Erase the parts of conversations that another device has purged, as thoroughly as it did."""
    store = context.store
    if names:
        with store.lock(erasure.LOCK).holding(_WAIT_SECONDS):
            erasure.erase_heard(store, names)
    finish(context)


def follow_purge(context: Context, roots: Collection[str]) -> None:
    """Erase what descends from the roots of entries that another device purged. Then `finish`."""
    store = context.store
    with store.lock(erasure.LOCK).holding(_WAIT_SECONDS), store.user.write():
        shared_entries.note_purged(store.user, roots)
        names = ancestry.names_with_roots(store.user, roots)
        kept_files.note_left_behind(context, names)
        parts = {name: _unrelated_part(store, name, roots) for name in names}
        _erase_entries(context, names, {name: part for name, part in parts.items() if part})


def finish(context: Context) -> None:
    """Clear the files of every trace of the rows that were erased, if there are any."""
    if erasure.unfinished(context.store):
        purge(context, Plan(resumes=True))


def _plan_entry(context: Context, name: str, empty: Plan) -> Plan:
    if conversation := reading.conversation_named(context, name):
        parts = [*conversation.names("everything"), *conversation.names("trash")]
        return replace(empty, observed=list(dict.fromkeys([conversation.key.name, *parts])))
    if name.startswith(OBSERVED_PREFIX):
        if erasure.is_stored(context.store.observed, name):
            return replace(empty, observed=[name, *erasure.error_of(context.store, name)])
    elif erasure.is_stored(context.store.user, name):
        return replace(empty, written=[name])
    if empty.resumes:
        return empty
    if reading.get_shipped(context, name):
        raise RefusedError(
            f"{shown(name)} ships with gardener-mcp and holds nothing of yours. "
            "To keep a tool from running, use deny."
        )
    raise reading.not_found(context, name)


def _with_other_copies(store: Store, planned: Plan) -> Plan:
    """The plan, saying where else its files are: under another name, or as observed entries."""
    if not erasure.belongings(store, planned.written).files:
        return planned
    staying = blobs.sharers(store, planned.written)
    try:
        notes = erasure.notes_of_files(store, erasure.original_paths(store, planned.written))
        staying += [
            name for name in notes if not (planned.trash and observed.in_trash(store, name))
        ]
        planned = replace(planned, traces=erasure.has_traces(store))
    except StoreError as error:
        planned = planned.noting(f"Observed copies of the files are not erased: {error}")
    if not staying:
        return planned
    return planned.noting(f"The same file stays in {', '.join(staying)}. Purge that too.")


def _with_observed_trash(store: Store, planned: Plan) -> Plan:
    try:
        names, traces = erasure.trashed_names(store.observed), erasure.has_traces(store)
    except StoreError as error:
        return planned.noting(f"Forgotten observed entries are not erased: {error}")
    planned = replace(planned, observed=names, traces=traces)
    excluded = [name for name in names if not observed.is_forgotten(store, name)]
    entries = len(erasure.names_among(store, excluded, ids.COUNTED))
    actions = len(erasure.names_among(store, excluded, ids.ACTIONS))
    if entries or actions:
        is_shared = shared_rows.is_tracking(store)
        return planned.noting(
            f"Among them: {amount(entries, actions)} that nobody forgot, but that "
            "exclude_projects or another setting set aside."
            + (" Those that came from another device are erased here alone." if is_shared else "")
        )
    return planned


def _plan_source(store: Store, source: str, empty: Plan) -> Plan:
    names = erasure.names_of_source(store, source)
    known = sources.definitions(store, with_removed=True)
    if source == GARDEN_SOURCE:  # It cannot end, so its entries are buried one by one.
        return replace(empty, observed=names)
    if source in known:
        return replace(empty, source=source, observed=names)
    hint = f"The sources are {', '.join(known)}" if known else "There are no sources"
    raise NotFoundError(f"There is no source {shown(source)}. {hint}.")


def _selected(store: Store, planned: Plan) -> list[str]:
    names = erasure.trashed_names(store.user) if planned.trash else []
    return names + (erasure.faded_names(store, MEMORY_TYPES) if planned.faded else [])


def _erase_written(context: Context, planned: Plan) -> int:
    store, names = context.store, set(planned.written)
    if not names:
        return 0
    with store.user.write():
        if planned.trash or planned.faded:  # What was restored or recalled meanwhile stays.
            names.intersection_update(_selected(store, planned))
        if shared_entries.has_shared(store.user):
            roots = [root for name in names for root in ancestry.roots(store.user, name)]
            shared_entries.note_purged(store.user, roots)
        _erase_entries(context, names, {})
    return len(names)


def _erase_entries(context: Context, names: set[str], staying: Mapping[str, _Unrelated]) -> None:
    """Erase these entries and the links to them, and put back what stays of them."""
    store = context.store
    if names:
        for tool in erasure.belongings(store, names).tools:
            if tool in context.config().run_allow:
                approvals.deny(context, tool)
        kept_files.keep_unread(context, names)
        erasure.erase_written(store, names)
    for name, part in staying.items():
        graft(context, name, part.revisions, part.standings)
        # A forget is counted on the latest revisions, and may just have been erased with them.
        if part.forgotten and written.get(store.user, name):
            ancestry.count_forgetting(store.user, name, part.forgotten)
            graft(context, name, [])
    erasure.cut_references(store, names.difference(staying))


def _unrelated_part(store: Store, name: str, purged: Collection[str]) -> _Unrelated | None:
    """What was written under a name without knowing of the purged entry that had it too."""
    nodes = ancestry.nodes(store.user, name)
    uids = {uid for uid, node in nodes.items() if node.roots.isdisjoint(purged)}
    latest = written.latest(store.user, name)
    if not (uids and latest):
        return None
    *earlier, last = (item for item in ancestry.revisions(store.user, name) if item.uid in uids)
    last = last._replace(number=latest.revision + 1)  # The entry changes, so its number grows.
    trashed = written.in_trash(store.user, name)
    forgotten = Forgotten(*trashed[1:]) if trashed else None
    return _Unrelated([*earlier, last], ancestry.standings(store.user, name, uids), forgotten)


def _erase_observed(context: Context, planned: Plan) -> int:
    store = context.store
    if planned.source:
        with store.lock(f"source-{planned.source}").holding(_WAIT_SECONDS):
            of_source = erasure.names_of_source(store, planned.source)
            erased = len(erasure.names_among(store, of_source, ids.COUNTED))
            conversations = burying.names_of_conversations(store, planned.source)
            burying.erase_elsewhere(store, conversations, context.now())
            erasure.erase_source(store, planned.source)
        return erased
    names = set(planned.observed)
    if not (names or planned.traces):
        return 0
    with store.observed.write():
        if planned.trash:
            names.intersection_update(erasure.trashed_names(store.observed))
        erased = len(erasure.names_among(store, names, ids.COUNTED))
        if planned.trash:
            burying.erase_elsewhere(store, burying.own_and_all_aside(store, names), context.now())
        erasure.erase_observed(store, names, is_trash=planned.trash)
    return erased


def _files(store: Store, planned: Plan) -> list[Database]:
    touched = erasure.unfinished(store)
    touched += [store.user] if planned.written or planned.source else []
    touched += [store.observed] if planned.observed or planned.source or planned.traces else []
    return list(dict.fromkeys(touched))


def _listed(names: Sequence[str]) -> list[str]:
    more = len(names) - _NAMES_SHOWN
    lines = [f"  {name}" for name in names[:_NAMES_SHOWN]]
    return [*lines, f"  and {more:,} more"] if more > 0 else lines
