"""What file operations return."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from gardener_mcp.errors import GardenerError
from gardener_mcp.models import Entry

Action = Literal["absorbed", "observed", "removed", "restored", "updated", "skipped", "failed"]


@dataclass(frozen=True)
class Change:
    """What a sync did, or would do, with one file. In the garden, `path` is relative to it."""

    action: Action
    path: str
    name: str | None = None
    """The entry, if there is one."""
    notices: tuple[str, ...] = ()

    def __str__(self) -> str:
        named = f" as {self.name}" if self.name and self.action == "absorbed" else ""
        return f"{self.action} {self.path}{named}. {' '.join(self.notices)}".rstrip(". ") + "."


def is_lasting(news: Change | GardenerError) -> bool:
    """Whether the next pass may well say the same."""
    return isinstance(news, GardenerError) or news.action in ("skipped", "failed")


@dataclass(frozen=True, kw_only=True)
class SyncReport:
    """How many files a sync absorbed, newly observed, removed from the index, and so on."""

    mode: str
    garden: str
    dry_run: bool = False
    absorbed: int = 0
    observed: int = 0
    unchanged: int = 0
    removed: int = 0
    restored: int = 0
    """Kept files that were brought back."""
    updated: int = 0
    """Kept files that followed their entries."""
    reread: int = 0
    """Absorbed documents that got a better text from this release's readers."""
    skipped: int = 0
    failed: int = 0
    unsettled: int = 0
    """Those of the skipped files that are still being written."""
    complete: bool = True
    changes: tuple[Change, ...] = ()

    def summary(self) -> str:
        counts = [f"{self.absorbed} absorbed", f"{self.observed} observed"]
        others = {
            "unchanged": self.unchanged,
            "removed": self.removed,
            "restored": self.restored,
            "updated": self.updated,
            "read anew": self.reread,
            "skipped": self.skipped,
            "failed": self.failed,
        }
        counts += [f"{count} {what}" for what, count in others.items() if count]
        lead = "Dry run, nothing changed. " if self.dry_run else ""
        rest = "" if self.complete else " Not finished yet; another sync goes on from here."
        return f"{lead}{self.garden} ({self.mode}): {', '.join(counts)}.{rest}"


if TYPE_CHECKING:
    _ConcretePath = Path
else:
    _ConcretePath = type(Path())  # Path itself cannot be subclassed before Python 3.12


class Written(_ConcretePath):
    """The path of a materialized file, with what there is to say about it."""

    notices: tuple[str, ...] = ()

    def noting(self, *notices: str) -> Self:
        noted = type(self)(self)
        noted.notices = (*self.notices, *notices)
        return noted


def describe_absorbed(entry: Entry) -> str:
    size = entry.attachment.size if entry.attachment else 0
    return f"Absorbed as {entry.name} ({size:,} bytes, {len(entry.content):,} characters of text)."


def describe_unkept(path: Path) -> str:
    return f"{path} is no longer kept, and is left as it is."
