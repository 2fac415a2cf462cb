"""Writing events in bulk."""

import pytest

from gardener_mcp.store.tables import turns
from gardener_mcp.store.tables.rows import to_json
from gardener_mcp.store.tables.transcript_files import FileState


@pytest.mark.parametrize(
    "details", [{}, {"exit_status": 2**70}, {"purpose": 'Größe "🌱"\\\n\x00\x7f\u2028'}]
)
def test_meta_is_written_as_everywhere_else(context, details):
    meta = {"kind": "command", **details}
    said = "2026-03-01T10:00:00.000Z"
    row = turns.EventRow("observed/chats/a", "action", "make", "one", said, None, None, 1, meta)
    batch = turns.FileBatch(FileState("one.jsonl", reading="1:0"), [row])
    turns.save_batch(context.store, "chats", "codex", [], [batch])
    assert context.store.observed.rows("SELECT meta FROM everything") == [(to_json(meta),)]
