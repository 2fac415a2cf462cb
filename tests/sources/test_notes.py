import os
import shutil
import sys

import pytest

from gardener_mcp import InvalidInputError, NotFoundError
from support.doors import cli
from support.systems import link_if_possible
from support.transcripts import write

NOTE = """\
---
title: Größen
tags: [ops, '#küche']
---
# Café

Die Größe der Tür ändert sich für Müller.
"""


def names(garden, source="notes"):
    return sorted(hit.name.split("/", 2)[2] for hit in garden.find(source=source, limit=100))


def add(garden, path, kind="markdown_dir", **options):
    source = garden.observe_source_add("notes", kind, path=path, **options)
    garden.observe_sources()
    return source


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("clean.md", NOTE.encode()),
        ("bom.md", NOTE.encode("utf-8-sig")),
        ("wide.md", NOTE.replace("\n", "\r\n").encode("utf-16")),
        ("windows.md", NOTE.replace("\n", "\r\n").encode("cp1252")),
        ("LOUD [draft] (2).MD", NOTE.encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_note_reads_the_same_however_it_was_saved(garden, home, name, data):
    path = write(home / "My Notes [2026]" / name, data)
    add(garden, "~/My Notes [2026]")
    [hit] = garden.find("müller größe", tags="küche")
    assert (hit.name, hit.content, hit.tags) == (f"observed/notes/{name}", NOTE, ["ops", "küche"])
    assert hit.meta == {"title": "Größen", "source_ref": {"path": str(path), "line": 1}}


@pytest.mark.parametrize(
    "block", ["a: [", "- just\n- a list", "a: &x [1]\nb: *x", "tags: {a: b}\ntitle: [x]"]
)
def test_odd_front_matter_is_still_text(garden, home, block):
    write(home / "n" / "a.md", f"---\n{block}\n---\nwalrus".encode())
    add(garden, "~/n")
    assert len(garden.find("walrus")) == 1


def test_the_original_wins(garden, home):
    path = write(home / "n" / "a.md", b"walrus")
    add(garden, "~/n")
    assert garden.observe_sources()["notes"].indexed == 0
    write(path, b"penguins")
    assert garden.observe_sources()["notes"].indexed == 1
    assert (len(garden.find("walrus")), len(garden.find("penguins"))) == (0, 1)
    path.rename(path.with_name("b.md"))
    assert garden.observe_sources()["notes"].removed == 1
    assert names(garden) == ["b.md"]


def test_an_unreachable_folder_is_an_error_and_no_deletion(garden, home):
    write(home / "disk [1]" / "a.md", b"walrus")
    add(garden, "~/disk [1]")
    shutil.move(home / "disk [1]", home / "away")
    assert "unreachable" in cli("observe-source", "refresh", code=1).stdout
    assert "unreachable" in cli("status").stdout
    assert names(garden) == ["a.md"]
    shutil.move(home / "away", home / "disk [1]")
    assert garden.observe_sources()["notes"].errors == ()
    assert names(garden) == ["a.md"]


@pytest.mark.parametrize(
    ("path", "options", "expected"),
    [
        ("~/n", {}, ["a.md"]),
        ("~/n/a.md", {}, ["a.md"]),
        ("~/n/*.txt", {}, ["d.txt"]),
        ("~/n/*", {}, [".hid/c.md", "a.md", "sub/b.md"]),
        ("~/n/**", {}, [".hid/c.md", "a.md", "sub/b.md"]),
        ("~/n", {"glob": "**/*.md"}, [".hid/c.md", "a.md", "sub/b.md"]),
        ("~/n", {"patterns": "*.md, *.txt"}, ["a.md", "d.txt"]),
        ("~/n", {"patterns": "**/*.md", "exclude_patterns": ["sub/**", "a.*"]}, [".hid/c.md"]),
        ("~/n", {"patterns": "**/*.md", "exclude_patterns": "**/sub/**,.hid"}, ["a.md"]),
        ("~/n", {"kind": "remember_files"}, ["sub/.remember"]),
    ],
)
def test_which_files_are_read(garden, home, path, options, expected):
    for name in ("a.md", "._a.md", "sub/b.md", ".hid/c.md", "d.txt", "sub/.remember"):
        write(home / "n" / name, f"text of {name}".encode())
    link_if_possible(home / "n" / "sub" / "circle", home / "n")
    add(garden, path, **options)
    assert names(garden) == expected


def test_add_says_that_it_passed_over_subfolders(garden, home):
    write(home / "n" / "sub" / "b.md", b"text")
    assert "Subfolders (sub) are not read" in add(garden, "~/n").notices[0]


def test_a_long_note_is_found_by_its_end(garden, home):
    write(home / "n" / "a.md", b"filler words " * 200_000 + b"walrus")
    add(garden, "~/n")
    assert "walrus" in garden.find("walrus")[0].snippet


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux file names and pipes")
def test_odd_files_stop_nothing(garden, home):
    write(home / "n" / os.fsdecode(b"caf\xe9.md"), b"walrus one")
    write(home / "n" / "two\nlines.md", b"walrus\0two")
    os.mkfifo(home / "n" / "pipe.md")
    (home / "n" / "dangling.md").symlink_to("nowhere")
    add(garden, "~/n")
    hits = garden.find("walrus")
    assert [garden.get(hit.name).content for hit in hits] == [hit.content for hit in hits]
    assert len(hits) == 2
    assert garden.observe_sources()["notes"].indexed == 0


def test_a_forgotten_note_stays_gone_until_undone(garden, home):
    path = write(home / "n" / "a.md", b"walrus")
    add(garden, "~/n")
    garden.forget("observed/notes/a.md")
    write(path, b"walrus, edited")
    garden.observe_sources()
    assert garden.find("walrus") == []
    garden.forget("observed/notes/a.md", undo=True)
    garden.observe_sources()
    assert [hit.content for hit in garden.find("walrus")] == ["walrus, edited"]


def test_removing_a_source_keeps_its_entries(garden, home):
    write(home / "n" / "a.md", b"walrus")
    add(garden, "~/n")
    assert "purge --source notes" in garden.observe_source_remove("notes").notices[0]
    assert (garden.observe_source_list(), names(garden)) == ({}, ["a.md"])
    with pytest.raises(NotFoundError):
        garden.observe_sources("notes")


@pytest.mark.parametrize(
    ("source_id", "kind", "options", "message"),
    [
        ("a/b", "markdown_dir", {"path": "~"}, "id cannot be"),
        ("notes", None, {"path": "~"}, "needs a kind"),
        ("notes", "markdown", {"path": "~"}, "Use markdown_dir"),
        ("notes", "markdown_dir", {}, "needs the option path"),
        ("notes", "markdown_dir", {"pth": "~"}, "no option 'pth'"),
        ("notes", "markdown_dir", {"path": "~/typo"}, "does not exist"),
        ("notes", "markdown_dir", {"path": 7}, "path must be text"),
        ("notes", "markdown_dir", {"path": "~", "patterns": "../*.md"}, "stay inside"),
        ("chat", "agent_transcripts", {"path": "~", "format": "slack"}, "claude_code"),
        ("chat", "agent_transcripts", {"path": "~", "text_field": "t"}, "format=generic"),
        ("chat", "agent_transcripts", {"path": "~", "include_sidechain": "maybe"}, "true or false"),
        ("chat", "agent_transcripts", {"path": "~", "key_by": "size"}, "path, name"),
    ],
)
def test_a_mistake_in_the_options_is_named(garden, source_id, kind, options, message):
    with pytest.raises(InvalidInputError, match=message):
        garden.observe_source_add(source_id, kind, **options)
    assert garden.observe_source_list() == {}


def test_a_forgotten_note_stays_gone_when_its_name_changes(garden, home):
    write(home / "n" / "a.md", b"walrus")
    write(home / "more" / "b.md", b"text")
    add(garden, "~/n")
    garden.forget("observed/notes/a.md")
    add(garden, ["~/n", "~/more"])
    assert names(garden) == ["more/b.md"]
