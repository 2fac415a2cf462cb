"""Finding a conversation by any of its names, describing it, and listing the latest."""

import re
from datetime import timedelta
from typing import cast

from gardener_mcp.base.checkouts import branch_at, checkout_of
from gardener_mcp.base.clock import from_stamp
from gardener_mcp.context import Context
from gardener_mcp.conversations.values import Conversation
from gardener_mcp.describe import clip
from gardener_mcp.entries.reading import require_conversation
from gardener_mcp.models import ENDINGS, Ending
from gardener_mcp.policy.checks import check_number, check_text
from gardener_mcp.search.match.scope import selection_of
from gardener_mcp.search.parse.filters import Filters
from gardener_mcp.store.retrieval import conversations as stored_conversations
from gardener_mcp.store.retrieval.conversations import USER_ROLES, Key, Row, Stored
from gardener_mcp.store.tables import ids

MOST_LISTED = 1_000
_TITLE_CHARS = 80
_FIRST_TURNS = 6
_WORDS_OF_A_REQUEST = 3
_LONGEST_REQUEST_TO_GO_ON = 250
_GO_ON = re.compile(
    r"^\W*(?:please |bitte |mach )?(?:continue|carry on|go on|keep going|resume|take over|weiter)"
    r"(?: please| bitte| (?:with )?(?:the|its|that|this) work)?\W*$"
    r"|\bwhere (?:\w+ ){1,3}(?:left off|stopped)\b|\bfrom the hand-?over\b",
    re.IGNORECASE,
)
# No transcript tells a killed client from a busy one, so only time can.
_STILL_ACTIVE = timedelta(minutes=2)


def listing(
    context: Context,
    *,
    project: object = None,
    client: str | None = None,
    source: object = None,
    since: object = None,
    until: object = None,
    limit: int = 20,
    offset: int = 0,
) -> list[Conversation]:
    """The conversations that ended last. The project "global" means those outside any project."""
    context.require_observed()
    end = check_number(limit, "limit", 1, MOST_LISTED) + check_number(offset, "offset", 0)
    filters = Filters(source=source, project=project, since=since, until=until)
    with context.store.observed.read():
        keys = latest_keys(context, filters, end, client_name(client))
        return [described(context, Stored(context.store, key)) for key in keys[offset:]]


def projects_with_turns(context: Context) -> set[str]:
    context.require_observed()
    return stored_conversations.projects_with_turns(context.store)


def latest_keys(
    context: Context, filters: Filters, most: int, client: str | None = None
) -> list[Key]:
    selection = selection_of(context, filters)
    return stored_conversations.latest(
        context.store, selection, most, context.stamp(), client=client
    )


def get(context: Context, reference: str) -> Conversation:
    """The conversation with this name, this turn or action, or this session id."""
    with context.store.observed.read():
        return described(context, require_conversation(context, reference))


def first_folder(context: Context, reference: str) -> str | None:
    """The folder in which a conversation began."""
    with context.store.observed.read():
        return require_conversation(context, reference).threads[0].cwd


def transcript_author(client: str) -> str:
    """The name under which an MCP client's conversations are indexed."""
    return client.removesuffix("-mcp-client")


def client_name(client: object) -> str | None:
    """A `client` argument as an author of conversations. The names of the commands will do."""
    name = transcript_author(check_text(client or "", "client", 200).strip())
    return {"claude": "claude-code", "gemini": "gemini-cli"}.get(name.lower(), name) or None


def described(context: Context, stored: Stored) -> Conversation:
    title, heading = stored.heading()
    last_turn = next(iter(stored.last(ids.TURNS, 1)), None)
    last_thread = stored.thread_of(last_turn) if last_turn else stored.threads[-1]
    ended = max(thread.ended for thread in stored.threads)
    goal = None if title else first_request(stored)
    folder = _last_folder(stored, last_turn)
    return Conversation(
        name=stored.key.name,
        title=_as_title(goal.text if goal else title),
        client=last_thread.author,
        source=stored.key.source,
        session=stored.key.session,
        project=last_thread.project,
        folder=folder,
        branch=heading.get("branch") or _branch_from_checkout(folder, ended),
        started=min(thread.started for thread in stored.threads),
        ended=ended,
        turns=stored.count(ids.TURNS),
        actions=stored.count(ids.ACTIONS),
        ending=_ending(context, heading.get("ending"), last_turn, ended),
        reason=heading.get("reason", ""),
    )


def first_request(stored: Stored) -> Row | None:
    """The user's first turn that asks for something, as "hello" does not."""
    turns = stored.first(ids.TURNS, _FIRST_TURNS, by_user=True) or stored.first(ids.TURNS, 1)
    real = (turn for turn in turns if has_words(turn.text, _WORDS_OF_A_REQUEST))
    return next(real, turns[0] if turns else None)


def request_to_go_on(stored: Stored) -> Row | None:
    """The user's first turn, if it asks for no more than to carry on earlier work."""
    for turn in stored.first(ids.TURNS, 1, by_user=True):
        if len(turn.text) <= _LONGEST_REQUEST_TO_GO_ON and _GO_ON.search(turn.text):
            return turn
    return None


def has_words(text: str, least: int) -> bool:
    """Whether a text has so many words. Scripts without spaces have about one to two letters."""
    opening = text[:1_000]
    unspaced = sum(letter >= "\u2e80" for letter in opening) if not opening.isascii() else 0
    return len(opening.split()) + unspaced // 2 >= least


def _as_title(text: str) -> str:
    """A text's first line that says something, as the heading of an approved plan does."""
    lines = [line.strip("# \t") for line in text[:2_000].splitlines() if line.strip("# \t")]
    is_lead_in = len(lines) > 1 and lines[0].endswith(":") and "\n#" in text[: len(lines[0]) + 4]
    return clip(lines[1] if is_lead_in else " ".join(lines), _TITLE_CHARS)


def _last_folder(stored: Stored, last_turn: Row | None) -> str | None:
    """The folder in which its last thread began, unless it has gone on to another worktree."""
    thread = stored.thread_of(last_turn) if last_turn else stored.threads[-1]
    last = last_turn.meta.get("cwd") if last_turn else None
    if last and checkout_of(last) not in (None, checkout_of(thread.cwd or "")):
        return checkout_of(last)
    return thread.cwd


def _branch_from_checkout(folder: str | None, ended: str) -> str | None:
    """The branch on which a conversation ended, for clients that record none."""
    checkout = checkout_of(folder) if folder else None
    return branch_at(checkout, ended) if checkout else None


def _ending(context: Context, recorded: object, last_turn: Row | None, ended: str) -> Ending:
    """The ending that its client recorded. Without one, a last reply counts as the end."""
    if recorded not in ENDINGS:
        has_reply = last_turn is not None and last_turn.role not in USER_ROLES
        recorded = "finished" if has_reply else "cut"
    is_recent = abs(context.now() - from_stamp(ended)) < _STILL_ACTIVE
    return "active" if recorded == "cut" and is_recent else cast(Ending, recorded)
