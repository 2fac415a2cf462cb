"""How well each candidate's text answers the query, on one scale for notes and turns.

A score of 1 stands for a turn that holds every word of the query.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.search.match.terms import Plan, Sought
from gardener_mcp.search.parse.periods import mentions_a_time
from gardener_mcp.search.rank.echoes import find_echoes
from gardener_mcp.store.retrieval.matching import Places
from gardener_mcp.store.retrieval.parts import Kind

TITLE = 2.5
CLOSE_WORDS = 0.2

NOTE_SATURATION = 1.2
NOTE_LENGTH_EFFECT = 0.6
NOTE_PRESENCE = 0.55
"""The share of a term's worth that a note gets for holding it at all."""
USUAL_NOTE, LONG_NOTE = 100, 800
PASSAGE = 60
STRAY = 0.7
_MOST_PLACES = 40
PURPOSE = {Kind.WRITTEN: 1.6, Kind.OBSERVED_NOTES: 1.55, Kind.SHIPPED: 1.1}

TURN_SATURATION = 1.0
TURN_LENGTH_EFFECT = 0.4
CONTEXT = {1: 0.25, 2: 0.2, -1: 0.22, -2: 0.08}
"""What a turn's words are worth to the turn so many places later."""
ANSWER = 0.7
CONVERSATION = 0.4
FULL_TURN = 60
BREVITY = 0.12
ASKING = 0.85
TELLS_WHEN = 1.3
ECHO = 0.25


def score_text(candidates: Sequence[Candidate], plan: Plan, now: datetime) -> None:
    """Set `coverage` and `score` of each candidate."""
    _score_notes([c for c in candidates if c.part.kind is not Kind.TURNS], plan)
    _score_turns([c for c in candidates if c.part.kind is Kind.TURNS], plan, now)


def _frequency(places: Places, stretch: float) -> float:
    title, body, extra = places
    return TITLE * len(title) + max(len(body), 0.8 * len(extra)) / stretch


def _closeness(candidate: Candidate, plan: Plan) -> float:
    """The worth of the query's neighbouring words that stand together here too."""
    matches, total = candidate.matches, 0.0
    for first, second in itertools.pairwise(plan.sought) if len(matches) > 1 else ():
        if first in matches and second in matches:
            columns = zip(matches[first][1], matches[second][1], strict=True)
            if any(ours and theirs and _meet(ours, theirs, 3) for ours, theirs in columns):
                total += matches[first][0] + matches[second][0]
    return CLOSE_WORDS * total / 2


def _is_near(at: int, positions: list[int], reach: int) -> bool:
    index = bisect.bisect_left(positions, at - reach)
    return index < len(positions) and positions[index] <= at + reach


def _meet(ours: list[int], theirs: list[int], reach: int) -> bool:
    fewer, more = (ours, theirs) if len(ours) < len(theirs) else (theirs, ours)
    return any(_is_near(at, more, reach) for at in fewer[:_MOST_PLACES])


def _strays(note: Candidate) -> list[Sought]:
    """The terms that stand apart from the best passage. A long text holds most words somewhere."""
    in_body = {s: body for s, (_, (title, body, _)) in note.matches.items() if body and not title}
    if note.length <= PASSAGE or len(in_body) < 2:
        return []
    anchors = sorted(in_body.values(), key=len)[:2]
    choices = (
        [sought for sought, body in in_body.items() if not _is_near(at, body, PASSAGE // 2)]
        for positions in anchors
        for at in positions[:_MOST_PLACES]
    )
    return min(choices, key=lambda strays: sum(sought.mass for sought in strays))


def _score_notes(notes: list[Candidate], plan: Plan) -> None:
    """BM25 with a floor, so that holding the words matters more than repeating them."""
    for note in notes:
        stretch = 1 - NOTE_LENGTH_EFFECT + NOTE_LENGTH_EFFECT * note.length / USUAL_NOTE
        floor = NOTE_PRESENCE * min(1.0, LONG_NOTE / (note.length + 1)) ** 0.15
        total, strays = _closeness(note, plan), _strays(note)
        for sought, (worth, places) in note.matches.items():
            frequency = _frequency(places, stretch)
            share = floor + (1 - floor) * frequency / (frequency + NOTE_SATURATION)
            total += worth * share * (STRAY if sought in strays else 1)
            note.coverage += worth
        note.score = PURPOSE[note.part.kind] * total / plan.mass


def _score_turns(turns: list[Candidate], plan: Plan, now: datetime) -> None:
    """BM25 over each turn and, more faintly, its neighbours, raised by its conversation."""
    if not turns:
        return
    echoes, unanswered = find_echoes(turns, plan, now)
    heard = _with_context(turns, unanswered, plan)
    best_in_thread: dict[int, float] = defaultdict(float)
    best_coverage = 0.0
    for turn in turns:
        turn.score = _closeness(turn, plan)
        own = sum(worth for worth, _ in turn.matches.values())
        turn.coverage = own
        for sought, frequency in heard[turn.facts.id].items():
            turn.score += sought.mass * frequency / (frequency + TURN_SATURATION)
            turn.coverage += 0 if sought in turn.matches else sought.mass / 2
        best_coverage = max(best_coverage, own)
        if turn not in unanswered:
            best_in_thread[turn.thread] = max(best_in_thread[turn.thread], turn.score)
    for turn in turns:
        turn.score += CONVERSATION * best_in_thread[turn.thread]
        turn.form = ECHO if turn in echoes else form_of(turn, plan)
        turn.score *= turn.form
    scale = best_coverage / plan.mass / (max(turn.score for turn in turns) or 1)
    for turn in turns:
        turn.score *= scale


def form_of(turn: Candidate, plan: Plan) -> float:
    """How much a turn looks like an answer, whatever it is about."""
    words = turn.length or len(turn.facts.opening.split())
    form: float = min(1.0, (words + 1) / FULL_TURN) ** BREVITY
    asks_when = plan.query.text[:5].lower() in ("when ", "wann ")
    if asks_when and mentions_a_time(turn.facts.opening):
        form *= TELLS_WHEN
    return form * ASKING if turn.asks else form


def _with_context(
    turns: list[Candidate], muted: set[Candidate], plan: Plan
) -> dict[int, dict[Sought, float]]:
    """For each turn, how often each term occurs in it and around it."""
    rows, tokens = plan.frequencies.totals[turns[0].part.database]
    usual = max(tokens, 1) / max(rows, 1)
    heard: dict[int, dict[Sought, float]] = {turn.facts.id: defaultdict(float) for turn in turns}
    for turn in turns:
        if not turn.matches:
            continue
        shares = {0: 1.0}
        if turn not in muted:
            shares |= CONTEXT | ({1: ANSWER} if turn.asks else {})
        stretch = 1 - TURN_LENGTH_EFFECT + TURN_LENGTH_EFFECT * turn.length / usual
        said = [
            (sought, _frequency(places, stretch) * worth / sought.mass)
            for sought, (worth, places) in turn.matches.items()
        ]
        for step, share in shares.items():
            if (listener := heard.get(turn.facts.id + step)) is not None:
                for sought, frequency in said:
                    listener[sought] += share * (min(frequency, 1.5) if step else frequency)
    return heard
