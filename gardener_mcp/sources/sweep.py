"""One pass over one source: its limits, its tallies and its account of the folders it needs."""

import contextlib
import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from gardener_mcp.base.paths import is_inside, shorten
from gardener_mcp.base.progress import Progress
from gardener_mcp.context import Context
from gardener_mcp.entries.mirroring import Original, mirror
from gardener_mcp.errors import GardenerError, SourceError
from gardener_mcp.policy.checks import well_formed
from gardener_mcp.policy.cloud_alerts import report_cloud_secrets
from gardener_mcp.policy.read_access import ReadPolicy
from gardener_mcp.policy.secrets import mask
from gardener_mcp.sources.globs import GlobSearch, Subtrees
from gardener_mcp.sources.liveness import refuse_if_set_aside
from gardener_mcp.store.tables.sources import Definition, State

_log = logging.getLogger(__name__)
_LISTING_SECONDS = 1.0
"""What a listing gets whatever the budget, since only a whole one shows that nothing is new."""


@dataclass
class Survey:
    """What a pass learns of a source's folders, and how it tells the worker of its steps."""

    looked_at: dict[str, str | None] = field(default_factory=dict)
    """The signature of every path whose change calls for another pass."""
    projects: set[str] = field(default_factory=set)
    """The projects whose rule files have been looked for, also by earlier passes."""
    is_partial: bool = False
    """Whether time was too short to list all of the source."""
    on_step: Callable[[], None] = lambda: None
    on_reading: Callable[[str | None], None] = lambda _: None
    """Hears of each file before it is read, and None after it."""


