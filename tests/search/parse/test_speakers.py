import pytest


@pytest.mark.parametrize(
    "query",
    [
        "where did we close the cursor?",
        "what did we do with the cursor?",
        "what did we say about cursor?",
        "which database cursor do we close?",
    ],
)
def test_a_word_that_is_also_an_agents_name_finds_its_note(store, query):
    store.chat("Painted the shed", source="cursor")
    store.put(note="Cursors are released by the pool", other="We close at five")
    assert "note" in store.names(query)


def test_an_agent_that_is_asked_about_is_no_topic(store):
    store.chat("The cache is too small", source="cursor")
    store.put(note="Cursors are released by the pool")
    assert store.texts("what did Cursor say about the cache?") == ["The cache is too small"]
