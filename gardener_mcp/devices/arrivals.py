"""Whether the folder holds anything new. It opens no file, and loads none of a round's code."""

from gardener_mcp.context import Context
from gardener_mcp.devices.folder.listing import Listing
from gardener_mcp.store.tables import sharing
from gardener_mcp.store.tables.sharing import FileState


def untaken(context: Context, found: Listing) -> int:
    """How many of these files no round has dealt with yet."""
    seen = sharing.seen_files(context.store).values()
    dealt_with = {(file.path, file.signature) for file in seen if file.state != FileState.NEW}
    return len(found.signatures.items() - dealt_with)
