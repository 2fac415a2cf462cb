import pytest

from gardener_mcp.errors import InvalidInputError


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": -1}, "limit"),
        ({"limit": 101}, "limit"),
        ({"offset": -1}, "offset"),
        ({"type": "memos"}, "type cannot be"),
        ({"source": "nowhere"}, "Known: chat, garden"),
        ({"project": "nowhere"}, "project"),
        ({"since": "soon"}, "since cannot be"),
        ({"since": "6M"}, "since cannot be"),
        ({"since": "2026-02-30"}, "since cannot be"),
        ({"since": "99999999999d"}, "since cannot be"),
        ({"until": 7}, "until cannot be"),
        ({"since": "today", "until": "yesterday"}, "later than"),
        ({"tags": {"a": 1}}, "tags"),
        ({"faded": "yes"}, "faded"),
        ({"query": 5}, "query must be text"),
        ({"query": "x" * 1_000_001}, "limit is 1,000,000"),
    ],
)
def test_what_cannot_be_understood_is_an_error(store, options, message):
    store.chat("Hello")
    with pytest.raises(InvalidInputError, match=message):
        store.find(**options)


def test_empty_strings_mean_not_given(store):
    store.put(note="Hello")
    empty = dict.fromkeys(("type", "source", "project", "tags", "since", "until"), "")
    assert store.names(" ", **empty) == ["note"]
