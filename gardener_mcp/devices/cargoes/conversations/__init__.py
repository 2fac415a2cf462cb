"""The cargo of conversations: their turns, actions and headings, and what became of them."""

from collections.abc import Collection, Iterator

from gardener_mcp.context import Context
from gardener_mcp.devices.cargo import Intake, Parcel
from gardener_mcp.devices.cargoes.conversations import receiving, sending, wire
from gardener_mcp.devices.cargoes.conversations.sifting import Sifter
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.tables import burials, shared_rows
from gardener_mcp.store.upkeep import burying
from gardener_mcp.transfer import purging


class ConversationsCargo:
    """A row is complete in itself, so no parcel ever waits for another."""

    name = wire.CARGO

    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self._sifter: Sifter | None = None

    @property
    def database(self) -> Database:
        return self._store.observed

    def start(self) -> None:
        burying.explain_tombstones(self._store)
        burials.count_all_as_unsent(self._store)
        shared_rows.start(self._store)

    def stop(self) -> None:
        shared_rows.stop(self._store)

    def parcels(self) -> Iterator[Parcel]:
        yield from sending.parcels_of_fates(self._store)
        yield from sending.Packer(self._context).parcels()

    def take_in(self, content: bytes, sender: str) -> Intake:
        parcel = wire.decoded(content)
        of_fates = of_runs = Intake()
        if fates := parcel.get("fates"):
            of_fates = receiving.take_in_fates(self._context, fates)
        if runs := parcel.get("runs"):
            of_runs = receiving.Unpacker(self._context, sender).take_in(runs, parcel.get("sent"))
        changes, refused = of_fates.changes + of_runs.changes, of_fates.refused + of_runs.refused
        return Intake(changes, refused=refused)

    def finish_intake(self) -> None:
        if due := burials.due(self._store):
            purging.follow_observed(self._context, burying.erased_by(self._store, due))
            burials.mark_done(self._store, due)

    def sifted(self, content: bytes) -> bytes | None:
        mark = self.erasure_mark()
        if self._sifter is None or self._sifter.mark != mark:
            self._sifter = Sifter(self._context, mark)
        return self._sifter.sifted(content)

    def count_as_unsent(self, digests: Collection[str]) -> None:
        shared_rows.count_as_unsent(self._store, digests)

    def holds_purged(self, content: bytes) -> bool:
        purged = {
            digest: burial
            for digest, burial in burials.erasing(self._store).items()
            if burial.purged == burials.Purged.EVERYWHERE
        }
        runs = wire.decoded(content).get("runs", []) if purged else []
        return any(receiving.is_erased(purged, run, row) for run in runs for row in run["rows"])

    def erasure_mark(self) -> str:
        marks = burials.erasure_mark(self._store), self._context.exclusions.current().mark
        return " ".join((*marks, sending.masking_rules(self._store)))
