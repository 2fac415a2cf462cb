"""Starting, joining and leaving; names; and where the key goes."""

import os
import platform
import shutil
import stat

import pytest

from gardener_mcp import (
    ConfigError,
    ConflictError,
    InvalidInputError,
    NotFoundError,
    RefusedError,
    SourceError,
)
from gardener_mcp.devices import membership
from gardener_mcp.devices.folder import envelope, keys
from gardener_mcp.transfer.backup import backup
from gardener_mcp.transfer.exporting import export
from support.devices import settle
from support.doors import bytes_under
from support.stores import files_holding
from support.toy_cargo import in_folder, say, words


def listed(machine):
    return [(device.name, device.has_left) for device in machine.garden.devices().devices]


def test_a_join_merges_and_sends_only_what_the_folder_lacks(another):
    laptop, desk = another("laptop"), another("desk")
    words(laptop).add("both", "left")
    words(desk).add("both", "right")
    desk.join(laptop.init())
    laptop.sync()
    assert words(laptop).all() == words(desk).all() == in_folder(desk) == ["both", "left", "right"]
    assert not any(name in str(list(laptop.folder.rglob("*"))) for name in ("laptop", "desk"))


def test_a_join_that_cannot_work_says_why_and_changes_nothing(another, tmp_path, monkeypatch):
    laptop, desk = another("laptop"), another("desk")
    key, before = laptop.init(), bytes_under(laptop.folder)
    (tmp_path / "empty" / ".stfolder").mkdir(parents=True)
    shutil.copytree(laptop.folder, tmp_path / "half")
    for path in (tmp_path / "half").rglob("*.gardener"):
        os.truncate(path, 100)
    with monkeypatch.context() as patch:
        patch.setattr(envelope, "VERSION", 2)
        another("newer", tmp_path / "later").init()
    for folder, given, error, message in [
        (laptop.folder, keys.as_text(keys.new_key()), InvalidInputError, "not the key of"),
        (laptop.folder, key[:-1], InvalidInputError, "mistyped"),
        (laptop.folder, "", InvalidInputError, "No key"),
        (tmp_path / "absent", key, SourceError, "Check the path"),
        (tmp_path / "empty", key, SourceError, "holds no device's files. Wait"),
        (tmp_path / "half", key, SourceError, "is whole yet"),
        (tmp_path / "later", key, SourceError, "Upgrade"),
    ]:
        with pytest.raises(error, match=message):
            desk.garden.devices_join(folder, given)
    assert not (desk.data_dir / "devices").exists()
    assert not (tmp_path / "absent").exists()
    assert bytes_under(laptop.folder) == before


def test_a_folder_or_a_device_that_is_in_use_is_not_started_anew(pair, another, tmp_path):
    laptop, _ = pair
    attic = another("attic", tmp_path / "second")
    key = laptop.garden.devices_key()
    with pytest.raises(ConflictError, match=r"already in use.*devices join"):
        attic.garden.devices_init(laptop.folder)
    for folder in (laptop.folder, attic.folder):
        with pytest.raises(ConflictError, match=r"already shares.*devices leave"):
            laptop.garden.devices_init(folder)
    assert not attic.folder.exists()
    with pytest.raises(ConflictError, match="already shares"):
        laptop.garden.devices_join(attic.folder, attic.init())
    assert laptop.garden.devices_key() == key


def test_a_folder_one_level_off_is_refused_and_the_right_one_named(another, tmp_path):
    laptop, desk = another("laptop", tmp_path / "Sync" / "ours"), another("desk")
    key = laptop.init()
    for wrong in (laptop.folder.parent, laptop.folder / laptop.id):
        with pytest.raises((ConflictError, InvalidInputError), match=r"ours(`|\.$)"):
            desk.garden.devices_join(wrong, key)
        with pytest.raises((ConflictError, InvalidInputError), match=r"ours(`|\.$)"):
            desk.garden.devices_init(wrong)
    assert not (desk.data_dir / "devices").exists()


def test_devices_keep_their_names_when_they_start_afresh(pair, tmp_path):
    laptop, desk = pair
    for machine in pair:
        machine.garden.devices_leave()
    desk.garden.devices_join(tmp_path / "new", laptop.garden.devices_init(tmp_path / "new"))
    assert listed(desk) == [("desk", False), ("laptop", False)]


def test_the_folder_lies_apart_from_the_data_folder_and_the_garden(another, tmp_path):
    laptop = another("laptop")
    garden = laptop.context.places.home
    for folder in (laptop.data_dir, laptop.data_dir / "in", garden / "in", laptop.home):
        with pytest.raises(InvalidInputError, match="may not lie in one another"):
            laptop.garden.devices_init(folder)
    (tmp_path / "file").touch()
    with pytest.raises(SourceError, match="cannot be the shared folder"):
        laptop.garden.devices_init(tmp_path / "file")
    assert laptop.garden.devices().folder is None


def test_joining_again_follows_a_moved_folder_and_renames_the_device(pair, tmp_path):
    laptop, desk = pair
    device, key = laptop.id, laptop.garden.devices_key()
    moved = laptop.folder.rename(tmp_path / "moved")
    laptop.garden.devices_join(moved, key, "Jürgen's laptop")
    assert desk.garden.devices_join(moved, key).files_written == 0
    assert (listed(desk), laptop.id) == ([("desk", False), ("Jürgen's laptop", False)], device)


