"""One local, searchable memory that all of a person's AI agents share.

The names in `__all__` are the public interface; the modules below this package are not.
"""

from typing import TYPE_CHECKING

from gardener_mcp.errors import (
    ConfigError,
    ConflictError,
    GardenerError,
    InvalidInputError,
    NotFoundError,
    RefusedError,
    SourceError,
    StoreError,
)
from gardener_mcp.version import __version__

if TYPE_CHECKING:
    from gardener_mcp.conversations.values import Conversation, Handover
    from gardener_mcp.core import Gardener
    from gardener_mcp.files.report import Change, SyncReport, Written
    from gardener_mcp.models import Entry, Hit, Hits, Refresh, Source, Trouble
    from gardener_mcp.results import (
        Consolidation,
        Device,
        Devices,
        ForgottenEntry,
        GivenHint,
        KeptFile,
        Round,
        RunResult,
        SetAside,
        Status,
    )

__all__ = [
    "Change",
    "ConfigError",
    "ConflictError",
    "Consolidation",
    "Conversation",
    "Device",
    "Devices",
    "Entry",
    "ForgottenEntry",
    "Gardener",
    "GardenerError",
    "GivenHint",
    "Handover",
    "Hit",
    "Hits",
    "InvalidInputError",
    "KeptFile",
    "NotFoundError",
    "Refresh",
    "RefusedError",
    "Round",
    "RunResult",
    "SetAside",
    "Source",
    "SourceError",
    "Status",
    "StoreError",
    "SyncReport",
    "Trouble",
    "Written",
    "__version__",
]


def __getattr__(name: str) -> object:
    """Load on first use, so that a child process pays only for the modules that it needs."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    modules = {"Gardener": "core"} | dict.fromkeys(
        ("Change", "SyncReport", "Written"), "files.report"
    )
    modules |= dict.fromkeys(("Conversation", "Handover"), "conversations.values")
    modules |= dict.fromkeys(
        ("Consolidation", "ForgottenEntry", "GivenHint", "RunResult", "Status"), "results"
    )
    modules |= dict.fromkeys(("Device", "Devices", "KeptFile", "Round", "SetAside"), "results")
    module = modules.get(name, "models")
    return getattr(import_module(f"{__name__}.{module}"), name)
