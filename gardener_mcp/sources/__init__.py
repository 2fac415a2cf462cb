"""Read-only indexing of notes, tables and conversations that live elsewhere."""
