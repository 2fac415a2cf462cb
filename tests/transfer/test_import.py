import dataclasses
import json
import os

import pytest

from gardener_mcp.core import garden_over
from gardener_mcp.entries import pins
from gardener_mcp.errors import InvalidInputError, NotFoundError, RefusedError
from gardener_mcp.models import WRITTEN_TYPES
from gardener_mcp.store.upkeep import health
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from support import stores
from support.doors import agent_in_memory, as_agent, bytes_under, cli, write_config
from support.made_up_secrets import github_token
from support.stores import contents, fill, opened
from support.systems import needs_links, needs_named_pipes
from support.transcripts import SAMPLES, jsonl, write

HEADER = {"kind": "header", "format": "gardener-mcp-export", "version": 1}


def export_of(home, *entries):
    lines = ({"kind": "entry", **entry} for entry in entries)
    return write(home / "made.jsonl", jsonl(HEADER, *lines, {"kind": "end"}))


@pytest.fixture
def laptop(tmp_path):
    with opened(tmp_path / "laptop") as context:
        yield context


def carry(source, target, **options):
    export(source, "carried.jsonl", overwrite=True)
    return import_path(target, "carried.jsonl", **options)


def test_later_edits_follow_and_local_edits_stay(context, garden, laptop):
    there = garden_over(laptop)
    there.put("theirs", "one")
    there.put("ours", "one")
    carry(laptop, context)
    there.put("theirs", "two")
    there.put("theirs", "one")
    garden.put("ours", "edited here")

    report = carry(laptop, context)
    assert (report.added, report.updated, report.unchanged) == (0, 1, 1)
    assert garden.history("theirs") == there.history("theirs")
    assert garden.get("ours").content == "edited here"


def test_both_sides_of_a_conflict_are_kept_once(context, garden, laptop):
    there = garden_over(laptop)
    there.put("plan", "start")
    carry(laptop, context)
    there.put("plan", "their turn")
    garden.put("plan", "our turn")

    assert "plan~imported" in carry(laptop, context).conflicts[0]
    assert carry(laptop, context).conflicts == []
    there.put("plan", "their next turn")
    assert carry(laptop, context).updated == 1
    texts = {name: item["content"] for name, item in contents(context).items()}
    assert texts == {"plan": "our turn", "plan~imported": "their next turn"}


def test_an_edit_of_a_forgotten_entry_is_kept_in_the_trash(context, garden, laptop):
    there = garden_over(laptop)
    there.put("plan", "quokka start")
    carry(laptop, context)
    garden.forget("plan")
    there.put("plan", "quokka edit")

    assert "in the trash" in carry(laptop, context).conflicts[0]
    assert carry(laptop, context).added == 0
    assert not garden.find("quokka")
    assert garden.forget("plan~imported", undo=True).content == "quokka edit"


def test_fading_and_recalls_make_no_conflict(context, garden):
    garden.memo("Staging runs on port 6432.")
    export(context, "out")
    garden.recall("staging")
    garden.consolidate()
    assert import_path(context, "out").unchanged == 1


def test_a_claimed_task_is_not_pulled_away(context, garden, laptop):
    with as_agent("codex") as agent:
        agent.task("job", "Do it", status="doing")
        carry(context, laptop)
        garden_over(laptop).task_done("job")
        assert "codex is working on it" in carry(laptop, context).skipped[0]
    assert carry(laptop, context).updated == 1


def test_a_dry_run_reports_the_same_and_writes_nothing(context, garden, laptop, home, data_dir):
    fill(laptop, home / "in")
    export(laptop, "out", observed=True)
    (home / "twice").write_bytes((home / "out").read_bytes() * 2)
    with opened(home / "none") as missing:
        assert import_path(missing, "twice", dry_run=True).added == 21
    assert not (home / "none").exists()

    garden.put("deploy", "Mine.")
    garden.close()
    before = bytes_under(data_dir)
    pretended = import_path(context, "twice", dry_run=True)
    context.store.close()
    assert bytes_under(data_dir) == before
    assert dataclasses.replace(pretended, dry_run=False) == import_path(context, "twice")
    assert (pretended.added, pretended.unchanged, len(pretended.conflicts)) == (21, 21, 1)


