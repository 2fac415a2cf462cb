"""Through the real doors, with real processes: the CLI, the MCP server, kills and slow writers."""

import contextlib
import json
import os
import subprocess
import sys
import time

import pytest

from gardener_mcp.entries.reading import get
from gardener_mcp.files.materialize import materialize
from gardener_mcp.files.sync import sync
from gardener_mcp.server.file_tool import FILE
from gardener_mcp.store.tables import blobs
from support.doors import COMMAND, agent_over_stdio, cli, cli_json, wait_for, write_config
from support.files import DOCUMENTS, drop, large_file, large_log, large_pdf, sha256_of
from support.systems import needs_signals, not_on_windows

pytestmark = pytest.mark.slow

PDF = (DOCUMENTS / "invoice.pdf").read_bytes()
# A small process in between, because a child's peak starts at its parent's size.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_megabytes(*arguments):
    peak = int(subprocess.check_output([sys.executable, "-c", MEASURED, *COMMAND, *arguments]))
    return peak * (1 if sys.platform == "darwin" else 1024) / 10**6


@contextlib.contextmanager
def running(*arguments, **options):
    with subprocess.Popen([*COMMAND, *arguments], **options) as process:
        try:
            yield process
        finally:
            process.kill()


async def test_a_dropped_invoice_is_absorbed_by_a_server_found_and_given_back(root, mailbox):
    async with agent_over_stdio() as client:
        await client.call("find", query="anything")
        drop(mailbox / "scan.pdf", PDF)
        wait_for(lambda: not os.listdir(mailbox))
        assert "scan.pdf" in await client.call("find", query="gutter")
        reply = await client.call("file", action="materialize", name="scan.pdf")
    assert reply == f"Wrote {root / '.output' / 'scan.pdf'}"
    assert (root / ".output" / "scan.pdf").read_bytes() == PDF


async def test_the_file_tool_is_confined_and_says_what_matters(home, root):
    drop(home / "private.txt", "private")
    async with agent_over_stdio() as client:
        for arguments, message in (
            ({"action": "absorb", "path": "~/private.txt"}, "read_roots"),
            ({"action": "absorb"}, "needs the path"),
            ({"action": "materialize"}, "needs the name"),
            ({"action": "materialize", "name": "x", "path": "~"}, "takes no path"),
        ):
            assert message in await client.refused("file", **arguments)

        drop(root / "a.pdf", PDF)
        drop(root / "b.pdf", (DOCUMENTS / "locked.pdf").read_bytes())
        drop(root / ".absorber" / ".env", "private")
        assert "password" in await client.call("file", action="absorb", path="b.pdf")
        await client.call("file", action="absorb", path="~/gardener/a.pdf", name="roof")
        await client.call("put", name="roof", content="corrected")
        assert "edited" in await client.call("file", action="materialize", name="roof")
        assert "skipped .absorber/.env" in await client.call("file", action="sync")

        await client.call("put", name="s", type="shelf", meta={"columns": {"sum": "number"}})
        await client.call("put", name="roof", meta={"shelf": "s", "sum": 348.5})
        assert "Total sum: 348.5" in await client.call("get", name="s")


def test_the_tools_listing_is_small():
    assert len(FILE.listing().model_dump_json(by_alias=True, exclude_none=True)) < 650


def test_the_commands(home, root, mailbox):
    drop(home / "Größe.txt", "text")
    assert "Absorbed as Größe.txt (4 bytes" in cli("absorb", "Größe.txt", "--move").stdout
    assert cli("materialize", "Größe.txt", "--dest", "~").stdout == f"{home / 'Größe.txt'}\n"
    assert "no file" in cli("absorb", "nothing.txt", code=1).stderr

    drop(root / "b.txt", "beans")
    drop(mailbox / "a.txt", "apples")
    assert "observed b.txt" in cli("observe").stdout
    assert "Dry run" in cli("sync", "--dry-run").stdout
    assert cli_json("sync")["absorbed"] == 1

    cli("task", "roof", "Call the roofer")
    cli("tasks", "--materialize")
    assert b"- [ ] roof: Call the roofer" in (root / ".output" / "tasks.md").read_bytes()


@needs_signals
def test_the_owners_watch_may_empty_the_garden_and_ends_cleanly(home, root):
    write_config('mode = "always_absorb"')
    log = home / "log"
    with log.open("wb") as output, running("watch", stdout=output, stderr=output) as process:
        wait_for(lambda: b"Watching" in log.read_bytes())
        path = drop(root / "plan.md", "tulips")
        wait_for(lambda: b"absorbed plan.md as plan.md." in log.read_bytes())
        process.terminate()
        assert process.wait(60) == 0
    assert not path.exists()


