import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gardener_mcp.search.highlighting import highlight_spans


@pytest.mark.parametrize("query", ["(", "*", "%", '"', '""', "-", "--", "?!", "\0", "\ud800"])
def test_punctuation_alone_matches_nothing(store, query):
    store.put(note='( * % " - -- ?! text')
    assert store.find(query) == []
    assert "no word" in store.notices(query)


def test_missing_words_are_named_and_small_ones_are_not(store):
    store.put(note="Backups are kept for 35 days")
    assert store.notices("the backup") == ""
    assert store.notices("retain backup") == 'No match for "retain".'
    assert store.notices("backup") == ""


def test_a_phrase_must_match_as_a_phrase(store):
    store.put(n1="The connection pool is full", n2="A pool for each connection", n3="It is full")
    assert store.names('"connection pool"') == ["n1"]
    assert store.names("“connection pool” full") == ["n1"]
    assert store.names('"pool connection" full') == []


def test_phrases_joined_by_or_are_choices(store):
    store.put(n1="The connection pool", n2="The eviction policy", n3="A pool policy")
    assert set(store.names('"connection pool" OR "eviction policy"')) == {"n1", "n2"}


_SYNTAX = st.sampled_from(
    [
        *"\"'-*()^:+{}\\/ ,.\0\ud800ßİıſ过サ서ำ🥳",
        *("AND", "OR", "NOT", "NEAR(", " -", "--", "title:", "C++", "deploy", "the", "größe"),
        *("in May", "31 February", "2026-13-45", "last week", "999 years ago", "deploi"),
    ]
)


@pytest.mark.slow
def test_no_query_text_raises(store):
    text = "deploy the Größe of C++ --force 过期 in May " * 9
    store.put(note=text)
    store.chat(text, "Did it?", "Yes")

    @settings(
        max_examples=400, deadline=None, suppress_health_check=list(HealthCheck), database=None
    )
    @given(st.lists(_SYNTAX | st.text(max_size=6), max_size=12).map("".join))
    def check(query):
        assert all("\n" not in hit.snippet for hit in store.find(query))
        assert all(0 <= start < end <= len(text) for start, end in highlight_spans(text, query))

    check()


@pytest.mark.parametrize("unit", ['"a b" ', "-x1y ", "a-", "ab* ", "过期", "a", "aB", "a/b.py "])
def test_the_longest_query_is_answered(store, unit):
    store.put(note=unit * 3)
    varied = "".join(unit.replace("b", f"b{n}") for n in range(2_000))[:2_000]
    assert store.find(varied).more is False