def test_no_approval_comes_along(context, garden, laptop, home):
    fill(laptop, home / "in").allow("word-count")
    assert "does not approve" in "".join(carry(laptop, context).notes)
    with pytest.raises(RefusedError, match="allow"):
        garden.run("word-count", {"text": "a b"}, confirm=True)


def test_a_shipped_name_is_not_taken_over_unnoticed(context, garden, home):
    shipped = garden.get("shell")
    write(home / "notes" / "shell.md", f"---\ntype: tool\n---\n{stores.TOOL}".encode())
    assert "shell~imported" in import_path(context, "notes").conflicts[0]
    tool = {"name": "shell", "type": "tool", "content": stores.TOOL + "!"}
    assert import_path(context, export_of(home, tool | {"by_agent": True})).conflicts
    assert garden.get("shell") == shipped
    assert "shell now replaces" in import_path(context, export_of(home, tool)).notes[0]


def test_secrets_are_masked_in_every_field(context, garden, home, data_dir):
    token = github_token()
    fields = {"content": token, "tags": [token], "meta": {"k": token}, "author": token}
    turn = {"role": token, "session": token, "cwd": token, "source_ref": {"path": token}}
    seen = {"type": "observed", "name": "observed/s/1", "source": "s", "meta": turn}
    path = export_of(
        home,
        {"name": "a", "revision": 2, "project": token, "history": [{"name": "a", **fields}]}
        | fields,
        {"name": token},
        {"name": "t", "type": "tool", "content": token},
        fields | seen,
    )
    report = import_path(context, path)
    assert (report.added, len(report.skipped)) == (2, 2)
    assert token not in "".join(report.lines())
    assert "masked" in report.notes[0]
    assert stores.files_holding(data_dir, token[4:].lower()) == []


BAD_FIELDS = [
    {"name": ""},
    {"name": None},
    {"name": ["x"]},
    {"name": "observed/x"},
    {"type": "widget"},
    {"type": "observed"},
    {"type": "observed", "name": "observed/../x", "source": "../x"},
    {"type": "observed", "name": "observed/s/x", "source": "s"},
    {"content": 5},
    {"tags": "a"},
    {"tags": [{}]},
    {"meta": [1]},
    {"meta": {"n": float("nan")}},
    {"pinned": "yes"},
    {"revision": 2**70},
    {"created": "yesterday"},
    {"history": 3},
    {"history": [{"name": "x", "revision": 1}]},
    {"forgotten": True},
    {"attachment": {"sha256": "../user.db", "filename": "a", "size": 1, "text_sha256": ""}},
]


def test_bad_lines_are_reported_and_the_rest_comes_in(context, garden, home):
    bad = jsonl(*({"kind": "entry", "name": "x"} | fields for fields in BAD_FIELDS))
    junk = b'{"kind": "entry", "na\n[1]\n\xff\xfe\n{"kind": "other"}\n' + b"[" * 50_000 + b"\n"
    good = b'{"kind": "entry", "name": "good", "content": "half \\ud83d"}\r\n\n'
    write(home / "out", b"\xef\xbb\xbf" + jsonl(HEADER) + bad + junk + good)

    report = import_path(context, "out")
    lines = [f"out line {number}" for number in range(2, len(BAD_FIELDS) + 7)]
    assert [item.split(":")[0] for item in report.skipped] == [*lines, "the end of out"]
    assert list(contents(context)) == ["good"]
    assert health.check(context.store) == []


def test_tasks_always_have_a_status_and_a_priority(context, garden, home):
    odd = {"status": "later", "priority": 7, "due": "soonish", "blocked_by": {"a": 1}}
    task = {"type": "task", "name": "odd", "meta": odd}
    import_path(context, export_of(home, task, {"type": "task", "name": "bare"}))
    assert [(item.meta["status"], item.meta["priority"]) for item in garden.tasks()] == [
        ("open", "normal")
    ] * 2
    assert garden.get("odd").meta["imported_due"] == "soonish"


def test_excluded_projects_stay_out(context, garden, laptop, home):
    stores.conversation(home / "chats", ["A private thing."], cwd=str(home / "private"))
    stores.index_chats(garden_over(laptop), home / "chats")
    export(laptop, "out", observed=True)
    write_config('exclude_projects = ["~/private"]')
    assert "exclude_projects" in import_path(context, "out").skipped[0]
    assert contents(context) == {}


