import pytest

from gardener_mcp.search.highlighting import highlight_spans

PROSE = "Some words that say nothing in particular.\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("needle", "query"),
    [
        ("a needle", "needles"),
        ("the Steuererklärung", "erklärung"),
        ("roll back", "rollback"),
        ("Kubernetes", "kuberentes"),
        ("缓存过期后", "过期"),
        ("Größe", "groesse"),
        ("loadUserPrefs", "user prefs"),
        ("say words", '"say words"'),
        ("words of a needle", "words needle"),
    ],
)
def test_the_snippet_shows_a_needle_at_the_end_of_2_mb(store, needle, query):
    store.put(big=f"{PROSE * 50_000}{needle} ends it")
    [hit] = store.own(query)
    assert needle in hit.snippet
    assert len(hit.snippet) <= 602


def test_the_snippet_is_one_plain_line_where_the_words_meet(store):
    store.put(
        note=f"cache {PROSE * 20}The\tcache\x1b[0m\x1b\r\nexpires hourly. {PROSE * 20}expires"
    )
    [hit] = store.own("cache expires")
    assert "The cache expires hourly." in hit.snippet
    assert hit.snippet[-1] == "…"


def test_a_short_text_is_shown_whole(store):
    store.put(note="One\n\ntwo")
    assert store.find("two")[0].snippet == store.find()[0].snippet == "One two"


@pytest.mark.parametrize(
    ("text", "query", "marked"),
    [
        ("We deployed the Deploys", "how to deploy", ["deployed", "Deploys"]),
        ("A cat in a category, a bobcat", "cat", ["cat"]),
        ("A cat in a category", "cat*", ["cat", "category"]),
        ("İİ Café Größe", "cafe grösse", ["Café", "Größe"]),
        ("loadUserPrefs", "user", ["User"]),
        ("See lib/db/pool.py now", "lib/db/pool.py", ["lib/db/pool.py"]),
        ("Ёлка и ёж", "елка", ["Ёлка"]),
        ("यह दिल है, दाल नहीं", "दिल", ["दिल"]),
        ("C or C++", "c++", ["C++"]),
        ("缓存过期后重启nginx服务", "过期 nginx", ["过期", "nginx"]),
        ("deploy staging", "deploy -staging", ["deploy"]),
        ("anything", "(", []),
    ],
)
def test_highlights(text, query, marked):
    assert [text[start:end] for start, end in highlight_spans(text, query)] == marked


def test_a_snippet_starts_and_ends_with_a_sentence(store):
    store.put(note=f"{PROSE * 30}After a long debate, we chose Postgres. {PROSE * 30}")
    snippet = store.own("postgres")[0].snippet
    assert snippet.startswith("…After a long debate, we chose Postgres. Some")
    assert snippet.endswith("particular.…")


def test_the_rarer_word_is_shown_and_a_second_stretch_where_there_is_room(store):
    store.put(**{f"other{number}": f"A cache, number {number}" for number in range(30)})
    store.put(note=f"{PROSE * 30}The cache. {PROSE * 30}Use Valkey. {PROSE * 30}Not Memcached.")
    assert "Use Valkey." in store.own("cache valkey")[0].snippet
    both = store.own("valkey memcached")[0].snippet
    assert "Use Valkey." in both
    assert both.endswith("Not Memcached.")


def test_the_best_hit_gets_more_room_than_the_last(store):
    store.put(**{f"note{number}": f"Needle {number}. {PROSE * 30}" for number in range(10)})
    first, *_, last = store.own("needle")
    assert len(first.snippet) > 2 * len(last.snippet)
