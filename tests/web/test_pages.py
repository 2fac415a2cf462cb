"""What each page says, over plain HTTP."""

import html
import os
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from gardener_mcp.core import garden_over
from gardener_mcp.web.pages import board
from support import hooks
from support.browser import fields_of, items, running_viewer, words, write_conversation
from support.doors import as_agent, checkout, cli, write_config


def follow(viewer, page, rel):
    target = html.unescape(re.search(f'rel="{rel}" href="([^"#]*)', page)[1])
    return viewer.request(target, headers=viewer.cookie).text


def test_an_empty_store_says_what_to_do_next(viewer):
    assert "gardener-mcp setup" in words(viewer.get("/"))
    assert "gardener-mcp setup" in words(viewer.get("/conversations"))
    assert "observe-source add" in words(viewer.get("/sources"))
    assert "gardener-mcp task" in words(viewer.get("/tasks"))
    assert "No tool has run yet" in words(viewer.get("/tools"))
    assert "Nothing matches" in words(viewer.get("/search", q="kafka"))
    assert "No history" in words(viewer.get("/history", name="gardener-guide"))


def test_search_says_when_a_topic_is_not_stored(viewer, planted):
    page = words(viewer.get("/search", q="staging Mercurial Bazaar"))
    assert "No hits on this topic" in page
    assert "Mercurial" in page.partition("No match for")[2]
    assert "No hits" not in words(viewer.get("/search", q="staging"))


def test_search_marks_words_and_obeys_each_filter(viewer, planted, home):
    memo, turn = "Staging restarts every night.", "The staging walrus was the cause."
    assert "<mark>Staging</mark> restarts" in viewer.get("/search", q="staging")

    def found(**filters):
        return set(items(viewer.get("/search", q="staging", **filters))) & {"deploy", memo, turn}

    assert found() == found(project="~/shop", since="7d") == {"deploy", memo, turn}
    assert found(type="memory") == found(project="global") == {memo}
    assert found(source="chats") == {turn}
    assert found(tags="ops") == {"deploy"}
    assert found(until="2001-01-01") == found(since="2999-01-01") == set()


def test_paging_reaches_every_hit_once(viewer, garden):
    for number in range(45):
        garden.put(f"otter-{number}", "About an otter.")
    page, seen = viewer.get("/search", q="otter", type="knowledge"), []
    while 'rel="next"' in page:
        seen += items(page)
        page = follow(viewer, page, "next")
    assert sorted(seen + items(page)) == sorted(f"otter-{number}" for number in range(45))
    assert "past the end" in words(viewer.get("/search", q="otter", page=9))


def test_a_mistake_in_an_address_is_named(viewer, planted):
    turn = planted.find("walrus")[0].name
    for path, parameters, status, message in [
        ("/search", {"since": "soon"}, 400, "since cannot be 'soon'"),
        ("/search", {"type": "poem"}, 400, "type cannot be 'poem'"),
        ("/search", {"source": "nope"}, 400, "no source 'nope'"),
        ("/search", {"project": "nope"}, 400, "no known project"),
        ("/search", {"project": "/a\0b"}, 400, "Clear filters"),
        ("/search", {"page": "²"}, 400, "page must be a whole number"),
        ("/entry", {}, 400, "name is empty"),
        ("/entry", {"name": "nope"}, 404, "No entry is named 'nope'"),
        ("/entry", {"name": "deploy", "revision": 9}, 404, "Its latest is 2"),
        ("/entry", {"name": "deploy", "part": 2}, 400, "from 1 to 1"),
        ("/entry", {"name": "bills", "sort": "nope"}, 400, "Sort by amount"),
        ("/history", {"name": "nope"}, 404, "Search for this name"),
        ("/conversation", {"name": "deploy"}, 404, "No conversation is known as 'deploy'"),
        ("/conversations", {"source": "nope"}, 400, "no source 'nope'"),
        ("/search", {"kind": "poem"}, 400, "kind cannot be 'poem'"),
        ("/handover", {}, 400, "name is empty"),
        ("/handover", {"name": "nope"}, 404, "No conversation is known as 'nope'"),
        ("/conversation", {"name": turn, "start": 61}, 400, "from 1 to 60"),
        ("/tasks", {"status": "later"}, 400, "status cannot be 'later'"),
        ("/tools", {"page": "9" * 30}, 400, "page must be a whole number"),
        ("/", {"by": "eons"}, 400, "days, weeks, months"),
        ("/nowhere", {}, 404, "no page '/nowhere'"),
    ]:
        assert message in words(viewer.get(path, expect=status, **parameters))


