import pytest


@pytest.mark.parametrize(
    ("when", "days_ago"),
    [
        ("yesterday", 1),
        ("last week", 8),
        ("in March", 95),
        ("on 14 March 2026", 95),
        ("on March 14th", 95),
        ("2026-03-14", 95),
        ("3 months ago", 95),
        ("last year", 300),
        ("im März", 95),
    ],
)
def test_a_date_in_the_query_favours_its_entries(store, when, days_ago):
    for age in (0, 1, 8, 95, 300):
        store.chat(f"The outage lasted {age + 1000} seconds", days_ago=age)
    assert store.texts(f"outage {when}")[0] == f"The outage lasted {days_ago + 1000} seconds"


@pytest.mark.parametrize(
    ("when", "days_ago"),
    [("before June", 95), ("until April", 95), ("after March", 9), ("since May", 9)],
)
def test_a_date_may_be_open_at_one_end(store, when, days_ago):
    for age in (9, 95):
        store.chat(f"The outage lasted {age} seconds" + " or so" * (age == days_ago), days_ago=age)
    assert store.texts(f"outage {when}")[0] == f"The outage lasted {days_ago} seconds or so"


def test_a_date_also_counts_as_text_but_its_parts_do_not(store):
    store.put(n1="The backup on Monday is full", n2="The backup on Friday", n3="Keep 7 copies")
    store.put(n4="The audit is on 7 May 2026", n5="Dependabot runs on Monday")
    assert store.names("backup on Monday")[0] == "n1"
    assert store.names("what runs on Monday?") == ["n5"]
    assert store.names("7 May 2026") == store.names("kafka on 7 May 2026") == ["n4"]
    assert 'Read "last week" as a time' in store.notices("backup last week")
