"""A conversation, and where its work stands, as immutable values."""

from dataclasses import dataclass, field

from gardener_mcp.models import Ending, FileChange, StepState

OUTCOMES = {
    "ok": "ok",
    "failed": "FAILED",
    "running": "no result: it was still running",
    "refused": "not allowed, so not run",
    "stopped": "broken off",
    "background": "left running in the background",
    "unknown": "result not recorded",
}
"""How a command may have gone, and the words for it."""


@dataclass(frozen=True, kw_only=True)
class Conversation:
    """One session of one client, whatever folders it passed through."""

    name: str
    title: str
    """The client's own, or else the start of the first real request."""
    client: str
    source: str
    session: str
    """The client's own id for it."""
    project: str | None
    folder: str | None
    """Where it worked last."""
    branch: str | None
    started: str
    ended: str
    turns: int
    actions: int
    ending: Ending
    reason: str = ""
    """The client's words for a limit or an error, or the question that is open."""
    device: str | None = None
    """The device on which it ran last; None for this one. `folder` is then in this one's clone."""

    @property
    def folder_here(self) -> str | None:
        """Its folder, unless that is another device's. One outside any project has no like here."""
        return None if self.device and self.project is None else self.folder


class Conversations(list[Conversation]):
    """A page of conversations, with what the index may lack."""

    notices: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Words:
    """Something that the user or the agent said."""

    name: str
    time: str
    text: str
    occasion: str | None = None
    """For the user: correction, answer, aside or plan."""
    after: str = ""
    """The agent's words that these respond to, where they need them."""
    reply: str = ""
    """The agent's last words on this request."""


@dataclass(frozen=True)
class Step:
    text: str
    state: StepState


@dataclass(frozen=True)
class ChangedFile:
    path: str
    """From the top of the checkout, if it lies there."""
    change: FileChange


@dataclass(frozen=True, kw_only=True)
class Command:
    text: str
    outcome: str
    """ok, failed, running, refused, stopped, background or unknown."""
    exit_status: int | None = None
    error: str = ""
    edits_since: int = 0
    passed_as: str = ""
    """For one that failed: a variant of it that passed later."""


@dataclass(frozen=True)
class Happening:
    """One of the last things that were said or done."""

    kind: str
    """user, agent, command or edit."""
    text: str
    outcome: str = ""
    purpose: str = ""


@dataclass(frozen=True, kw_only=True)
class Handover:
    """What another agent needs to carry on. `str()` gives the text that agents get."""

    conversation: Conversation
    carries_on: tuple[Conversation, ...] = ()
    """The conversations whose work it took over, the latest first. Their state is included."""
    requests: tuple[Words, ...] = ()
    """The goal first, the latest last, and some of those between."""
    corrections: tuple[Words, ...] = ()
    proposal: Words | None = None
    """The latest plan in prose. Its occasion is approved, rejected or proposed."""
    steps: tuple[Step, ...] = ()
    steps_are_older: bool = False
    """Whether the steps were last updated before the latest request, or by a predecessor."""
    files: tuple[ChangedFile, ...] = ()
    """The latest first."""
    failing: tuple[Command, ...] = ()
    commands: tuple[Command, ...] = ()
    """Checks that passed, and commands with a lasting effect."""
    summary: Words | None = None
    last_words: Words | None = None
    end: tuple[Happening, ...] = ()
    """The last things that were said and done after the latest request."""
    since: tuple[str, ...] = ()
    """What has changed in its folder since it ended, or how this device's clone differs."""
    others: tuple[Conversation, ...] = ()
    """The conversations that were the next most likely to be meant."""
    text: str = ""
    notices: tuple[str, ...] = field(default=(), compare=False)
    """What the index may lack. It is not part of the text."""

    def __str__(self) -> str:
        return self.text
