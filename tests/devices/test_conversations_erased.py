"""Forgetting and purging parts of conversations, from any device."""

import itertools
import json

import pytest

from gardener_mcp.store.tables import tombstones
from gardener_mcp.transfer import purging
from support.devices import connect, machines, settle
from support.shared_work import (
    NAME,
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
from support.worklog import purge

CORRECTION = "No new dependencies, please."


@pytest.fixture
def scene(tmp_path):
    """A conversation of the laptop's that the desk has too."""
    with machines(tmp_path, "laptop", "desk") as (laptop, desk):
        work = job(session(laptop, clone(laptop)))
        read(laptop)
        connect(laptop, desk)
        yield laptop, desk, work


def name_of(machine, text):
    return next(name for name, said, _ in state(machine)[0] if said == text)


def everywhere(*devices):
    return b"".join([devices[0].decrypted_folder(), *map(stored_bytes, devices)])


@pytest.mark.parametrize("text", [CORRECTION, "pytest tests/test_walrus.py"])
def test_a_part_is_forgotten_on_one_device_and_brought_back_on_the_other(scene, text):
    laptop, desk, _ = scene
    before, name = state(laptop), name_of(desk, text)
    desk.garden.forget(name)
    settle(desk, laptop)
    assert text not in texts(laptop)
    assert [(item.name, item.forgotten_by) for item in laptop.garden.trash()] == [(name, "owner")]
    laptop.garden.forget(name, undo=True)
    settle(laptop, desk)
    assert state(desk) == state(laptop) == before


def test_turns_that_come_for_a_forgotten_conversation_return_with_it(scene):
    laptop, desk, work = scene
    desk.garden.forget(NAME)
    work.asks("Mind the narwhal.")
    read(laptop)
    settle(laptop, desk)
    assert state(desk) is state(laptop) is None
    work.says("I will.")
    read(laptop)
    desk.garden.forget(NAME, undo=True)
    assert texts(desk)[-1] == "Mind the narwhal."
    settle(desk, laptop)
    read(laptop)
    settle(laptop, desk)
    assert texts(desk)[-2:] == ["Mind the narwhal.", "I will."]
    assert state(desk) == state(laptop)


@pytest.mark.parametrize("restorer", [0, 1], ids=["there", "here"])
def test_a_transcript_that_was_first_read_while_forgotten_is_read_again(scene, restorer):
    laptop, desk, work = scene
    laptop.garden.forget(NAME)
    settle(laptop, desk)
    copy = session(desk, clone(desk))
    copy.path.write_bytes(work.asks("Mind the narwhal.").path.read_bytes())
    work.path.unlink()
    read(desk)
    scene[restorer].garden.forget(NAME, undo=True)
    settle(laptop, desk)
    read(desk)
    settle(desk, laptop)
    assert texts(desk)[-1] == texts(laptop)[-1] == "Mind the narwhal."


@pytest.mark.parametrize("was_sent", [True, False])
def test_what_is_forgotten_returns_to_the_folder_when_its_exclusion_ends(tmp_path, was_sent):
    with machines(tmp_path, "laptop", "desk") as (laptop, desk):
        key, shop = laptop.init(), clone(laptop)
        job(session(laptop, shop))
        read(laptop)
        before = state(laptop)
        laptop.garden.forget(NAME)
        if was_sent:
            settle(laptop)
        laptop.configure(f"exclude_projects = [{json.dumps(str(shop))}]")
        settle(laptop)
        assert CORRECTION.encode() not in laptop.decrypted_folder()
        laptop.configure("")
        settle(laptop)
        desk.join(key)
        assert [item.name for item in desk.garden.trash()] == [NAME]
        desk.garden.forget(NAME, undo=True)
        assert state(desk) == before


def test_a_forgetting_and_its_undoing_may_come_in_any_order(tmp_path):
    with machines(tmp_path, "laptop", *"abcdef") as (laptop, *others):
        cargo(laptop).start()
        job(session(laptop, clone(laptop)))
        read(laptop)
        batches = [outbox(laptop)]
        laptop.garden.forget(name_of(laptop, CORRECTION))
        laptop.garden.forget(NAME)
        batches.append(outbox(laptop))
        laptop.garden.forget(NAME, undo=True)
        batches.append(outbox(laptop))
        assert CORRECTION not in texts(laptop)
        for other, order in zip(others, itertools.permutations(batches), strict=True):
            cargo(other).start()
            deliver(other, itertools.chain(*order))
            assert state(other) == state(laptop)
            assert outbox(other) == []


def test_what_release_1_forgot_arrives_forgotten(tmp_path):
    with machines(tmp_path, "laptop", "desk") as (laptop, desk):
        job(session(laptop, clone(laptop)))
        read(laptop)
        laptop.garden.forget(name := name_of(laptop, CORRECTION))
        laptop.context.store.user.execute("DELETE FROM burials; DELETE FROM forgettings")
        connect(laptop, desk)
        assert CORRECTION not in texts(desk)
        assert desk.garden.forget(name, undo=True).content == CORRECTION


def test_a_purged_turn_is_in_no_byte_and_outlasts_an_undoing_and_a_new_reading(scene):
    laptop, desk, work = scene
    name = name_of(desk, CORRECTION)
    laptop.garden.forget(name)
    settle(laptop, desk)
    laptop.garden.forget(name, undo=True)
    purge(desk.context, name)
    settle(laptop, desk)
    work.path.write_bytes(b"\n" + work.path.read_bytes())
    read(laptop)
    settle(laptop, desk)
    assert len(texts(laptop)) == 8
    assert state(desk) == state(laptop)
    assert b"dependencies" not in everywhere(laptop, desk)
    assert name.encode() not in everywhere(laptop, desk)


@pytest.mark.parametrize("is_from_trash", [False, True])
def test_a_purged_conversation_takes_its_later_turns_along(scene, is_from_trash):
    laptop, desk, work = scene
    work.asks("Mind the narwhal.")
    read(laptop)
    laptop.sync()
    if is_from_trash:
        desk.garden.forget(NAME)
    purge(desk.context, None if is_from_trash else NAME, trash=is_from_trash)
    settle(desk, laptop)
    work.says("The axolotl too.")
    read(laptop)
    settle(laptop, desk)
    left = everywhere(laptop, desk)
    assert not [word for word in (b"walrus", b"narwhal", b"axolotl") if word in left]


def test_a_purge_is_carried_out_after_a_kill(scene):
    laptop, desk, _ = scene
    purge(laptop.context, NAME)
    for parcel in outbox(laptop):
        cargo(desk).take_in(parcel, "laptop")
    cargo(desk).finish_intake()
    assert b"walrus" not in stored_bytes(desk)


def test_a_purged_source_is_erased_everywhere_but_can_be_read_again(scene):
    laptop, desk, _ = scene
    before = state(laptop)
    planned = purging.plan(laptop.context, source="claude-code")
    assert "erased on all your devices" in " ".join(purging.describe(laptop.context, planned))
    purging.purge(laptop.context, planned)
    settle(laptop, desk)
    assert b"walrus" not in everywhere(laptop, desk)
    read(laptop)
    settle(laptop, desk)
    assert state(desk) == state(laptop) == before


def test_emptying_the_trash_erases_excluded_rows_from_elsewhere_here_alone(scene):
    laptop, desk, _ = scene
    before = state(laptop)
    desk.configure("[conversations]\nactions = false\n")
    purge(desk.context, trash=True)
    settle(desk, laptop)
    assert b"walrus" not in stored_bytes(desk)
    assert state(laptop) == before
    assert not tombstones.load(laptop.context.store)


def test_emptying_the_trash_erases_own_excluded_rows_everywhere(scene):
    laptop, desk, work = scene
    laptop.configure(f"exclude_projects = [{json.dumps(str(work.folder))}]")
    purge(laptop.context, trash=True)
    settle(laptop, desk)
    assert b"walrus" not in everywhere(laptop, desk)
    assert desk.context.store.observed.rows("SELECT name FROM everything") == []
