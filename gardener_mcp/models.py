"""The immutable values that operations return."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self, cast, get_args

from gardener_mcp.base.frozen import FrozenDict, FrozenList, freeze

MEMORY_TYPES = ("memory", "lesson", "session")
WRITTEN_TYPES = (
    "knowledge",
    "tool",
    *MEMORY_TYPES,
    "task",
    "document",
    "export",
    "config",
    "shelf",
)
TYPES = (*WRITTEN_TYPES, "observed")
OBSERVED_PREFIX = "observed/"
GARDEN_SOURCE = "garden"
SHIPPED_AUTHOR = "gardener-mcp"
OWN_AUTHORS = ("cli", "python", "sync", SHIPPED_AUTHOR)
"""No client or token may write under these names."""

USER_ROLES = ("user", "human")
ACTION_ROLE = "action"
CONVERSATION = "conversation"
"""The role, and the kind, of the entry that stands for a whole conversation."""
ACTION_KINDS = ("command", "error", "edit", "plan", "summary")
KINDS = (*ACTION_KINDS, "turn", CONVERSATION)
Ending = Literal["finished", "asking", "interrupted", "limit", "error", "cut", "active"]
ENDINGS = get_args(Ending)
FileChange = Literal["made", "changed", "deleted"]
StepState = Literal["done", "doing", "open", "dropped"]
STEP_MARKS = {"done": "[x]", "doing": "[>]", "open": "[ ]", "dropped": "[-]"}
"""What stands before each step in the text of a plan."""
STATE_WITH_TEXT = ("calls", "steps", "queue")
"""The keys of a transcript reader's state that are masked, and that a purge erases."""


def is_still_open(meta: Mapping[str, Any]) -> bool:
    """Whether this is the meta of a command whose outcome may yet come."""
    return meta.get("outcome") in ("running", "background")


@dataclass(frozen=True)
class Attachment:
    """The exact bytes behind an absorbed document. No `put` can set or change it."""

    sha256: str
    filename: str
    size: int
    text_sha256: str
    """The hash of the text as extracted; other content means that it was edited since."""


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One row of the store: a note, memo, task, tool, document or observed turn."""

    name: str
    type: str = "knowledge"
    content: str = ""
    tags: Sequence[str] = field(default=(), hash=False)
    meta: Mapping[str, Any] = field(default_factory=dict, hash=False)
    pinned: bool = False
    project: str | None = None
    """The path of the repository that it belongs to; None for a global entry."""
    author: str = ""
    by_agent: bool = False
    source: str | None = None
    revision: int = 1
    created: str = ""
    updated: str = ""
    attachment: Attachment | None = None
    device: str | None = field(default=None, compare=False)
    """The name of the device that it came from; None for this one."""
    merged: bool = field(default=False, compare=False, repr=False)
    """Whether nobody wrote this revision: it joins edits that were made apart from each other."""
    conflict: str | None = field(default=None, compare=False, repr=False)
    """If such edits clash, a sentence that says where the other is. The next edit ends it."""
    notices: tuple[str, ...] = field(default=(), compare=False)
    """What the operation that returned this value has to say. Not stored."""

    def __post_init__(self) -> None:
        if not isinstance(self.tags, FrozenList):
            object.__setattr__(self, "tags", FrozenList(self.tags))
        if not isinstance(self.meta, FrozenDict):
            object.__setattr__(self, "meta", freeze(dict(self.meta)))

    def noting(self, *notices: str) -> Self:
        return replace(self, notices=(*self.notices, *notices))


_Content = str | Callable[[], str]


class _LateContent:
    """A `content` that may be set to a function, which is called when it is first read."""

    def __get__(self, hit: object, _owner: type) -> str:
        if hit is None:
            return ""
        if callable(content := vars(hit)["content"]):
            content = vars(hit)["content"] = content()
        return str(content)

    def __set__(self, hit: object, content: _Content) -> None:
        vars(hit)["content"] = content


@dataclass(frozen=True, kw_only=True)
class Hit(Entry):
    """An entry that a search found. Scores compare only within one search."""

    content: str = cast(str, _LateContent())
    """The whole text. A long one is masked when it is first read, since few callers do read it."""
    snippet: str = ""
    score: float = 0.0

    @classmethod
    def of(cls, entry: Entry, snippet: str, score: float, content: _Content | None = None) -> Self:
        values: dict[str, Any] = vars(entry) | {"content": content or entry.content}
        return cls(**values, snippet=snippet, score=score)

    @property
    def is_masked_late(self) -> bool:
        """Whether its content is long and not read yet, so that reading it would take time."""
        return callable(vars(self)["content"])

    def with_meta(self, meta: Mapping[str, Any]) -> Self:
        """A copy with this meta, made without reading the content."""
        return replace(self, meta=meta, content=vars(self)["content"])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"content": self.content}


class Hits(FrozenList[Hit]):
    """A page of hits, best first, with what the search has to say about them."""

    def __init__(
        self,
        hits: Iterable[Hit] = (),
        notices: Iterable[str] = (),
        more: bool = False,
        missing: Iterable[str] = (),
        is_absent: bool = False,
        stand_ins: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        super().__init__(hits)
        self.notices = tuple(notices)
        self.more = more
        self.missing = tuple(missing)
        """The query's words that occur nowhere."""
        self.is_absent = is_absent
        """Whether the topic is not stored. Any hits are then only the nearest."""
        self.stand_ins = dict(stand_ins or {})
        """For a word of the query, the stored words that also counted, as after a typing error."""

    def noting(self, *notices: str) -> "Hits":
        all_notices = (*self.notices, *notices)
        return Hits(self, all_notices, self.more, self.missing, self.is_absent, self.stand_ins)

    def with_hits(self, hits: Iterable[Hit]) -> "Hits":
        return Hits(hits, self.notices, self.more, self.missing, self.is_absent, self.stand_ins)


