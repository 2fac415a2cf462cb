"""The cargo `weights`: the steps by which memories fade, and the anchors that they fade from."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Annotated

from pydantic import BaseModel, Field

from gardener_mcp.context import Context
from gardener_mcp.devices import debts
from gardener_mcp.devices.cargo import Intake, Parcel
from gardener_mcp.devices.cargoes.records import Count, Date, Digest, Stamp, parsed
from gardener_mcp.devices.projects import Projects
from gardener_mcp.entries import anchoring
from gardener_mcp.store.tables import weights as table
from gardener_mcp.store.tables.tombstones import of_name
from gardener_mcp.store.tables.weights import Anchor, Day

_ANCHORS_IN_A_PARCEL = 10_000


class _Weights(BaseModel):
    days: list[tuple[Date, Count, Stamp]] = []
    anchors: list[tuple[Digest, Count, Date, Count, Annotated[float, Field(ge=0, le=1)]]] = []


class WeightsCargo:
    """See `entries/anchoring.py` for the rules."""

    name = "weights"

    def __init__(self, context: Context) -> None:
        self._context = context
        self.database = context.store.user

    def start(self) -> None:
        table.start(self.database)

    def stop(self) -> None:
        table.stop(self.database)

    def parcels(self) -> Iterator[Parcel]:
        anchoring.weigh(self._context)
        days = table.days(self.database, only_unsent=True)
        anchors = table.unsent_anchors(self.database)
        barred = Projects(self._context).excluded_digests() if anchors else set()
        anchors = [anchor for anchor in anchors if anchor.digest not in barred]
        while days or anchors:
            batch, anchors = anchors[:_ANCHORS_IN_A_PARCEL], anchors[_ANCHORS_IN_A_PARCEL:]
            content = _Weights(days=[*days], anchors=[*batch]).model_dump_json().encode()
            yield Parcel(content, partial(table.mark_sent, self.database, days, batch))
            days = []

    def take_in(self, content: bytes, sender: str) -> Intake:
        heard, user = parsed(_Weights, content, self.name), self.database
        with user.write():
            days, anchors = map(Day._make, heard.days), map(Anchor._make, heard.anchors)
            new_days = [day for day in days if table.add_day(user, day, unsent=False)]
            moved = {each.digest for each in anchors if table.add_anchor(user, each, unsent=False)}
            if new_days:
                anchoring.hear_of_step(self._context, max(new_days))
            if new_days or moved:
                names = table.memory_names(user)
                table.mark_unweighed(
                    user, (name for name in names if new_days or of_name(name) in moved)
                )
        return Intake(len(new_days) + len(moved))

    def finish_intake(self) -> None:
        anchoring.weigh(self._context)

    def sifted(self, content: bytes) -> bytes | None:
        sent = parsed(_Weights, content, self.name)
        barred = Projects(self._context).excluded_digests() & {each[0] for each in sent.anchors}
        if not barred:
            return content
        self.count_as_unsent(barred)
        debts.note(self._context, self.name, barred)
        sent.anchors = [anchor for anchor in sent.anchors if anchor[0] not in barred]
        return sent.model_dump_json().encode() if sent.days or sent.anchors else None

    def count_as_unsent(self, digests: Collection[str]) -> None:
        table.mark_unsent(self.database, digests)

    def erasure_mark(self) -> str:
        return Projects(self._context).exclusions_mark()
