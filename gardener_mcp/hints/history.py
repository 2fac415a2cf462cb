"""The hints that were given, for the owner to look over."""

from gardener_mcp.base import limits
from gardener_mcp.base.framing import unframed
from gardener_mcp.context import Context
from gardener_mcp.policy.checks import check_number
from gardener_mcp.results import GivenHint
from gardener_mcp.store import hint_record
from gardener_mcp.store.retrieval.conversations import find_key


def given_hints(context: Context, limit: int) -> list[GivenHint]:
    """The latest hints first."""
    context.require_owner("hints")
    check_number(limit, "limit", 1, limits.HINTS_KEPT)
    # A read of the index applies new exclusions, which empties the record.
    with context.store.observed.read():
        with hint_record.opened(context.places.data_dir) as record:
            texts = record.texts(context.exclusions.current().mark, limit)
        keys = {
            told.session: told.session and find_key(context.store, told.session) for told in texts
        }
    return [
        GivenHint(
            **told._replace(text=unframed(told.text))._asdict(),
            conversation=key.name if (key := keys[told.session]) else None,
        )
        for told in texts
    ]
