import pytest

from support.searching import FILLER


@pytest.mark.slow
def test_one_note_comes_before_50000_turns_with_its_words(store):
    talk = [f"The staging port, staging port {n}" for n in range(100)]
    store.chats([talk] * 500)
    store.put(note=f"After the move the port of our staging machine is 6432 {FILLER}")
    for query in ("staging port", "what is the staging port?", "port"):
        assert store.find(query)[0].name == "note"


def test_an_irrelevant_note_does_not_outrank_a_relevant_turn(store):
    store.chat(f"The webhook retries three times {FILLER}")
    store.put(note="The webhook secret is in the vault")
    assert store.find("webhook retries")[0].type == "observed"


def test_words_that_stand_together_beat_words_far_apart_in_a_long_text(store):
    store.put(book=f"webhook {FILLER * 9} retries {FILLER * 9} " * 10)
    store.put(page=f"{FILLER * 9} A webhook gets as many as five retries {FILLER * 9}")
    assert store.names("webhook retries") == ["page", "book"]


def test_a_note_in_a_folder_is_not_buried_by_turns(store):
    store.chats([[f"cache eviction cache eviction {n}" for n in range(100)]] * 10)
    (store.folder / "notes").mkdir()
    (store.folder / "notes/a.md").write_text(f"Eviction from the cache {FILLER}", encoding="utf-8")
    store.garden.observe_source_add("notes", "markdown_dir", path=str(store.folder / "notes"))
    store.garden.observe_sources()
    assert store.find("cache eviction")[0].source == "notes"


def test_neighbouring_turns_count(store):
    store.chat("We looked at the invoice export", "The timeout is 30 seconds", days_ago=9)
    store.chat("We looked at the search page", "The timeout is 90 seconds")
    texts = store.texts("invoice export timeout")
    assert texts.index("The timeout is 30 seconds") < texts.index("The timeout is 90 seconds")


def test_the_owners_entry_shadows_and_outranks_shipped_ones(store):
    shipped = store.garden.get("file-info")
    store.put(copy=shipped.content)
    assert store.find("size bytes")[0].name == "copy"
    store.garden.put("file-info", "Mine")
    for query in ("file-info", None):
        assert [hit.content for hit in store.find(query, limit=100) if hit.name == "file-info"] == [
            "Mine"
        ]


@pytest.mark.parametrize(
    ("asked", "query"),
    [
        ("Which library do we take for thumbnails?", "did we pick a library for thumbnails"),
        ("The thumbnails need a library.", "which library makes the thumbnails?"),
    ],
)
def test_a_question_finds_the_reply_that_does_not_repeat_its_words(store, asked, query):
    answer = "sharp, as it is the fastest."
    store.chat(("user", asked), answer, ("user", "Thanks"))
    assert set(store.texts(query)) == {asked, answer}
    assert store.texts("thumbnails") == [asked]


def test_the_rest_of_a_conversation_counts(store):
    between = [f"Step {n}" for n in range(9)]
    store.chat("We look at the invoices", *between, "The timeout is 30 seconds", days_ago=9)
    store.chat("We look at the search", *between, "The timeout is 90 seconds")
    texts = store.texts("invoices timeout")
    assert texts.index("The timeout is 30 seconds") < texts.index("The timeout is 90 seconds")


def test_a_vague_word_does_not_lift_turns_above_the_note_on_the_topic(store):
    store.put(note="Login sessions expire after 30 minutes and are kept in Redis")
    turns = [f"The session of job {n} is over" for n in range(60)]
    store.chats([turns, ["The docs say that sessions start at index 0"]])
    assert store.names("what did we say about sessions?")[0] == "note"
