"""Read an invented transcript in each way that the indexer might, and demand the same result."""

import json
from itertools import count

from gardener_mcp.models import STATE_WITH_TEXT
from support.transcripts import Index, append, jsonl, write


class Reading:
    """What a transcript gave, in forms that are short to compare."""

    def __init__(self, index):
        self.turns = list(index.turns.values())
        self.actions = list(index.actions.values())
        self.keys = [*index.turns, *index.actions]
        self.heading = next(iter(index.headings.values()), {})
        self.ending = self.heading.get("ending"), self.heading.get("reason")
        self.said = [(t.text, (t.details or {}).get("occasion", t.role)) for t in self.turns]

    def texts(self, kind):
        return [action.text for action in self.actions if action.details["kind"] == kind]

    def of(self, kind, *details):
        return [
            (action.text, *map(action.details.get, details))
            for action in self.actions
            if action.details["kind"] == kind
        ]


def read_every_way(path, format, records):
    """Read at once, with a scan for each event, and with a scan for each line."""
    whole = Index(format).refresh(write(path, jsonl(*records)))
    by_event = Index(format)
    for scans in count():
        assert scans <= len(whole.latest)
        if len(by_event.refresh(path, limit=2).latest) < 2:
            break
    by_line = Index(format)
    write(path, b"")
    for record in records:
        append(path, jsonl(record))
        _assert_text_lies_only_where_it_is_masked(by_line.refresh(path), path)
    for index in (by_event, by_line):
        assert list(index.turns.items()) == list(whole.turns.items())
        assert list(index.actions.items()) == list(whole.actions.items())
        assert index.headings == whole.headings
    _read_while_text_is_erased(path, format, records)
    return Reading(whole)


def _assert_text_lies_only_where_it_is_masked(index, path):
    state = json.loads(index.positions[path])["state"]
    rest = json.dumps({key: state[key] for key in state if key not in STATE_WITH_TEXT})
    phrases = [e.text for e in (*index.turns.values(), *index.actions.values()) if " " in e.text]
    assert [text for text in phrases if text in rest] == []


def _read_while_text_is_erased(path, format, records):
    """A purge may erase the text in the state at any time. No reader may fail on that."""
    index = Index(format)
    write(path, b"")
    for record in records:
        append(path, jsonl(record))
        position = json.loads(index.refresh(path).positions[path])
        for key in STATE_WITH_TEXT:
            position["state"].pop(key, None)
        index.positions[path] = json.dumps(position)
