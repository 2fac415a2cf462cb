"""A store with a clock that a test sets, and short ways to fill and search it."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from gardener_mcp.context import Caller, make_context
from gardener_mcp.core import garden_over
from gardener_mcp.models import SHIPPED_AUTHOR
from gardener_mcp.search.engine import find

START = datetime(2026, 6, 17, 12, tzinfo=UTC)
"""A Wednesday."""

FILLER = "and then there were some other matters to look into before the end of the day"
NOTES = {
    "money": "Money is stored as integer cents. Floats caused rounding errors on invoices.",
    "wifi": "The office wifi password is on the whiteboard in the kitchen.",
    "commits": "Commit messages use the imperative mood and stay under 72 characters.",
}
PARAPHRASE = "how should currency amounts be represented?"
"""It asks for the note on money, and shares no word with it."""


class Searched:
    def __init__(self, folder):
        self.folder = folder
        self.now = START
        owner = Caller(author="test", is_owner=True)
        self.context = replace(make_context(owner), now=lambda: self.now)
        self.garden = garden_over(self.context)
        self._sessions = 0

    def close(self):
        self.context.store.close()

    def put(self, **notes):
        for name, content in notes.items():
            self.now += timedelta(seconds=1)
            self.garden.put(name, content)

    def chat(self, *turns, days_ago=3, source="chat"):
        """Index one conversation. A turn is its text, or its role and its text."""
        self.chats([turns], days_ago=days_ago, source=source)

    def chats(self, conversations, days_ago=3, source="chat"):
        folder = self.folder / source
        if not folder.exists():
            folder.mkdir()
            fields = {"role_field": "who", "text_field": "text", "time_field": "at"}
            self.garden.observe_source_add(
                source, "agent_transcripts", path=f"{folder}/*.jsonl", format="generic", **fields
            )
        at = (self.now - timedelta(days=days_ago)).isoformat()
        for turns in conversations:
            self._sessions += 1
            pairs = (("assistant", turn) if isinstance(turn, str) else turn for turn in turns)
            lines = (json.dumps({"who": who, "text": text, "at": at}) + "\n" for who, text in pairs)
            (folder / f"{self._sessions}.jsonl").write_text("".join(lines), encoding="utf-8")
        self.garden.observe_sources()

    def find(self, query=None, **options):
        return find(self.context, query, **options)

    def own(self, query=None, **options):
        """The hits, without the shipped entries, whose wording may change."""
        return [hit for hit in self.find(query, **options) if hit.author != SHIPPED_AUTHOR]

    def names(self, query=None, **options):
        return [hit.name for hit in self.own(query, **options)]

    def texts(self, query=None, **options):
        return [hit.content for hit in self.own(query, **options)]

    def notices(self, query=None, **options):
        return " ".join(self.find(query, **options).notices)
