"""Files come late, twice, cut or not at all."""

import os
import random
import shutil
from datetime import timedelta

import pytest

from gardener_mcp import SourceError
from gardener_mcp.base import clock
from gardener_mcp.devices import cargoes, overview, own_files, rounds
from gardener_mcp.devices.cargo import Parcel
from gardener_mcp.devices.folder import envelope
from support import toy_cargo
from support.devices import settle
from support.doors import git
from support.toy_cargo import Words, in_folder, offered_to, say, talk, words


def state_of(*folders):
    """Sizes and times, since to read a database here would drop this process's locks."""
    paths = (path for folder in folders for path in folder.rglob("*") if "-shm" not in path.name)
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in paths}


def view(machine, name):
    return next(item for item in machine.garden.devices().devices if item.name == name)


def test_what_arrives_names_its_sender_and_is_neither_sent_back_nor_acknowledged(pair):
    laptop, desk = pair
    talk(laptop).add("hello")
    say(laptop, "apple")
    before = state_of(laptop.folder)
    done = desk.sync()
    assert (done.changes, done.files_read, done.files_written, done.problems) == (2, 1, 0, ())
    assert words(desk).senders() == {"apple": "laptop"}
    assert talk(desk).all() == ["hello"]
    assert state_of(laptop.folder) == before


def test_the_same_content_sent_anew_is_offered_anew(pair):
    """A file that is absorbed, purged and absorbed again travels as the same bytes."""
    laptop, desk = pair
    say(laptop, "apple")
    desk.sync()
    words(laptop).start()
    settle(laptop, desk)
    assert offered_to(desk) == ["apple", "apple"]


def test_the_folder_is_taken_in_again_when_an_exclusion_ends_but_not_when_one_begins(pair):
    laptop, desk = pair
    say(laptop, "apple")
    for excluded, offers in (("'~/a'", 1), ("'~/a', '~/b'", 1), ("'~/b'", 2)):
        desk.configure(f"exclude_projects = [{excluded}]")
        assert desk.sync().files_written == 0
        assert len(offered_to(desk)) == offers


def test_an_idle_round_writes_nothing_and_opens_no_file(pair, monkeypatch):
    laptop, desk = pair
    say(laptop, *"abcdefghijk", "!a", "lost>waits", "?refused")
    (laptop.folder / laptop.id / "junk.gardener").write_bytes(b"junk")
    settle(laptop, desk)
    before = state_of(laptop.folder, laptop.data_dir, desk.data_dir)
    monkeypatch.setattr(envelope, "unseal", lambda *_: pytest.fail("A file was opened."))
    for machine in pair:
        assert machine.sync().is_complete
        overview.overview(machine.context)
    assert state_of(laptop.folder, laptop.data_dir, desk.data_dir) == before


def test_copies_under_any_name_are_taken_in_once(pair):
    laptop, desk = pair
    say(laptop, "apple")
    path = laptop.files()[-1]
    shutil.copy(path, path.with_stem(f"{path.stem}.sync-conflict-20260301-090000-ABCDEFG"))
    shutil.copy(path, path.with_name("99-99-other.gardener.conflict1"))
    shutil.copytree(path.parent, path.parent.with_name(f"{laptop.id} (conflicted copy)"))
    path.rename(path.with_stem(f"{path.stem} (1)"))
    assert [machine.sync().problems for machine in pair] == [(), ()]
    assert offered_to(desk) == ["apple"]
    assert laptop.sync().files_written == 0


def test_the_carriers_own_files_are_ignored_and_left_alone(pair):
    laptop, desk = pair
    name = laptop.files()[0].name
    inside = [".DS_Store", "desktop.ini", f".syncthing.{name}.tmp", f"~syncthing~{name}.tmp"]
    inside += [f"{name}.partial", f"._{name}", f".{name}.Xy12Ab", f"{name}.!sync"]
    paths = [laptop.folder / laptop.id / item for item in inside]
    above = [".stfolder/x", f".stversions/{laptop.id}/{name}", f".git/{name}", "README.md"]
    paths += [laptop.folder / item for item in above]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"not ours")
    assert laptop.sync().problems == desk.sync().problems == ()
    assert all(path.exists() for path in paths)


