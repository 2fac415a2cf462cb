"""What the steps of one round share."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from gardener_mcp.base.progress import Progress
from gardener_mcp.context import Context
from gardener_mcp.devices import names
from gardener_mcp.devices.cargo import Cargo
from gardener_mcp.devices.folder import envelope
from gardener_mcp.devices.folder.envelope import Letter, Packed
from gardener_mcp.devices.membership import Membership
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.failures import DamagedError
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import sharing
from gardener_mcp.store.tables.sharing import Peer, SeenFile
from gardener_mcp.version import __version__


class OutOfTimeError(Exception):
    """The round must stop. All that it has done is recorded."""


@dataclass
class Visit:
    """One round's view of the folder. Its methods change that view and the store together."""

    context: Context
    member: Membership
    key: bytes
    cargoes: Mapping[str, Cargo]
    files: dict[str, SeenFile]
    peers: dict[str, Peer]
    progress: Progress = lambda *_: None
    deadline: float | None = None
    in_the_cloud: set[str] = field(default_factory=set)
    halted: set[str] = field(default_factory=set)
    """The cargoes that were taken out of `cargoes`, because their database is damaged."""
    changes: int = 0
    files_read: int = 0
    files_written: int = 0
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def store(self) -> Store:
        return self.context.store

    @property
    def release(self) -> str:
        """Changes when this program may be able to read more."""
        return " ".join(
            [__version__, str(envelope.VERSION), *sorted({*self.cargoes, *self.halted})]
        )

    @property
    def me(self) -> Peer:
        """This device. Its `last` is the number of its latest file."""
        member = self.member
        known = self.peers.get(member.id, Peer(member.id, member.name, member.joined))
        return known._replace(name=member.name, joined=member.joined, has_left=False)

    def names(self) -> dict[str, str]:
        return names.by_id((self.peers | {self.member.id: self.me}).values())

    def databases_of(self, cargoes: Iterable[str]) -> list[Database]:
        known = (self.cargoes[name] for name in cargoes if name in self.cargoes)
        return list(dict.fromkeys(cargo.database for cargo in known))

    def despite_damage(self, steps: Callable[["Visit"], None]) -> None:
        """Run steps. If `observed.db` proves damaged, run them again without its cargoes."""
        try:
            steps(self)
        except DamagedError as error:
            if error.path != self.store.observed.path:
                raise
            sound = {n: c for n, c in self.cargoes.items() if c.database is not self.store.observed}
            self.cargoes, self.halted = sound, self.cargoes.keys() - sound.keys()
            self.problems.append(halted_by(error))
            steps(self)

    def open(self, file: SeenFile) -> Letter | None:
        """None if the carrier has removed or changed it since. The next round looks again."""
        try:
            letter = envelope.unseal(self.member.folder / file.path, self.key)
        except FileNotFoundError:
            return None
        except (envelope.UnopenedError, OSError):
            self.save_file(file._replace(signature=""))
            return None
        return letter if letter.header.id == file.id else None

    def save_file(self, file: SeenFile) -> None:
        if self.files.get(file.path) != file:
            sharing.save_seen(self.store, file)
            self.files[file.path] = file

    def drop_file(self, path: str) -> None:
        sharing.drop_seen(self.store, path)
        self.files.pop(path, None)

    def save_peer(self, peer: Peer) -> None:
        if self.peers.get(peer.id) != peer:
            sharing.save_peer(self.store, peer)
            self.peers[peer.id] = peer

    def check_time(self) -> None:
        """Call it after a piece of work, so that even the shortest round gets on."""
        if self.deadline is not None and time.monotonic() >= self.deadline:
            raise OutOfTimeError


def halted_by(error: DamagedError) -> str:
    return f"Conversations wait for a repair. {error}"


def tag_of(item: SeenFile | Packed) -> int:
    """Names a file or a parcel in the receipts."""
    return int.from_bytes(bytes.fromhex(item.id)[:8], signed=True)
