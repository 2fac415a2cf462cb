"""A change of the config holds at once, at every way out."""

import contextlib
import json

import apsw
import pytest

from gardener_mcp import Gardener, GardenerError, NotFoundError
from gardener_mcp.sources import refresh
from gardener_mcp.store.upkeep import health
from gardener_mcp.transfer.backup import backup
from support.browser import running_viewer
from support.doors import (
    RawServer,
    agent_in_memory,
    checkout,
    cli,
    git,
    repository,
    wait_for,
    write_config,
)
from support.excluding import exclude, exported, shown, work
from support.sessions import index
from support.stores import files_holding, garble_page, pages_of, query
from support.systems import needs_links
from support.worklog import purge

BOTH = "quokka", "walrus"


@pytest.fixture
def secret(garden, home):
    """An indexed project that is not excluded yet, beside another."""
    work(checkout(home / "shop"), "walrus")
    work(checkout(home / "secret"), "quokka").runs("make quokka", "No rule for quokka", 2)
    assert shown(index(garden), *BOTH) == list(BOTH)
    return home / "secret"


@contextlib.contextmanager
def write_lock_held(data_dir):
    with contextlib.closing(apsw.Connection(str(data_dir / "observed.db"))) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def test_the_next_reply_follows_the_config_both_ways(garden, secret):
    [turn] = garden.find("quokka", kind="turn")
    exclude(secret)
    assert garden.get(turn.name) is None
    assert shown(garden, *BOTH) == ["walrus"]
    assert (garden.status().entries["observed"], garden.status().conversations) == (1, 1)
    exclude()
    assert shown(garden, *BOTH) == list(BOTH)
    assert health.check(garden._context.store) == []


@pytest.mark.slow
def test_export_and_purge_need_no_refresh(garden, secret, home, data_dir):
    exclude(secret)
    cli("export", "out.jsonl", "--observed")
    assert [word in (home / "out.jsonl").read_text(encoding="utf-8") for word in BOTH] == [
        False,
        True,
    ]
    exclude()
    assert garden.find("quokka")
    exclude(secret)
    cli("purge", "--trash", "--yes")
    assert files_holding(data_dir, "quokka") == []
    assert shown(garden, *BOTH) == ["walrus"]


@pytest.mark.parametrize("obstacle", ["none", "read-only", "locked"])
async def test_a_running_server_follows(secret, data_dir, obstacle):
    async with agent_in_memory(cwd=secret, read_only=obstacle == "read-only") as agent:
        assert "quokka" in await agent.call("find", query="look after")
        with write_lock_held(data_dir) if obstacle == "locked" else contextlib.nullcontext():
            exclude(secret)
            found = await agent.call("find", query="look after")
            assert "walrus" in found
            assert "quokka" not in found + await agent.call("recall")
            assert "quokka" not in str(await agent.client.call_tool("handover", {}))
        assert bool(query(data_dir / "observed.db", "SELECT 1 FROM trash")) == (obstacle == "none")
        exclude()
        assert "quokka" in await agent.call("find", query="look after")


def test_the_viewer_follows(secret):
    with running_viewer() as viewer:
        assert "quokka" in viewer.get("/conversations")
        exclude(secret)
        pages = viewer.get("/") + viewer.get("/conversations") + viewer.get("/search", q="look")
        assert [word in pages for word in BOTH] == [False, True]


@pytest.mark.parametrize("is_locked", [False, True])
def test_a_backup_holds_no_excluded_byte(garden, secret, home, data_dir, is_locked):
    garden.forget(garden.find("quokka", kind="turn")[0].name)
    with write_lock_held(data_dir) if is_locked else contextlib.nullcontext():
        exclude(secret)
        assert backup(garden._context, home / "copy").problems == []
    assert files_holding(home / "copy", "quokka") == []
    with Gardener(data_dir=home / "copy") as copy:
        assert shown(copy, *BOTH) == ["walrus"]
        (home / "copy" / "config.toml").write_bytes(b"exclude_projects = []")
        assert index(copy).find("quokka", kind="error")
        assert query(home / "copy" / "observed.db", "PRAGMA journal_mode") == [("wal",)]


@pytest.mark.parametrize("kind", ["turn", "conversation"])
def test_the_trash_and_undo_do_not_show_what_was_forgotten_first(garden, secret, kind):
    [hit] = garden.find("quokka", kind="turn")
    name = hit.name if kind == "turn" else garden.conversations(project=secret)[0].name
    garden.forget(name)
    exclude(secret)
    assert (garden.trash(), garden.status().trash) == ([], 0)
    assert "quokka" not in exported(garden)
    with pytest.raises(NotFoundError):
        garden.forget(name, undo=True)
    assert shown(garden, *BOTH) == ["walrus"]


