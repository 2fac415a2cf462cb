"""Finding a conversation by any of its names, and describing it."""

import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import cast

from gardener_mcp.base.checkouts import branch_at, checkout_of
from gardener_mcp.base.clock import from_stamp
from gardener_mcp.context import Context
from gardener_mcp.conversations.elsewhere import folder_in_clone
from gardener_mcp.conversations.values import Conversation
from gardener_mcp.describe import clip
from gardener_mcp.entries.reading import require_conversation
from gardener_mcp.models import ENDINGS, USER_ROLES, Ending
from gardener_mcp.policy.checks import check_text
from gardener_mcp.policy.secrets import mask_part
from gardener_mcp.store.retrieval import digests
from gardener_mcp.store.retrieval.conversations import Key, Row, Stored, ThreadRow
from gardener_mcp.store.tables import ids, observed

REACTIONS = ("correction", "answer", "aside")
"""The occasions on which the user's words are no request."""
_TITLE_CHARS = 80
_FIRST_TURNS = 6
_WORDS_OF_A_REQUEST = 3
_LONGEST_REQUEST_TO_GO_ON = 250
_GO_ON = re.compile(
    r"^\W*(?:please |bitte |mach )?(?:continue|carry on|go on|keep going|resume|take over|weiter)"
    r"(?: please| bitte| (?:with )?(?:the|its|that|this) work| where you stopped)?\W*$"
    r"|^Carry on the work of .* from the hand-over\b",  # As `continue` words it.
    re.IGNORECASE,
)
# "Stopped" needs a verb of going on: "find out where the import stopped" is a job of its own.
_WHERE_IT_LEFT_OFF = re.compile(
    r"\bwhere (?:\w+ ){1,3}left off\b"
    r"|\b(?:continue|carry on|go on|resume|take over|pick (?:\w+ )?up)\b"
    r".*\bwhere (?:\w+ ){1,3}stopped\b"
    r"|\bweiter(?:machen)?,? wo (?:\w+ ){1,3}aufgehört (?:hat|hast|haben)\b",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r".*:(?:\r?\n){1,2}#")
"""A line such as "Implement this plan:", and then a heading."""
_SHORT_NAMES = {"claude": "claude-code", "gemini": "gemini-cli"}
_CLIENT_CHARS = 200
_TITLE_CHARS_READ, _CHARS_READ = 500, 2_000
"""Of a text whose title is taken, and of one whose words are counted."""
_FIRST_UNSPACED_LETTER = "\u2e80"
# No transcript tells a killed client from a busy one, so only time can.
_STILL_ACTIVE = timedelta(minutes=2)


def projects_with_turns(context: Context) -> set[str]:
    context.require_observed()
    return observed.projects(context.store)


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
    name = transcript_author(check_text(client or "", "client", _CLIENT_CHARS).strip())
    return _SHORT_NAMES.get(name.lower(), name) or None


def described(context: Context, stored: Stored) -> Conversation:
    """A stored conversation as the value that callers get."""
    title, heading = stored.heading()
    last_row = stored.last_row()
    last_thread = stored.thread_of(last_row) if last_row else stored.threads[-1]
    ended = stored.ended
    device = stored.device_of(last_row) if last_row else None
    branch = heading.get("branch")
    if device:
        project, folder = last_thread.project, last_thread.cwd
        folder = folder_in_clone(context.caller, project, folder) if project else folder
        branch = branch or stored.sighting().branch or None
    else:
        folder = _last_folder(last_thread, last_row)
        branch = branch or _branch_from_checkout(folder, ended)
    return Conversation(
        name=stored.key.name,
        title=_as_title(title or _opening(stored)),
        client=last_thread.author,
        source=stored.key.source,
        session=stored.key.session,
        project=last_thread.project,
        folder=folder,
        branch=branch,
        started=min(thread.started for thread in stored.threads),
        ended=ended,
        turns=stored.count(ids.TURNS),
        actions=stored.count(ids.ACTIONS),
        ending=_ending(context, stored, heading.get("ending"), last_row),
        reason=heading.get("reason", ""),
        device=device,
    )


def ending_of(context: Context, stored: Stored) -> Ending:
    """How a conversation ended, without the cost of describing it."""
    return _ending(context, stored, stored.heading()[1].get("ending"), stored.last_row())


