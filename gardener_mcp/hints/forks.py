"""Whether two transcripts are branches of one conversation.

The store keeps a copied turn only once, under the older conversation, and so cannot tell. A fork
that sends its first prompt may not even be indexed yet.
"""

import os
import re

from gardener_mcp.base.paths import is_local

_HEAD_BYTES = 256_000
_ID = re.compile(
    rb'"(?:uuid|messageUuid|sessionId|id|forked_from_id)": ?"([0-9a-f]{8}-[0-9a-f-]{27})"'
)
"""The id of a session or a message. A fork starts with copies, or names the session it is from."""


def share_their_start(transcript: str, other: str) -> bool:
    """Whether the first records of two transcripts have an id in common."""
    ours = _first_ids(transcript)
    return bool(ours) and not ours.isdisjoint(_first_ids(other))


def _first_ids(path: str) -> set[bytes]:
    if not (is_local(path) and os.path.isfile(path)):
        return set()
    try:
        with open(path, "rb") as file:
            return set(_ID.findall(file.read(_HEAD_BYTES)))
    except OSError:
        return set()
