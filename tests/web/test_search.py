"""The search page, over plain HTTP."""

import html
import re

from gardener_mcp.models import KINDS, TYPES
from support.browser import items, words, write_conversation
from support.work import ERROR, GOAL, call, index_work, write_work


def link(page, text):
    return html.unescape(re.search(f'href="([^"#]*)[^>]*>(?:(?!</a>).)*{text}', page)[1])


def marks(page):
    return {mark.lower() for mark in re.findall("<mark>(.*?)</mark>", page)}


def index_chats(garden):
    garden.observe_source_add("chats", "agent_transcripts", path="~/chats/*.jsonl")
    garden.observe_sources()


def test_a_conversation_has_one_header_and_leads_to_all_its_hits(viewer, garden, home):
    talk = [f"The otter {'swims ' * number}again." for number in range(24)]
    write_conversation(home / "chats" / "long.jsonl", ["Plan the zoo trip", *talk])
    write_conversation(home / "chats" / "short.jsonl", ["Name the river", "An otter lives there."])
    index_chats(garden)
    page = viewer.get("/search", q="otter")
    assert [words(page).count(title) for title in ("Plan the zoo trip", "Name the river")] == [1, 1]
    unfolded = re.sub("<details>.*?</details>", "", page, flags=re.DOTALL)
    assert len(items(unfolded)) == 3 + 1
    assert "16 more hits" in words(page)

    address = link(page[page.index("Plan the zoo trip") :], "All hits in this conversation")
    first, second = (
        viewer.request(address + more, headers=viewer.cookie).text for more in ("", "&page=2")
    )
    assert sorted(items(first) + items(second)) == sorted(talk)
    assert "Best matches in “ Plan the zoo trip ”" in words(first)
    assert "<details>" not in first
    assert "No conversation is known" in viewer.get("/search", conversation="nope", expect=400)


def test_an_error_comes_with_what_mended_it(viewer, garden, home):
    steps = [
        ("user", GOAL, {}),
        *call("Bash", f"Exit code 1\n{ERROR}", failed=True, command="pytest -q"),
        *call("Edit", file_path=str(home / "<b>cart.py")),
        *call("Bash", command="pytest -q"),
    ]
    write_work(home / "chats" / "one.jsonl", steps, cwd=str(home))
    index_chats(garden)
    page = viewer.get("/search", q="KeyError percent")
    assert re.search(r"From: pytest -q Then: edited \S*<b>cart.py; it passed", words(page))
    assert "<b>cart" not in page


def test_a_topic_that_is_not_stored_gets_only_the_nearest_hits(viewer, garden):
    for number in range(25):
        garden.put(f"note-{number}", "The staging database restarts nightly.")
    page = viewer.get("/search", q="staging database restarts nightly Mercurial Bazaar")
    assert "These are only the nearest" in words(page)
    assert words(page).count("No match for") == 1
    assert len(items(page)) == 3
    assert 'rel="next"' not in page


def test_one_box_offers_every_kind_and_type(viewer, garden, home):
    index_work(garden, home)
    garden.memo("The cart takes one coupon.")

    def box(page):
        return re.search('name="kind".*?</select>', page, re.DOTALL)[0]

    assert set(re.findall('value="(.+?)"', box(viewer.get("/search")).replace('value=""', ""))) == {
        *KINDS,
        *TYPES,
    }
    for parameters, label, hit in [
        ({"kind": "memory"}, "Memories", "The cart takes one coupon."),
        ({"type": "memory"}, "Memories", "The cart takes one coupon."),
        ({"kind": "error"}, "Errors", ERROR),
        ({"kind": "error", "type": "observed"}, "Errors", ERROR),
        ({"kind": "error,plan"}, "error, plan", ERROR),
    ]:
        page = viewer.get("/search", q="coupon", **parameters)
        assert re.findall("selected>(.*?)<", box(page)) == [label]
        assert [hit in item for item in items(page)] == [True]


def test_after_a_typo_the_words_that_matched_are_marked_here_and_there(viewer, garden, home):
    garden.put("deploy", "Migrations run on staging.")
    write_conversation(home / "chats" / "one.jsonl", ["Hello", "Staging got its migrations."])
    index_chats(garden)
    for filters in ({"type": "knowledge"}, {"kind": "turn"}, {"kind": "conversation"}):
        page = viewer.get("/search", q="stagign migrations", **filters)
        assert marks(page) == {"staging", "migrations"}
        opened = html.unescape(re.search('data-item href="([^"#]*)', page)[1])
        assert marks(viewer.request(opened, headers=viewer.cookie).text) == marks(page)


def test_a_compound_that_matched_is_marked(viewer, garden):
    garden.put("steuer", "Die Einkommensteuererklärung ist im Mai fällig.")
    assert "einkommensteuererklärung" in marks(viewer.get("/search", q="Steuererklärung"))
