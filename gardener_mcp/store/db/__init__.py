"""One SQLite file: opening, locking, copying and migrating it."""
