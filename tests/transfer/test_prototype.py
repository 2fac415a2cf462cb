import contextlib
import json
import shutil
import time
from pathlib import Path

import apsw
import pytest

from gardener_mcp.errors import RefusedError
from gardener_mcp.transfer.importing import import_path
from support import stores
from support.doors import bytes_under, cli
from support.systems import needs_links
from support.transcripts import run_sql, write

SAMPLE = Path(__file__).parents[1] / "fixtures" / "prototype-store"
INSERT = "INSERT INTO everything(name, type, content, tags, meta, created, updated) VALUES "


@pytest.fixture
def old(home):
    return shutil.copytree(SAMPLE / "data", home / ".gardener")


def test_every_entry_comes_in_and_the_folder_is_untouched(context, garden, old, home):
    before = bytes_under(old)
    report = import_path(context, "~/.gardener")
    assert bytes_under(old) == before

    rows = json.loads((SAMPLE / "manifest.json").read_bytes())["entries"]
    assert (report.added, report.skipped, len(report.conflicts)) == (len(rows), [], 1)
    turns = {hit.content: hit.name for hit in garden.find(source="demo-chats")}
    for row in rows:
        name = row["name"]
        if row["type"] == "observed":
            name = turns[row["content"]]
        elif (row["db"], name) == ("gardener.db", "on-call"):
            name = "on-call~imported"
        entry = garden.get(name)
        assert (entry.type, entry.content) == (row["type"], row["content"])
        assert (",".join(entry.tags), entry.pinned) == (row["tags"], row["pinned"])
    assert garden.get("renew-certificate").meta["due"] == "2027-01-15"
    assert garden.get("lesson/retry-webhooks-with-jitter").meta["weight"] == 0.99
    for name in ("pixel.png", "meeting-notes.txt"):
        assert garden.materialize(name).read_bytes() == (SAMPLE / "inputs" / name).read_bytes()
    with pytest.raises(RefusedError):
        garden.run("word-count", confirm=True)
    assert import_path(context, old).unchanged == len(rows)


def test_its_turns_are_not_indexed_a_second_time(context, garden, old):
    import_path(context, old)
    assert garden.find("half-up")[0].created == "2026-12-01T10:04:00.000Z"
    stores.index_chats(garden, SAMPLE / "inputs" / "transcripts", "demo-chats")
    assert garden.observe_source_list()["demo-chats"].entries == 3


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs TZ")
def test_its_times_are_local(garden, old):
    cli("import", old, env={"TZ": "EET-2"})
    assert garden.get("deploy-window").created == "2026-12-25T07:38:54.000Z"


def test_rows_that_are_only_in_its_log_come_in(context, garden, old):
    with contextlib.closing(apsw.Connection(str(old / "user.db"))) as connection:
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        connection.execute(f"{INSERT} ('late', 'memory', 'In the log', '', '{{}}', '', '')")
    before = bytes_under(old)
    assert before["user.db-wal"]
    import_path(context, old)
    assert garden.get("late").content == "In the log"
    assert bytes_under(old) == before


def test_odd_rows_are_kept(context, garden, old):
    run_sql(
        old / "user.db",
        f"""{INSERT} ('null', 'widget', NULL, NULL, NULL, 'never', 'never'),
        ('list', 'task', CAST(x'636166e9206372e86d65' AS TEXT), '', '[1]', '', ''),
        ('text', 'memory', 'x', '', '{{"weight": NaN', '', ''),
        ('shell', 'tool', 'Theirs', '', '{{}}', '', ''),
        ('observed/docs/a.md', 'observed', 'Heron', '', '{{"path": "/old/docs/a.md"}}', '', '')""",
    )
    assert import_path(context, old).skipped == []
    assert garden.get("null").meta["imported_type"] == "widget"
    assert (garden.get("list").content, garden.get("list").meta["status"]) == ("café crème", "open")
    assert garden.get("text").meta["imported_meta"] == '{"weight": NaN'
    assert garden.get("shell~imported").content == "Theirs"
    assert garden.get("observed/garden/docs/a.md").content == "Heron"


@pytest.mark.parametrize(
    "fault", ["changed", "elsewhere", pytest.param("linked", marks=needs_links)]
)
def test_a_blob_is_taken_only_from_the_folder_and_verified(context, garden, old, home, fault):
    [blob] = (old / "blobs").iterdir()
    outside = write(home / blob.name, blob.read_bytes())
    blob.unlink()
    if fault == "changed":
        blob.write_bytes(b"other bytes")
    elif fault == "linked":
        blob.symlink_to(outside)
    meta = json.dumps({"blob_path": str(outside), "blob_hash": blob.stem})
    run_sql(old / "user.db", "UPDATE everything SET meta = ? WHERE name = 'pixel.png'", (meta,))

    assert "bytes of pixel.png" in import_path(context, old).skipped[0]
    assert garden.get("pixel.png").attachment is None


def test_one_unreadable_database_does_not_stop_the_other(context, garden, old):
    (old / "gardener.db").write_bytes(b"junk" * 2000)
    report = import_path(context, old)
    assert report.added == 16
    assert ".gardener" in report.skipped[0]
