"""The facade's methods for files and sources."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gardener_mcp.base.paths import PathLike
from gardener_mcp.context import Context
from gardener_mcp.models import Entry, Refresh, Source
from gardener_mcp.policy.checks import Names, check_flag
from gardener_mcp.sources import refresh, registry

if TYPE_CHECKING:
    from pathlib import Path

    from gardener_mcp.files.report import SyncReport, Written


class FileMethods:
    _context: Context

    def absorb(
        self,
        file_path: PathLike,
        *,
        name: str | None = None,
        move: bool = False,
        tags: Names | None = None,
        project: PathLike | None = None,
    ) -> Entry:
        """Store a file's exact bytes and its text. The original stays unless `move`."""
        from gardener_mcp.files.absorb import absorb

        return absorb(self._context, file_path, name=name, move=move, tags=tags, project=project)

    def materialize(
        self, name: str, dest: PathLike | None = None, *, keep: bool = False
    ) -> Written:
        """Write an entry as a file into `dest` or `.output/`. With `keep`, it follows the entry."""
        from gardener_mcp.files.kept import choosing
        from gardener_mcp.files.materialize import materialize

        write = choosing.keep if check_flag(keep, "keep") else materialize
        return write(self._context, name, dest)

    def unkeep(self, name: str, dest: PathLike | None = None) -> list[Path]:
        """Stop keeping an entry's files, or only the one in or at `dest`. The files stay."""
        from gardener_mcp.files.kept.choosing import unkeep

        return unkeep(self._context, name, dest)

    def observe(self, directory: PathLike | None = None) -> list[Entry]:
        """Index the text of the garden's files, which stay where they are."""
        from gardener_mcp.files.sync import observe

        return observe(self._context, directory)

    def sync(self, *, dry_run: bool = False) -> SyncReport:
        """Tend the kept files. Then absorb and observe the garden, as the config's `mode` says."""
        from gardener_mcp.files.sync import sync

        return sync(self._context, dry_run=dry_run)

    def observe_source_add(self, source_id: str, kind: str | None = None, **options: Any) -> Source:
        """Register a source, or with no kind the preset of that name. Nothing is read yet."""
        return registry.add(self._context, source_id, kind, options)

    def observe_source_list(self) -> dict[str, Source]:
        """The sources by id."""
        return {source.id: source for source in registry.listing(self._context)}

    def observe_source_remove(self, source_id: str) -> Source:
        """Stop reading a source. Its entries stay."""
        return registry.remove(self._context, source_id)

    def observe_sources(self, source_id: str | None = None) -> dict[str, Refresh]:
        """Read what is new in one source, or in all."""
        return refresh.refresh(self._context, source_id)
