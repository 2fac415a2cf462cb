import os
import sys
from functools import partial
from pathlib import Path

import pytest

from gardener_mcp.entries.reading import get, history
from gardener_mcp.entries.trash import forget, restore
from gardener_mcp.entries.writing import put
from gardener_mcp.errors import (
    ConflictError,
    InvalidInputError,
    NotFoundError,
    RefusedError,
    SourceError,
    StoreError,
)
from gardener_mcp.extract.document import extract_text
from gardener_mcp.extract.result import Limits
from gardener_mcp.files.absorb import absorb
from gardener_mcp.files.materialize import materialize
from gardener_mcp.store.tables import blobs
from support.doors import write_config
from support.files import DOCUMENTS, drop, found
from support.made_up_secrets import github_token
from support.systems import needs_links, needs_named_pipes


def said(value):
    return " ".join(value.notices)


def test_the_original_stays_unless_it_is_moved(owner, home):
    path = drop(home / "lease.txt", "The rent is due on Mondays.")
    entry = absorb(owner, "~/lease.txt", tags="flat")
    assert (entry.name, entry.type, entry.tags) == ("lease.txt", "document", ["flat"])
    assert path.exists()

    again = absorb(owner, path, move=True)
    assert (again.name, again.revision) == ("lease.txt", 1)
    assert "already stored" in said(again)
    assert not path.exists()
    assert found(owner, "rent") == ["lease.txt"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [("locked.pdf", "password"), ("scanned.pdf", "scanned"), ("invoice.png", "image")],
)
def test_a_file_without_text_is_stored_found_by_name_and_explained(owner, name, reason):
    entry = absorb(owner, DOCUMENTS / name)
    assert reason in said(entry)
    assert reason in get(owner, name).meta["text_problem"]
    assert found(owner, Path(name).stem) == [name]
    assert materialize(owner, name).read_bytes() == (DOCUMENTS / name).read_bytes()


def test_an_empty_file_comes_back_empty(owner, home):
    absorb(owner, drop(home / "empty.txt", ""), move=True)
    assert materialize(owner, "empty.txt").read_bytes() == b""


def test_equal_bytes_are_stored_once(owner, home):
    for name in ("a.txt", "b.txt"):
        absorb(owner, drop(home / name, "same"))
    assert owner.store.user.rows("SELECT count(*) FROM blob_chunks") == [(1,)]
    assert materialize(owner, "b.txt").read_bytes() == b"same"


def test_the_size_settings_decide_where_bytes_live(owner, home, data_dir):
    write_config("[files]\ninline_mb = 0.002\nnotice_mb = 0.001")
    assert absorb(owner, drop(home / "small.txt", "a " * 400)).notices == ()
    assert "inside user.db" in said(absorb(owner, drop(home / "medium.txt", "b " * 900)))
    large = absorb(owner, drop(home / "large.txt", "c " * 1100))
    assert os.listdir(data_dir / "blobs") == [large.attachment.sha256]


def test_a_taken_name_is_never_written_over(owner, home):
    put(owner, "plan.txt", "a note")
    put(owner, "plan-2.txt", "a forgotten note")
    forget(owner, "plan-2.txt")
    path = drop(home / "plan.txt", "a file")
    assert absorb(owner, path).name == "plan-3.txt"
    assert restore(owner, "plan-2.txt").content == "a forgotten note"
    with pytest.raises(ConflictError, match="type knowledge"):
        absorb(owner, path, name="plan.txt", move=True)
    assert get(owner, "plan.txt").content == "a note"
    assert path.exists()


def test_a_documents_name_makes_its_next_revision_and_keeps_the_old_bytes(owner, home):
    absorb(owner, drop(home / "v1.txt", "first"), name="contract")
    absorb(owner, drop(home / "v2.txt", "second"), name="contract")
    assert blobs.delete_unreferenced(owner.store) == 0
    kept = [blobs.read(owner.store, old.attachment.sha256) for old in history(owner, "contract")]
    assert [b"".join(chunks) for chunks in kept] == [b"second", b"first"]


def test_absorbing_again_keeps_text_that_was_edited(owner, home):
    path = drop(home / "a.txt", "old")
    absorb(owner, path)
    put(owner, "a.txt", "corrected")
    assert absorb(owner, path).content == "corrected"


def test_a_secret_is_masked_in_the_text_and_exact_in_the_bytes(owner, home):
    token = github_token()
    entry = absorb(owner, drop(home / f"{token}.txt", f"use {token} to deploy"))
    assert token not in repr(entry)
    assert "still hold the secret" in said(entry)
    path = materialize(owner, entry.name)
    assert (path.read_bytes(), path.notices) == (f"use {token} to deploy".encode(), ())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
@pytest.mark.parametrize(
    ("raw", "name"),
    [
        ("Größe.txt".encode("cp1252"), "Größe.txt"),
        ("Cafe\u0301.txt".encode(), "Café.txt"),
        (b"two\nlines.txt", "two_lines.txt"),
        (b"x" * 251 + b".txt", "x" * 251 + ".txt"),
    ],
)
def test_odd_file_names(owner, home, raw, name):
    assert absorb(owner, drop(home / os.fsdecode(raw), "text"), move=True).name == name
    assert materialize(owner, name).read_bytes() == b"text"