@pytest.mark.parametrize("name", ["", " ", "a\nb", "<b>", "a/b", "-a", "x" * 41, 7])
def test_a_name_is_checked(another, name):
    laptop = another("laptop")
    with pytest.raises(InvalidInputError, match="cannot name a device"):
        laptop.garden.devices_init(laptop.folder, name)
    assert not laptop.folder.exists()


def test_the_name_is_the_hosts_with_a_number_if_that_is_taken(another, monkeypatch):
    monkeypatch.setattr(platform, "node", lambda: "MacBook-Pro.fritz.box")
    first, second = another("first"), another("second")
    done = second.garden.devices_join(first.folder, first.garden.devices_init(first.folder))
    assert "--name" in done.notices[0]
    assert listed(first) == [("MacBook-Pro", False), ("MacBook-Pro-2", False)]


def test_two_that_chose_one_name_unseen_show_apart_and_alike_everywhere(another, tmp_path):
    laptop, one, two = another("laptop"), another("one"), another("two", tmp_path / "offline")
    key = laptop.init()
    shutil.copytree(laptop.folder, two.folder)
    for machine, name in ((one, "pc"), (two, "PC")):
        words(machine).add(machine.name)
        machine.garden.devices_join(machine.folder, key, name)
    shutil.copytree(two.folder, one.folder, dirs_exist_ok=True)
    shutil.copytree(one.folder, two.folder, dirs_exist_ok=True)
    settle(laptop, one, two)
    assert words(laptop).senders() == {"one": "pc", "two": f"PC-{two.id[:6]}"}
    assert sorted(listed(laptop)) == sorted(listed(one)) == sorted(listed(two))


def test_leaving_sends_the_rest_tells_the_others_and_keeps_all_data(pair):
    laptop, desk = pair
    say(desk, "theirs")
    words(laptop).add("last word")
    key = laptop.garden.devices_key()
    assert laptop.garden.devices_leave().notices == ()
    desk.sync()
    assert listed(desk) == [("desk", False), ("laptop", True)]
    assert words(laptop).all() == words(desk).all() == ["last word", "theirs"]
    assert files_holding(laptop.data_dir, key) == []
    for call in (laptop.sync, laptop.garden.devices_key, laptop.garden.devices_leave):
        with pytest.raises(NotFoundError, match="does not share"):
            call()


def test_a_device_that_comes_back_is_the_same_and_cleanses_its_old_files(pair):
    laptop, desk = pair
    say(laptop, "secret", "kept")
    laptop.garden.devices_leave()
    say(desk, "!secret")
    laptop.join(desk.garden.devices_key())
    assert listed(desk) == [("desk", False), ("laptop", False)]
    assert in_folder(desk) == ["!secret", "kept"]


def test_starting_afresh_has_a_new_key_and_carries_the_work_of_a_lost_device(pair, tmp_path):
    laptop, desk = pair
    say(desk, "from the lost one")
    laptop.sync()
    key, device = laptop.garden.devices_key(), laptop.id
    shutil.rmtree(laptop.folder)
    assert "were not told" in laptop.garden.devices_leave().notices[0]
    laptop.folder = tmp_path / "fresh"
    assert laptop.init() != key
    assert laptop.id != device
    assert (in_folder(laptop), listed(laptop)) == (["from the lost one"], [("laptop", False)])


@pytest.mark.parametrize("file", ["key", "device.json"])
def test_a_damaged_membership_is_reported_and_mended_by_joining(pair, file):
    laptop, desk = pair
    (laptop.data_dir / "devices" / file).write_bytes(b"\xff")
    with pytest.raises(ConfigError, match=r"is damaged.*devices join"):
        laptop.sync()
    assert "is damaged" in laptop.garden.devices().problems[0]
    words(laptop).add("apple")
    laptop.join(desk.garden.devices_key())
    desk.sync()
    assert words(desk).all() == ["apple"]


def test_an_agent_can_do_none_of_it(pair):
    laptop, _ = pair
    agent, key = laptop.agent(), laptop.garden.devices_key()
    calls = [agent.devices, agent.devices_key, agent.devices_sync, agent.devices_leave]
    calls += [lambda: agent.devices_init("new"), lambda: agent.devices_join(laptop.folder, key)]
    for call in calls:
        with pytest.raises(RefusedError, match="Only the owner"):
            call()
    assert membership.is_sharing(laptop.data_dir)


def test_the_key_is_in_one_private_file_and_gets_nowhere_else(pair, tmp_path):
    laptop, _ = pair
    key, path = laptop.garden.devices_key(), laptop.data_dir / "devices" / "key"
    assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600
    laptop.configure(f"read_roots = ['{tmp_path.as_posix()}']")
    for garden in (laptop.garden, laptop.agent()):
        with pytest.raises(RefusedError, match="never"):
            garden.absorb(path)
        with pytest.raises(InvalidInputError, match="not a visible folder of the garden"):
            garden.observe(path.parent)
        with pytest.raises(RefusedError):
            garden.observe_source_add("keys", "markdown_dir", path=str(path.parent))
    assert key not in laptop.garden.put("pasted", f"I got {key}, what now?").content
    backup(laptop.context, tmp_path / "backup")
    export(laptop.context, tmp_path / "export.jsonl")
    assert files_holding(tmp_path, key.removeprefix("gmcpkey_")) == ["key", "key"]  # And desk's.
