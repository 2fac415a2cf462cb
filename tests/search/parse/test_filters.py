import contextlib
from dataclasses import replace
from datetime import date, timedelta

import pytest

from gardener_mcp.context import make_context
from gardener_mcp.errors import InvalidInputError, RefusedError, StoreError
from gardener_mcp.models import MEMORY_TYPES, SHIPPED_AUTHOR
from gardener_mcp.search.engine import find
from gardener_mcp.store.index import lexicon


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": -1}, "limit"),
        ({"limit": 101}, "limit"),
        ({"offset": -1}, "offset"),
        ({"type": "memos"}, "type cannot be"),
        ({"source": "nowhere"}, "Known: chat, garden"),
        ({"project": "nowhere"}, "project"),
        ({"since": "soon"}, "since cannot be"),
        ({"since": "6M"}, "since cannot be"),
        ({"since": "2026-02-30"}, "since cannot be"),
        ({"since": "99999999999d"}, "since cannot be"),
        ({"until": 7}, "until cannot be"),
        ({"since": "today", "until": "yesterday"}, "later than"),
        ({"tags": {"a": 1}}, "tags"),
        ({"faded": "yes"}, "faded"),
        ({"query": 5}, "query must be text"),
        ({"query": "x" * 2_001}, "limit is 2,000"),
    ],
)
def test_what_cannot_be_understood_is_an_error(store, options, message):
    store.chat("Hello")
    with pytest.raises(InvalidInputError, match=message):
        store.find(**options)


def test_empty_strings_mean_not_given(store):
    store.put(note="Hello")
    empty = dict.fromkeys(("type", "source", "project", "tags", "since", "until"), "")
    assert store.names(" ", **empty) == ["note"]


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
        (store.folder / name / ".git").mkdir(parents=True)
        store.garden.put(name, "Tests need Docker", project=store.folder / name)
    store.put(everywhere="Tests need Docker")
    assert store.names("docker", project="shop") == ["shop", "everywhere"]
    assert store.names("docker", project="global") == ["everywhere"]


@pytest.mark.parametrize(
    ("bounds", "ages"),
    [
        ({"since": "today"}, [0]),
        ({"since": "yesterday"}, [0, 1]),
        ({"since": "yesterday", "until": "Yesterday"}, [1]),
        ({"since": "36h"}, [0, 1]),
        ({"since": "last hour"}, [0]),
        ({"until": "an hour ago"}, [1, 5, 40]),
        ({"since": "7d"}, [0, 1, 5]),
        ({"since": "2 weeks ago"}, [0, 1, 5]),
        ({"since": "last week", "until": "last week"}, [5]),
        ({"since": "monday"}, [0, 1]),
        ({"until": "1mo"}, [40]),
        ({"until": "2026-06-12"}, [5, 40]),
        ({"until": "2026-05"}, [40]),
        ({"until": date(2026, 6, 1)}, [40]),
        ({"since": "2026-06-16T12:00:00Z"}, [0, 1]),
        ({"since": "2026-06-16T14:01+02:00"}, [0]),
        ({"until": "2026-06-12T12:00Z"}, [5, 40]),
        ({"since": "0001-01-01", "until": "9999-12-31"}, [0, 1, 5, 40]),
    ],
)
def test_since_and_until(store, bounds, ages):
    today = store.now
    for age in (40, 5, 1, 0):
        store.now = today - timedelta(days=age)
        store.garden.put(f"n{age}", "Hello")
    assert store.names(**bounds) == [f"n{age}" for age in ages]


def test_no_query_lists_newest_first_and_shipped_entries_last(store):
    store.chat("Between", days_ago=-1)
    store.put(old="Old")
    store.now += timedelta(days=2)
    store.put(new="New")
    hits = store.find(limit=100)
    assert [hit.content for hit in hits[:3]] == ["New", "Between", "Old"]
    assert {hit.author for hit in hits[3:]} == {SHIPPED_AUTHOR}


@pytest.mark.parametrize("query", ["widget", "widget gadget", None])
def test_paging_reaches_every_match_once(store, query):
    store.chats([[f"widget {'gadget ' * (n % 3)}{n} of {m}" for n in range(25)] for m in range(20)])
    store.put(**{f"n{n}": f"widget {n}" for n in range(20)})
    names, more = [], True
    while more:
        page = store.find(query, limit=70, offset=len(names))
        names += [hit.name for hit in page]
        more = page.more
    assert len(names) == len(set(names))
    assert len(names) >= (520 if query != "widget gadget" else 320)
    assert [hit.name for hit in store.find(query, limit=7, offset=66)] == names[66:73]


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


def test_rebuilding_the_word_list_drops_words_that_are_gone(store):
    store.put(n1="zeppelin", n2="zebra")
    store.garden.forget("n1")
    assert store.names("zeppelim") == []
    with store.context.store.user.write() as connection:
        lexicon.rebuild(connection)
    assert lexicon.containing(store.context.store.user, " ze") == ["zebra"]
