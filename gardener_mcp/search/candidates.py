"""The rows worth ranking, chosen without scoring every row that holds a common word."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from gardener_mcp.search.terms import Plan, Sought
from gardener_mcp.store import matching
from gardener_mcp.store.matching import Demand, Pattern, Places
from gardener_mcp.store.observed import POSITION_BITS
from gardener_mcp.store.selection import Facts, Favoured, Kind, Part, facts

REACH = 2
"""How many turns before and after a turn count as its context."""

_FEW_MATCHES = 400
_SEEDS = 80
_SEEDS_PER_THREAD = 25
_CHEAP_ROWS = 2_000
_CHEAP_SHARE = 0.01
_MOST_LITERALS = 8


@dataclass(eq=False, slots=True)
class Candidate:
    part: Part
    facts: Facts
    length: int = 0
    matches: dict[Sought, tuple[float, Places]] = field(default_factory=dict)
    """For each term that it holds, the worth of its best form there, and the places of that."""
    telling: int = 0
    """How many terms it holds that can make it a hit."""
    coverage: float = 0.0
    form: float = 1.0
    """How much it looks like an answer."""
    score: float = 0.0

    @property
    def thread(self) -> int:
        return self.facts.id >> POSITION_BITS

    @property
    def asks(self) -> bool:
        ending = self.facts.opening[-120:]
        return "?" in ending or "？" in ending


@dataclass
class Pool:
    candidates: list[Candidate] = field(default_factory=list)
    partial: list[Part] = field(default_factory=list)
    """The parts that have further matches."""


def literals(plan: Plan) -> list[str]:
    return [term.text for term in plan.query.terms if term.literal][:_MOST_LITERALS]


def gather(parts: Sequence[Part], plan: Plan, favoured: Favoured) -> Pool:
    pool = Pool()
    for part in parts:
        counts = plan.frequencies.by_file[part.database]
        here = {s: patterns for s in plan.sought if (patterns := [p for p in s.worth if counts[p]])}
        if not any(counts[pattern] for sought in here for pattern in sought.telling):
            continue
        among = None
        if sum(counts[pattern] for pattern in _flat(here.values())) > _FEW_MATCHES:
            pool.partial.append(part)
            among = _seeds(part, plan, here, favoured)
        demand = Demand([_flat(here.values()), *plan.required], plan.excluded)
        pool.candidates += _describe(part, plan, matching.occurrences(part, demand, among))
    return pool


def _flat(groups: Iterable[list[Pattern]]) -> list[Pattern]:
    return list(dict.fromkeys(pattern for group in groups for pattern in group))


def _describe(part: Part, plan: Plan, rows: list[matching.Occurrences]) -> list[Candidate]:
    ids = {row.id for row in rows}
    is_open_question = plan.query.is_question and not (plan.required or plan.excluded)
    if part.kind is Kind.TURNS and is_open_question:
        ids |= {row_id + 1 for row_id in ids}  # An answer need not repeat the question's words.
    found = {row.id: Candidate(part, row) for row in facts(part, sorted(ids), literals(plan))}
    meanings: dict[Pattern, list[Sought]] = {}
    for sought in plan.sought:
        for pattern in sought.worth:
            meanings.setdefault(pattern, []).append(sought)
    for row in rows:
        if candidate := found.get(row.id):
            candidate.length, matches, telling = row.length, candidate.matches, set()
            for pattern, places in row.places.items():
                for sought in meanings[pattern]:
                    if sought not in matches or sought.worth[pattern] > matches[sought][0]:
                        matches[sought] = sought.worth[pattern], places
                    if pattern in sought.telling:
                        telling.add(sought)
            candidate.telling = len(telling)
    return list(found.values())


def _seeds(
    part: Part, plan: Plan, here: dict[Sought, list[Pattern]], favoured: Favoured
) -> set[int]:
    """The ids of the best rows by FTS5's own score; for turns, with their neighbours."""
    ids = _best_ids(part, plan, here, favoured)
    if part.kind is not Kind.TURNS:
        return set(ids[: 2 * _SEEDS])
    seeds: list[int] = []
    taken: Counter[int] = Counter()
    for _ in range(3):
        for row_id in ids:
            taken[row_id >> POSITION_BITS] += 1
            if taken[row_id >> POSITION_BITS] <= _SEEDS_PER_THREAD:
                seeds.append(row_id)
        if len(seeds) >= _SEEDS or len(ids) < 2 * _SEEDS:
            break
        # A few conversations took all the places, so look past them.
        rest = part._replace(selection=part.selection._replace(hidden_threads=tuple(taken)))
        ids = _best_ids(rest, plan, here, favoured)
    return {seed + step for seed in seeds[:_SEEDS] for step in range(-REACH, REACH + 1)}


def _best_ids(
    part: Part, plan: Plan, here: dict[Sought, list[Pattern]], favoured: Favoured
) -> list[int]:
    """Rare terms lead, and common ones are scored only in the rows that those find.

    The next rarest terms lead in their turn only while the terms left could reach the first page.
    """
    counts = plan.frequencies.by_file[part.database]
    sizes = {sought: sum(counts[pattern] for pattern in here[sought]) for sought in here}
    cheap = max(_CHEAP_ROWS, _CHEAP_SHARE * plan.frequencies.totals[part.database][0])
    scores: dict[int, float] = {}

    def look(*groups: list[Sought]) -> int:
        wanted = [_flat(here[sought] for sought in group) for group in groups]
        demand = Demand([*wanted, *plan.required], plan.excluded)
        rows = matching.best(part, demand, favoured, 2 * _SEEDS)
        for score, row_id in rows:
            scores[row_id] = max(score, scores.get(row_id, 0))
        return len(rows)

    waiting = sorted(here, key=lambda sought: (not sought.telling, sizes[sought]))
    while waiting and waiting[0].telling:
        leaders: list[Sought] = []
        size = 0
        for sought in waiting:
            if not leaders or size + sizes[sought] <= cheap or plan.required:
                leaders.append(sought)
                size += sizes[sought]
        waiting = [sought for sought in waiting if sought not in leaders]
        if not waiting or look(leaders, waiting) < _SEEDS or size <= cheap:
            look(leaders)
        page = sorted(scores.values(), reverse=True)[:10]
        if len(scores) >= _SEEDS and page[-1] > sum(sought.mass for sought in waiting):
            break
    return sorted(scores, key=lambda row_id: (-scores[row_id], -row_id))
