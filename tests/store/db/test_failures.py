"""Damaged files, a full disk and a read-only folder, as a user meets them."""

import os
import shutil
import subprocess
import sys

import pytest

from gardener_mcp import Gardener
from gardener_mcp.store.upkeep import health
from gardener_mcp.transfer.exporting import export
from support import doors, stores
from support.browser import running_viewer
from support.doors import RawServer, cli
from support.stores import fill, garble_page, pages_of

pytestmark = pytest.mark.slow

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
LARGE = "many words " * 400_000


@pytest.mark.parametrize("fault", ["header", "everything", "everything_fts_data"])
@pytest.mark.parametrize("file", ["observed.db", "gardener.db"])
async def test_notes_outlive_the_other_files_at_every_door(context, home, data_dir, file, fault):
    fill(context, home / "in")
    context.store.close()
    path = data_dir / file
    for page in [1] if fault == "header" else pages_of(path, fault, "leaf"):
        garble_page(path, page)

    with Gardener() as garden:
        garden.put("python", "A quokka file")
        garden.memo("A quokka memo")
        assert len(garden.find("quokka file")) >= 2
        assert garden.find()[0].content == "A quokka memo"
        assert garden.recall("quokka")
        assert "quokka" in garden.brief()
        assert garden.status().entries["task"] == 2
    async with doors.agent_in_memory() as agent:
        await agent.call("put", name="agent", content="A zebu")
        await agent.call("memo", text="Zebus graze")
        await agent.call("task", name="zone", status="doing")
        assert "A zebu" in await agent.call("get", name="agent")
        assert "A zebu" in await agent.call("find", query="zebu invoice")
        assert "Zebus graze" in await agent.call("recall")
    assert "A zebu" in cli("find", "zebu", "invoice").stdout
    with running_viewer() as viewer:
        assert "A zebu" in viewer.get("/entry", name="agent")
        assert "graze" in viewer.get("/search", q="zebu")
        assert "certificate" in viewer.get("/tasks")
    assert export(context, "out").entries > 15
    assert [found.file for found in health.check(context.store)] == [file]


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", folder]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill_up(folder):
    (folder / "ballast").write_bytes(bytes(shutil.disk_usage(folder).free))


def test_on_a_full_disk_the_server_says_so_and_lives_on(small_disk, monkeypatch):
    monkeypatch.setenv("GARDENER_DATA", str(small_disk / "data"))
    with RawServer() as server:
        server.call("put", name="before", content="A quokka")
        server.call("memo", text="A zebu")
        server.call("find", query="quokka")
        fill_up(small_disk)
        assert "is full" in server.call("put", name="large", content=LARGE)
        assert "A quokka" in server.call("find", query="quokka")
        assert "A zebu" in server.call("recall", query="zebu")
        assert "is full" in cli("purge", "before", "--yes", code=1).stderr
        (small_disk / "ballast").unlink()
        server.call("put", name="after", content="Room again")
        assert "Room again" in server.call("get", name="after")
    cli("purge", "before", "--yes")
    assert stores.files_holding(small_disk, "quokka") == []


def test_the_first_to_open_the_store_on_a_full_disk_says_so(small_disk, monkeypatch):
    monkeypatch.setenv("GARDENER_DATA", str(small_disk / "data"))
    cli("put", "before", "A quokka")
    fill_up(small_disk)
    assert "is full" in cli("put", "after", "A zebu", code=1).stderr
    (small_disk / "ballast").unlink()
    assert "A quokka" in cli("get", "before").stdout


@pytest.mark.parametrize(
    "command", [["backup"], ["export"], ["export", "--markdown"]], ids=" ".join
)
def test_a_copy_that_does_not_fit_leaves_nothing(context, home, small_disk, command):
    fill(context, home / "in")
    fill_up(small_disk)
    assert "space" in cli(*command, small_disk / "copy", code=1).stderr
    assert os.listdir(small_disk) == ["ballast"]


@linux_only
def test_at_a_limit_on_file_size_the_server_says_so_and_lives_on(context):
    import resource

    with RawServer() as server:
        server.call("put", name="before", content="A quokka")
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        assert "free space" in server.call("put", name="large", content=LARGE)
        server.call("put", name="after", content="Another quokka")
        assert "Another quokka" in server.call("find", query="quokka")
    assert set(stores.contents(context)) == {"before", "after"}
    assert health.check(context.store) == []


@linux_only
def test_in_a_read_only_folder_the_server_says_so_and_lives_on(data_dir, monkeypatch):
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root ignores permissions")
        as_any_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
        monkeypatch.setattr(doors, "COMMAND", [*as_any_user, *doors.COMMAND])
    cli("put", "before", "A quokka")
    data_dir.chmod(0o500)
    try:
        assert "writable folder" in cli("put", "new", "text", code=1).stderr
        with RawServer() as server:
            assert "writable folder" in server.call("put", name="new", content="text")
            data_dir.chmod(0o700)
            server.call("put", name="new", content="Another quokka")
            assert "Another quokka" in server.call("find", query="quokka")
    finally:
        data_dir.chmod(0o700)
