import os
import sys
import time

import pytest

from gardener_mcp import SourceError
from gardener_mcp.base import limits
from gardener_mcp.entries import mirroring
from gardener_mcp.entries.mirroring import Original, mirror, observed_note
from gardener_mcp.sources import notes
from gardener_mcp.store.tables import observed
from support.doors import bytes_under, cli
from support.files import drop
from support.made_up_secrets import github_token
from support.transcripts import run_sql


class Folder:
    def __init__(self, garden, path, source):
        self.garden, self.path, self.source = garden, path, source
        path.mkdir()

    def save(self, key, text):
        drop(self.path / key, text)

    def delete(self, key):
        (self.path / key).unlink()


class Notes(Folder):
    def __init__(self, garden, home):
        super().__init__(garden, home / "notes", "notes")
        garden.observe_source_add("notes", "markdown_dir", path=self.path)

    def update(self):
        result = self.garden.observe_sources()["notes"]
        return result.indexed, result.removed


class Garden(Folder):
    def __init__(self, garden, home):
        super().__init__(garden, home / "gardener", "garden")

    def update(self):
        report = self.garden.sync()
        return report.observed, report.removed


class Table(Notes):
    def __init__(self, garden, home):
        self.garden, self.path, self.source = garden, home / "wiki.db", "notes"
        run_sql(self.path, "CREATE TABLE pages(key TEXT PRIMARY KEY, body)")
        options = {"db_path": self.path, "table": "pages", "columns": {"content": "body"}}
        garden.observe_source_add("notes", "sqlite_table", **options)

    def save(self, key, text):
        run_sql(self.path, f"INSERT OR REPLACE INTO pages VALUES ('{key}', '{text}')")

    def delete(self, key):
        run_sql(self.path, f"DELETE FROM pages WHERE key = '{key}'")


@pytest.fixture(params=[Notes, Table, Garden])
def originals(request, garden, home):
    return request.param(garden, home)


def texts(originals):
    return sorted(hit.content for hit in originals.garden.find(source=originals.source))


def test_additions_edits_and_deletions_carry_over(originals):
    originals.save("a.md", "apples")
    originals.save("b.md", "beans")
    assert originals.update() == (2, 0)
    assert originals.update() == (0, 0)
    originals.save("a.md", "apricots")
    originals.delete("b.md")
    assert originals.update() == (1, 1)
    assert texts(originals) == ["apricots"]


def test_a_forgotten_original_is_not_read_again(originals, garden, home, data_dir, monkeypatch):
    monkeypatch.setenv("GARDENER_CLOUD_ROOT", str(home))  # Reading a secret there raises an alert.
    originals.save("a.md", "apples")
    originals.update()
    garden.forget(garden.find("apples")[0].name)
    originals.save("a.md", github_token())
    assert originals.update() == (0, 0)
    assert not (data_dir / "cloud-alerts.txt").exists()
    originals.save("b.md", github_token())
    assert originals.update() == (1, 0)
    assert (data_dir / "cloud-alerts.txt").exists()


def test_purging_the_trash_erases_the_words_of_a_deleted_original(originals, garden, data_dir):
    originals.save("a.md", "zyzzyva")
    originals.update()
    originals.delete("a.md")
    originals.update()
    cli("purge", "--trash", "--yes")
    garden.close()
    assert not any(b"zyzzyva" in data for data in bytes_under(data_dir).values())


@pytest.mark.parametrize("kind", [Notes, Table])
def test_an_original_that_grew_too_large_leaves_no_stale_text(kind, garden, home, monkeypatch):
    originals = kind(garden, home)
    originals.save("a.md", "apples")
    originals.update()
    monkeypatch.setattr(limits, "CONTENT_CHARS", 100)
    monkeypatch.setattr(notes, "_MOST_BYTES", 100)
    originals.save("a.md", "apricots " * 20)
    assert originals.update() == (0, 1)
    assert garden.observe_source_list()["notes"].skipped == 1


@pytest.mark.parametrize("kind", [Notes, Garden])
def test_a_file_dated_in_the_future_is_not_the_newest_for_good(kind, garden, home, context):
    originals = kind(garden, home)
    originals.save("a.md", "apples")
    os.utime(originals.path / "a.md", (time.time() + 10**8,) * 2)
    originals.update()
    assert garden.find("apples")[0].updated <= context.stamp()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_an_unreachable_file_whose_path_is_not_utf8_is_no_deletion(garden, home):
    folder = drop(home / "n" / os.fsdecode(b"caf\xe9") / "a.md", "apples").parent
    garden.observe_source_add("notes", "markdown_dir", path=home / "n", patterns="*/*.md")
    garden.observe_sources()
    (folder / "a.md").unlink()
    (folder / "a.md").symlink_to("a.md")  # A loop cannot be looked at, even by root.
    result = garden.observe_sources()["notes"]
    assert (len(result.errors), result.removed) == (1, 0)


def original(context, key, text, read=None):
    name = f"observed/s/{key}"
    entry = observed_note(context, "s", name, text, {"source_ref": {"path": key}})
    return Original(name, text, key, read or (lambda: entry))


def outcomes(context, listed, should_stop=lambda: False):
    steps = mirror(context.store, "s", listed, is_deleted=lambda _: True, should_stop=should_stop)
    return [(step.outcome, step.place, *step.notices) for step in steps]


def stored(context):
    return sorted(observed.note_signatures(context.store, "s").values())


def test_an_original_that_fails_to_read_keeps_its_note_and_stops_no_other(context, home):
    outcomes(context, [original(context, "a", "old")])
    failing = original(context, "a", "new", read=(home / "absent").read_bytes)
    assert outcomes(context, [failing, original(context, "b", "beans")]) == [
        ("failed", "a", "No such file or directory"),
        ("indexed", "b"),
    ]
    assert stored(context) == ["beans", "old"]


def test_a_listing_that_breaks_off_keeps_what_was_read_and_removes_nothing(context):
    def listed():
        yield original(context, "b", "beans")
        raise SourceError("The disk is gone.")

    outcomes(context, [original(context, "a", "apples")])
    with pytest.raises(SourceError):
        outcomes(context, listed())
    assert stored(context) == ["apples", "beans"]


def test_a_pass_that_stops_keeps_what_was_read_and_removes_nothing(context):
    outcomes(context, [original(context, "a", "apples")])
    listed = [original(context, "b", "beans"), original(context, "c", "carrots")]
    assert outcomes(context, listed, should_stop=iter([False, True]).__next__) == [("indexed", "b")]
    assert stored(context) == ["apples", "beans"]


def test_of_two_originals_under_one_name_the_first_counts(context):
    listed = [original(context, "a", "apples"), original(context, "a", "apricots")]
    assert outcomes(context, listed) == [("indexed", "a"), ("skipped", "a")]
    assert outcomes(context, listed) == [("unchanged", "a"), ("skipped", "a")]


@pytest.mark.parametrize("limit", ["_BATCH_CHARS", "_BATCH_SECONDS"])
def test_a_batch_is_saved_once_it_is_large_or_old(context, monkeypatch, limit):
    def listed():
        yield original(context, "a", "apples")
        seen.extend(stored(context))

    seen = []
    monkeypatch.setattr(mirroring, limit, -1)
    outcomes(context, listed())
    assert seen == ["apples"]
