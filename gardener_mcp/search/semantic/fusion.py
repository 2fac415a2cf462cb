"""Adds closeness in meaning to the keyword scores, where the owner has turned that on."""

import heapq
import math
import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from gardener_mcp.context import Context
from gardener_mcp.errors import ConfigError, StoreError
from gardener_mcp.search import weights
from gardener_mcp.search.match.candidates import Candidate, literals
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.parse import speakers
from gardener_mcp.search.rank.relevance import answer_likeness
from gardener_mcp.search.semantic import backlog, model, switch
from gardener_mcp.search.semantic.model import Model
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.parts import Kind, Part, facts
from gardener_mcp.store.retrieval.patterns import Demand

if TYPE_CHECKING:
    from gardener_mcp.search.semantic.similarity import Similarities

_FULL_PAGE = 10
_CLOSEST, _LOOKED_AT = 60, 3_000
"""So many rows of a part are taken, of the closest so many that may pass the filters."""
_CATCH_UP_SECONDS = 2
_SMALL_BACKLOG = 64


class Fused(NamedTuple):
    """The hits by words and by meaning, all rescored."""

    hits: list[Candidate]
    notices: Sequence[str] = ()
    chosen: Model | None = None
    """The models, if meaning had a say."""
    is_clearly_close: bool = False
    """Whether a hit is closer to the query than chance would bring one."""


def fuse(
    context: Context,
    parts: Sequence[Part],
    plan: Plan,
    candidates: Sequence[Candidate],
    hits: list[Candidate],
) -> Fused:
    """Add the rows that are close in meaning to the hits, and closeness to every score."""
    parts = [part for part in parts if part.kind in backlog.EMBEDDED]
    try:
        chosen = model.chosen(context.places.data_dir)
        if chosen is None or _is_exact(plan):
            return Fused(hits)
        with backlog.vector_file(context) as database:
            notices = _embed_fresh(database, chosen, parts)
            topic = _topic(plan, candidates)
            compared = _compare(database, chosen, parts, topic)
    except (ConfigError, StoreError) as error:
        return Fused(hits, [f"Only keywords were searched: {switch.explain(error)}."])

    known = {(candidate.part.kind, candidate.facts.id): candidate for candidate in candidates}
    close: dict[Candidate, float] = {}
    is_clearly_close = False
    for part, similarities in compared:
        for found, similarity in _closest(part, similarities, plan):
            row = known.get((part.kind, found.facts.id), found)
            if not row.is_echo:
                close[row] = similarity
                is_clearly_close |= similarity >= _beyond_chance(len(similarities))
    if len(hits) < _FULL_PAGE:
        close = _worth_a_place(close)
    if close and _is_foreign(chosen, topic, max(close, key=close.__getitem__).facts.opening):
        return Fused(hits, ["Only keywords were searched: the model does not know this language."])

    fused = list(dict.fromkeys([*hits, *close]))
    gain = _gain(hits, plan)
    for part, similarities in compared:
        _rescore([hit for hit in fused if hit.part.kind is part.kind], similarities, plan, gain)
    if fused and not hits:
        notices.append("These hits are close in meaning, not in their words.")
    return Fused(fused, notices, chosen, is_clearly_close)


def _worth_a_place(close: dict[Candidate, float]) -> dict[Candidate, float]:
    """The closest row and those near it, if it is related. On a short page, any row is shown."""
    best = max(close.values(), default=0)
    if best < weights.RELATED:
        return {}
    return {
        row: value for row, value in close.items() if value >= best - weights.BEHIND_THE_CLOSEST
    }


def _beyond_chance(passages: int) -> float:
    """The similarity that the closest of so many unrelated passages seldom reaches."""
    by_chance = weights.CLOSE_BY_CHANCE * math.log(passages)
    return min(max(by_chance, weights.RELATED), weights.SURELY_RELATED)


def _gain(hits: Sequence[Candidate], plan: Plan) -> float:
    """What similarity counts for: the more, the more of the query the best hit lacks."""
    held = max((sum(hit.worth.values()) for hit in hits if not hit.is_echo), default=0)
    lacking = 1 - held / plan.full_worth if held else 1
    return max(weights.MEANING * lacking, weights.LEAST_MEANING)


def _is_exact(plan: Plan) -> bool:
    """Whether a query has only identifiers, numbers and quotations, which mean nothing else."""
    if plan.query.is_question:
        return False
    return all(
        term.literal or not term.text.replace(" ", "").isalpha() for term in plan.query.terms
    )


