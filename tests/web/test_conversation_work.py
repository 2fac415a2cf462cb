"""A conversation's page as a record of work: folds, ending, requests, files and hand-over."""

import html
import re
import shlex

import pytest

from support.browser import items, running_viewer, words
from support.doors import checkout, cli
from support.sessions import Session, index
from support.work import ERROR, GOAL, LIMIT, index_work


def text_of(markup):
    return words(f"<main>{markup}</main>")


def folds(page):
    """The summary line of each fold, with a + if it is open."""
    found = re.findall(r"<details( open)?>\s*<summary.*?>(.*?)</summary>", page, re.DOTALL)
    return [("+" if is_open else "") + text_of(line) for is_open, line in found]


def click(viewer, page, label):
    target = re.search(rf'href="([^"#]*)[^"]*"[^>]*>[^<]*{re.escape(label)}', page)[1]
    reply = viewer.request(html.unescape(target), headers=viewer.cookie)
    assert reply.status == 200
    return reply.text


def test_the_work_is_folded_between_the_turns_and_the_ending_comes_last(viewer, garden, home):
    page = viewer.get("/conversation", name=index_work(garden, home).name)
    assert folds(page) == [
        "Plan: 0 of 1 done",
        "1 failed Ran 2 commands Edited __init__.py",
        "Summarised the work so far",
    ]
    assert 'aria-label="Under way"' in page
    story = [GOAL, "Parse the voucher", "I start", "cart/__init__.py", "pytest **", ERROR]
    story += ["git status", "Announce", "half built", "Now back", "End of", "usage limit", LIMIT]
    assert re.search(".*".join(map(re.escape, story)), words(page))
    assert words(page).count(ERROR) == 1
    found = viewer.get("/entry", name=garden.find(kind="error")[0].name)
    assert [line.startswith("+") for line in folds(found)] == [False, True, False]


def test_every_action_is_shown_once_whichever_turns_are_forgotten(viewer, garden, home):
    work = Session("job", home).runs("echo step-0")
    for number in range(1, 31):
        work.says(f"Turn {number}.").runs(f"echo step-{number}")
    Session("other", home).asks("Other work").runs("echo step-99")
    index(garden)
    for number in (1, 27):
        garden.forget(garden.find(f'"Turn {number}"', kind="turn")[0].name)
    first = viewer.get("/conversation", name="job")
    assert 'id="end"' not in first
    steps = re.findall(r"<pre[^>]*>\s*echo step-(\d+)", first + click(viewer, first, "Read on"))
    assert list(map(int, steps)) == list(range(31))


def test_hundreds_of_actions_after_one_turn_are_all_reached(viewer, garden, home):
    work = Session("job", home).asks("Try them all")
    for number in range(220):
        work.runs(f"make try-{number}", "error: no luck", status=int(number == 170))
    index(garden)
    page = first = viewer.get("/conversation", name="job")
    assert folds(page) == ["1 failed Ran 220 commands"]
    seen = []
    while True:
        seen += re.findall(r"<pre[^>]*>\s*make try-(\d+)", page)
        if "more action" not in page:
            break
        page = click(viewer, page, "more action")
    assert list(map(int, seen)) == list(range(220))
    assert "try-219" not in first
    for label, expected in (("Next failure", "error: no luck"), ("Last action", "try-219")):
        assert expected in click(viewer, first, label).split('id="focus"')[1].split("</li>")[0]
    assert "try-150" in click(viewer, page, "earlier action")


@pytest.mark.slow
def test_the_start_the_end_and_each_request_can_be_jumped_to(viewer, garden, home):
    Session("job", home).asks("The goal").is_corrected("Not so.").says("Right.").chats(1_200)
    index(garden)
    start = viewer.get("/conversation", name="job")
    end = click(viewer, start, "End<")
    assert "Part 599 is done. End of the conversation It is finished" in words(end)
    assert 'id="turn-1"' in click(viewer, end, "Start<")
    requests = click(viewer, start, "Requests<")
    later = click(viewer, requests, "Later")
    expected = ["The goal", *(f"Go on with part {number}" for number in range(600))]
    assert items(requests) + items(later) == expected
    assert '#turn-1104"' in later
    there = click(viewer, later, "Go on with part 550<")
    assert "Go on with part 550" in there.split('id="turn-1104"')[1].split("</li>")[0]
    margin = text_of(there[there.index("<aside") : there.index("</aside>")])
    assert re.findall(r"part (\d+)", margin) == [str(number) for number in range(548, 558)]


def test_a_changed_file_leads_to_the_conversations_that_changed_it(viewer, garden, home):
    shop, odd = home / "shop", "src/a&b #1.py"
    checkout(shop)
    Session("one", shop).asks("First job").edits(odd, "README.md", odd)
    Session("two", shop, minutes_ago=20).asks("Second job").edits(odd).hits_limit()
    Session("three", shop).asks("Third job").edits("README.md")
    index(garden)
    page = viewer.get("/conversation", name="one")
    files = click(viewer, page, "Files<")
    assert f"{odd} changed 2 edits README.md changed 1 edit" in words(files)
    for origin in (page, files):
        assert items(click(viewer, origin, "#1.py<")) == ["Second job", "First job"]
    limited = viewer.get("/conversations", file=odd, project="shop", ending="limit")
    assert items(limited) == ["Second job"]
    for path in ("cart.py", "/", "C:", "~nobody/x", "//", "x" * 300):
        assert "No conversation matches" in viewer.get("/conversations", file=path)


def test_each_continue_command_is_one_that_runs(viewer, garden, home):
    work = index_work(garden, home)
    page = viewer.get("/handover", name=work.name)
    lines = [
        shlex.split(html.unescape(line)) for line in re.findall('"continue-\\w+">(.*?)<', page)
    ]
    assert [line[2] for line in lines] == ["claude", "codex", "gemini"]
    assert f"Carry on the work of {work.name}" in cli(*lines[1][1:], "--print").stdout


def test_a_conversation_is_forgotten_from_its_page_unless_that_is_read_only(viewer, garden, home):
    work = index_work(garden, home)
    page = viewer.get("/entry", name=garden.find(kind="edit")[0].name)
    name = re.search(r'value="([^"]*)">\s*<button[^>]*>Forget this conversation', page)[1]
    with running_viewer(read_only=True) as reader:
        assert "Forget this" not in reader.get("/conversation", name=work.name)
    assert "Moved the conversation to the trash" in words(viewer.post("/forget", name=name))
    assert garden.conversations() == []
