"""Reorders a question's best hits in conversations by how well they answer it."""

import heapq
import math

from gardener_mcp.context import Context
from gardener_mcp.errors import ConfigError
from gardener_mcp.search import weights
from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.semantic import model
from gardener_mcp.store.retrieval import vectors

_SEARCHED_CHARS, _PASSAGE_CHARS, _LEAD_IN_CHARS = 8_000, 500, 120
_STEM_CHARS = 5


def rerank(
    context: Context, chosen: model.Model | None, plan: Plan, hits: list[Candidate]
) -> list[str]:
    """Let the best hits in conversations swap their scores, so that notes keep their places.

    Notes and bare keywords are left alone: their order did not gain from it. Returns notices.
    """
    if not (chosen and chosen.reranker and plan.query.is_question):
        return []
    best = heapq.nlargest(weights.RERANKED, hits, key=lambda hit: hit.score)
    rows = [hit for hit in best if hit.thread is not None]
    if not rows:
        return []
    from gardener_mcp.search.semantic import reranker

    try:
        network = reranker.load(model.folder_of(context.places.data_dir))
    except ConfigError as error:
        return [f"The hits were not reranked: {error}."]
    question = plan.query.text
    if not network.knows_language_of(question):
        return []
    log_odds = {row: network.run((question, _passage(row, plan))).item() for row in rows}
    scores = [row.score for row in rows]
    rows.sort(key=lambda row: row.score * math.exp(weights.ANSWERING * log_odds[row]), reverse=True)
    for row, score in zip(rows, scores, strict=True):
        row.score = score
    return []


def _passage(row: Candidate, plan: Plan) -> str:
    """The stretch of a row with most of the query's words, after what led to the row."""
    text, lead_in = vectors.text_and_lead_in(
        row.part, row.facts.id, _SEARCHED_CHARS, _LEAD_IN_CHARS
    )
    stems = {weighed.term.text.lower()[:_STEM_CHARS] for weighed in plan.weighed}
    step = _PASSAGE_CHARS // 2
    stretches = [text[at : at + _PASSAGE_CHARS] for at in range(0, max(1, len(text) - step), step)]
    best = max(stretches, key=lambda stretch: sum(stem in stretch.lower() for stem in stems))
    return f"{lead_in}\n{best}"
