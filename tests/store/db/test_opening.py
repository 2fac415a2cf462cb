import os
import stat
import subprocess
import sys

import pytest

from gardener_mcp import Gardener, StoreError
from support.doors import agent_in_memory, bytes_under, cli, cli_json
from support.stores import query
from support.systems import needs_modes, not_on_windows

WRITER = """
import sys
from gardener_mcp import Gardener
print("ready", flush=True)
sys.stdin.readline()
with Gardener() as garden:
    for number in range(50):
        garden.memo(f"writer {sys.argv[1]} note {number}")
"""


@pytest.mark.slow
def test_eight_processes_start_together_on_an_empty_folder(data_dir):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(n)], **pipes) for n in range(8)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    for writer in writers:
        with writer:
            assert writer.wait(120) == 0
    user = data_dir / "user.db"
    assert query(user, "SELECT count(DISTINCT content) FROM everything") == [(400,)]
    assert query(user, "PRAGMA integrity_check") == [("ok",)]
    query(user, "INSERT INTO everything_fts(everything_fts, rank) VALUES ('integrity-check', 1)")


@pytest.mark.slow
@pytest.mark.parametrize("files", [("user.db", "gardener.db"), ("gardener.db",)])
async def test_a_prototype_folder_is_refused_at_every_door_and_left_alone(data_dir, files):
    data_dir.mkdir()
    for name in files:
        query(data_dir / name, "PRAGMA journal_mode=wal; CREATE TABLE everything(name, content)")
    before, mode = bytes_under(data_dir), data_dir.stat().st_mode

    with pytest.raises(StoreError, match="gardener-mcp import"):
        Gardener()
    assert "nothing was changed" in cli("memo", "hello", code=1).stderr
    assert "gardener-mcp import" in cli("allow", "shell", "--yes", code=1).stderr
    async with agent_in_memory() as agent:
        assert (await agent.client.list_tools()).tools
        assert "gardener-mcp import" in await agent.refused("find", query="x")
        assert "gardener-mcp import" in await agent.refused("get", name="observed/a/b")

    assert bytes_under(data_dir) == before
    assert sorted(os.listdir(data_dir)) == sorted(files)
    assert data_dir.stat().st_mode == mode


def test_a_newer_file_is_refused(data_dir):
    Gardener().close()
    query(data_dir / "user.db", "PRAGMA user_version = 99")
    before = (data_dir / "user.db").read_bytes()
    with pytest.raises(StoreError, match=r"version 99.*Upgrade"):
        Gardener()
    assert (data_dir / "user.db").read_bytes() == before


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_an_unreadable_user_file_is_never_overwritten(data_dir, content):
    data_dir.mkdir()
    (data_dir / "user.db").write_bytes(content)
    with pytest.raises(StoreError, match="damaged"):
        Gardener()
    assert (data_dir / "user.db").read_bytes() == content


def test_shipped_entries_are_rebuilt_when_missing_or_outdated(data_dir):
    with Gardener() as garden:
        original = garden.get("file-info")
    (data_dir / "gardener.db").unlink()
    with Gardener() as garden:
        assert garden.get("file-info") == original
    query(
        data_dir / "gardener.db",
        "UPDATE properties SET value = 'old'; UPDATE everything SET content = 'old'",
    )
    with Gardener() as garden:
        assert garden.get("file-info") == original


@needs_modes
def test_only_the_owner_can_read_the_data_folder(data_dir):
    data_dir.mkdir(mode=0o755)
    Gardener().close()
    assert stat.S_IMODE(data_dir.stat().st_mode) == 0o700
    assert stat.S_IMODE((data_dir / "user.db").stat().st_mode) == 0o600


def test_a_file_as_data_folder_is_named(home):
    (home / "file").write_text("", encoding="utf-8")
    with pytest.raises(StoreError, match="GARDENER_DATA"):
        Gardener(data_dir=home / "file")


def test_an_inner_failure_rolls_back_only_its_own_block(context):
    database = context.store.user
    with database.write():
        database.set_property("outer", 1)
        with pytest.raises(KeyError), database.write():
            database.set_property("inner", 1)
            raise KeyError
    assert (database.get_property("outer"), database.get_property("inner")) == (1, None)


def test_a_lock_is_exclusive_and_can_be_seen(context):
    first, second = context.store.lock("job"), context.store.lock("job")
    assert not second.is_held()
    with first.holding():
        assert second.is_held()
        assert not second.acquire()
    assert not second.is_held()


@not_on_windows("Windows cannot move an open file")
def test_a_folder_that_is_replaced_while_open_loses_no_later_write(garden, data_dir, home):
    with Gardener(data_dir=home / "restored") as other:
        other.put("restored", "text")
    garden.put("before", "text")
    data_dir.rename(home / "old")
    with pytest.raises(StoreError, match="moved or deleted"):
        garden.put("between", "text")
    assert not data_dir.exists()
    (home / "restored").rename(data_dir)
    garden.put("after", "text")
    assert [entry["name"] for entry in cli_json("find")[:2]] == ["after", "restored"]
    assert cli("--data-dir", home / "old", "get", "before").stdout == "text"
