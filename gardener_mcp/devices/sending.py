"""Putting what is unsent into the folder."""

import secrets
from collections.abc import Callable, Mapping

from gardener_mcp.base import limits
from gardener_mcp.devices import own_files, ranges
from gardener_mcp.devices.folder.envelope import Packed
from gardener_mcp.devices.visit import Visit

_MOST_PARCEL_BYTES = limits.DEVICE_EXPANDED_BYTES - 1_000_000
"""The rest is for the manifest, and for what compression may add."""


class _Batch:
    """Parcels that will share a file."""

    def __init__(self, visit: Visit, marks: Mapping[str, str]) -> None:
        self._visit = visit
        self._marks = marks
        self._parcels: list[Packed] = []
        self._when_safe: list[Callable[[], None]] = []
        self._size = 0

    def add(self, parcel: Packed, mark_sent: Callable[[], None]) -> None:
        if self._size + own_files.size_of(parcel) > own_files.FULL_BYTES:
            self.flush()
        self._parcels.append(parcel)
        self._when_safe.append(mark_sent)
        self._size += own_files.size_of(parcel)

    def flush(self) -> None:
        if not self._parcels:
            return
        visit = self._visit
        file = own_files.write(visit, self._parcels, self._marks)
        for mark_sent in self._when_safe:
            mark_sent()
        own_files.give_receipts(visit, file, self._parcels)
        self._parcels, self._when_safe, self._size = [], [], 0
        visit.files_written += 1
        visit.progress("sending", visit.files_written, 0)
        visit.check_time()


def send(visit: Visit) -> None:
    # Taken first, so that a purge from now on has these files sifted.
    marks = {name: cargo.erasure_mark() for name, cargo in visit.cargoes.items()}
    batch = _Batch(visit, marks)
    for name, cargo in visit.cargoes.items():
        for parcel in cargo.parcels():
            if len(parcel.content) <= _MOST_PARCEL_BYTES:
                batch.add(Packed(secrets.token_hex(8), name, parcel.content), parcel.mark_sent)
            else:
                visit.problems.append(
                    f"Something among the {name} is too large to share "
                    f"({len(parcel.content):,} bytes). It stays on this device."
                )
    batch.flush()
    _cover_lost_numbers(visit)
    introduce(visit)


def _cover_lost_numbers(visit: Visit) -> None:
    """What our lost files held is now in newer ones, so nobody need wait for them."""
    present = [(file.first, file.last) for file in own_files.live(visit)]
    for gap in ranges.gaps(present, visit.me.last):
        own_files.write(visit, [], {}, covering=gap)


def introduce(visit: Visit) -> None:
    """Write a file if none tells the others that this device takes part, and under which name."""
    told = visit.peers.get(visit.member.id)
    if told != visit.me or not own_files.live(visit):
        own_files.write(visit, [], {})
        visit.files_written += 1
