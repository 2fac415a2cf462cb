"""Packing what is unsent of the written entries into parcels."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gardener_mcp.context import Context
from gardener_mcp.devices.cargo import Parcel
from gardener_mcp.devices.cargoes.entries import wire
from gardener_mcp.devices.cargoes.entries.wire import SentEntry, SentRevision, SentStanding
from gardener_mcp.devices.projects import ProjectMark, Projects
from gardener_mcp.policy.secrets import mask
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.tables import ancestry, shared_entries
from gardener_mcp.store.tables.ancestry import Standing
from gardener_mcp.store.tables.changes import META, Edit, Revision
from gardener_mcp.store.tables.shared_entries import REVISION
from gardener_mcp.store.upkeep.erasure import LINKS, links_in

_PARCEL_BYTES = 1_000_000
_PURGES_IN_A_PARCEL = 20_000


class _Part(NamedTuple):
    """A revision or a standing, with what its entry says about it on the wire."""

    unsent_id: int
    name: str
    roots: frozenset[str]
    projects: list[ProjectMark]
    links: dict[str, list[str]]
    sent: SentRevision | SentStanding


def parcels(context: Context) -> Iterator[Parcel]:
    database = context.store.user
    purges = shared_entries.unsent(database, "")
    for start in range(0, len(purges), _PURGES_IN_A_PARCEL):
        some = purges[start : start + _PURGES_IN_A_PARCEL]
        mark_sent = functools.partial(shared_entries.note_sent, database, [x.id for x in some])
        yield Parcel(wire.to_bytes([purge.uid for purge in some], []), mark_sent)
    projects = Projects(context)
    parts: list[_Part] = []
    size = 0
    for name in shared_entries.names_unsent(database):
        for part in _unsent_parts(context, name, projects):
            parts.append(part)
            size += len(part.sent.model_dump_json(exclude_defaults=True)) + len(name)
            if size > _PARCEL_BYTES:
                yield _parcel(context, parts)
                parts, size = [], 0
    if parts:
        yield _parcel(context, parts)


def _unsent_parts(context: Context, name: str, projects: Projects) -> Iterator[_Part]:
    """An entry's unsent revisions, oldest first, and then its unsent standings."""
    database = context.store.user
    with database.read():
        unsent, nodes = shared_entries.unsent(database, name), ancestry.nodes(database, name)
        places = sorted({node.project for node in nodes.values() if node.project})
        if any(map(projects.is_excluded, places)):
            return
        revision_ids = {item.uid: item.id for item in unsent if item.part == REVISION}
        standing_ids = {item.uid: item.id for item in unsent if item.part != REVISION}
        first = min((nodes[uid].number for uid in revision_ids), default=None)
        revisions = ancestry.revisions(database, name, first) if first else []
        standings = ancestry.standings(database, name, standing_ids)
        links = _links(database, name, revisions, standings.values())
    marks = [mark for mark in map(projects.mark_of, places) if mark]
    for revision in revisions:
        if unsent_id := revision_ids.get(revision.uid):
            sent = wire.from_revision(_masked_again(revision), projects)
            yield _Part(unsent_id, name, nodes[revision.uid].roots, marks, links, sent)
    for uid, standing in standings.items():
        told = wire.from_standing(uid, standing)
        yield _Part(standing_ids[uid], name, nodes[uid].roots, marks, links, told)


def _links(
    database: Database, name: str, revisions: Iterable[Revision], standings: Iterable[Standing]
) -> dict[str, list[str]]:
    """Which entries these parts link to, so that a purge of one finds its name anywhere."""
    targets = {item.forgotten.replaced_by for item in standings if item.forgotten.replaced_by}
    for revision in revisions:
        targets |= links_in({key: revision.change.fields.get(META + key) for key in LINKS})
    known = shared_entries.links_of(database, name) if targets else {}
    return {
        target: sorted({*known.get(target, ()), *ancestry.roots(database, target)})
        for target in targets
    }


def _masked_again(revision: Revision) -> Revision:
    """A revision as any reader here would get it, so that a new rule covers old text."""
    if text := revision.change.text:
        safe = Edit(mask(text.value).text, text.appends)
        return revision._replace(change=revision.change._replace(text=safe))
    return revision


def _parcel(context: Context, parts: list[_Part]) -> Parcel:
    database = context.store.user
    entries = []
    for (name, roots), group in itertools.groupby(parts, lambda part: (part.name, part.roots)):
        first, *rest = group
        sent = [part.sent for part in (first, *rest)]
        entry = SentEntry(
            name=name,
            roots=sorted(roots),
            projects=first.projects,
            revisions=[item for item in sent if isinstance(item, SentRevision)],
            standings=[item for item in sent if isinstance(item, SentStanding)],
        )
        entry.links = {target: first.links[target] for target in sorted(entry.targets())}
        entries.append(entry)
    _record_links(database, [entry for entry in entries if entry.links])
    mark_sent = functools.partial(shared_entries.note_sent, database, [p.unsent_id for p in parts])
    return Parcel(wire.to_bytes([], entries), mark_sent)


def _record_links(database: Database, entries: list[SentEntry]) -> None:
    """Remember what links were said to mean, unless a purge has come between."""
    if not entries:
        return
    with database.write():
        for entry in entries:
            entry.cut_links(shared_entries.purged_targets(database, entry.links))
            if not shared_entries.purged_among(database, entry.roots):
                shared_entries.note_links(database, entry.name, entry.links)
