"""A little of many conversations at once, for lists and for the headers of a page of hits."""

import contextlib
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from gardener_mcp.models import USER_ROLES
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.spellings import is_project
from gardener_mcp.store.retrieval.conversations import HAS_TAGS, Key
from gardener_mcp.store.retrieval.selection import Selection
from gardener_mcp.store.tables import ids
from gardener_mcp.store.tables.rows import to_json

_CLOSING_TURNS = 4
_MORE_THAN_A_NOD = 25
"""A turn of fewer characters is mostly a "yes" or a "go on"."""
_FIRST_THREAD = (
    "SELECT min(id) FROM threads INDEXED BY threads_by_session "
    "WHERE source = j.value ->> 0 AND session = j.value ->> 1"
)
_OPENINGS = (
    "SELECT (SELECT content FROM everything WHERE name = c.name), "
    "ifnull(u.content, ''), u.meta ->> 'occasion' FROM json_each(?) j "
    "LEFT JOIN conversations c ON c.source = j.value ->> 0 AND c.session = j.value ->> 1 "
    f"LEFT JOIN threads t ON t.id = ({_FIRST_THREAD}) "
    "LEFT JOIN everything u ON u.id = (SELECT id FROM everything "
    f"WHERE id >= t.id << {ids.POSITION_BITS} AND id < (t.id + 1) << {ids.POSITION_BITS} "
    f"AND role IN {USER_ROLES} ORDER BY id LIMIT 1) ORDER BY j.key"
)
_COMMANDS_AFTER = (
    "SELECT a.name, a.content, a.meta FROM everything t CROSS JOIN everything a "
    "INDEXED BY everything_by_time WHERE t.name = ? AND a.updated >= t.updated "
    "AND a.updated < strftime('%Y-%m-%dT%H:%M', t.updated, '+10 minutes') "
    f"AND {ids.range_sql('a.id', ids.ACTIONS)} "
    f"AND {ids.thread_sql('a.id')} = {ids.thread_sql('t.id')} "
    "AND a.turn_before = t.id AND a.meta ->> 'kind' = 'command' ORDER BY a.updated LIMIT ?"
)
_USERS_TURN_BESIDE = (
    "SELECT u.name, substr(u.content, 1, ?), u.id > t.id FROM everything t CROSS JOIN everything u "
    f"WHERE t.name = ? AND u.id IN (t.id - 1, t.id + 1) AND u.role IN {USER_ROLES} "
    f"AND length(u.content) >= {_MORE_THAN_A_NOD} ORDER BY u.id DESC"
)


class UsersTurn(NamedTuple):
    name: str
    text: str
    came_after: bool


class Opening(NamedTuple):
    """What a conversation's title is taken from."""

    title: str | None
    """The client's own."""
    first_words: str
    """The user's first turn."""
    occasion: str | None


class Run(NamedTuple):
    name: str
    command: str
    meta: dict[str, Any]


def openings(database: Database, keys: Iterable[Key]) -> list[Opening]:
    return [Opening(*row) for row in database.rows(_OPENINGS, (to_json(list(keys)),))]


def commands_after(database: Database, turn: str, most: int) -> list[Run]:
    """The first commands soon after the turn of this name, and before the next turn."""
    rows = database.rows(_COMMANDS_AFTER, (turn, most))
    return [Run(name, command, json.loads(meta)) for name, command, meta in rows]


def users_turn_beside(database: Database, turn: str, chars: int) -> UsersTurn | None:
    """The opening of what the user said right after the turn of this name, or else right before."""
    rows = database.rows(_USERS_TURN_BESIDE, (chars, turn))
    return UsersTurn(*rows[0]) if rows else None


def closing_turns(database: Database, selection: Selection, most: int) -> list[tuple[str, int]]:
    """For each of the latest conversations, the time of its last selected turn and a turn's id.

    That turn is the agent's longest among the last few, as a report is longer than a farewell.
    """
    tests = {
        "source IN (SELECT value FROM json_each(:sources))": selection.sources,
        f"(project IS NULL OR {is_project(selection.project)})": selection.narrowed,
        HAS_TAGS: selection.tags,
        "ended >= :since AND started < :before": True,
    }
    before = selection.before or "9999"
    bindings = {name: to_json(getattr(selection, name)) for name in ("sources", "tags")}
    bindings |= {"since": selection.since or "", "before": before}
    last_turns = (
        f"SELECT max(updated) OVER (), id FROM (SELECT updated, id, role, content FROM everything "
        "WHERE id BETWEEN ? AND ? AND +updated >= ? AND +updated < ? "
        f"AND id NOT IN (SELECT value FROM json_each(?)) ORDER BY id DESC LIMIT {_CLOSING_TURNS}) "
        f"ORDER BY role IN {USER_ROLES}, length(content) DESC, id DESC LIMIT 1"
    )
    selected = bindings["since"], before, to_json(selection.hidden_ids)
    closing: dict[Key, tuple[str, int]] = {}
    with database.read() as connection:
        threads: Any = connection.execute(
            "SELECT id, ended, source, session FROM threads t "
            f"WHERE {' AND '.join(test for test, applies in tests.items() if applies)} "
            "ORDER BY ended DESC, id DESC",
            bindings | {"project": selection.project},
        )
        with contextlib.closing(threads):
            for thread, ended, source, session in threads:
                if len(closing) >= most and sum(at > ended for at, _ in closing.values()) >= most:
                    break
                span, key = ids.in_thread(ids.TURNS, thread), Key(source, session)
                for turn in database.rows(last_turns, (span[0], span[-1], *selected)):
                    closing[key] = max(turn, closing.get(key, turn))
    return sorted(closing.values(), reverse=True)[:most]
