import contextlib
from dataclasses import replace

import pytest

from gardener_mcp.context import make_context
from gardener_mcp.errors import RefusedError, StoreError
from gardener_mcp.models import MEMORY_TYPES
from gardener_mcp.search.engine import find
from support.doors import checkout


def test_filters_apply_before_ranking(store):
    store.chats([[f"widget widget {n}" for n in range(50)]] * 12)
    long = "widget " + "and more " * 50 + "."
    store.chat(f"Old {long}", days_ago=50)
    store.chat(f"Other {long}", source="other")
    store.garden.put("chore", long, "task", tags=["Red", "big"])
    store.garden.put("plain", "widget", tags=["red"])
    for query in ("widget", None):
        assert store.names(query, type="task,lesson") == ["chore"]
        assert store.names(query, tags=["red", "big"]) == ["chore"]
        assert store.texts(query, source="observed/other") == [f"Other {long}"]
        assert store.texts(query, until="30d") == [f"Old {long}"]


def test_tags_select_turns_too(store):
    store.chat("Hello", source="tagged")
    path = f"{store.folder}/tagged/*.jsonl"
    options = {
        "format": "generic",
        "role_field": "who",
        "text_field": "text",
        "extra_tags": ["work"],
    }
    store.garden.observe_source_add("work", "agent_transcripts", path=path, **options)
    store.garden.observe_sources()
    assert [hit.source for hit in store.find("hello", tags="work")] == ["work"]
    assert store.find("hello", tags="play") == []


def test_a_removed_source_can_still_be_named(store):
    store.chat("Hello")
    store.garden.observe_source_remove("chat")
    assert store.texts("hello", source="chat") == ["Hello"]


def test_a_project_narrows_to_it_and_global_entries(store):
    for name in ("shop", "blog"):
        checkout(store.folder / name)
        store.garden.put(name, "Tests need Docker", project=store.folder / name)
    store.put(everywhere="Tests need Docker")
    assert store.names("docker", project="shop") == ["shop", "everywhere"]
    assert store.names("docker", project="global") == ["everywhere"]


def damage(store, file_name):
    store.close()
    (store.context.places.data_dir / file_name).write_bytes(b"not a database" * 100)


@pytest.mark.parametrize("file_name", ["observed.db", "gardener.db"])
def test_a_damaged_file_costs_only_its_own_hits(store, file_name):
    store.put(note="Hello")
    damage(store, file_name)
    assert store.names("hello") == ["note"]
    assert file_name in store.notices("hello")


def test_a_damaged_file_that_was_asked_for_is_an_error(store):
    store.chat("Hello")
    damage(store, "observed.db")
    with pytest.raises(StoreError, match=r"observed\.db"):
        store.find("hello", source="chat")


def test_memories_are_searched_without_the_observed_file(store):
    store.garden.memo("Hello")
    damage(store, "observed.db")
    hits = store.find("hello", type=MEMORY_TYPES)
    assert (len(hits), hits.notices) == (1, ())


def test_a_caller_without_the_scope_learns_nothing_of_observed_text(store):
    store.chat("The Kubernetes cluster")
    store.context = store.context.acting_as(
        replace(store.context.caller, scopes=frozenset({"read"}))
    )
    assert store.names("kubernetes") == store.names() == []
    assert "kubernetes" not in store.notices("kuberentes")
    for options in ({"source": "chat"}, {"type": "observed"}):
        with pytest.raises(RefusedError, match="observed"):
            store.find("kubernetes", **options)


def test_a_read_only_store_can_be_searched(store):
    store.put(note="The Kubernetes cluster")
    context = make_context(store.context.caller, read_only=True)
    with contextlib.closing(context.store):
        assert [hit.name for hit in find(context, "kuberentes")] == ["note"]
