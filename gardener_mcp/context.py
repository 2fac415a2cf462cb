"""What every operation is given: the places, the store, the clock and who is calling."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from gardener_mcp.base import clock
from gardener_mcp.base.paths import PathLike, Places, find_places
from gardener_mcp.base.upgrading import Upgrading
from gardener_mcp.config import Config, load_config
from gardener_mcp.errors import RefusedError
from gardener_mcp.exclusions.guard import Guard
from gardener_mcp.policy.read_access import ReadPolicy, read_policy
from gardener_mcp.store.assembly import make_store
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables.sources import Definition, definitions

SCOPES = ("read", "write", "observed", "sources", "run")


@dataclass(frozen=True, kw_only=True)
class Caller:
    """Who is calling. The door sets it, and no argument can."""

    author: str
    is_owner: bool
    project: str | None = None
    folder: str | None = None
    """Where the caller works, unless that is the root folder, as with desktop apps."""
    holder: str | None = None
    """Who holds this caller's task claims; None stands for this process."""
    scopes: frozenset[str] = frozenset(SCOPES)
    """Fewer only for a token."""
    session: str | None = None
    """The conversation that is calling, where the client tells us."""
    connected: str | None = None
    """When the caller's own server process started."""

    @property
    def sees_observed(self) -> bool:
        return "observed" in self.scopes


@dataclass(frozen=True)
class Context:
    """What an operation works on, and for whom."""

    places: Places
    store: Store
    caller: Caller
    exclusions: Guard
    now: Callable[[], datetime] = clock.now
    held_sources: Mapping[str, Definition] | None = None

    @property
    def read_only(self) -> bool:
        return self.store.read_only

    def open(self) -> None:
        """Open the store now, not on first use, so that one that cannot be opened raises here."""
        self.store.user.open()

    def close(self) -> None:
        self.store.close()

    def acting_as(self, caller: Caller) -> Self:
        return replace(self, caller=caller)

    def sources(self) -> Mapping[str, Definition]:
        """All sources ever added, by id."""
        held = self.held_sources
        return definitions(self.store, with_removed=True) if held is None else held

    def holding_sources(self) -> Self:
        """This context for one call, whose steps then share one reading of the sources."""
        return replace(self, held_sources=self.sources())

    def stamp(self) -> str:
        return clock.to_stamp(self.now())

    def config(self) -> Config:
        """The config as it is now. Raises ConfigError while the file is broken."""
        return load_config(self.places)

    def read_policy(self) -> ReadPolicy:
        return read_policy(self.places, confined=not self.caller.is_owner)

    def require_owner(self, command: str) -> None:
        """Refuse an agent, and name the command with which the owner can do it."""
        if not self.caller.is_owner:
            raise RefusedError(
                f"Only the owner can do this. Ask the user to run `gardener-mcp {command}`."
            )

    def require_scope(self, scope: str) -> None:
        if scope not in self.caller.scopes:
            raise RefusedError(
                f"This token lacks the `{scope}` scope, so nothing was done. Ask the user for a "
                "token that has it (`gardener-mcp token add NAME --scope ...`)."
            )

    def require_observed(self) -> None:
        self.require_scope("observed")


def make_context(
    caller: Caller,
    home: PathLike | None = None,
    data_dir: PathLike | None = None,
    *,
    read_only: bool = False,
    upgrading: Upgrading | None = None,
    patience: float | None = None,
) -> Context:
    """A context for this caller. No file is touched until it is used. End with `close()`.

    With `patience`, it waits no more than so many seconds for a file that is locked.
    """
    places = find_places(home, data_dir)
    store = make_store(places.data_dir, read_only=read_only, upgrading=upgrading, patience=patience)
    return Context(places, store, caller, Guard(places, store))
