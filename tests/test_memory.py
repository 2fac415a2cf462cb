from dataclasses import replace
from datetime import timedelta

import pytest

from gardener_mcp import InvalidInputError, NotFoundError, memory
from gardener_mcp.base import clock
from gardener_mcp.search import engine


def weight(garden, entry):
    return garden.get(entry.name).meta["weight"]


def test_starting_weights(garden):
    assert garden.session_end("report").meta["weight"] == 0.8
    assert garden.memo("fact").meta["weight"] == 0.5
    for severity, expected in {"low": 0.5, None: 0.7, "high": 0.9, "critical": 1}.items():
        assert garden.lesson(f"about {severity}", "text", severity).meta["weight"] == expected


def test_a_repeat_restores_weight_and_a_correction_is_stored(garden, home):
    first = garden.memo("the port is 5433")
    garden.consolidate()
    repeat = garden.memo("the port is 5433")
    assert (repeat.name, repeat.revision, repeat.meta["weight"]) == (first.name, 1, 0.5)
    assert garden.memo("the port is 5434").name != first.name
    assert garden.memo("the port is 5433", project=home / "other").name != first.name
    assert len(garden.find("port", type="memory")) == 3


def test_a_repeat_can_add_a_pin_and_tags(garden):
    garden.memo("fact", "a")
    repeat = garden.memo("fact", "b", pinned=True)
    assert (repeat.tags, repeat.pinned) == (["a", "b"], True)


def test_generated_names_never_collide(garden):
    first = garden.lesson("Retry with jitter", "one")
    garden.forget(first.name)
    others = [garden.lesson("Retry with jitter!", text) for text in ("two", "three")]
    sessions = [garden.session_end(text) for text in ("morning", "evening")]
    assert first.name == "lesson/retry-with-jitter"
    assert len({entry.name for entry in (first, *others, *sessions)}) == 5
    assert {entry.revision for entry in (*others, *sessions)} == {1}


def test_only_the_unpinned_memo_fades_and_nothing_is_lost(garden):
    memo = garden.memo("walrus memo")
    garden.memo("walrus pinned", pinned=True)
    garden.put("plain", "walrus plain")
    garden.put("odd", "walrus odd", meta={"weight": "high"})
    garden.put("odd-lesson", "walrus lesson", type="lesson", meta={"weight": "high"})
    for _ in range(100):
        garden.consolidate()
    hits = garden.find("walrus")
    assert len(hits) == 5
    assert [hit.name for hit in hits if hit.meta.get("faded")] == [memo.name]
    assert (garden.get(memo.name).revision, garden.get(memo.name).updated) == (1, memo.updated)


def test_each_kind_decays_at_its_own_rate(garden):
    entries = [garden.session_end("c"), garden.memo("a"), garden.lesson("b", severity="critical")]
    assert garden.consolidate().decayed == 3
    assert [weight(garden, entry) for entry in entries] == [0.776, 0.475, 0.99]


def test_recall_searches_only_memories_and_boosts_up_to_one(garden):
    memo, other = garden.memo("walrus facts"), garden.memo("penguin facts")
    garden.put("note", "walrus note")
    assert [(hit.name, hit.meta["weight"]) for hit in garden.recall("walrus")] == [(memo.name, 0.6)]
    for _ in range(6):
        garden.recall("walrus")
    assert (weight(garden, memo), weight(garden, other)) == (1, 0.5)
    assert garden.get(memo.name).revision == 1


def test_recall_turns_to_a_faded_memo_only_when_nothing_live_matches(garden):
    old = garden.memo("walrus tusks")
    for _ in range(50):
        garden.consolidate()
    live = garden.memo("walrus whiskers")
    assert old.name not in garden.brief()
    assert [hit.name for hit in garden.recall("walrus")] == [live.name]
    assert [hit.name for hit in garden.recall("tusks")] == [old.name]
    assert "faded" not in garden.get(old.name).meta


def test_many_faded_memos_do_not_crowd_out_a_live_one(garden):
    for number in range(80):
        garden.put(f"old-{number}", "walrus tusks", "memory", meta={"weight": 0.01})
    live = garden.memo("A walrus came by the harbour on the day of the release")
    assert [hit.name for hit in garden.recall("walrus tusks")] == [live.name]