def test_a_gap_is_reported_and_later_files_are_still_taken_in(pair, tmp_path):
    laptop, desk = pair
    say(laptop, "one", "two", "three")
    late = laptop.files()[2]
    late.rename(tmp_path / "late")
    [problem] = desk.sync().problems
    assert problem.startswith("Missing from laptop: file 3.")
    assert words(desk).all() == ["one", "three"]
    assert view(desk, "laptop").missing == ((3, 3),)
    (tmp_path / "late").rename(late)
    assert desk.sync().problems == ()
    assert words(desk).all() == ["one", "three", "two"]


def test_a_missing_tail_and_a_missing_device_show_through_the_others(pair, another, tmp_path):
    laptop, desk = pair
    say(laptop, "one", "two")
    say(desk, "three")
    attic = another("attic", tmp_path / "carried")
    shutil.copytree(desk.folder / desk.id, attic.folder / desk.id)
    attic.join(desk.garden.devices_key())
    assert (view(attic, "laptop").missing, view(attic, "laptop").last_heard) == (((1, 3),), None)
    (attic.folder / laptop.id).mkdir()
    for path in laptop.files()[:2]:
        shutil.copy(path, attic.folder / laptop.id)
    attic.sync()
    assert view(attic, "laptop").missing == ((3, 3),)


def test_a_cut_file_is_set_aside_and_read_when_it_is_whole(pair):
    laptop, desk = pair
    say(laptop, "one", "two")
    path = laptop.files()[1]
    whole = path.read_bytes()
    path.write_bytes(whole[:-5])
    assert any(
        "fails authentication" in line and path.name in line for line in desk.sync().problems
    )
    assert [item.path for item in desk.garden.devices().set_aside] == [f"{laptop.id}/{path.name}"]
    assert words(desk).all() == ["two"]
    assert path.read_bytes() == whole[:-5]
    path.write_bytes(whole)
    assert desk.sync().problems == ()
    assert words(desk).all() == ["one", "two"]


def test_a_file_that_the_system_withholds_is_tried_at_each_round(pair, monkeypatch):
    laptop, desk = pair
    say(laptop, "one")

    def offline(*_):
        raise TimeoutError(110, "Connection timed out")

    with monkeypatch.context() as patch:
        patch.setattr(envelope, "unseal", offline)
        assert "cannot be read (Connection timed out)" in desk.sync().problems[0]
    assert (desk.sync().problems, words(desk).all()) == ((), ["one"])


def test_a_file_from_a_newer_release_waits_for_the_upgrade(pair, monkeypatch):
    laptop, desk = pair
    with monkeypatch.context() as patch:
        patch.setattr(envelope, "VERSION", 2)
        say(laptop, "new")
    [problem] = desk.sync().problems
    assert "newer release. Upgrade gardener-mcp here" in problem
    assert words(desk).all() == []
    monkeypatch.setattr(envelope, "VERSION", 2)
    assert (desk.sync().problems, words(desk).all()) == ((), ["new"])


def test_an_unknown_cargo_waits_for_the_upgrade_and_the_rest_of_its_file_does_not(
    pair, monkeypatch
):
    laptop, desk = pair

    def newer(context):
        return [*toy_cargo.toys(context), Words(context, "songs")]

    with monkeypatch.context() as patch:
        patch.setattr(cargoes, "all_cargoes", newer)
        Words(laptop.context, "songs").add("lalala")
        say(laptop, "apple")
    [problem] = desk.sync().problems
    assert "does not know (songs). Upgrade" in problem
    assert (words(desk).all(), view(desk, "laptop").waiting) == (["apple"], 1)
    monkeypatch.setattr(cargoes, "all_cargoes", newer)
    done = desk.sync()
    assert (done.problems, done.files_written) == ((), 0)
    assert Words(desk.context, "songs").all() == ["lalala"]


