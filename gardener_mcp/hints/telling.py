"""Saying a thing once per conversation, even where two hooks answer the same event."""

from __future__ import annotations

import contextlib
import os
import time
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from gardener_mcp.errors import StoreError
from gardener_mcp.store import hint_record
from gardener_mcp.store.hint_record import Answer, Record, Told

if TYPE_CHECKING:  # Gemini CLI's "yes" gets this far, and must not pay for the store's modules.
    from gardener_mcp.context import Context
    from gardener_mcp.hints.values import Hint

_FIRST_PROMPT = "first prompt"
_SAME_EVENT_SECONDS = 10
"""How much later a client may start a second hook for one event."""


def awaits_brief(data_dir: Path, session: str) -> bool:
    """Whether a conversation that gets its brief with a prompt has not had it yet."""
    with hint_record.opened(data_dir) as record:
        return record.last_answer(_digest(session), _FIRST_PROMPT) is None


class Listener:
    """The conversation that a hook speaks to.

    Each `hears` method notes that something is said, or returns False if it must not be after all.
    """

    def __init__(self, context: Context, client: str, asked_at: float) -> None:
        self._context, self._client = context, client
        self._data_dir = context.places.data_dir
        # Without an id, nothing says that two calls come from one conversation.
        self._key = _digest(context.caller.session or os.urandom(8).hex())
        self._teller = _digest(os.environ.get("CLAUDE_PLUGIN_ROOT", ""))
        self._asked_at = asked_at

    def already_told(self) -> set[str]:
        with hint_record.opened(self._data_dir) as record:
            return record.subjects(self._key)

    def hears(self, occasion: str, hint: Hint) -> bool:
        caller, exclusions = self._context.caller, self._context.exclusions.current()
        with hint_record.opened(self._data_dir, to_write=True) as record:
            is_told = not record.subjects(self._key).isdisjoint(hint.subjects)
            # If the other hook was quicker, this one has gone on to the next best hint.
            if is_told or self._is_answered(record, occasion):
                return False
            record.note_subjects(self._key, hint.subjects)
            self._note(record, occasion)
            if not exclusions.covers(caller.folder):
                whom = (self._client, caller.session, caller.project)
                told = Told(self._context.stamp(), occasion, *whom, hint.text, hint.names)
                record.add(told, exclusions.mark)
        return True

    def hears_at_prompt(self, *, is_resumed: bool) -> bool:
        """For the brief of a client that gets it with the first prompt."""
        with hint_record.opened(self._data_dir, to_write=True) as record:
            was_briefed = record.last_answer(self._key, _FIRST_PROMPT) is not None
            if self._is_answered(record, _FIRST_PROMPT) if is_resumed else was_briefed:
                return False
            self._note(record, _FIRST_PROMPT)
        return True

    def hears_at_start(self, source: str) -> bool:
        """Each start gets a brief: also a resume, and a compaction, which forgets all hints."""
        if self._context.caller.session is None:
            return True
        event = f"start {_digest(source)}"
        # If the record cannot be written, the brief is better given twice than never.
        with (
            contextlib.suppress(StoreError),
            hint_record.opened(self._data_dir, to_write=True) as record,
        ):
            if self._is_answered(record, event):
                return False
            if source in ("compact", "clear"):
                record.forget_subjects(self._key)
            self._note(record, event)
        return True

    def _is_answered(self, record: Record, event: str) -> bool:
        """Whether another hook has answered the very event that this one is answering."""
        answer = record.last_answer(self._key, event)
        if answer is None:
            return False
        # A plugin's hook and that of setup have different lines, and one may be slower to start.
        lead = _SAME_EVENT_SECONDS if answer.teller != self._teller else 0
        return self._asked_at - lead <= answer.time <= time.time()

    def _note(self, record: Record, event: str) -> None:
        record.note_answer(self._key, event, Answer(time.time(), self._teller))


def _digest(name: str) -> str:
    """Two checksums, since loading hashlib would take longer than the rest of a short call."""
    data = ascii(name).encode()
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"
