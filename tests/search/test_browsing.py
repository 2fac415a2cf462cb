from datetime import timedelta

import pytest

from gardener_mcp.models import SHIPPED_AUTHOR


def test_no_query_lists_newest_first_and_shipped_entries_last(store):
    store.chat("Between", days_ago=-1)
    store.put(old="Old")
    store.now += timedelta(days=2)
    store.put(new="New")
    hits = store.find(limit=100)
    assert [hit.content for hit in hits[:3]] == ["New", "Between", "Old"]
    assert {hit.author for hit in hits[3:]} == {SHIPPED_AUTHOR}


@pytest.mark.parametrize(
    "query",
    [
        "what did we do yesterday?",
        "what happened on Tuesday",
        "what did we do since Monday",
        "what did we do on 16 June",
        "summary of yesterday",
        "yesterday's session",
        "where did we leave off yesterday",
    ],
)
def test_a_question_about_a_time_alone_lists_that_time(store, query):
    store.chat("Painted the shed", days_ago=1)
    store.chat("We did that yesterday, with Node 16, on Tuesday", days_ago=30)
    assert store.texts(query) == ["Painted the shed"]
    assert "only a time" in store.notices(query)


def test_listing_a_time_leaves_out_negated_words(store):
    store.chat("Painted the shed", "Mowed the lawn", days_ago=1)
    assert store.texts("what did we do yesterday -lawn") == ["Painted the shed"]


def test_a_question_without_a_topic_lists_the_latest(store):
    store.chat("Painted the shed", source="claude-code", days_ago=2)
    store.chat("Mowed the lawn", source="codex", days_ago=1)
    assert store.texts("what did Claude Code do?") == ["Painted the shed"]
    assert store.texts("where did we leave off?") == ["Mowed the lawn", "Painted the shed"]
    assert store.texts("why did the session stop?") == []


def test_last_week_lists_its_conversations_and_entries_page_by_page(store):
    store.chat(*(f"Step {number}" for number in range(300)), "Imported it all", days_ago=4)
    store.chat("Mowed the lawn", days_ago=5)
    store.chat("Painted the shed", days_ago=7)
    store.chat("Too early", days_ago=30)
    store.now -= timedelta(days=6)
    store.put(note="Bought paint")
    store.now += timedelta(days=6)
    query = "what did we do last week"
    week = ["Imported it all", "Mowed the lawn", "Bought paint", "Painted the shed"]
    assert store.texts(query) == week
    assert [store.texts(query, limit=1, offset=start)[0] for start in range(4)] == week
    assert len(store.texts(query, kind="turn")) == 10
