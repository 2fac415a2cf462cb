"""The folder and the real cargoes together, on a store with every kind of entry."""

import shutil
from datetime import timedelta

import pytest

from gardener_mcp import RefusedError
from gardener_mcp.devices.folder import envelope
from gardener_mcp.transfer.backup import backup
from support import release_1, stores
from support.devices import connect, machines, settle
from support.doors import bytes_under
from support.shared_work import clone, read, session, state
from support.worklog import purge

pytestmark = pytest.mark.slow

NOT_SHARED = "observed/notes/soil.md"
"""Each device indexes its own folders of notes."""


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


def test_a_tool_that_is_approved_on_one_device_does_not_run_on_another(three):
    laptop, desk, spare = three
    laptop.garden.allow("word-count")
    assert laptop.garden.run("word-count", {"text": "a b"}, confirm=True).ok
    settle(laptop, desk)
    spare.join(laptop.garden.devices_key())
    for garden in (desk.garden, desk.agent(), spare.garden):
        assert garden.get("word-count").content == stores.TOOL
        with pytest.raises(RefusedError, match="allow"):
            garden.run("word-count", {"text": "a b"}, confirm=True)


def test_a_device_that_was_away_for_months_catches_up(three):
    laptop, desk, _ = three
    first_files = set(laptop.files())
    desk.garden.put("diary", "Written on the way.", append=True)
    desk.garden.task("zone", note="Asked the registrar.")
    desk.garden.put("report", "Edited after the purge.")
    work = session(laptop, clone(laptop))
    purge(laptop.context, "report")
    laptop.garden.task_done("zone")
    weeks = [f"Week {number}." for number in range(30)]
    for week in weeks:
        laptop.skew += timedelta(days=7)
        laptop.garden.put("diary", week, append=True)
        work.asks(week)
        read(laptop)
        laptop.sync()
    assert first_files.isdisjoint(laptop.files()), "Every file that the desk knew is replaced."
    desk.skew = laptop.skew
    assert desk.sync().problems == laptop.sync().problems == ()
    assert texts(laptop) == texts(desk) | {NOT_SHARED: texts(laptop)[NOT_SHARED]}
    assert state(desk) == state(laptop)
    assert desk.garden.get("diary").content.splitlines() == ["Written on the way.", *weeks]
    zone = laptop.garden.get("zone").meta
    assert (zone["status"], "Asked the registrar." in repr(zone["log"])) == ("done", True)
    assert laptop.garden.get("report") is desk.garden.get("report") is None


def test_a_device_that_joins_again_while_a_file_is_late_keeps_a_conversation_in_order(tmp_path):
    with machines(tmp_path, "laptop", "desk") as (laptop, desk):
        connect(laptop, desk)
        work = session(laptop, clone(laptop)).asks("First.")
        read(laptop)
        settle(laptop, desk)
        late = laptop.files()[-1]
        desk.garden.devices_leave()
        work.asks("Second.")
        read(laptop)
        laptop.sync()
        aside = late.rename(tmp_path / "late")
        desk.join(laptop.garden.devices_key())
        aside.rename(late)
        settle(laptop, desk)
        for machine in (laptop, desk):
            assert [text for _, text, _ in state(machine)[0]] == ["First.", "Second."]


def without_places(record):
    """A record with no more of its paths than is the same on every device."""
    meta = {key: value for key, value in record["meta"].items() if key not in ("cwd", "source_ref")}
    project = record["project"] and record["project"].rpartition("/")[2]
    return record | {"meta": meta, "project": project}


def test_a_store_that_release_1_wrote_shares_whole(tmp_path):
    release_1.copy_store(tmp_path / "laptop" / "data")
    not_shared = ("observed/notes/", "observed/wiki/", "observed/garden/")
    written = release_1.MANIFEST["entries"]
    expected = {name: written[name] for name in written if not name.startswith(not_shared)}
    with machines(tmp_path, "laptop", "desk") as (laptop, desk):
        connect(laptop, desk)
        arrived = stores.contents(desk.context)
        assert arrived.keys() == expected.keys()
        for name, record in expected.items():
            assert without_places(arrived[name]) == without_places(record)
        for name, content in (("minutes.md", stores.SMALL_FILE), ("photo.bin", stores.LARGE_FILE)):
            desk.garden.materialize(name, tmp_path / "out")
            assert (tmp_path / "out" / name).read_bytes() == content
        assert desk.garden.devices().problems == desk.garden.devices().notices == ()
