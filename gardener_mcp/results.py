"""Values that only one operation returns. They stand apart so that the others start sooner."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from gardener_mcp.models import Source

KeptState = Literal[
    "current", "behind", "deleted", "differs", "forgotten", "unreachable", "blocked", "failed"
]


@dataclass(frozen=True, kw_only=True)
class ForgottenEntry:
    """An entry in the trash, as the list of the trash shows it."""

    name: str
    type: str
    project: str | None
    excerpt: str
    forgotten: str | None
    """When. None, like `forgotten_by`, for an observed entry of which that was not recorded."""
    forgotten_by: str | None
    replaced_by: str | None


@dataclass(frozen=True, kw_only=True)
class GivenHint:
    """What a hook told an agent that had not asked."""

    time: str
    occasion: str
    """Why: "prompt" or "error"."""
    client: str
    session: str | None
    """The client's own id for the conversation that was told."""
    conversation: str | None
    """That conversation's name, once it is indexed."""
    project: str | None
    text: str
    names: tuple[str, ...]
    """The entries that it offered to `get`."""


@dataclass(frozen=True)
class Consolidation:
    """How many memories lost weight, how many of those faded, and how many are still live."""

    decayed: int
    faded: int
    kept: int


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """One run of a tool. `output` is what it printed; `result` is what `execute` returned."""

    name: str
    ok: bool
    result: Any = field(default=None, hash=False)
    output: str = ""
    error: str | None = None
    seconds: float = 0.0
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Device:
    """One of the owner's machines, as this one knows it."""

    name: str
    id: str
    """The name of its folder inside the shared one."""
    is_this: bool
    has_left: bool
    last_heard: str | None
    """When its latest file came, by this device's clock. None if only others have heard it."""
    last_wrote: str | None
    """When it wrote that file, by its own clock."""
    missing: tuple[tuple[int, int], ...]
    """The numbers of its files that have not come, as ranges that include both ends."""
    waiting: int
    """How many of its files have come, but are not wholly taken in."""
    uncleansed: int
    """How many of its files still hold something that was purged."""


@dataclass(frozen=True, kw_only=True)
class SetAside:
    """A file that cannot be used. It stays where it is, and is tried again when it changes."""

    path: str
    """Inside the shared folder."""
    reason: str


@dataclass(frozen=True, kw_only=True)
class Devices:
    """Who takes part, and what needs attention."""

    folder: str | None = None
    """None if this device does not share."""
    devices: tuple[Device, ...] = ()
    """This one comes first."""
    set_aside: tuple[SetAside, ...] = ()
    untaken: int = 0
    """How many files have come that no round has taken in yet."""
    has_unsent: bool = False
    """Whether work here is known to be waiting for a round that sends it."""
    problems: tuple[str, ...] = ()
    """Each with its next step."""
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Round:
    """What one round did."""

    device: str
    """This device's name."""
    changes: int
    """How many things were new here."""
    files_read: int
    files_written: int
    """Those with news, and not those that only replace others."""
    is_complete: bool
    """False if its time ran out. The next round goes on from there."""
    problems: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class KeptFile:
    """A file that follows an entry."""

    name: str
    """The entry's."""
    path: str
    state: KeptState
    advice: str | None
    """What the state means, and what to do. None while the file is current."""
    by_agent: bool
    """Whether an agent asked for it, so that an agent may end it."""


@dataclass(frozen=True, kw_only=True)
class Status:
    """Where the store is, what it holds and what needs attention."""

    version: str
    data_dir: str
    config: str
    home: str
    project: str | None
    entries: Mapping[str, int] = field(hash=False)
    trash: int
    disk_bytes: int
    sources: tuple[Source, ...]
    allowed_tools: tuple[str, ...]
    semantic: str
    problems: tuple[str, ...]
    conversations: int | None = None
    """None while the index cannot be read."""
    devices: Devices | None = None
    """None unless this device shares. Its problems are among `problems` too."""
    kept: tuple[KeptFile, ...] = ()
