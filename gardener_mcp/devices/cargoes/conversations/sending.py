"""Packing what is unsent into parcels."""

import functools
import json
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

from gardener_mcp.base import checkouts
from gardener_mcp.base.clock import from_stamp, to_stamp
from gardener_mcp.context import Context
from gardener_mcp.devices.cargo import Parcel
from gardener_mcp.devices.cargoes.conversations import wire
from gardener_mcp.devices.projects import Projects
from gardener_mcp.policy.secrets import mask_observed_json
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import burials, shared_rows, sightings
from gardener_mcp.store.tables.shared_rows import START, Places
from gardener_mcp.store.upkeep import arriving, carried
from gardener_mcp.store.upkeep.carried import Carried, Origin
from gardener_mcp.store.upkeep.chores import MASKED_BY_UPGRADE
from gardener_mcp.transfer.parts import LABEL_CHARS, admitted_text
from gardener_mcp.version import __version__

PARCEL_BYTES = 1_000_000
_ROW_BYTES = 150
"""About what a row takes beside its text."""
_A_MOMENT = timedelta(seconds=2)
_FATES_PER_PARCEL = 5_000


def masking_rules(store: Store) -> str:
    """A text that changes whenever masking may find more."""
    return f"{__version__} {store.observed.get_property(MASKED_BY_UPGRADE) or 0}"


def masked(row: wire.Row) -> wire.Row:
    """The row under today's rules, which may be newer than those that it was stored by."""
    row["text"] = admitted_text(row["text"]).text
    if "meta" in row:
        row["meta"] = _masked_meta(json.dumps(row["meta"]))
    return row


@functools.lru_cache(4096)
def _masked_meta(document: str) -> dict[str, Any]:
    return dict(mask_observed_json(json.loads(document))[0])


def hidden_by_mark(context: Context) -> Callable[[str], set[str]]:
    """Gives the names of the excluded rows. They are worked out once for each mark."""
    return functools.lru_cache(1)(lambda mark: context.exclusions.hidden() if mark else set())


def parcels_of_fates(store: Store) -> Iterator[Parcel]:
    after = ""
    while unsent := burials.unsent(store, after, _FATES_PER_PARCEL):
        content = wire.encoded({"fates": list(map(wire.fate_of, unsent))})
        yield Parcel(content, functools.partial(burials.mark_sent, store, unsent))
        after = unsent[-1].digest


class Packer:
    """Packs the unsent rows for one round."""

    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self._projects = Projects(context)
        self._hidden = hidden_by_mark(context)

    def parcels(self) -> Iterator[Parcel]:
        shared_rows.reconsider_withheld(self._store, self._context.exclusions.current().mark)
        waiting = shared_rows.unsent_conversations(self._store)[::-1]
        begun: list[tuple[int, int]] = []
        reach = ""
        while waiting or begun:
            self._context.config()  # While it is broken, nobody knows what is meant to stay here.
            taken: list[tuple[str, list[Carried]]] = []
            room = PARCEL_BYTES
            with self._store.observed.write() as connection:
                clock = shared_rows.next_clock(self._store, self._context.now())
                while room > 0 and (waiting or begun):
                    if not begun:
                        places = arriving.give_places(self._store, connection, *waiting.pop())
                        begun, reach = self._unsent_of(places)[::-1], places.reach
                    row_ids = []
                    while room > 0 and begun:
                        row_id, size = begun.pop()
                        row_ids.append(row_id)
                        room -= size + _ROW_BYTES
                    rows = carried.ready_to_send(self._store, row_ids, clock, reach)
                    taken.append((reach, rows))
            if parcel := self._parcel(taken, clock):
                yield parcel

    def _unsent_of(self, places: Places) -> list[tuple[int, int]]:
        """The id and the size of each unsent row, in their order."""
        row_ids = places.unsent()
        return list(zip(row_ids, carried.sizes(self._store, row_ids), strict=True))

    def _parcel(self, taken: list[tuple[str, list[Carried]]], clock: int) -> Parcel | None:
        has_trash = any(row.is_in_trash for _, rows in taken for row in rows)
        mark = self._context.exclusions.current().mark
        hidden = self._hidden(mark) if has_trash else set()
        is_excluded = functools.cache(self._projects.is_excluded)
        runs: dict[tuple[Any, ...], wire.Run] = {}
        sent, withheld = [], []
        for reach, rows in taken:
            for row in rows:
                event = row.event
                if event.name in hidden or is_excluded(event.project):
                    withheld.append(row.id)
                    continue
                shared = row.origin, event.session, event.project, event.cwd
                if shared not in runs:
                    runs[shared] = self._empty_run(*shared, reach)
                runs[shared]["rows"].append(_on_the_wire(row))
                sent.append(row.id)
                if event.time == reach:
                    self._add_where_git_stood(row, runs[shared])
        shared_rows.withhold(self._store, withheld, mark)
        if not sent:
            return None
        rules, now = masking_rules(self._store), self._context.stamp()
        content = wire.encoded({"rules": rules, "sent": now, "runs": list(runs.values())})
        return Parcel(content, functools.partial(shared_rows.mark_sent, self._store, sent, clock))

    def _add_where_git_stood(self, last: Carried, run: wire.Run) -> None:
        """Add the commit and the branch at its conversation's last row, if known."""
        if last.origin.device:
            commit, branch = sightings.get(self._store, run["source"], run["session"])[:2]
        else:
            # A commit of its own may follow its last record by a moment.
            until = to_stamp(min(from_stamp(run["reach"]), self._context.now()) + _A_MOMENT)
            top = run["top"] or ""
            earlier = [move.commit for move in checkouts.latest_moves(top) if move.time <= until]
            commit = earlier[-1] if earlier else ""
            branch = admitted_text(checkouts.branch_at(top, until) or "").text
        if checkouts.is_commit(commit):
            run["commit"] = commit
        if branch:
            run["branch"] = branch[:LABEL_CHARS]

    def _empty_run(
        self, origin: Origin, session: str, project: str | None, cwd: str | None, reach: str
    ) -> wire.Run:
        within = self._projects.folder_within(project, cwd)
        top = origin.top
        if cwd and not origin.device:
            top = self._projects.top_of(project, cwd)
        return wire.Run(
            source=origin.source,
            session=session,
            reach=reach,
            client=origin.author,
            tags=json.loads(origin.tags),
            device=origin.device,
            transcript=origin.path,
            project=self._projects.mark_of(project),
            folder=within if project else cwd,
            top=top,
            rows=[],
        )


def _on_the_wire(row: Carried) -> wire.Row:
    event, standing = row.event, row.standing
    packed = wire.Row(
        id=event.name.removeprefix(wire.name_prefix(row.origin.source)),
        place=standing.place or START,
        clock=standing.clock,
        time=event.time,
        role=event.role,
        text=event.text,
    )
    if event.line:
        packed["line"] = event.line
    if event.meta:
        packed["meta"] = dict(event.meta)
    if standing.reach:
        packed["reach"] = standing.reach
    return masked(packed)