def test_an_entry_shows_its_text_origin_and_history(viewer, planted):
    page = viewer.get("/entry", name="deploy")
    assert "<strong>6432</strong>" in page
    assert f"Written by python Project ~{os.sep}shop" in words(page)
    assert "**6432**" in viewer.get("/entry", name="deploy", view="text")
    old = words(viewer.get("/entry", name="deploy", revision=1))
    assert "This is revision 1 of 2" in old
    assert "5433" in old
    history = viewer.get("/history", name="deploy")
    assert "<del>5433</del>" in history
    assert "<ins>6432</ins>" in history
    assert "pinned no → yes" in words(history)


def test_a_long_history_is_paged_and_each_page_ends_with_a_real_diff(viewer, garden):
    for number in range(1, 13):
        garden.put("count", f"The count is {number}")
    first = viewer.get("/history", name="count")
    assert items(first) == [f"Revision {number}" for number in range(12, 2, -1)]
    assert "<del>2</del>" in first
    assert items(follow(viewer, first, "next")) == ["Revision 2", "Revision 1"]


def test_forgotten_entries_say_how_to_come_back(viewer, planted):
    turn = planted.forget(planted.find("walrus")[0].name).name
    planted.forget("deploy")
    assert 'action="/restore"' in viewer.get("/entry", name="deploy")
    with running_viewer(read_only=True) as reader:
        assert "gardener-mcp forget deploy --undo" in words(reader.get("/entry", name="deploy"))
    assert fields_of(viewer.get("/entry", name=turn, expect=404), "/restore")["name"] == turn
    old = planted.memo("The port is 1.")
    new = planted.memo("The port is 2.", replaces=old.name)
    assert f"replaced this with {new.name}" in words(viewer.get("/entry", name=old.name))


def test_a_huge_entry_opens_at_the_match_and_keeps_its_code_block(viewer, garden):
    garden.put("log", "```\n" + "# an ordinary line\n" * 110_000 + "# the needle\n```\n")
    assert len(viewer.get("/entry", name="log")) < 100_000
    page = viewer.get("/entry", name="log", q="needle")
    assert "# the <mark>needle</mark>\n</code>" in page
    assert "Part 53 of 53" in words(page)
    assert "next match, in part 53" in words(viewer.get("/entry", name="log", q="needle", part=1))


def test_a_document_that_is_no_markdown_is_shown_as_it_is(viewer, garden, home):
    (home / "job.py").write_text("# a comment\n__all__ = []\n", encoding="utf-8")
    name = garden.absorb(home / "job.py").name
    page = viewer.get("/entry", name=name)
    assert "# a comment\n__all__ = []" in page
    assert "original_name" not in page
    with running_viewer(read_only=True) as reader:
        assert "gardener-mcp materialize" in reader.get("/entry", name=name)


def test_a_turn_stands_in_its_conversation_which_can_be_read_to_its_end(viewer, planted):
    planted.forget(planted.find('"number 28"')[0].name)
    page = viewer.get("/entry", name=planted.find("walrus")[0].name)
    assert "walrus" in page[page.index('id="focus"') :].split("</li>")[0]
    assert f"~{os.sep}chats{os.sep}one.jsonl, line 30" in words(page)
    assert "24 earlier turns" in words(page)
    page, numbers = follow(viewer, page, "prev"), []
    while True:
        numbers += map(int, re.findall(r"<p>Message number (\d+)", page))
        if "End of the conversation" in page:
            break
        page = follow(viewer, page, "next")
    assert numbers == [number for number in range(1, 61) if number not in (28, 30)]


def test_conversations_are_listed_until_their_last_turn_is_forgotten(viewer, planted, home):
    write_conversation(home / "chats" / "two.jsonl", ["A lone question " + "word " * 2_000])
    planted.observe_sources()
    assert len(items(viewer.get("/conversations"))) == 2
    assert items(viewer.get("/conversations", project="~/shop")) == ["Message number 1."]
    assert len(items(viewer.get("/conversations", project="global"))) == 1
    assert "No conversation matches" in viewer.get("/conversations", project=str(home / "chats"))
    lone = planted.find("lone question")[0].name
    assert "Read all 10,0" in viewer.get("/conversation", name=lone)
    planted.forget(lone)
    assert items(viewer.get("/conversations")) == ["Message number 1."]


