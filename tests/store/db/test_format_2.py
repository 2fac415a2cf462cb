"""From format 1 to format 2: killed, crowded, and beside a release 1.0.0 that still runs."""

import contextlib
import json
import math
import shutil
import subprocess
import sys

import pytest

from gardener_mcp import Gardener
from gardener_mcp.core import garden_over
from gardener_mcp.store.upkeep import health
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from support import release_1, stores
from support.doors import RawServer, wait_for
from support.parcels import Peer, exchange, peers
from support.release_1 import MANIFEST
from support.stores import query
from support.transcripts import append, claude, jsonl

pytestmark = pytest.mark.slow

IDENTITIES = """
SELECT name, revision, uid, parents FROM everything UNION ALL
SELECT name, revision, uid, parents FROM revisions UNION ALL
SELECT name, revision, uid, parents FROM trash UNION ALL
SELECT name, added, uid, NULL FROM task_notes ORDER BY 1, 2, 3
"""
# Histories that format 2 stores differently, in the words of the public interface.
HISTORIES = """
from gardener_mcp import Gardener
with Gardener() as garden:
    for text in ("Größe\\0", "数据库 🌱", "", "three"):
        garden.put("diary", text, append=True)
    garden.put("diary", tags=["life"])
    garden.put("diary", "Größe")
    garden.put("diary", "more", append=True)
    garden.revert("diary", 2)
    for note in ("one", "two", "two"):
        garden.task("job", "Do it.", note=note)
    garden.revert("job", 1)
    garden.task("job", note="after the revert")
    garden.put("job", meta={"log": ["plain", {"text": "odd", "more": [1.5]}]})
    garden.put("job", meta={"log": "no list"})
    garden.task("job", note="shaped")
    garden.put("job", type="knowledge")
    garden.put("job", type="task")
    garden.forget("job")
    garden.task("job", "Again.", note="a new start")
    garden.put("job", meta={"log": []})
    garden.task("binned", "Never mind.", note="why not")
    garden.put("binned", "At all.", append=True)
    garden.forget("binned")
    garden.put("book", "No task.", meta={"log": [{"text": "a page"}]})
"""
DIES_AT_A_COMMIT = """
import os, sys, apsw
from gardener_mcp.store.db import migration
from gardener_mcp import Gardener
migration._SECONDS_PER_COMMIT = 0
commits = iter(range(int(sys.argv[1]), -1, -1))
def trace(cursor, sql, bindings):
    if sql == "COMMIT" and next(commits) == 0:
        os._exit(9)
    return True
apsw.connection_hooks.append(lambda connection: connection.set_exec_trace(trace))
Gardener().status()
"""


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return release_1.Release(tmp_path_factory.mktemp("release-1"))


def exported(path):
    return [stores.as_in_release_1(json.loads(line)) for line in path.read_bytes().splitlines()[1:]]


def assert_whole(data_dir):
    with stores.opened(data_dir) as context:
        assert stores.contents(context) == MANIFEST["entries"]
        assert health.check(context.store) == []
    assert query(data_dir / "user.db.v1.bak", "PRAGMA user_version") == [(1,)]


def test_what_release_1_indexed_otherwise_is_indexed_anew(old, context, home):
    said = ["दिल", "दाल", "المَكْتَب", "ёлка", "café"]
    (home / "chat.jsonl").write_bytes(jsonl(*(claude(n, text) for n, text in enumerate(said))))
    query(home / "wiki.db", "CREATE TABLE pages(id INTEGER PRIMARY KEY, title, body)")
    query(home / "wiki.db", "INSERT INTO pages VALUES (1733047200123, 'Walrus', 'Tusks')")
    old.cli("observe-source", "add", "chat", "agent_transcripts", f"path={home / 'chat.jsonl'}")
    table = f"db_path={home / 'wiki.db'}", "table=pages", "columns.name=title"
    old.cli("observe-source", "add", "wiki", "sqlite_table", *table, "columns.content=body")
    old.cli("put", "network", "Το δίκτυο")
    garden = garden_over(context)
    wanted = {"दिल": "दिल", "المكتب": "المَكْتَب", "елка": "ёлка", "cafe": "café"}
    for typed, text in (wanted | {"walrus": "Tusks", "δικτυο": "Το δίκτυο"}).items():
        assert [hit.content for hit in garden.find(f'"{typed}"')] == [text]
    assert health.check(context.store) == []


def test_every_revision_reads_as_it_did_in_release_1(old, context, home, data_dir):
    release_1.copy_store(data_dir)
    old.python("-c", HISTORIES)
    old.cli("export", home / "before", "--observed")
    assert query(data_dir / "user.db", "PRAGMA user_version") == [(1,)]
    export(context, home / "after", observed=True)
    assert exported(home / "after") == exported(home / "before")
    garden = garden_over(context)
    for name in ("diary", "job", "binned"):
        for version in garden.history(name):
            assert garden.get(name, version.revision) == version


def test_histories_of_release_1_reach_another_device_whole(old, context, data_dir, tmp_path):
    release_1.copy_store(data_dir)
    old.python("-c", HISTORIES)
    with peers(tmp_path, "desk") as (desk,):
        exchange(Peer("laptop", context, context.now), desk)
        for name in ("diary", "job", "binned", "book"):
            assert desk.garden.history(name) == garden_over(context).history(name)
        assert desk.garden.get("binned") is None


def test_the_same_writes_give_the_same_entries_as_in_release_1(old, home):
    def histories(data_dir):
        with stores.opened(data_dir) as context:
            text = json.dumps(stores.contents(context), sort_keys=True)
        return stores.without_times(text)

    old.python("-c", HISTORIES.replace("Gardener()", "Gardener(data_dir='old')"))
    subprocess.run([sys.executable, "-c", HISTORIES], check=True)
    assert histories(home.parent / "data") == histories(home / "old")


