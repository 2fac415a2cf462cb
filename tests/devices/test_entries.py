import json
import os
import random
from datetime import timedelta

import pytest

from gardener_mcp.context import Caller
from gardener_mcp.core import garden_over
from gardener_mcp.entries import claims, shelves
from gardener_mcp.errors import ConflictError, GardenerError, InvalidInputError, RefusedError
from gardener_mcp.store.upkeep import health
from gardener_mcp.transfer import purging
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from gardener_mcp.views import detail
from gardener_mcp.views.brief import brief
from support import stores
from support.made_up_secrets import github_token
from support.parcels import exchange, peers
from support.transcripts import jsonl, write


@pytest.fixture
def three(tmp_path):
    with peers(tmp_path, "laptop", "desk", "spare") as found:
        yield found


@pytest.fixture
def two(three):
    return three[:2]


def purge(peer, name):
    purging.purge(peer.context, purging.plan(peer.context, name))


def agreed(*everyone):
    exchange(*everyone)
    assert all(peer.state() == everyone[0].state() for peer in everyone)
    assert not any(peer.send() for peer in everyone)


def as_agent_in(peer, project):
    caller = Caller(author="codex", is_owner=False, project=str(project))
    return garden_over(peer.context.acting_as(caller))


def test_an_entry_comes_with_its_history_and_names_its_device(two):
    laptop, desk = two
    laptop.garden.put("plan", "one", tags=["b", "a"], meta={"n": 1, "m": [None]})
    laptop.garden.put("plan", "two", tags=[], meta={"n": True, "m": None})
    agreed(laptop, desk)
    assert desk.garden.history("plan") == laptop.garden.history("plan")
    assert desk.garden.get("plan").meta["n"] is True
    assert [item.device for item in desk.garden.history("plan")] == ["laptop", "laptop"]
    assert desk.garden.put("plan", "three").device is None


def test_changes_to_different_fields_merge(two):
    laptop, desk = two
    laptop.garden.put("plan", "start", tags=["old", "kept"], meta={"a": 1, "b": 1})
    exchange(laptop, desk)
    laptop.garden.put("plan", "better", tags=["kept", "ops"], meta={"a": 2})
    desk.garden.put("plan", tags=["old", "kept", "db"], meta={"b": None}, pinned=True)
    agreed(laptop, desk)
    entry = desk.garden.get("plan")
    assert (entry.content, entry.meta, entry.pinned) == ("better", {"a": 2}, True)
    assert (entry.tags, entry.conflict) == (["kept", "db", "ops"], None)
    with pytest.raises(ConflictError):
        desk.garden.put("plan", "stale", if_revision=2)


def test_appends_survive_a_rewrite_and_each_other(three):
    laptop, desk, spare = three
    laptop.garden.put("log", "start")
    exchange(*three)
    desk.garden.put("log", "first", append=True)
    laptop.garden.put("log", "new start\n")
    spare.garden.put("log", "second", append=True)
    desk.garden.put("log", "second", append=True)
    agreed(*three)
    assert spare.garden.get("log").content == "new start\nfirst\nsecond\nsecond"
    assert not spare.garden.get("log").conflict


def test_a_log_that_two_devices_begin_by_appending_is_one(two):
    for peer in two:
        peer.garden.put("today", peer.name, append=True)
    agreed(*two)
    assert two[0].garden.get("today").content == "laptop\ndesk"


def test_notes_all_survive_and_done_is_not_lost(two, home):
    laptop, desk = two
    laptop.garden.task("job", "Do it")
    exchange(laptop, desk)
    laptop.garden.task("job", status="done", note="finished")
    as_agent_in(desk, home).task("job", status="doing", note="starting")
    assert claims.in_force(desk.context, claims.last_claim(desk.context, "job"))
    agreed(laptop, desk)
    task = desk.garden.get("job")
    assert task.meta["status"] == "done"
    assert [note["text"] for note in task.meta["log"]] == ["finished", "starting"]
    assert not claims.in_force(desk.context, claims.last_claim(desk.context, "job"))


def says_conflict(peer, name):
    entry = peer.garden.get(name)
    texts = [repr(entry), " ".join(detail.header_lines(peer.context, entry)), brief(peer.context)]
    [answer] = {"conflict" in text for text in texts}
    return answer


