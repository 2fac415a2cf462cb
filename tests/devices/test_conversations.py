"""Conversations arrive whole and in order, however their parcels come."""

import json
import random
import shutil

import pytest

from gardener_mcp.devices.cargoes.conversations import sending
from gardener_mcp.errors import InvalidInputError
from support.devices import connect, machines, settle
from support.shared_work import (
    cargo,
    clone,
    deliver,
    job,
    outbox,
    read,
    session,
    state,
    stored_bytes,
    texts,
)

SECRET = "ghp" + "_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def copy_transcripts(origin, target):
    shutil.copytree(origin.home / ".claude", target.home / ".claude", dirs_exist_ok=True)


def growing(laptop):
    """The parcels of a conversation that is shared after each step."""
    work, parcels = session(laptop, clone(laptop)), []
    steps = [
        lambda: work.asks("Add a CSV export to the shop.").plans(pending=["Exporter", "Totals"]),
        lambda: work.says("I start.").starts("Bash", command="pytest -q"),
        lambda: work.returns("Exit code 1\nKeyError: 'total'", failed=True),
        lambda: work.edits("export.py").plans(done=["Exporter"], pending=["Totals"]),
        lambda: setattr(work, "folder", clone(laptop, "blog", remote="blog")),
        lambda: work.asks("Announce it on the blog.").edits("post.md").says("It is written."),
        lambda: work.asks("Now the totals.").hits_limit(),
    ]
    for step in steps:
        step()
        read(laptop)
        parcels += outbox(laptop)
    return parcels


def test_a_conversation_arrives_through_the_folder_and_nothing_comes_back(tmp_path):
    with machines(tmp_path, "laptop", "desk") as (laptop, desk):
        job(session(laptop, clone(laptop)))
        read(laptop)
        connect(laptop, desk)
        assert state(desk) == state(laptop)
        assert len(texts(desk)) == 9
        assert desk.garden.find("walrus")[0].device == "laptop"
        assert laptop.garden.find("walrus")[0].device is None
        assert outbox(desk) == outbox(laptop) == []


@pytest.mark.parametrize("seed", range(6))
def test_parcels_may_come_in_any_order_and_twice(trio, seed):
    laptop, desk, _ = trio
    parcels = growing(laptop) * 2
    random.Random(seed).shuffle(parcels)
    intakes = deliver(desk, parcels)
    assert state(desk) == state(laptop)
    assert state(desk)[1][1]["ending"] == "limit"
    assert not any(intake.waits or intake.refused for intake in intakes)
    assert not any(intake.changes for intake in deliver(desk, parcels))
    assert outbox(desk) == []
    assert [hit.name for hit in desk.garden.find("KeyError total")] == [
        hit.name for hit in laptop.garden.find("KeyError total")
    ]
    desk.context.store.observed.execute(
        "INSERT INTO everything_fts(everything_fts, rank) VALUES ('integrity-check', 1)"
    )


def test_a_lost_parcel_holds_up_no_other(trio):
    laptop, desk, _ = trio
    deliver(desk, growing(laptop)[1:])
    assert texts(desk) == texts(laptop)[1:]


def test_a_round_sends_only_what_changed(trio):
    laptop, _, _ = trio
    work = session(laptop, clone(laptop)).chats(200)
    read(laptop)
    outbox(laptop)
    work.says("One more thing.")
    read(laptop)
    [parcel] = outbox(laptop)
    rows = [row for run in json.loads(parcel)["runs"] for row in run["rows"]]
    assert [row["text"] for row in rows] == ["One more thing."]


def test_what_changes_while_a_parcel_is_on_its_way_stays_unsent(trio):
    laptop, desk, _ = trio
    work = session(laptop, clone(laptop)).asks("Run the tests.").starts("Bash", command="pytest")
    read(laptop)
    [parcel] = cargo(laptop).parcels()
    work.returns("3 passed")
    read(laptop)
    parcel.mark_sent()
    deliver(desk, [*outbox(laptop), parcel.content])
    assert state(desk) == state(laptop)
    assert state(desk)[0][1][2] == {"kind": "command", "exit_status": 0}


