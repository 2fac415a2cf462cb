"""A new `observed.db` is laid out more tightly than an upgraded one, and behaves the same."""

import pytest

from gardener_mcp.core import garden_over
from gardener_mcp.store.db import schema
from gardener_mcp.store.retrieval import matching
from support import stores
from support.transcripts import write

QUERIES = ("invoice", "rounding invoice", "loam", "user prefs", '"invoice off"', "invoice -floats")


@pytest.fixture
def inputs(home):
    texts = ["Why is the invoice off?", "It rounds floats in loadUserPrefs.", "An invoice. " * 9]
    stores.conversation(home / "chats", texts * 20)
    write(home / "notes" / "invoice.md", b"The loam is acidic.\n")
    write(home / "notes" / "loam.md", b"Rounding made the invoice wrong, as user prefs do.\n")
    return home


def indexed(inputs, data_dir):
    """What each query finds in a new store, the rows of its index, and the index's bytes."""
    with stores.opened(data_dir) as context:
        garden = garden_over(context)
        garden.observe_source_add("notes", "markdown_dir", path=str(inputs / "notes"))
        garden.observe_sources("notes")
        stores.index_chats(garden, inputs / "chats")
        hits = [[(hit.name, round(hit.score, 4)) for hit in garden.find(q)] for q in QUERIES]
        observed = context.store.observed
        [(size,)] = observed.rows("SELECT sum(length(block)) FROM everything_fts_data")
        return hits, matching.row_count(observed), size


def test_a_new_index_is_smaller_and_ranks_like_an_upgraded_one(inputs, monkeypatch):
    hits, rows, size = indexed(inputs, inputs / "new")
    monkeypatch.setattr(schema, "OBSERVED", schema.OBSERVED._replace(when_new=""))
    old_hits, old_rows, old_size = indexed(inputs, inputs / "old")
    assert [query for query, found in zip(QUERIES, hits, strict=True) if not found] == []
    assert (hits, rows) == (old_hits, old_rows)
    assert size < old_size
