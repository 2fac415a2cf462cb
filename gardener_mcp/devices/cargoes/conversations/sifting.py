"""Taking out of this device's earlier parcels what was purged, excluded or masked since."""

from gardener_mcp.context import Context
from gardener_mcp.devices import debts
from gardener_mcp.devices.cargoes.conversations import sending, wire
from gardener_mcp.devices.cargoes.conversations.receiving import Placed, as_event, is_erased
from gardener_mcp.devices.projects import Projects
from gardener_mcp.store.tables import burials, shared_rows, tombstones
from gardener_mcp.transfer.parts import Screen


class Sifter:
    """Sifts by the purges, exclusions and rules of one moment, which `mark` stands for."""

    def __init__(self, context: Context, mark: str) -> None:
        context.config()  # While it is broken, nobody knows what is excluded.
        self.mark, self._context = mark, context
        self._store, self._projects, self._screen = context.store, Projects(context), Screen()
        self._exclusions = context.exclusions.current()
        self._hidden = context.exclusions.hidden() if self._exclusions.mark else set()
        self._erasing = burials.erasing(self._store)
        self._rules = sending.masking_rules(self._store)

    def sifted(self, parcel: bytes) -> bytes | None:
        """The very same bytes if nothing has to go, and None if all has."""
        content = wire.decoded(parcel)
        runs = content.get("runs", [])
        is_outdated = content.get("rules") != self._rules
        sifted = [run | {"rows": self._kept(run, is_outdated)} for run in runs]
        if sifted == runs:
            return parcel
        content |= {"rules": self._rules, "runs": [run for run in sifted if run["rows"]]}
        return wire.encoded(content) if content["runs"] or content.get("fates") else None

    def _kept(self, run: wire.Run, is_outdated: bool) -> list[wire.Row]:
        rows = run["rows"]
        if self._erasing:
            rows = [row for row in rows if not is_erased(self._erasing, run, row)]
        if self._exclusions.mark:
            rows = self._not_excluded(run, rows)
        return [sending.masked(row.copy()) for row in rows] if is_outdated else rows

    def _not_excluded(self, run: wire.Run, rows: list[wire.Row]) -> list[wire.Row]:
        """A row is judged as it is stored and as it was sent, since it may be stored no longer."""
        is_out = self._projects.keeps_out(run["project"])
        cwd = run["folder"]
        if run["project"]:
            cwd = run["top"] and f"{run['top']}/{cwd}".rstrip("/")
        kept, excluded = [], []
        for row in rows:
            event = as_event(run, row, Placed(None, cwd))
            if (
                is_out
                or event.name in self._hidden
                or self._screen.keeps_out(self._exclusions, run["source"], event, run["transcript"])
            ):
                excluded.append(event.name)
            else:
                kept.append(row)
        if excluded:
            row_ids = shared_rows.ids_in_trash(self._store, excluded)
            shared_rows.withhold(self._store, row_ids, self._exclusions.mark)
            digest = tombstones.of_conversation(run["source"], run["session"])
            debts.note(self._context, wire.CARGO, [digest])
        return kept
