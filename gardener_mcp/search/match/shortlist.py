"""The rows worth ranking, chosen without scoring every row that holds a common word."""

from collections import Counter
from collections.abc import Iterable

from gardener_mcp.search.match.terms import Plan, Sought
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.matching import Occurrences
from gardener_mcp.store.retrieval.parts import Kind, Part
from gardener_mcp.store.retrieval.patterns import Demand
from gardener_mcp.store.retrieval.selection import Favoured
from gardener_mcp.store.tables.observed import POSITION_BITS

_FEW_MATCHES = 400
_FETCHED = 128
_NOTES = 64
_SEEDS, _SEEDS_PER_THREAD = 48, 20
_NEIGHBOURS = range(-2, 3)
_CHEAP_ROWS, _CHEAP_SHARE = 2_000, 0.01
_EVERYWHERE = 4
"""A term in so many times the rows that are cheap to score says little about a neighbour."""
_TOO_MANY, _LATEST = 10_000, 5_000


class Shortlist:
    def __init__(self, part: Part, plan: Plan, favoured: Favoured) -> None:
        self._part, self._plan, self._favoured = part, plan, favoured
        counts = plan.frequencies.by_file[part.database]
        stored = {sought: [p for p in sought.worth if counts[p]] for sought in plan.sought}
        self._patterns = {sought: patterns for sought, patterns in stored.items() if patterns}
        self._sizes = {
            s: sum(counts[p] for p in patterns) for s, patterns in self._patterns.items()
        }
        self._cheap = max(_CHEAP_ROWS, _CHEAP_SHARE * plan.frequencies.totals[part.database][0])
        self._leaders: set[Sought] = set()
        self.can_match = any(counts[pattern] for sought in stored for pattern in sought.telling)
        self.is_partial = sum(self._sizes.values()) > _FEW_MATCHES
        self.notices: list[str] = []

    def occurrences(self) -> list[Occurrences]:
        """Where the terms stand in the best rows, and in the neighbours of the best turns."""
        terms = list(self._patterns)
        if not self.is_partial:
            return matching.occurrences(self._part, self._demand(terms), None)
        if self._part.kind is Kind.TURNS:
            among = {seed + step for seed in self._best_turns() for step in _NEIGHBOURS}
        else:
            among = set(self._best(self._part)[:_NOTES])
        most = _EVERYWHERE * self._cheap
        anchors = [s for s in terms if s in self._leaders or self._sizes[s] <= most]
        demand = self._demand(terms) if anchors == terms else self._demand(terms, anchors)
        return matching.occurrences(self._part, demand, among)

    def _demand(self, *groups: Iterable[Sought]) -> Demand:
        wanted = [
            list(dict.fromkeys(pattern for sought in group for pattern in self._patterns[sought]))
            for group in groups
        ]
        return Demand([*wanted, *self._plan.required], self._plan.negated)

    def _best_turns(self) -> list[int]:
        part, ids = self._latest() or (self._part, self._best(self._part))
        seeds: list[int] = []
        taken: Counter[int] = Counter()
        for _ in range(3):
            for row_id in ids:
                taken[row_id >> POSITION_BITS] += 1
                if taken[row_id >> POSITION_BITS] <= _SEEDS_PER_THREAD:
                    seeds.append(row_id)
            if len(seeds) >= _SEEDS or len(ids) < _FETCHED:
                break
            # A few conversations took all the places, so look past them.
            rest = part.selection._replace(hidden_threads=tuple(taken))
            ids = self._best(part._replace(selection=rest))
        return seeds[:_SEEDS]

    def _latest(self) -> tuple[Part, list[int]] | None:
        """One word in very many turns cannot tell them apart, so the latest are ranked first."""
        [sought, *others] = self._plan.sought
        if others or sought.rows <= _TOO_MANY or self._favoured.spans or self._favoured.sources:
            return None
        latest = self._part.selection._replace(latest_share=_LATEST / sought.rows)
        part = self._part._replace(selection=latest)
        ids = self._best(part)
        if len(ids) < _FETCHED:
            return None
        self.notices.append(
            f'"{sought.term.text}" is in about {sought.rows:,} entries, so the latest '
            "conversations come before older ones. Add a word to rank them all."
        )
        return part, ids

    def _best(self, part: Part) -> list[int]:
        """Ids by FTS5's own score. Rare terms lead; common ones are scored only in their rows.

        The next rarest lead in their turn only while the terms left could reach the first page.
        """
        scores: dict[int, float] = {}

        def look(*groups: list[Sought]) -> int:
            rows = matching.best(part, self._demand(*groups), self._favoured, _FETCHED)
            for score, row_id in rows:
                scores[row_id] = max(score, scores.get(row_id, 0))
            return len(rows)

        waiting = sorted(self._sizes, key=lambda sought: (not sought.telling, self._sizes[sought]))
        while waiting and waiting[0].telling:
            leaders, size = [waiting[0]], self._sizes[waiting[0]]
            for sought in waiting[1:]:
                if size + self._sizes[sought] <= self._cheap or self._plan.required:
                    leaders.append(sought)
                    size += self._sizes[sought]
            self._leaders.update(leaders)
            waiting = [sought for sought in waiting if sought not in leaders]
            if not waiting or look(leaders, waiting) < _SEEDS or size <= self._cheap:
                look(leaders)
            page = sorted(scores.values(), reverse=True)[:10]
            if len(scores) >= _SEEDS and page[-1] > sum(sought.mass for sought in waiting):
                break
        return sorted(scores, key=lambda row_id: (-scores[row_id], -row_id))
