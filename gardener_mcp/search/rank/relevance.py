"""How well each candidate's text answers the query, on one scale for notes and turns.

Both scores build on BM25: a term counts by its worth, each repetition adds less than the last
(*saturation*), and repetitions count for less in a longer text (*length effect*). A score of 1
stands for a turn that holds every word of the query.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.search.match.terms import Plan, WeighedTerm
from gardener_mcp.search.parse.periods import mentions_a_time
from gardener_mcp.search.rank.echoes import find_echoes
from gardener_mcp.store.retrieval.matching import Places
from gardener_mcp.store.retrieval.parts import Kind

# Lengths and distances are in words.
_IN_TITLE, _IN_EXTRA = 2.5, 0.8
"""What an occurrence there counts for, beside one in the body."""
_CLOSE, _CLOSE_GAIN = 3, 0.2
"""Neighbouring terms of the query that stand so close gain this share of their mean worth."""
_MOST_PLACES = 40
"""How many places of one term are looked at."""

_NOTE_SATURATION = 1.2
_NOTE_LENGTH_EFFECT, _USUAL_NOTE = 0.6, 100
_NOTE_PRESENCE = 0.55
"""The share of a term's worth that a note gets for holding it at all."""
_LONG_NOTE, _LONG_NOTE_EXPONENT = 800, 0.15
"""Beyond this length, that share slowly shrinks."""
_PASSAGE, _STRAY = 60, 0.7
"""A term outside a note's best passage of this length keeps this share."""
_BESIDE_A_TURN = {
    Kind.WRITTEN: 1.6,
    Kind.OBSERVED_NOTES: 1.55,
    Kind.SHIPPED: 1.1,
    Kind.HEADINGS: 1.3,
    Kind.ACTIONS: 1.0,
}
"""A note was written to be found, so it counts for more than a turn with the same words."""

_TURN_SATURATION = 1.0
_TURN_LENGTH_EFFECT = 0.4
# What a turn's words count for in itself, and in the turn so many places later.
_SHARES_ALONE = {0: 1.0}
_SHARES = _SHARES_ALONE | {1: 0.25, 2: 0.2, -1: 0.22, -2: 0.08}
_SHARES_OF_A_QUESTION = _SHARES | {1: 0.7}
_MOST_FREQUENCY_SHARED = 1.5
_COVERAGE_FROM_A_NEIGHBOUR = 0.5
_BEST_IN_THREAD = 0.4
"""Each turn gains this share of the best score in its thread."""

# Factors for how much a turn looks like an answer.
_FULL_TURN, _BREVITY_EXPONENT = 60, 0.12
_ASKS = 0.85
_TELLS_WHEN = 1.3
_ECHO = 0.25


def score_text(candidates: Sequence[Candidate], plan: Plan, now: datetime) -> None:
    """Set `coverage`, `answer_likeness` and `score` of each candidate."""
    turns = []
    for candidate in candidates:
        if candidate.part.kind is Kind.TURNS:
            turns.append(candidate)
        else:
            _score_note(candidate, plan)
    if turns:
        _score_turns(turns, plan, now)


def answer_likeness(turn: Candidate, plan: Plan) -> float:
    """How much a turn looks like an answer, whatever it is about."""
    words = turn.length or len(turn.facts.opening.split())
    likeness: float = min(1.0, (words + 1) / _FULL_TURN) ** _BREVITY_EXPONENT
    asks_when = plan.query.text.lower().startswith(("when ", "wann "))
    if asks_when and mentions_a_time(turn.facts.opening):
        likeness *= _TELLS_WHEN
    return likeness * _ASKS if turn.asks else likeness


def _score_note(note: Candidate, plan: Plan) -> None:
    """Score by BM25 with a floor, so that holding the terms matters more than repeating them."""
    stretch = 1 - _NOTE_LENGTH_EFFECT + _NOTE_LENGTH_EFFECT * note.length / _USUAL_NOTE
    floor = _NOTE_PRESENCE * min(1.0, _LONG_NOTE / (note.length + 1)) ** _LONG_NOTE_EXPONENT
    strays = _strays(note)
    total = _closeness(note, plan)
    for weighed, worth in note.worth.items():
        frequency = _frequency(note.places[weighed], stretch)
        share = floor + (1 - floor) * frequency / (frequency + _NOTE_SATURATION)
        total += worth * share * (_STRAY if weighed in strays else 1)
        note.coverage += worth
    note.score = _BESIDE_A_TURN[note.part.kind] * total / plan.full_worth


