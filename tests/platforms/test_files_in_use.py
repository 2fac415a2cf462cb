"""Windows replaces no file that a program has open."""

import os
import time

import pytest

from gardener_mcp import ConfigError
from gardener_mcp.base import atomic
from gardener_mcp.devices.folder import listing
from gardener_mcp.store.upkeep import health
from support.doors import write_config
from support.systems import ON_WINDOWS


@pytest.fixture
def held_config(context, monkeypatch):
    """The config, held open as by another program. Other systems are made to mind, too."""
    write_config("mode = 'observe_only'\n")
    real = os.replace

    def replace_as_on_windows(source, target):
        if not file.closed and os.fspath(target) == file.name:
            error = PermissionError(13, "Access is denied")
            error.winerror = 5
            raise error
        real(source, target)

    if os.name != "nt":
        monkeypatch.setattr(os, "replace", replace_as_on_windows)
    with open(str(context.places.config), "rb") as file:
        yield file


def test_allow_waits_until_the_config_is_closed(garden, context, held_config, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: held_config.close())
    garden.allow("shell")
    assert held_config.closed
    assert (list(context.config().run_allow), context.config().mode) == (["shell"], "observe_only")


def test_a_config_that_stays_open_is_named_and_left_whole(
    garden, context, held_config, monkeypatch
):
    monkeypatch.setattr(atomic, "_PATIENCE_SECONDS", 0.05)
    with pytest.raises(ConfigError, match="another program has it open"):
        garden.allow("shell")
    assert context.config().mode == "observe_only"
    assert list(context.places.config.parent.glob(".config.toml*")) == []


@pytest.mark.parametrize(
    "write", [listing.try_writing, lambda folder: atomic.write_atomically(folder / "key", b"")]
)
def test_a_folder_that_refuses_is_asked_once(tmp_path, monkeypatch, write):
    """Windows calls a folder writable even if its access list forbids that."""
    asked = []

    def refuse(path, *_):
        assert not asked
        asked.append(path)
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as refusing, pytest.raises(PermissionError):
        refusing.setattr(os, "open", refuse)
        write(tmp_path)


@pytest.mark.skipif(not ON_WINDOWS, reason="other systems delete a file that is open")
def test_a_repair_that_must_delete_an_open_file_says_what_to_close(context, data_dir):
    context.store.shipped.open()
    context.store.close()
    (data_dir / "gardener.db").write_bytes(b"no database" * 1000)
    with (data_dir / "gardener.db-shm").open("wb"):
        assert "Close your agents" in health.repair(context.store)[0]
    assert health.repair(context.store) == ["Built gardener.db again."]
    assert health.check(context.store) == []
