"""The rows worth ranking, chosen without scoring every row that holds a common word.

With few matches, all are taken. With more, FTS5's own score chooses. Scoring costs time for each
row, so rare terms *lead*: only the rows that hold one of them are scored.

The numbers here trade time for completeness; those that decide the order are in `weights`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from gardener_mcp.search.match.terms import Plan, WeighedTerm
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.matching import Occurrences
from gardener_mcp.store.retrieval.parts import Part
from gardener_mcp.store.retrieval.patterns import Demand, Pattern
from gardener_mcp.store.retrieval.selection import Favoured
from gardener_mcp.store.tables import ids

REACH = 2
"""How many turns on either side of a turn are its neighbours."""
_FEW_MATCHES = 100
_BEST_NOTES, _BEST_OF_CONVERSATIONS, _MOST_OF_A_THREAD = 32, 40, 12
"""How many rows are chosen."""
_FIRST_PAGE = 10
_ROWS_OF_LEADERS = 300
"""Rare terms lead together while they have at most so many rows."""
_CHEAP_ROWS, _CHEAP_SHARE = 1_000, 0.0025
"""So many rows are cheap to score, or this share of the file if that is more."""
_EVERYWHERE = 4
"""A term in so many times that many rows is very common."""
_FETCHED, _ROUNDS = 128, 3
"""Of rows that are not cheap to score, so many are fetched at a time, and at most so often."""
_TOO_MANY_FOR_ONE_WORD, _LATEST_MATCHES = 10_000, 1_000


class Shortlist:
    """The rows of one part that are worth ranking for a plan."""

    def __init__(self, part: Part, plan: Plan, favoured: Favoured) -> None:
        self._part, self._plan, self._favoured = part, plan, favoured
        self._length = _BEST_OF_CONVERSATIONS if part.is_in_threads else _BEST_NOTES
        counts = plan.frequencies.by_file[part.database]
        self._patterns: dict[WeighedTerm, list[Pattern]] = {}
        """The terms that this file holds, each with its forms that do more than add to a score."""
        self._rows: dict[WeighedTerm, int] = {}
        for weighed in plan.weighed:
            if patterns := [form for form in weighed.telling or weighed.worth if counts[form]]:
                self._patterns[weighed] = patterns
                self._rows[weighed] = sum(counts[pattern] for pattern in patterns)
        file_rows = plan.frequencies.rows_by_file[part.database]
        self._cheap_rows = max(_CHEAP_ROWS, _CHEAP_SHARE * file_rows)
        self._very_common = {
            weighed for weighed, rows in self._rows.items() if rows > _EVERYWHERE * self._cheap_rows
        }
        looked_for = [
            term for term in plan.weighed if term.telling or term not in self._very_common
        ]
        forms = (form for weighed in looked_for for form in weighed.worth if counts[form])
        self.patterns = list(dict.fromkeys(forms))
        """What `occurrences` looks for. A vague word that is everywhere is not worth its pass."""
        self.can_match = any(weighed.telling for weighed in self._patterns)
        self.is_partial = sum(self._rows.values()) > _FEW_MATCHES
        self.notices: list[str] = []

    def occurrences(self) -> list[Occurrences]:
        """Where the patterns stand in the best rows, and in the neighbours of the best turns."""
        if not self.is_partial:
            return self._occurrences(self._patterns)
        best, leaders = self._best()
        among = set(best)
        if not self._part.is_in_threads:
            return self._occurrences(leaders, among) if among else []
        steps = range(-REACH, REACH + 1)
        among.update(row + step for row in best if row in ids.TURNS for step in steps)
        # A neighbour with only very common terms says little, and finding those takes a long pass.
        uncommon = [term for term in self._rows if term in leaders or term not in self._very_common]
        return self._occurrences(uncommon, among) if among else []

    def _occurrences(
        self, terms: Iterable[WeighedTerm], among: set[int] | None = None
    ) -> list[Occurrences]:
        """Where all patterns stand in the rows that hold one of these terms."""
        demand = self._demand(terms)
        if set(demand.groups[0]) == set(self.patterns):
            demand = self._demand()
        demand = demand._replace(groups=[self.patterns, *demand.groups])
        # The facts of a row are read only if it is selected.
        return matching.occurrences(self._part.unfiltered() if among else self._part, demand, among)

    def _best(self) -> tuple[list[int], list[WeighedTerm]]:
        """The ids of the best rows, and the terms that led.

        The rarest terms lead. The next rarest lead in their turn, for as long as a row with only
        the terms that are left could reach the first page.
        """
        scores: dict[int, float] = {}
        best: list[int] = []
        waiting = sorted(self._rows, key=lambda weighed: (not weighed.telling, self._rows[weighed]))
        while waiting and waiting[0].telling:
            leaders, rows = self._next_leaders(waiting)
            waiting = waiting[len(leaders) :]
            score = self._score_all if rows <= self._cheap_rows else self._score_best
            scores = score(leaders, waiting) | scores
            best = self._chosen(scores)
            could_be_reached = sum(weighed.full_worth for weighed in waiting)
            if len(best) >= _FIRST_PAGE and scores[best[_FIRST_PAGE - 1]] > could_be_reached:
                break
        return best, [weighed for weighed in self._rows if weighed not in waiting]

    def _next_leaders(self, waiting: list[WeighedTerm]) -> tuple[list[WeighedTerm], int]:
        """The first waiting term and those that lead with it, and their rows."""
        first, *others = waiting
        leaders, rows = [first], self._rows[first]
        for weighed in others:
            # A required term narrows the rows by itself.
            if rows + self._rows[weighed] > _ROWS_OF_LEADERS and not self._plan.required:
                break
            leaders.append(weighed)
            rows += self._rows[weighed]
        return leaders, rows

    def _score_all(self, leaders: list[WeighedTerm], others: list[WeighedTerm]) -> dict[int, float]:
        """A score for each row with a leader. Other telling terms just add their worth."""
        rows = matching.best(self._part, self._demand(leaders), self._favoured)
        gains: dict[int, float] = defaultdict(float)
        for weighed in [term for term in others if term.telling] if rows else ():
            for row_id in matching.matching_ids(
                self._part.unfiltered(), self._demand(leaders, [weighed])
            ):
                gains[row_id] += weighed.full_worth
        return {row_id: (score + gains.get(row_id, 0)) * factor for row_id, score, factor in rows}

    def _score_best(
        self, leaders: list[WeighedTerm], others: list[WeighedTerm]
    ) -> dict[int, float]:
        """Scores for the best of very many rows. Those with another term too are tried first."""
        scores = self._fetch(self._part, leaders, others) if others else self._latest(leaders)
        if len(self._chosen(scores)) < self._length:
            scores = self._fetch(self._part, leaders) | scores
        return scores

    def _latest(self, leaders: list[WeighedTerm]) -> dict[int, float]:
        """For a query of one very common word, the scores in the latest threads alone.

        Such a word cannot tell turns apart. Empty for any other query, or if those are too few.
        """
        [word, *others] = self._plan.weighed
        names_a_time_or_agent = self._favoured.spans or self._favoured.sources
        is_too_common = self._part.is_in_threads and word.rows > _TOO_MANY_FOR_ONE_WORD
        if others or names_a_time_or_agent or not is_too_common:
            return {}
        part = self._part.narrowed(latest_share=_LATEST_MATCHES / word.rows)
        scores = self._fetch(part, leaders)
        if len(self._chosen(scores)) < self._length:
            return {}
        self.notices.append(
            f'"{word.term.text}" is in about {word.rows:,} entries, so the latest '
            "conversations come before older ones. Add a word to rank them all."
        )
        return scores

    def _fetch(self, part: Part, *groups: list[WeighedTerm]) -> dict[int, float]:
        """The best scores of the rows that hold a term of each group."""
        scores: dict[int, float] = {}
        for _ in range(_ROUNDS):
            rows = matching.best(part, self._demand(*groups), self._favoured, _FETCHED)
            scores |= {row_id: score * factor for row_id, score, factor in rows}
            if len(rows) < _FETCHED or len(self._chosen(scores)) == self._length:
                break
            # A few threads took all the places, so look past them.
            part = part.narrowed(hidden_threads=tuple(set(map(ids.thread_of, scores))))
        return scores

    def _chosen(self, scores: dict[int, float]) -> list[int]:
        """The ids with the best scores, of equals the last; but not too many of one thread."""
        in_order = sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)
        if not self._part.is_in_threads or self._part.selection.threads:
            return in_order[: self._length]
        chosen = []
        per_thread: Counter[int] = Counter()
        for row_id in in_order:
            thread = ids.thread_of(row_id)
            per_thread[thread] += 1
            if per_thread[thread] <= _MOST_OF_A_THREAD:
                chosen.append(row_id)
                if len(chosen) == self._length:
                    break
        return chosen

    def _demand(self, *groups: Iterable[WeighedTerm]) -> Demand:
        """A row must hold a term of each group, the required terms, and no negated one."""
        return Demand([*map(self._patterns_of, groups), *self._plan.required], self._plan.negated)

    def _patterns_of(self, terms: Iterable[WeighedTerm]) -> list[Pattern]:
        return list(dict.fromkeys(pattern for term in terms for pattern in self._patterns[term]))
