"""The tallies agree with the rows, whatever was done to those."""

from collections import Counter
from datetime import UTC, datetime

import pytest

from gardener_mcp.store.tables import ids, observed, tallies
from gardener_mcp.store.upkeep.rescue import rescue_observed
from support import release_1
from support.browser import write_conversation
from support.doors import checkout, cli, write_config
from support.work import index_work


def counted(context):
    """How many notes and turns there are, once the tallies have proved to say the same."""
    database = context.store.observed
    sql = "SELECT id, updated, source, author FROM everything WHERE id < ?"
    expected = Counter(
        (row in ids.TURNS, tallies.quarter_of(time), source, author)
        for row, time, source, author in database.rows(sql, (ids.COUNTED.stop,))
    )
    assert {row[:4]: row[4] for row in database.rows("SELECT * FROM tallies")} == expected
    assert observed.count(context.store) == expected.total()
    return expected.total()


@pytest.mark.slow
def test_they_follow_every_change(context, garden, home):
    conversation = index_work(garden, home)
    assert counted(context) == 5
    chat, start = home / "work" / "chat.jsonl", datetime(2026, 3, 1, 23, 40, tzinfo=UTC)
    texts = [f"Remark {number}." for number in range(40)]
    write_conversation(chat, texts, start=start, cwd=checkout(home / "diary"))
    note = home / "note.md"
    note.write_text("A note.", encoding="utf-8")
    garden.observe_source_add("notes", "markdown_dir", path="~/*.md")
    garden.observe_sources()
    assert (counted(context), observed.count(context.store, "notes")) == (46, 1)
    note.write_text("A longer note.", encoding="utf-8")
    write_conversation(chat, ["Anew.", *texts], start=start, cwd=home / "diary")
    garden.observe_sources()
    assert counted(context) == 87
    garden.forget(conversation.name)
    assert counted(context) == 82
    garden.forget(conversation.name, undo=True)
    assert counted(context) == 87
    rescue_observed(context.store)
    assert counted(context) == 87
    write_config('exclude_projects = ["~/diary"]')
    garden.observe_sources()
    assert counted(context) == 6
    cli("purge", conversation.name, "--yes")
    assert counted(context) == 1


@pytest.mark.slow
def test_the_upgrade_counts_what_release_1_indexed(context, home, tmp_path):
    write_conversation(home / "chat.jsonl", ["Hello."] * 20)
    release_1.Release(tmp_path).python(
        "-c",
        "from gardener_mcp import Gardener\n"
        "with Gardener() as garden:\n"
        "    garden.observe_source_add('chats', 'agent_transcripts', path='~/*.jsonl')\n"
        "    garden.observe_sources()",
    )
    assert counted(context) == 20