@pytest.mark.parametrize("near", ["quokak", "quok", "quok*", "quokkas", "uokka", "walrus quokak"])
def test_no_guess_or_notice_gives_a_word_away(garden, secret, near):
    exclude(secret)
    hits = garden.find(near)
    assert "quokka" not in repr([*hits, hits.notices]).replace(near, "")


def test_no_error_lists_the_project(garden, secret):
    exclude(secret)
    with pytest.raises(GardenerError, match="shop") as refusal:
        garden.find("look", project="unknown")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "broken",
    [
        'exclude_projects = ["~/secret"',
        'exclude_project = ["~/secret"]',
        'exclude_projects = "~/secret"',
        "exclude_projects = [\n  # a client\n  ~/secret,\n]",
        'exclude_projects = ["C:\\work\\secret"]',
        '[files]\nexclude_projects = ["~/secret"]',
    ],
)
def test_a_broken_config_that_names_a_new_folder_withholds(garden, secret, home, broken):
    garden.put("note", "Look after the otter.")
    write_config(broken)
    hits = garden.find("look after")
    assert [hit.name for hit in hits if hit.type == "observed" or hit.name == "note"] == ["note"]
    assert "withheld" in hits.notices[0]
    assert "config.toml" in garden.status().problems[0]
    with pytest.raises(GardenerError, match="must mend that file"):
        exported(garden)
    assert "withheld" in backup(garden._context, home / "copy").problems[0]
    assert files_holding(home / "copy", "quokka") == []


@pytest.mark.parametrize("broken", ["oops", 'exclude_projects = ["~/secret"] # "x"\nmode = 1'])
def test_any_other_broken_config_keeps_the_last_exclusions(garden, secret, broken):
    exclude(secret)
    garden.find("look")
    write_config(broken)
    with Gardener() as restarted:
        assert shown(restarted, *BOTH) == ["walrus"]


def test_a_process_that_finds_no_config_lets_nothing_in(garden, secret, home, monkeypatch):
    monkeypatch.setenv("GARDENER_CONFIG", str(home / "config.toml"))
    (home / "config.toml").write_bytes(b'exclude_projects = ["~/secret"]')
    with Gardener() as usual:
        assert shown(usual, *BOTH) == ["walrus"]
        assert shown(garden, *BOTH) == ["walrus"]
        (home / "config.toml").unlink()
        assert shown(usual, *BOTH) == list(BOTH)


def test_a_damaged_record_of_paths_withholds(garden, secret, data_dir):
    exclude(secret)
    garden.find("look")
    (data_dir / "exclusions.json").write_bytes(b"{")
    with Gardener() as restarted, pytest.raises(GardenerError, match="Restore it from a backup"):
        restarted.conversations()


def test_a_pass_that_began_before_the_change_lets_nothing_in(garden, secret, context):
    work(secret, "narwhal")

    def exclude_meanwhile(*_):
        exclude(secret)
        garden.find("look")

    refresh.refresh(context, progress=exclude_meanwhile)
    assert shown(garden, "narwhal", *BOTH) == ["walrus"]


@needs_links
def test_what_was_learned_outlives_a_repair(garden, secret, home, data_dir):
    (home / "link").symlink_to(secret, target_is_directory=True)
    work(home / "link", "narwhal")
    index(garden).close()
    (home / "link").unlink()
    exclude(secret)
    garble_page(data_dir / "observed.db", pages_of(data_dir / "observed.db", "files", "leaf")[0])
    assert "Rescued" in health.repair(garden._context.store)[0]
    assert shown(index(garden), "narwhal", *BOTH) == ["walrus"]


@needs_links
def test_a_purge_leaves_no_path_that_nothing_needs(garden, secret, home, data_dir):
    for name, target in (("kept", secret), ("narwhal", home / "shop")):
        (home / name).symlink_to(target, target_is_directory=True)
        work(home / name, "otter")
    exclude(secret)
    index(garden)
    purge(garden._context, source="claude-code")
    assert files_holding(data_dir, "narwhal") == []
    known = json.loads((data_dir / "exclusions.json").read_bytes())["paths"]
    assert [path.rpartition("/")[2] for path in known] == ["kept"]


@pytest.mark.slow
def test_the_worker_notes_a_worktree_as_it_is_made(garden, home, data_dir):
    secret, ledger = repository(home / "secret"), data_dir / "exclusions.json"
    exclude(secret)
    index(garden)
    with RawServer():
        work(home, "walrus")
        wait_for(lambda: query(data_dir / "observed.db", "SELECT 1 FROM everything"))
        git(secret, "worktree", "add", "-q", "--detach", home / "side")
        wait_for(lambda: b'/side"' in ledger.read_bytes(), seconds=20)
    git(secret, "worktree", "remove", home / "side")
    work(home / "side", "quokka")
    assert shown(index(garden), *BOTH) == ["walrus"]
