"""The three files, each with its tables of format 1 and the steps to later formats."""

from gardener_mcp.store.db import format_2
from gardener_mcp.store.db.steps import Layout, Step

_ENTRY = """
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    tags TEXT NOT NULL DEFAULT '[]',
    meta TEXT NOT NULL DEFAULT '{}',
    pinned INTEGER NOT NULL DEFAULT 0,
    project TEXT,
    author TEXT NOT NULL,
    by_agent INTEGER NOT NULL DEFAULT 0,
    source TEXT,
    revision INTEGER NOT NULL DEFAULT 1,
    created TEXT NOT NULL,
    updated TEXT NOT NULL,
    attachment TEXT,
    content TEXT NOT NULL
"""

# The index reads stored text, so it can be checked, rebuilt and deleted from exactly, whatever
# version of `searchable` wrote it. `search_body` is NULL where it would equal `content`.
_SEARCH_COLUMNS = "search_title TEXT, search_extra TEXT, search_body TEXT"

_COMMON = """
CREATE TABLE properties(key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
CREATE TABLE lexicon(opening TEXT PRIMARY KEY, words TEXT NOT NULL);
CREATE UNIQUE INDEX everything_by_name ON everything(name);
CREATE VIEW searchable AS
    SELECT id, search_title AS title, coalesce(search_body, content) AS body, search_extra AS extra
    FROM everything;
CREATE VIRTUAL TABLE everything_fts USING fts5(
    title, body, extra,
    content = 'searchable', content_rowid = 'id',
    tokenize = 'porter unicode61 remove_diacritics 2'
);
"""

_WRITTEN = f"""
CREATE TABLE everything(id INTEGER PRIMARY KEY AUTOINCREMENT, {_ENTRY}, {_SEARCH_COLUMNS});
{_COMMON}
"""

_USER_1 = f"""
{_WRITTEN}
CREATE INDEX everything_by_opening ON everything(type, substr(content, 1, 64));
CREATE INDEX everything_by_time ON everything(updated);
CREATE INDEX everything_by_project ON everything(project, type);

CREATE TABLE revisions({_ENTRY}, UNIQUE(name, revision));
CREATE TABLE trash(
    forgotten TEXT NOT NULL, forgotten_by TEXT NOT NULL, replaced_by TEXT, {_ENTRY}, UNIQUE(name)
);

-- Observed entries that must stay gone, by the SHA-256 of their name.
CREATE TABLE tombstones(digest TEXT PRIMARY KEY) WITHOUT ROWID;

-- A removed source keeps its row, because its entries stay and its id may not be taken over.
CREATE TABLE sources(
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    options TEXT NOT NULL,
    author TEXT NOT NULL,
    by_agent INTEGER NOT NULL,
    approved INTEGER NOT NULL DEFAULT 0,
    removed INTEGER NOT NULL DEFAULT 0
);

-- The last holder of each task. The claim is in force while `expires` and `process` say so.
CREATE TABLE claims(
    name TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    process TEXT NOT NULL,
    author TEXT NOT NULL,
    since TEXT NOT NULL,
    expires TEXT,
    predecessor TEXT
);

CREATE TABLE runs(
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    author TEXT NOT NULL,
    started TEXT NOT NULL,
    seconds REAL,
    outcome TEXT NOT NULL,
    input TEXT NOT NULL,
    output TEXT NOT NULL DEFAULT ''
);

-- Bytes by hash: in `blob_chunks`, or, if `external`, in the file blobs/<sha256>.
CREATE TABLE blobs(
    sha256 TEXT PRIMARY KEY, size INTEGER NOT NULL, external INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE blob_chunks(
    sha256 TEXT NOT NULL REFERENCES blobs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    UNIQUE(sha256, position)
);

-- Each shelf has a typed table shelf_<id>, whose rows refer to `everything`.
CREATE TABLE shelves(
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, columns TEXT NOT NULL
);
"""

_OBSERVED_PLACE = "role TEXT, file INTEGER, line INTEGER, signature TEXT"

_OBSERVED_1 = f"""
-- Notes and table rows have ids below 2^32. A turn's id is its thread's id << 16 | its position,
-- so a turn's conversation and neighbours follow from its id alone.
CREATE TABLE everything(id INTEGER PRIMARY KEY, {_OBSERVED_PLACE}, {_ENTRY}, {_SEARCH_COLUMNS});
{_COMMON}
CREATE INDEX everything_by_time ON everything(updated);
CREATE INDEX everything_tagged ON everything(tags) WHERE tags != '[]';
INSERT INTO everything_fts(everything_fts, rank) VALUES ('hashsize', 33554432);

CREATE TABLE trash(id INTEGER PRIMARY KEY, {_OBSERVED_PLACE}, {_ENTRY}, UNIQUE(name));

-- The turns of one conversation in one project; a very long one goes on in a further thread.
CREATE TABLE threads(
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL,
    session TEXT NOT NULL,
    project TEXT,
    cwd TEXT,
    author TEXT NOT NULL,
    length INTEGER NOT NULL,
    started TEXT NOT NULL,
    ended TEXT NOT NULL
);
INSERT INTO sqlite_sequence VALUES ('threads', 65535);
CREATE INDEX threads_by_session ON threads(source, session);
CREATE INDEX threads_by_project ON threads(project, ended);

-- A rewritten transcript gets a new row, so turns that it no longer holds show as gone.
CREATE TABLE files(
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL,
    path TEXT NOT NULL,
    gone INTEGER NOT NULL DEFAULT 0,
    signature TEXT,
    reading TEXT,
    turns INTEGER NOT NULL DEFAULT 0,
    skipped INTEGER NOT NULL DEFAULT 0,
    position TEXT
);
CREATE UNIQUE INDEX files_present ON files(source, path) WHERE NOT gone;

CREATE TABLE source_states(source TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID;
"""

# The index spends two bytes more on each word of a row that is not in its first column. With the
# body there it is a quarter smaller. Queries work with either order, so an old index may stay.
# `usermerge` lets the idle worker merge as few as two segments.
_BODY_FIRST = """
DROP TABLE everything_fts;
CREATE VIRTUAL TABLE everything_fts USING fts5(
    body, title, extra,
    content = 'searchable', content_rowid = 'id',
    tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO everything_fts(everything_fts, rank) VALUES ('hashsize', 33554432);
INSERT INTO everything_fts(everything_fts, rank) VALUES ('usermerge', 2);
"""

SHIPPED = Layout("gardener.db", 0x47524453, "normal", (Step(_WRITTEN),))
USER = Layout("user.db", 0x47524455, "full", (Step(_USER_1), format_2.USER))
OBSERVED = Layout(
    "observed.db",
    0x4752444F,
    "normal",
    (Step(_OBSERVED_1), format_2.OBSERVED),
    when_new=_BODY_FIRST,
    page_size=8192,  # Turns leave less of such a page empty, and a batch needs fewer writes.
)
