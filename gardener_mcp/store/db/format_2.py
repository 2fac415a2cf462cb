"""The steps from format 1 to format 2.

They use no code of the tables, which follows later formats. Release 1.0.0 does not look at the
version once it has a file open, so triggers refuse each of its writes that would not be whole.
"""

import json
from collections.abc import Iterator
from typing import Any

import apsw

from gardener_mcp.store.db import format_2_places, format_2_sharing, format_2_tallies, identity
from gardener_mcp.store.db.steps import Chore, Job, Step

_REFUSE = "SELECT RAISE(ABORT, 'A newer gardener-mcp has upgraded the store. Restart this one.')"

_USER_TABLES = f"""
-- `uid` names a revision in every store. `parents` has the uids of those that it was made from,
-- with spaces between them.
ALTER TABLE everything ADD COLUMN uid TEXT;
ALTER TABLE everything ADD COLUMN parents TEXT;
ALTER TABLE trash ADD COLUMN uid TEXT;
ALTER TABLE trash ADD COLUMN parents TEXT;

-- `changes` outlines what a revision changed; if NULL, that is its difference from the one before.
-- A row with an empty `uid` is no revision of anyone's: it shows the merge of its `parents`.
ALTER TABLE everything ADD COLUMN changes TEXT;
ALTER TABLE everything ADD COLUMN device TEXT;
ALTER TABLE everything ADD COLUMN conflict TEXT;
ALTER TABLE trash ADD COLUMN changes TEXT;
ALTER TABLE trash ADD COLUMN device TEXT;
ALTER TABLE trash ADD COLUMN conflict TEXT;
CREATE INDEX everything_in_conflict ON everything(name) WHERE conflict NOT NULL;

-- Where a global pin shows this text: 0 nowhere, 1 outside projects, 2 everywhere.
ALTER TABLE everything ADD COLUMN pin_reach INTEGER NOT NULL DEFAULT 0;
ALTER TABLE trash ADD COLUMN pin_reach INTEGER NOT NULL DEFAULT 0;

-- If a revision's text is the start of the next one's, `content` is NULL and `length` has the
-- number of its characters. So an append costs only what it adds.
ALTER TABLE revisions RENAME TO format_1_revisions;
CREATE TABLE revisions(
    uid TEXT NOT NULL,
    parents TEXT NOT NULL,
    changes TEXT,
    device TEXT,
    pin_reach INTEGER NOT NULL DEFAULT 0,
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    tags TEXT NOT NULL,
    meta TEXT NOT NULL,
    pinned INTEGER NOT NULL,
    project TEXT,
    author TEXT NOT NULL,
    by_agent INTEGER NOT NULL,
    source TEXT,
    revision INTEGER NOT NULL,
    created TEXT NOT NULL,
    updated TEXT NOT NULL,
    attachment TEXT,
    length INTEGER,
    content TEXT,
    UNIQUE(name, revision)
);

-- An item of a task's `meta.log`, as JSON. It belongs to the revisions from `added` until before
-- `removed`.
CREATE TABLE task_notes(
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL,
    name TEXT NOT NULL,
    added INTEGER NOT NULL,
    removed INTEGER,
    note TEXT NOT NULL
);
CREATE INDEX task_notes_by_name ON task_notes(name);

-- How often a revision was forgotten or restored, so that an odd count means forgotten.
CREATE TABLE forget_counts(
    name TEXT NOT NULL,
    uid TEXT NOT NULL,
    count INTEGER NOT NULL,
    forgotten TEXT NOT NULL,
    forgotten_by TEXT NOT NULL,
    replaced_by TEXT,
    PRIMARY KEY(name, uid)
) WITHOUT ROWID;

-- These three stay empty until the store shares. `store/tables/shared_entries.py` has the meanings.
CREATE TABLE unsent_entries(
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    uid TEXT NOT NULL,
    part TEXT NOT NULL,
    UNIQUE(name, uid, part)
);
CREATE TABLE purged_roots(id INTEGER PRIMARY KEY, uid TEXT NOT NULL UNIQUE);
CREATE TABLE link_roots(
    name TEXT NOT NULL, target TEXT NOT NULL, root TEXT NOT NULL, PRIMARY KEY(name, target, root)
) WITHOUT ROWID;

-- When and by whom an observed entry was forgotten.
CREATE TABLE forgettings(
    digest TEXT PRIMARY KEY REFERENCES tombstones ON DELETE CASCADE,
    forgotten TEXT NOT NULL,
    forgotten_by TEXT NOT NULL
) WITHOUT ROWID;

-- How forgetting and purging of conversations travel. `store/tables/burials.py` has the meanings.
CREATE TABLE burials(
    digest TEXT PRIMARY KEY,
    within TEXT,
    flips INTEGER NOT NULL,
    at TEXT NOT NULL,
    "by" TEXT NOT NULL,
    purged INTEGER NOT NULL,
    until INTEGER NOT NULL,
    unsent INTEGER NOT NULL,
    due INTEGER NOT NULL
) WITHOUT ROWID;

-- Files on this machine that follow their entries. `store/tables/kept_files.py` has the meanings.
CREATE TABLE kept_files(
    path BLOB PRIMARY KEY,
    name TEXT NOT NULL,
    filename TEXT NOT NULL,
    by_agent INTEGER NOT NULL,
    in_output INTEGER NOT NULL,
    is_mount INTEGER NOT NULL,
    version TEXT NOT NULL,
    rendered TEXT NOT NULL,
    written TEXT NOT NULL,
    problem TEXT
) WITHOUT ROWID;

-- With these, the brief reads only the rows that it shows.
CREATE INDEX everything_pinned ON everything(updated) WHERE pinned;
CREATE INDEX unfinished_tasks ON everything(
    project,
    json_extract(meta, '$.status'),
    json_extract(meta, '$.priority'),
    json_extract(meta, '$.due'),
    created
) WHERE type = 'task' AND json_extract(meta, '$.status') NOT IN ('done', 'cancelled');

-- The client's own id for the conversation that holds a claim, and for the one before.
ALTER TABLE claims ADD COLUMN session TEXT;
ALTER TABLE claims ADD COLUMN predecessor_session TEXT;

{format_2_places.TABLES}
CREATE TRIGGER entry_needs_uid BEFORE INSERT ON everything
    WHEN new.uid IS NULL BEGIN {_REFUSE}; END;
CREATE TRIGGER revision_needs_uid BEFORE INSERT ON revisions
    WHEN new.uid IS NULL BEGIN {_REFUSE}; END;
CREATE TRIGGER trash_needs_uid BEFORE INSERT ON trash
    WHEN new.uid IS NULL BEGIN {_REFUSE}; END;
"""

