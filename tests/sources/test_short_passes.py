import json
import os
import random

import pytest
import zstandard

from gardener_mcp import Gardener
from gardener_mcp.sources import refresh, sweep, transcript_reading
from gardener_mcp.store.tables import sources
from gardener_mcp.store.upkeep import health
from support.orders import described, read_in_short_passes, shortest_pass
from support.transcripts import SAMPLES, append, claude, copy_sample_home, database_of, jsonl, write

CASES = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))


def dated(path, day):
    os.utime(path, (day * 86_400, day * 86_400))
    return path


@pytest.fixture
def chats(garden, home):
    (home / "chats").mkdir()
    garden.observe_source_add("chat", "agent_transcripts", path="~/chats")
    return home / "chats"


def stores_of_both_orders(folder, *, with_files=True, **options):
    """What one long pass stores, which reads the oldest first, and what many short ones do."""
    stores = []
    for read in (refresh.refresh, read_in_short_passes):
        with Gardener(data_dir=folder / read.__name__) as garden:
            garden.observe_source_add("chat", "agent_transcripts", **options)
            read(garden._context)
            assert health.check(garden._context.store) == []
            stores.append(described(garden._context, with_files=with_files))
    return stores


def test_the_newest_come_first_and_the_state_says_what_is_left(garden, context, chats):
    files = [
        dated(write(chats / f"{day}.jsonl", jsonl(claude(day, sessionId=f"s{day}"))), day)
        for day in (2, 3, 1)
    ]
    shortest_pass(context)
    first = sources.state(context.store, "chat")
    assert list(described(context)) == ["s3"]
    assert (first.files_left, first.bytes_left) == (2, 2 * files[0].stat().st_size)
    shortest_pass(context)
    assert sources.state(context.store, "chat").behind_since == first.behind_since is not None
    shortest_pass(context)
    last = sources.state(context.store, "chat")
    assert (last.behind, last.behind_since, last.files_left, last.bytes_left) == (False, None, 0, 0)


def test_a_parent_that_is_read_after_its_fork_takes_its_turns_back(garden, context, chats):
    shared = [claude(1, "walrus"), claude(2, "penguin")]
    dated(write(chats / "parent.jsonl", jsonl(*shared)), 1)
    forked = (record | {"sessionId": "fork"} for record in (*shared, claude(3, "narwhal")))
    fork = dated(write(chats / "fork.jsonl", jsonl(*forked)), 2)

    def sessions():
        return [garden.find(word)[0].meta["session"] for word in ("walrus", "narwhal")]

    assert shortest_pass(context)["chat"].indexed == 3
    assert sessions() == ["fork", "fork"]
    assert shortest_pass(context)["chat"].indexed == 0
    assert sessions() == ["garden", "fork"]
    append(fork, jsonl(claude(4, "albatross", sessionId="fork")))
    garden.observe_sources()
    turns = [row[2] for row in described(context)["fork"]["rows"] if row[1] == "user"]
    assert turns == ["narwhal", "albatross"]


def test_a_forgotten_turn_of_a_fork_stays_forgotten_when_the_parent_comes(garden, context, chats):
    dated(write(chats / "parent.jsonl", jsonl(claude(1, "walrus"), claude(2, "penguin"))), 1)
    forked = (claude(n, text, sessionId="fork") for n, text in ((1, "walrus"), (2, "penguin")))
    dated(write(chats / "fork.jsonl", jsonl(*forked)), 2)
    shortest_pass(context)
    name = garden.find("walrus")[0].name
    garden.forget(name)
    read_in_short_passes(context)
    assert garden.find("walrus", kind="turn") == []
    garden.forget(name, undo=True)
    assert [hit.name for hit in garden.find("walrus", kind="turn")] == [name]
    assert health.check(context.store) == []


def test_a_fork_that_is_read_again_in_pieces_takes_nothing_from_a_parent_that_went_on(
    garden, context, chats, monkeypatch
):
    shared = [claude(number) for number in range(6)]
    parent = dated(write(chats / "parent.jsonl", jsonl(*shared)), 1)
    garden.observe_sources()
    forked = (record | {"sessionId": "fork"} for record in (*shared, claude(6)))
    dated(write(chats / "fork.jsonl", jsonl(*forked)), 2)
    append(parent, jsonl(claude(7)))
    garden.observe_sources()
    before = described(context)
    assert [row[2] for row in before["fork"]["rows"] if row[1] == "user"] == ["turn 6"]
    # As release 1.0.0 left them: read in another way, and with no rank.
    context.store.observed.execute(
        "UPDATE files SET reading = '0:0', position = json_remove(position, '$.written')"
    )
    monkeypatch.setattr(transcript_reading, "_EVENTS_BETWEEN_CLOCK_CHECKS", 2)
    assert read_in_short_passes(context) > 2
    assert described(context) == before


