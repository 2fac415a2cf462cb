"""The rows worth ranking, chosen without scoring every row that holds a common word.

With few matches, all are taken. With more, FTS5's own score chooses. Scoring costs time for each
row, so rare terms *lead*: only the rows that hold one of them are scored.
"""

from collections import Counter
from collections.abc import Iterable

from gardener_mcp.search.match.terms import Plan, WeighedTerm
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.matching import Occurrences
from gardener_mcp.store.retrieval.parts import Kind, Part
from gardener_mcp.store.retrieval.patterns import Demand, Pattern
from gardener_mcp.store.retrieval.selection import Favoured
from gardener_mcp.store.tables.ids import POSITION_BITS

_FEW_MATCHES = 400
_FETCHED = 128
"""How many rows one query to FTS5 returns."""
_FIRST_PAGE = 10
_BEST_NOTES = 64
_BEST_TURNS, _BEST_TURNS_PER_THREAD = 48, 20
_ROUNDS = 3
_NEIGHBOURS = range(-2, 3)
_CHEAP_ROWS, _CHEAP_SHARE = 2_000, 0.01
"""So many rows are cheap to score, or this share of the file if that is more."""
_EVERYWHERE = 4
"""A term in so many times the rows that are cheap to score says little about a neighbour."""
_TOO_MANY_FOR_ONE_WORD, _LATEST_MATCHES = 10_000, 5_000


class Shortlist:
    """The rows of one part that are worth ranking for a plan."""

    def __init__(self, part: Part, plan: Plan, favoured: Favoured) -> None:
        self._part, self._plan, self._favoured = part, plan, favoured
        counts = plan.frequencies.by_file[part.database]
        self._patterns: dict[WeighedTerm, list[Pattern]] = {}
        """The terms that this file holds, each with the forms that it holds."""
        self._rows: dict[WeighedTerm, int] = {}
        for weighed in plan.weighed:
            if patterns := [pattern for pattern in weighed.worth if counts[pattern]]:
                self._patterns[weighed] = patterns
                self._rows[weighed] = sum(counts[pattern] for pattern in patterns)
        file_rows = plan.frequencies.totals[part.database].rows
        self._cheap_rows = max(_CHEAP_ROWS, _CHEAP_SHARE * file_rows)
        self._have_led: set[WeighedTerm] = set()
        self.can_match = any(
            counts[pattern] for weighed in plan.weighed for pattern in weighed.telling
        )
        self.is_partial = sum(self._rows.values()) > _FEW_MATCHES
        self.notices: list[str] = []

    def occurrences(self) -> list[Occurrences]:
        """Where the terms stand in the best rows, and in the neighbours of the best turns."""
        terms = list(self._patterns)
        if not self.is_partial:
            return matching.occurrences(self._part, self._demand(terms))
        if self._part.kind is Kind.TURNS:
            among = {turn_id + step for turn_id in self._best_turns() for step in _NEIGHBOURS}
        else:
            among = set(self._best(self._part)[:_BEST_NOTES])
        most_rows = _EVERYWHERE * self._cheap_rows
        uncommon = [
            weighed
            for weighed in terms
            if weighed in self._have_led or self._rows[weighed] <= most_rows
        ]
        demand = self._demand(terms) if uncommon == terms else self._demand(terms, uncommon)
        return matching.occurrences(self._part, demand, among)

    def _demand(self, *groups: Iterable[WeighedTerm]) -> Demand:
        """A row must hold a term of each group, the required terms, and no negated one."""
        wanted = []
        for group in groups:
            patterns = [pattern for weighed in group for pattern in self._patterns[weighed]]
            wanted.append(list(dict.fromkeys(patterns)))
        return Demand([*wanted, *self._plan.required], self._plan.negated)

    def _best_turns(self) -> list[int]:
        """The ids of the best turns, but not too many of one thread."""
        part, ids = self._best_of_the_latest() or (self._part, self._best(self._part))
        best: list[int] = []
        per_thread: Counter[int] = Counter()
        for _ in range(_ROUNDS):
            for turn_id in ids:
                thread = turn_id >> POSITION_BITS
                per_thread[thread] += 1
                if per_thread[thread] <= _BEST_TURNS_PER_THREAD:
                    best.append(turn_id)
            if len(best) >= _BEST_TURNS or len(ids) < _FETCHED:
                break
            # A few threads took all the places, so look past them.
            rest = part.selection._replace(hidden_threads=tuple(per_thread))
            ids = self._best(part._replace(selection=rest))
        return best[:_BEST_TURNS]

    def _best_of_the_latest(self) -> tuple[Part, list[int]] | None:
        """For one very common word: the part with only its latest threads, and its best turns.

        Such a word cannot tell turns apart. None for any other query, or if those are too few.
        """
        [word, *others] = self._plan.weighed
        names_a_time_or_agent = self._favoured.spans or self._favoured.sources
        if others or word.rows <= _TOO_MANY_FOR_ONE_WORD or names_a_time_or_agent:
            return None
        latest = self._part.selection._replace(latest_share=_LATEST_MATCHES / word.rows)
        part = self._part._replace(selection=latest)
        ids = self._best(part)
        if len(ids) < _FETCHED:
            return None
        self.notices.append(
            f'"{word.term.text}" is in about {word.rows:,} entries, so the latest '
            "conversations come before older ones. Add a word to rank them all."
        )
        return part, ids

    def _best(self, part: Part) -> list[int]:
        """The ids of the best rows by FTS5's own score, best first.

        The rarest terms lead. The next rarest lead in their turn, for as long as a row with only
        the terms that are left could reach the first page.
        """
        scores: dict[int, float] = {}

        def score_rows_with(*groups: list[WeighedTerm]) -> int:
            rows = matching.best(part, self._demand(*groups), self._favoured, _FETCHED)
            for score, row_id in rows:
                scores[row_id] = max(score, scores.get(row_id, 0))
            return len(rows)

        waiting = sorted(self._rows, key=lambda weighed: (not weighed.telling, self._rows[weighed]))
        while waiting and waiting[0].telling:
            leaders, rows = self._next_leaders(waiting)
            self._have_led.update(leaders)
            waiting = [weighed for weighed in waiting if weighed not in leaders]
            with_other_terms = score_rows_with(leaders, waiting) if waiting else 0
            if with_other_terms < _BEST_TURNS or rows <= self._cheap_rows:
                score_rows_with(leaders)
            if len(scores) >= _BEST_TURNS:
                last_on_the_page = sorted(scores.values(), reverse=True)[_FIRST_PAGE - 1]
                if last_on_the_page > sum(weighed.full_worth for weighed in waiting):
                    break
        return sorted(scores, key=lambda row_id: (-scores[row_id], -row_id))

    def _next_leaders(self, waiting: list[WeighedTerm]) -> tuple[list[WeighedTerm], int]:
        """The first waiting term and those that are cheap to score with it, and their rows."""
        first, *others = waiting
        leaders, rows = [first], self._rows[first]
        for weighed in others:
            # A required term narrows the rows by itself.
            if rows + self._rows[weighed] <= self._cheap_rows or self._plan.required:
                leaders.append(weighed)
                rows += self._rows[weighed]
        return leaders, rows
