"""`since` and `until`: ISO dates and times, named days, and ages such as 7d."""

import contextlib
import re
from datetime import date, datetime, timedelta

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.policy.checks import shown
from gardener_mcp.search.parse.periods import FIRST_DAY, find_period, midnight
from gardener_mcp.store.retrieval.selection import TimeSpan

_UNITS = {
    **dict.fromkeys(("s", "sec", "second"), timedelta(seconds=1)),
    **dict.fromkeys(("m", "min", "minute"), timedelta(minutes=1)),
    **dict.fromkeys(("h", "hr", "hour"), timedelta(hours=1)),
    **dict.fromkeys(("d", "day"), timedelta(days=1)),
    **dict.fromkeys(("w", "wk", "week"), timedelta(weeks=1)),
    **dict.fromkeys(("mo", "month"), timedelta(days=30)),
    **dict.fromkeys(("y", "yr", "year"), timedelta(days=365)),
}
_LAST_DAY = date(2999, 12, 31)
"""Not every system can place a later day in a time zone."""
_TOO_LONG = 100

_ONE_IN_WORDS = r"^(?:an?|(?:last|past)(?= (?:hour|minute))) "
_AGE = r"(?:-|last |past )?(?P<count>\d+(?:\.\d+)?) ?(?P<unit>[a-z]+?)s?(?: ago)?"


def span_of(value: object, what: str, now: datetime) -> TimeSpan:
    """The time that a bound names. It is a span, so that `until` a day includes all of the day."""
    text = value.isoformat() if isinstance(value, date) else value
    if isinstance(text, str) and len(text) < _TOO_LONG:
        with contextlib.suppress(ValueError, OverflowError, OSError):
            if span := _read(" ".join(text.split()), now):
                return span
    raise InvalidInputError(
        f"{what} cannot be {shown(value)}. Use a date (2026-03-01), a time (2026-03-01T14:30), "
        "today, yesterday, last week, or an age such as 12h, 7d, 2w, 3mo or 1y."
    )


def _read(text: str, now: datetime) -> TimeSpan | None:
    if text.lower() == "now":
        return _instant(now)
    if re.fullmatch(r"-?\d+ ?M", text):
        return None  # Some mean minutes by it, and some months.
    return _age(text, now) or _iso(text) or _period(text, now)


def _age(text: str, now: datetime) -> TimeSpan | None:
    """Read `7d`, "2 weeks ago", "an hour ago" and "last hour"."""
    age = re.fullmatch(_AGE, re.sub(_ONE_IN_WORDS, "1 ", text.lower()))
    if age is None or age["unit"] not in _UNITS:
        return None
    return _instant(now - float(age["count"]) * _UNITS[age["unit"]])


def _iso(text: str) -> TimeSpan | None:
    """Read `2026-03-01` and `2026-03-01T14:30`."""
    with contextlib.suppress(ValueError):
        day = date.fromisoformat(text)
        if not FIRST_DAY <= day <= _LAST_DAY:
            return TimeSpan(f"{day}T00:00:00.000Z", f"{day}T24:00:00.000Z")
        return TimeSpan(midnight(day), midnight(day + timedelta(days=1)))
    with contextlib.suppress(ValueError):
        return _instant(datetime.fromisoformat(text.upper()).astimezone())
    return None


def _period(text: str, now: datetime) -> TimeSpan | None:
    """Read a date as a query may name it. Here "March" and "Monday" need no "in" or "on"."""
    for phrase in (text, f"in {text}", f"on {text}"):
        period = find_period(phrase, now)
        if period and period.start == 0 and period.end == len(phrase):
            return period.spans[0]
    return None


def _instant(moment: datetime) -> TimeSpan:
    return TimeSpan(to_stamp(moment), to_stamp(moment + timedelta(milliseconds=1)))
