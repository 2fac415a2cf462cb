"""The hint for a user's prompt."""

from collections.abc import Collection

from gardener_mcp.base.framing import frame
from gardener_mcp.context import Context
from gardener_mcp.hints.small_talk import is_small_talk
from gardener_mcp.hints.values import Hint
from gardener_mcp.search.engine import find


def hint_for_prompt(context: Context, prompt: str, already_told: Collection[str]) -> Hint | None:
    """A stored answer to this prompt, if there surely is one that has not been told yet."""
    project = context.caller.project
    if project is None or is_small_talk(prompt):
        return None
    hits = find(context, prompt, project=project, limit=1)
    if not hits or hits.is_absent or hits[0].score < 0.6 or hits[0].project != project:
        return None
    hit = hits[0]
    session = hit.meta.get("session")
    if hit.name in already_told or (session and session == context.caller.session):
        return None
    text = f"This may answer the prompt: {hit.name}\n{hit.snippet[:300]}"
    return Hint(frame(text), (hit.name,), (hit.name,))
