"""How many rows hold each form of a query's terms."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from gardener_mcp.search.parse.spellings import Term, Use
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.patterns import Pattern

FREQUENT = 2_000
"""A pattern in more rows than this is slow to count and to match."""
_WORTH_REMEMBERING, _MOST_REMEMBERED = 200, 10_000

_remembered: dict[tuple[Path, int, Pattern], int] = {}
"""The larger counts, by file and size class. They hardly move."""


class Frequencies:
    """Row counts over all searched files, because FTS5's own scores hold in one file only."""

    def __init__(self, databases: Iterable[Database], least_rows: int = 0) -> None:
        """A store with fewer than `least_rows` counts as that large."""
        self.by_file: dict[Database, dict[Pattern, int]] = {file: {} for file in databases}
        self.rows_by_file = {file: matching.row_count(file) for file in self.by_file}
        self.rows = max(sum(self.rows_by_file.values()), least_rows)
        self._overall: dict[Pattern, int] = {}

    def count(self, terms: Iterable[Term]) -> None:
        """Count those forms of the terms that are not counted yet."""
        patterns = (form.pattern for term in terms for form in term.forms)
        new = [pattern for pattern in dict.fromkeys(patterns) if pattern not in self._overall]
        if not new:
            return
        for file, counts in self.by_file.items():
            counts.update(_counts(file, self.rows_by_file[file], new))
        for pattern in new:
            self._overall[pattern] = sum(counts[pattern] for counts in self.by_file.values())

    def of(self, pattern: Pattern) -> int:
        """How many rows hold a counted pattern."""
        return self._overall[pattern]

    def of_term(self, term: Term, uses: Sequence[Use] = (Use.FULL, Use.SPARE)) -> int:
        """How many rows hold the most common of a counted term's forms with these uses."""
        return max((self.of(form.pattern) for form in term.forms if form.use in uses), default=0)

    def rarity(self, rows: int) -> float:
        """BM25's inverse document frequency for a word that so many rows hold."""
        return math.log(1 + (max(self.rows - rows, 0) + 0.5) / (rows + 0.5))


def _counts(file: Database, rows: int, patterns: list[Pattern]) -> dict[Pattern, int]:
    """How many of a file's rows hold each pattern. Large counts are kept until it grows by 1%."""
    size_class = int(100 * math.log1p(rows))
    counts = {pattern: _remembered.get((file.path, size_class, pattern), 0) for pattern in patterns}
    unknown = [pattern for pattern in patterns if not counts[pattern]]
    if len(_remembered) > _MOST_REMEMBERED:
        _remembered.clear()
    for pattern, count in zip(unknown, matching.counts(file, unknown), strict=True):
        counts[pattern] = count
        if count > _WORTH_REMEMBERING:
            _remembered[file.path, size_class, pattern] = count
    return counts
