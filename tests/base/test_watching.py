import contextlib
import math
import shutil
import sys

import pytest
import watchfiles

from gardener_mcp.base import watching
from gardener_mcp.base.watching import Pace, Watcher, folders_around
from support.doors import wait_for
from support.systems import needs_links
from support.transcripts import write

pytestmark = pytest.mark.slow

EVENTS_ONLY = Pace(busy=0.6, unwatched=3_600, idle=math.inf)


@pytest.fixture
def note(home):
    return write(home / "above" / "notes" / "a.md", b"one")


@pytest.fixture
def watch(home, note):
    with contextlib.ExitStack() as watchers:

        def start(pace=EVENTS_ONLY, **options):
            watcher = Watcher(home / "config.toml", pace, **options)
            watchers.callback(watcher.close)
            watcher.watch([str(note.parent)])
            return watcher

        yield start


def settle(watcher):
    wait_for(lambda: not watcher.wait())


def test_a_new_watch_asks_for_one_look_and_then_only_after_a_change(watch, note):
    watcher = watch()
    assert watcher.wait()
    settle(watcher)
    watcher.watch([str(note.parent)])
    assert not watcher.wait()
    write(note, b"two")
    assert wait_for(watcher.wait)


@pytest.mark.parametrize("recursive", [False, True])
def test_a_recreated_folder_is_still_watched(watch, note, recursive):
    watcher = watch(recursive=recursive)
    settle(watcher)
    shutil.rmtree(note.parent)
    write(note, b"two")
    wait_for(watcher.wait)
    settle(watcher)
    write(note, b"three")
    assert wait_for(watcher.wait, seconds=20)


@pytest.mark.skipif(sys.platform == "win32", reason="a watch keeps the folders above in place")
def test_a_folder_that_was_replaced_with_its_parent_is_watched_anew(watch, note, home):
    watcher = watch()
    settle(watcher)
    (home / "above").rename(home / "old")
    write(note, b"two")
    watcher.watch([str(note.parent)])
    settle(watcher)
    write(note, b"three")
    assert wait_for(watcher.wait, seconds=20)


def test_only_paths_that_matter_count(watch, note):
    watcher = watch(matters=lambda path: path.endswith(".md"))
    settle(watcher)
    write(note.with_suffix(".log"), b"noise")
    assert not watcher.wait()
    write(note, b"two")
    assert wait_for(watcher.wait)


def test_a_change_to_the_config_counts(watch, home):
    watcher = watch()
    settle(watcher)
    write(home / "config.toml", b"")
    assert watcher.wait()


def test_with_no_events_it_still_asks_for_a_look_now_and_then(watch):
    watcher = watch(EVENTS_ONLY._replace(idle=1.5))
    settle(watcher)
    assert wait_for(watcher.wait)


def test_at_the_limit_on_watches_it_polls_and_later_watches_again(watch, note, monkeypatch):
    def refuse(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watching, "_WATCH_AGAIN_SECONDS", 0.1)
    watcher = watch(EVENTS_ONLY._replace(unwatched=0.02))
    with monkeypatch.context() as limited:
        limited.setattr(watchfiles, "watch", refuse)
        assert all(watcher.wait() for _ in range(20))
    settle(watcher)
    write(note, b"two")
    assert wait_for(watcher.wait)


@needs_links
def test_a_missing_path_is_watched_from_above_and_a_link_at_both_ends(home, note):
    (home / "links").mkdir()
    (home / "links" / "a.md").symlink_to(note)
    paths = [home / "links" / "a.md", home / "not" / "there" / "yet.md"]
    assert folders_around(map(str, paths)) == {str(home), str(home / "links"), str(note.parent)}
