import itertools
import json
import os
import re
import tracemalloc
import unicodedata
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from gardener_mcp.context import Caller
from gardener_mcp.conversations import whole
from gardener_mcp.core import garden_over
from gardener_mcp.entries import shelves
from gardener_mcp.errors import ConflictError, InvalidInputError, RefusedError
from gardener_mcp.store.tables import blobs
from gardener_mcp.store.upkeep import health
from gardener_mcp.transfer import purging
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from support import stores
from support.doors import cli, cli_json, write_config
from support.stores import contents, fill, opened
from support.transcripts import write

both_formats = pytest.mark.parametrize("markdown", [False, True], ids=["jsonl", "markdown"])


@pytest.fixture
def other(tmp_path):
    with opened(tmp_path / "other") as context:
        yield context


@both_formats
def test_export_then_import_gives_equal_entries(context, other, home, markdown):
    garden = fill(context, home / "in")
    export(context, "out", markdown=markdown, observed=True)
    report = import_path(other, "out")

    assert (report.conflicts, report.skipped) == ([], [])
    assert contents(other) == contents(context)
    assert (report.added, len(contents(context))) == (21, 22)  # A heading does not count.
    copy = garden_over(other)
    assert copy.history("deploy") == garden.history("deploy")
    assert copy.materialize("photo.bin", home / "a").read_bytes() == stores.LARGE_FILE
    assert copy.materialize("minutes.md", home / "a").read_bytes() == stores.SMALL_FILE
    assert "250" in shelves.render_table(other, copy.get("seeds"))
    assert copy.forget("draft", undo=True).content == "A second draft."
    assert health.check(other.store) == []


@both_formats
def test_turns_come_back_in_their_conversation_and_are_not_indexed_twice(
    context, other, home, markdown
):
    garden = fill(context, home / "in")
    purging.purge(context, purging.plan(context, stores.name_of(garden, "Decimal")))
    export(context, "out", markdown=markdown, observed=True)
    import_path(other, "out")
    copy = garden_over(other)

    before, after = whole.neighbours(other, copy.find("floats", source="chats")[0], 5)
    assert ([turn.content for turn in before], after) == (["Why is the invoice off?"], [])
    assert copy.observe_source_list() == {}
    assert stores.index_chats(copy, home / "in" / "chats").indexed == 0
    assert contents(other) == contents(context)


def test_observed_entries_leave_only_on_request(context, home):
    fill(context, home / "in")
    assert export(context, "out").observed == 0
    assert b"invoice" not in (home / "out").read_bytes()


@pytest.mark.slow
def test_export_import_twice_forget_and_import_again(home, tmp_path):
    cli("put", "kept", "Stays here.")
    cli("put", "dropped", "Goes away.")
    cli("export", "all.jsonl")
    target = ("--data-dir", tmp_path / "second")
    assert "2 added" in cli(*target, "import", "all.jsonl").stdout
    assert "0 added, 0 updated, 2 already here" in cli(*target, "import", "all.jsonl").stdout
    cli(*target, "forget", "dropped")
    assert "1 left forgotten" in cli(*target, "import", "all.jsonl").stdout
    found = cli_json(*target, "find", "--limit", "100")
    assert [entry["name"] for entry in found if entry["author"] == "cli"] == ["kept"]


def test_markdown_file_names_are_safe_everywhere(context, other, home):
    names = ["Plan", "plan", "PLAN.md", "plan-2", "café", "cafe\u0301", "straße", "STRASSE", "CON"]
    names += ["nul.txt", "a:b", "a?b", "../../up", "/etc/x", "..", "a\\b", "dot.", "数" * 300, "x"]
    names += ["x.md/y", "aux/com1", ".env", "id_rsa", "credentials/howto", ".git/x", "_files/y"]
    names += ["._mac", "server.key", ".trash/z", "a//b", "venv/x", "id_rsa/notes", "123", "no"]
    for name in names:
        garden_over(context).put(name, f"About {name}")
    export(context, "out", markdown=True)

    files = [path.relative_to(home / "out") for path in (home / "out").rglob("*.md")]
    assert [path.name for path in home.iterdir()] == ["out"]
    folded = {unicodedata.normalize("NFD", str(path).casefold()) for path in files}
    assert len(folded) == len(names)
    for part in (part for path in files for part in path.parts):
        assert not re.search(r'[\\:*?"<>|]|[. ]$|^(con|nul|aux|com1)(\.|$)', part, re.I)
        assert len(part.encode()) < 100
    import_path(other, "out")
    assert contents(other) == contents(context)


