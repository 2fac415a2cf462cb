"""Noticing that a file is written in a shape that its reader does not know.

A stray is a record that gives no event and that the reader does not know. Clients often add new
kinds of bookkeeping, so a stray weighs little unless it holds prose and names a speaker, and the
next event that is read writes it off.
"""

import re
from collections.abc import Mapping
from typing import Any

SIDES = ("user", "assistant")
_SPEAKER = rb'(?i)"(?:%s)(?:[._-]?(?:message|msg|input|prompt|reply|response|turn)\w*)?"(?!\s*:)'
_SPEAKERS = {
    "user": re.compile(_SPEAKER % b"user|human"),
    "assistant": re.compile(_SPEAKER % b"assistant|agent|model|gemini|ai|bot"),
}
_PROSE = re.compile(rb"\w \w|[\x80-\xff]{6}|(?:\\u\w{4}){2}")
_BYTES_LOOKED_AT = 16_384
_LONGEST_BOOKKEEPING = 512
_MANY_BROKEN_LINES = 5
_WORDLESS, _WORDY, _SPOKEN = 1, 3, 6
_ENOUGH_WITHOUT_TURNS, _ENOUGH_BESIDE_TURNS = _SPOKEN, 2 * _SPOKEN


def speakers_in(raw: bytes) -> list[str]:
    """The sides of a talk that some JSON names as a value."""
    return [side for side, speaker in _SPEAKERS.items() if speaker.search(raw)]


class Strays:
    """The weight of one file's strays. It is saved with the file's position."""

    def __init__(self, saved: Mapping[str, Any]) -> None:
        self.has_known_record: bool = saved.get("has_known_record", False)
        self._events: int = saved.get("events", 0)
        self._broken: int = saved.get("broken", 0)
        self._heard = set(saved.get("heard", ()))
        self._since_event: int = saved.get("since_event", 0)
        self._since_turn: dict[str, int] = dict(saved.get("since_turn", {}))
        """By side: the strays that name it, since it was last heard."""
        self._since_action: int = saved.get("since_action", 0)
        """Prose that names no speaker. It may be the words of a side that was never heard."""

    def event_came(self, role: str) -> None:
        self.has_known_record, self._since_event = True, 0
        self._events += 1
        if role in SIDES:
            self._heard.add(role)
            self._since_turn.pop(role, None)
        else:
            # An agent may work for long without a word, and each step brings its bookkeeping.
            self._since_action = 0

    def add(self, raw: bytes) -> None:
        """Count a record that the reader does not know."""
        opening = raw[:_BYTES_LOOKED_AT]
        named = speakers_in(opening)
        is_wordy = len(raw) > _LONGEST_BOOKKEEPING or _PROSE.search(opening)
        if not is_wordy and not named:
            self._since_event += 0 if self.has_known_record else _WORDLESS
            return
        weight = _SPOKEN if is_wordy and named else _WORDY
        self._since_event += weight
        if not named:
            self._since_action += weight
        for side in named:
            self._since_turn[side] = self._since_turn.get(side, 0) + weight

    def add_broken(self, raw: bytes) -> None:
        """Count a line that is no record. No event writes that off."""
        self._broken += 1
        self.add(raw)

    def add_whole_file(self) -> None:
        """Count a file that is no series of records at all."""
        self._since_event = max(self._since_event, _ENOUGH_WITHOUT_TURNS)

    def lack(self) -> str | None:
        """What was probably missed: all, latest, most, user or assistant; or None."""
        if not self._heard:
            return "all" if self._since_event >= _ENOUGH_WITHOUT_TURNS else None
        if self._broken >= _MANY_BROKEN_LINES and self._broken > self._events:
            return "most"
        lost = [side for side in SIDES if self._weight_of(side) >= _ENOUGH_BESIDE_TURNS]
        if len(lost) == 1:
            return lost[0]
        return "latest" if lost or self._since_event >= _ENOUGH_BESIDE_TURNS else None

    def _weight_of(self, side: str) -> int:
        """The weight of the strays that may be this side's words."""
        nameless = 0 if side in self._heard else self._since_action
        return self._since_turn.get(side, 0) + nameless

    def for_position(self) -> dict[str, Any]:
        """What a position keeps of this. The table `files` has an index on its `lack`."""
        saved = {
            "has_known_record": self.has_known_record,
            "events": self._events,
            "broken": self._broken,
            "heard": sorted(self._heard),
            "since_event": self._since_event,
            "since_turn": dict(self._since_turn),
            "since_action": self._since_action,
        }
        return {"strays": saved, "lack": self.lack()}