def titles(context: Context, keys: Collection[Key]) -> dict[Key, str]:
    """The title of each conversation. Most need no query of their own."""
    found = {}
    for key, opening in zip(keys, digests.openings(context.store.observed, keys), strict=True):
        is_request = _is_real_request(opening.first_words, opening.occasion)
        text = opening.title or (is_request and opening.first_words)
        found[key] = _as_title(text or _opening(Stored(context.store, key)))
    return found


def first_request(stored: Stored) -> Row | None:
    """The user's first turn that asks for something, as "hello" does not."""
    turns = stored.first(ids.TURNS, _FIRST_TURNS, by_user=True)
    real = (turn for turn in turns if _is_real_request(turn.text, turn.meta.get("occasion")))
    return next(real, turns[0] if turns else None)


def _is_real_request(text: str, occasion: str | None) -> bool:
    return occasion not in REACTIONS and has_words(text, _WORDS_OF_A_REQUEST)


def only_requests(turns: list[Row]) -> list[Row]:
    """The user's turns without corrections, answers and asides."""
    return [turn for turn in turns if turn.meta.get("occasion") not in REACTIONS]


def request_to_go_on(stored: Stored) -> Row | None:
    """The user's first turn, if it asks to carry on earlier work and does not say what that is."""
    for turn in stored.first(ids.TURNS, 1, by_user=True):
        is_short = len(turn.text) <= _LONGEST_REQUEST_TO_GO_ON
        if only_says_go_on(turn.text) or (is_short and _WHERE_IT_LEFT_OFF.search(turn.text)):
            return turn
    return None


def only_says_go_on(request: str) -> bool:
    return len(request) <= _LONGEST_REQUEST_TO_GO_ON and _GO_ON.search(request) is not None


def adds_an_instruction(request: str) -> bool:
    """Whether a request to go on says more, as in "…where it left off, but keep the API"."""
    phrase = _WHERE_IT_LEFT_OFF.search(request)
    return phrase is not None and has_words(request[phrase.end() :], _WORDS_OF_A_REQUEST)


def has_words(text: str, least: int) -> bool:
    """Whether a text has so many words. In scripts without spaces, two letters count as one."""
    opening = text[:_CHARS_READ]
    spaced = len(opening.split(maxsplit=least))
    if spaced >= least or opening.isascii():
        return spaced >= least
    return spaced + sum(letter >= _FIRST_UNSPACED_LETTER for letter in opening) // 2 >= least


def _opening(stored: Stored) -> str:
    """The first request, or the agent's first words if the user has none."""
    if request := first_request(stored):
        return request.text
    return "".join(turn.text for turn in stored.first(ids.TURNS, 1))


def _as_title(text: str) -> str:
    """A text's first line that says something, as the heading of an approved plan does."""
    opening = mask_part(text, 0, _TITLE_CHARS_READ)[:_TITLE_CHARS_READ]
    lines = [line.strip("# \t") for line in opening.splitlines() if line.strip("# \t")]
    has_lead_in = len(lines) > 1 and _LEAD_IN.match(text)
    return clip(lines[1] if has_lead_in else " ".join(lines), _TITLE_CHARS)


def _last_folder(thread: ThreadRow, last_row: Row | None) -> str | None:
    """The folder in which its last thread began, unless it has gone on to another worktree."""
    last = last_row.meta.get("cwd") if last_row else None
    if last and checkout_of(last) not in (None, checkout_of(thread.cwd or "")):
        return checkout_of(last)
    return thread.cwd


def _branch_from_checkout(folder: str | None, ended: str) -> str | None:
    """The branch on which a conversation ended, for clients that record none."""
    checkout = checkout_of(folder) if folder else None
    return branch_at(checkout, ended) if checkout else None


def _ending(context: Context, stored: Stored, recorded: object, last_row: Row | None) -> Ending:
    """The ending that its client recorded. Without one, a last reply counts as the end."""
    if recorded not in ENDINGS:
        has_reply = (
            last_row is not None and last_row.id in ids.TURNS and last_row.role not in USER_ROLES
        )
        recorded = "finished" if has_reply else "cut"
    if recorded == "cut" and abs(context.now() - _last_active(stored, last_row)) < _STILL_ACTIVE:
        return "active"
    return cast(Ending, recorded)


def _last_active(stored: Stored, last_row: Row | None) -> datetime:
    """When it last wrote, by this device's clock."""
    if last_row and stored.device_of(last_row):
        return datetime.fromtimestamp(stored.sighting().active, UTC)
    return from_stamp(stored.ended)