def test_a_missing_file_and_a_folder_are_named(owner, home):
    with pytest.raises(NotFoundError, match=r"nothing\.txt") as caught:
        absorb(owner, "nothing.txt")
    assert isinstance(caught.value, FileNotFoundError)
    with pytest.raises(InvalidInputError, match="is a folder"):
        absorb(owner, home)


@needs_named_pipes
def test_a_pipe_is_refused_rather_than_waited_for(owner, home):
    os.mkfifo(home / "pipe")
    with pytest.raises(InvalidInputError, match="not a regular file"):
        absorb(owner, home / "pipe")


@pytest.mark.parametrize("path", [".ssh/notes.txt", ".ENV", "gardener/.absorber/server.pem"])
def test_even_the_owner_cannot_absorb_what_is_never_indexed(owner, home, path):
    with pytest.raises(RefusedError, match="never-index"):
        absorb(owner, drop(home / path, "private"))


def test_an_agent_is_confined_to_read_roots(agent, home, root, mailbox):
    outside = drop(home / "taxes" / "return.txt", "private")
    for path in (outside, root / ".." / "taxes" / "return.txt", home / "missing.txt"):
        with pytest.raises(RefusedError, match="read_roots"):
            absorb(agent, path)
    assert absorb(agent, drop(mailbox / "in.txt", "public")).author == "some-agent"
    with pytest.raises(RefusedError, match="owner"):
        absorb(agent, mailbox / "in.txt", move=True)

    write_config('read_roots = ["~/taxes"]')
    assert absorb(agent, outside).content == "private"


@needs_links
@pytest.mark.parametrize("link", ["link.txt", ".absorber/link.txt"])
def test_a_link_does_not_lead_an_agent_out(agent, home, root, link):
    (root / link).symlink_to(drop(home / "return.txt", "private"))
    with pytest.raises(RefusedError, match="read_roots"):
        absorb(agent, root / link)


def test_a_full_database_leaves_the_original_and_no_entry(owner, home, data_dir):
    path = drop(home / "film.bin", os.urandom(3 << 20))
    with owner.store.user.connection() as connection:
        connection.pragma("max_page_count", connection.pragma("page_count") + 100)
    with pytest.raises(StoreError, match=r"is full.*film\.bin is untouched"):
        absorb(owner, path, move=True)
    assert path.stat().st_size == 3 << 20
    assert get(owner, "film.bin") is None
    assert os.listdir(data_dir / "staging") == []


@pytest.mark.parametrize("inline_mb", [0, 50])
def test_a_damaged_copy_is_refused_and_mended_by_absorbing_again(owner, home, root, inline_mb):
    write_config(f"[files]\ninline_mb = {inline_mb}")
    path = drop(home / "a.txt", "precious")
    sha256 = absorb(owner, path).attachment.sha256
    if inline_mb:
        owner.store.user.execute("UPDATE blob_chunks SET bytes = x'00'")
    else:
        blobs.external_path(owner.store, sha256).write_bytes(b"prec")
    with pytest.raises(StoreError, match="damaged"):
        materialize(owner, "a.txt")
    assert os.listdir(root / ".output") == []

    absorb(owner, path, move=True)
    assert materialize(owner, "a.txt").read_bytes() == b"precious"


def test_only_bytes_that_nothing_refers_to_are_deleted(owner, home, data_dir):
    write_config("[files]\ninline_mb = 0")
    kept = absorb(owner, drop(home / "a.txt", "in the trash")).attachment.sha256
    forget(owner, "a.txt")
    for inline_bytes, text in ((0, "external"), (100, "inline")):
        with blobs.stage(owner.store, [text.encode()]) as staged:
            blobs.keep(owner.store, staged, inline_bytes)
    assert blobs.delete_unreferenced(owner.store) == 2
    assert os.listdir(data_dir / "blobs") == blobs.referenced(owner.store) == [kept]
    assert owner.store.user.rows("SELECT * FROM blob_chunks") == []


def test_absorbing_again_gets_the_text_that_the_first_reading_missed(owner, home, monkeypatch):
    path = drop(home / "invoice.pdf", (DOCUMENTS / "invoice.pdf").read_bytes())
    with monkeypatch.context() as patch:
        hurried = partial(extract_text, limits=Limits(seconds=0.001))
        patch.setattr("gardener_mcp.files.text.extract_text", hurried)
        assert "took more than" in absorb(owner, path).meta["text_problem"]
    assert "text_problem" not in absorb(owner, path).meta
    assert found(owner, "gutter") == ["invoice.pdf"]
    assert absorb(owner, path).revision == 2


def test_an_original_that_cannot_be_deleted_keeps_its_name(owner, home, monkeypatch):
    path = drop(home / "in" / "lease.txt", "text")
    unlink = Path.unlink

    def refuse(file, **options):
        if file.parent == path.parent:
            raise PermissionError(13, "Access is denied")
        unlink(file, **options)

    monkeypatch.setattr(Path, "unlink", refuse)
    with pytest.raises(SourceError, match="could not be removed"):
        absorb(owner, path, move=True)
    assert os.listdir(path.parent) == ["lease.txt"]


@needs_links
def test_moving_a_link_says_that_its_file_stays(owner, home):
    path = drop(home / "lease.txt", "text")
    (home / "link.txt").symlink_to(path)
    assert "not its file" in absorb(owner, "link.txt", move=True).notices[-1]
    assert os.listdir(home) == ["lease.txt"]
