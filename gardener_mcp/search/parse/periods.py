"""Dates as people write them: "last week", "in March", "on 7 May 2026", in local time."""

import contextlib
import functools
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.store.retrieval.selection import TimeSpan

FIRST_DAY = date(1971, 1, 1)
"""Not every system can place an earlier day in a time zone."""
_ONE_DAY = timedelta(days=1)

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
_TIME_WORDS = frozenset(
    {
        *_MONTHS,
        *_WEEKDAYS,
        *_UNITS,
        "weekend",
        "tomorrow",
        *(name.split()[-1] for name in _DAYS_BACK),
    }
)
_YEAR_DIGITS = 4
_YEARS_BACK = 8
"""In how many years a date without a year is looked for."""

_MONTH = f"(?P<month>{'|'.join(_MONTHS)})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_UNIT = f"(?P<unit>{'|'.join(_UNITS)})"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_OPEN_END = "since|seit|until|bis|before|after"
_LEAD = f"(?:in|im|during|of|from|last|this|early|late|mid|{_OPEN_END})[ -]"
"""A month or a year alone is a date only after such a word: "in May", but not "it may fail"."""


class Period(NamedTuple):
    """A time that a text names."""

    spans: tuple[TimeSpan, ...]
    """Latest first. A date without a year has one span for each year."""
    start: int
    end: int
    """Where the text names it."""
    name: str | None
    """Its words, if they mean the same in any text: "7 May", but not "yesterday"."""


class _Days(NamedTuple):
    first: date
    after: date
    """The day after the last."""


_Fields = dict[str, str]
_Reader = Callable[[_Fields, date], list[_Days]]
"""Turns the named groups of a match into days, given today's date."""


def midnight(day: date) -> str:
    """The stamp at which a day starts in local time."""
    return to_stamp(datetime.combine(day, time()).astimezone())


def mentions_a_time(text: str) -> bool:
    """Whether a text has a word such as "May", "week" or "yesterday", or a number like a year."""
    words = re.findall(r"\w+", text.lower())
    if not _TIME_WORDS.isdisjoint(words):
        return True
    return any(len(word) == _YEAR_DIGITS and word.isdigit() for word in words)


def find_period(text: str, now: datetime) -> Period | None:
    """The date that a text names; of several, the first of the most exact kind."""
    if not mentions_a_time(text):
        return None
    today = now.astimezone().date()
    for pattern, read in _readers():
        for found in pattern.finditer(text):
            # What only looks like a date, such as 2026-13-45, is none.
            with contextlib.suppress(KeyError, ValueError, OverflowError, OSError):
                if period := _period(found, read, today):
                    return period
    return None


def _period(found: re.Match[str], read: _Reader, today: date) -> Period | None:
    fields = {key: value.lower() for key, value in found.groupdict().items() if value}
    stretches = read(fields, today)
    if not stretches:
        return None
    start = found.start()
    if lead := _open_end(found):
        start = lead.start("word")
        stretches = [_opened(stretches[0], lead["word"].lower(), today)]
    spans = tuple(TimeSpan(midnight(days.first), midnight(days.after)) for days in stretches)
    name = None
    if read is _calendar or found[0].lower().startswith(("on ", "am ")):
        name = re.sub(f"^(?:{_LEAD}|on |am )", "", found[0], flags=re.IGNORECASE)
    return Period(spans, start, found.end(), name)


def _open_end(date_found: re.Match[str]) -> re.Match[str] | None:
    """The "since", "before" or the like that leads up to a date."""
    text = date_found.string[: date_found.end()]
    leads = re.finditer(rf"(?:(?P<previous>\w+) )?\b(?P<word>{_OPEN_END}) (?:the )?", text, re.I)
    for lead in leads:
        touches_the_date = lead.end() >= date_found.start()
        # "The week before 7 May" stays near that day.
        is_measured = (lead["previous"] or "").lower() in _TIME_WORDS
        if touches_the_date and not is_measured:
            return lead
    return None


def _opened(days: _Days, word: str, today: date) -> _Days:
    """The days that are since, until, after or before these."""
    tomorrow = today + _ONE_DAY
    return {
        **dict.fromkeys(("since", "seit"), _Days(days.first, tomorrow)),
        **dict.fromkeys(("until", "bis"), _Days(FIRST_DAY, days.after)),
        "after": _Days(days.after, tomorrow),
        "before": _Days(FIRST_DAY, days.first),
    }[word]


