import contextlib
import itertools
import os
import random

import apsw
import pytest

from gardener_mcp.core import garden_over
from gardener_mcp.store.db.steps import Step
from gardener_mcp.store.tables import blobs
from gardener_mcp.store.upkeep import health
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from support import stores
from support.doors import RawServer, bytes_under, cli, write_config
from support.stores import contents, fill, garble_page, pages_of
from support.transcripts import run_sql

TURNS = 400
INDEX_FAULTS = {
    "emptied": "INSERT INTO everything_fts(everything_fts) VALUES ('delete-all')",
    "stray row": "INSERT INTO everything_fts(rowid, body) VALUES (999, 'stray')",
    "garbled": "UPDATE everything_fts_data SET block = x'ffffffffffffffffff' WHERE id > 1",
    "part dropped": "DROP TABLE everything_fts_config",
    "dropped": "DROP TABLE everything_fts",
    "bad page": None,
}


def faulty_files(context):
    return [fault.file for fault in health.check(context.store)]


def test_a_sound_or_absent_store_needs_nothing(context, home, data_dir):
    assert (health.check(context.store), health.repair(context.store)) == ([], [])
    assert not data_dir.exists()
    fill(context, home / "in")
    with stores.opened(data_dir) as writer, writer.store.user.write():
        assert (health.check(context.store), health.repair(context.store)) == ([], [])


@pytest.mark.parametrize("fault", INDEX_FAULTS)
def test_a_damaged_index_is_rebuilt_from_its_rows(context, home, data_dir, fault):
    garden = fill(context, home / "in")
    before = contents(context)
    context.store.close()
    for path in (data_dir / "user.db", data_dir / "observed.db"):
        if INDEX_FAULTS[fault]:
            run_sql(path, INDEX_FAULTS[fault])
        else:
            garble_page(path, pages_of(path, "everything_fts_data", "leaf")[0])

    assert ["search index" in fault.problem for fault in health.check(context.store)] == [True] * 2
    assert ["Rebuilt" in line for line in health.repair(context.store)] == [True] * 2
    assert health.check(context.store) == []
    assert contents(context) == before
    assert stores.name_of(garden, "Tuesdays") == "deploy"
    assert garden.find("invoice")[0].source == "chats"


@pytest.mark.slow
def test_doctor_finds_and_repairs(garden, data_dir):
    garden.put("note", "A quokka")
    run_sql(data_dir / "user.db", INDEX_FAULTS["emptied"])
    assert "doctor --repair" in cli("doctor", code=1).stdout
    assert "Rebuilt the search index" in cli("doctor", "--repair").stdout
    assert stores.name_of(garden, "quokka") == "note"


@pytest.mark.parametrize("junk", [b"", b"junk" * 2000], ids=["empty", "junk"])
def test_the_shipped_file_is_built_again(context, garden, data_dir, junk):
    (data_dir / "gardener.db").write_bytes(junk)
    assert faulty_files(context) == ["gardener.db"]
    assert health.repair(context.store) == ["Built gardener.db again."]
    assert garden.get("shell").type == "tool"


@pytest.fixture
def chats(context, home, data_dir):
    """Turns whose transcript is gone, some of them longer than a page."""
    texts = [f"turn{n} " + "filler " * (2000 if n % 50 == 7 else 20) for n in range(TURNS)]
    path = stores.conversation(home / "chats", texts)
    garden = garden_over(context)
    stores.index_chats(garden, home / "chats")
    garden.forget(stores.name_of(garden, "turn3"))
    before = contents(context)
    context.store.close()
    path.rename(home / "away")
    return before


def spoil(path, fault):
    if fault == "header":
        garble_page(path, 1)
    elif fault == "cut short":
        os.truncate(path, pages_of(path, "everything", "leaf")[-2] * stores.page_size(path))
    elif fault == "text":
        path.write_bytes(path.read_bytes().replace(b"turn5 filler", b"turn5 \xa5iller"))
    else:
        table, kind = fault.split()
        garble_page(path, pages_of(path, table, kind)[-1])


@pytest.mark.parametrize("fault", ["header", "everything internal"])
def test_what_sqlite_cannot_reach_is_kept_and_the_way_to_it_is_named(
    context, chats, data_dir, fault
):
    spoil(data_dir / "observed.db", fault)
    damaged = (data_dir / "observed.db").read_bytes()
    assert faulty_files(context) == ["observed.db"]
    assert "sqlite3 observed.db.damaged-1 .recover" in health.repair(context.store)[0]
    assert health.check(context.store) == []
    assert (data_dir / "observed.db.damaged-1").read_bytes()[100:] == damaged[100:]


