"""The cargo `claims`: who works on a task. To other devices that is advice, and bars no write."""

from collections.abc import Collection, Iterator
from datetime import timedelta
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from gardener_mcp.base.clock import from_stamp, to_stamp
from gardener_mcp.context import Context
from gardener_mcp.describe import clip
from gardener_mcp.devices import debts, membership
from gardener_mcp.devices.cargo import Intake, Parcel
from gardener_mcp.devices.cargoes.records import Count, Digest, Stamp, parsed
from gardener_mcp.devices.projects import Projects
from gardener_mcp.entries import claims
from gardener_mcp.policy.secrets import mask
from gardener_mcp.store.tables import claims as table
from gardener_mcp.store.tables.claims import Claim, Shared
from gardener_mcp.store.tables.tombstones import of_name

_RENEWED_ELSEWHERE_AFTER = timedelta(minutes=30)
"""A lease is renewed each minute. Other devices need to hear of that only before theirs ends."""
_CLAIMS_IN_A_PARCEL = 3_000

_Label = Annotated[str, AfterValidator(lambda text: clip(mask(text).text, 300))]


class _Claim(BaseModel):
    digest: Digest
    turn: Count
    since: Stamp
    author: Annotated[_Label, Field(min_length=1)]
    until: Stamp | None = None
    has_stopped: bool = False
    session: _Label | None = None
    device: _Label | None = None


class _Claims(BaseModel):
    claims: list[_Claim]


class ClaimsCargo:
    """Sends a claim when it differs from the latest that was sent or heard for its task."""

    name = "claims"

    def __init__(self, context: Context) -> None:
        self._context = context
        self.database = context.store.user

    def start(self) -> None:
        table.mark_unsent(self.database)

    def stop(self) -> None:
        table.forget_shared(self.database)

    def parcels(self) -> Iterator[Parcel]:
        news = {each.digest: each for each in [*table.unsent(self.database), *self._changed()]}
        barred = Projects(self._context).excluded_digests() if news else set()
        due = [each for digest, each in news.items() if digest not in barred]
        for start in range(0, len(due), _CLAIMS_IN_A_PARCEL):
            batch = due[start : start + _CLAIMS_IN_A_PARCEL]
            records = _Claims(claims=[_Claim(**each._asdict()) for each in batch])
            content = records.model_dump_json(exclude_defaults=True).encode()
            yield Parcel(content, partial(self._mark_sent, batch))

    def _mark_sent(self, sent: list[Shared]) -> None:
        table.share(self.database, sent)

    def _changed(self) -> Iterator[Shared]:
        """This device's claims of which the others have an outdated picture."""
        with self.database.read():
            own, known = table.every(self.database), table.all_shared(self.database)
            for claim in own:
                last = known.get(of_name(claim.name))
                if last is None or self._is_news(claim, last):
                    yield self._as_shared(claim)

    def _is_news(self, claim: Claim, last: Shared) -> bool:
        """Whether a claim is a later one, has been renewed for long enough, or lost its holder."""
        if table.tenure(claim) != table.tenure(last) or last.device:
            return table.tenure(claim) > table.tenure(last)
        if claim.expires is None or last.until is None or last.has_stopped:
            return False
        if claim.expires <= self._context.stamp() or not table.is_doing(self.database, claim.name):
            return False  # It has ended on the other devices too.
        gained = from_stamp(claim.expires) - from_stamp(last.until)
        return gained >= _RENEWED_ELSEWHERE_AFTER or not claims.in_force(self._context, claim)

    def _as_shared(self, claim: Claim) -> Shared:
        has_stopped = claim.expires is not None and not claims.in_force(self._context, claim)
        return Shared(
            of_name(claim.name), *table.tenure(claim), claim.expires, has_stopped, claim.session
        )

    def take_in(self, content: bytes, sender: str) -> Intake:
        # However far ahead the holder's clock is, its lease ends within one lease of this one.
        latest = to_stamp(self._context.now() + claims.LEASE)
        member, heard = membership.latest(self._context.store.data_dir), []
        for record in parsed(_Claims, content, self.name).claims:
            lapses = record.until and min(record.until, latest)
            claim, device = Shared(**record.model_dump(), lapses=lapses), record.device or sender
            is_own = member is not None and device == member.name
            heard.append(claim._replace(device=None if is_own else device))
        return Intake(table.share(self.database, heard))

    def finish_intake(self) -> None:
        """Nothing is put off."""

    def sifted(self, content: bytes) -> bytes | None:
        sent = parsed(_Claims, content, self.name)
        barred = Projects(self._context).excluded_digests() & {each.digest for each in sent.claims}
        if not barred:
            return content
        self.count_as_unsent(barred)
        debts.note(self._context, self.name, barred)
        sent.claims = [each for each in sent.claims if each.digest not in barred]
        return sent.model_dump_json(exclude_defaults=True).encode() if sent.claims else None

    def count_as_unsent(self, digests: Collection[str]) -> None:
        table.mark_unsent(self.database, digests)

    def erasure_mark(self) -> str:
        return Projects(self._context).exclusions_mark()
