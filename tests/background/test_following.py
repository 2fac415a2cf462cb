import contextlib
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

from gardener_mcp.background import following, office
from gardener_mcp.background.vitals import Job, Vitals
from gardener_mcp.base import watching
from gardener_mcp.sources import refresh
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.upkeep import health
from support.doors import checkout, repository, wait_for
from support.files import watched_inodes
from support.systems import needs_links
from support.transcripts import append, claude, jsonl, write

pytestmark = pytest.mark.slow


class Worker:
    """The worker's job of following the sources, a step at a time."""

    def __init__(self, context):
        self.job = Job("Following", 30)
        self.follower = following.SourceFollower(context, self.job, lambda _: None)

    def until(self, condition):
        wait_for(lambda: self.follower.step() or condition(), seconds=20)
        assert not self.job.failures

    def settle(self):
        """Go on until the folders are watched, and nothing has happened for a tick."""
        watcher = self.follower._watcher
        self.until(lambda: watcher.has_events and self.follower._changed == set())


@pytest.fixture
def worker(context, monkeypatch):
    monkeypatch.setattr(watching, "_TICK_SECONDS", 0.1)
    monkeypatch.setattr(watching, "_QUIET_MS", 20)
    monkeypatch.setattr(following, "_LOOK_SECONDS", 3_600)
    started = Worker(context)
    yield started
    started.follower.close()


@contextlib.contextmanager
def counting_work():
    """Count the paths that are looked at or listed, and the rows that queries give."""
    work = Counter()
    stat, scandir, rows = os.stat, os.scandir, Database.rows

    def counted_stat(path, **options):
        work["stats"] += str(path).endswith((".md", ".jsonl"))
        return stat(path, **options)

    def counted_scandir(path):
        work["listings"] += 1
        return scandir(path)

    def counted_rows(database, *query):
        found = rows(database, *query)
        work["most rows"] = max(work["most rows"], len(found))
        return found

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "stat", counted_stat)
        patch.setattr(os, "scandir", counted_scandir)
        patch.setattr(Database, "rows", counted_rows)
        yield work


def has(context, word):
    return context.store.observed.rows("SELECT 1 FROM everything_fts(?) LIMIT 1", (word,))


@pytest.fixture
def large(garden, home):
    """A preset with 300 transcripts in 30 projects that have rule files, and 300 notes."""
    projects = [repository(home / "work" / str(number)) for number in range(30)]
    for number in range(300):
        project = projects[number % 30]
        write(project / "CLAUDE.md", b"rule")
        record = claude(number, sessionId=str(number), cwd=str(project))
        write(home / ".claude/projects" / project.name / f"{number}.jsonl", jsonl(record))
        write(home / "notes" / project.name / f"{number}.md", b"note")
    garden.observe_source_add("claude-code")
    garden.observe_source_add("notes", "markdown_dir", path="~/notes", patterns=["**/*.md"])
    garden.observe_sources()


@pytest.mark.skipif(following.ON_WINDOWS, reason="it polls the rule files of all projects")
def test_what_a_change_costs_does_not_depend_on_the_size_of_the_source(
    large, worker, context, home
):
    worker.settle()
    for word, path in {
        "walrus": ".claude/projects/7/7.jsonl",
        "penguin": ".claude/projects/7/new.jsonl",
        "narwhal": "work/7/CLAUDE.md",
        "albatross": "notes/7/7.md",
        "quokka": "notes/7/new.md",
    }.items():
        record = claude(1_000 + len(word) + ord(word[0]), word, sessionId="7")
        with counting_work() as work:
            append(home / path, jsonl(record))
            worker.until(lambda word=word: has(context, word))
            worker.settle()
        assert (word, work["listings"]) == (word, 0)
        assert 0 < work["stats"] < 25
        assert work["most rows"] < 5


def test_new_folders_new_projects_moves_and_deletions_are_followed(worker, garden, context, home):
    chat = write(home / ".claude/projects/p/a.jsonl", jsonl(claude(1)))
    write(home / "notes" / "a.md", b"note")
    garden.observe_source_add("claude-code")
    garden.observe_source_add("notes", "markdown_dir", path="~/notes", patterns=["**/*.md"])
    shop = repository(home / "work" / "shop")
    write(shop / "CLAUDE.md", b"walrus")

    def follows(word, is_there=True):
        worker.until(lambda: bool(has(context, word)) == is_there)
        worker.settle()

    worker.settle()
    append(chat, jsonl(claude(2, cwd=str(shop))))
    follows("walrus")
    (shop / ".claude").mkdir()
    worker.follower.step()
    worker.settle()
    write(shop / ".claude" / "CLAUDE.md", b"quokka")
    follows("quokka")
    deep = write(home / "notes" / "new" / "deep" / "b.md", b"penguin")
    follows("penguin")
    write(deep, b"narwhal")
    follows("narwhal")
    shutil.rmtree(home / "notes" / "new")
    follows("narwhal", is_there=False)
    append(chat.rename(chat.with_name("b.jsonl")), jsonl(claude(3, "albatross")))
    follows("albatross")
    assert garden.observe_source_list()["claude-code"].files == 1