class Forgotten(NamedTuple):
    """When and by whom an entry was put in the trash, and which entry took its place."""

    at: str = ""
    by: str = ""
    replaced_by: str | None = None


class LoggedRun(NamedTuple):
    """A run of a tool as the log keeps it."""

    name: str
    digest: str
    author: str
    started: str
    seconds: float | None
    outcome: str
    """started (and never finished, if its process is gone), ok or failed."""
    input: str
    output: str


@dataclass(frozen=True)
class Trouble:
    """Something that keeps a source's text out of the index, or that its owner must see to."""

    cause: str
    """A fixed word for programs, such as first_index, moved or unknown_shape."""
    level: Literal["note", "fault"]
    """A fault lasts until somebody mends it."""
    label: str
    """The cause in a few words."""
    text: str
    """How far behind, and why."""
    remedy: str
    details: tuple[str, ...] = ()
    """The files or the errors concerned."""


@dataclass(frozen=True, kw_only=True)
class Source:
    """A registered source and how its index stands."""

    id: str
    kind: str
    options: Mapping[str, Any] = field(hash=False)
    author: str
    by_agent: bool
    waiting: bool = False
    """True while it needs the owner's approval."""
    entries: int = 0
    files: int = 0
    skipped: int = 0
    refreshed: str | None = None
    """When it was last read to its end; None while the first index is incomplete."""
    errors: tuple[str, ...] = ()
    files_without_turns: tuple[str, ...] = ()
    cloud_alerts: int = 0
    troubles: tuple[Trouble, ...] = ()
    """Faults first. A source with none is healthy."""
    notices: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True, kw_only=True)
class Refresh:
    """What one pass over a source did."""

    id: str
    kind: str
    indexed: int = 0
    removed: int = 0
    skipped: int = 0
    complete: bool = True
    errors: tuple[str, ...] = ()
    cloud_alerts: int = 0
