"""One command ran while the clock was five years ahead. Nothing later may suffer from it."""

from dataclasses import replace
from datetime import timedelta

import pytest

from gardener_mcp.base import clock
from gardener_mcp.context import Caller
from gardener_mcp.core import garden_over


@pytest.fixture
def after(context):
    """The store as a caller sees it so many days from now."""

    def garden_after(days, caller=context.caller):
        moment = clock.now() + timedelta(days=days)
        return garden_over(replace(context, now=lambda: moment, caller=caller))

    return garden_after


AHEAD = 5 * 365


def test_later_writes_have_the_right_time(after):
    after(AHEAD).put("plan", "From the future.")
    today = clock.to_stamp(clock.now())[:10]
    assert after(0).put("plan", "From today.").updated[:10] >= today
    assert after(0).get("plan").updated < clock.to_stamp(clock.now() + timedelta(days=1))


def test_the_report_that_was_written_last_is_the_latest(after):
    after(0).session_end("The first report.")
    after(AHEAD).session_end("The second report.")
    assert "The second report." in after(0).brief()
    after(0).session_end("The third report.")
    assert "The third report." in after(0).brief()


def test_fading_goes_on(after):
    name = after(0).memo("Staging runs on port 6432.").name
    weights = []
    for days in (AHEAD, 0, 0.5, 2):
        after(days).session_end(f"The report of day {days}.")
        weights.append(after(0).get(name).meta["weight"])
    assert weights[0] > weights[1] == weights[2] > weights[3]


def test_a_claim_does_not_last_for_years(after):
    first, second = (Caller(author=name, is_owner=False, holder=name) for name in ("one", "two"))
    after(AHEAD, first).task("ship", "Ship it.", status="doing")
    assert after(0, second).task("ship", status="done").meta["status"] == "done"


@pytest.mark.parametrize("limit", [1, 2, 3, 4])
def test_find_lists_an_entry_from_the_future_where_it_was_written(after, limit):
    for name, days in (("first", -2), ("second", AHEAD), ("third", -1), ("fourth", 0)):
        after(days).put(name, f"The {name} note.")
    listed = [hit.name for hit in after(0).find(limit=limit)]
    assert listed == ["fourth", "third", "second", "first"][:limit]


def test_find_believes_a_clock_that_is_a_day_ahead(after):
    after(1).put("first", "The first note.")
    after(0).put("second", "The second note.")
    assert [hit.name for hit in after(0).find(limit=2)] == ["first", "second"]


def test_an_entry_from_the_future_does_not_rank_as_the_newer_version(after):
    after(-30).put("lunch", "Lunch is at noon.")
    after(AHEAD).put("old", "The walrus service runs on port 5432.")
    after(0).put("new", "The walrus service runs on port 6432.")
    assert [hit.name for hit in after(0).find("walrus")] == ["new", "old"]