def test_what_cannot_be_imported_is_refused_with_a_next_step(context, garden, home, data_dir):
    with pytest.raises(NotFoundError, match="Check the path"):
        import_path(context, "nowhere")
    for path in (write(home / "a.pdf", b"%PDF\0"), write(home / "empty", b""), home):
        with pytest.raises(InvalidInputError, match="use absorb"):
            import_path(context, path)
    with pytest.raises(InvalidInputError, match="export FILE"):
        import_path(context, data_dir)
    with pytest.raises(InvalidInputError, match="Upgrade"):
        import_path(context, write(home / "new", jsonl(HEADER | {"version": 2})))
    with pytest.raises(RefusedError, match="never-index"):
        import_path(context, write(home / ".ssh" / "notes.md", b"x").parent)
    assert "Skipped: " in cli("import", export_of(home, {"name": ""}), code=1).stdout


def test_markdown_is_read_as_people_save_it(context, garden, home):
    text = "Die Größe der Bäume für nächstes Jahr prüfen.\n"
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        saved = f"---\ntags: [a, '#b']\nversion: 1.10\n---\n{text}".replace("\n", "\r\n")
        write(home / "notes" / "deep" / f"{encoding}.MD", saved.encode(encoding))
    write(home / "notes" / "rule.markdown", b"---\nNo mapping\n---\nBody")
    write(home / "notes" / "x.md", b"---\nname: Ship it\ntype: task\ndate: 2020-05-01\n---\nGo")
    write(home / "notes" / "observed" / "birds.md", b"---\ntype: feedback\n---\nA heron")
    write(home / "notes" / "image.md", bytes(range(256)))
    write(home / "notes" / "other.txt", b"No Markdown")

    report = import_path(context, "notes")
    assert (report.added, report.skipped) == (6, ["image.md: It is not text."])
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        entry = garden.get(f"deep/{encoding}")
        assert (entry.content, entry.tags, entry.meta["version"]) == (text, ["a", "b"], "1.10")
    assert garden.get("rule").content == "---\nNo mapping\n---\nBody"
    assert garden.tasks()[0].name == "Ship it"
    assert garden.get("Ship it").created.startswith("2020-0")
    assert garden.get("imported/observed/birds").meta["type"] == "feedback"


def test_edited_notes_update_only_what_was_not_edited_here(context, garden, home):
    for name in "abc":
        write(home / "notes" / f"{name}.md", b"first")
    import_path(context, "notes")
    garden.put("b", "edited here")
    garden.forget("c")
    report = import_path(context, (home / "notes").rename(home / "moved"))
    assert (report.unchanged, report.forgotten) == (2, 1)

    (home / "moved").rename(home / "notes")
    for name in "abc":
        write(home / "notes" / f"{name}.md", b"second")
    import_path(context, "notes")
    live = {name: e["content"] for name, e in contents(context).items() if not e["forgotten"]}
    assert live == {"a": "second", "b": "edited here", "b~imported": "second"}
    assert import_path(context, "notes").unchanged == 2


@needs_links
@needs_named_pipes
def test_nothing_outside_the_folder_or_never_indexed_is_read(context, garden, laptop, home):
    garden_over(laptop).absorb(write(home / "outside.txt", b"outside"))
    export(laptop, "out", markdown=True)
    [copy] = (home / "out" / "_files").rglob("*.txt")
    copy.unlink()
    copy.symlink_to(home / "outside.txt")
    for name in ("credentials/a.md", "node_modules/p/b.md", ".env.md", ".trash/c.md"):
        write(home / "out" / name, b"hidden")
    (home / "out" / "link.md").symlink_to(home / "outside.txt")
    os.mkfifo(home / "out" / "pipe.md")

    assert len(import_path(context, "out").skipped) == 4
    assert list(contents(context)) == ["outside.txt"]
    assert garden.get("outside.txt").attachment is None