def test_a_mistyped_recall_prefers_live_memos_too(garden):
    garden.put("old", "walrus whiskers", "memory", meta={"weight": 0.01})
    assert "Only faded memories matched." in garden.recall("whiskres").notices
    garden.put("old", meta={"weight": 0.01})
    live = garden.memo("seal whiskers")
    assert [hit.name for hit in garden.recall("whiskres")] == [live.name]


def test_recall_and_memo_search_at_most_once(garden, context, monkeypatch):
    searches = []

    def counted(*arguments, **options):
        searches.append(arguments[1])
        return engine.find(*arguments, **options)

    monkeypatch.setattr(memory, "find", counted)
    garden.put("old", "tusks", "memory", meta={"weight": 0.01})
    memory.close_entries(context, garden.memo("whiskers"))
    assert [len(garden.recall(word)) for word in ("whiskers", "tusks", "igloo")] == [1, 1, 0]
    assert searches == ["whiskers", "tusks", "igloo"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("how long are backups kept?", True),
        ("backups of kubernetes helm charts", False),
        ("backups -days", False),
        ('"kept backups"', False),
        ("walrus", False),
        ("gardener guide", False),
    ],
)
def test_a_topic_is_stored_elsewhere_if_notes_hold_half_of_it(garden, context, query, expected):
    garden.put("ops", "Backups are kept for 35 days.")
    garden.memo("walrus facts")
    assert memory.is_stored_elsewhere(context, query) is expected


def test_pinning_ends_fading(garden):
    memo = garden.memo("fact")
    assert garden.put(memo.name, meta={"weight": 0.01}).meta["faded"] is True
    assert "faded" not in garden.put(memo.name, pinned=True).meta


def test_a_session_report_consolidates_at_most_once_a_day(garden, context):
    memo = garden.memo("fact")
    garden.session_end("first")
    garden.session_end("second")
    assert weight(garden, memo) == 0.475
    memory.remember(
        replace(context, now=lambda: clock.now() + timedelta(hours=25)), "third", "session"
    )
    assert weight(garden, memo) == 0.45125


def test_replaces_retires_a_memo_and_keeps_its_history(garden):
    old = garden.memo("staging port is 5433")
    new = garden.memo("staging port is 6432", replaces=old.name)
    assert [hit.name for hit in garden.find("staging port")] == [new.name]
    assert garden.history(old.name)[0].content == "staging port is 5433"
    assert new.meta["replaces"] == [old.name]


def test_a_bad_replaces_stores_nothing(garden):
    garden.task("ship")
    with pytest.raises(NotFoundError):
        garden.memo("walrus", replaces="typo")
    with pytest.raises(InvalidInputError, match="type task"):
        garden.memo("walrus", replaces="ship")
    assert garden.find("walrus") == []


def test_close_entries_are_those_that_say_nearly_the_same(garden, context):
    old = garden.memo("staging port is 5433")
    garden.memo("the staging database is rebuilt on Tuesdays, after the nightly import")
    new = garden.memo("staging port is 6432")
    assert [entry.name for entry in memory.close_entries(context, new)] == [old.name]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("the staging server", "the staging server moved to Frankfurt"),
        ("测试环境的端口是5433", "测试环境的端口是6432"),
        ("Die Größe des Puffers ist 4", "Die Größe des Puffers ist 8"),
    ],
)
def test_a_close_entry_is_found_among_many_with_its_common_words(garden, context, old, new):
    for number in range(20):
        garden.put(f"other-{number}", f"Backups of the staging database and mail server, {number}")
    close = garden.memo(old)
    assert [entry.name for entry in memory.close_entries(context, garden.memo(new))] == [close.name]


@pytest.mark.parametrize("arguments", [{"text": "  "}, {"kind": "idea"}, {"severity": "huge"}])
def test_a_bad_memo_is_refused(garden, arguments):
    with pytest.raises(InvalidInputError, match=next(iter(arguments))):
        garden.memo(**{"text": "fact"} | arguments)


def test_a_memory_that_is_only_the_nearest_gains_no_weight(garden):
    memo = garden.memo("Backups are kept for 35 days")
    hits = garden.recall("backups of Cassandra")
    assert (hits.is_absent, [hit.name for hit in hits]) == (True, [memo.name])
    assert garden.get(memo.name).meta["weight"] == memo.meta["weight"]