@pytest.mark.parametrize("settling", [{"content": "both"}, {"content": "desk"}, {"tags": ["x"]}])
def test_two_edits_of_one_text_are_a_conflict_until_the_next_edit(two, settling):
    laptop, desk = two
    laptop.garden.put("plan", "start")
    exchange(laptop, desk)
    for peer in two:
        peer.garden.put("plan", peer.name)
    agreed(laptop, desk)
    assert laptop.garden.get("plan").content == "desk"
    assert "revision 3 (by owner on laptop) has another text" in desk.garden.get("plan").conflict
    assert desk.garden.get("plan", 3).content == "laptop"
    assert says_conflict(laptop, "plan") and says_conflict(desk, "plan")

    laptop.garden.put("plan", **settling)
    agreed(laptop, desk)
    assert not says_conflict(laptop, "plan") and not says_conflict(desk, "plan")


def test_an_edit_beats_what_it_had_seen_whatever_the_clocks(two):
    laptop, desk = two
    laptop.skew = timedelta(days=900)
    laptop.garden.put("plan", "from the future")
    exchange(laptop, desk)
    desk.garden.put("plan", "corrected")
    laptop.garden.put("plan", tags=["x"])
    agreed(laptop, desk)
    assert laptop.garden.get("plan").content == "corrected"


def test_the_same_name_made_twice(two, home):
    for peer in two:
        (home / peer.name / ".git").mkdir(parents=True)
        peer.garden.put("agrees", "same")
        peer.garden.put("differs", peer.name)
        peer.garden.put("elsewhere", "same", project=home / peer.name)
    exchange(*two)
    garden = two[0].garden
    assert not garden.get("agrees").conflict
    assert "another text" in garden.get("differs").conflict
    assert f"another project (~{os.sep}laptop, not " in garden.get("elsewhere").conflict
    assert len({item.project for item in garden.history("elsewhere")}) == 2


def test_forgetting_and_restoring_travel_and_an_edit_beats_a_forget(two):
    laptop, desk = two
    laptop.garden.put("plan", "start")
    laptop.garden.forget("plan")
    agreed(laptop, desk)
    assert [item.name for item in desk.garden.trash()] == ["plan"]
    desk.garden.forget("plan", undo=True)
    agreed(laptop, desk)
    desk.garden.put("plan", "edited")
    laptop.garden.forget("plan")
    agreed(laptop, desk)
    assert laptop.garden.get("plan").content == "edited"


def test_a_purge_beats_edits_and_late_parcels_and_leaves_no_byte(three, tmp_path):
    laptop, desk, spare = three
    laptop.garden.task("quokka", "quokka text")
    laptop.garden.task("waits", "Later.", blocked_by=["quokka"])
    exchange(laptop, desk)
    desk.garden.task("quokka", "quokka edit", note="quokka note")
    desk.garden.task("also", "Later.", blocked_by=["quokka", "waits"])
    plan = purging.plan(laptop.context, "quokka")
    assert "all your devices" in purging.describe(laptop.context, plan)[-1]
    mark = desk.cargo.erasure_mark()
    purge(laptop, "quokka")
    exchange(laptop, desk)
    spare.take(desk, desk.sent)
    spare.take(laptop, laptop.sent[::-1])
    spare.take(desk, desk.sent)

    agreed(*three)
    assert spare.garden.get("also").meta["blocked_by"] == ["waits"]
    assert stores.files_holding(tmp_path, "quokka") == []
    assert desk.cargo.erasure_mark() != mark
    left = [peer.cargo.sifted(content) or b"" for peer in (laptop, desk) for content in peer.sent]
    assert b"waits" in b"".join(left) and b"quokka" not in b"".join(left)


def test_another_entry_of_a_purged_name_lives(two):
    laptop, desk = two
    laptop.garden.put("plan", "secret")
    desk.garden.put("plan", "unrelated")
    desk.take(laptop, laptop.send())
    number = desk.garden.get("plan").revision
    purge(laptop, "plan")
    agreed(laptop, desk)
    assert [item.content for item in laptop.garden.history("plan")] == ["unrelated"]
    assert desk.garden.get("plan").revision > number
    assert health.check(desk.context.store) == []


def test_what_a_purge_leaves_of_a_forgotten_entry_stays_forgotten(three):
    laptop, desk, spare = three
    laptop.garden.put("plan", "secret")
    desk.garden.put("plan", "unrelated")
    desk.take(laptop, laptop.send())
    desk.garden.put("plan", "both")
    desk.garden.forget("plan")
    purge(laptop, "plan")
    exchange(*three)  # The desk hears of the purge, and then has news of its own.
    agreed(*three)
    for peer in three:
        assert peer.garden.get("plan") is None
        assert [item.name for item in peer.garden.trash()] == ["plan"]
    assert spare.garden.forget("plan", undo=True).content == "unrelated"


def test_an_export_brings_a_purged_entry_back_on_every_device(two):
    laptop, desk = two
    laptop.garden.put("plan", "one")
    laptop.garden.put("plan", "two")
    export(laptop.context, "out")
    purge(laptop, "plan")
    exchange(laptop, desk)
    assert import_path(laptop.context, "out").added == 1
    agreed(laptop, desk)
    assert desk.garden.get("plan").content == "two"
    assert import_path(desk.context, "out").unchanged == 1