def test_forgotten_and_excluded_turns_are_neither_counted_nor_listed(viewer, planted, home):
    checkout(home / "diary")
    write_conversation(home / "chats" / "two.jsonl", ["Dear me.", "Go on."], cwd=home / "diary")
    planted.observe_sources()
    assert "diary" in viewer.get("/search", type="task")
    planted.forget(planted.find("walrus")[0].name)
    write_config('exclude_projects = ["~/diary"]')
    planted.observe_sources()
    listing = viewer.get("/conversations")
    assert items(listing) == ["Message number 1."]
    assert "59 turns" in words(listing)
    assert "diary" not in listing + viewer.get("/search", type="task")


def test_the_board_shows_how_each_task_stands(viewer, planted):
    board = words(viewer.get("/tasks"))
    assert "Open 1 renew-cert Renew it. critical overdue since 2 Jan 2020" in board
    assert "Doing 1 refactor Split it up. held by codex" in board
    assert "Blocked 1 ship Ship it. Waits for renew-cert" in board
    assert items(viewer.get("/tasks", priority="critical")) == ["renew-cert"]
    assert "Half way there." in viewer.get("/entry", name="refactor")
    with as_agent("cursor") as agent:
        for number in range(13):
            agent.task(f"chore-{number}", status="doing")
    assert "claim by cursor lapsed" in viewer.get("/tasks")
    assert "All 14 doing tasks" in viewer.get("/tasks")
    assert len(items(viewer.get("/tasks", status="doing"))) == 14


def test_cancelled_tasks_get_a_column_once_there_are_any(viewer, planted):
    assert "Cancelled" not in words(viewer.get("/tasks"))
    planted.task("renew-cert", status="cancelled")
    board = words(viewer.get("/tasks"))
    assert "Done 0 None Cancelled 1 renew-cert" in board
    assert "ship Ship it. no longer blocked" in board
    assert "overdue" not in board + words(viewer.get("/entry", name="renew-cert"))
    assert "2 tasks to do" in words(viewer.get("/"))
    assert items(viewer.get("/tasks", status="canceled")) == ["renew-cert"]
    assert items(viewer.get("/tasks", status="in_progress")) == ["refactor"]


def test_meta_of_any_shape_is_shown(viewer, garden):
    for number, odd in enumerate([7, True, "text", [1, {"a": None}], {"at": 5, "text": [1]}]):
        keys = ("title", "log", "weight", "faded", "replaces", "source_ref", "role", "items")
        for kind in ("task", "memory", "knowledge"):
            name = garden.put(f"{kind}{number}", "Odd.", kind, meta=dict.fromkeys(keys, odd)).name
            assert "Odd." in viewer.get("/entry", name=name)
            assert "Odd." in viewer.get("/history", name=name)
    assert len(items(viewer.get("/search", q="odd"))) == 15


def test_a_shelf_is_a_table_that_sorts(viewer, planted):
    assert "Total amount: 980.5 (1 without a value)" in viewer.get("/entry", name="bills")
    for order, names in (("up", ["power", "rent", "water"]), ("down", ["rent", "power", "water"])):
        assert items(viewer.get("/entry", name="bills", sort="amount", order=order)) == names


def test_hints_show_what_was_told_and_lead_to_both_conversations(viewer, garden, home):
    assert "No hints yet" in words(viewer.get("/hints"))
    shop = checkout(home / "shop")
    garden.observe_source_add("claude-code")
    garden.lesson(hooks.ERROR, "Never <b>guess</b>.", project=shop)
    hooks.mended("earlier", shop)
    hooks.mended("asking", shop)
    hooks.hook(hooks.command("codex", shop))
    page = viewer.get("/hints")
    assert "After an error codex" in words(page)
    assert hooks.REMEDY in page
    assert "Never &lt;b&gt;guess" in page
    links = re.findall(r'href="(/(?:entry|conversation)\?[^"]*)', page)
    assert [viewer.request(link, headers=viewer.cookie).status for link in links] == [200] * 3


