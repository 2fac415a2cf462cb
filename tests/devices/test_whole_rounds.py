"""The folder and the real cargoes together, on a store with every kind of entry."""

import shutil

import pytest

from gardener_mcp.devices.folder import envelope
from gardener_mcp.transfer.backup import backup
from support import stores
from support.devices import connect, machines, settle
from support.doors import bytes_under
from support.worklog import purge

pytestmark = pytest.mark.slow


@pytest.fixture
def three(tmp_path):
    """A laptop and a desk that share, and a spare machine."""
    with machines(tmp_path, "laptop", "desk", "spare") as made:
        stores.fill(made[0].context, tmp_path / "inputs")
        connect(*made[:2])
        yield made


def parcels_by(machine):
    own = (letter for letter in machine.letters() if letter.header.device == machine.id)
    return [parcel for letter in own for parcel in letter.parcels]


def texts(machine):
    return {name: item["content"] for name, item in stores.contents(machine.context).items()}


def test_devices_at_rest_write_nothing_and_open_no_file(three, monkeypatch):
    laptop, desk, _ = three
    assert parcels_by(desk) == []

    def times():
        paths = [*laptop.folder.rglob("*"), *laptop.home.rglob("*"), *desk.home.rglob("*")]
        return {path: path.stat().st_mtime_ns for path in paths if "-shm" not in path.name}

    before = times()
    monkeypatch.setattr(envelope, "unseal", lambda *_: pytest.fail("A file was opened."))
    assert laptop.sync().problems == desk.sync().problems == ()
    assert times() == before


@pytest.mark.parametrize("is_backup", [True, False], ids=["backup", "copy"])
def test_a_restored_or_copied_store_repeats_nothing_and_catches_up(three, is_backup):
    laptop, desk, spare = three
    laptop.garden.put("unsent", "Written before the copy, and sent after it.")
    if is_backup:
        backup(laptop.context, spare.data_dir)
    else:
        laptop.close()
        shutil.copytree(laptop.data_dir, spare.data_dir)
    laptop.garden.put("later", "Written after the copy.")
    laptop.sync()
    before = bytes_under(laptop.folder)
    done = spare.join(desk.garden.devices_key()) if is_backup else spare.sync()
    assert (done.problems, parcels_by(spare)) == ((), [])
    assert before.items() <= bytes_under(laptop.folder).items()
    assert texts(spare) == texts(laptop)


def test_a_new_device_gets_everything_from_a_folder_that_was_emptied_and_filled_again(three):
    laptop, desk, spare = three
    shutil.rmtree(desk.folder)
    key = desk.init()
    settle(desk, laptop)
    assert parcels_by(laptop) == []
    assert spare.join(key).problems == ()
    assert texts(spare) == texts(desk)
    assert spare.garden.find("rounds floats")[0].device == "laptop"


@pytest.mark.parametrize("words", ["Deploy on Tuesdays", "It rounds floats"])
def test_a_purge_is_shown_as_unfinished_until_the_writer_has_rewritten_its_files(three, words):
    laptop, desk, _ = three
    assert desk.garden.devices().problems == ()
    purge(desk.context, stores.name_of(desk.garden, words))
    desk.sync()
    [problem] = desk.garden.devices().problems
    assert problem.startswith("What was purged is still in 1 file of laptop")
    assert words.encode() in desk.decrypted_folder()
    laptop.sync()
    assert desk.garden.devices().problems == ()
    assert words.encode() not in desk.decrypted_folder()


def test_what_an_exclusion_kept_out_comes_when_it_ends(three):
    laptop, _, spare = three
    spare.configure("exclude_projects = ['/srv/shop']")
    spare.join(laptop.garden.devices_key())
    assert "It rounds floats." not in texts(spare).values()
    spare.configure("")
    spare.sync()
    assert "It rounds floats." in texts(spare).values()
