"""Every release must open a store of format version 1 whole. Never edit the fixture to pass."""

import pytest

from gardener_mcp.core import garden_over
from gardener_mcp.entries import shelves
from gardener_mcp.models import TYPES
from gardener_mcp.store.tables import claims, runs, sources, tombstones
from gardener_mcp.store.upkeep import health
from support import release_1, stores
from support.release_1 import MANIFEST


@pytest.fixture(autouse=True)
def old_store(data_dir):
    release_1.copy_store(data_dir)


def test_all_that_it_holds_is_read(context):
    store = context.store
    assert {entry["type"] for entry in MANIFEST["entries"].values()} == set(TYPES)
    assert stores.contents(context) == MANIFEST["entries"]
    definitions = sources.definitions(store, with_removed=True).values()
    assert list(map(list, definitions)) == MANIFEST["sources"]
    assert sorted(tombstones.load(store)) == MANIFEST["tombstones"]
    assert list(map(list, runs.recent(store.user, 10))) == MANIFEST["runs"]
    # Format 1 knew the conversation of neither the holder nor the one before.
    assert claims.get(store.user, "zone") == claims.Claim(*MANIFEST["claim"])
    assert health.check(store) == []


def test_it_can_be_searched_and_written(context):
    garden = garden_over(context)
    for word in ("Tuesdays", "数据库", "stampede", "orchard", "floats", "loam", "Mulch", "Prune"):
        assert word in garden.find(word)[0].content
    assert not garden.find("walrus")
    assert garden.materialize("photo.bin").read_bytes() == stores.LARGE_FILE
    assert garden.materialize("minutes.md").read_bytes() == stores.SMALL_FILE
    assert "seeds/bean" in shelves.render_table(context, garden.get("seeds"))
    assert garden.forget("draft", undo=True).revision == 2
    assert garden.put("deploy", "Deploy on Fridays.").revision == 3
    assert health.check(context.store) == []
