"""Identities that mean the same in every store, unlike a row's id or a revision's number.

Each is a hash of the thing and of what came before it, as in git. So two stores that migrate or
import the same history agree on it. The recipes are part of format 2: never change one.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

# The weight changes without an edit, and a task's notes count by their own identities.
_UNCOUNTED_META = ("weight", "faded", "log")
# The project is left out, because its path differs between machines.
_COUNTED_COLUMNS = ("name", "type", "author", "updated", "attachment", "content")


def of_revision(row: Mapping[str, Any], parents: str, last_note: str | None) -> str:
    """The identity of a written entry's revision, from its columns."""
    meta = json.loads(row["meta"])
    return _digest(
        parents,
        last_note,
        [row[column] for column in _COUNTED_COLUMNS],
        bool(row["pinned"]),
        json.loads(row["tags"]),
        {key: value for key, value in meta.items() if key not in _UNCOUNTED_META},
    )


def of_repetition(uid: str) -> str:
    """The identity of a revision that is exactly like one that was purged."""
    return _digest(uid)


def of_task_note(task: str, note: object, note_before: str | None) -> str:
    return _digest(task, note, note_before)


def conversation_name(source: str, session: str) -> str:
    return f"observed/{source}/conversation/{_digest(session)[:16]}"


def _digest(*values: object) -> str:
    text = json.dumps(values, sort_keys=True)
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()
