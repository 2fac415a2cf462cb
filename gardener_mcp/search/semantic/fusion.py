"""Adds closeness in meaning to the keyword scores, where the owner has turned that on."""

import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gardener_mcp.context import Context
from gardener_mcp.errors import ConfigError, StoreError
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

_RELATED = 0.3
"""The least similarity that makes a hit without a word of the query."""
_MARGIN = 0.25
"""How far below the closest row such a hit may be."""
_FULL_PAGE, _LOOSELY_RELATED = 10, 0.18
"""Beside so many keyword hits this is enough: a row only competes for a place, and fills none."""

# A score gains the similarity above the floor, times these factors.
_FLOOR = 0.12
_TURN_GAIN, _NOTE_GAIN = 1.2, 1.8
_PREVIOUS_TURN, _NEXT_TURN = 0.2, 0.15

_CLOSEST, _LOOKED_AT = 60, 3_000
"""So many rows of a part are taken, of the closest so many that may pass the filters."""
_CATCH_UP_SECONDS = 2
_SMALL_BACKLOG = 64
_LANGUAGE_SAMPLE_CHARS = 200


def fuse(
    context: Context,
    parts: Sequence[Part],
    plan: Plan,
    candidates: Sequence[Candidate],
    hits: list[Candidate],
) -> tuple[list[Candidate], list[str]]:
    """The hits with those found by meaning, all rescored, and notices."""
    parts = [part for part in parts if part.kind in backlog.EMBEDDED]
    try:
        chosen = model.chosen(context.places.data_dir)
        if chosen is None or _is_exact(plan):
            return hits, []
        with backlog.vector_file(context) as database:
            notices = _embed_fresh(database, chosen, parts)
            topic = _topic(plan, candidates)
            compared = _compare(database, chosen, parts, topic)
    except (ConfigError, StoreError) as error:
        return hits, [f"Only keywords were searched: {switch.explain(error)}."]

    has_full_page = len(hits) >= _FULL_PAGE
    least = _LOOSELY_RELATED if has_full_page else _RELATED
    known = {(candidate.part.kind, candidate.facts.id): candidate for candidate in candidates}
    close: dict[Candidate, float] = {}
    for part, similarities in compared:
        for row, similarity in _closest(part, similarities, plan, least):
            close[known.get((part.kind, row.facts.id), row)] = similarity
    if close:
        closest = max(close, key=lambda row: close[row])
        if _is_foreign(chosen, topic, closest.facts.opening):
            return hits, ["Only keywords were searched: the model does not know this language."]
        if not has_full_page:
            close = {
                row: value for row, value in close.items() if value >= close[closest] - _MARGIN
            }

    fused = list(dict.fromkeys([*hits, *close]))
    for part, similarities in compared:
        _rescore([hit for hit in fused if hit.part.kind is part.kind], similarities, plan)
    if fused and not hits:
        notices.append("These hits are close in meaning, not in their words.")
    return fused, notices


def _is_exact(plan: Plan) -> bool:
    """Whether a query has only identifiers, numbers and quotations, which mean nothing else."""
    if plan.query.is_question:
        return False
    return all(
        term.literal or not term.text.replace(" ", "").isalpha() for term in plan.query.terms
    )


def _is_foreign(chosen: Model, query: str, closest: str) -> bool:
    """Whether the model knows the language of neither text. To it, all such texts look alike."""
    from gardener_mcp.search.semantic import embedder

    knows = embedder.load(chosen.weights, chosen.tokenizer).knows_language_of
    return not knows(query) and not knows(closest[:_LANGUAGE_SAMPLE_CHARS])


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


def _closest(
    part: Part, similarities: "Similarities", plan: Plan, least: float
) -> list[tuple[Candidate, float]]:
    """The closest rows that pass the filters, hold the quoted phrases and no negated word."""
    ids = similarities.closest(least, _LOOKED_AT)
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


def _rescore(hits: Sequence[Candidate], similarities: "Similarities", plan: Plan) -> None:
    """Add to each hit's score for its similarity and, for a turn, that of its neighbours."""
    by_id = similarities.of(hit.facts.id + step for hit in hits for step in (-1, 0, 1))

    def above_floor(row_id: int) -> float:
        return max(0.0, by_id.get(row_id, 0) - _FLOOR)

    for hit in hits:
        if hit.thread is not None and not hit.is_turn:
            continue  # Actions have no vectors.
        row_id = hit.facts.id
        by_id.setdefault(row_id, _RELATED)  # Not embedded yet, but it holds the words.
        if hit.part.kind is Kind.CONVERSATIONS:
            around = _PREVIOUS_TURN * above_floor(row_id - 1) + _NEXT_TURN * above_floor(row_id + 1)
            hit.score += _TURN_GAIN * answer_likeness(hit, plan) * (above_floor(row_id) + around)
        else:
            hit.score += _NOTE_GAIN * above_floor(row_id)
