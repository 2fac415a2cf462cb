import pytest

from gardener_mcp.context import Caller
from gardener_mcp.conversations import listing, lookup, passages
from gardener_mcp.errors import InvalidInputError, NotFoundError, RefusedError
from support.doors import checkout
from support.transcripts import claude, jsonl, write
from support.work import call, write_work


@pytest.fixture
def turns(garden, home):
    """By number: a conversation of 12 turns, of which 7 and 8 are in another project."""
    for project in ("shop", "blog"):
        checkout(home / project)
    records = [
        claude(
            number,
            role="assistant" if number % 2 else "user",
            cwd=str(home / ("blog" if number in (7, 8) else "shop")),
            timestamp=f"2026-03-01T09:{number:02}:00Z",
        )
        for number in range(1, 13)
    ]
    write(home / "chat.jsonl", jsonl(*records))
    garden.observe_source_add("chats", "agent_transcripts", path="~/chat.jsonl")
    garden.observe_sources()
    return {number_of(turn): turn.name for turn in garden.find(source="chats", limit=20)}


def number_of(turn):
    return int(turn.content.removeprefix("turn "))


def numbers_in(passage):
    return list(map(number_of, passage.turns))


def test_a_conversation_that_moved_is_one_whole_and_in_order(context, turns, home):
    assert len(listing.latest(context)) == 1
    assert lookup.projects_with_turns(context) == {str(home / "shop"), str(home / "blog")}
    assert numbers_in(passages.starting_at(context, turns[8], 1, most=20)) == list(range(1, 13))


def test_forgotten_turns_leave_no_gap_in_a_passage_or_its_numbers(context, garden, turns):
    garden.forget(turns[3])
    passage = passages.starting_at(context, turns[9], 2, most=3)
    assert (passage.start, numbers_in(passage)) == (2, [2, 4, 5])
    passage = passages.around(context, turns[9], before=1, most=3)
    assert (passage.start, numbers_in(passage)) == (7, [8, 9, 10])
    assert passages.around(context, turns[2], before=4, most=5).start == 1


def test_a_passage_needs_a_conversation_and_a_start_within_it(context, garden, turns):
    with pytest.raises(InvalidInputError, match="from 1 to 12"):
        passages.starting_at(context, turns[11], 13, most=5)
    with pytest.raises(NotFoundError, match="No conversation is known as 'note'"):
        passages.starting_at(context, garden.put("note", "Text.").name, 1, most=5)


def test_a_command_has_its_own_error_and_not_that_of_another_run(context, garden, home):
    lint = call("Bash", "Exit code 1\nerror: unused import", failed=True, command="make lint")
    build = call("Bash", "Exit code 2\nerror: no rule", failed=True, command="make build")
    silent = call("Bash", "Exit code 1", failed=True, command="make lint")
    side_by_side = [lint[0], build[0], build[1], lint[1]]
    write_work(home / "chat.jsonl", [("user", "Check it.", {}), *silent, *side_by_side])
    garden.observe_source_add("chats", "agent_transcripts", path="~/chat.jsonl")
    garden.observe_sources()
    commands = sorted(garden.find(kind="command"), key=lambda command: command.created)
    errors = [passages.error_of(context, command) for command in commands]
    assert errors == ["", "error: unused import", "error: no rule"]


def test_a_token_needs_the_observed_scope(context, turns):
    limited = context.acting_as(Caller(author="laptop", is_owner=False, scopes=frozenset({"read"})))
    for attempt in (
        lambda: lookup.projects_with_turns(limited),
        lambda: listing.latest(limited),
        lambda: passages.starting_at(limited, turns[1], 1, 5),
        lambda: passages.around(limited, turns[1], 1, 5),
    ):
        with pytest.raises(RefusedError, match="observed"):
            attempt()