def test_front_matter_is_yaml_and_survives_an_editor(context, other, home):
    garden = garden_over(context)
    entry = garden.put("no", "Body\n", tags=["a: b"], meta={"n": 1, "s": "1.10", "c": "\x85😀"})
    export(context, "out", markdown=True)
    path = home / "out" / "no.md"
    fields = yaml.safe_load(path.read_text(encoding="utf-8").split("---\n")[1])
    assert (fields["name"], fields["meta"]) == ("no", entry.meta)

    rewritten = f"---\n{yaml.safe_dump(fields)}---\nBody\n".replace("\n", "\r\n")
    path.write_bytes(rewritten.encode("utf-8-sig"))
    import_path(other, "out")
    assert garden_over(other).get("no") == entry


@pytest.mark.slow
@both_formats
def test_a_large_file_is_streamed(context, other, home, markdown):
    size = 24 << 20
    (home / "big.bin").write_bytes(os.urandom(size))
    entry = garden_over(context).absorb(home / "big.bin")
    tracemalloc.start()
    try:
        export(context, "out", markdown=markdown)
        import_path(other, "out")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < size * 0.75
    assert blobs.is_intact(other.store, entry.attachment.sha256)


def test_nothing_is_written_over_unasked(context, home, data_dir):
    garden_over(context).put("a", "b")
    (home / "out").write_text("mine", encoding="utf-8")
    for options in ({}, {"markdown": True}, {"markdown": True, "overwrite": True}):
        with pytest.raises(ConflictError, match="already there"):
            export(context, "out", **options)
    with pytest.raises(ConflictError):
        export(context, home, markdown=True)
    with pytest.raises(InvalidInputError, match="data folder"):
        export(context, data_dir / "user.db", overwrite=True)
    assert (home / "out").read_text(encoding="utf-8") == "mine"

    export(context, "out", overwrite=True)
    assert json.loads((home / "out").read_bytes().splitlines()[0])["version"] == 1
    assert os.listdir(home) == ["out"]


def test_a_damaged_file_is_reported_and_the_rest_leaves(context, other, home):
    photo = fill(context, home / "in").get("photo.bin")
    blobs.external_path(context.store, photo.attachment.sha256).write_bytes(b"rot")
    assert "photo.bin: The stored bytes" in cli("export", "out", code=1).stdout

    assert "bytes of photo.bin" in import_path(other, "out").skipped[0]
    assert garden_over(other).get("photo.bin").attachment is None
    assert import_path(other, "out").added == 0
    assert health.check(other.store) == []


def test_agents_can_neither_export_nor_import(context):
    agent = context.acting_as(Caller(author="agent", is_owner=False))
    for operation in (export, import_path):
        with pytest.raises(RefusedError, match="Only the owner"):
            operation(agent, "out")


@both_formats
def test_no_export_goes_where_sync_would_take_it_back_in(context, garden, home, markdown):
    garden.put("note", "text")
    for place in ("~/gardener/out", "~/gardener/.absorber/out"):
        with pytest.raises(InvalidInputError, match="in the garden"):
            export(context, place, markdown=markdown)
    assert export(context, "~/gardener/.output/out", markdown=markdown).entries == 1


def test_a_hyphen_is_not_taken_for_a_file_name(home):
    assert "Name a file" in cli("export", "-", code=2).stderr
    assert os.listdir(home) == []


