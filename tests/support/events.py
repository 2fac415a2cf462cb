"""Read an invented transcript in every way that the indexer might, and compare the results."""

import json

from gardener_mcp.models import STATE_WITH_TEXT
from gardener_mcp.sources.transcripts import open_scan
from support.transcripts import Index, append, jsonl, write

ODD_VALUES = [None, True, 7, "", "x", [[]], {}]


def stored(index):
    return list(index.turns.values()), list(index.actions.values()), index.headings


def read_whole_and_cut(format, path, **options):
    """Read a file at once. Stopping at every event must give the same."""
    whole, cut = Index(format, **options).refresh(path), Index(format, **options)
    keys = [event.key for event in whole.latest]
    for number in range(len(keys) - 1):
        assert [event.key for event in cut.refresh(path, limit=2).latest] == keys[number:][:2]
    assert stored(cut.refresh(path)) == stored(whole)
    return whole


def read_lines(format, path, records, **options):
    """Read a log at once, which must give the same as reading it while it grows.

    `endings` has the ending after each record.
    """
    growing, endings = Index(format, **options), []
    write(path, b"")
    for record in records:
        append(path, jsonl(record))
        heading = next(iter(growing.refresh(path).headings.values()), {})
        endings.append(heading.get("ending"))
        state = json.loads(growing.positions[path])["state"]
        lasting = json.dumps({k: v for k, v in state.items() if k not in STATE_WITH_TEXT})
        assert not [event for event in growing.latest if event.text in lasting]
    whole = read_whole_and_cut(format, path, **options)
    assert stored(growing) == stored(whole)
    whole.endings = endings
    return whole


def said(index):
    """Each turn as its occasion, or else its role, with its text."""
    return [((t.details or {}).get("occasion", t.role), t.text) for t in index.turns.values()]


def done(index):
    """Each action as its kind, its text, and those details that say how it went."""
    outcomes = ("exit_status", "outcome", "change", "approved")
    return [
        (
            action.details["kind"],
            action.text,
            *(action.details[o] for o in outcomes if o in action.details),
        )
        for action in index.actions.values()
    ]


def mutations(value, replacement):
    """Copies of a value, each with one of its parts replaced."""
    yield replacement
    if isinstance(value, dict):
        for key, item in value.items():
            yield from ({**value, key: changed} for changed in mutations(item, replacement))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            for changed in mutations(item, replacement):
                yield [*value[:at], changed, *value[at + 1 :]]


def assert_any_field_may_hold_anything(format, path, records):
    """Spoil one field at a time, in its place among the other records."""
    spoiled = [
        record
        for number, original in enumerate(records)
        for value in ODD_VALUES
        for changed in mutations(original, value)
        for record in (*records[max(number - 1, 0) : number], changed, *records[number + 1 :][:1])
    ]
    events = Index(format).refresh(write(path, jsonl(*spoiled))).latest
    assert events
    assert all(event.key and event.text and isinstance(event.text, str) for event in events)


def turns_with_text_erased(format, path, records):
    """The keys of the plain turns, if a purge erases the reader's memory after every record."""
    position, keys = None, set()
    write(path, b"")
    for record in records:
        append(path, jsonl(record))
        with open_scan(str(path), {"format": format}, position) as scan:
            keys |= {event.key for event in scan if not event.details}
            position = scan.position()
        for key in STATE_WITH_TEXT:
            position["state"].pop(key, None)
    return keys
