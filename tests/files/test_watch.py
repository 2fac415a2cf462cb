import contextlib
import os
import shutil
import sys
import threading
from functools import partial

import pytest

from gardener_mcp.entries.reading import get
from gardener_mcp.files.watch import keep_in_sync
from support.doors import wait_for, write_config
from support.files import drop, found, watched_inodes

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def kept_in_sync(context):
    stop = threading.Event()
    thread = threading.Thread(target=keep_in_sync, args=(context, stop))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(60)
    assert not thread.is_alive()


def test_it_never_makes_a_garden(owner, home):
    class StopsWhenIdle(threading.Event):
        def wait(self, timeout=None):
            self.set()

    keep_in_sync(owner, StopsWhenIdle())
    assert not (home / "gardener").exists()


def test_it_follows_a_garden_that_comes_later_and_is_replaced(owner, home):
    write_config('mode = "always_absorb"')
    root = home / "gardener"
    with kept_in_sync(owner):
        plan = drop(root / "plan.md", "tulips")
        wait_for(lambda: found(owner, "tulips"))
        dropped = drop(root / ".absorber" / "a.txt", "apples")
        wait_for(lambda: not dropped.exists())
        assert get(owner, "a.txt").content == "apples"
        assert plan.exists()

        shutil.rmtree(root)
        drop(root / "new.md", "onions")
        wait_for(lambda: found(owner, "onions") and not found(owner, "tulips"))
        drop(root / "new.md", "leeks")
        wait_for(lambda: found(owner, "leeks"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_it_goes_on_after_a_name_that_is_not_utf8(owner, root):
    with kept_in_sync(owner):
        for name, word in ((b"a.md", "apples"), (b"b\xe4d.md", "beans"), (b"c.md", "carrots")):
            drop(root / os.fsdecode(name), word)
            wait_for(partial(found, owner, word))


def test_it_outlasts_a_broken_config(owner, mailbox, caplog):
    write_config("mode = ")
    dropped = drop(mailbox / "a.txt", "apples")
    with kept_in_sync(owner):
        wait_for(lambda: "config.toml" in caplog.text)
        assert dropped.exists()
        write_config("")
        wait_for(lambda: not dropped.exists())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux spends a watch on each folder")
def test_it_watches_new_folders_but_no_clutter(owner, root):
    names = ("node_modules", "lib/site-packages", ".trash")
    clutter = [drop(root / name / "deep" / "a.md", "weeds").parent for name in names]
    with kept_in_sync(owner):
        for word in ("apples", "beans"):
            note = drop(root / "new" / "deep" / "a.md", word)
            wait_for(partial(found, owner, word))
        wait_for(lambda: note.parent.stat().st_ino in watched_inodes())
        unwanted = {path.stat().st_ino for deep in clutter for path in (deep, deep.parent)}
        assert watched_inodes().isdisjoint(unwanted)
    assert not found(owner, "weeds")
