from datetime import timedelta

import pytest

from support.searching import FILLER


@pytest.mark.parametrize("correction", ["staging port is 6432", "The staging port is now 6432"])
def test_the_newer_of_two_versions_comes_first(store, correction):
    store.garden.memo("staging port is 5433")
    for _ in range(3):
        store.garden.recall("staging port")
    store.now += timedelta(seconds=1)
    store.garden.memo(correction)
    assert store.texts("staging port") == [correction, "staging port is 5433"]


def test_the_newer_of_two_equal_turns_comes_first(store):
    store.chat("staging port is 6432", days_ago=2)
    store.chat("staging port is 5433", days_ago=3)
    assert store.texts("staging port") == ["staging port is 6432", "staging port is 5433"]


@pytest.mark.parametrize("copies", [30, 900])
def test_one_conversation_does_not_fill_the_page_with_near_copies(store, copies):
    store.chat(*(f"Retrying the migration, attempt {n} failed" for n in range(copies)))
    cause = f"The migration failed on a missing index {FILLER}"
    store.chat(cause, days_ago=20)
    assert cause in store.texts("migration failed")[:3]


def test_many_conversations_do_not_fill_the_page_with_one_message(store):
    store.chats([[f"Ran pytest: {n} passed, 2 failed in test_invoice.py"] for n in range(20)])
    cause = f"The rounding was wrong, so test_invoice.py failed {FILLER}"
    store.chat(cause, days_ago=20)
    assert cause in store.texts("test_invoice.py failed")[:3]


def test_a_similar_turn_with_another_fact_stays_above_half_matches(store):
    facts = [f"The {kind} server listens on port 91 on the host" for kind in ("metrics", "logging")]
    store.chat(*facts)
    store.chats([[f"The {word} is {colour}"] for word in ("port", "server") for colour in "xyz"])
    assert set(store.texts("server port")[:2]) == set(facts)


@pytest.mark.parametrize("turns", [20, 300])
def test_one_conversation_gets_half_a_page_while_others_have_hits(store, turns):
    words = [f"{first}{second}" for first in "bcdfghklmnprstvw" * 2 for second in "aeiouyxzqj"]
    store.chat(
        *(f"cache eviction {word} {word * (n // 160)}" for n, word in enumerate(words[:turns]))
    )
    store.chats([[f"The cache {word} {FILLER} and eviction"] for word in words[:6]], days_ago=20)
    sessions = [hit.meta["session"] for hit in store.find("cache eviction")]
    assert sessions[:5] == [sessions[0]] * 5
    assert len(set(sessions)) == 6
    assert len(store.find("cache eviction", conversation=sessions[0])) == 10
