"""Setup as a whole, and its undo: a plan that changes nothing, then carrying it out."""

from collections.abc import Sequence
from dataclasses import dataclass

from gardener_mcp.clients import histories, installer
from gardener_mcp.clients.catalogue import Client
from gardener_mcp.clients.installer import Outcome
from gardener_mcp.clients.launch import Launch
from gardener_mcp.clients.ledger import Ledger
from gardener_mcp.context import Context
from gardener_mcp.store.db import snapshot
from gardener_mcp.store.db.failures import DamagedError


@dataclass(frozen=True)
class Plan:
    clients: Sequence[Client]
    outcomes: Sequence[Outcome]
    """What would happen to each client."""
    sources: Sequence[str]
    """The sources to add or, in an undo, to stop reading."""
    store_problem: str | None = None
    """Why an undo leaves the sources as they are."""

    @property
    def has_changes(self) -> bool:
        return bool(self.sources) or any(outcome.changed for outcome in self.outcomes)


def plan(context: Context, clients: Sequence[Client], launch: Launch, *, only: bool) -> Plan:
    """What `connect` would do. With `only`, no other agent's conversations are added."""
    ledger = Ledger.load(context.places.data_dir)
    outcomes = [installer.connect(client, launch, ledger, dry_run=True) for client in clients]
    names = [client.name for client in clients]
    return Plan(clients, outcomes, histories.missing(context, ledger, names, only=only))


def connect(context: Context, planned: Plan, launch: Launch) -> list[Outcome]:
    """Edit the clients' settings and add the sources, without reading those yet."""
    data_dir = context.places.data_dir
    with Ledger.locked(data_dir) as ledger:
        outcomes = [
            installer.connect(client, launch, ledger, dry_run=False) for client in planned.clients
        ]
        for name in planned.sources:
            histories.add(context, ledger, name)
        # A backup that clients use is a backup no longer.
        (data_dir / snapshot.MARK).unlink(missing_ok=True)
    return outcomes


def added_sources(context: Context, clients: Sequence[Client], *, only: bool) -> list[str]:
    """The sources from setup that are still read. With `only`, just these clients'."""
    names = [client.name for client in clients] if only else None
    return histories.added(context, Ledger.load(context.places.data_dir), names)


def plan_undo(context: Context, clients: Sequence[Client], *, only: bool) -> Plan:
    """What `undo` would do. Clients that have nothing of ours are left out."""
    ledger = Ledger.load(context.places.data_dir)
    outcomes = [installer.disconnect(client, ledger, dry_run=True) for client in clients]
    outcomes = [outcome for outcome in outcomes if outcome.changed or outcome.problems]
    affected = [outcome.client for outcome in outcomes]
    try:
        return Plan(affected, outcomes, added_sources(context, clients, only=only))
    except DamagedError as error:  # A broken store is a good reason to disconnect.
        return Plan(affected, outcomes, (), str(error))


def undo(context: Context, planned: Plan) -> list[Outcome]:
    """Take our entries out of the clients' settings, and stop reading the sources."""
    with Ledger.locked(context.places.data_dir) as ledger:
        outcomes = [
            installer.disconnect(client, ledger, dry_run=False) for client in planned.clients
        ]
        if planned.sources:  # With none, the store may be damaged, and is not opened.
            for name in histories.added(context, ledger, planned.sources):
                histories.withdraw(context, ledger, name)
    return outcomes


def has_stuck_file(context: Context, outcomes: Sequence[Outcome]) -> bool:
    """Whether an undo could not edit a client's file that may still name us."""
    troubled = {outcome.client.name for outcome in outcomes if outcome.problems}
    records = Ledger.load(context.places.data_dir).files.values()
    return any(record.client in troubled for record in records)