@functools.cache
def _readers() -> list[tuple[re.Pattern[str], _Reader]]:
    """The ways to write a date, the most exact first. Compiled late, as most queries have none."""
    readers = {
        rf"{_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?": _calendar,
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}": _calendar,
        rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?": _calendar,
        rf"{_MONTH}\.? {_DAY}(?:, ?{_YEAR}| (?P<bare_year>20\d\d))?": _calendar,
        rf"{_MONTH},? (?:of )?{_YEAR}": _calendar,
        f"(?P<name>{'|'.join(_DAYS_BACK)})": _named_day,
        f"(?:on|last|am|letzten|{_OPEN_END}) (?P<name>{'|'.join(_WEEKDAYS)})": _weekday,
        f"{_COUNT} {_UNIT} ago": _ago,
        f"vor {_COUNT} {_UNIT}": _ago,
        f"(?:last|past|letzten) {_COUNT} {_UNIT}": _recent,
        f"(?:(?P<this>this|diese[nmrs]?)|last|past|letzte[nmrs]?) {_UNIT}(?! of)": _this_or_last,
        f"{_LEAD}{_MONTH}": _calendar,
        f"{_LEAD}{_YEAR}": _calendar,
    }
    # A date inside a path, a version or a name is none.
    return [
        (re.compile(rf"(?<![\w/.-]){pattern}(?![\w/-])", re.IGNORECASE), read)
        for pattern, read in readers.items()
    ]


def _calendar(fields: _Fields, today: date) -> list[_Days]:
    """Read a day, a month or a year. Without a year, it is that of each of the last few."""
    year = fields.get("year") or fields.get("bare_year")
    if "month" not in fields:
        return [_unit_around(date(int(fields["year"]), 1, 1), "year")]
    month = _MONTHS.get(fields["month"]) or int(fields["month"])
    years = [int(year)] if year else range(today.year, today.year - _YEARS_BACK, -1)
    stretches = []
    for number in years:
        with contextlib.suppress(ValueError):  # Not every year has a 29 February.
            first = date(number, month, int(fields.get("day", 1)))
            if year or first <= today:
                stretches.append(_unit_around(first, "day" if "day" in fields else "month"))
    return stretches


def _named_day(fields: _Fields, today: date) -> list[_Days]:
    """Read "today" and "yesterday"."""
    return [_unit_around(today - timedelta(days=_DAYS_BACK[fields["name"]]), "day")]


def _weekday(fields: _Fields, today: date) -> list[_Days]:
    """Read "on Monday" as the last Monday before today."""
    back = (today.weekday() - _WEEKDAYS[fields["name"]]) % 7 or 7
    return [_unit_around(today - timedelta(days=back), "day")]


def _ago(fields: _Fields, today: date) -> list[_Days]:
    """Read "3 weeks ago", give or take half of a week."""
    leeway = timedelta(days=_UNIT_DAYS[_UNITS[fields["unit"]]] // 2)
    middle = today - _duration(fields)
    return [_Days(middle - leeway, middle + leeway + _ONE_DAY)]


def _recent(fields: _Fields, today: date) -> list[_Days]:
    """Read "last 3 days"."""
    return [_Days(today - _duration(fields), today + _ONE_DAY)]


def _this_or_last(fields: _Fields, today: date) -> list[_Days]:
    """Read "this week" and "last month" as those of the calendar."""
    unit = _UNITS[fields["unit"]]
    current = _unit_around(today, unit)
    return [current if "this" in fields else _unit_around(current.first - _ONE_DAY, unit)]


def _duration(fields: _Fields) -> timedelta:
    count = _COUNTS.get(fields["count"]) or int(fields["count"])
    return timedelta(days=count * _UNIT_DAYS[_UNITS[fields["unit"]]])


def _unit_around(day: date, unit: str) -> _Days:
    """The calendar day, week, month or year that holds this day."""
    if unit == "year":
        return _Days(date(day.year, 1, 1), date(day.year + 1, 1, 1))
    if unit == "month":
        first = day.replace(day=1)
        in_next_month = first + timedelta(days=31)
        return _Days(first, in_next_month.replace(day=1))
    first = day - timedelta(days=day.weekday()) if unit == "week" else day
    return _Days(first, first + timedelta(days=_UNIT_DAYS[unit]))
