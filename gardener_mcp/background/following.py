"""The worker's job of following the sources, at a cost that follows what changed."""

import heapq
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from gardener_mcp.background.vitals import Job
from gardener_mcp.base.paths import ON_WINDOWS, is_inside, signature_at
from gardener_mcp.base.watching import Pace, Surroundings, Watcher, outermost
from gardener_mcp.context import Context
from gardener_mcp.sources import liveness, registry
from gardener_mcp.sources.refresh import is_behind, refresh_source
from gardener_mcp.sources.sweep import Survey
from gardener_mcp.store.tables import sources
from gardener_mcp.store.tables.sources import Definition
from gardener_mcp.store.upkeep import segments

# Sources take turns, so that one long first index does not keep the others stale. The first turns
# are short, so that a worker that lives for a second leaves something behind.
_FIRST_SLICE_SECONDS = 0.2
_SLICE_SECONDS = 1.5
_RETRY_SECONDS = 30
_WHOLE_PASS_SECONDS = 600
# Network disks send no events, so all paths are looked at now and then: less often if many.
_LOOK_SECONDS = 30
_LOOKS_PER_SECOND = 100
_MOST_CHANGED_PATHS = 100
"""Beyond this many, a pass over the whole source is as cheap."""
_WITNESSES = 100
_QUIET_SECONDS = 30
_MERGING_SECONDS = 0.5
_PACE = Pace(busy=0.6, unwatched=2, idle=_WHOLE_PASS_SECONDS)


@dataclass
class _Followed:
    """What the worker remembers of a source. Times are monotonic."""

    source: Definition
    looked_at: dict[str, str | None] = field(default_factory=dict)
    projects: set[str] = field(default_factory=set)
    around: Surroundings = field(default_factory=Surroundings)
    trees: set[str] = field(default_factory=set)
    polled: list[str] = field(default_factory=list)
    """Only on Windows: the paths that lie in none of the watched `trees`."""
    next_poll: float = 0
    due: float = 0
    """When to read all of it even if nothing changed."""
    next_look: float = 0
    slice: float = _FIRST_SLICE_SECONDS
    is_current: bool = False
    sends_events: bool = True
    witnesses: dict[str, str | None] = field(default_factory=dict)
    """The signatures of the paths that changed last, the latest at the end."""

    def choose_trees(self, paths: set[str]) -> None:
        """Watch the folders in which the source's own paths start, and poll what lies outside."""
        self.trees = outermost(filter(os.path.isdir, registry.bases(self.source)))
        self.polled = [
            path for path in paths if not any(is_inside(path, tree) for tree in self.trees)
        ]

    def poll(self) -> set[str]:
        """The polled paths that have changed, if it is time to look at them."""
        if time.monotonic() < self.next_poll:
            return set()
        pause = max(_PACE.unwatched, len(self.polled) / _LOOKS_PER_SECOND)
        self.next_poll = time.monotonic() + pause
        return {path for path in self.polled if signature_at(path) != self.looked_at.get(path)}

    def put_off_look(self) -> None:
        pause = max(_LOOK_SECONDS, len(self.looked_at) / _LOOKS_PER_SECOND)
        self.next_look = time.monotonic() + pause

    def has_changed(self) -> bool:
        self.put_off_look()
        return any(signature_at(path) != seen for path, seen in self.looked_at.items())

    def needs_whole_pass(self, changed: set[str]) -> bool:
        """Whether more than these paths must be looked at: what went may have moved elsewhere."""
        looked_at = self.looked_at
        if self.source.kind == "sqlite_table":
            return any(path in looked_at or os.path.isdir(path) for path in changed)
        return len(changed) > _MOST_CHANGED_PATHS or any(
            os.path.islink(path) or (looked_at.get(path) and not os.path.isfile(path))
            for path in changed
        )

    def add_witnesses(self, latest: dict[str, str | None]) -> None:
        earlier = [item for item in self.witnesses.items() if item[0] not in latest]
        self.witnesses = dict([*earlier, *latest.items()][-_WITNESSES:])


