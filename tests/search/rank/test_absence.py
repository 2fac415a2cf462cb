import pytest

TALK = [
    "The deploy script uploads the bundle to the staging bucket.",
    "The invoice export timed out, so it now streams its rows.",
    "We moved the storage of sessions to the database.",
    "The installer signs nothing yet.",
    "Windows paths need a drive letter.",
]


@pytest.fixture
def busy(store):
    """A store with enough text that an ordinary word would be in it if it had been used."""
    store.chats([[text, *(f"Step {n} is done" for n in range(400))] for text in TALK])
    return store


@pytest.mark.parametrize(
    ("query", "missing"),
    [
        ("why did we move the storage to Cassandra?", ("Cassandra",)),
        ("how did we fix the payroll export?", ("payroll",)),
        ("which script changed billing_webhook.go?", ("billing_webhook.go",)),
        ("invoice installer bucket drive", ()),
    ],
)
def test_a_topic_that_is_not_stored_is_told_from_its_nearest_hits(busy, query, missing):
    hits = busy.find(query)
    assert (hits.is_absent, hits.missing, bool(hits)) == (True, missing, True)


@pytest.mark.parametrize(
    "query",
    [
        "why was the invoice export stalling?",
        "where does the deploy script upload the bundle nowadays?",
        "invoice OR installer OR Cassandra",
        "bucket",
    ],
)
def test_another_word_for_a_stored_topic_does_not_deny_it(busy, query):
    assert not busy.find(query).is_absent


def test_a_small_store_denies_a_missing_name_but_not_a_missing_ordinary_word(store):
    store.put(note="Backups are kept for 35 days")
    assert not store.find("how long do we retain a backup?").is_absent
    assert store.find("how long do we keep Cassandra backups?").is_absent


def test_the_question_just_asked_does_not_make_its_topic_stored(busy):
    question = "why did we move the storage to Cassandra?"
    busy.chat(("user", question), "Let me look for Cassandra.", days_ago=0)
    hits = busy.find(question)
    assert (hits.is_absent, hits.missing) == (True, ("Cassandra",))
    busy.chat(("user", f"And {question}"), "Because it writes faster.", days_ago=0)
    assert not busy.find(question).is_absent
