"""The machinery of migrations, tried with steps that a later release might add."""

import contextlib
import json
import time
from contextlib import closing

import apsw
import pytest

from gardener_mcp import Gardener, StoreError, memory
from gardener_mcp.base.upgrading import Upgrading
from gardener_mcp.context import Caller, make_context
from gardener_mcp.projects import working_in
from gardener_mcp.store.assembly import make_store
from gardener_mcp.store.db import migration, schema
from gardener_mcp.store.db.locks import Lock
from gardener_mcp.store.db.steps import Chore, Job, Step
from gardener_mcp.store.upkeep import health
from support import release_1, stores
from support.doors import RawServer, bytes_under, cli, repository, wait_for
from support.stores import later_release, query

NOW = schema.USER.version


def upgraded(data_dir, **how):
    with closing(make_store(data_dir, upgrading=Upgrading(**how))) as store:
        store.upgrade()


def test_an_older_file_is_copied_and_migrated(data_dir, monkeypatch):
    with Gardener() as garden:
        garden.put("kept", "through the migration")
    later_release(monkeypatch, "USER", Step("CREATE TABLE added(value)"))
    with Gardener() as garden:
        assert garden.get("kept").content == "through the migration"
    assert query(data_dir / "user.db", "SELECT * FROM added; PRAGMA user_version") == [(NOW + 1,)]
    copy = data_dir / f"user.db.v{NOW}.bak"
    assert query(copy, "SELECT name FROM everything; PRAGMA user_version") == [("kept",), (NOW,)]


def test_a_failing_step_leaves_the_old_version(data_dir, monkeypatch):
    Gardener().close()
    later_release(monkeypatch, "USER", Step("CREATE TABLE added(value); oops"))
    with pytest.raises(apsw.SQLError):
        Gardener()
    assert query(data_dir / "user.db", "PRAGMA user_version") == [(NOW,)]
    assert query(data_dir / "user.db", "SELECT 1 FROM sqlite_schema WHERE name = 'added'") == []


def test_a_job_goes_on_where_it_stopped_even_in_a_later_release(data_dir, monkeypatch):
    Gardener().close()
    monkeypatch.setattr(migration, "_SECONDS_PER_COMMIT", 0)
    stop_at, reports = [3], []

    def count_to_five(connection, after):
        for number in range((after or 0) + 1, 6):
            connection.execute("INSERT INTO numbers VALUES (?)", (number,))
            if number in stop_at:
                raise KeyboardInterrupt
            yield number

    counting = Job("counting", "SELECT 5", count_to_five)
    later_release(monkeypatch, "USER", Step("CREATE TABLE numbers(n)", then=counting))
    with pytest.raises(KeyboardInterrupt):
        Gardener()
    with pytest.raises(StoreError, match="under way"):
        upgraded(data_dir, is_allowed=False)

    stop_at.clear()
    later_release(monkeypatch, "USER", Step("UPDATE numbers SET n = n * 10"))
    upgraded(data_dir, progress=lambda *report: reports.append(report))
    assert query(data_dir / "user.db", "SELECT n FROM numbers") == [(n * 10,) for n in range(1, 6)]
    assert reports == [("Upgrading user.db: counting", done, 5) for done in (2, 3, 4, 5)]
    assert [path.name for path in data_dir.glob("*.bak*")] == [f"user.db.v{NOW}.bak"]


def test_a_step_can_have_the_index_rebuilt(context, home, data_dir, monkeypatch):
    garden = stores.fill(context, home / "in")
    garden.task("zone", note="Ask the loadBalancer team.")
    garden.close()

    def indexed_words():
        files = (data_dir / "user.db", data_dir / "observed.db")
        rows = (row for file in files for row in query(file, "SELECT * FROM searchable"))
        return [[sorted(str(text).split()) for text in row] for row in rows]

    before = indexed_words()
    spoil = "UPDATE everything SET search_title = 'stale', search_body = '', search_extra = NULL"
    for layout in ("USER", "OBSERVED"):
        later_release(monkeypatch, layout, Step(spoil, asks_for=(Chore.REBUILD_INDEX,)))
    with stores.opened(data_dir) as later, Gardener() as garden:
        assert stores.name_of(garden, "balancer") == "zone"
        assert "invoice" in garden.find("invoice")[0].content
        assert health.check(later.store) == []
    assert indexed_words() == before


