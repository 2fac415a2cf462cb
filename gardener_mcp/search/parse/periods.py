"""Dates as people write them: "last week", "in March", "on 7 May 2026", in local time."""

import contextlib
import functools
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from gardener_mcp.base.clock import to_stamp

Days = tuple[date, date]
"""A first day, and the day after the last."""

JUST_NOW = timedelta(minutes=30)

_MONTH_NAMES = (
    "january jan januar, february feb februar, march mar märz, april apr, may mai, june jun juni, "
    "july jul juli, august aug, september sep sept, october oct oktober, november nov, "
    "december dec dezember"
)
_MONTHS = {
    name: number
    for number, names in enumerate(_MONTH_NAMES.split(","), 1)
    for name in names.split()
}
_WEEKDAY_NAMES = (
    "monday montag, tuesday dienstag, wednesday mittwoch, thursday donnerstag, friday freitag, "
    "saturday samstag, sunday sonntag"
)
_WEEKDAYS = {
    name: number for number, names in enumerate(_WEEKDAY_NAMES.split(",")) for name in names.split()
}
_DAYS_BACK = {
    **dict.fromkeys(("today", "this morning", "this afternoon", "tonight", "heute"), 0),
    **dict.fromkeys(("yesterday", "last night", "gestern"), 1),
    "vorgestern": 2,
}
_UNITS = {
    **dict.fromkeys(("day", "days", "tag", "tagen"), "day"),
    **dict.fromkeys(("week", "weeks", "woche", "wochen"), "week"),
    **dict.fromkeys(("month", "months", "monat", "monaten"), "month"),
    **dict.fromkeys(("year", "years", "jahr", "jahren"), "year"),
}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "few": 3, "four": 4, "five": 5, "six": 6}
_CUES = frozenset(
    {
        *_MONTHS,
        *_WEEKDAYS,
        *_UNITS,
        "weekend",
        "tomorrow",
        *(name.split()[-1] for name in _DAYS_BACK),
    }
)
_YEARS_BACK = 8

_MONTH = f"(?P<month>{'|'.join(_MONTHS)})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_UNIT = f"(?P<unit>{'|'.join(_UNITS)})"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_OPEN = "since|seit|until|bis|before|after"
_LEAD = f"(?:in|im|during|of|from|last|this|early|late|mid|{_OPEN})[ -]"
_FIRST_DAY = date(1971, 1, 1)


class Period(NamedTuple):
    spans: tuple[tuple[str, str], ...]
    """Stamps from and before, latest first. A date without a year has one span for each year."""
    start: int
    end: int
    """Where the text names it."""
    name: str | None
    """Its words, if they mean the same in any text: "7 May", but not "yesterday"."""


def midnight(day: date) -> str:
    return to_stamp(datetime.combine(day, time()).astimezone())


def mentions_a_time(text: str) -> bool:
    words = re.findall(r"\w+", text.lower())
    return not _CUES.isdisjoint(words) or any(len(word) == 4 and word.isdigit() for word in words)


def find_period(text: str, now: datetime) -> Period | None:
    """The first kind of date that the text names, the most exact kind first."""
    if not mentions_a_time(text):
        return None
    today = now.astimezone().date()
    for pattern, read in _readers():
        for found in pattern.finditer(text):
            fields = {key: value.lower() for key, value in found.groupdict().items() if value}
            with contextlib.suppress(KeyError, ValueError, OverflowError, OSError):
                if days := read(fields, today):
                    is_named = read is _calendar or found[0][:3].lower() in ("on ", "am ")
                    name = re.sub(f"^(?:{_LEAD}|on |am )", "", found[0], flags=re.I)
                    start, days = _open_ended(found, days, today)
                    spans = tuple((midnight(first), midnight(after)) for first, after in days)
                    return Period(spans, start, found.end(), name if is_named else None)
    return None


