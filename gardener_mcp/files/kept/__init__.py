"""Kept files: they follow their entries, come back when deleted, and never lose an edit."""

from gardener_mcp.context import Context
from gardener_mcp.errors import GardenerError
from gardener_mcp.store.tables import kept_files


def follow_writes(context: Context) -> list[str]:
    """After a door has written, since no worker may be running: update the files concerned.

    Returns what went wrong. It loads nothing more unless a file is kept.
    """
    store = context.store
    try:
        if not (store.user.has_changed and store.exists and kept_files.listing(store.user)):
            return []
        from gardener_mcp.files.kept.tending import tend_changed

        return [str(change) for change in tend_changed(context) if change.notices]
    except GardenerError as error:
        return [f"Kept files may be behind their entries: {error}"]
