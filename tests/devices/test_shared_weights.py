"""Memories fade by the day, and weigh the same on all devices."""

import random
from datetime import timedelta

import pytest

from gardener_mcp.devices.cargoes.weights import WeightsCargo
from gardener_mcp.store.tables import weights
from gardener_mcp.transfer import purging
from support.devices import connect, machines, settle, sharing
from support.doors import bytes_under


@pytest.fixture
def pair(tmp_path):
    with sharing(tmp_path.resolve(), "laptop", "desk") as made:
        yield made


def weights_of(name, *devices):
    return [machine.garden.get(name).meta["weight"] for machine in devices]


def faded_by(steps, weight=0.5):
    return pytest.approx(weight * 0.95**steps, abs=1e-5)


def fade(machine, steps):
    for _ in range(steps):
        machine.garden.consolidate()


@pytest.mark.parametrize("is_online", [True, False])
def test_memories_fade_once_a_day_however_many_devices_report(pair, is_online):
    name = pair[0].garden.memo("walrus").name
    settle(*pair)
    for day in range(1, 4):
        for machine in pair:
            machine.skew = timedelta(days=day, seconds=day)
        for machine in pair:
            machine.garden.session_end(f"Day {day} on the {machine.name}")
            if is_online:
                settle(*pair)
    settle(*pair)
    assert weights_of(name, *pair) == [faded_by(3)] * 2


def test_each_explicit_call_is_a_step_and_sends_no_record_for_a_memory(pair):
    laptop, desk = pair
    name, *_ = (laptop.garden.memo(f"walrus {number}").name for number in range(20))
    settle(*pair)
    fade(laptop, 2)
    settle(*pair)
    fade(desk, 1)
    assert sum(len(parcel.content) for parcel in WeightsCargo(desk.context).parcels()) < 100
    settle(*pair)
    assert weights_of(name, *pair) == [faded_by(3)] * 2


def test_a_recall_on_one_device_keeps_a_memory_alive_on_all(pair):
    laptop, desk = pair
    names = [laptop.garden.memo(word).name for word in ("walrus", "heron")]
    fade(laptop, 30)
    settle(*pair)
    desk.garden.recall("walrus")
    fade(laptop, 20)
    assert laptop.garden.get(names[0]).meta["faded"]
    settle(*pair)
    for machine in pair:
        assert [machine.garden.get(name).meta.get("faded") for name in names] == [None, True]


def test_what_a_device_wrote_while_away_does_not_fade_by_the_days_that_it_missed(pair):
    laptop, desk = pair
    for day in range(50):
        laptop.skew = timedelta(days=day)
        laptop.garden.consolidate()
    desk.skew = timedelta(days=50)
    name = desk.garden.memo("walrus").name
    settle(*pair)
    assert weights_of(name, *pair) == [0.5, 0.5]


def test_joining_fades_nothing_and_leaving_keeps_the_weights(tmp_path):
    with machines(tmp_path, "laptop", "desk") as (laptop, desk):
        ours, theirs = laptop.garden.memo("walrus").name, desk.garden.memo("heron").name
        fade(desk, 2)
        key = laptop.init()
        fade(laptop, 10)
        laptop.sync()
        desk.join(key)
        settle(laptop, desk)
        assert weights_of(ours, laptop, desk) == [faded_by(10)] * 2
        assert weights_of(theirs, laptop, desk) == [faded_by(2)] * 2
        desk.garden.devices_leave()
        fade(desk, 1)
        assert weights_of(theirs, desk) == [faded_by(3)]


def test_an_edit_may_lower_a_weight_and_a_pin_or_the_trash_holds_it(pair):
    laptop, desk = pair
    lowered, pinned, forgotten = (laptop.garden.memo(word).name for word in ("a1", "b2", "c3"))
    fade(laptop, 2)
    settle(*pair)
    desk.garden.put(lowered, meta={"weight": 0.2})
    desk.garden.put(pinned, pinned=True)
    desk.garden.forget(forgotten)
    fade(laptop, 3)
    settle(*pair)
    laptop.garden.put(pinned, pinned=False)
    laptop.garden.forget(forgotten, undo=True)
    fade(laptop, 1)
    settle(*pair)
    assert weights_of(lowered, *pair) == [faded_by(4, 0.2)] * 2
    assert weights_of(pinned, *pair) == weights_of(forgotten, *pair) == [faded_by(3)] * 2


def test_weights_may_come_before_their_entry(pair):
    laptop, desk = pair
    name = laptop.garden.memo("walrus").name
    laptop.garden.recall("walrus")
    fade(laptop, 2)
    for parcel in WeightsCargo(laptop.context).parcels():
        WeightsCargo(desk.context).take_in(parcel.content, "laptop")
        parcel.mark_sent()
    fade(desk, 1)
    settle(*pair)
    assert weights_of(name, *pair) == [faded_by(3, 0.6)] * 2


def test_a_purged_memory_leaves_no_name_behind(pair):
    laptop, desk = pair
    laptop.garden.put("walrus-rule", "text", "memory")
    settle(*pair)
    for machine in pair:
        fade(machine, 1)
    purging.purge(desk.context, purging.plan(desk.context, "walrus-rule"))
    settle(desk, laptop)
    stores = [data for machine in pair for data in bytes_under(machine.data_dir).values()]
    assert not any(b"walrus" in data for data in (*stores, laptop.decrypted_folder()))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_all_end_with_equal_weights_despite_wrong_clocks(tmp_path, seed):
    chance = random.Random(seed)
    words = ("walrus", "heron", "otter", "plover")
    with machines(tmp_path, "a", "b", "c") as devices:
        names = [devices[0].garden.lesson(word, word).name for word in words]
        connect(*devices)
        for number in range(150):
            machine, name = chance.choice(devices), chance.choice(names)
            machine.skew += timedelta(hours=chance.randint(-20, 40))
            garden = machine.garden
            match chance.choice(["sync", "sync", "fade", "report", "recall", "edit", "forget"]):
                case "sync":
                    machine.sync()
                case "fade":
                    fade(machine, chance.randint(1, 9))
                case "report":
                    garden.session_end(f"Report {number}")
                case "recall":
                    garden.recall(chance.choice(words))
                case "edit" if garden.get(name):
                    edits = [{"pinned": number % 3 == 0}, {"meta": {"weight": chance.random()}}]
                    garden.put(name, **chance.choice([*edits, {"type": "memory"}]))
                case "forget":
                    garden.forget(name, undo=garden.get(name) is None)
        settle(*devices)
        users = [machine.context.store.user for machine in devices]
        first, *others = (sorted(weights.memories(db, weights.memory_names(db))) for db in users)
        assert others == [first, first]
