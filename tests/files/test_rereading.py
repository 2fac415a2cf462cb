"""Files that an earlier release absorbed get the text of today's readers."""

import threading
from datetime import timedelta
from unittest import mock

import pytest

from gardener_mcp.entries.reading import get
from gardener_mcp.entries.writing import put, revert
from gardener_mcp.extract.result import Extracted
from gardener_mcp.files import absorb, observing, rereading, text
from gardener_mcp.files.sync import sync
from gardener_mcp.store.tables import written
from support import devices, doors
from support.files import DOCUMENTS, drop, found
from support.release_1 import Release

OLD_TEXT = "Soil may hold 106 spores"
NAME = "lease.docx"


def earlier_readers(module):
    reading = mock.patch.object(text, "extract_text", return_value=Extracted(OLD_TEXT))
    return reading, mock.patch.object(module, "READERS_VERSION", 1)


def absorb_earlier(context, name=NAME):
    reading, version = earlier_readers(absorb)
    with reading, version:
        return absorb.absorb(context, DOCUMENTS / NAME, name=name)


def reread(*contexts):
    for context in contexts:
        rereading.reread(context, threading.Event())


def test_the_text_gets_better_once_and_all_else_stays(owner):
    before = absorb_earlier(owner)
    reread(owner, owner)
    after = get(owner, NAME)
    assert "3. Bonfires" in after.content
    assert (found(owner, "bonfires"), found(owner, "106")) == ([NAME], [])
    assert (after.revision, after.updated, after.author) == (2, before.updated, before.author)
    assert [old.content for old in written.revisions(owner.store.user, NAME)] == [OLD_TEXT]


def test_a_sync_says_how_many_texts_it_changed(owner):
    absorb_earlier(owner)
    assert sync(owner).summary().endswith("0 observed, 1 read anew.")
    assert sync(owner).reread == 0


def test_an_edit_stays_even_if_it_comes_during_the_reading(owner):
    absorb_earlier(owner, "edited")
    absorb_earlier(owner)
    put(owner, "edited", "My own words")

    def read_while_edited(*_):
        put(owner, NAME, "Late words")
        return Extracted("Better text")

    with mock.patch.object(text, "extract_text", read_while_edited):
        reread(owner)
    assert [get(owner, name).content for name in ("edited", NAME)] == ["My own words", "Late words"]


def test_it_goes_on_where_it_stopped_and_reads_nothing_twice(owner):
    for name in "abc":
        absorb_earlier(owner, name)
    absorb.absorb(owner, DOCUMENTS / NAME, name="fresh")
    stop = threading.Event()

    def read_and_stop(*_):
        stop.set()
        return Extracted(OLD_TEXT)

    with mock.patch.object(text, "extract_text", side_effect=read_and_stop) as reader:
        rereading.reread(owner, stop)
        assert reader.call_count == 1
        reread(owner, owner)
        assert reader.call_count == 3
    assert get(owner, "a").revision == 1


@pytest.mark.parametrize("reading", [Extracted("", "it timed out"), Extracted("Soil", "it broke")])
def test_a_reading_that_fails_replaces_nothing(owner, reading):
    before = absorb_earlier(owner)
    with mock.patch.object(text, "extract_text", return_value=reading):
        reread(owner)
    assert get(owner, NAME) == before


def test_observed_documents_are_read_again_but_not_plain_files(owner, root):
    drop(root / NAME, (DOCUMENTS / NAME).read_bytes())
    drop(root / "notes.md", b"Plain")
    reading, version = earlier_readers(observing)
    with reading, version:
        sync(owner)
    assert [change.name for change in sync(owner).changes] == [f"observed/garden/{NAME}"]
    assert found(owner, "bonfires") == [f"observed/garden/{NAME}"]


@pytest.mark.slow
def test_what_release_1_absorbed_is_read_again_by_a_sync(home, tmp_path):
    release = Release(tmp_path / "release")
    for name in (NAME, "lease.doc"):
        release.cli("absorb", DOCUMENTS / name)
    assert "106" in release.cli("get", NAME).stdout
    doors.cli("sync")
    for name in (NAME, "lease.doc"):
        assert "3. Bonfires are forbidden" in doors.cli("get", name).stdout
        doors.cli("materialize", name)
        written_file = home / "gardener" / ".output" / name
        assert written_file.read_bytes() == (DOCUMENTS / name).read_bytes()


@pytest.fixture
def pair(tmp_path):
    """Two devices that both have a document with the old text. The desk's clock is behind."""
    with devices.sharing(tmp_path, "laptop", "desk") as (laptop, desk):
        desk.skew = timedelta(days=-1)
        absorb_earlier(laptop.context)
        devices.settle(laptop, desk)
        yield laptop, desk


def agreed(pair):
    """The entry as both devices have it, once they have exchanged all and looked again."""
    devices.settle(*pair)
    reread(*(machine.context for machine in pair))
    devices.settle(*pair)
    here, there = (get(machine.context, NAME) for machine in pair)
    if here or there:
        assert (here.content, here.attachment) == (there.content, there.attachment)
        assert (here.conflict, there.conflict) == (None, None)
    return here


def test_two_devices_make_the_same_revision(pair):
    reread(*(machine.context for machine in pair))
    entry = agreed(pair)
    assert "3. Bonfires" in entry.content
    assert entry.revision == 2


def test_two_devices_that_read_differently_do_not_conflict(pair):
    reread(pair[0].context)
    with mock.patch.object(text, "extract_text", return_value=Extracted("Bonfires, otherwise")):
        reread(pair[1].context)
    entry = agreed(pair)
    assert "Bonfires" in entry.content
    assert entry.attachment.text_sha256 == absorb.text_digest(entry.content)


def test_an_edit_on_another_device_wins_without_a_conflict(pair):
    put(pair[1].context, NAME, "My own words")
    reread(pair[0].context)
    assert agreed(pair).content == "My own words"


def test_an_append_on_another_device_follows_the_better_text(pair):
    put(pair[1].context, NAME, "Signed in May", append=True)
    reread(pair[0].context)
    content = agreed(pair).content
    assert "3. Bonfires" in content
    assert content.endswith("\nSigned in May")


@pytest.mark.parametrize("edits_first", [False, True])
def test_what_another_device_forgot_stays_forgotten_until_it_is_restored(pair, edits_first):
    laptop, desk = pair
    if edits_first:
        put(desk.context, NAME, "My own words")
    desk.garden.forget(NAME)
    reread(laptop.context)
    assert agreed(pair) is None
    desk.garden.forget(NAME, undo=True)
    assert agreed(pair) is not None


def test_no_device_undoes_a_return_to_the_old_text(pair):
    reread(pair[0].context)
    revert(pair[0].context, NAME, 1)
    assert agreed(pair).content == OLD_TEXT
