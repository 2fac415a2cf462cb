"""Writing, editing, forgetting and settling entries, over plain HTTP."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from gardener_mcp.base import limits
from gardener_mcp.web.drafts import as_stored
from support.browser import fields_of, running_viewer, words
from support.devices import settle, sharing
from support.doors import as_agent, checkout
from support.made_up_secrets import github_token


def opened(viewer, name):
    return fields_of(viewer.get("/edit", name=name))


def test_each_type_is_written_as_the_command_line_writes_it(viewer, garden, home):
    checkout(home / "shop")
    viewer.post("/edit", type="memory", text="Port 1.\r\nOr 2.", tags="a, b", project="~/shop")
    viewer.post("/edit", type="lesson", name="Mind the cache", text="Clear it.", pinned="on")
    assert "Saved." in words(viewer.post("/edit", type="knowledge", name="steps", text="# Steps"))
    memo, lesson = garden.find(type="memory")[0], garden.get("lesson/mind-the-cache")
    assert (memo.content, memo.tags) == ("Port 1.\nOr 2.", ["a", "b"])
    assert memo.project == str(home / "shop")
    assert (lesson.pinned, lesson.meta["severity"], lesson.project) == (True, "medium", None)
    note = garden.get("steps")
    assert (note.type, note.author, note.by_agent) == ("knowledge", "viewer", False)


def test_a_memo_of_the_wrong_type_is_put_right(viewer, garden):
    name = garden.memo("Clear the cache.").name
    for entry_type in ("lesson", "knowledge", "memory"):
        viewer.post("/edit", **opened(viewer, name) | {"type": entry_type})
        assert garden.get(name).type == entry_type
    viewer.post("/edit", expect=400, **opened(viewer, name) | {"type": "tool"})
    assert garden.get(name).revision == 4


@pytest.mark.parametrize("project", ["~/blog", "blog", ""])
def test_a_lesson_in_the_wrong_project_is_replaced_by_one_in_the_right(
    viewer, garden, home, project
):
    garden.put("plan", "Post more.", project=checkout(home / "blog"))
    old = garden.lesson("Cache", "Clear it.", "high", project=checkout(home / "shop"))
    garden.put(old.name, tags="ops", meta={"ticket": 7})
    form = opened(viewer, old.name) | {"text": "Clear it twice."}
    assert form["project"] == f"~{os.sep}shop"
    page = viewer.post("/edit", expect=400, **form | {"project": "nowhere"})
    assert fields_of(page)["project"] == "nowhere"
    assert garden.get(old.name).content == "Clear it."

    for _ in range(2):
        assert "Saved." in words(viewer.post("/edit", **form | {"project": project}))
    [new] = [garden.get(hit.name) for hit in garden.find(type="lesson")]
    assert new.project == (str(home / "blog") if project else None)
    assert (new.content, new.tags) == ("Clear it twice.", ["ops"])
    assert new.meta == {**old.meta, "ticket": 7, "replaces": [old.name]}
    assert f"replaced this with {new.name}" in words(viewer.get("/entry", name=old.name))


def test_an_edit_leaves_a_memory_in_its_project_however_that_is_spelled(viewer, garden, home):
    name = garden.memo("Port 1.", project=checkout(home / "shop")).name
    viewer.post("/edit", **opened(viewer, name) | {"project": "shop", "text": "Port 2."})
    viewer.post("/edit", name=name, revision=2, text="Port 3.")
    assert (garden.get(name).content, garden.get(name).project) == ("Port 3.", str(home / "shop"))


def test_a_viewer_on_an_empty_home_sees_its_first_write(viewer):
    assert "The trash is empty" in words(viewer.get("/trash"))
    assert "A walrus." in words(viewer.post("/edit", text="A walrus."))
    assert "A walrus." in words(viewer.get("/search", q="walrus"))


@pytest.mark.parametrize("name", ["live", "forgotten", "gardener-tools"])
def test_a_taken_name_never_overwrites(viewer, garden, name):
    garden.put("live", "old")
    garden.forget(garden.put("forgotten", "old").name)
    before = garden.history(name)
    page = viewer.post("/edit", expect=409, type="knowledge", name=name, text="new")
    assert "Choose another name" in words(page)
    assert fields_of(page)["text"] == "new"
    assert garden.history(name) == before


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ({"name": ""}, "name is empty"),
        ({"name": "observed/x"}, "reserved"),
        ({"tags": '["a'}, "not valid JSON"),
        ({"project": "nowhere"}, "no known project"),
    ],
)
def test_a_mistake_shows_the_form_with_all_that_was_typed(viewer, garden, mistake, said):
    typed = {"type": "knowledge", "name": 'a "b"', "text": "\r\n\t<b>&amp;", "tags": "x, y"}
    typed |= {"project": "global", "pinned": "on"} | mistake
    page = viewer.post("/edit", expect=400, **typed)
    assert said in words(page)
    assert fields_of(page) == typed | {"csrf": viewer.csrf}
    assert garden.find(tags="x") == []


def test_a_mistake_in_an_edit_keeps_it_too(viewer, garden):
    name = garden.memo("old").name
    typed = opened(viewer, name) | {"text": "new", "title": "T", "tags": "x" * 101}
    assert fields_of(viewer.post("/edit", expect=400, **typed)) == typed


@pytest.mark.parametrize(
    "text",
    ["one\r\ntwo\r\n", "\n\nblank first", "\r\nx", "\ta\tb  \n", "a\rb\0c\x1b[0m\x85\u202e", ""],
)
def test_what_was_not_edited_stays_exact(viewer, garden, text):
    garden.put("doc", text, tags=["a, b", "[c]"], meta={"title": "kept", "other": 1}, pinned=True)
    before = garden.get("doc")
    assert "Nothing was changed" in words(viewer.post("/edit", **opened(viewer, "doc")))
    assert garden.get("doc") == before
    viewer.post("/edit", **opened(viewer, "doc") | {"tags": "d"})
    after = garden.get("doc")
    assert (after.content, after.meta, after.pinned) == (text, before.meta, True)
    assert after.tags == ["d"]


def test_an_edited_document_keeps_its_line_ends_and_its_tags(viewer, garden):
    garden.put("doc", "one\r\ntwo\r\nodd\nfour\r\n", tags=["a, b"])
    fields = opened(viewer, "doc")
    viewer.post("/edit", **fields | {"text": fields["text"].replace("two", "2\r\n2b")})
    entry = garden.get("doc")
    assert (entry.content, entry.tags) == ("one\r\n2\r\n2b\r\nodd\nfour\r\n", ["a, b"])


def test_untouched_lines_keep_what_a_browser_cannot_hold():
    assert as_stored("a\ufffd\nb\nC", "a\0\rb\nc") == "a\0\rb\nC"


@pytest.mark.slow
def test_a_very_long_text_is_edited_whole_and_a_longer_one_is_given_back(viewer, garden):
    text = "".join(f"Zeile {number} ü\r\n" for number in range(80_000))
    garden.put("long", text)
    fields = opened(viewer, "long")
    viewer.post("/edit", **fields | {"text": fields["text"] + "end"})
    assert garden.get("long").content == text + "end"
    too_long = "a " * (limits.CONTENT_CHARS // 2 + 1)
    page = viewer.post("/edit", expect=400, text=too_long)
    assert "the limit is 10,000,000" in page
    assert too_long in page


def test_a_title_a_pin_and_tags_can_be_taken_away(viewer, garden):
    name = garden.lesson("Title", "Text", tags="a", pinned=True).name
    fields = opened(viewer, name) | {"title": "", "tags": ""}
    del fields["pinned"]
    viewer.post("/edit", **fields)
    entry = garden.get(name)
    assert (entry.tags, entry.pinned, "title" in entry.meta) == ([], False, False)


def test_a_masked_secret_is_told(viewer, garden):
    page = viewer.post("/edit", text=f"Use {github_token()}")
    assert "A secret was masked" in words(page)
    assert github_token() not in page + garden.find(type="memory")[0].content


def test_editing_a_tool_says_that_its_approval_lapses(viewer, planted):
    page = viewer.get("/edit", name="double")
    assert "its approval lapses" in words(page)
    fields = fields_of(page)
    assert "lapsed" not in words(viewer.post("/edit", **fields | {"tags": "maths"}))
    shown = words(viewer.post("/edit", **fields | {"text": fields["text"].replace("2", "3")}))
    assert "Its approval has lapsed" in shown
    assert "changed since it was approved" in shown


def test_what_cannot_be_edited_has_no_button_and_is_refused(viewer, planted, home):
    (home / "notes").mkdir()
    (home / "notes" / "a.md").write_text("An indexed note.", encoding="utf-8")
    planted.observe_source_add("notes", "markdown_dir", path="~/notes")
    planted.observe_sources()
    indexed = planted.find(source="notes")[0].name
    for name in (indexed, "gardener-tools"):
        page = viewer.get("/entry", name=name)
        assert "/edit?" not in page
        assert '"/pin"' not in page
        assert ('"/forget"' in page) == (name == indexed)
        viewer.get("/edit", name=name, expect=403)
        viewer.post("/edit", expect=403, name=name, revision=1, text="x")
    assert "/edit?" not in viewer.get("/entry", name="deploy", revision=1)


def test_an_edit_that_meets_a_newer_text_shows_both_and_loses_neither(viewer, garden):
    garden.put("doc", "port 1", tags="old")
    mine = opened(viewer, "doc") | {"text": "port 2"}
    with as_agent("codex") as agent:
        agent.put("doc", "port 3", tags="theirs")
    page = viewer.post("/edit", expect=409, **mine)
    assert "codex changed this entry" in words(page)
    assert "<del>3</del>" in page
    assert "<ins>2</ins>" in page
    assert re.search("What else they changed tags old .*theirs", words(page))
    assert garden.get("doc").content == "port 3"
    viewer.post("/edit", **fields_of(page))
    assert [entry.content for entry in garden.history("doc")] == ["port 2", "port 3", "port 1"]
    assert garden.get("doc").tags == ["theirs"]


def test_edits_of_different_fields_both_count(viewer, garden):
    garden.task("ship", "Ship it.")
    mine = opened(viewer, "ship") | {"text": "Ship it today."}
    garden.task("ship", status="waiting", note="Asked.")
    assert "is kept too" in words(viewer.post("/edit", **mine))
    task = garden.get("ship")
    assert (task.content, task.meta["status"]) == ("Ship it today.", "waiting")
    assert task.meta["log"][-1]["text"] == "Asked."


def test_an_edit_that_meets_a_forget_can_restore(viewer, garden):
    name = garden.lesson("Title", "old").name
    mine = opened(viewer, name) | {"text": "new"}
    garden.forget(name)
    page = viewer.post("/edit", expect=409, **mine)
    assert "moved it to the trash" in words(page)
    assert garden.get(name) is None
    viewer.post("/edit", **fields_of(page))
    entry = garden.get(name)
    assert (entry.content, entry.type, entry.meta["title"]) == ("new", "lesson", "Title")


def test_an_edit_of_an_erased_entry_can_be_saved_anew(viewer, garden):
    mine = {"name": "gone", "type": "document", "revision": 3, "text": "typed"}
    page = viewer.post("/edit", expect=409, **mine)
    assert "was erased" in words(page)
    viewer.post("/edit", **fields_of(page))
    assert garden.get("gone").content == "typed"


def test_sending_any_form_twice_does_no_harm(viewer, garden):
    def twice(path, **fields):
        viewer.post(path, **fields)
        once = garden.history("doc"), garden.trash(), len(garden.find(type="memory"))
        viewer.post(path, **fields)
        assert (garden.history("doc"), garden.trash(), len(garden.find(type="memory"))) == once

    twice("/edit", type="knowledge", name="doc", text=f"one {github_token()}", tags="a,b")
    twice("/edit", text="A memo.")
    twice("/edit", **opened(viewer, "doc") | {"text": f"two {github_token()}", "tags": "c,d"})
    twice("/pin", name="doc", pinned=True)
    twice("/revert", name="doc", chosen=1, revision=3)
    twice("/forget", name="doc")
    twice("/restore", name="doc")
    assert garden.get("doc").revision == 4


def test_forms_that_arrive_together_make_one_revision(viewer, garden):
    garden.put("doc", "old")
    fields = opened(viewer, "doc") | {"text": "new"}
    with ThreadPoolExecutor(6) as pool:
        pages = list(pool.map(lambda _: viewer.post("/edit", **fields), range(6)))
    assert all("Saved." in words(page) for page in pages)
    assert garden.get("doc").revision == 2


def test_pinning_and_unpinning(viewer, garden):
    page = viewer.get("/entry", name=garden.put("doc", "text").name)
    for is_pinned in (True, False):
        page = viewer.post("/pin", **fields_of(page, "/pin"))
        assert garden.get("doc").pinned is is_pinned


def test_going_back_to_a_revision_unless_another_has_come(viewer, planted):
    button = fields_of(viewer.get("/entry", name="deploy", revision=1), "/revert")
    planted.put("deploy", "third")
    assert "has changed this entry" in words(viewer.post("/revert", expect=409, **button))
    button = fields_of(viewer.get("/entry", name="deploy", revision=1), "/revert")
    assert "5433" in words(viewer.post("/revert", **button))
    assert planted.get("deploy").revision == 4


@pytest.mark.parametrize("what", ["written", "turn", "conversation"])
def test_a_forget_can_be_undone_at_once_or_from_the_trash(viewer, planted, what):
    turn = planted.find("walrus")[0].name
    name = {"written": "deploy", "turn": turn, "conversation": planted.conversations()[0].name}[
        what
    ]
    probe = "deploy" if what == "written" else turn
    for has_undo in (True, False):
        page = viewer.post("/forget", **fields_of(viewer.get("/entry", name=name), "/forget"))
        assert [entry.name for entry in planted.trash()] == [name]
        assert planted.get(probe) is None
        page = viewer.post("/forget", name=name) if has_undo else viewer.get("/trash")
        assert ("Undo" in words(page)) == has_undo
        button = fields_of(page, "/restore")
        assert "Restored" in words(viewer.post("/restore", **button))
        assert planted.get(probe) is not None
        assert "out of the trash" in words(viewer.post("/restore", **button))
    assert planted.trash() == []


def test_unknown_names_are_told(viewer):
    for path in ("/forget", "/restore", "/pin"):
        assert "'nothing'" in words(viewer.post(path, expect=404, name="nothing", pinned=True))


def test_the_trash_comes_in_pages_the_latest_first(viewer, garden, monkeypatch):
    monkeypatch.setattr("gardener_mcp.web.pages.trash.PAGE_SIZE", 2)
    for name in "abc":
        garden.forget(garden.put(name, f"Text {name}").name)
    assert re.findall(r"Text \w", words(viewer.get("/trash"))) == ["Text c", "Text b"]
    assert re.findall(r"Text \w", words(viewer.get("/trash", page=2))) == ["Text a"]


@pytest.mark.slow
def test_a_conflict_between_devices_is_settled_by_either_text_or_an_edit(tmp_path, monkeypatch):
    with sharing(tmp_path, "laptop", "desk") as (laptop, desk):
        for name in "abc":
            laptop.garden.put(name, "port 1")
        settle(laptop, desk)
        for name in "abc":
            desk.garden.put(name, "port 2")
            laptop.garden.put(name, "port 3")
            desk.garden.put(name, tags="late")
        settle(laptop, desk)
        monkeypatch.setenv("GARDENER_DATA", str(desk.data_dir))
        with running_viewer() as viewer:
            assert "settle it" in words(viewer.get("/entry", name="a"))
            viewer.post("/pin", expect=409, name="a", pinned=True)
            shown = words(viewer.get("/edit", name="a"))
            assert re.search("on laptop .*? port 3 .*? on this device .*? port 2", shown)
            for position, name in enumerate("ab"):
                button = fields_of(viewer.get("/edit", name=name), "/settle", position)
                for _ in range(2):
                    assert "is settled" in words(viewer.post("/settle", **button))
            viewer.post("/edit", **opened(viewer, "c") | {"text": "port 4"})
        settle(laptop, desk)
        entries = [laptop.garden.get(name) for name in "abc"]
    assert [entry.content for entry in entries] == ["port 3", "port 2", "port 4"]
    assert all(entry.conflict is None and entry.tags == ["late"] for entry in entries)