_ENTRY_TABLES = ("format_1_revisions", "everything", "trash")
_COLUMNS = (
    *("name", "type", "tags", "meta", "pinned", "project", "author", "by_agent", "source"),
    *("revision", "created", "updated", "attachment", "content"),
)
_NAMES = " UNION ".join(f"SELECT name FROM {table} WHERE name > ?1" for table in _ENTRY_TABLES)
_OUTSIDE_PROJECTS, _EVERYWHERE = 1, 2
_CLAUDE_DESKTOP = "claude-ai"
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _convert_entries(connection: apsw.Connection, after: str | None) -> Iterator[str]:
    """Give each entry's revisions their identities, and store its texts and notes only once."""
    name = after or ""
    while name := connection.execute(f"{_NAMES} ORDER BY 1 LIMIT 1", (name,)).get:
        _convert_history(connection, name)
        connection.execute("DELETE FROM format_1_revisions WHERE name = ?", (name,))
        yield name
    connection.execute(
        "DROP TABLE format_1_revisions; INSERT INTO forget_counts "
        "SELECT name, uid, 1, forgotten, forgotten_by, replaced_by FROM trash"
    )


def _convert_history(connection: apsw.Connection, name: str) -> None:
    """One revision at a time, oldest first, since a history can be larger than the memory."""
    versions = " UNION ALL ".join(
        f"SELECT revision, '{table}' FROM {table} WHERE name = ?1" for table in _ENTRY_TABLES
    )
    notes: list[tuple[str, object]] = []
    parent = ""
    earlier = None
    reach = _OUTSIDE_PROJECTS
    for revision, table in connection.execute(f"{versions} ORDER BY 1", (name,)).fetchall():
        this_row = f"name = :name AND revision = {revision}"
        sql = f"SELECT {', '.join(_COLUMNS)} FROM {table} WHERE {this_row}"
        row = dict(zip(_COLUMNS, connection.execute(sql, {"name": name}).get, strict=True))
        last_note = None
        if row["type"] == "task":
            notes = _move_notes_out(connection, row, notes)
            last_note = notes[-1][0] if notes else None
        row |= {"parents": parent, "uid": identity.of_revision(row, parent, last_note)}
        reach = _pin_reach(row, earlier, reach)
        if earlier:
            _insert_revision(connection, earlier, row["content"])
        if table == "format_1_revisions":
            earlier = row
        else:
            changes = f"uid = :uid, parents = :parents, meta = :meta, pin_reach = {reach}"
            connection.execute(f"UPDATE {table} SET {changes} WHERE {this_row}", row)
            earlier = None
        parent = row["uid"]
    if earlier:
        _insert_revision(connection, earlier, None)