def test_all_rows_are_rescued_when_only_an_index_of_them_is_lost(context, chats, data_dir):
    spoil(data_dir / "observed.db", "everything_by_name leaf")
    assert f"Rescued {TURNS - 1} entries" in health.repair(context.store)[0]
    assert health.check(context.store) == []
    assert contents(context) == chats


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_every_row_on_a_whole_page_is_rescued_after_a_column_was_added(
    garden, home, data_dir, monkeypatch, seed
):
    chance = random.Random(seed)
    for number in range(30):
        texts = [f"turn {number} {n} " + "filler " * 30 for n in range(chance.randint(1, 60))]
        stores.conversation(home / "chats", texts, session=f"chat{number}", first=number * 100)
    stores.index_chats(garden, home / "chats")
    garden.close()
    path = data_dir / "observed.db"
    add_column = Step("ALTER TABLE everything ADD COLUMN added TEXT DEFAULT 'new'")
    stores.later_release(monkeypatch, "OBSERVED", add_column)
    with stores.opened(data_dir) as later:
        later.store.upgrade()

    rows = iter(stores.query(path, "SELECT id, content, added FROM everything ORDER BY id"))
    leaves = "SELECT pageno, ncell FROM dbstat WHERE name = 'everything' AND pagetype = 'leaf'"
    pages = {page: list(itertools.islice(rows, size)) for page, size in stores.query(path, leaves)}
    for page in chance.sample(sorted(pages), len(pages) // 3):
        garble_page(path, page)
        del pages[page]
    with stores.opened(data_dir) as later:
        health.repair(later.store)
        assert health.check(later.store) == []
    rescued = stores.query(path, "SELECT id, content, added FROM everything ORDER BY id")
    assert rescued == [row for rows in pages.values() for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", ["everything leaf", "cut short", "threads leaf", "files leaf", "text"]
)
def test_a_rescue_keeps_the_rest_and_the_source_fills_the_gap(
    context, chats, home, data_dir, fault
):
    spoil(data_dir / "observed.db", fault)
    health.repair(context.store)
    assert health.check(context.store) == []
    rescued = contents(context)
    assert len(rescued) > TURNS - 20
    assert all(item["content"] == chats[name]["content"] for name, item in rescued.items())

    (home / "away").rename(home / "chats" / "garden.jsonl")
    garden = garden_over(context)
    garden.observe_sources()
    assert garden.observe_source_list()["chats"].entries == TURNS - 1


def test_rows_that_were_only_in_the_log_are_rescued(context, garden, home, data_dir):
    context.store.observed.open()
    path = data_dir / "observed.db"
    [lost_page] = pages_of(path, "everything_tagged", "leaf")
    with contextlib.closing(apsw.Connection(str(path))) as holder:
        holder.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        holder.pragma("user_version")
        stores.conversation(home / "chats", ["Only in the log."])
        stores.index_chats(garden_over(context), home / "chats")
        context.store.close()
    garble_page(path, lost_page)
    assert "Rescued 1 " in health.repair(context.store)[0]
    assert garden.find("log", source="chats")[0].content == "Only in the log."


@pytest.mark.slow
def test_a_running_server_follows_the_rescue(context, chats, data_dir):
    spoil(data_dir / "observed.db", "threads leaf")
    with RawServer() as server:
        assert "turn120 filler" not in server.call("find", query="turn120")
        health.repair(context.store)
        assert "turn120 filler" in server.call("find", query="turn120")


@pytest.mark.parametrize("fault", ["header", "everything leaf", "cut short"])
def test_a_damaged_user_file_is_never_overwritten(context, data_dir, fault):
    for number in range(20):
        garden_over(context).put(f"note-{number}", "words " * 200)
    context.store.close()
    spoil(data_dir / "user.db", fault)
    damaged = (data_dir / "user.db").read_bytes()
    [found] = health.check(context.store)
    assert (found.file, "restore a backup" in found.remedy) == ("user.db", True)
    assert health.repair(context.store) == []
    context.store.close()
    assert (data_dir / "user.db").read_bytes() == damaged


@pytest.mark.parametrize("pragma", ["application_id = 7", "user_version = 99"])
def test_foreign_and_newer_files_are_never_touched(context, data_dir, pragma):
    for database in context.store.databases:
        database.open()
    context.store.close()
    for path in data_dir.glob("*.db"):
        run_sql(path, f"DROP TABLE everything_fts; PRAGMA {pragma}")
    before = bytes_under(data_dir)
    assert faulty_files(context) == ["user.db", "gardener.db", "observed.db"]
    assert health.repair(context.store) == []
    assert bytes_under(data_dir) == before


def test_damaged_bytes_are_found_and_an_export_mends_them(context, home):
    sha256 = fill(context, home / "in").get("photo.bin").attachment.sha256
    export(context, "out")
    blobs.external_path(context.store, sha256).unlink()
    context.store.user.execute("UPDATE blob_chunks SET bytes = x'00'")
    problems = {fault.file: fault.problem for fault in health.check(context.store)}
    assert "photo.bin" in problems[f"blobs/{sha256}"]
    assert "minutes.md" in problems["user.db"]
    import_path(context, "out")
    assert health.check(context.store) == []


def test_a_repair_lets_no_excluded_turn_back_in(context, garden, home, data_dir):
    stores.conversation(home / "chats", ["A quokka."], cwd=str(home / "private"))
    stores.index_chats(garden, home / "chats")
    write_config('exclude_projects = ["~/private"]')
    garden.observe_sources()
    garden.close()
    spoil(data_dir / "observed.db", "threads leaf")
    assert "Rescued" in health.repair(context.store)[0]
    garden_over(context).observe_sources()
    assert list(garden_over(context).find("quokka")) == []