def write_family(folder, seed):
    """Transcripts that fork, copy or go on with earlier ones, with commands, in two folders."""
    chance = random.Random(seed)
    numbers = iter(range(1, 10**6))
    files = []

    def exchange():
        n = next(numbers)
        place = {"cwd": chance.choice(["/a", "/a", "/b"]), "timestamp": 1_700_000_000 + n}
        call = {"type": "tool_use", "id": f"toolu_{n:020}", "name": "Bash"}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": "ok"}
        return [
            claude(3 * n, **place),
            claude(3 * n + 1, [call | {"input": {"command": f"make {n}"}}], "assistant", **place),
            claude(3 * n + 2, [result], **place),
        ]

    for day in range(1, 9):
        session, copied = f"s{day}", []
        if files:
            earlier, records = chance.choice(files)
            kind = chance.choice(["fork", "fork", "copy", "sequel", "new"])
            session = earlier if kind in ("copy", "sequel") else session
            if kind in ("fork", "copy"):
                copied = records[: 3 * chance.randint(1, len(records) // 3)]
        own = [record for _ in range(chance.randint(not copied, 3)) for record in exchange()]
        files.append((session, copied + own))
        lines = jsonl(*(record | {"sessionId": session} for record in copied + own))
        dated(write(folder / f"{chance.random()}.jsonl", lines), day)


@pytest.mark.parametrize("seed", range(60, 70))
def test_forks_copies_and_sequels_are_stored_alike_in_both_orders(home, seed):
    write_family(home / "chats", seed)
    # Of several files of one session that hold a turn, it may cite any.
    oldest_first, newest_first = stores_of_both_orders(home, with_files=False, path="~/chats")
    assert oldest_first
    assert newest_first == oldest_first


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted({case["format"] for case in CASES}))
def test_the_samples_are_stored_alike_in_both_orders(home, name):
    copy_sample_home(home)
    paths = [home / case["path"] for case in CASES if case["format"] == name]
    paths = [database_of(path) if path.suffix == ".sql" else path for path in paths]
    oldest_first, newest_first = stores_of_both_orders(home, path=paths, format=name)
    assert oldest_first
    assert newest_first == oldest_first


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.zst"])
def test_one_large_file_gets_further_with_each_pass(garden, context, chats, name, monkeypatch):
    monkeypatch.setattr(transcript_reading, "_EVENTS_BETWEEN_CLOCK_CHECKS", 200)
    lines = jsonl(*map(claude, range(2_000)))
    write(chats / name, zstandard.compress(lines) if name.endswith("zst") else lines)
    assert read_in_short_passes(context) > 1
    assert garden.observe_source_list()["chat"].entries == 2_000


@pytest.mark.parametrize("kind", ["agent_transcripts", "markdown_dir"])
def test_a_tree_that_no_pass_can_list_is_read_in_parts_and_loses_nothing(
    garden, context, home, kind, monkeypatch
):
    monkeypatch.setattr(sweep, "_LISTING_SECONDS", 0)
    for number in range(30):
        folder = home / "tree" / str(number % 3) / str(number)
        write(folder / "a.jsonl", jsonl(claude(number, sessionId=str(number))))
        write(folder / "a.md", b"walrus")
    pattern = "~/tree/**/*.md" if kind == "markdown_dir" else "~/tree/**/*.jsonl"
    garden.observe_source_add("tree", kind, path=pattern)
    counts = []
    for _ in range(45):
        assert not shortest_pass(context)["tree"].complete
        counts.append(garden.observe_source_list()["tree"].entries)
    assert counts == sorted(counts)
    assert counts[-1] == 30
    refresh.catch_up(context, seconds=600)
    assert not sources.state(context.store, "tree").behind


def test_a_file_that_breaks_its_reader_is_reported_and_the_others_are_read(
    garden, chats, monkeypatch
):
    for day in (1, 2):
        dated(write(chats / f"{day}.jsonl", jsonl(claude(day))), day)
    read = transcript_reading.Indexer._read

    def break_on_the_first(indexer, file):
        if file.path.endswith("1.jsonl"):
            raise RecursionError
        read(indexer, file)

    monkeypatch.setattr(transcript_reading.Indexer, "_read", break_on_the_first)
    result = garden.observe_sources()["chat"]
    assert result.indexed == 1
    [error] = result.errors
    assert "1.jsonl" in error
    assert "RecursionError" in error
