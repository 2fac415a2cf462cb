"""The facade's methods for sharing between machines."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gardener_mcp.base.paths import PathLike
from gardener_mcp.context import Context

if TYPE_CHECKING:
    from gardener_mcp.results import Devices, Round


class DeviceMethods:
    _context: Context

    def devices(self) -> Devices:
        """Who shares this memory, when each was last heard, and what is missing."""
        from gardener_mcp.devices import status

        self._context.require_owner("devices")
        return status.standing(self._context)

    def devices_init(self, folder: PathLike, name: str | None = None) -> str:
        """Start sharing through a folder that another program carries. Returns the key."""
        from gardener_mcp.devices import joining

        joining.init(self._context, folder, name)
        return joining.key(self._context)

    def devices_join(self, folder: PathLike, key: str, name: str | None = None) -> Round:
        """Take part in a shared folder, and merge it with what is already here."""
        from gardener_mcp.devices import joining

        return joining.join(self._context, folder, key, name)

    def devices_sync(self) -> Round:
        """Read the sources, take in what the other devices wrote, and send what is new here."""
        from gardener_mcp.devices import rounds

        return rounds.sync(self._context)

    def devices_key(self) -> str:
        """The key that another device needs to join."""
        from gardener_mcp.devices import joining

        return joining.key(self._context)

    def devices_leave(self) -> Devices:
        """Stop sharing, and tell the others. All data stays."""
        from gardener_mcp.devices import joining

        return joining.leave(self._context)
