"""On Windows, the command line and a server of Claude Desktop use one store."""

import json
import os
import re
import shlex
import shutil
from types import SimpleNamespace

import platformdirs
import pytest

from gardener_mcp import Gardener, StoreError
from gardener_mcp.base import paths
from gardener_mcp.base.paths import find_places
from gardener_mcp.doctor.location import check_location
from support import release_1
from support.clients import cli_here
from support.sessions import Session, index
from support.transcripts import write

pytestmark = pytest.mark.usefixtures("no_clients")


@pytest.fixture
def usual(home, monkeypatch):
    """The three places where Windows may have a store."""
    local = home / "AppData" / "Local"
    monkeypatch.delenv("GARDENER_DATA")
    monkeypatch.setattr(paths, "ON_WINDOWS", True)
    monkeypatch.setattr(platformdirs, "user_data_dir", lambda name, **_: str(local / name))
    return SimpleNamespace(
        new=home / ".gardener-mcp",
        app_data=local / "gardener-mcp",
        redirected=local / "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Local/gardener-mcp",
    )


def put(folder, name, content):
    with Gardener(data_dir=folder) as garden:
        garden.put(name, content)


def store_findings(code=0):
    findings = json.loads(cli_here("doctor", "--json", code=code).stdout)["findings"]
    return [item for item in findings if item["subject"] == "Store" and item["level"] != "ok"]


def test_a_new_store_and_its_config_lie_outside_app_data(usual, home):
    cli_here("memo", "walrus")
    cli_here("allow", "shell", "--yes")
    assert (usual.new / "user.db").is_file()
    assert (usual.new / "config.toml").is_file()
    assert not (home / "AppData").exists()
    assert store_findings() == []


@pytest.mark.slow
@pytest.mark.parametrize("place", ["app_data", "redirected"])
def test_a_store_of_the_first_release_stays_in_use_and_can_be_moved(usual, place):
    old = getattr(usual, place)
    release_1.copy_store(old)
    write(old / "config.toml", b"mode = 'observe_only'")
    assert find_places()[:2] == (old, old / "config.toml")
    cli_here("memo", "walrus")
    assert not usual.new.exists()

    report = json.loads(cli_here("status", "--json").stdout)
    (finding,) = check_location(find_places())
    assert (finding.level, "AppData" in finding.text) == ("note", True)
    shutil.move(*re.findall('"(.+?)"', finding.remedy))
    assert find_places()[:2] == (usual.new, usual.new / "config.toml")
    assert json.loads(cli_here("status", "--json").stdout)["entries"] == report["entries"]
    assert list(check_location(find_places())) == []


def test_a_config_in_app_data_holds_wherever_the_store_is(usual):
    config = write(usual.app_data / "config.toml", b"exclude_projects = ['~/private']")
    assert find_places()[:2] == (usual.new, config)
    put(usual.redirected, "a", "walrus")
    assert find_places()[:2] == (usual.redirected, config)


@pytest.mark.slow
@pytest.mark.parametrize(("used", "stray"), [("app_data", "redirected"), ("new", "app_data")])
def test_doctors_steps_merge_a_second_store(usual, home, used, stray):
    used, stray = getattr(usual, used), getattr(usual, stray)
    put(used, "plan", "Plan of the terminal")
    put(stray, "plan", "Plan of the desktop")
    session = Session("gone", home).asks("A narwhal that only the second store saw")
    with Gardener(data_dir=stray) as garden:
        index(garden).absorb(write(home / "scan.bin", bytes(range(256))))
    session.path.unlink()

    (finding,) = store_findings(code=1)
    assert paths.shorten(stray) in finding["text"]
    *merging, setup = re.findall("`gardener-mcp (.+?)`", finding["remedy"])
    for command in merging:
        cli_here(*(word.strip('"') for word in shlex.split(command, posix=False)))
    stray.rename(stray.with_name("gardener-mcp-merged"))

    assert setup == "setup"
    assert not [item for item in store_findings() if item["level"] == "fault"]
    with Gardener() as garden:
        plans = {hit.content for hit in garden.find("plan")}
        assert {"Plan of the terminal", "Plan of the desktop"} <= plans
        assert garden.find("narwhal")
        assert garden.materialize("scan.bin").read_bytes() == bytes(range(256))


def test_a_store_that_the_owner_chose_has_no_strays(usual, home, monkeypatch):
    put(usual.new, "a", "walrus")
    monkeypatch.setenv("GARDENER_DATA", str(home / "work-store"))
    cli_here("memo", "walrus")
    assert store_findings() == []


@pytest.mark.parametrize("share", [r"\\wsl$\Ubuntu\home\a", r"\\nas.invalid\share"])
def test_on_a_share_no_store_is_made_but_one_that_is_there_opens(usual, home, monkeypatch, share):
    put(home / "drive" / "old", "plan", "walrus")
    real = os.path.realpath

    def as_a_mapped_drive(path, **options):
        is_asked_of_a_store = os.path.dirname(path) == str(home / "drive")
        return share if is_asked_of_a_store else real(path, **options)

    monkeypatch.setattr(paths, "os", SimpleNamespace(**vars(os)))
    monkeypatch.setattr(paths.os, "path", SimpleNamespace(**vars(os.path)))
    monkeypatch.setattr(paths.os.path, "realpath", as_a_mapped_drive)
    with pytest.raises(StoreError, match="local disk"):
        put(home / "drive" / "new", "plan", "walrus")
    assert not (home / "drive" / "new").exists()

    monkeypatch.setenv("GARDENER_DATA", str(home / "drive" / "old"))
    assert "walrus" in cli_here("find", "walrus").stdout
    (finding,) = store_findings(code=1)
    assert "Move that folder to a local disk" in finding["remedy"]
