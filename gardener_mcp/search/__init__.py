"""Finding entries: one ranked search over the written, shipped and observed files."""