def test_tools_show_their_approval_and_runs(viewer, planted):
    page = words(viewer.get("/tools"))
    assert "double approved Doubles a number." in page
    assert "shell not approved" in page
    assert 'ok Input {"n": 21} Output 42' in page
    planted.put("double", "More.", append=True)
    assert "double changed since it was approved" in words(viewer.get("/tools"))
    assert "gardener-mcp allow double" in viewer.get("/entry", name="double")
    write_config("[run")
    assert "config.toml is broken" in viewer.get("/tools")
    assert "config.toml" in words(viewer.get("/"))


def test_sources_show_their_health(viewer, planted, home):
    for name in ("wiki", "usb"):
        (home / name).mkdir()
    (home / "usb" / "a.md").write_text("A note.", encoding="utf-8")
    planted.observe_source_add("usb", "markdown_dir", path="~/usb")
    planted.observe_sources()
    (home / "usb").rename(home / "unplugged")
    planted.observe_sources()
    with as_agent() as agent:
        agent.observe_source_add("wiki", "markdown_dir", path="~/wiki")
    page = words(viewer.get("/sources"))
    assert "chats healthy agent transcripts 60 entries 1 transcript" in page
    assert "usb unreachable" in page
    assert "gardener-mcp observe-source approve wiki" in page
    assert "wiki 0 entries needs approval" in words(viewer.get("/"))


def test_an_unknown_format_is_named_with_its_next_step_wherever_it_matters(viewer, garden, home):
    unknown = '{"speaker": "human", "words": "Where is the walrus?"}\n'
    (home / "<b>.jsonl" if os.name == "posix" else home / "b.jsonl").write_text(unknown, "utf-8")
    garden.observe_source_add("chats", "agent_transcripts", path=str(home))
    garden.observe_sources()
    [trouble] = garden.observe_source_list()["chats"].troubles
    assert "chats 0 entries unknown format" in words(viewer.get("/"))
    for page in ("/sources", "/search?q=walrus", "/conversations"):
        shown = viewer.get(page)
        assert trouble.text in words(shown)
        assert trouble.remedy in words(shown)
        assert "<b>.jsonl" not in shown


def test_a_first_source_that_is_not_read_yet_is_on_the_overview(viewer, garden, home):
    garden.observe_source_add("notes", "markdown_dir", path=str(home))
    assert "notes 0 entries not fully indexed" in words(viewer.get("/"))


def test_the_overview_widens_its_span_to_the_last_activity(viewer, context):
    garden_over(replace(context, now=lambda: datetime.now(UTC) - timedelta(60))).memo("Long ago.")
    assert 'aria-current="true">26 weeks' in viewer.get("/")
    assert "Nothing was said or written in these 30 days" in viewer.get("/", by="days")


def test_a_damaged_index_is_named_and_notes_stay_readable(viewer, garden, data_dir):
    garden.put("deploy", "Staging is on port 6432.")
    garden.close()
    (data_dir / "observed.db").write_bytes(b"rubbish" * 1_000)
    for path, status in (("/", 200), ("/search", 200), ("/sources", 200), ("/conversations", 503)):
        assert "observed.db" in words(viewer.get(path, expect=status))
    assert "Unknown while the index cannot be read" in viewer.get("/")
    assert "deploy" in items(viewer.get("/search", q="staging"))
    assert "6432" in viewer.get("/entry", name="deploy")


def test_a_secret_in_old_text_is_masked(viewer, planted, context):
    secret = "ghp_" + "a1B2c3" * 6
    context.store.user.execute("UPDATE runs SET output = ?", (secret,))
    context.store.user.execute("UPDATE everything SET content = ? WHERE name = 'rent'", (secret,))
    for page in (viewer.get("/tools"), viewer.get("/entry", name="rent"), viewer.get("/search")):
        assert "***REDACTED***" in page
        assert secret not in page


def test_a_bug_gives_a_page_and_one_line(viewer, monkeypatch, caplog):
    monkeypatch.setattr(board.tasks, "listing", lambda *_, **__: 1 / 0)
    assert "gardener-mcp doctor" in viewer.get("/tasks", expect=500)
    assert [bool(record.exc_info) for record in caplog.records] == [False]


@pytest.mark.slow
def test_a_repair_shows_without_a_restart(viewer, planted, data_dir):
    planted.close()
    with (data_dir / "observed.db").open("r+b") as file:
        file.write(b"rubbish" * 1_000)
    assert "doctor --repair" in viewer.get("/conversations", expect=503)
    cli("doctor", "--repair")
    cli("observe-source", "refresh")
    assert items(viewer.get("/conversations")) == ["Message number 1."]
