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
from gardener_mcp.search.rank.relevance import form_of
from gardener_mcp.search.semantic import backlog, model, switch
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.retrieval import matching, vectors
from gardener_mcp.store.retrieval.parts import Kind, Part, facts
from gardener_mcp.store.retrieval.patterns import Demand

if TYPE_CHECKING:
    from gardener_mcp.search.semantic.similarity import Similarities

RELATED = 0.3
"""The least similarity that makes a hit without a word of the query."""
LOOSELY_RELATED = 0.18
MARGIN = 0.25
"""How far below the closest row such a hit may be."""
TURN_MEANING = 1.2
NOTE_MEANING = 1.8
PREVIOUS, NEXT = 0.2, 0.15
FLOOR = 0.12
_CLOSEST = 60
_LOOKED_AT = 3_000
_CATCH_UP_SECONDS = 2
_FEW_TURNS = 64


def fuse(
    context: Context,
    parts: Sequence[Part],
    plan: Plan,
    candidates: Sequence[Candidate],
    hits: list[Candidate],
) -> tuple[list[Candidate], list[str]]:
    """The hits with those found by meaning, all rescored, and what there is to say about it."""
    parts = [part for part in parts if part.kind is not Kind.SHIPPED]
    try:
        chosen = model.chosen(context.places.data_dir)
        if chosen is None or _is_exact(plan):
            return hits, []
        with vectors.opened(model.folder_of(context.places.data_dir)) as database:
            notices = _embed_fresh(database, chosen, parts)
            topic = _topic(plan, candidates)
            compared = _compare(database, chosen, parts, topic)
    except (ConfigError, StoreError) as error:
        return hits, [f"Only keywords were searched: {switch.explain(error)}."]
    known = {(candidate.part.kind, candidate.facts.id): candidate for candidate in candidates}
    # With a page of keyword hits, a looser row only competes for a place; it fills none.
    related = LOOSELY_RELATED if len(hits) >= 10 else RELATED
    close = {
        known.get((row.part.kind, row.facts.id), row): similarity
        for part, similarities in compared
        for row, similarity in _closest(part, similarities, plan, related)
    }
    if close and _is_foreign(chosen, topic, max(close, key=close.__getitem__).facts.opening):
        return hits, ["Only keywords were searched: the model does not know this language."]
    least = max(close.values(), default=0) - MARGIN if related == RELATED else 0
    fused = list(dict.fromkeys([*hits, *(row for row in close if close[row] >= least)]))
    for part, similarities in compared:
        _rescore([hit for hit in fused if hit.part.kind is part.kind], similarities)
    if fused and not hits:
        notices.append("These hits are close in meaning, not in their words.")
    return fused, notices


def _is_exact(plan: Plan) -> bool:
    """An identifier, a number or a quotation means itself and nothing like it."""
    return (
        all(term.literal or not term.text.replace(" ", "").isalpha() for term in plan.query.terms)
        and not plan.query.is_question
    )


def _is_foreign(chosen: model.Model, query: str, closest: str) -> bool:
    """To a model, all texts in a language that it does not know look alike."""
    from gardener_mcp.search.semantic import embedder

    reads = embedder.load(chosen.weights, chosen.tokenizer).reads
    return not reads(query) and not reads(closest[:200])


def _embed_fresh(database: Database, chosen: model.Model, parts: Sequence[Part]) -> list[str]:
    """What was just written must be found even if no server runs to embed it."""
    waiting = backlog.of_parts(parts, database, chosen)
    notes = [(part, item) for part, item in waiting if part.kind is not Kind.TURNS]
    left = backlog.size(waiting)
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    for count in backlog.embed(database, chosen, notes if left > _FEW_TURNS else waiting):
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
    """The query without exclusions, and without speakers, whose names would drown the rest."""
    text = plan.query.text
    for term in plan.query.negated:
        text = text.replace(f'-"{term.text}"', "").replace(f"-{term.text}", "")
    for role in speakers.named_roles(
        plan.query, (candidate.facts.role for candidate in candidates)
    ):
        text = re.sub(rf"\b{re.escape(role)}\b(?:['’]s)?", "", text, flags=re.IGNORECASE)
    return text.strip() or plan.query.text


def _compare(
    database: Database, chosen: model.Model, parts: Sequence[Part], text: str
) -> list[tuple[Part, "Similarities"]]:
    from gardener_mcp.search.semantic import embedder, similarity

    query = embedder.load(chosen.weights, chosen.tokenizer).embed(text)
    return [
        (part, similarity.compare(database, chosen.edition, part.kind, query, chosen.baseline))
        for part in parts
    ]


def _closest(
    part: Part, similarities: "Similarities", plan: Plan, least: float
) -> list[tuple[Candidate, float]]:
    """The closest rows that pass the filters, hold the quoted phrases and no excluded word."""
    ids = similarities.closest(least, _LOOKED_AT)
    if ids and plan.required:
        allowed = set(matching.matching_ids(part, Demand(plan.required), ids))
        ids = [row_id for row_id in ids if row_id in allowed]
    if ids and plan.negated:
        barred = set(matching.matching_ids(part, Demand([plan.negated]), ids))
        ids = [row_id for row_id in ids if row_id not in barred]
    rows = []
    for start in range(0, len(ids), _CLOSEST):
        rows += facts(part, ids[start : start + _CLOSEST], literals(plan))
        if len(rows) >= _CLOSEST:
            break
    values = similarities.of(row.id for row in rows)
    found = [Candidate(part, row) for row in rows]
    for candidate in found if part.kind is Kind.TURNS else ():
        candidate.form = form_of(candidate, plan)
    return [(candidate, values[candidate.facts.id]) for candidate in found]


def _rescore(hits: Sequence[Candidate], similarities: "Similarities") -> None:
    values = similarities.of(hit.facts.id + step for hit in hits for step in (-1, 0, 1))

    def closeness(row_id: int) -> float:
        return max(0.0, values.get(row_id, 0) - FLOOR)

    for hit in hits:
        row_id = hit.facts.id
        values.setdefault(row_id, RELATED)  # Not embedded yet, but it holds the words.
        if hit.part.kind is Kind.TURNS:
            around = PREVIOUS * closeness(row_id - 1) + NEXT * closeness(row_id + 1)
            hit.score += TURN_MEANING * hit.form * (closeness(row_id) + around)
        else:
            hit.score += NOTE_MEANING * closeness(row_id)
