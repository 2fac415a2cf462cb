"""`since` and `until`: ISO dates and times, named days, and ages such as 7d."""

import contextlib
import re
from datetime import date, datetime, timedelta

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.policy.checks import shown
from gardener_mcp.search.parse.periods import find_period, midnight

_UNITS = {
    **dict.fromkeys(("s", "sec", "second"), timedelta(seconds=1)),
    **dict.fromkeys(("m", "min", "minute"), timedelta(minutes=1)),
    **dict.fromkeys(("h", "hr", "hour"), timedelta(hours=1)),
    **dict.fromkeys(("d", "day"), timedelta(days=1)),
    **dict.fromkeys(("w", "wk", "week"), timedelta(weeks=1)),
    **dict.fromkeys(("mo", "month"), timedelta(days=30)),
    **dict.fromkeys(("y", "yr", "year"), timedelta(days=365)),
}
# Dates outside these years cannot be placed in a time zone on every system.
_FIRST_YEAR, _LAST_YEAR = 1971, 2999


def span_of(value: object, what: str, now: datetime) -> tuple[str, str]:
    """Stamps from and before, so that `until` a day or a month includes all of it."""
    text = value.isoformat() if isinstance(value, date) else value
    if isinstance(text, str) and len(text) < 100:
        with contextlib.suppress(ValueError, OverflowError, OSError):
            if span := _read(" ".join(text.split()), now):
                return span
    raise InvalidInputError(
        f"{what} cannot be {shown(value)}. Use a date (2026-03-01), a time (2026-03-01T14:30), "
        "today, yesterday, last week, or an age such as 12h, 7d, 2w, 3mo or 1y."
    )


def _read(text: str, now: datetime) -> tuple[str, str] | None:
    if text.lower() == "now":
        return _instant(now)
    if re.fullmatch(r"-?\d+ ?M", text):
        return None  # Some mean minutes by it, and some months.
    counted = re.sub(r"^(?:an?|(?:last|past)(?= (?:hour|minute))) ", "1 ", text.lower())
    age = re.fullmatch(r"(?:-|last |past )?(\d+(?:\.\d+)?) ?([a-z]+?)s?(?: ago)?", counted)
    if age and age[2] in _UNITS:
        return _instant(now - float(age[1]) * _UNITS[age[2]])
    with contextlib.suppress(ValueError):
        day = date.fromisoformat(text)
        if not _FIRST_YEAR <= day.year <= _LAST_YEAR:
            return f"{day}T00:00:00.000Z", f"{day}T24:00:00.000Z"
        return midnight(day), midnight(day + timedelta(1))
    with contextlib.suppress(ValueError):
        return _instant(datetime.fromisoformat(text.upper()).astimezone())
    for phrase in (text, f"in {text}", f"on {text}"):
        period = find_period(phrase, now)
        if period and (period.start, period.end) == (0, len(phrase)):
            return period.spans[0]
    return None


def _instant(moment: datetime) -> tuple[str, str]:
    return to_stamp(moment), to_stamp(moment + timedelta(milliseconds=1))