def test_the_memory_servers_graph(context, garden, home):
    graph = (SAMPLES / "home" / ".mcp-memory" / "memory.jsonl").read_bytes()
    lone = {"type": "relation", "from": "Ghost", "to": "Water pump", "relationType": "haunts"}
    path = write(home / "memory.jsonl", graph + b"\n{broken\n" + json.dumps(lone).encode())

    report = import_path(context, path)
    assert (report.added, report.skipped) == (3, ["memory.jsonl line 4: It is no JSON object."])
    assert garden.get("Water pump").content == (
        "Water pump (equipment)\n- Pump zatutidoq\n- Water pump irrigates zikokimoq North field"
    )
    assert stores.name_of(garden, "zibudaloq") == "North field"
    assert import_path(context, home).unchanged == 3


async def test_odd_but_valid_entries_can_be_shown(context, home):
    meta = {"weight": "x", "title": [1], "log": 5, "columns": 3, "shelf": {}, "source_ref": 1}
    odd = {"content": "quokka", "meta": meta, "project": "no\0path", "created": "0001-01-02T00:00Z"}
    entries = [odd | {"name": kind, "type": kind} for kind in WRITTEN_TYPES]
    assert import_path(context, export_of(home, *entries)).added == len(entries)
    async with agent_in_memory() as agent:
        for kind in WRITTEN_TYPES:
            assert "quokka" in await agent.call("get", name=kind)
        for tool in ("find", "recall"):
            assert "quokka" in await agent.call(tool, query="quokka")
        assert "quokka" in await agent.call("task")


def without_descents(path):
    """An export as release 1.0.0 wrote it."""
    lines = map(json.loads, path.read_bytes().splitlines())
    return write(path, jsonl(*map(stores.as_in_release_1, lines)))


@pytest.mark.parametrize("is_old", [False, True])
def test_edits_on_both_sides_merge_unless_the_texts_clash(context, garden, laptop, home, is_old):
    there = garden_over(laptop)
    there.task("job", "start", note="first")
    carry(laptop, context)
    garden.put("job", "ours", tags=["here"], append=True)
    there.put("job", "theirs", meta={"priority": "high"}, append=True)
    there.task("job", note="second")
    export(laptop, "out")
    if is_old:
        without_descents(home / "out")

    assert import_path(context, "out").updated == 1
    assert import_path(context, "out").unchanged == 1
    job = garden.get("job")
    assert (job.content, job.tags, job.meta["priority"]) == (
        "start\nours\ntheirs",
        ["here"],
        "high",
    )
    assert [note["text"] for note in job.meta["log"]] == ["first", "second"]


@pytest.mark.parametrize("markdown", [False, True])
def test_a_merged_entry_goes_through_an_export_and_back(context, garden, laptop, home, markdown):
    there = garden_over(laptop)
    there.put("log", "start")
    carry(laptop, context)
    garden.put("log", "ours", append=True)
    there.put("log", "theirs", append=True)
    carry(laptop, context)
    export(context, "out", markdown=markdown)
    with opened(home / "fresh") as fresh:
        assert import_path(fresh, "out").added == 1
        assert garden_over(fresh).history("log") == garden.history("log")
    assert import_path(laptop, "out").updated == 1
    assert import_path(laptop, "out").unchanged == import_path(context, "out").unchanged == 1
    assert there.get("log").content == garden.get("log").content == "start\nours\ntheirs"


@pytest.mark.parametrize("markdown", [False, True])
def test_an_export_that_was_edited_by_hand_is_kept_beside(context, garden, home, markdown):
    garden.put("log", "start")
    garden.put("log", "a tpyo", append=True)
    export(context, "out", markdown=markdown)
    path = home / "out" / "log.md" if markdown else home / "out"
    write(path, path.read_bytes().replace(b"tpyo", b"typo"))
    assert "log~imported" in import_path(context, "out").conflicts[0]
    assert garden.get("log").content == "start\na tpyo"
    assert garden.get("log~imported").content == "start\na typo"


def test_an_import_keeps_a_pins_reach_only_for_the_same_text(context, garden, laptop):
    garden.put("rule", "Mine.", pinned=True)
    carry(context, laptop)
    garden_over(laptop).put("rule", tags=["x"])
    carry(laptop, context)
    assert pins.waiting_for_owner(context) == []
    garden_over(laptop).put("rule", "Theirs.", append=True)
    carry(laptop, context)
    assert pins.waiting_for_owner(context) == ["rule"]
