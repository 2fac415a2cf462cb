"""Conversations and actions on the viewer's pages, over plain HTTP."""

import html
import os
import re

import pytest

from support.browser import fields_of, items, running_viewer, words, write_conversation
from support.sessions import Session, index
from support.work import ERROR, GOAL, LIMIT, index_work

FACTS = "usage limit claude-code shop on coupons 5 turns, 6 actions"


@pytest.fixture
def work(garden, home):
    return index_work(garden, home)


def open_first_hit(viewer, page):
    target = html.unescape(re.search(r'data-item href="([^"#]*)', page)[1])
    return viewer.request(target, headers=viewer.cookie).text


def test_a_conversation_is_listed_once_under_each_project_that_it_passed(viewer, work):
    for project in ("", "~/shop", "~/blog"):
        page = viewer.get("/conversations", project=project)
        assert items(page) == [GOAL]
        assert FACTS in words(page)
    assert "1 conversation " in words(viewer.get("/"))


def test_the_list_is_paged(viewer, garden, home):
    for number in range(26):
        write_conversation(home / f"{number}.jsonl", [f"Question {number}"])
    garden.observe_source_add("chats", "agent_transcripts", path="~/*.jsonl")
    garden.observe_sources()
    first, second = (items(viewer.get("/conversations", page=page)) for page in (1, 2))
    assert (len(first), len(second), len({*first, *second})) == (25, 1, 26)


def test_any_of_its_names_leads_to_the_whole_conversation(viewer, garden, work):
    names = [work.name, work.session, garden.find("post")[0].name, garden.find(kind="edit")[0].name]
    pages = [viewer.get("/conversation", name=name) for name in names]
    [page] = set(map(words, [*pages, viewer.get("/entry", name=work.name)]))
    assert page.startswith(f"conversation {GOAL} {FACTS}")
    assert LIMIT in page
    in_order = "the cart.*in ~/blog.*Announce.*is written.*in ~/shop.*Now back.*End of"
    assert re.search(in_order, page.replace(os.sep, "/"))


def test_the_hand_over_is_linked_and_is_what_an_agent_gets(viewer, garden, work):
    assert f'href="/handover?name={work.name}"' in viewer.get("/conversation", name=work.name)
    shown = re.search("<pre.*?>(.*)</pre>", viewer.get("/handover", name=work.name), re.DOTALL)
    text = html.unescape(re.sub("<[^>]*>", "", shown[1]))
    assert text == garden.handover(work.name).text
    assert text == viewer.get("/handover", name=work.name, view="text")
    assert ERROR in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "kind", "label", "text", "turn_before"),
    [
        ("voucher", "plan", "plan", "[>] Parse the voucher", 1),
        ("cart", "edit", "edit file changed", "__init__.py", 2),
        ("pytest", "command", "command failed, exit 1", "pytest **/cart_*.py", 2),
        ("status", "command", "command ok", "git status --short", 2),
        ("KeyError", "error", "error", ERROR, 2),
        ("discounts", "summary", "summary", "discounts are half built.", 4),
    ],
)
def test_an_action_says_what_it_is_and_leads_to_its_place(
    viewer, work, query, kind, label, text, turn_before
):
    hits = viewer.get("/search", q=query, kind=kind)
    purpose = " # See what is uncommitted" if query == "status" else ""
    assert re.search(f"{label} .*{re.escape(text + purpose)}", words(hits).partition(GOAL)[2])
    before, focus = open_first_hit(viewer, hits).split('id="focus"')
    focus = words(f"<main {focus.split('</li>')[0]}</main>")
    assert focus.startswith(label)
    assert text.removeprefix("[>] ") in focus  # A plan is a checklist.
    assert re.findall(r'id="turn-(\d+)"', before)[-1] == str(turn_before)
    assert (ERROR in focus) == ("pytest **" in focus) == (query in ("pytest", "KeyError"))


def test_a_found_conversation_leads_to_its_start(viewer, work):
    hits = viewer.get("/search", q="blog", kind="conversation")
    assert f"{GOAL} Announce it on the blog. conversation usage limit" in words(hits)
    assert 'id="turn-1"' in open_first_hit(viewer, hits)


def test_an_action_outlives_the_turns_around_it(viewer, garden, work):
    for turn in garden.find(kind="turn"):
        garden.forget(turn.name)
    assert ERROR in words(viewer.get("/entry", name=garden.find(kind="error")[0].name))
    assert "0 turns, 6 actions" in words(viewer.get("/conversation", name=work.name))


def test_each_address_of_a_forgotten_conversation_offers_to_restore_it(viewer, garden, work):
    action = garden.find(kind="edit")[0].name
    garden.forget(work.name)
    assert items(viewer.get("/conversations")) == []
    for path in ("/entry", "/conversation", "/handover"):
        for name in (work.name, action):
            page = viewer.get(path, name=name, expect=404)
            assert "This conversation is in the trash" in words(page)
            assert "--undo" not in page
    with running_viewer(read_only=True) as reader:
        assert f"forget {work.name} --undo" in words(reader.get("/entry", name=action, expect=404))
    viewer.post("/restore", **fields_of(page, "/restore"))
    assert garden.get(action)


def test_the_list_is_filtered_by_one_ending_or_several(viewer, garden, home):
    Session("a", home, minutes_ago=50).asks("Done job").says("Done.")
    Session("b", home, minutes_ago=40).asks("Limited job").hits_limit()
    Session("c", home, minutes_ago=30).asks("Cut job").starts("Bash", command="make")
    Session("d", home, minutes_ago=0).asks("Active job").starts("Bash", command="make")
    index(garden)
    for ending, titles in {
        "finished": ["Done job"],
        "cut": ["Cut job"],
        "active": ["Active job"],
        "limit, cut,": ["Cut job", "Limited job"],
        "error": [],
    }.items():
        assert items(viewer.get("/conversations", ending=ending)) == titles
    assert "interrupted" in words(viewer.get("/conversations", ending="limit,nope", expect=400))