def test_what_cannot_be_read_or_is_refused_is_reported_without_its_text(pair, monkeypatch):
    laptop, desk = pair
    with monkeypatch.context() as patch:
        patch.setattr(Words, "parcels", lambda _: iter([Parcel(b"walrus", lambda: None)]))
        laptop.sync()
    say(laptop, "?walrus", "apple")
    for told in (desk.sync(), desk.garden.devices()):
        assert "cannot read (words)" in told.problems[0]
        assert told.notices == ("Left out of what laptop sent: a word in doubt.",)
        assert "walrus" not in str(told)
    assert words(desk).all() == ["apple"]


def test_what_builds_on_something_late_is_offered_again_when_that_comes(pair):
    laptop, desk = pair
    say(laptop, "a>b>c", "a>b")
    assert "builds on something that has not come" in desk.sync().problems[0]
    say(laptop, "a")
    assert (desk.sync().problems, words(desk).all()) == ((), ["a", "a>b", "a>b>c"])


@pytest.mark.parametrize("skew", [timedelta(days=-900), timedelta(days=900)])
def test_last_heard_goes_by_our_own_clock(pair, skew):
    laptop, desk = pair
    laptop.skew = skew
    say(laptop, "apple")
    start = desk.context.stamp()
    desk.sync()
    seen = view(desk, "laptop")
    assert start <= seen.last_heard <= desk.context.stamp()
    assert abs(clock.from_stamp(seen.last_wrote) - laptop.now()) < timedelta(hours=1)
    assert overview.came_late(seen)


@pytest.mark.parametrize("leaves_mount_point", [True, False])
def test_a_folder_that_is_away_is_reported_and_not_written_to(pair, tmp_path, leaves_mount_point):
    laptop, desk = pair
    say(laptop, "one")
    laptop.folder.rename(tmp_path / "away")
    if leaves_mount_point:
        (laptop.folder / ".stfolder").mkdir(parents=True)
    words(laptop).add("two")
    with pytest.raises(SourceError, match="Nothing is lost"):
        laptop.sync()
    assert "Connect its drive" in laptop.garden.devices().problems[0]
    assert not (laptop.folder / laptop.id).exists()
    shutil.rmtree(laptop.folder, ignore_errors=True)
    (tmp_path / "away").rename(laptop.folder)
    settle(laptop, desk)
    assert words(desk).all() == in_folder(desk) == ["one", "two"]


def test_nothing_is_written_to_a_folder_that_was_started_anew_with_another_key(pair, another):
    laptop, _ = pair
    shutil.rmtree(laptop.folder)
    another("attic").init()
    with pytest.raises(SourceError, match="sealed with another key"):
        laptop.sync()
    assert laptop.files() == []


def cut(path):
    os.truncate(path, 100)


def garble_header(path):
    path.write_bytes(path.read_bytes()[:12] + bytes(500))


@pytest.mark.parametrize("harm", [os.unlink, cut, garble_header])
def test_own_files_that_are_lost_are_made_anew_and_nothing_else_is(pair, another, harm):
    laptop, desk = pair
    say(desk, "from the desk")
    say(laptop, "one", "two", "three")
    harm(laptop.files()[2])
    done = laptop.sync()
    assert ("had lost 1 file" in done.notices[0], done.problems) == (True, ())
    assert in_folder(laptop) == ["from the desk", "one", "three", "two"]
    attic = another("attic")
    assert attic.join(laptop.garden.devices_key()).problems == desk.sync().problems == ()
    assert words(attic).all() == words(desk).all() == words(laptop).all()


def test_a_file_that_the_cloud_drive_took_off_the_disk_is_not_lost(pair):
    laptop, _ = pair
    say(laptop, "one")
    path = laptop.files()[-1]
    path.rename(path.with_name(f".{path.name}.icloud"))
    assert laptop.sync().files_written == 0


