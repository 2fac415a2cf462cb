"""What a round needs from each kind of thing that travels between devices.

A round knows files and nothing of what they hold. A cargo knows its part of the store and nothing
of files. They exchange parcels: bytes that only the cargo of the same name can read.
"""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, Protocol, runtime_checkable

from gardener_mcp.store.db.database import Database


class Parcel(NamedTuple):
    """Something that the folder does not have yet."""

    content: bytes
    mark_sent: Callable[[], None]
    """Called once the parcel is safe in the folder. What has changed since must stay unsent."""


class Intake(NamedTuple):
    """What came of taking in one parcel."""

    changes: int = 0
    """How many things were new here."""
    waits: bool = False
    """Whether a part builds on something that has not come, so that it is to be offered again."""
    refused: tuple[str, ...] = ()
    """Why parts were left out for good. It is kept, so it quotes no name or text."""


class Cargo(Protocol):
    """One kind of thing that travels. Parcels come twice, and from several devices in any order."""

    @property
    def name(self) -> str:
        """Names its parcels in the folder's files, and so never changes."""

    @property
    def database(self) -> Database:
        """The file that it fills. Receipts go there too, so that both are kept or lost together."""

    def start(self) -> None:
        """Count all that is stored as unsent, and keep track of changes from now on."""

    def stop(self) -> None:
        """Stop keeping track of changes. Nothing that is stored goes."""

    def parcels(self) -> Iterator[Parcel]:
        """What is unsent, about a megabyte at a time. No transaction is open between two."""

    def take_in(self, content: bytes, sender: str) -> Intake:
        """Merge a parcel from the device of this name. What it holds is no longer unsent.

        The sender may be this device, after a kill or when a database was replaced.
        Raises InvalidInputError if the parcel as a whole cannot be read.
        """

    def finish_intake(self) -> None:
        """Do once what would be costly after each parcel, such as erasing what was purged."""

    def sifted(self, content: bytes) -> bytes | None:
        """A parcel that this device sent, without what was purged or excluded since.

        What it takes out for an exclusion, it notes with `debts.note`.
        """

    def count_as_unsent(self, digests: Collection[str]) -> None:
        """Count as unsent what is still stored of the things that `sifted` noted."""

    def erasure_mark(self) -> str:
        """Changes whenever `sifted` may take out more, so that this device rewrites its files."""


@runtime_checkable
class CargoOfText(Protocol):
    """A cargo whose parcels hold text, which `devices` looks for after a purge."""

    def holds_purged(self, content: bytes) -> bool:
        """Whether another device's parcel has something that was purged. It changes nothing."""
