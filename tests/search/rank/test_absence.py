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


@pytest.mark.parametrize(
    ("note", "query"),
    [
        ("Backups are kept for 35 days", "Backup Retention Policy"),
        ("Die Steuererklärung ist im Juli fällig", "Wann ist die Frist für die Steuererklärung?"),
        ("कुर्सी टूट गई है", "कुर्सी किसने तोड़ी?"),
    ],
)
def test_the_way_that_any_word_is_written_makes_no_name(store, note, query):
    store.put(note=note)
    hits = store.find(query)
    assert (hits[0].name, hits.is_absent) == ("note", False)


def test_conversations_do_not_deny_a_note_that_holds_several_of_the_words(busy):
    busy.put(note="Use pnpm, never npm, in the frontend")
    hits = busy.find("npm yarn pnpm installer")
    assert (hits[0].name, hits.is_absent, hits.missing) == ("note", False, ("yarn",))
    assert busy.find("frontend payroll").is_absent
    assert busy.find("is pnpm or npm used in Shopfront?").is_absent


@pytest.mark.parametrize(
    ("note", "query"),
    [
        ("Настройки сети лежат в файле", "где у нас сети?"),
        ("المكتب مغلق يوم الجمعة", "أين هو المكتب؟"),
        ("הקובץ נמצא בשרת", "איפה הקובץ?"),
        ("कुर्सी टूट गई", "कुर्सी कहाँ है?"),
        ("Trente sauvegardes restent", "combien de sauvegardes avons nous ?"),
    ],
)
def test_the_small_words_of_another_language_are_not_missed(busy, note, query):
    busy.put(note=note)
    hits = busy.find(query)
    assert (hits[0].name, hits.is_absent, hits.missing) == ("note", False, ())


def test_a_pasted_error_is_not_pieced_together_from_neighbours_or_similar_words(busy):
    busy.chat("That operation fills the table.", days_ago=5)
    busy.chat("An OperationalError came once.", days_ago=6)
    busy.chat("The disk is fine.", "Its quota is high.", "Nothing was exceeded.")
    assert busy.find("fatal: disk quota exceeded").is_absent
    assert "That operation fills the table." not in busy.texts("OperationalError: locked")
    hits = busy.find("OperationalError: no such table: users")
    assert hits[0].content == "An OperationalError came once."


def test_a_question_that_was_just_answered_is_stored_for_keywords_too(store):
    store.chat(("user", "Which library makes the thumbnails?"), "sharp, it is fastest.", days_ago=0)
    hits = store.find("thumbnails library")
    assert (hits.is_absent, hits.missing) == (False, ())