@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_turn_that_a_new_reading_finds_goes_in_the_middle(trio, is_reversed, monkeypatch):
    laptop, desk, _ = trio
    monkeypatch.setattr(sending, "PARCEL_BYTES", 400)
    work = job(session(laptop, clone(laptop)))
    whole = work.path.read_bytes()
    lines = whole.splitlines(keepends=True)
    work.path.write_bytes(b"".join(line for line in lines if b"I will start" not in line))
    read(laptop)
    parcels = outbox(laptop)
    work.path.write_bytes(b"\n" + whole)
    read(laptop)
    parcels += outbox(laptop)
    deliver(desk, parcels[::-1] if is_reversed else parcels)
    assert texts(desk)[2:4] == [
        "I will start with the exporter.",
        str(work.folder / "src/export.py"),
    ]
    assert state(desk) == state(laptop)


@pytest.mark.parametrize("order", ["read first", "hear first", "both send"])
def test_an_old_copy_of_a_transcript_is_stored_once_and_sets_nothing_back(trio, order):
    laptop, desk, attic = trio
    work = session(laptop, clone(laptop)).asks("Add an export.").plans(pending=["Exporter"])
    work.starts("Bash", command="pytest")
    copy_transcripts(laptop, desk)
    work.returns("3 passed").plans(done=["Exporter"]).says("Done so far.").hits_limit()
    read(laptop)
    latest, from_laptop, from_desk = state(laptop), outbox(laptop), []
    if order != "hear first":
        read(desk)
    if order == "both send":
        from_desk = outbox(desk)
    deliver(desk, from_laptop)
    read(desk)
    assert outbox(desk) == []
    deliver(laptop, from_desk, "desk")
    deliver(attic, from_laptop)
    deliver(attic, from_desk, "desk")
    assert state(laptop) == state(desk) == state(attic) == latest
    assert outbox(laptop) == []


def test_a_fuller_copy_sends_only_the_rest(trio):
    laptop, desk, _ = trio
    work = session(laptop, clone(laptop)).asks("Add an export.").starts("Bash", command="pytest")
    read(laptop)
    early = outbox(laptop)
    work.returns("3 passed").says("All is well.")
    copy_transcripts(laptop, desk)
    read(desk)
    deliver(desk, early)
    rest = outbox(desk)
    assert b"Add an export" not in b"".join(rest)
    deliver(laptop, rest, "desk")
    assert state(laptop) == state(desk)
    assert texts(laptop) == ["Add an export.", "pytest", "All is well."]
    read(laptop)
    assert outbox(laptop) == []


def test_two_devices_that_go_on_with_one_session_end_alike(trio):
    laptop, desk, attic = trio
    work = job(session(laptop, clone(laptop)))
    start = work.path.read_bytes()
    there = session(desk, clone(desk), minutes_ago=10)
    there.path.write_bytes(start)
    there._count = 100
    work.asks("Round up.").runs("pytest -k up").says("Rounded up.")
    there.asks("Round down.").runs("pytest -k down").says("Rounded down.").asks("Thanks.")
    read(laptop, desk)
    from_laptop, from_desk = outbox(laptop), outbox(desk)
    for machine in (laptop, attic):
        deliver(machine, from_desk, "desk")
    for machine in (desk, attic):
        deliver(machine, from_laptop)
    assert state(laptop) == state(desk) == state(attic)
    assert {"Rounded up.", "Rounded down."} <= set(texts(attic))
    assert outbox(laptop) == outbox(desk) == []


def test_a_new_folder_also_carries_what_came_from_a_lost_device(trio):
    laptop, desk, attic = trio
    deliver(desk, growing(laptop))
    cargo(desk).start()
    deliver(attic, outbox(desk), "desk")
    assert state(attic) == state(laptop)
    assert attic.garden.find("announce")[0].device == "laptop"


def test_a_device_that_starts_over_repeats_nothing_that_the_folder_has(trio):
    laptop, _, _ = trio
    parcels = growing(laptop)
    cargo(laptop).stop()
    cargo(laptop).start()
    before = state(laptop)
    deliver(laptop, parcels)
    assert outbox(laptop) == []
    assert state(laptop) == before