@dataclass
class Sweep:
    context: Context
    source: Definition
    state: State
    policy: ReadPolicy
    deadline: float
    progress: Progress
    survey: Survey
    only: Subtrees | None = None
    """The paths that changed, if the pass is to look at nothing else."""
    set_aside: set[str] = field(default_factory=set)
    """The marks of the files that workers have died of."""
    is_listed_whole: bool = True
    """Whether all files were listed, so that one which was not is gone."""
    projects_met: set[str | None] = field(default_factory=set)
    indexed: int = 0
    removed: int = 0
    skipped: int = 0
    """Files and rows passed over in this pass."""
    skipped_lines: int = 0
    cloud_alerts: int = 0
    complete: bool = True
    files_left: int = 0
    bytes_left: int = 0
    errors: list[str] = field(default_factory=list)
    _unreachable: list[str] = field(default_factory=list)

    @property
    def tags(self) -> list[str]:
        return list(self.source.options.get("extra_tags", ()))

    @property
    def looked_at(self) -> dict[str, str | None]:
        return self.survey.looked_at

    @property
    def has_deadline(self) -> bool:
        return self.deadline < math.inf

    def is_time_up(self) -> bool:
        self.survey.on_step()
        return time.monotonic() > self.deadline

    def allow_as_long_again(self, began: float) -> None:
        """Leave as much time to read as it took to get here, or no pass might ever get further."""
        now = time.monotonic()
        self.deadline = max(self.deadline, now + (now - began))

    def must_stop(self) -> bool:
        """Whether time is up, which makes the pass incomplete. Ask only when work is left."""
        if self.is_time_up():
            self.complete = False
        return not self.complete

    def fail(self, path: str, reason: object) -> None:
        """Record an error, with the path unless the reason already names it."""
        if self.context.exclusions.current().conceals(path):
            return
        detail = reason.strerror if isinstance(reason, OSError) and reason.strerror else reason
        message = str(detail) if path in str(detail) else f"{shorten(path)}: {detail}"
        self.errors.append(storable(message))

    @contextlib.contextmanager
    def reading(self, path: str) -> Iterator[None]:
        """Read one file. Whatever it does to a reader, the others still get their turn."""
        refuse_if_set_aside(self.set_aside, path)
        self.survey.on_reading(path)
        try:
            yield
        except (GardenerError, OSError):
            raise
        except Exception as error:
            _log.info("Reading a file failed", exc_info=True)
            raise SourceError(
                f"reading it met a bug ({type(error).__name__}). Please report that"
            ) from error
        finally:
            self.survey.on_reading(None)

    def may_read(self, path: str) -> bool:
        """Whether the policy lets a file be read. One that it refuses is counted as skipped."""
        if self.policy.refusal(path):
            self.skipped += 1
            return False
        return True

    def found_secrets(self, path: str, families: Iterable[str]) -> None:
        """Raise an alert if a file that holds secrets lies in a cloud folder."""
        places, now = self.context.places, self.context.now()
        self.cloud_alerts += report_cloud_secrets(places, path, families, now)

    def check_roots(self, roots: Iterable[str]) -> None:
        """Report each folder that was there and is not any more. That is never a deletion."""
        present = {root for root in roots if os.path.isdir(root)}
        self.state.roots = sorted({*self.state.roots, *present})
        for root in self.state.roots:
            if not os.path.isdir(root):
                self.looked_at[root] = None
                self._unreachable.append(storable(root))
                self.fail(
                    root,
                    "is unreachable; its entries are kept. Bring it back, or remove the source",
                )

    def list_files(
        self, globs: Iterable[tuple[str, list[str]]], *, newest_first: bool = False
    ) -> dict[str, os.stat_result]:
        """The files matching (glob, patterns inside the folders that it matches) pairs.

        If time runs out, they are a part of them, and the pass after these are read lists the next.
        """
        began = time.monotonic()
        if self.only or not self.has_deadline:
            self.state.listed_to = []
            return self.list_to_the_end(globs)
        search = GlobSearch(
            lambda: self.is_time_up() and time.monotonic() - began >= _LISTING_SECONDS,
            self.looked_at,
            newest_first=newest_first,
            resume_at=self.state.listed_to,
        )
        files = self._search(search, globs)
        self.survey.is_partial = bool(search.resume_at or search.stopped_at)
        self.is_listed_whole = not self.survey.is_partial
        self.state.listed_to = search.stopped_at or []
        self.allow_as_long_again(began)
        return files

    def list_to_the_end(self, globs: Iterable[tuple[str, list[str]]]) -> dict[str, os.stat_result]:
        """Like `list_files`, however long it takes."""

        def never() -> bool:
            self.survey.on_step()
            return False

        began = time.monotonic()
        files = self._search(GlobSearch(never, self.looked_at, self.only), globs)
        self.is_listed_whole = self.only is None
        self.allow_as_long_again(began)
        return files

    def _search(
        self, search: GlobSearch, globs: Iterable[tuple[str, list[str]]]
    ) -> dict[str, os.stat_result]:
        for pattern, within in globs:
            search.add(pattern, within)
        for path, reason in search.unreadable.items():
            self._unreachable.append(storable(path))
            self.fail(path, reason)
        return search.files

    def is_deleted(self, stored_path: str) -> bool:
        """Whether a file that was not listed is really gone, and not merely out of reach."""
        is_unreachable = any(is_inside(stored_path, folder) for folder in self._unreachable)
        return self.complete and not is_unreachable

    def mirror(
        self,
        originals: Iterable[Original],
        is_deleted: Callable[[str], bool],
        known: Mapping[str, str] | None = None,
    ) -> None:
        """Make the source's observed notes follow these originals, and count what that took."""
        store, source = self.context.store, self.source.id

        def should_stop() -> bool:
            """Not before one is indexed, so that every pass gets further."""
            return self.is_time_up() and self.indexed > 0 and self.must_stop()

        for step in mirror(
            store, source, originals, is_deleted=is_deleted, should_stop=should_stop, known=known
        ):
            if step.outcome == "indexed":
                self.indexed += 1
            elif step.outcome == "removed":
                self.removed += 1
            elif step.outcome == "skipped":
                self.skipped += 1
            elif step.outcome == "failed":
                self.skipped += 1
                self.fail(step.place, *step.notices)


def storable(text: str) -> str:
    """A path or message as it may be stored: masked, and with stray bytes spelt out."""
    return mask(well_formed(text.encode("utf-8", "backslashreplace").decode())).text
