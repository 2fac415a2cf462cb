"""The tables of format 2 with which devices share projects, files, claims and weights.

They are in `user.db`, and are empty in a store that does not share. A `digest` is the SHA-256 of
an entry's name: its row may come before the entry, and outlives a purge.
"""

_IS_SHARED_MEMORY = """
    new.type IN ('memory', 'lesson', 'session')
    AND EXISTS (SELECT 1 FROM properties WHERE key = 'shares_weights')
"""
_NOTE_UNWEIGHED = """
    INSERT INTO unweighed(name) SELECT new.name
    WHERE NOT EXISTS (SELECT 1 FROM unweighed WHERE name = new.name)
"""
_ATTACHMENT_INDEXES = "".join(
    f"CREATE INDEX {table}_by_attachment ON {table}(json_extract(attachment, '$.sha256')) "
    "WHERE attachment IS NOT NULL;"
    for table in ("everything", "revisions", "trash")
)

TABLES = f"""
-- What projects are known by on other devices. `store/tables/project_marks.py` has the meanings.
CREATE TABLE project_marks(
    id TEXT NOT NULL UNIQUE,
    remote TEXT,
    root TEXT,
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    seen_as TEXT NOT NULL,
    project TEXT,
    stamp TEXT,
    is_moved INTEGER NOT NULL
);

-- The pieces of stored files that the devices' folder has, and those of files that are not whole.
CREATE TABLE sent_pieces(
    sha256 TEXT NOT NULL REFERENCES blobs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    PRIMARY KEY(sha256, position)
) WITHOUT ROWID;
CREATE TABLE arrived_pieces(
    sha256 TEXT NOT NULL, position INTEGER NOT NULL, bytes BLOB NOT NULL, UNIQUE(sha256, position)
);
{_ATTACHMENT_INDEXES}

-- `turn` rises whenever a task changes hands, and so orders the claims of all devices.
ALTER TABLE claims ADD COLUMN turn INTEGER NOT NULL DEFAULT 0;
ALTER TABLE claims ADD COLUMN predecessor_device TEXT;

-- The latest claim on each task that was sent or heard. `store/tables/claims.py` has the meanings.
CREATE TABLE shared_claims(
    digest TEXT PRIMARY KEY,
    turn INTEGER NOT NULL,
    since TEXT NOT NULL,
    author TEXT NOT NULL,
    until TEXT,
    has_stopped INTEGER NOT NULL,
    session TEXT,
    device TEXT,
    lapses TEXT,
    unsent INTEGER NOT NULL
) WITHOUT ROWID;

-- How often memories faded each day, and the weights they fade from. See `entries/anchoring.py`.
CREATE TABLE fading_days(
    day TEXT PRIMARY KEY, steps INTEGER NOT NULL, time TEXT NOT NULL, unsent INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE anchors(
    digest TEXT NOT NULL,
    edition INTEGER NOT NULL,
    day TEXT NOT NULL,
    step INTEGER NOT NULL,
    weight REAL NOT NULL,
    unsent INTEGER NOT NULL,
    PRIMARY KEY(digest, day, step)
) WITHOUT ROWID;
CREATE INDEX unsent_anchors ON anchors(digest) WHERE unsent;

-- The memories whose row was written since their weight was last worked out.
CREATE TABLE unweighed(name TEXT PRIMARY KEY, is_unshared INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
CREATE TRIGGER new_memory_is_unweighed AFTER INSERT ON everything
    WHEN {_IS_SHARED_MEMORY} BEGIN {_NOTE_UNWEIGHED}; END;
CREATE TRIGGER changed_memory_is_unweighed AFTER UPDATE OF uid ON everything
    WHEN {_IS_SHARED_MEMORY} BEGIN {_NOTE_UNWEIGHED}; END;
CREATE TRIGGER forgotten_memory_is_unweighed AFTER INSERT ON trash
    WHEN {_IS_SHARED_MEMORY} BEGIN {_NOTE_UNWEIGHED}; END;
"""