def test_migrating_and_importing_agree_on_identities(old, context, home, data_dir):
    old.python("-c", HISTORIES)
    old.cli("export", home / "export")
    context.store.upgrade()
    with stores.opened(home / "elsewhere") as elsewhere:
        garden_over(elsewhere).put("first", "So that the ids of rows differ.")
        assert import_path(elsewhere, home / "export").skipped == []
    here = query(data_dir / "user.db", IDENTITIES)
    there = query(home / "elsewhere" / "user.db", IDENTITIES)
    assert [row for row in there if row[0] != "first"] == here
    revisions = [row for row in here if row[0] == "diary"]
    assert len({uid for _, _, uid, _ in revisions}) == len(revisions)
    assert [row[3] for row in revisions] == ["", *(row[2] for row in revisions[:-1])]


@pytest.mark.parametrize(
    ("seconds_per_commit", "least_states"),
    [(0, len(MANIFEST["entries"])), (math.inf, 10)],
    ids=["a commit for each piece", "a commit for each job"],
)
def test_it_opens_whole_from_the_files_as_they_are_at_any_statement(
    home, data_dir, monkeypatch, seconds_per_commit, least_states
):
    """What a kill leaves behind is the files of that moment, so each such state is tried."""
    release_1.copy_store(data_dir)
    with stores.opened(data_dir) as context:
        states = stores.states_during_upgrade(context.store, monkeypatch, seconds_per_commit)
    assert len(states) > least_states
    for number, state in enumerate(states):
        shutil.copytree(data_dir / "blobs", home / str(number) / "blobs")
        for name, content in state.items():
            (home / str(number) / name).write_bytes(content)
        assert_whole(home / str(number))
        assert not list((home / str(number)).glob("*-part*"))


def test_it_opens_whole_after_being_killed_again_and_again(data_dir):
    release_1.copy_store(data_dir)
    codes = [
        subprocess.run([sys.executable, "-c", DIES_AT_A_COMMIT, str(commits)]).returncode
        for commits in (0, 1, 7, 7, 7)
    ]
    assert codes == [9] * 5
    assert_whole(data_dir)


def test_eight_servers_start_on_it_together(data_dir):
    release_1.copy_store(data_dir)
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(server) for server in [RawServer() for _ in range(8)]]
        for number, server in enumerate(servers):
            server.begin("put", name=f"server-{number}", content="text")
        assert all("Stored" in server.text() for server in servers)
        for server in servers:
            server.begin("find", query="invoice")
        assert all("Why is the invoice off?" in server.text() for server in servers)
    with stores.opened(data_dir) as context:
        found = stores.contents(context)
        assert health.check(context.store) == []
    assert [found.pop(f"server-{number}")["content"] for number in range(8)] == ["text"] * 8
    assert found == MANIFEST["entries"]


def test_a_running_server_of_release_1_damages_nothing(old, context, home, data_dir):
    release_1.copy_store(data_dir)
    transcript = stores.conversation(home / "live", ["A quokka."], first=100)
    old.cli("observe-source", "add", "live", "agent_transcripts", f"path={home / 'live'}")
    with RawServer(env=old.environment) as server:
        assert "Stored" in server.call("put", name="early", content="Written by 1.0.0.")
        assert "quokka" in server.call("find", query="quokka")
        wait_for(context.store.data_dir.joinpath("locks", "keeper.lock").exists)
        before = stores.contents(context, observed=False)
        context.store.upgrade()

        for tool, arguments in [
            ("put", {"name": "late", "content": "text"}),
            ("put", {"name": "early", "content": "more", "append": True}),
            ("memo", {"text": "A late memo."}),
            ("task", {"name": "certificate", "note": "A late note.", "status": "doing"}),
            ("forget", {"name": "early"}),
            ("forget", {"name": "draft", "undo": True}),
        ]:
            server.begin(tool, **arguments)
            assert server.receive()["result"]["isError"]
        assert stores.contents(context, observed=False) == before

        append(transcript, jsonl(claude(101, "A wombat.")))
        stores.conversation(home / "live", ["A numbat."], session="other", first=200)
        with RawServer() as new_server:
            new_server.call("find", query="quokka")
            stores.conversation(home / "live", ["A bilby."], session="third", first=300)
            wait_for(lambda: garden_over(context).observe_source_list()["live"].entries == 4)
    assert health.check(context.store) == []
    sessions = "SELECT source, session FROM {} GROUP BY 1, 2"
    index = data_dir / "observed.db"
    assert query(index, sessions.format("conversations")) == query(
        index, sessions.format("threads")
    )
    assert "Upgrade gardener-mcp" in old.cli("memo", "text", code=1).stderr


@pytest.mark.parametrize("name", ["user.db", "observed.db"])
def test_a_damaged_index_of_format_1_is_repaired(context, data_dir, name):
    release_1.copy_store(data_dir)
    query(data_dir / name, "DROP TABLE everything_fts_config")
    assert "Rebuilt the search index" in health.repair(context.store)[0]
    assert_whole(data_dir)


def test_a_damaged_index_file_of_format_1_is_rescued(context, data_dir):
    release_1.copy_store(data_dir)
    path = data_dir / "observed.db"
    stores.garble_page(path, stores.pages_of(path, "source_states", "leaf")[0])
    assert "Rescued" in health.repair(context.store)[0]
    assert_whole(data_dir)
    with Gardener() as garden:
        assert "invoice" in garden.find("invoice")[0].content
