"""The cargo `entries`: what people and agents wrote, with its history, trash and purges."""

from collections.abc import Collection, Iterator

from gardener_mcp.context import Context
from gardener_mcp.devices import debts
from gardener_mcp.devices.cargo import Intake, Parcel
from gardener_mcp.devices.cargoes.entries import receiving, sending, wire
from gardener_mcp.devices.projects import Projects
from gardener_mcp.store.tables import shared_entries
from gardener_mcp.store.tables.tombstones import of_name
from gardener_mcp.transfer import purging


class EntriesCargo:
    """See `Cargo` for what each method does."""

    name = "entries"

    def __init__(self, context: Context) -> None:
        self._context = context
        self.database = context.store.user

    def start(self) -> None:
        shared_entries.start(self.database)

    def stop(self) -> None:
        shared_entries.stop(self.database)

    def parcels(self) -> Iterator[Parcel]:
        return sending.parcels(self._context)

    def take_in(self, content: bytes, sender: str) -> Intake:
        return receiving.take_in(self._context, content, sender)

    def finish_intake(self) -> None:
        purging.finish(self._context)

    def sifted(self, content: bytes) -> bytes | None:
        parcel, projects = wire.read(content), Projects(self._context)
        kept, is_changed = [], False
        for entry in filter(None, parcel.readable_entries()):
            if shared_entries.purged_among(self.database, entry.roots):
                is_changed = True
            elif receiving.is_kept_out(entry, projects):
                is_changed = True
                # If its project is let in again, the folder needs all of it.
                shared_entries.note_all_unsent(self.database, entry.name)
                debts.note(self._context, self.name, [of_name(entry.name)])
            else:
                if dead := shared_entries.purged_targets(self.database, entry.links):
                    is_changed = True
                    entry.cut_links(dead)
                kept.append(entry)
        if not is_changed:
            return content
        return wire.to_bytes(parcel.purged, kept) if parcel.purged or kept else None

    def count_as_unsent(self, digests: Collection[str]) -> None:
        with self.database.write():
            for name in shared_entries.all_names(self.database):
                if of_name(name) in digests:
                    shared_entries.note_all_unsent(self.database, name)

    def holds_purged(self, content: bytes) -> bool:
        entries = filter(None, wire.read(content).readable_entries())
        return any(shared_entries.purged_among(self.database, entry.roots) for entry in entries)

    def erasure_mark(self) -> str:
        purges = shared_entries.count_purged(self.database)
        return f"{purges} {Projects(self._context).exclusions_mark()}"