@needs_links
def test_a_change_behind_a_link_is_followed(worker, garden, context, home):
    note, other = write(home / "real" / "a.md", b"note"), write(home / "other" / "b.md", b"note")
    (home / "notes").symlink_to(note.parent)
    (home / "notes" / "link.md").symlink_to(other)
    garden.observe_source_add("notes", "markdown_dir", path="~/notes")
    for path, word in ((note, "walrus"), (other, "penguin")):
        worker.settle()
        write(path, word.encode())
        worker.until(lambda word=word: has(context, word))
    assert garden.observe_source_list()["notes"].entries == 2


def test_a_change_that_sends_no_event_is_found_and_ends_the_vouching(
    large, worker, context, home, monkeypatch
):
    monkeypatch.setattr(worker.follower._watcher, "_matters", lambda _: False)
    worker.settle()
    assert len(worker.follower.vouchers) == 2
    write(home / "notes/7/7.md", b"walrus")
    worker.follower._followed["notes"].next_look = 0
    worker.until(lambda: has(context, "walrus"))
    assert len(worker.follower.vouchers) == 1


def test_a_first_search_trusts_a_current_worker_but_not_about_the_latest_files(
    large, worker, context, home, data_dir
):
    worker.settle()
    with contextlib.closing(Vitals(data_dir, office.appoint(data_dir))) as vitals:
        vitals.beat([], worker.follower.vouchers)
        with counting_work() as work:
            refresh.catch_up(context)
        assert work["listings"] == 0
        append(home / ".claude/projects/29/299.jsonl", jsonl(claude(1_000, "walrus")))
        refresh.catch_up(context, 60)
        assert has(context, "walrus")
    write(home / "notes/0/0.md", b"penguin")
    refresh.catch_up(context, 60)
    assert has(context, "penguin")


def test_clutter_in_a_notes_folder_is_neither_watched_nor_indexed(worker, garden, context, home):
    vault = home / "vault"
    clutter = [vault / name for name in ("node_modules", ".trash", ".hg", "x/.pytest_cache")]
    for folder in clutter:
        write(folder / "a.md", b"walrus")
    write(vault / ".notes" / "a.md", b"penguin")
    garden.observe_source_add(
        "vault", "markdown_dir", path="~/vault", patterns=["**/*.md", ".trash/*"]
    )
    assert garden.observe_sources()["vault"].indexed == 2
    garden.observe_source_add("vault", "markdown_dir", path="~/vault", patterns=["**/*.md"])
    worker.settle()
    assert has(context, "penguin")
    assert not has(context, "walrus")
    if sys.platform == "linux":
        assert vault.stat().st_ino in watched_inodes()
        assert watched_inodes().isdisjoint(folder.stat().st_ino for folder in clutter)


def test_it_merges_once_the_store_is_quiet_and_then_writes_nothing(
    worker, garden, context, home, monkeypatch
):
    def segments():
        return len(context.store.observed.rows("SELECT DISTINCT segid FROM everything_fts_idx"))

    def logs():
        return [Path(f"{file.path}-wal").read_bytes() for file in (store.user, store.observed)]

    store = context.store
    chat = write(home / ".claude" / "projects" / "p" / "a.jsonl", b"")
    garden.observe_source_add("claude-code")
    for number in range(5):
        append(chat, jsonl(claude(number, f"walrus {number}")))
        garden.observe_sources()
    worker.settle()
    assert segments() == 5
    monkeypatch.setattr(following, "_QUIET_SECONDS", 0)
    worker.until(lambda: segments() == 1)
    before = logs()
    worker.follower._followed["claude-code"].due = 0
    for _ in range(3):
        worker.follower.step()
    assert logs() == before
    assert garden.observe_source_list()["claude-code"].entries == 5
    assert health.check(store) == []


def test_on_windows_only_the_top_of_a_tree_is_watched(garden, context, home, monkeypatch, request):
    """There, a watch keeps all folders above it from being renamed."""
    monkeypatch.setattr(following, "ON_WINDOWS", True)
    worker = request.getfixturevalue("worker")
    shop = checkout(home / "work" / "shop")
    write(shop / "CLAUDE.md", b"Round half to even")
    chats = home / ".claude" / "projects"
    write(chats / "p" / "s.jsonl", jsonl(claude(1, "walrus", cwd=str(shop))))
    write(home / "notes" / "old" / "deep" / "a.md", b"narwhal")
    garden.observe_source_add("claude-code")
    garden.observe_source_add("notes", "markdown_dir", path=str(home / "notes"), glob="**/*.md")
    worker.settle()
    watched = set(map(Path, worker.follower._watcher._inodes))
    assert watched == {home / "notes", chats}

    def stored():
        return str(context.store.observed.rows("SELECT name, content FROM everything"))

    write(shop / "CLAUDE.md", b"Round half up")
    worker.until(lambda: "Round half up" in stored())

    (home / "work").rename(home / "job")
    (home / "notes" / "old").rename(home / "notes" / "new")
    write(chats / "q" / "t.jsonl", jsonl(claude(2, "beluga")))
    worker.until(lambda: "new/deep/a" in stored())
    worker.until(lambda: "beluga" in stored())
