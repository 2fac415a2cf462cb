"""The tables of format 2 in which a device keeps track of the shared folder."""

# What was taken into this file, by the id of the parcel or of the folder's file.
RECEIPTS = "CREATE TABLE device_receipts(tag INTEGER PRIMARY KEY);"

FOLDER = """
-- The devices that were heard or heard of. `taken` has the ranges of their files' numbers that
-- were taken in, and `last` is the highest number that anyone has spoken of.
CREATE TABLE devices(
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    joined TEXT NOT NULL,
    has_left INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    wrote TEXT,
    heard TEXT,
    last INTEGER NOT NULL,
    taken TEXT NOT NULL
) WITHOUT ROWID;

-- The folder's files as they were last seen, so that a round opens only those that changed.
CREATE TABLE device_files(
    path TEXT PRIMARY KEY,
    signature TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    release TEXT NOT NULL,
    id TEXT NOT NULL,
    device TEXT NOT NULL,
    serial INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    marks TEXT NOT NULL,
    holds_erased INTEGER NOT NULL
) WITHOUT ROWID;

-- The files that this store wrote. A row comes before its file, and outlasts it.
CREATE TABLE device_own_files(
    device TEXT NOT NULL,
    serial INTEGER NOT NULL,
    id TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    size INTEGER NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY(device, serial)
) WITHOUT ROWID;
CREATE INDEX device_own_files_in_use ON device_own_files(device, first) WHERE state != 'retired';

-- What a cargo took out of this device's files while an exclusion was in force.
CREATE TABLE device_debts(
    cargo TEXT NOT NULL,
    exclusion TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY(cargo, exclusion, digest)
) WITHOUT ROWID;

-- Why parts of a parcel were left out.
CREATE TABLE device_refusals(
    device TEXT NOT NULL, reason TEXT NOT NULL, PRIMARY KEY(device, reason)
) WITHOUT ROWID;
"""
