"""One pass over one source: its limits, its tallies and its account of the folders it needs."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from gardener_mcp.base.paths import is_inside, shorten
from gardener_mcp.base.progress import Progress
from gardener_mcp.context import Context
from gardener_mcp.entries.mirroring import Original, mirror
from gardener_mcp.policy.checks import well_formed
from gardener_mcp.policy.cloud_alerts import report_cloud_secrets
from gardener_mcp.policy.read_access import ReadPolicy
from gardener_mcp.policy.secrets import mask
from gardener_mcp.sources.globs import GlobSearch
from gardener_mcp.store.tables.sources import Definition, State


@dataclass
class Sweep:
    context: Context
    source: Definition
    state: State
    policy: ReadPolicy
    should_stop: Callable[[], bool]
    progress: Progress
    looked_at: dict[str, str | None]
    """The signature of every path whose change calls for another pass."""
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

    def must_stop(self) -> bool:
        """Whether time is up, which makes the pass incomplete. Ask only when work is left."""
        if self.should_stop():
            self.complete = False
        return not self.complete

    def fail(self, path: str, reason: object) -> None:
        """Record an error, with the path unless the reason already names it."""
        detail = reason.strerror if isinstance(reason, OSError) and reason.strerror else reason
        message = str(detail) if path in str(detail) else f"{shorten(path)}: {detail}"
        self.errors.append(storable(message))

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

    def list_files(self, globs: Iterable[tuple[str, list[str]]]) -> dict[str, os.stat_result]:
        """The files matching (glob, patterns inside the folders that it matches) pairs."""
        search = GlobSearch(self.must_stop, looked_at=self.looked_at)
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

    def mirror(self, originals: Iterable[Original], is_deleted: Callable[[str], bool]) -> None:
        """Make the source's observed notes follow these originals, and count what that took."""
        store, source = self.context.store, self.source.id
        for step in mirror(
            store, source, originals, is_deleted=is_deleted, should_stop=self.must_stop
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
