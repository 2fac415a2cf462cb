"""The words of a hint for a prompt: who said it and when, and the passage that answers."""

from collections.abc import Iterable, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from gardener_mcp.base import limits
from gardener_mcp.base.framing import FRAME_CHARS, frame
from gardener_mcp.context import Context
from gardener_mcp.conversations import lookup
from gardener_mcp.describe import asked, clip, escape_controls, on_device, result_of, titled
from gardener_mcp.hints.small_talk import is_small_talk
from gardener_mcp.hints.values import Hint
from gardener_mcp.models import USER_ROLES, Entry
from gardener_mcp.policy.secrets import mask
from gardener_mcp.search import snippets
from gardener_mcp.search.highlighting import Highlighter
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.parse.query import is_direct_question
from gardener_mcp.store.retrieval.conversations import Key, Row, Stored
from gardener_mcp.store.tables import ids

_KINDS_OF_NOTE = {"memory": "memo", "session": "session report", "knowledge": "note"}
_AUTHOR_CHARS, _TITLE_CHARS = 30, 60
_LEAST_FOR_A_QUOTE = 40
_TURNS_READ = 50
"""On either side of a row, to find its request and the end of the work on that."""


class _Quote(NamedTuple):
    label: str
    text: str
    """Not masked yet."""
    share: int = 1
    """Its claim on the room, beside those of the others."""


def of_note(note: Entry, plan: Plan) -> Hint:
    kind = _KINDS_OF_NOTE.get(note.type, note.type)
    heading = (
        f"A stored {kind} may bear on this prompt. It may be out of date.\n"
        f"{note.name} ({_author(note)}, {note.updated[:10]})"
    )
    text = _fitted(heading, [_Quote("", titled(note))], "`get` its name for more.", plan)
    return Hint(text, (note.name,), (note.name,))


def of_conversation(context: Context, key: Key, best: Entry, plan: Plan) -> Hint | None:
    """The hint for a conversation's best row; None if that only asks, and got no answer."""
    stored = Stored(context.store, key)
    row = stored.row(best.name) or lookup.first_request(stored)  # A heading is no row.
    quotes = _quotes(stored, row) if row else []
    if row is None or not quotes:
        return None
    title = clip(lookup.titles(context, [key])[key], _TITLE_CHARS)
    is_quoted_anyway = any(title.rstrip("…") in clip(quote.text, 200) for quote in quotes)
    heading = (
        "An earlier conversation may answer this prompt. It may be out of date.\n"
        f"{row.name} ({_author(best)}, {row.time[:10]}"
        + (")" if is_quoted_anyway else f', "{title}")')
    )
    footer = "`get` that name to read it with the turns around it."
    return Hint(_fitted(heading, quotes, footer, plan), (row.name,), (key.name, row.name))


def _author(entry: Entry) -> str:
    return clip(entry.author, _AUTHOR_CHARS) + on_device(entry.device)


def _quotes(stored: Stored, row: Row) -> list[_Quote]:
    """A row, and what must be read with it."""
    if row.meta.get("kind") == "error":
        return _error_and_remedy(stored, row)
    position = row.id if row.id in ids.TURNS else row.order[0] + 0.5
    earlier, later = stored.around(position, _TURNS_READ, _TURNS_READ)
    if _is_by_user(row):
        return _request_and_reply(row, _last_reply(dropwhile(_is_by_user, later)))
    requests = [
        _Quote("User: ", turn.text)
        for turn in earlier
        if _is_by_user(turn) and not is_small_talk(turn.text)
    ]
    if row.id in ids.TURNS:
        # A turn in the middle of the work may be overtaken by the one that tells the outcome.
        outcome = _last_reply(later)
        ending = [_Quote("In the end: ", outcome.text, 2)] if outcome else []
        return [*([] if ending else requests[-1:]), _Quote("Agent: ", row.text, 3), *ending]
    kind, result = row.meta["kind"], result_of(row.meta)
    label = result if kind == "edit" else f"{kind} ({result})" if result else kind
    return [*requests[-1:], _Quote(f"{label.capitalize()}: ", row.text, 3)]


def _request_and_reply(request: Row, reply: Row | None) -> list[_Quote]:
    """What the user said may itself be the answer, unless it is a question."""
    is_question = is_direct_question(request.text)
    said = _Quote("User: ", request.text + asked(request.meta), 1 if is_question else 3)
    if reply is None:
        return [] if is_question else [said]
    return [said, _Quote("Agent: ", reply.text, 3)]


def _is_by_user(turn: Row) -> bool:
    return turn.role in USER_ROLES


def _last_reply(later: Iterable[Row]) -> Row | None:
    """The agent's last turn before the user speaks again, unless that only leads into a step."""
    replies = takewhile(lambda turn: not _is_by_user(turn), later)
    statements = [turn for turn in replies if not turn.text.endswith(":")]
    return statements[-1] if statements else None


def _error_and_remedy(stored: Stored, error: Row) -> list[_Quote]:
    from gardener_mcp.conversations.remedies import remedy_for

    quotes = [_Quote("Error: ", error.text, 2)]
    if remedy := remedy_for(stored, error.name):
        said = remedy.explanation if remedy.is_explained_first else None
        file_names = [path.replace("\\", "/").rpartition("/")[2] for path in remedy.files]
        quotes += [
            _Quote("Agent: ", said.text if said else "", 2),
            _Quote("Then edited: ", ", ".join(file_names)),
            _Quote("Then ran: ", "; ".join(remedy.commands) if remedy.passed_as else ""),
            _Quote("Later passed: ", remedy.passed_as or ""),
        ]
    return [quote for quote in quotes if quote.text]


def _fitted(heading: str, quotes: Sequence[_Quote], footer: str, plan: Plan) -> str:
    """The framed text. What a short quote does not need of the room goes to the longer ones."""
    highlighter = Highlighter({weighed.term: weighed.full_worth for weighed in plan.weighed})
    heading = escape_controls(mask(heading).text)
    room = limits.HINT_CHARS - FRAME_CHARS - len(f"{heading}\n{footer}")
    shares = sum(quote.share for quote in quotes)
    lines = {}
    for quote in sorted(quotes, key=lambda quote: len(quote.text) / quote.share):
        width = room * quote.share // shares - len(f"{quote.label}\n")
        shares -= quote.share
        if width >= min(_LEAST_FOR_A_QUOTE, len(quote.text)):
            lines[quote] = quote.label + _passage(highlighter, quote.text, width)
            room -= len(f"{lines[quote]}\n")
    body = [lines[quote] for quote in quotes if quote in lines]
    return frame("\n".join([heading, *body, footer])[: limits.HINT_CHARS - FRAME_CHARS])


def _passage(highlighter: Highlighter, unmasked: str, width: int) -> str:
    """At most `width` characters of a text, where it has most of the query."""
    is_long = len(unmasked) > snippets.LONGEST_READ_WHOLE
    text = snippets.best_block(highlighter, unmasked) if is_long else mask(unmasked).text
    return clip(snippets.snippet(highlighter, text, width), width)