def test_a_note_forgotten_elsewhere_goes_on_following_its_file_here(context, other, home):
    path = write(home / "notes" / "soil.md", b"Acidic loam")
    here, there = garden_over(context), garden_over(other)
    for garden in (here, there):
        garden.observe_source_add("notes", "markdown_dir", path=str(path.parent))
        garden.observe_sources()
    there.forget(stores.name_of(there, "loam"))
    export(other, "out", observed=True)
    import_path(context, "out")
    write(path, b"Chalky loam, after all")
    here.observe_sources()
    assert [hit.content for hit in here.find("loam")] == ["Chalky loam, after all"]


def test_a_note_that_is_forgotten_here_under_another_name_is_reported_so(context, other, home):
    path = write(home / "notes" / "deep" / "soil.md", b"Acidic loam")
    here, there = garden_over(context), garden_over(other)
    for garden, folder in ((here, path.parent), (there, home / "notes")):
        garden.observe_source_add("notes", "markdown_dir", path=str(folder), patterns="**/*.md")
        garden.observe_sources()
    here.forget(stores.name_of(here, "loam"))
    export(other, "out", observed=True)
    report = import_path(context, "out")
    assert (report.added, report.forgotten) == (0, 1)


def test_an_agents_notes_on_an_excluded_project_do_not_come_in(context, other, home):
    slug = re.sub(r"[^A-Za-z0-9]", "-", str(home / "private"))
    path = write(home / "projects" / slug / "memory" / "plan.md", b"A quokka")
    there = garden_over(other)
    there.observe_source_add("agent", "markdown_dir", path=str(path.parent))
    there.observe_sources()
    export(other, "out", observed=True)
    write_config('exclude_projects = ["~/private"]')
    report = import_path(context, "out")
    assert (report.added, len(report.skipped)) == (0, 1)


@both_formats
def test_a_shelf_keeps_the_order_of_its_rows(context, other, markdown):
    moments = (datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=n) for n in itertools.count())
    garden = garden_over(replace(context, now=lambda: next(moments)))
    shelf = garden.put("costs", "", "shelf", meta={"columns": {"sum": "number"}})
    for name in ("zinc", "wood", "nails"):
        garden.put(name, "", meta={"shelf": "costs", "sum": 1})
    garden.forget("zinc")
    garden.forget("zinc", undo=True)
    export(context, "out", markdown=markdown)
    import_path(other, "out")
    for side in (context, other):
        assert list(shelves.contents(side, shelf)[1]) == ["zinc", "wood", "nails"]


@both_formats
def test_a_forgotten_turn_keeps_its_place_and_folder(context, other, home, markdown):
    write(home / "shop" / ".git" / "HEAD", b"ref: refs/heads/main\n")
    deep = write(home / "shop" / "deep" / "a.txt", b"").parent
    path = stores.conversation(home / "chats", ["First."], cwd=str(deep.parent))
    first = path.read_bytes()
    stores.conversation(home / "chats", ["A walrus.", "Last."], first=2, cwd=str(deep))
    write(path, first + path.read_bytes())
    garden = garden_over(context)
    stores.index_chats(garden, home / "chats")
    name = garden.forget(stores.name_of(garden, "walrus")).name
    export(context, "out", markdown=markdown, observed=True)
    import_path(other, "out")
    assert contents(other) == contents(context)
    assert garden_over(other).forget(name, undo=True).meta["cwd"] == str(deep)
    sides = whole.neighbours(other, garden_over(other).get(name), 5)
    assert [[turn.content for turn in side] for side in sides] == [["First."], ["Last."]]


def test_a_mistyped_data_folder_does_not_empty_the_last_export(home):
    last = write(home / "all.jsonl", b"precious")
    assert "no store" in cli("--data-dir", "typo", "export", last, "--overwrite", code=1).stderr
    assert (last.read_bytes(), os.listdir(home)) == (b"precious", ["all.jsonl"])


@pytest.mark.parametrize("fields", ['gardener: "Bob"\nname: "lawn"', "gardener: 2"])
def test_a_note_with_a_field_named_gardener_is_no_export(context, home, fields):
    write(home / "notes" / "lawn.md", f"---\n{fields}\n---\nMown on Fridays.".encode())
    assert import_path(context, "notes").skipped == []
    assert garden_over(context).get("lawn").content == "Mown on Fridays."