def _is_foreign(chosen: Model, query: str, closest: str) -> bool:
    """Whether the texts are in a language that the model lacks. To it, all such look alike."""
    from gardener_mcp.search.semantic import embedder

    network = embedder.load(chosen.weights, chosen.tokenizer)
    return not network.knows_language_of(f"{query} {closest}")


def _embed_fresh(database: Database, chosen: Model, parts: Sequence[Part]) -> list[str]:
    """Embed new entries for a moment, in case no server does. Returns a notice if some are left."""
    waiting = backlog.of_parts(parts, database, chosen)
    left = backlog.size(waiting)
    if left > _SMALL_BACKLOG:
        waiting = [(part, item) for part, item in waiting if part.kind is not Kind.CONVERSATIONS]
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    for count in backlog.embed(database, chosen, waiting):
        left -= count
        if time.monotonic() > deadline:
            break
    if not left:
        return []
    return [
        f"{left:,} entries were searched by keywords only; a running server or "
        f"{model.ENABLE} embeds them."
    ]


def _topic(plan: Plan, candidates: Sequence[Candidate]) -> str:
    """The query without negations, and without speakers, whose names would drown the rest."""
    text = plan.query.text
    for term in plan.query.negated:
        text = text.replace(f'-"{term.text}"', "").replace(f"-{term.text}", "")
    roles = [candidate.facts.role for candidate in candidates]
    for role in speakers.named_roles(plan.query, roles):
        text = re.sub(rf"\b{re.escape(role)}\b(?:['’]s)?", "", text, flags=re.IGNORECASE)
    return text.strip() or plan.query.text


def _compare(
    database: Database, chosen: Model, parts: Sequence[Part], text: str
) -> list[tuple[Part, "Similarities"]]:
    """Each part, with how close its rows are to a text."""
    from gardener_mcp.search.semantic import embedder, similarity

    query = embedder.load(chosen.weights, chosen.tokenizer).embed(text)
    return [
        (part, similarity.compare(database, chosen.edition, part.kind, query, chosen.baseline))
        for part in parts
    ]


def _closest(part: Part, similarities: "Similarities", plan: Plan) -> list[tuple[Candidate, float]]:
    """The closest rows that pass the filters, hold the quoted phrases and no negated word."""
    ids = similarities.closest(weights.LOOSELY_RELATED, _LOOKED_AT)
    if ids and plan.required:
        allowed = set(matching.matching_ids(part, Demand(plan.required), ids))
        ids = [row_id for row_id in ids if row_id in allowed]
    if ids and plan.negated:
        left_out = set(matching.matching_ids(part, Demand([plan.negated]), ids))
        ids = [row_id for row_id in ids if row_id not in left_out]
    rows = []
    for start in range(0, len(ids), _CLOSEST):
        rows += facts(part, ids[start : start + _CLOSEST], literals(plan))
        if len(rows) >= _CLOSEST:
            break
    found = [Candidate(part, row) for row in rows]
    by_id = similarities.of(row.id for row in rows)
    return [(candidate, by_id[candidate.facts.id]) for candidate in found]


def _rescore(
    hits: Sequence[Candidate], similarities: "Similarities", plan: Plan, gain: float
) -> None:
    """Add to each hit's score for its similarity and, for a turn, that of its neighbours."""
    by_id = similarities.of(hit.facts.id + step for hit in hits for step in (-1, 0, 1))
    gains = {}
    for hit in hits:
        row_id = hit.facts.id
        # A hit that is not embedded yet holds the words.
        own = max(0, by_id.get(row_id, weights.RELATED))
        if hit.thread is None:
            hit.score += gain * weights.NOTE * own
        elif hit.is_turn:
            around = sum(max(0, by_id.get(row_id + step, 0)) for step in (-1, 1))
            gains[hit] = gain * answer_likeness(hit, plan) * (own + weights.NEIGHBOUR * around)

    # Actions and titles have no vectors. They gain in proportion, as the best turns do.
    best_turns = heapq.nlargest(_FULL_PAGE, gains, key=lambda turn: turn.score)
    by_words = [turn for turn in best_turns if turn.score]
    share = sum(gains[turn] for turn in by_words) / (sum(turn.score for turn in by_words) or 1)
    most = max(gains.values(), default=0)
    for hit in hits:
        if hit.thread is not None:
            hit.score += gains.get(hit, min(share * hit.score, most))
