"""What an import did, or would do."""

from dataclasses import dataclass, field

from gardener_mcp.describe import count

_MOST_DETAILS = 50


@dataclass
class ImportReport:
    path: str
    format: str
    dry_run: bool
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    """Here already, perhaps edited since."""
    forgotten: int = 0
    """Forgotten here, and left so."""
    actions: int = 0
    """Actions that were added. The other counts leave actions out."""
    conflicts: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        counts = [f"{self.added:,} added", f"{self.updated:,} updated"]
        counts += [f"{self.unchanged:,} already here", f"{self.forgotten:,} left forgotten"]
        counts += [count(len(self.conflicts), "conflict"), f"{len(self.skipped):,} skipped"]
        if self.actions:
            counts.append(f"{count(self.actions, 'action')} added")
        lines = [f"{self.path} ({self.format}): {', '.join(counts)}."]
        details = {"Conflict": self.conflicts, "Skipped": self.skipped, "Note": self.notes}
        for label, items in details.items():
            lines += [f"{label}: {item}" for item in items[:_MOST_DETAILS]]
            if len(items) > _MOST_DETAILS:
                lines.append(f"{label}: {len(items) - _MOST_DETAILS:,} more; --json lists all.")
        return [*lines, "This was a dry run: nothing was written."] if self.dry_run else lines