def _open_ended(found: re.Match[str], days: list[Days], today: date) -> tuple[int, list[Days]]:
    """Where the date's words start, and its days as "since", "before" and the like widen them."""
    text = found.string[: found.end()]
    for lead in re.finditer(rf"(\w+ )?\b({_OPEN}) (?:the )?", text, re.I):
        # "The week before 7 May" stays near that day.
        if lead.end() >= found.start() and (lead[1] or "").lower().strip() not in _CUES:
            (first, after), tomorrow = days[0], today + timedelta(1)
            since, until = (first, tomorrow), (_FIRST_DAY, after)
            spans = {"since": since, "seit": since, "until": until, "bis": until}
            spans |= {"after": (after, tomorrow), "before": (_FIRST_DAY, first)}
            return lead.start(2), [spans[lead[2].lower()]]
    return found.start(), days


@functools.cache
def _readers() -> list[tuple[re.Pattern[str], Callable[[dict[str, str], date], list[Days]]]]:
    readers = {
        rf"{_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?": _calendar,
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}": _calendar,
        rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?": _calendar,
        rf"{_MONTH}\.? {_DAY}(?:, ?{_YEAR}| (?P<bare_year>20\d\d))?": _calendar,
        rf"{_MONTH},? (?:of )?{_YEAR}": _calendar,
        f"(?P<name>{'|'.join(_DAYS_BACK)})": _named_day,
        f"(?:on|last|am|letzten|{_OPEN}) (?P<name>{'|'.join(_WEEKDAYS)})": _weekday,
        f"{_COUNT} {_UNIT} ago": _ago,
        f"vor {_COUNT} {_UNIT}": _ago,
        f"(?:last|past|letzten) {_COUNT} {_UNIT}": _recent,
        f"(?:(?P<this>this|diese[nmrs]?)|last|past|letzte[nmrs]?) {_UNIT}(?! of)": _this_or_last,
        f"{_LEAD}{_MONTH}": _calendar,
        f"{_LEAD}{_YEAR}": _calendar,
    }
    return [(re.compile(rf"(?<![\w/.-]){p}(?![\w/-])", re.I), read) for p, read in readers.items()]


def _calendar(fields: dict[str, str], today: date) -> list[Days]:
    year = fields.get("year") or fields.get("bare_year")
    if "month" not in fields:
        return [_unit_around(date(int(fields["year"]), 1, 1), "year")]
    month = _MONTHS.get(fields["month"]) or int(fields["month"])
    days = []
    for number in [int(year)] if year else range(today.year, today.year - _YEARS_BACK, -1):
        with contextlib.suppress(ValueError):
            first = date(number, month, int(fields.get("day", 1)))
            if year or first <= today:
                days.append(_unit_around(first, "day" if "day" in fields else "month"))
    return days


def _named_day(fields: dict[str, str], today: date) -> list[Days]:
    return [_unit_around(today - timedelta(_DAYS_BACK[fields["name"]]), "day")]


def _weekday(fields: dict[str, str], today: date) -> list[Days]:
    back = (today.weekday() - _WEEKDAYS[fields["name"]]) % 7 or 7
    return [_unit_around(today - timedelta(back), "day")]


def _length(fields: dict[str, str]) -> timedelta:
    count = _COUNTS.get(fields["count"]) or int(fields["count"])
    return timedelta(count * _UNIT_DAYS[_UNITS[fields["unit"]]])


def _ago(fields: dict[str, str], today: date) -> list[Days]:
    leeway = timedelta(_UNIT_DAYS[_UNITS[fields["unit"]]] // 2)
    middle = today - _length(fields)
    return [(middle - leeway, middle + leeway + timedelta(1))]


def _recent(fields: dict[str, str], today: date) -> list[Days]:
    return [(today - _length(fields), today + timedelta(1))]


def _this_or_last(fields: dict[str, str], today: date) -> list[Days]:
    unit = _UNITS[fields["unit"]]
    current = _unit_around(today, unit)
    return [current if "this" in fields else _unit_around(current[0] - timedelta(1), unit)]


def _unit_around(day: date, unit: str) -> Days:
    """The calendar day, week, month or year that holds this day."""
    if unit == "year":
        return date(day.year, 1, 1), date(day.year + 1, 1, 1)
    if unit == "month":
        return day.replace(day=1), (day.replace(day=1) + timedelta(32)).replace(day=1)
    first = day - timedelta(day.weekday() if unit == "week" else 0)
    return first, first + timedelta(_UNIT_DAYS[unit])