def _pin_reach(row: dict[str, Any], earlier: dict[str, Any] | None, reach_before: int) -> int:
    """A revision's reach as a pin, by who wrote its text.

    Format 1 does not say where an agent worked, but Claude Desktop is never in a repository.
    """
    if earlier and earlier["created"] != row["created"]:
        earlier = None  # The name was forgotten, and then used anew.
    is_newly_pinned = row["pinned"] and not (earlier and earlier["pinned"])
    if is_newly_pinned and not row["by_agent"]:
        return _EVERYWHERE
    is_trusted = not row["by_agent"] or row["author"] == _CLAUDE_DESKTOP
    is_from_a_file = row["attachment"] != (earlier["attachment"] if earlier else None)
    writer = _EVERYWHERE if is_trusted and not is_from_a_file else _OUTSIDE_PROJECTS
    if earlier is None:
        return writer
    pairs = list(zip(_texts(earlier), _texts(row), strict=True))
    if all(old == new for old, new in pairs):
        return reach_before
    keeps_old_text = any(old and new.startswith(old) for old, new in pairs)
    return min(reach_before, writer) if keeps_old_text else writer


def _texts(row: dict[str, Any]) -> tuple[str, str]:
    return str(json.loads(row["meta"]).get("title", "")), row["content"]


def _insert_revision(connection: apsw.Connection, row: dict[str, Any], then: str | None) -> None:
    if then is not None and then.startswith(row["content"]):
        row = row | {"content": None, "length": len(row["content"])}
    marks = ", ".join(f":{column}" for column in row)
    connection.execute(f"INSERT INTO revisions({', '.join(row)}) VALUES ({marks})", row)


def _move_notes_out(
    connection: apsw.Connection, task: dict[str, Any], notes: list[tuple[str, object]]
) -> list[tuple[str, object]]:
    """Move the log out of a revision's meta. `notes` has the uid and value of each one so far."""
    meta = json.loads(task["meta"])
    has_log = isinstance(meta.get("log"), list) and meta["log"]
    log = meta.pop("log") if has_log else []
    task["meta"] = _to_json(meta)
    shared = 0
    while shared < min(len(log), len(notes)) and log[shared] == notes[shared][1]:
        shared += 1
    connection.executemany(
        "UPDATE task_notes SET removed = ? WHERE name = ? AND uid = ? AND removed IS NULL",
        [(task["revision"], task["name"], uid) for uid, _ in notes[shared:]],
    )
    notes = notes[:shared]
    for note in log[shared:]:
        uid = identity.of_task_note(task["name"], note, notes[-1][0] if notes else None)
        connection.execute(
            "INSERT INTO task_notes(uid, name, added, note) VALUES (?, ?, ?, ?)",
            (uid, task["name"], task["revision"], _to_json(note)),
        )
        notes.append((uid, note))
    return notes


IS_EDIT = "role = 'action' AND json_extract(meta, '$.kind') = 'edit'"
"""A query that is to use the index `edits_by_file_name` must repeat this, and `file_name_sql`."""


def file_name_sql(path: str) -> str:
    """SQL for the last part of a path of any system, in small letters."""
    slashed = f"replace({path}, '\\', '/')"
    folder = f"rtrim({slashed}, replace({slashed}, '/', ''))"
    return f"lower(substr({path}, length({folder}) + 1))"


