"""A data folder that was copied, restored or cloned becomes a new device."""

import platform
import shutil

import pytest

from gardener_mcp import NotFoundError
from gardener_mcp.doctor.devices import check_devices
from gardener_mcp.transfer.backup import backup
from support.devices import settle
from support.doors import bytes_under
from support.toy_cargo import in_folder, say, talk, words


def copy_data(machine, target):
    machine.close()
    shutil.copytree(machine.data_dir, target)


def names_on(machine):
    return sorted(device.name for device in machine.garden.devices().devices)


def test_a_restored_backup_joins_and_neither_overwrites_nor_repeats(pair, another):
    laptop, desk = pair
    say(laptop, "before")
    words(laptop).add("unsent at the backup")
    restored = another("restored")
    report = backup(laptop.context, restored.data_dir)
    assert "devices join" in report.notices[0]
    say(laptop, "after")
    before = bytes_under(laptop.folder)
    words(restored).add("new")
    with pytest.raises(NotFoundError, match=r"restore from a backup.*devices join"):
        restored.sync()
    assert "restore from a backup" in next(check_devices(restored.context)).text
    done = restored.garden.devices_join(laptop.folder, desk.garden.devices_key(), "laptop")
    assert (done.device, restored.id != laptop.id) == ("laptop-2", True)
    assert before.items() <= bytes_under(laptop.folder).items()
    assert words(restored).all() == in_folder(desk)
    assert in_folder(desk) == ["after", "before", "new", "unsent at the backup"]


def test_a_copied_data_folder_carries_on_by_itself(pair, another):
    laptop, desk = pair
    say(laptop, "before")
    copy = another("copy")
    copy_data(laptop, copy.data_dir)
    words(copy).add("from the copy")
    assert "goes on as a new device, laptop-2" in copy.sync().notices[0]
    say(laptop, "after")
    original = laptop.id
    settle(laptop, desk, copy)
    assert laptop.id == original != copy.id
    assert words(copy).all() == in_folder(desk) == ["after", "before", "from the copy"]
    assert names_on(desk) == ["desk", "laptop", "laptop-2"]


def test_a_copy_at_the_same_path_on_another_machine_takes_that_machines_name(
    pair, tmp_path, monkeypatch
):
    laptop, _ = pair
    original = laptop.id
    laptop.close()
    laptop.data_dir.rename(tmp_path / "elsewhere")
    shutil.copytree(tmp_path / "elsewhere", laptop.data_dir)
    monkeypatch.setattr(platform, "node", lambda: "tower.local")
    assert (laptop.sync().device, laptop.id != original) == ("tower", True)


def test_a_move_or_a_new_name_for_the_host_makes_no_new_device(pair, another, monkeypatch):
    laptop, _ = pair
    original, moved = laptop.id, another("moved")
    laptop.close()
    laptop.data_dir.rename(moved.data_dir)
    monkeypatch.setattr(platform, "node", lambda: "renamed")
    done = moved.sync()
    assert (done.device, done.files_written, moved.id) == ("laptop", 0, original)


def roll_back(machine, earlier):
    machine.close()
    shutil.copytree(earlier, machine.data_dir, dirs_exist_ok=True)


@pytest.mark.parametrize("later", [1, 12], ids=["one file", "folded since"])
def test_a_store_rolled_back_in_place_takes_in_what_it_wrote_later(pair, tmp_path, later):
    laptop, desk = pair
    say(laptop, "before")
    copy_data(laptop, tmp_path / "snapshot")
    lost = [f"later {number:02}" for number in range(later)]
    say(laptop, *lost)
    original, before = laptop.id, bytes_under(laptop.folder)
    roll_back(laptop, tmp_path / "snapshot")
    say(laptop, "new")
    settle(laptop, desk)
    assert laptop.id != original
    assert before.items() <= bytes_under(laptop.folder).items()
    assert words(laptop).all() == words(desk).all() == in_folder(desk) == ["before", *lost, "new"]


def test_a_rollback_shows_even_if_only_another_device_has_seen_the_later_files(pair, tmp_path):
    laptop, desk = pair
    copy_data(laptop, tmp_path / "snapshot")
    say(laptop, "later")
    say(desk, "reply")
    original = laptop.id
    laptop.files()[-1].unlink()
    roll_back(laptop, tmp_path / "snapshot")
    assert laptop.sync().problems[0].startswith("Missing from laptop: file 2.")
    assert laptop.id != original


def test_an_index_rolled_back_alone_gets_its_later_rows_again(pair, tmp_path):
    laptop, desk = pair
    copy_data(laptop, tmp_path / "snapshot")
    talk(laptop).add("mine")
    talk(desk).add("theirs")
    settle(laptop, desk)
    laptop.close()
    shutil.copy(tmp_path / "snapshot" / "observed.db", laptop.data_dir)
    assert laptop.sync().files_written == 0
    assert talk(laptop).all() == ["mine", "theirs"]


def test_two_clones_that_used_the_same_numbers_offline_lose_nothing(pair, tmp_path):
    """The clones are one machine in two states, as a virtual machine and its snapshot are."""
    laptop, desk = pair
    copy_data(laptop, tmp_path / "snapshot")
    shutil.copytree(laptop.folder, tmp_path / "folder then")
    first, second = [f"a{n}" for n in range(10)], [f"b{n}" for n in range(10)]
    say(laptop, *first)
    desk.sync()
    laptop.folder.rename(tmp_path / "folder of the first")
    (tmp_path / "folder then").rename(laptop.folder)
    roll_back(laptop, tmp_path / "snapshot")
    say(laptop, *second)
    original = laptop.id
    shutil.copytree(tmp_path / "folder of the first", laptop.folder, dirs_exist_ok=True)
    settle(laptop, desk)
    assert laptop.id != original
    assert words(laptop).all() == words(desk).all() == first + second