def test_purges_outlast_leaving_and_a_store_that_never_shared_keeps_none(two, context, garden):
    laptop, desk = two
    laptop.garden.put("plan", "one")
    exchange(laptop, desk)
    laptop.cargo.stop()
    purge(laptop, "plan")
    laptop.garden.put("later", "two")
    assert not laptop.send()
    laptop.cargo.start()
    agreed(laptop, desk)
    assert list(desk.state()) == ["later"]

    garden.put("plan", "one")
    purging.purge(context, purging.plan(context, "plan"))
    assert context.store.user.rows("SELECT * FROM purged_roots") == []


def test_a_tool_is_not_approved_by_arriving_and_a_purge_withdraws_its_approval(two):
    laptop, desk = two
    laptop.garden.put("count", stores.TOOL, "tool")
    exchange(laptop, desk)
    desk.garden.allow("count")
    laptop.garden.put("count", "More.", append=True)
    exchange(laptop, desk)
    with pytest.raises(RefusedError, match="allow"):
        desk.garden.run("count", {"text": "a"}, confirm=True)
    assert "count" in desk.context.config().run_allow
    purge(laptop, "count")
    exchange(laptop, desk)
    assert "count" not in desk.context.config().run_allow


def test_a_pins_reach_travels(two, home):
    laptop, desk = two
    (home / "shop" / ".git").mkdir(parents=True)
    laptop.garden.put("rule", "Owner's rule.", pinned=True)
    as_agent_in(laptop, home / "shop").put("wish", "Agent's wish.", pinned=True, project="global")
    agreed(laptop, desk)
    said = brief(desk.context, home / "shop")
    assert "Owner's rule." in said and "Agent's wish." not in said
    laptop.garden.put("wish", pinned=True)
    agreed(laptop, desk)
    assert "Agent's wish." in brief(desk.context, home / "shop")


def test_a_shelf_takes_rows_that_came_first_and_columns_from_both(three):
    laptop, desk, spare = three
    laptop.garden.put("bills", type="shelf", meta={"columns": {"sum": "number"}})
    exchange(laptop, desk)
    desk.garden.put("bills", meta={"columns": {"sum": "number", "paid": "boolean"}})
    desk.garden.put("rent", meta={"shelf": "bills", "sum": 5, "paid": True})
    laptop.garden.put("bills", meta={"columns": {"to": "text", "sum": "number"}})
    laptop.garden.put("tea", meta={"shelf": "bills", "sum": 2, "to": "Ada"})
    exchange(laptop, desk)
    assert spare.take(desk, desk.sent)[0].waits
    spare.take(laptop, laptop.sent)
    spare.take(desk, desk.sent)
    for peer in three:
        columns, rows, _ = shelves.contents(peer.context, peer.garden.get("bills"))
        assert list(columns) == ["to", "sum", "paid"]
        assert rows == {"rent": [None, 5, 1], "tea": ["Ada", 2, None]}


def test_tasks_that_come_to_block_each_other_can_be_listed_and_freed(two):
    laptop, desk = two
    for name in "ab":
        laptop.garden.task(name, "Do it")
    exchange(laptop, desk)
    laptop.garden.task("a", blocked_by=["b"])
    desk.garden.task("b", blocked_by=["a"])
    agreed(laptop, desk)
    assert len(desk.garden.tasks()) == 2 and "- a [" in brief(desk.context)
    desk.garden.task("a", note="Still works.")
    assert "blocked_by" not in desk.garden.task("a", blocked_by=[]).meta


def test_an_excluded_project_neither_leaves_nor_comes_in(two, home):
    laptop, desk = two
    (home / "private" / ".git").mkdir(parents=True)
    laptop.garden.put("diary", "quokka", project=home / "private")
    laptop.garden.put("open", "text")
    [sent] = laptop.send()
    for peer in two:
        peer.context.places.config.write_text('exclude_projects = ["~/private"]', encoding="utf-8")
    assert not desk.take(laptop, [sent])[0].waits
    assert list(desk.state()) == ["open"]
    assert b"diary" not in laptop.cargo.sifted(sent)
    laptop.garden.put("diary", "more", append=True)
    assert not laptop.send()

    for peer in two:
        peer.context.places.config.unlink()
    exchange(laptop, desk)
    assert desk.garden.get("diary").content == "quokka\nmore"


