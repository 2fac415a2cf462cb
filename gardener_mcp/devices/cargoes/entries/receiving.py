"""Taking in a parcel of written entries."""

from collections.abc import Sequence

from gardener_mcp.context import Context
from gardener_mcp.devices.cargo import Intake
from gardener_mcp.devices.cargoes.entries import wire
from gardener_mcp.devices.cargoes.entries.wire import SentEntry
from gardener_mcp.devices.projects import Projects
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.policy.checks import check_name
from gardener_mcp.store.tables import ancestry, shared_entries
from gardener_mcp.store.tables.ancestry import Standing
from gardener_mcp.store.tables.changes import Revision
from gardener_mcp.store.tables.shared_entries import PURGE, REVISION, STANDING
from gardener_mcp.transfer import purging
from gardener_mcp.transfer.admission import admitted_forgetting, admitted_revision
from gardener_mcp.transfer.grafting import graft

_REFUSAL = "An entry was left out, because one of its values is not valid."
_ENTRIES_IN_A_TRANSACTION = 100
"""Few enough that an agent's write need not wait long."""


def take_in(context: Context, content: bytes, sender: str) -> Intake:
    parcel, projects = wire.read(content), Projects(context)
    readable = list(parcel.readable_entries())
    intakes = [_take_purges(context, parcel.purged)]
    intakes += [Intake(refused=(_REFUSAL,)) for entry in readable if entry is None]
    entries = [entry for entry in readable if entry and not is_kept_out(entry, projects)]
    for revision in (revision for entry in entries for revision in entry.revisions):
        projects.project_for(revision.fields.project)  # It must not be asked in a transaction.
    for start in range(0, len(entries), _ENTRIES_IN_A_TRANSACTION):
        with context.store.user.write():
            for entry in entries[start : start + _ENTRIES_IN_A_TRANSACTION]:
                try:
                    with context.store.user.write():
                        intakes.append(_take_entry(context, entry, sender, projects))
                except InvalidInputError:
                    intakes.append(Intake(refused=(_REFUSAL,)))
    return Intake(
        sum(intake.changes for intake in intakes),
        any(intake.waits for intake in intakes),
        tuple(reason for intake in intakes for reason in intake.refused),
    )


def is_kept_out(entry: SentEntry, projects: Projects) -> bool:
    marks = {*entry.projects, *(revision.fields.project for revision in entry.revisions)}
    return any(map(projects.keeps_out, marks))


def _take_purges(context: Context, roots: Sequence[str]) -> Intake:
    if not roots:
        return Intake()
    database = context.store.user
    if new := set(roots) - shared_entries.purged_among(database, roots):
        purging.follow_purge(context, new)
    shared_entries.note_arrived(database, "", roots, PURGE)
    return Intake(len(new))


def _take_entry(context: Context, entry: SentEntry, sender: str, projects: Projects) -> Intake:
    database, name = context.store.user, check_name(entry.name)
    if shared_entries.purged_among(database, entry.roots):
        return Intake()
    entry.cut_links(shared_entries.purged_targets(database, entry.links))
    mentioned = {uid for sent in entry.revisions for uid in (sent.uid, *sent.parents)}
    here = ancestry.standings(database, name, mentioned | {sent.uid for sent in entry.standings})

    arrivals: list[Revision] = []
    heard: list[tuple[str, str, Standing]] = []
    for sent in entry.revisions:
        if sent.uid in here:
            heard.append((sent.uid, REVISION, Standing(pin_reach=sent.pin_reach)))
        elif here.keys() >= set(sent.parents):
            arrivals.append(admitted_revision(context, wire.to_revision(sent, sender, projects)))
            here[sent.uid] = Standing(pin_reach=sent.pin_reach)
    for standing in entry.standings:
        if standing.uid in here:
            heard.append((standing.uid, STANDING, _admitted(context, wire.to_standing(standing))))

    raised: dict[str, Standing] = {}
    for uid, part, theirs in heard:
        greater = here[uid].merged_with(theirs)
        if greater != here[uid]:
            here[uid] = raised[uid] = greater
        # If ours says more, the folder still lacks that.
        if greater == theirs or (part == REVISION and greater.pin_reach == theirs.pin_reach):
            shared_entries.note_arrived(database, name, [uid], part)
    if arrivals or raised:
        graft(context, name, arrivals, raised)
    if here:
        shared_entries.note_links(database, name, entry.links)
    waits = len(arrivals) + len(heard) < len(entry.revisions) + len(entry.standings)
    return Intake(len(arrivals) + len(raised), waits)


def _admitted(context: Context, standing: Standing) -> Standing:
    if standing.is_forgotten:
        return standing._replace(forgotten=admitted_forgetting(context, standing.forgotten))
    return Standing(standing.forgets, pin_reach=standing.pin_reach)
