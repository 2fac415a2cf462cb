"""Taking in a parcel: checked, masked and screened as an import is, and then merged."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gardener_mcp.base.clock import from_stamp
from gardener_mcp.context import Context
from gardener_mcp.describe import count
from gardener_mcp.devices.cargo import Intake
from gardener_mcp.devices.cargoes.conversations import wire
from gardener_mcp.devices.projects import Projects
from gardener_mcp.entries import trash
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.exclusions.decision import Exclusions
from gardener_mcp.models import CONVERSATION, GARDEN_SOURCE
from gardener_mcp.policy import checks
from gardener_mcp.policy.secrets import mask_observed_json
from gardener_mcp.store.db.identity import conversation_name
from gardener_mcp.store.tables import burials, shared_rows, sightings, tombstones, transcript_files
from gardener_mcp.store.tables.burials import Burial, Purged
from gardener_mcp.store.tables.rows import to_json
from gardener_mcp.store.tables.shared_rows import Standing, State
from gardener_mcp.store.tables.turns import EventRow
from gardener_mcp.store.upkeep import arriving, burying
from gardener_mcp.store.upkeep.arriving import Arrival
from gardener_mcp.store.upkeep.carried import Carried, Origin
from gardener_mcp.transfer.merging_observed import is_forbidden_by_name, register_sources
from gardener_mcp.transfer.parts import Screen, admitted_label, admitted_meta, admitted_text

_STORED_ELSEWHERE = {"role", "session", "cwd", "gone", "turn"}
"""Keys of an entry's meta that come from its row's columns."""
_PARTLY_EXCLUDED = "partly_excluded"


class Placed(NamedTuple):
    """Where a run belongs on this device."""

    project: str | None
    cwd: str | None


def is_erased(erasing: Mapping[str, Burial], run: wire.Run, row: wire.Row) -> bool:
    """Whether one of these burials covers a row."""
    own = erasing.get(tombstones.of_name(wire.name_prefix(run["source"]) + row["id"]))
    whole = erasing.get(tombstones.of_conversation(run["source"], run["session"]))
    return any(each and (each.purged or row["clock"] <= each.until) for each in (own, whole))


def as_event(run: wire.Run, row: wire.Row, placed: Placed) -> EventRow:
    name = wire.name_prefix(run["source"]) + row["id"]
    line, meta = row.get("line"), row.get("meta", {})
    project, cwd = placed
    return EventRow(
        name, row["role"], row["text"], run["session"], row["time"], cwd, project, line, meta
    )


def take_in_fates(context: Context, fates: list[wire.Fate]) -> Intake:
    """Merge what was forgotten, brought back or purged. Erasing is left for later."""
    store = context.store
    with store.observed.write():
        merged, news = burials.take_in(store, map(_burial, fates))
        shared_rows.see_clock(store, max(burial.until for burial in merged))
        flipped = {burial.digest: burial for burial in merged if burial.flips}
        for digest, name in burying.names_of(store, flipped.values()).items():
            trash.follow(context, name, is_forgotten=flipped[digest].is_forgotten)
        for burial in flipped.values():
            if not burial.is_forgotten:
                transcript_files.read_passed_over(store, burial.digest)
    return Intake(news)


def _burial(fate: wire.Fate) -> Burial:
    return Burial(
        fate["digest"],
        fate.get("within"),
        fate.get("flips", 0),
        fate.get("at", ""),
        admitted_label(fate.get("by", ""), "by"),
        Purged.EVERYWHERE if fate.get("purged") else Purged.NO,
        fate.get("until", 0),
    )


class Unpacker:
    """Takes in the runs of one parcel."""

    def __init__(self, context: Context, sender: str) -> None:
        self._context, self._store, self._sender = context, context.store, sender
        self._projects = Projects(context)
        self._screen = Screen()
        self._refused = Counter[str]()

    def take_in(self, runs: list[wire.Run], sent: str | None) -> Intake:
        self._context.config()  # While it is broken, nobody knows what is meant to stay out.
        admitted = [(run, list(self._admitted(run))) for run in runs]
        store = self._store
        with (
            self._context.exclusions.admitting() as exclusions,
            store.observed.write() as connection,
        ):
            arrivals = self._arrivals(admitted, exclusions)
            register_sources(store, {each.source: "agent_transcripts" for each in arrivals})
            clocks = (row["clock"] for run in runs for row in run["rows"])
            shared_rows.see_clock(store, max(clocks, default=0))
            changes, grown = arriving.merge(store, connection, arrivals)
            kept = {arrival[:2] for arrival in arrivals}
            for run in (run for run in runs if (run["source"], run["session"]) in kept):
                self._note_sighting(run, sent if (run["source"], run["session"]) in grown else None)
        refused = (
            f"{count(rows, 'row')} of conversations {why}." for why, rows in self._refused.items()
        )
        return Intake(changes, refused=tuple(refused))

    def _note_sighting(self, run: wire.Run, grown_at: str | None) -> None:
        key = run["source"], run["session"]
        sighting = before = sightings.get(self._store, *key)
        if "commit" in run or "branch" in run:
            branch = admitted_label(run.get("branch", ""), "branch")
            sighting = sighting.at_commit(run.get("commit", ""), branch, run["reach"])
        if grown_at and not run["device"]:
            sent, last_row = (from_stamp(time).timestamp() for time in (grown_at, run["reach"]))
            sighting = sighting.grown(self._context.now().timestamp(), sent, last_row)
        if sighting != before:
            sightings.save(self._store, *key, sighting)

    def _admitted(self, run: wire.Run) -> Iterator[tuple[wire.Row, Carried]]:
        """A run's rows, checked and masked."""
        mark, folder = run["project"], run["folder"]
        if self._projects.keeps_out(mark):
            self._screen.partly_excluded.add((run["source"], run["session"]))
            return
        if is_forbidden_by_name(run["transcript"]) or run["source"] == GARDEN_SOURCE:
            self._refused["came from a path that is never indexed"] += len(run["rows"])
            return
        try:
            origin = self._origin(run)
            run["session"] = admitted_label(run["session"], "session")
        except InvalidInputError:
            self._refused["did not pass the checks"] += len(run["rows"])
            return
        if mark:
            cwd = self._projects.folder_for(mark, folder or "") if run["top"] else None
        else:
            cwd = folder and admitted_label(folder, "folder")
        placed = Placed(self._projects.project_for(mark), cwd)
        heading = conversation_name(run["source"], run["session"])
        for row in run["rows"]:
            try:
                event = _admitted_event(as_event(run, row, placed), heading)
            except InvalidInputError:
                self._refused["did not pass the checks"] += 1
                continue
            standing = Standing(row["place"], row["clock"], row.get("reach", ""), State.SENT)
            yield row, Carried(event, origin, standing)

    def _origin(self, run: wire.Run) -> Origin:
        return Origin(
            run["source"],
            admitted_label(run["client"], "client"),
            to_json(mask_observed_json(checks.check_tags(run["tags"]))[0]),
            admitted_label(run["device"] or self._sender, "device"),
            admitted_label(run["transcript"], "transcript"),
            run["top"] and admitted_label(run["top"], "top"),
        )

    def _arrivals(
        self,
        admitted: list[tuple[wire.Run, list[tuple[wire.Row, Carried]]]],
        exclusions: Exclusions,
    ) -> list[Arrival]:
        """What is neither purged nor excluded, by conversation."""
        digests = (
            tombstones.of_name(name)
            for run, rows in admitted
            for name in (
                conversation_name(run["source"], run["session"]),
                *(row.event.name for _, row in rows),
            )
        )
        erasing = burials.of_digests(self._store, digests) if burials.exist(self._store) else {}
        arrivals: dict[tuple[str, str], dict[str, Carried]] = {}
        reaches: dict[tuple[str, str], str] = {}
        for run, rows in admitted:
            key = run["source"], run["session"]
            reaches[key] = run["reach"]
            kept = (
                row for packed, row in rows if not (erasing and is_erased(erasing, run, packed))
            )
            arrivals.setdefault(key, {}).update((row.event.name, row) for row in kept)
        found = [Arrival(*key, reaches[key], list(rows.values())) for key, rows in arrivals.items()]
        if any(exclusions.settings):
            found = [self._screened(arrival, exclusions) for arrival in found]
        return [arrival for arrival in found if arrival.rows]

    def _screened(self, arrival: Arrival, exclusions: Exclusions) -> Arrival:
        """A title or a summary may come parcels after the excluded turn that it tells of."""
        key = arrival.source, arrival.session
        note = f"{_PARTLY_EXCLUDED} {tombstones.of_conversation(*key)}"
        was_noted = self._store.observed.get_property(note) == exclusions.setting
        if was_noted:
            self._screen.partly_excluded.add(key)
        rows = [
            row
            for row in sorted(arrival.rows, key=lambda row: (row.is_heading, row.standing.place))
            if not self._screen.keeps_out(exclusions, arrival.source, row.event, row.origin.path)
        ]
        if key in self._screen.partly_excluded and not was_noted:
            self._store.observed.set_property(note, exclusions.setting)
        return arrival._replace(rows=rows)


def _admitted_event(event: EventRow, heading: str) -> EventRow:
    if (event.meta.get("kind") == CONVERSATION) != (event.name == heading):
        raise InvalidInputError("Only a heading has its conversation's name.")
    if not _STORED_ELSEWHERE.isdisjoint(event.meta):
        raise InvalidInputError("Its meta has a key that is not its own.")
    event.role = admitted_label(event.role, "role")
    event.text = admitted_text(event.text).text
    event.meta = admitted_meta(event.meta)[0]
    return event
