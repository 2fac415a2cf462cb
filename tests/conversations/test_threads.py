import pytest

from gardener_mcp.context import Caller
from gardener_mcp.conversations import threads
from gardener_mcp.errors import InvalidInputError, NotFoundError, RefusedError
from support.transcripts import claude, jsonl, write


@pytest.fixture
def turns(garden, home):
    """By number: a conversation with turns 1 to 10 in one project, and 11 and 12 in another."""
    for project in ("shop", "blog"):
        (home / project / ".git").mkdir(parents=True)
    records = [
        claude(
            number,
            role="assistant" if number % 2 else "user",
            cwd=str(home / ("shop" if number <= 10 else "blog")),
            timestamp=f"2026-03-01T09:{number:02}:00Z",
        )
        for number in range(1, 13)
    ]
    write(home / "chat.jsonl", jsonl(*records))
    garden.observe_source_add("chats", "agent_transcripts", path="~/chat.jsonl")
    garden.observe_sources()
    return {number_of(turn): turn for turn in garden.find(source="chats", limit=20)}


def number_of(turn):
    return int(turn.content.removeprefix("turn "))


def test_threads_are_listed_latest_first_with_the_users_first_turn(context, turns):
    def listed(*paging, **filters):
        found = threads.recent(context, *paging, **filters)
        return [(thread.length, number_of(thread.opening)) for thread in found]

    assert threads.count(context) == 2
    assert listed(5) == listed(5, source="chats") == [(2, 12), (10, 2)]
    assert listed(5, 1) == listed(5, project="shop") == [(10, 2)]
    assert listed(5, project="global") == listed(5, source="other") == []


def test_forgotten_turns_leave_no_gap_in_a_passage_or_its_numbers(context, garden, turns, home):
    garden.forget(turns[3].name)
    passage = threads.passage_from(context, turns[9], 2, most=3)
    assert (passage.start, list(map(number_of, passage.turns))) == (2, [2, 4, 5])
    assert [sibling.project for sibling in passage.siblings] == [str(home / "blog")]
    passage = threads.passage_around(context, turns[9], before=1, most=5)
    assert (passage.start, list(map(number_of, passage.turns))) == (7, [8, 9, 10])
    assert threads.passage_around(context, turns[2], before=4, most=5).start == 1


def test_a_passage_needs_a_turn_and_a_start_within_its_thread(context, garden, turns):
    with pytest.raises(InvalidInputError, match="from 1 to 2"):
        threads.passage_from(context, turns[11], 3, most=5)
    with pytest.raises(NotFoundError, match="no turn of a conversation"):
        threads.passage_from(context, garden.put("note", "Text."), 1, most=5)


def test_a_token_needs_the_observed_scope(context, turns):
    limited = context.acting_as(Caller(author="laptop", is_owner=False, scopes=frozenset({"read"})))
    for attempt in (
        lambda: threads.count(limited),
        lambda: threads.projects_with_turns(limited),
        lambda: threads.recent(limited, 5),
        lambda: threads.passage_from(limited, turns[1], 1, 5),
        lambda: threads.passage_around(limited, turns[1], 1, 5),
    ):
        with pytest.raises(RefusedError, match="observed"):
            attempt()