def damaged_pdf(path, megabytes):
    """One huge stream, and no table of objects."""
    with path.open("wb") as file:
        file.write(b"%%PDF-1.4\n1 0 obj\n<</Length %d>>stream\n" % (megabytes * 10**6))
        file.writelines([bytes(10**6)] * megabytes)
        file.write(b"\nendstream\nendobj\n")
    return sha256_of(path)


@not_on_windows("the peak of memory is read by a POSIX call")
@pytest.mark.parametrize("write", [large_file, large_log, large_pdf, damaged_pdf])
def test_200_mb_come_back_within_150_mb_of_memory(owner, root, mailbox, data_dir, write):
    sha256 = write(mailbox / "large", 200)
    assert peak_megabytes("sync") < 150
    assert os.listdir(mailbox) == []
    assert peak_megabytes("materialize", "large") < 150
    assert sha256_of(root / ".output" / "large") == sha256
    assert ("page 199" in get(owner, "large").content) == (write is large_pdf)
    for copy in (root / ".output" / "large", data_dir / "blobs" / sha256):
        copy.unlink()


@pytest.mark.parametrize("inline_mb", [1, 50])
def test_kills_while_absorbing_and_absorbing_again_lose_nothing(
    owner, mailbox, data_dir, inline_mb
):
    write_config(f"[files]\ninline_mb = {inline_mb}")
    path = mailbox / "film.bin"
    sha256 = large_file(path, 30)
    data = path.read_bytes()
    assert get(owner, "film.bin") is None

    def staged_at_least(size):
        with contextlib.suppress(FileNotFoundError):
            new = set((data_dir / "staging").glob("*")) - leftovers
            return any(copy.stat().st_size >= size for copy in new)

    copying, copied = lambda: staged_at_least(1), lambda: staged_at_least(len(data))
    committed, removed = lambda: get(owner, "film.bin"), lambda: not path.exists()
    was_stored = False
    for moment in (copying, copied, committed, removed, copying, copied):
        if not path.exists():
            drop(path, data)
        leftovers = set((data_dir / "staging").glob("*"))
        with running("sync", stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not moment():
                time.sleep(0.001)
        is_stored = get(owner, "film.bin") is not None
        assert is_stored == blobs.is_intact(owner.store, sha256)
        assert is_stored or (not was_stored and sha256_of(path) == sha256)
        was_stored = is_stored

    sync(owner)
    assert os.listdir(mailbox) == []
    assert sha256_of(materialize(owner, "film.bin")) == sha256
    assert blobs.referenced(owner.store) == [sha256]
    assert blobs.delete_unreferenced(owner.store) == 0
    assert os.listdir(data_dir / "staging") == []
    assert owner.store.user.rows("PRAGMA integrity_check") == [("ok",)]


def test_a_file_that_is_still_open_stays_however_long_its_writer_pauses(owner, mailbox):
    path = mailbox / "Größe 数据.txt"
    with path.open("wb", buffering=0) as writer:
        writer.write(b"first half, ")
        os.utime(path, (0, 0))
        assert "still being written" in cli("sync").stdout
        assert "still being written" in cli("absorb", str(path), "--move", code=1).stderr
        writer.write(b"second half")
    assert sync(owner).absorbed == 1
    assert get(owner, "Größe 数据.txt").content == "first half, second half"


def test_several_syncs_at_once_absorb_each_file_once(owner, mailbox):
    for number in range(20):
        drop(mailbox / f"{number}.txt", f"file {number}")
    with contextlib.ExitStack() as stack:
        syncs = [
            stack.enter_context(running("sync", "--json", stdout=subprocess.PIPE)) for _ in range(3)
        ]
        assert sum(json.loads(each.communicate()[0])["absorbed"] for each in syncs) == 20
    assert len(blobs.referenced(owner.store)) == 20


@not_on_windows("Windows has no limit on the size of files")
def test_a_disk_that_takes_no_more_leaves_the_original(owner, mailbox, data_dir):
    import resource

    sha256 = large_file(mailbox / "film.bin", 5)
    done = subprocess.run(
        [*COMMAND, "sync"],
        capture_output=True,
        encoding="utf-8",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20)),
    )
    assert done.returncode == 1
    assert "free space" in done.stdout
    assert "film.bin is untouched" in done.stdout
    assert sha256_of(mailbox / "film.bin") == sha256
    assert os.listdir(data_dir / "staging") == []
    assert get(owner, "film.bin") is None