def test_what_arrives_is_masked_and_checked(two, tmp_path):
    laptop, desk = two
    for name in ("bad type", "bad shape", "good"):
        laptop.garden.task(name, "SECRET", note="SECRET")
    parcel = json.loads(laptop.send()[0].replace(b"SECRET", github_token().encode()))
    parcel["entries"][0]["revisions"][0]["fields"]["type"] = "widget"
    parcel["entries"][1]["revisions"] = 5
    parcel["entries"][2]["a later key"] = 1
    [intake] = desk.take(laptop, [json.dumps(parcel).encode()])
    assert (intake.changes, len(intake.refused), list(desk.state())) == (1, 2, ["good"])
    assert stores.files_holding(tmp_path, github_token()[4:].lower()) == []
    with pytest.raises(InvalidInputError, match="parcel"):
        desk.take(laptop, [b"[]"])


def test_an_odd_imported_entry_does_not_hold_up_the_others(two, home):
    laptop, desk = two
    meta = {"log": 5, "columns": 3, "none": None, "big": 2**80, "replaces": [1, {"a": 2}]}
    odd = {"kind": "entry", "name": "odd", "meta": meta, "project": "/\0" + "x" * 4_900}
    import_path(laptop.context, write(home / "odd.jsonl", jsonl(odd)))
    exchange(laptop, desk)
    assert desk.garden.get("odd").meta == meta


def test_what_changes_while_a_parcel_is_on_its_way_stays_unsent(two):
    laptop, desk = two
    laptop.garden.put("plan", "one")
    laptop.garden.forget("plan")
    [parcel] = laptop.cargo.parcels()
    laptop.garden.forget("plan", undo=True)
    parcel.mark_sent()
    desk.take(laptop, [parcel.content])
    agreed(laptop, desk)
    assert desk.garden.get("plan")


def test_a_copy_repeats_nothing_that_its_original_has_sent(two):
    laptop, desk = two
    laptop.garden.put("plan", "one")
    laptop.garden.forget("plan")
    exchange(laptop, desk)
    desk.cargo.start()
    assert desk.take(laptop, laptop.sent)[0].changes == 0
    assert not desk.send()


def test_an_append_or_a_note_travels_as_its_own_size(two):
    laptop, desk = two
    laptop.garden.task("log", "long line\n" * 5_000, note="long note " * 2_000)
    exchange(laptop, desk)
    for _ in range(3):
        laptop.garden.put("log", "a line", append=True)
        desk.garden.task("log", note="a note")
        agreed(laptop, desk)
        assert len(laptop.sent[-1]) < 400 and len(desk.sent[-1]) < 500


def act(chance, peer, token):
    """Do something at random. Returns the name, if the token was written."""
    garden, name = peer.garden, chance.choice("abcde")
    other = chance.choice("abcde")
    writes = [
        lambda: garden.put(name, token),
        lambda: garden.put(name, token, append=True),
        lambda: garden.put(name, token + "\n", append=True),
        lambda: garden.task(name, note=token),
    ]
    others = [
        lambda: garden.put(name, tags=chance.sample("wxyz", chance.randrange(4))),
        lambda: garden.put(name, meta={chance.choice("pq"): chance.choice([None, 1, [2]])}),
        lambda: garden.put(name, pinned=chance.random() < 0.5),
        lambda: garden.put(name, type=chance.choice(["knowledge", "task", "task", "memory"])),
        lambda: garden.task(name, status=chance.choice(["open", "doing", "done"])),
        lambda: garden.task(name, blocked_by=[other]),
        lambda: garden.revert(name, chance.randint(1, 6)),
        lambda: garden.forget(name),
        lambda: garden.forget(name, undo=True),
    ]
    deed = chance.choice([*writes, *writes, *others])
    try:
        deed()
    except GardenerError:
        return None
    return name if deed in writes else None


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_devices_end_equal_whatever_comes_when(three, seed):
    chance, written, purged = random.Random(seed), {}, set()
    three[2].skew = timedelta(minutes=-3)
    for step in range(250):
        peer, sender = chance.sample(three, 2)
        if name := act(chance, peer, f"token{step}."):
            written[f"token{step}."] = name
        if chance.random() < 0.02 and "a" in peer.state():
            purge(peer, "a")
            purged.add("a")
        if chance.random() < 0.4:
            sender.send()
            late = sender.sent[-6:]
            peer.take(sender, chance.sample(late, chance.randint(0, len(late))))
    for peer in three:
        peer.send()
    for peer in three:
        waiting = [(sender, each) for sender in three if sender is not peer for each in sender.sent]
        while waiting:
            still = [item for item in waiting if peer.take(item[0], [item[1]])[0].waits]
            assert len(still) < len(waiting)
            waiting = still

    agreed(*three)
    state = three[0].state()
    assert all(token in repr(state[name]) for token, name in written.items() if name not in purged)
    assert health.check(three[0].context.store) == []
