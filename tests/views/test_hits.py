"""Search replies, as agents and the command line get them."""

import re

import pytest

from support.doors import agent_in_memory, checkout, cli
from support.sessions import Session, index
from support.transcripts import append, jsonl

NAME = re.compile(r"observed/[\w/-]+")
DAY = 24 * 60


@pytest.fixture
def shop(home):
    checkout(home / "shop")
    return home / "shop"


@pytest.fixture
def coding(garden, shop):
    """Three conversations about a cache, of which two have several hits."""
    for name, title in (("redis", "Move the cache to Redis"), ("keys", "Shorten the cache keys")):
        session = Session(name, shop).asks(title)
        session.says(f"The cache for {name} has a test now.").says(f"I added {name} cache support.")
    Session("docs", shop).asks("Write the release notes").says("They mention the cache.")
    return index(garden)


async def find(query=None, **arguments):
    async with agent_in_memory() as agent:
        return await agent.call("find", **({"query": query} if query else {}), **arguments)


def hit_names(reply):
    return re.findall(r"^  (observed/\S+) \| ", reply, re.MULTILINE)


async def test_hits_of_one_conversation_stand_under_one_header(coding):
    hits = coding.find("cache", type="observed")
    reply = await find("cache", type="observed")
    groups = re.split(r"\n(?=observed/)", reply)[1:]
    sessions = [{coding.get(name).meta["session"] for name in NAME.findall(g)} for g in groups]
    assert sessions == [{name} for name in dict.fromkeys(hit.meta["session"] for hit in hits)]
    assert set(NAME.findall(reply)) >= {hit.name for hit in hits}
    [header] = [line for line in reply.splitlines() if '"Move the cache to Redis"' in line]
    assert re.fullmatch(r"\S+ \| \".*\" \| claude-code \| 20.*Z \| ~.shop", header)
    assert reply.count("shop") == len(groups) == 3


async def test_pages_that_are_cut_to_fit_lose_and_repeat_no_hit(garden, shop):
    for number in range(12):
        session = Session(f"s{number}", shop).asks(f"Job {number}")
        for step in range(8):
            session.says(f"The queue holds item {number}-{step}. " + f"Word{number}x{step} " * 20)
    index(garden)
    seen, offset = [], 0
    while offset is not None:
        reply = await find("queue", kind="turn", limit=100, offset=offset)
        seen += hit_names(reply)
        more = re.search(r"More with offset=(\d+)", reply)
        assert more or offset
        offset = int(more[1]) if more else None
    assert sorted(seen) == sorted(hit.name for hit in garden.find("queue", kind="turn", limit=100))


async def test_an_error_stands_beside_what_was_done_about_it(garden, shop):
    session = Session("one", shop).asks("Make the tests pass")
    session.runs("pytest -q", "ModuleNotFoundError: No module named 'yaml'", status=1)
    session.says("The parser's dependency is not declared.").runs("ls").edits("pyproject.toml")
    session.runs("pip install -e .").runs("pytest -q 2>&1 | tail -5").edits("README.md")
    index(garden)
    reply = await find("ModuleNotFoundError", kind="error")
    assert (
        "    from: pytest -q\n"
        "    the agent said: The parser's dependency is not declared.\n"
        "    then: edited pyproject.toml; ran pip install -e .; it passed\n"
    ) in reply


async def test_a_failed_command_shows_its_error_and_that_it_never_passed(garden, shop):
    Session("one", shop).asks("Ship it").runs("make deploy", "error: no credentials", status=2)
    index(garden)
    reply = await find("deploy", kind="command")
    assert "command (failed, exit 2): make deploy\n    error: error: no credentials" in reply
    assert "not seen to pass" in reply


async def test_a_command_is_whole_with_its_purpose_and_result(garden, shop):
    command = "ffmpeg " + " ".join(f"-map 0:{number}" for number in range(25)) + " out.mkv"
    session = Session("one", shop).asks("Convert the film")
    session.starts("Bash", command=command, description="Keep every track").returns()
    index(garden)
    assert f"command (ok): {command} # Keep every track" in await find("ffmpeg")


async def test_an_announcement_comes_with_its_command(garden, shop):
    session = Session("one", shop).asks("Is it portable?").runs("ls")
    session.says("Let me check that it compiles:").runs("cat go.mod").runs(
        "GOOS=plan9 go build ./..."
    )
    index(garden)
    assert "compiles:\n    ran (ok): GOOS=plan9 go build ./..." in await find("compiles")


