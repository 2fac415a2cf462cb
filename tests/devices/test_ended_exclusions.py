"""What an exclusion took out of the folder returns, though an outdated file seems to hold it."""

import json

import pytest

from gardener_mcp.store.tables.tombstones import of_name
from support.devices import connect, machines, settle
from support.shared_work import clone, job, read, session, state
from support.transcripts import write

pytestmark = pytest.mark.slow


def exclude(machine, *folders):
    machine.configure(f"exclude_projects = {json.dumps(list(map(str, folders)))}")


@pytest.fixture
def scene(tmp_path):
    """The laptop has work in a project, and the desk has that work and a clone."""

    with machines(tmp_path.resolve(), "laptop", "desk", "spare") as (laptop, desk, spare):
        shop = clone(laptop)
        job(session(laptop, shop))
        read(laptop)
        agent = laptop.agent(holder="codex")
        agent.task("round-prices", "Count the herons.", status="doing", project=str(shop))
        laptop.garden.memo("Mind the narwhal.", project=shop)
        laptop.garden.absorb(write(laptop.home / "logo.bin", b"\0axolotl"), project=shop)
        connect(laptop, desk)
        own = clone(desk)
        yield laptop, desk, spare, shop, own


def relayed_and_withdrawn(laptop, desk, shop, own):
    """Both take the project out of their files. Returns the desk's files that held it."""
    exclude(laptop, shop)
    laptop.sync()
    for path in desk.files():  # So the desk sends all that the folder lacks.
        path.unlink()
    desk.sync()
    sent = {path: path.read_bytes() for path in desk.files()}
    exclude(desk, own)
    desk.sync()
    assert not any(held(laptop).values())
    return {path: content for path, content in sent.items() if not path.exists()}


def end_exclusion_amid(outdated, laptop, desk):
    for path, content in outdated.items():
        write(path, content)
    exclude(laptop)
    read(laptop)
    laptop.garden.devices()
    settle(laptop, desk)
    assert not any(path.exists() for path in outdated)


def held(machine):
    """For each cargo, whether the folder has its part of the project."""
    signs = {
        "conversations": b"walrus",
        "entries": b"herons",
        "files": b"\0axolotl",
        "claims": of_name("round-prices").encode(),
        "weights": b'"anchors":[[',
    }
    parcels = [parcel for letter in machine.letters() for parcel in letter.parcels]
    return {
        cargo: any(parcel.cargo == cargo and sign in parcel.content for parcel in parcels)
        for cargo, sign in signs.items()
    }


def test_every_cargo_puts_back_what_it_took_out(scene):
    laptop, desk, spare, shop, own = scene
    before = state(laptop)
    end_exclusion_amid(relayed_and_withdrawn(laptop, desk, shop, own), laptop, desk)
    assert [cargo for cargo, is_held in held(laptop).items() if not is_held] == []
    spare.join(laptop.garden.devices_key())
    assert state(spare) == before


def test_a_conversation_returns_though_the_index_was_lost_meanwhile(scene):
    laptop, desk, spare, shop, own = scene
    before = state(laptop)
    outdated = relayed_and_withdrawn(laptop, desk, shop, own)
    laptop.close()
    (laptop.data_dir / "observed.db").unlink()
    end_exclusion_amid(outdated, laptop, desk)
    spare.join(laptop.garden.devices_key())
    assert state(spare) == before


def test_the_end_of_another_exclusion_sends_nothing_and_cancels_nothing(scene):
    laptop, desk, _, shop, own = scene
    exclude(laptop, shop, laptop.home / "diary")
    laptop.sync()
    exclude(laptop, shop)
    assert laptop.sync().files_written == 0
    end_exclusion_amid(relayed_and_withdrawn(laptop, desk, shop, own), laptop, desk)
    assert all(held(laptop).values())
