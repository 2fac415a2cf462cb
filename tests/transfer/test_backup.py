import os
import shutil
import threading

import pytest

from gardener_mcp.background import keeper
from gardener_mcp.context import Caller
from gardener_mcp.core import garden_over
from gardener_mcp.errors import ConflictError, InvalidInputError, NotFoundError, RefusedError
from gardener_mcp.sources import registry
from gardener_mcp.store.tables import blobs, claims
from gardener_mcp.store.upkeep import health
from gardener_mcp.transfer import purging
from gardener_mcp.transfer.backup import backup
from support import stores
from support.doors import as_agent, cli, write_config
from support.stores import contents, fill, opened
from support.transcripts import write

pytestmark = pytest.mark.slow


def test_a_backup_is_a_working_data_folder_without_authority(context, home):
    garden = fill(context, home / "in")
    garden.allow("word-count")
    cli("token", "add", "phone")
    with as_agent() as agent:
        agent.task("zone", status="doing")
        agent.observe_source_add("wide", "markdown_dir", path=str(home / "in"))
        registry.approve(context, registry.require(context, "wide"))
        assert "Backed up to" in cli("backup", "copy").stdout

    assert sorted(os.listdir(home / "copy")) == ["backup.json", "blobs", "observed.db", "user.db"]
    assert os.name != "posix" or (home / "copy").stat().st_mode & 0o077 == 0
    with opened(home / "copy") as copy:
        assert contents(copy) == contents(context)
        assert health.check(copy.store) == []
        assert claims.get(copy.store.user, "zone") is None
        restored = garden_over(copy)
        assert restored.observe_source_list()["wide"].waiting
        assert restored.materialize("photo.bin").read_bytes() == stores.LARGE_FILE
        assert restored.put("new", "It takes writes.").revision == 1
        assert copy.store.user.rows("PRAGMA journal_mode") == [("wal",)]
        with pytest.raises(RefusedError):
            restored.run("word-count", confirm=True)


def test_a_backup_is_whole_while_others_write_and_purge(context, garden, home):
    write_config("[files]\ninline_mb = 0")
    stop, acknowledged = threading.Event(), []

    def churn():
        while not stop.is_set():
            number = len(acknowledged)
            garden.absorb(write(home / f"{number}.txt", f"File {number}".encode()))
            acknowledged.append(garden.put(f"note-{number}", "text").name)
            if number:
                purging.purge(context, purging.plan(context, f"{number - 1}.txt"))

    writer = threading.Thread(target=churn)
    writer.start()
    try:
        while len(acknowledged) < 6 and writer.is_alive():
            before, target = list(acknowledged), home / os.urandom(8).hex()
            with opened(context.store.data_dir) as own:
                assert backup(own, target).problems == []
            with opened(target) as copy:
                assert health.check(copy.store) == []
                assert set(before) <= set(contents(copy))
    finally:
        stop.set()
        writer.join()


def test_a_backup_neither_overwrites_nor_nests(context, garden, home, data_dir):
    (home / "empty").mkdir()
    backup(context, "empty")
    for taken in ("empty", write(home / "file", b"mine")):
        with pytest.raises(ConflictError, match="Name a new folder"):
            backup(context, taken)
    for nested in (data_dir, data_dir / "a" / "b", "empty/inner", "~/gardener/copy"):
        with pytest.raises(InvalidInputError, match="Choose a place outside"):
            backup(context, nested)
    with pytest.raises(RefusedError):
        backup(context.acting_as(Caller(author="agent", is_owner=False)), "copy")
    with opened(home / "mistyped") as missing, pytest.raises(NotFoundError):
        backup(missing, "copy")
    assert sorted(os.listdir(home)) == ["empty", "file"]


def test_only_exclusions_are_taken_from_the_config(context, garden, home):
    write_config('read_roots = ["~"]\nexclude_projects = ["~/private"]')
    backup(context, "copy")
    with opened(home / "copy") as copy:
        assert copy.config().exclude_projects == (home / "private",)
        assert copy.config().read_roots == (home / "gardener",)


def test_notes_are_saved_although_other_parts_are_damaged(context, home, data_dir):
    photo = fill(context, home / "in").get("photo.bin")
    notes = contents(context, observed=False)
    context.store.close()
    (data_dir / "observed.db").write_bytes(b"junk" * 2000)
    blobs.external_path(context.store, photo.attachment.sha256).unlink()

    said = cli("backup", "copy", code=1).stdout
    assert "observed entries are not in this backup" in said
    assert "Absorb the original again" in said
    with opened(home / "copy") as copy:
        assert contents(copy) == notes


@pytest.mark.parametrize("fault", ["UPDATE blob_chunks SET bytes = x'00'", "DELETE FROM blobs"])
def test_a_damaged_file_inside_the_database_is_named(garden, home, fault, context):
    garden.absorb(write(home / "minutes.md", stores.SMALL_FILE))
    context.store.user.execute(fault)
    assert "minutes.md: The stored bytes" in cli("backup", "copy", code=1).stdout


def test_looking_into_a_backup_keeps_what_its_sources_have_lost(garden, home, data_dir):
    note = write(home / "notes" / "a.md", b"precious text")
    cli("observe-source", "add", "notes", "markdown_dir", f"path={note.parent}")
    cli("backup", "copy")
    note.unlink()
    write(home / "notes" / "b.md", b"later text")
    cli("--data-dir", "copy", "doctor")
    found = cli("--data-dir", "copy", "find", "precious")
    assert "precious text" in found.stdout
    assert "This is a backup" in found.stderr

    garden.close()
    shutil.rmtree(data_dir)
    shutil.copytree(home / "copy", data_dir)
    assert "later text" in cli("find", "later").stdout


def test_a_server_on_a_backup_takes_nothing_from_the_garden(context, garden, home):
    garden.put("note", "text")
    backup(context, "copy")
    write(home / "gardener" / ".absorber" / "invoice.txt", b"invoice")
    with opened(home / "copy") as copy:
        assert (keeper._has_work(context), keeper._has_work(copy)) == (True, False)


def test_exclusions_hold_after_a_restore_to_the_usual_place(context, garden, home, monkeypatch):
    write_config('exclude_projects = ["~/private"]')
    garden.put("note", "text")
    backup(context, "copy")
    monkeypatch.setenv("GARDENER_CONFIG", str(home / "new.toml"))
    with opened(home / "copy") as copy:
        assert copy.config().exclude_projects == (home / "private",)
        write(home / "new.toml", b"exclude_projects = []")
        assert copy.config().exclude_projects == ()


def test_an_older_user_db_costs_no_file_and_doctor_notes_it(garden, home, data_dir):
    write_config("[files]\ninline_mb = 0")
    garden.put("junk", "text")
    cli("backup", "copy")
    stored = garden.absorb(write(home / "video.bin", b"the only copy")).attachment.sha256
    cli("observe-source", "add", "notes", "markdown_dir", f"path={home}")
    garden.close()
    shutil.copy(home / "copy" / "user.db", data_dir)
    said = " ".join(cli("doctor").stdout.split())
    assert stored in said
    assert "does not know these indexed sources: notes" in said
    assert "Not erased: 1 file" in cli("purge", "junk", "--yes").stdout
    assert (data_dir / "blobs" / stored).read_bytes() == b"the only copy"