@pytest.mark.parametrize("filters", [{}, {"kind": "conversation"}])
async def test_a_topic_that_was_never_stored_is_denied(coding, filters):
    reply = await find("how did we add Mercurial support to the cache?", **filters)
    opening, frame = reply.splitlines()[:2]
    assert opening.startswith("No hits on this topic")
    assert "only the nearest" in opening
    assert frame.startswith("<gardener-data-")
    assert opening.count('"Mercurial"') == reply.count("Mercurial") == 1
    assert 1 <= len(hit_names(reply)) + reply.count("  conversation (") <= 3
    assert not (await find("how did we shorten the cache keys?", **filters)).startswith("No ")


async def test_recall_denies_a_topic_that_no_memory_has(garden):
    garden.memo("The staging database listens on port 6432")
    async with agent_in_memory() as agent:
        denied = await agent.call("recall", query="staging Mercurial Bazaar")
        assert denied.startswith('No memory matches. No match for "Mercurial", "Bazaar".')
        assert not (await agent.call("recall", query="staging port")).startswith("No ")


async def test_a_denial_blames_a_filter_or_the_last_page(coding):
    assert (await find("zeppelin")).startswith('No hits. No match for "zeppelin". Try other')
    assert (await find("Redis", type="task")).startswith("No hits with these filters.")
    assert await find("Redis", offset=50) == "No hits. That was the last page."


@pytest.mark.slow
def test_the_command_line_denies_alike(coding):
    denied = cli("find", "how did we add Mercurial support to the cache?")
    assert denied.stdout.startswith('No hits on this topic. No match for "Mercurial".')
    assert "Mercurial" not in denied.stderr
    assert cli("recall", "zeppelin").stdout.startswith("No memory matches.")
    coding.put("No meetings", "Fridays stay free")
    assert not cli("find", "fridays").stdout.startswith("No ")


@pytest.mark.parametrize("filters", [{}, {"kind": "conversation"}])
async def test_a_week_lists_each_of_its_conversations_briefly(garden, shop, filters):
    jobs = {"long": "Rewrite the importer", "tax": "Fix the tax rate", "logo": "Draw a new logo"}
    for number, (name, request) in enumerate(jobs.items()):
        session = Session(name, shop, minutes_ago=(number + 2) * DAY).asks(request)
        session.chats(600 if name == "long" else 0).says(f"All of the {name} job is now done.")
        session.asks("Thanks").says("Glad to.")
    Session("old", shop, minutes_ago=40 * DAY).asks("Paint the shed").says("It is red.")
    index(garden)
    reply = await find("what did we do in the last 7 days?", **filters)
    listed = reply.partition("\n</gardener")[0].splitlines()[1:]
    assert [line.split(" | ")[1].strip('"') for line in listed[::2]] == list(jobs.values())
    endings = [line.rpartition(": ")[2] for line in listed[1::2]]
    assert endings == [f"All of the {name} job is now done." for name in jobs]


async def test_a_title_that_matches_is_said_once(garden, shop):
    session = Session("one", shop).asks("Make it quicker, please").says("Done.")
    title = {"type": "custom-title", "customTitle": "Zeppelin", "sessionId": "one"}
    append(session.path, jsonl(title))
    index(garden)
    assert (await find("zeppelin", kind="conversation")).count("Zeppelin") == 1


async def test_a_proposal_is_shown_with_what_the_user_said_to_it(garden, shop):
    session = Session("one", shop).asks("Tidy up the page").says("I moved the switch to the left.")
    session.asks("No, it belongs beside the search box").says("Done.")
    Session("two", shop).asks("Go on").says("The switch is blue now.").asks("Thanks")
    index(garden)
    reply = await find("switch", type="observed")
    assert "left.\n    the user then said: No, it belongs beside the search box" in reply
    assert reply.count("the user") == 1


async def test_a_file_that_was_changed_again_and_again_is_named_once(garden, shop):
    for name in ("one", "two"):
        Session(name, shop).asks("Go on").edits("tariff.py").edits("tariff.py").edits("tariff.py")
    index(garden)
    assert (await find("tariff.py")).count("file changed: tariff.py") == 2
