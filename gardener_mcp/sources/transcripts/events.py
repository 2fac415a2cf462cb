"""What every format is translated into: turns, actions, and what is known of a conversation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from gardener_mcp.models import Ending


class Event(msgspec.Struct, frozen=True, gc=False):
    """A turn, or an action if `details` has a `kind`. A later one with its key replaces it."""

    key: str  # The same in a fork and in a moved, compressed or rewritten file.
    role: str
    text: str
    session: str
    time: str | None
    cwd: str | None
    line: int | None
    place: dict[str, str] | None = None  # Table and row, or zip member.
    provisional: bool = False  # A cut copy, which must not replace a fuller one.
    details: Mapping[str, Any] | None = None  # They become the entry's meta.


class Moment(msgspec.Struct, frozen=True, gc=False):
    """Where and when in a conversation a record stands."""

    session: str
    time: str | None
    cwd: str | None
    line: int | None

    def event(
        self,
        key: str,
        role: str,
        text: str,
        details: Mapping[str, Any] | None = None,
        provisional: bool = False,
    ) -> Event:
        """An event at this moment."""
        return Event(
            key,
            role,
            text,
            self.session,
            self.time,
            self.cwd,
            self.line,
            None,
            provisional,
            details,
        )

    def as_list(self) -> list[Any]:
        """The arguments that make this moment again, as a reader's state can hold them."""
        return [self.session, self.time, self.cwd, self.line]


@dataclass(slots=True)
class Heading:
    """What a transcript says of a conversation as a whole. None leaves a stored value as it is."""

    title: str | None = None
    branch: str | None = None
    commit: str | None = None
    ending: Ending | None = None
    """How it ends if nothing more follows."""
    reason: str = ""
    """The client's words for that ending, or the question that is open."""
    claimed: list[str] = field(default_factory=list)
    """The tasks that the agent set to `doing` with our own tool."""
    origin: tuple[str, str, str] | None = None
    """A working folder, the repository or remote that it is a checkout of, and since when."""

    def ends(self, ending: Ending, reason: str = "") -> None:
        self.ending, self.reason = ending, reason

    def claims(self, task: str) -> None:
        if task and task not in self.claimed:
            self.claimed.append(task)


def correction(key: str, at: Moment, text: str) -> Event:
    """What the user said when rejecting a call or a plan."""
    return at.event(key, "user", text, details={"occasion": "correction"})


def answer(key: str, at: Moment, text: str, question: str) -> Event:
    """What the user chose or typed when the agent asked."""
    return at.event(key, "user", text, details={"occasion": "answer", "question": question})


def aside(key: str, at: Moment, text: str) -> Event:
    """What the user typed while the agent was working."""
    return at.event(key, "user", text, details={"occasion": "aside"})
