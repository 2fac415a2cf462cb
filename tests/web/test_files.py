"""Dropping files into the viewer, and downloading entries."""

import random
from urllib.parse import unquote, urlencode

import pytest

from gardener_mcp.base import limits
from support.browser import words
from support.doors import write_config
from support.made_up_secrets import github_token

BYTES = random.Random(1).randbytes(1_200_000)


def download(viewer, name, **parameters):
    """The file's name and its bytes."""
    target = "/download?" + urlencode({"name": name, **parameters})
    reply = viewer.request(target, headers=viewer.cookie)
    assert reply.status == 200, reply.text
    assert reply.headers["content-type"] == "application/octet-stream"
    assert reply.headers["x-content-type-options"] == "nosniff"
    kind, _, filename = reply.headers["content-disposition"].partition("; filename*=UTF-8''")
    assert kind == "attachment"
    return unquote(filename), reply.body


def test_files_come_back_byte_for_byte(viewer, garden):
    files = {"data.bin": BYTES, "Größe; 50%.txt": b"a\r\nwalrus\xe4", "empty.txt": b""}
    files["page.svg"] = b"<svg><script>alert(1)</script></svg>"
    assert "Stored 4 files" in words(viewer.upload(files.items(), tags="x"))
    for name, data in files.items():
        assert download(viewer, name) == (name, data)
    found = garden.find("walrusä")[0]
    assert (found.type, found.tags, "original_path" in found.meta) == ("document", ["x"], False)


def test_a_taken_name_is_numbered_and_the_same_file_is_stored_once(viewer, garden):
    garden.put("a.txt", "mine")
    assert "Stored a-2.txt" in words(viewer.upload([("a.txt", b"one")]))
    assert "already stored" in words(viewer.upload([("a.txt", b"one")]))
    assert (garden.get("a.txt").content, garden.get("a-2.txt").revision) == ("mine", 1)


def test_secrets_and_never_index_names_are_treated_as_absorb_treats_them(viewer, garden):
    secret = f"key {github_token()}".encode()
    page = viewer.upload([(".env", b"A=1"), ("keys/ID_RSA", b"x"), ("notes.txt", secret)])
    assert words(page).count("never-index list") == 2
    assert "It holds a secret" in words(page)
    assert github_token() not in page
    assert [entry.name for entry in garden.find(type="document")] == ["notes.txt"]
    assert "never-index list" in words(viewer.upload([(".env", b"A=1")], expect=400))


@pytest.mark.parametrize(
    ("sent", "name"),
    [
        ("../../up.txt", "up.txt"),
        ("say %22hi%22%0A.txt", 'say "hi"_.txt'),
        ("observed/x.txt", "x.txt"),
        ("e\u0301.txt", "é.txt"),
        ("n" * 251 + ".txt", "n" * 251 + ".txt"),
    ],
)
def test_odd_file_names(viewer, garden, sent, name):
    viewer.upload([(sent, b"text")])
    assert garden.get(name).content == "text"
    assert download(viewer, name)[1] == b"text"


def test_a_mistake_stores_nothing_and_keeps_the_fields(viewer, garden):
    assert "Choose at least one file" in words(viewer.upload([("", b"")], expect=400))
    page = viewer.upload([("a.txt", b"x")], expect=400, tags="kept", project="nowhere")
    assert "no known project" in words(page)
    assert 'value="kept"' in page
    too_many = [(f"{number}.txt", b"x") for number in range(limits.UPLOADS + 1)]
    assert "number of files is 200" in words(viewer.upload(too_many, expect=400))
    assert garden.find(type="document") == []


def test_a_download_is_what_materialize_writes(viewer, planted):
    viewer.upload([("page.html", b"<p>old</p>")])
    planted.put("page.html", "new")
    for name in ("deploy", "bills", "double", "page.html", planted.find("walrus")[0].name):
        path = planted.materialize(name)
        assert download(viewer, name) == (path.name, path.read_bytes())
    assert "file=original" in viewer.get("/entry", name="page.html")
    assert download(viewer, "page.html", file="original") == ("page.original.html", b"<p>old</p>")
    assert b"5433" in download(viewer, "deploy", revision=1)[1]


def test_damaged_bytes_are_told_and_not_sent(viewer, context):
    write_config("[files]\ninline_mb = 1\n")
    viewer.upload([("data.bin", BYTES)])
    (stored,) = (context.places.data_dir / "blobs").iterdir()
    stored.write_bytes(BYTES[::-1])
    assert "are damaged" in words(viewer.get("/download", name="data.bin", expect=503))
