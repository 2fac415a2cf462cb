"""What status, the doctor and an agent's list of sources say of devices."""

import json
from datetime import timedelta

import pytest

from gardener_mcp.doctor.devices import check_devices
from gardener_mcp.doctor.location import check_location
from gardener_mcp.doctor.synced_folders import synced_folder_around
from support.devices import sharing
from support.doors import agent_in_memory
from support.systems import ON_WINDOWS
from support.transcripts import write


@pytest.fixture
def pair(tmp_path):
    with sharing(tmp_path, "laptop", "desk") as both:
        yield both


def texts(machine, level):
    return [item.text for item in check_devices(machine.context) if item.level == level]


def cut_a_file(laptop):
    for text in ("Staging runs on port 6432", "Deploy on Mondays"):
        laptop.garden.memo(text)
        laptop.sync()
    cut = laptop.files()[-2]
    cut.write_bytes(cut.read_bytes()[:-9])


def test_a_store_that_does_not_share_has_no_devices(garden, context):
    assert garden.status().devices is None
    assert list(check_devices(context)) == []


def test_the_doctor_names_each_device_and_what_is_missing(pair):
    laptop, desk = pair
    assert texts(desk, "fault") == texts(desk, "note") == []
    assert any(text.startswith("laptop: last heard") for text in texts(desk, "ok"))
    cut_a_file(laptop)
    device, missing, set_aside, new = texts(desk, "note")
    assert device == "laptop: last heard just now; 1 file missing"
    assert missing.startswith("Missing from laptop")
    assert set_aside.startswith("Set aside")
    assert "devices sync" in new


def test_unsent_work_is_named_until_it_is_sent(pair):
    laptop, _ = pair
    laptop.garden.memo("Staging runs on port 6432")
    before = laptop.files()
    [note] = texts(laptop, "note")
    assert "not sent yet" in note
    assert laptop.files() == before
    assert laptop.sync().files_written == 1
    assert texts(laptop, "note") == []


def test_a_device_that_is_alone_is_told_how_another_joins(tmp_path):
    with sharing(tmp_path, "laptop") as [laptop]:
        [note] = texts(laptop, "note")
    assert "devices join" in note


def test_a_late_file_shows_when_it_was_written(pair):
    laptop, desk = pair
    laptop.garden.memo("Staging runs on port 6432")
    laptop.sync()
    desk.skew += timedelta(days=3)
    desk.sync()
    desk.skew += timedelta(hours=5)
    heard = texts(desk, "ok")[-1]
    assert heard.startswith("laptop: last heard 5 hours ago; written 20")


def test_what_was_left_out_is_shown_by_the_doctor_and_status(pair, monkeypatch):
    laptop, desk = pair
    monkeypatch.setattr("gardener_mcp.store.tables.sharing.refusals", lambda _: [(laptop.id, "X.")])
    said = "Left out of what laptop sent: X."
    assert texts(desk, "note") == [said]
    assert desk.garden.status().devices.notices == (said,)


def test_a_missing_folder_is_one_fault(pair, tmp_path):
    _, desk = pair
    desk.folder.rename(tmp_path / "away")
    [fault] = texts(desk, "fault")
    assert "Connect its drive" in fault
    assert texts(desk, "note") == []


def test_a_folder_that_cannot_be_written_is_a_fault(pair, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # Modes would not bind root.
    assert "cannot be written" in texts(pair[0], "fault")[0]


@pytest.mark.skipif(ON_WINDOWS, reason="Windows has no file modes")
def test_a_key_that_others_can_read_is_a_fault(pair):
    pair[0].context.places.key_file.chmod(0o644)
    assert "open to other users" in texts(pair[0], "fault")[0]


@pytest.mark.slow
async def test_status_and_agents_see_the_devices(pair, monkeypatch):
    laptop, desk = pair
    cut_a_file(laptop)
    assert desk.garden.status().devices.untaken == 1
    shown = desk.cli("status").stdout
    assert "laptop  last heard just now; 1 file missing" in shown
    assert "New files have come" in shown
    assert "Problem: Missing from laptop" in shown
    found = json.loads(desk.cli("status", "--json").stdout)["devices"]
    assert [device["name"] for device in found["devices"]] == ["desk", "laptop"]
    assert len(found["set_aside"]) == 1
    monkeypatch.setenv("GARDENER_DATA", str(desk.data_dir))
    async with agent_in_memory() as agent:
        assert "Missing from laptop" in await agent.call("observe-source", action="list")


@pytest.mark.parametrize(
    ("top", "marker", "program"),
    [
        ("things", ".stfolder/keep", "Syncthing"),
        ("things", ".dropbox", "Dropbox"),
        ("things", ".sync_0a1b2c.db", "Nextcloud"),
        ("things", ".tmp.drivedownload/keep", "Google Drive"),
        ("Dropbox (Personal)", "", "Dropbox"),
        ("OneDrive - Firm", "", "OneDrive"),
        ("Library/Mobile Documents", "", "iCloud"),
        ("Library/CloudStorage/GoogleDrive-ann@example.com", "", "Google Drive"),
    ],
)
def test_a_data_folder_in_a_synced_folder_gets_a_warning(home, context, top, marker, program):
    if marker:
        write(home / top / marker, b"")
    [finding] = check_location(context.places._replace(data_dir=home / top / "apps" / "data"))
    assert f"which {program} syncs" in finding.text
    assert "devices init" in finding.remedy


def test_the_settings_of_dropbox_and_a_like_name_are_no_synced_folders(home):
    write(home / ".dropbox" / "info.json", b"{}")
    assert synced_folder_around(home / "code" / "Dropbox" / "data") is None
    assert synced_folder_around(home / "Documents" / "data") is None