def test_init_fills_an_emptied_folder_again_under_the_same_key(pair, another):
    laptop, desk = pair
    say(laptop, "one")
    say(desk, "two")
    key = laptop.garden.devices_key()
    shutil.rmtree(laptop.folder)
    assert laptop.init() == key
    settle(laptop, desk)
    attic = another("attic")
    assert attic.join(key).problems == ()
    assert words(attic).all() == in_folder(attic) == ["one", "two"]


def test_a_lost_index_is_filled_again_from_the_folder(pair):
    laptop, desk = pair
    talk(laptop).add("mine")
    talk(desk).add("theirs")
    settle(laptop, desk)
    laptop.close()
    for path in laptop.data_dir.glob("observed.db*"):
        path.unlink()
    assert laptop.sync().files_written == 0
    assert talk(laptop).all() == ["mine", "theirs"]


def test_rounds_with_no_time_at_all_still_get_everything_done(pair, monkeypatch):
    laptop, desk = pair
    monkeypatch.setattr(own_files, "FULL_BYTES", 200)
    words(laptop).add(*"abcdef")
    for machine in pair:
        outcomes = [machine.sync(seconds=0).is_complete for _ in range(20)]
        assert not outcomes[0]
        assert outcomes[-1]
    assert offered_to(desk) == in_folder(desk) == list("abcdef")


def test_there_is_one_round_at_a_time(pair):
    laptop, desk = pair
    with rounds.one_at_a_time(laptop.context):
        with pytest.raises(rounds.BusyError):
            laptop.sync(patience=0)
        assert desk.sync(patience=0).is_complete


def test_a_full_disk_loses_nothing(pair, monkeypatch):
    laptop, desk = pair

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(SourceError, match="No space left on device"):
            say(laptop, "apple")
    settle(laptop, desk)
    assert (desk.sync().problems, words(desk).all()) == ((), ["apple"])


@pytest.mark.parametrize("attributes", ["", "* text=auto", "* text eol=crlf"])
def test_the_files_survive_gits_line_endings(another, tmp_path, attributes):
    laptop, desk = another("laptop", tmp_path / "ours"), another("desk", tmp_path / "theirs")
    git(tmp_path, "init", "ours")
    (laptop.folder / ".gitattributes").write_text(attributes, encoding="utf-8")
    words(laptop).add(random.Random(1).randbytes(5_000).hex())
    key = laptop.init()
    git(laptop.folder, "-c", "core.autocrlf=true", "add", ".")
    git(laptop.folder, "commit", "-m", "Share")
    git(tmp_path, "-c", "core.autocrlf=true", "clone", "ours", "theirs")
    assert desk.join(key).problems == ()
    assert words(desk).all() == words(laptop).all()


def test_a_file_is_not_reported_as_set_aside_once_the_folder_is_away(pair, tmp_path):
    laptop, _ = pair
    (laptop.folder / "junk.gardener").write_bytes(b"junk")
    assert len(laptop.garden.devices().set_aside) == 1
    laptop.folder.rename(tmp_path / "away")
    found = laptop.garden.devices()
    assert (found.set_aside, len(found.problems)) == ((), 1)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_a_link_that_the_carrier_brings_is_not_written_through(pair, tmp_path):
    laptop, desk = pair
    (laptop.folder / ".git").mkdir()
    (tmp_path / "diary").write_bytes(b"mine")
    (laptop.folder / laptop.id / ".draft.tmp").symlink_to(tmp_path / "diary")
    (laptop.folder / laptop.id / ".gitattributes").symlink_to(tmp_path / "absent")
    say(laptop, "news")
    desk.sync()
    assert (tmp_path / "diary").read_bytes() == b"mine"
    assert not (tmp_path / "absent").exists()
    assert words(desk).all() == ["news"]