_OBSERVED_TABLES = f"""
-- One session of one client. Its threads have the same source and session.
CREATE TABLE conversations(
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,
    session TEXT NOT NULL,
    -- Of one that ran on another device. `store/tables/sightings.py` has the meanings.
    head TEXT NOT NULL DEFAULT '',
    branch TEXT NOT NULL DEFAULT '',
    head_at TEXT NOT NULL DEFAULT '',
    arrived REAL NOT NULL DEFAULT 0,
    lag REAL NOT NULL DEFAULT 0,
    active REAL NOT NULL DEFAULT 0,
    UNIQUE(source, session)
);

-- Actions are rows of `everything` with ids of their own. Each names the turn that it follows.
ALTER TABLE everything ADD COLUMN turn_before INTEGER;
ALTER TABLE trash ADD COLUMN turn_before INTEGER;
ALTER TABLE threads ADD COLUMN actions INTEGER NOT NULL DEFAULT 0;
CREATE INDEX threads_by_time ON threads(ended);
CREATE INDEX actions_by_turn ON everything(turn_before) WHERE role = 'action';

-- A file has another path in each worktree and on each device, but the same name.
CREATE INDEX edits_by_file_name ON everything({file_name_sql("content")}) WHERE {IS_EDIT};

-- A transcript on another device, and the top of the checkout there. Its `source` goes on with `@`
-- and the device's name, so that no source here takes it for one of its own.
ALTER TABLE files ADD COLUMN device TEXT;
ALTER TABLE files ADD COLUMN top TEXT;

-- Empty unless the store has shared. `store/tables/shared_rows.py` has the meanings.
CREATE TABLE shared_rows(
    id INTEGER PRIMARY KEY,
    turn INTEGER,
    action INTEGER NOT NULL DEFAULT 0,
    clock INTEGER NOT NULL DEFAULT 0,
    reach TEXT NOT NULL DEFAULT '',
    state INTEGER NOT NULL
);
CREATE INDEX unsent_rows ON shared_rows(id) WHERE state > 0;

-- Every pass compares all files with this, and so need not read their long positions.
CREATE INDEX files_as_read ON files(source, gone, path, signature, reading);

-- The few files in which a reader has met a shape that it does not know.
CREATE INDEX files_misread ON files(source) WHERE json_extract(position, '$.lack') IS NOT NULL;

-- The few plans, summaries, corrections and answers among all the rows of a conversation.
CREATE INDEX everything_notable ON everything(id) WHERE meta != '{{}}'
    AND coalesce(json_extract(meta, '$.occasion'), json_extract(meta, '$.kind'))
    NOT IN ('command', 'error', 'edit');

-- Release 1.0.0 would index text with its weaker masking, and pass over actions. Each of its
-- batches saves a `reading` without a colon, or the property `last_note_id`.
UPDATE properties SET key = 'last_note' WHERE key = 'last_note_id';
CREATE TRIGGER notes_need_format_2 BEFORE INSERT ON properties
    WHEN new.key = 'last_note_id' BEGIN {_REFUSE}; END;
CREATE TRIGGER new_file_needs_format_2 BEFORE INSERT ON files
    WHEN NOT instr(new.reading, ':') BEGIN {_REFUSE}; END;
CREATE TRIGGER file_needs_format_2 BEFORE UPDATE OF reading ON files
    WHEN NOT instr(new.reading, ':') BEGIN {_REFUSE}; END;
"""


def _list_conversations(connection: apsw.Connection, after: int | None) -> Iterator[int]:
    sql = "SELECT id, source, session FROM threads WHERE id > ? ORDER BY id LIMIT 1"
    thread = after or 0
    while row := connection.execute(sql, (thread,)).get:
        thread, source, session = row
        connection.execute(
            "INSERT OR IGNORE INTO conversations(name, source, session) VALUES (?, ?, ?)",
            (identity.conversation_name(source, session), source, session),
        )
        yield thread


USER = Step(
    _USER_TABLES + format_2_sharing.FOLDER + format_2_sharing.RECEIPTS,
    then=Job(
        "converting entries",
        "SELECT (SELECT count(*) FROM everything) + (SELECT count(*) FROM trash)",
        _convert_entries,
    ),
    asks_for=(Chore.REINDEX_NOTES_AND_SCRIPTS,),
)
OBSERVED = Step(
    _OBSERVED_TABLES + format_2_sharing.RECEIPTS + format_2_tallies.TABLES,
    then=Job("listing conversations", "SELECT count(*) FROM threads", _list_conversations),
    asks_for=(Chore.MASK_AGAIN, Chore.REINDEX_NOTES_AND_SCRIPTS),
)