def test_a_step_can_have_the_sources_read_again(context, home, data_dir, monkeypatch):
    garden = stores.fill(context, home / "in")
    query(home / "wiki.db", "CREATE TABLE page(text); INSERT INTO page VALUES ('Mulch.')")
    table = {"db_path": home / "wiki.db", "table": "page", "columns": {"content": "text"}}
    garden.observe_source_add("wiki", "sqlite_table", **table)
    garden.observe_sources()
    texts = "SELECT name, content FROM everything ORDER BY id"
    before = query(data_dir / "observed.db", texts)
    garden.close()
    asks = (Chore.READ_SOURCES_AGAIN, Chore.REBUILD_INDEX)
    later_release(
        monkeypatch, "OBSERVED", Step("UPDATE everything SET content = ''", asks_for=asks)
    )
    with Gardener() as garden:
        assert "behind" in " ".join(garden.find("loam").notices)
        garden.observe_sources()
        assert not garden.find("loam").notices
    assert query(data_dir / "observed.db", texts) == before


@pytest.mark.slow
def test_a_running_server_stops_writing_once_a_newer_release_has_migrated(data_dir, monkeypatch):
    with RawServer() as server:
        assert "Stored" in server.call("put", name="before", content="text")
        later_release(monkeypatch, "USER", Step("CREATE TABLE added(value)"))
        with Gardener() as garden:
            garden.put("newer", "text")
        assert "restart" in server.call("put", name="after", content="text")
    assert query(data_dir / "user.db", "SELECT name FROM everything ORDER BY id") == [
        ("before",),
        ("newer",),
    ]


def hook_context():
    answer = json.loads(cli("brief", "--hook", stdin="{}").stdout)
    return answer["hookSpecificOutput"]["additionalContext"]


def test_a_hook_never_migrates_and_says_so(data_dir):
    release_1.copy_store(data_dir)
    before = bytes_under(data_dir)
    assert "upgrade of the store is under way" in hook_context()
    assert bytes_under(data_dir) == before

    cli("get", "deploy")
    brief = hook_context()
    assert "upgrade of the store is under way" in brief
    assert "certificate" in brief
    assert (data_dir / "observed.db").read_bytes() == before["observed.db"]


@pytest.mark.slow
def test_a_server_starts_and_takes_notes_while_another_upgrades_the_index(data_dir):
    release_1.copy_store(data_dir)
    with Lock(data_dir, "upgrade-observed.db").holding(), RawServer() as server:
        assert "Stored" in server.call("put", name="meanwhile", content="text")
        assert query(data_dir / "observed.db", "PRAGMA user_version") == [(1,)]


@pytest.mark.slow
def test_a_server_upgrades_the_store_unasked(data_dir):
    release_1.copy_store(data_dir)
    with RawServer():
        wait_for(lambda: "under way" not in hook_context())


def test_a_memo_in_a_repository_does_not_wait_for_the_upgrade_of_the_index(data_dir, home):
    release_1.copy_store(data_dir)
    waits = []
    how = Upgrading(progress=lambda label, *_: waits.append(label), wait_until=time.monotonic() + 2)
    caller = working_in(Caller(author="codex", is_owner=False), str(repository(home / "shop")))
    context = make_context(caller, upgrading=how)
    with Lock(data_dir, "upgrade-observed.db").holding(), contextlib.closing(context.store):
        memory.close_entries(context, memory.remember(context, "Staging runs on port 6432"))
    assert [label for label in waits if "observed.db" in label] == []


def test_who_will_not_wait_any_longer_is_told_why(data_dir):
    release_1.copy_store(data_dir)
    with Lock(data_dir, "upgrade-user.db").holding(), pytest.raises(StoreError, match="under way"):
        upgraded(data_dir, wait_until=time.monotonic())


def test_a_command_shows_progress_beside_its_data(data_dir):
    release_1.copy_store(data_dir)
    done = cli("status", "--json")
    assert json.loads(done.stdout)["entries"]["task"] == 2
    assert "Upgrading user.db: converting entries (0%)" in done.stderr
    assert "Upgrading observed.db: keeping a copy as observed.db.v1.bak" in done.stderr
    assert cli("status").stderr == ""


def test_format_1_is_still_made_as_it_was_released(home):
    tables = "SELECT name, sql FROM sqlite_schema WHERE name NOT GLOB 'shelf_*' ORDER BY name"
    release_1.copy_store(home / "released")
    for layout in (schema.USER, schema.OBSERVED, schema.SHIPPED):
        with closing(apsw.Connection(":memory:")) as fresh:
            migration.build(fresh, layout._replace(steps=layout.steps[:1], when_new=""))
            released = query(home / "released" / layout.file_name, tables)
            assert fresh.execute(tables).fetchall() == released