def test_rows_from_elsewhere_are_no_files_of_a_source_here(trio):
    laptop, desk, _ = trio
    theirs = job(session(laptop, clone(laptop)))
    ours = session(desk, clone(desk), "other").chats(4)
    read(laptop)
    at_our_path = json.dumps(str(ours.path)).encode()
    deliver(
        desk,
        [p.replace(json.dumps(str(theirs.path)).encode(), at_our_path) for p in outbox(laptop)],
    )
    assert desk.garden.observe_source_list() == {}
    with desk.at_home():
        assert desk.garden.observe_source_add("claude-code").notices == ()
        desk.garden.observe_sources()
        [source] = desk.garden.observe_source_list().values()
    assert (source.files, source.errors, source.troubles) == (1, (), ())
    assert source.files_without_turns == ()
    ours.path.unlink()
    read(desk)
    assert "gone" not in desk.garden.find("walrus")[0].meta
    assert desk.garden.find("part")[0].meta["gone"]


def test_the_receiver_masks(trio):
    laptop, desk, _ = trio
    job(session(laptop, clone(laptop)))
    read(laptop)
    deliver(desk, [parcel.replace(b"walrus", f"x {SECRET} ".encode()) for parcel in outbox(laptop)])
    assert SECRET.encode() not in stored_bytes(desk)
    assert "REDACTED" in "".join(texts(desk))


def test_a_newer_rule_reaches_what_was_sent(trio):
    laptop, _, _ = trio
    job(session(laptop, clone(laptop)))
    read(laptop)
    [parcel] = outbox(laptop)
    assert cargo(laptop).sifted(parcel) is parcel
    old = json.loads(parcel.replace(b"walrus", f"x {SECRET} ".encode())) | {"rules": "0.9 0"}
    sifted = cargo(laptop).sifted(json.dumps(old).encode())
    assert SECRET.encode() not in sifted
    assert b"Add a CSV export" in sifted


@pytest.mark.parametrize("side", [0, 1])
def test_actions_stay_out_where_either_side_says_so(trio, side):
    laptop, desk, _ = trio
    trio[side].configure("[conversations]\nactions = false\n")
    job(session(laptop, clone(laptop)))
    read(laptop)
    deliver(desk, outbox(laptop))
    assert len(texts(desk)) == 4
    assert b"walrus" not in stored_bytes(desk)


def test_the_receiver_keeps_out_its_excluded_project_and_the_title_that_may_tell_of_it(trio):
    laptop, desk, _ = trio
    desk.configure(f"exclude_projects = [{json.dumps(str(clone(desk, 'b', remote='blog')))}]")
    deliver(desk, growing(laptop))
    assert texts(desk)[0] == "Add a CSV export to the shop."
    assert b"Announce" not in stored_bytes(desk)
    assert state(desk)[1][1].get("ending") != "limit"


def test_a_project_that_is_excluded_later_leaves_the_folder_and_returns_when_let_in(tmp_path):
    with machines(tmp_path, "laptop", "desk") as (laptop, desk):
        shop = clone(laptop)
        work = job(session(laptop, shop))
        session(laptop, clone(laptop, "blog", remote="blog"), "other").asks("Write on quokkas.")
        read(laptop)
        key = laptop.init()
        work.asks("Mind the narwhal.")
        read(laptop)
        laptop.configure(f"exclude_projects = [{json.dumps(str(shop))}]")
        settle(laptop)
        folder = laptop.decrypted_folder()
        assert b"quokkas" in folder
        assert not [word for word in (b"walrus", b"narwhal", b"acme/shop") if word in folder]
        laptop.configure("")
        settle(laptop)
        desk.join(key)
        assert state(desk) == state(laptop)


def test_a_bad_row_is_reported_and_the_rest_goes_on(trio):
    laptop, desk, _ = trio
    job(session(laptop, clone(laptop)))
    read(laptop)
    [parcel] = outbox(laptop)
    [intake] = deliver(desk, [parcel.replace(b'"kind":"edit"', b'"kind":"dance"')])
    assert intake.refused == ("1 row of conversations did not pass the checks.",)
    assert len(texts(desk)) == 8
    with pytest.raises(InvalidInputError, match=r"runs\.0\.source") as raised:
        deliver(desk, [parcel.replace(b'"claude-code"', b'"../walrus"')])
    assert "walrus" not in str(raised.value)
