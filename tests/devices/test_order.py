"""Every device shows a conversation in one order, also around turns that are purged or late."""

from gardener_mcp.store.upkeep import rescue
from support.devices import machines
from support.shared_work import cargo, clone, deliver, outbox, read, session, state, texts
from support.worklog import purge


def purge_text(machine, text):
    purge(machine.context, next(name for name, said, _ in state(machine)[0] if said == text))


def share(sender, *others):
    read(sender)
    parcels = outbox(sender)
    for machine in others:
        deliver(machine, parcels, sender.name)
    return parcels


def test_an_action_stays_after_those_that_followed_a_purged_turn(trio):
    laptop, desk, _ = trio
    work = session(laptop, clone(laptop)).asks("Go.").says("A secret.").runs("make one")
    share(laptop, desk)
    purge_text(laptop, "A secret.")
    work.runs("make two")
    read(laptop)
    assert texts(laptop) == ["Go.", "make one", "make two"]
    share(laptop, desk)
    assert texts(desk) == texts(laptop) == ["Go.", "make one", "make two"]


def test_actions_that_follow_a_turn_purged_before_sharing_keep_their_place(tmp_path):
    with machines(tmp_path, "laptop", "desk") as (laptop, desk):
        session(laptop, clone(laptop)).asks("Go.").says("Yes.").asks("A secret.").runs("make")
        read(laptop)
        purge_text(laptop, "A secret.")
        cargo(laptop).start()
        share(laptop, desk)
        assert texts(desk) == texts(laptop) == ["Go.", "Yes.", "make"]


def going_on(work, machine):
    """The same session on another machine, from a copy of its transcript."""
    there = session(machine, clone(machine), minutes_ago=10)
    there.path.write_bytes(work.path.read_bytes())
    there._count = 100
    return there


def test_a_new_turn_comes_after_the_actions_of_a_turn_that_is_late(trio):
    laptop, desk, _ = trio
    work = session(laptop, clone(laptop)).asks("Go.")
    there = going_on(work, desk)
    share(laptop, desk)
    work.says("Late.")
    late = share(laptop)
    work.runs("make")
    share(laptop, desk)
    there.asks("Next.")
    share(desk, laptop)
    deliver(desk, late)
    assert texts(desk) == texts(laptop) == ["Go.", "Late.", "make", "Next."]


def test_an_action_stays_with_its_turn_when_another_device_has_gone_further(trio):
    laptop, desk, attic = trio
    work = session(laptop, clone(laptop)).asks("Go.")
    there = going_on(work, desk)
    work.says("Further.").runs("make there")
    share(laptop, desk, attic)
    there.runs("make here")
    share(desk, laptop, attic)
    assert texts(desk) == ["Go.", "make here", "Further.", "make there"]
    assert state(laptop) == state(desk) == state(attic)
    assert outbox(laptop) == outbox(desk) == []


def test_an_action_after_two_turns_of_one_place_is_shown_alike(trio):
    laptop, desk, attic = trio
    work = session(laptop, clone(laptop)).asks("Go.")
    there = going_on(work, desk)
    work.says("Up.")
    there.says("Down.")
    from_laptop = share(laptop, attic)
    share(desk, laptop, attic)
    deliver(desk, from_laptop)
    work.runs("make up")
    there.runs("make down")
    from_laptop = share(laptop, attic)
    assert state(laptop) == state(attic)
    from_desk = share(desk)
    deliver(desk, from_laptop)
    for machine in (laptop, attic):
        deliver(machine, from_desk, "desk")
    assert state(laptop) == state(desk) == state(attic)


def test_unsent_rows_keep_their_order_when_others_arrive(trio):
    laptop, desk, _ = trio
    work = session(laptop, clone(laptop)).asks("Go.")
    there = going_on(work, desk)
    share(laptop, desk)
    there.says("Mine.").runs("make").says("Made.")
    read(desk)
    work.says("Theirs.")
    share(laptop, desk)
    share(desk, laptop)
    assert texts(desk) == texts(laptop) == ["Go.", "Theirs.", "Mine.", "make", "Made."]


def test_a_repair_while_a_file_is_late_moves_no_turn(trio):
    laptop, desk, _ = trio
    work, parcels = session(laptop, clone(laptop)), []
    for text in ("One.", "Two.", "Three.", "Four."):
        work.asks(text)
        parcels.append(share(laptop))
    deliver(desk, [*parcels[0], *parcels[3]])
    rescue.rescue_observed(desk.context.store)
    cargo(desk).start()  # As the next round does.
    share(desk, laptop)
    deliver(desk, [*parcels[1], *parcels[2]])
    assert texts(desk) == texts(laptop) == ["One.", "Two.", "Three.", "Four."]


def test_what_is_read_between_a_repair_and_the_next_round_is_sent(trio):
    laptop, desk, _ = trio
    work = session(laptop, clone(laptop)).asks("Go.").starts("Bash", command="pytest")
    earlier = share(laptop, desk)
    rescue.rescue_observed(laptop.context.store)
    work.returns("3 passed").says("Done.")
    read(laptop)
    cargo(laptop).start()
    deliver(laptop, earlier)
    share(laptop, desk)
    assert state(desk) == state(laptop)
    assert state(desk)[0][1][2] == {"kind": "command", "exit_status": 0}
    assert outbox(laptop) == []
