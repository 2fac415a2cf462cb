import pytest

from gardener_mcp.search.parse.query import parse

FORMS = [
    ("сети", "сеть"),
    ("дом", "домами"),
    ("ёлка", "елки"),
    ("المَكْتَب", "المكتب"),
    ("والملفات", "ملف"),
    ("أحمد", "احمد"),
    ("בשרת", "שרת"),
    ("שָׁלוֹם", "ושלום"),
    ("कुर्सी", "कुर्सियों"),
    ("δικτύων", "ΔΙΚΤΥΟ"),
    ("Häuser", "Wo ist das Haus?"),
    ("chevaux", "où est le cheval ?"),
    ("canciones", "¿dónde está la canción?"),
    ("fatture", "dove è la fattura?"),
    ("faturas", "onde está a fatura?"),
    ("boeken", "waar is het boek?"),
    ("bilarna", "var är bilen?"),
    ("hestene", "hvor er hesten?"),
    ("talossa", "missä on talon?"),
    ("serwerów", "co jest na serwerach?"),
    ("kitabı", "bu kitaplar nerede?"),
    # Keywords, which show no language.
    ("journal", "journaux"),
    ("sunucular", "sunucudan"),
    ("talossa", "taloissamme"),
]


def test_a_word_finds_its_other_forms(store):
    store.put(**{f"n{number}": stored for number, (stored, _) in enumerate(FORMS)})
    found = {query: set(store.texts(query)) for _, query in FORMS}
    assert found == {query: {stored} for stored, query in FORMS}


@pytest.mark.parametrize(
    ("stored", "query"), [("दाल", "दिल"), ("दिल्ली", "दिल"), ("сетка", "сеть"), ("reds", "redis x")]
)
def test_a_word_that_only_looks_alike_is_not_found(store, stored, query):
    store.put(n1=stored, n2=query.split()[0])
    assert store.names(query) == ["n2"]


def test_a_notice_shows_vowel_signs_as_they_are_written(store):
    store.put(note="कुर्सी")
    assert "searched for कुर्सी instead" in store.notices("कुर्सियों")


@pytest.mark.parametrize(
    "query", ["die handler", "os path", "how do I fix the café menu?", "do a de-dup on the list"]
)
def test_english_is_not_taken_for_another_language(query):
    assert parse(query).language == "english"
