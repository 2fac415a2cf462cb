"""What the commands for devices return."""

from dataclasses import dataclass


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