def _strays(note: Candidate) -> list[WeighedTerm]:
    """The terms that stand apart from the best passage. A long text holds most words somewhere."""
    in_body = {
        weighed: body for weighed, (title, body, _) in note.places.items() if body and not title
    }
    if note.length <= _PASSAGE or len(in_body) < 2:
        return []
    # The best passage is likely to lie around one of the two terms that occur least.
    rarest, next_rarest, *_ = sorted(in_body.values(), key=len)
    strays_by_passage = (
        [weighed for weighed, body in in_body.items() if not _is_near(middle, body, _PASSAGE // 2)]
        for middle in rarest[:_MOST_PLACES] + next_rarest[:_MOST_PLACES]
    )
    return min(strays_by_passage, key=lambda strays: sum(stray.full_worth for stray in strays))


def _score_turns(turns: list[Candidate], plan: Plan, now: datetime) -> None:
    """Score by BM25 over each turn and, more faintly, its neighbours; then add for its thread."""
    echoes, unanswered = find_echoes(turns, plan, now)
    frequencies = _frequencies_with_neighbours(turns, unanswered, plan)
    best_in_thread: dict[int, float] = defaultdict(float)
    best_own_coverage = 0.0
    for turn in turns:
        turn.coverage = sum(turn.worth.values())
        best_own_coverage = max(best_own_coverage, turn.coverage)
        turn.score = _closeness(turn, plan)
        for weighed, frequency in frequencies[turn.facts.id].items():
            turn.score += weighed.full_worth * frequency / (frequency + _TURN_SATURATION)
            if weighed not in turn.worth:
                turn.coverage += _COVERAGE_FROM_A_NEIGHBOUR * weighed.full_worth
        if turn not in unanswered:
            best_in_thread[turn.thread] = max(best_in_thread[turn.thread], turn.score)
    for turn in turns:
        turn.score += _BEST_IN_THREAD * best_in_thread[turn.thread]
        turn.answer_likeness = _ECHO if turn in echoes else answer_likeness(turn, plan)
        turn.score *= turn.answer_likeness
    # The best turn scores the largest share of the query that any turn holds.
    best_score = max(turn.score for turn in turns) or 1
    scale = best_own_coverage / plan.full_worth / best_score
    for turn in turns:
        turn.score *= scale


def _frequencies_with_neighbours(
    turns: list[Candidate], unshared: set[Candidate], plan: Plan
) -> dict[int, dict[WeighedTerm, float]]:
    """By a turn's id, how often each term occurs in it and, at a share, around it."""
    totals = plan.frequencies.totals[turns[0].part.database]
    usual_length = max(totals.body_words, 1) / max(totals.rows, 1)
    by_id: dict[int, dict[WeighedTerm, float]] = {
        turn.facts.id: defaultdict(float) for turn in turns
    }
    for turn in turns:
        if not turn.worth:
            continue
        if turn in unshared:
            shares = _SHARES_ALONE
        else:
            shares = _SHARES_OF_A_QUESTION if turn.asks else _SHARES
        stretch = 1 - _TURN_LENGTH_EFFECT + _TURN_LENGTH_EFFECT * turn.length / usual_length
        for weighed, worth in turn.worth.items():
            own = _frequency(turn.places[weighed], stretch) * worth / weighed.full_worth
            shared = min(own, _MOST_FREQUENCY_SHARED)
            for step, share in shares.items():
                receiver = turn.facts.id + step
                if receiver in by_id:
                    by_id[receiver][weighed] += share * (shared if step else own)
    return by_id


def _frequency(places: Places, stretch: float) -> float:
    """How often a term occurs in a row, whose length is `stretch` times the usual in effect."""
    title, body, extra = places
    # The extra text mostly spells the body's words again, so the two do not add up.
    return _IN_TITLE * len(title) + max(len(body), _IN_EXTRA * len(extra)) / stretch


def _closeness(candidate: Candidate, plan: Plan) -> float:
    """The gain for the query's neighbouring terms that stand together here too."""
    worth, places = candidate.worth, candidate.places
    if len(worth) < 2:
        return 0.0
    total = 0.0
    for first, second in itertools.pairwise(plan.weighed):
        if first in worth and second in worth and _stand_together(places[first], places[second]):
            total += worth[first] + worth[second]
    return _CLOSE_GAIN * total / 2


def _stand_together(first: Places, second: Places) -> bool:
    """Whether two terms are close somewhere in a row's title, body or extra text."""
    for ours, theirs in zip(first, second, strict=True):
        if ours and theirs:
            fewer, more = (ours, theirs) if len(ours) < len(theirs) else (theirs, ours)
            if any(_is_near(at, more, _CLOSE) for at in fewer[:_MOST_PLACES]):
                return True
    return False


def _is_near(at: int, positions: list[int], reach: int) -> bool:
    """Whether one of these sorted positions is within reach."""
    index = bisect.bisect_left(positions, at - reach)
    return index < len(positions) and positions[index] <= at + reach
