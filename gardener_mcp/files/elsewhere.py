"""Documents from other devices whose bytes are not here: too large to travel, or not yet come."""

from gardener_mcp.base import limits
from gardener_mcp.context import Context
from gardener_mcp.models import Attachment
from gardener_mcp.store.tables import blobs


def where_it_is(context: Context, original: Attachment) -> str | None:
    """A sentence on the device that has a document's original; None if that is this one."""
    device = blobs.device_with(context.store, original.sha256)
    if device is None:
        return None
    if original.size > limits.SHARED_FILE_BYTES:
        most = limits.SHARED_FILE_BYTES // 10**6
        return f"The original file is on {device}: files over {most} MB do not travel."
    return f"The original file is on {device}, and has not arrived here yet."
