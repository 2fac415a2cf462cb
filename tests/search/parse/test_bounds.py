from datetime import date, timedelta

import pytest


@pytest.mark.parametrize(
    ("bounds", "ages"),
    [
        ({"since": "today"}, [0]),
        ({"since": "yesterday"}, [0, 1]),
        ({"since": "yesterday", "until": "Yesterday"}, [1]),
        ({"since": "36h"}, [0, 1]),
        ({"since": "last hour"}, [0]),
        ({"until": "an hour ago"}, [1, 5, 40]),
        ({"since": "7d"}, [0, 1, 5]),
        ({"since": "2 weeks ago"}, [0, 1, 5]),
        ({"since": "last week", "until": "last week"}, [5]),
        ({"since": "monday"}, [0, 1]),
        ({"until": "1mo"}, [40]),
        ({"until": "2026-06-12"}, [5, 40]),
        ({"until": "2026-05"}, [40]),
        ({"until": date(2026, 6, 1)}, [40]),
        ({"since": "2026-06-16T12:00:00Z"}, [0, 1]),
        ({"since": "2026-06-16T14:01+02:00"}, [0]),
        ({"until": "2026-06-12T12:00Z"}, [5, 40]),
        ({"since": "0001-01-01", "until": "9999-12-31"}, [0, 1, 5, 40]),
    ],
)
def test_since_and_until(store, bounds, ages):
    today = store.now
    for age in (40, 5, 1, 0):
        store.now = today - timedelta(days=age)
        store.garden.put(f"n{age}", "Hello")
    assert store.names(**bounds) == [f"n{age}" for age in ages]