class SourceFollower:
    """Reads what changes in each source, and all of it when the config changes."""

    def __init__(
        self, context: Context, job: Job, note_reading: Callable[[str | None], None]
    ) -> None:
        self._context, self._job, self._note_reading = context, job, note_reading
        self._config = str(context.places.config)
        self._watcher = (
            Watcher(self._config, _PACE, recursive=True, matters=self._is_known)
            if ON_WINDOWS
            else Watcher(self._config, _PACE)
        )
        self._merger = _Merger(context)
        self._followed: dict[str, _Followed] = {}
        self._changed: set[str] | None = set()
        """The paths that events have named; None if anything may have changed."""
        self._has_new_folders = False
        self.vouchers: liveness.Vouchers = {}
        """Empty while there is work in hand."""

    def step(self) -> None:
        """Read the stale sources for a slice each. Then wait for a change, unless work is left."""
        self._take_definitions()
        changed, self._changed = self._changed, None
        all_followed = self._followed.values()
        if changed and not all(any(f.around.names_for(p) for f in all_followed) for p in changed):
            changed = None  # The system spells a path in a way that we do not know.
        for followed in all_followed:
            self._follow(followed, changed)
        if any(followed.due <= time.monotonic() for followed in all_followed):
            return
        if self._has_new_folders or changed is None:
            self._has_new_folders = False
            self._watcher.watch(self._folders_to_watch())
        self.vouchers = self._vouchers() if self._watcher.has_events else {}
        self._watcher.wait()
        self._changed = self._watcher.changed
        self._merger.merge_if_quiet()

    def close(self) -> None:
        self._watcher.close()

    def _folders_to_watch(self) -> set[str]:
        """Each folder that matters; on Windows, only the top of each source's tree.

        There, no folder above a watched one can be renamed. What lies outside those trees, such
        as a project's rule files, is polled.
        """
        all_followed = self._followed.values()
        if not ON_WINDOWS:
            return {folder for followed in all_followed for folder in followed.around.folders}
        return outermost(tree for followed in all_followed for tree in followed.trees)

    def _is_known(self, path: str) -> bool:
        return any(followed.around.names_for(path) for followed in self._followed.values())

    def _take_definitions(self) -> None:
        before = self._followed
        self._followed = {
            source_id: kept
            if (kept := before.get(source_id)) and kept.source == source
            else _Followed(source)
            for source_id, source in sources.definitions(self._context.store).items()
        }
        for removed in before.keys() - self._followed.keys():
            self._job.failures.pop(_subject(removed), None)
            self._has_new_folders = True

    def _follow(self, followed: _Followed, changed: set[str] | None) -> None:
        now = time.monotonic()
        own = {name for path in changed or () for name in followed.around.names_for(path)}
        own |= followed.poll()
        # Since our whole pass, another process may have made one that ran out of time.
        is_due = followed.due <= now or (
            followed.is_current and is_behind(self._context, followed.source)
        )
        if is_due or followed.needs_whole_pass(own):
            self._read(followed)
            return
        if own and followed.source.kind != "sqlite_table" and self._read(followed, own):
            followed.sends_events = True
        should_look = changed is None or followed.next_look <= now
        if should_look and followed.has_changed() and self._read(followed) and changed is not None:
            followed.sends_events = False

    def _read(self, followed: _Followed, only: set[str] | None = None) -> bool:
        """Make one pass, and say whether it indexed anything. No failure stops other sources."""
        source_id = followed.source.id
        self.vouchers = {}
        has_news = False

        def read() -> None:
            nonlocal has_news
            has_news = self._pass(followed, only)

        self._note_reading(source_id)
        if not self._job.attempt(_subject(source_id), read):
            followed.is_current, followed.due = False, time.monotonic() + _RETRY_SECONDS
        self._note_reading(None)
        return has_news

    def _pass(self, followed: _Followed, only: set[str] | None) -> bool:
        source = followed.source
        record = liveness.read_record(self._context.places.data_dir)
        liveness.refuse_if_set_aside(record.set_aside, source.id)
        survey = Survey(
            projects=followed.projects,
            on_step=self._job.show_life,
            on_reading=partial(self._note_file, source.id),
        )
        if only is None:
            followed.looked_at = {self._config: signature_at(self._config)}
        deadline = time.monotonic() + followed.slice
        result = refresh_source(self._context, source, deadline, survey=survey, only=only)
        followed.looked_at |= survey.looked_at
        followed.projects = survey.projects
        now, went_well = time.monotonic(), result.complete and not result.errors
        if not result.complete and (now > deadline or survey.is_partial):
            followed.is_current, followed.due = False, 0
            # A tree must be listed whole once, however long that takes.
            if survey.is_partial or followed.slice < _SLICE_SECONDS:
                followed.slice *= 2
        elif only is None:
            followed.is_current = went_well
            followed.due = now + (_WHOLE_PASS_SECONDS if went_well else _RETRY_SECONDS)
            followed.put_off_look()
            followed.witnesses = _latest(survey.looked_at)
            self._locate(followed)
        else:
            if not went_well:
                followed.is_current, followed.due = False, min(followed.due, now + _RETRY_SECONDS)
            followed.add_witnesses(survey.looked_at)
            if not all(map(followed.around.suffice_for, survey.looked_at)):
                self._locate(followed)
        return bool(result.indexed)

    def _note_file(self, source_id: str, path: str | None) -> None:
        self._job.show_life()
        self._note_reading(path or source_id)

    def _locate(self, followed: _Followed) -> None:
        # The config may lie in the data folder, where each of our own writes is an event.
        paths = followed.looked_at.keys() - {self._config}
        followed.around = Surroundings(paths)
        if ON_WINDOWS:
            followed.choose_trees(paths)
        self._has_new_folders = True

    def _vouchers(self) -> liveness.Vouchers:
        """For a small source none, since looking at all of it costs no more."""
        return {
            liveness.mark_of(repr(f.source)): f.witnesses
            | {self._config: f.looked_at[self._config]}
            for f in self._followed.values()
            if f.is_current and f.sends_events and len(f.looked_at) > 2 * _WITNESSES
        }


def _subject(source_id: str) -> str:
    return f"Reading {source_id}"


def _latest(looked_at: dict[str, str | None]) -> dict[str, str | None]:
    """The paths that changed last, the latest at the end. A signature starts with that time."""
    times = ((int(seen.partition(":")[0]), path) for path, seen in looked_at.items() if seen)
    return {path: looked_at[path] for _, path in reversed(heapq.nlargest(_WITNESSES, times))}


class _Merger:
    """Merges segments of the index, which makes searches quicker, once nobody has written lately.

    Sooner, it would compete with the first searches after a big index, and empty their cache.
    """

    def __init__(self, context: Context) -> None:
        self._database = context.store.observed
        self._log = f"{self._database.path}-wal"
        self._seen = signature_at(self._log)
        self._quiet_since: float | None = time.monotonic()
        """None once all is merged."""

    def merge_if_quiet(self) -> None:
        now = time.monotonic()
        if signature_at(self._log) != self._seen:
            self._quiet_since = now
        elif self._quiet_since is not None and now - self._quiet_since >= _QUIET_SECONDS:
            while time.monotonic() < now + _MERGING_SECONDS:
                if not (self._database.path.exists() and segments.merge_some(self._database)):
                    self._quiet_since = None
                    break
        self._seen = signature_at(self._log)
