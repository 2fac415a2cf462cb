"""A kill at any moment of a round loses and doubles nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import apsw
import pytest

from support.devices import settle
from support.doors import bytes_under
from support.systems import not_on_windows
from support.toy_cargo import in_folder, say, talk, words
from support.transcripts import write

pytestmark = pytest.mark.slow


def states_during_round(machine, root, monkeypatch):
    """The files of all machines as a kill would leave them, at each commit, rename and removal."""
    states = []

    def keep_state():
        files = bytes_under(root).items()
        state = {name: data for name, data in files if not name.endswith(("-shm", ".lock"))}
        if state not in states[-1:]:
            states.append(state)

    def before_sql(_cursor, sql, _bindings):
        if sql == "BEGIN IMMEDIATE":
            keep_state()
        return True

    def watched(function):
        return lambda *arguments, **options: keep_state() or function(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(apsw, "connection_hooks", [lambda new: new.set_exec_trace(before_sql)])
        patch.setattr(os, "replace", watched(os.replace))
        patch.setattr(Path, "unlink", watched(Path.unlink))
        machine.sync()
    return states


@not_on_windows("It reads files that SQLite has locked")
def test_every_moment_of_a_round_that_takes_in_sends_cleanses_and_folds(
    pair, tmp_path, monkeypatch
):
    laptop, desk = pair
    say(laptop, "secret", *"abcde")
    say(desk, "x>y", "x", "!secret")
    words(laptop).add("f")
    talk(laptop).add("g")
    device = laptop.id
    laptop.close()
    desk.close()
    states = states_during_round(laptop, tmp_path, monkeypatch)
    assert (len(states) > 20, len(laptop.files())) == (True, 1)
    for state in states:
        laptop.close()
        desk.close()
        shutil.rmtree(laptop.folder)
        for name, data in state.items():
            write(tmp_path / name, data)
        settle(laptop, desk)
        assert laptop.id == device
        assert words(laptop).all() == words(desk).all() == ["!secret", *"abcdef", "x", "x>y"]
        assert in_folder(desk) == ["!secret", *"abcdefg", "x", "x>y"]
        assert laptop.sync().problems == desk.sync().problems == ()
        assert all(name.endswith(".gardener") for name in bytes_under(laptop.folder))


DYING_JOIN = """
import os, sys
from gardener_mcp import Gardener
from gardener_mcp.devices import cargoes
from support import toy_cargo

cargoes.all_cargoes = toy_cargo.toys
take_in = toy_cargo.Words.take_in
toy_cargo.Words.take_in = lambda *given: os._exit(9) if b"three" in given[1] else take_in(*given)
Gardener().devices_join(sys.argv[1], input(), "attic")
"""


def test_a_join_that_is_killed_goes_on_with_the_next_round(pair, another):
    laptop, _ = pair
    say(laptop, "one", "two", "three", "four")
    attic = another("attic")
    words(attic).add("four", "own")
    environment = os.environ | attic.environment | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-c", DYING_JOIN, str(attic.folder)]
    key = laptop.garden.devices_key()
    assert subprocess.run(command, input=key.encode(), env=environment).returncode == 9
    assert words(attic).all() == ["four", "one", "own", "two"]
    assert attic.sync().device == "attic"
    assert words(attic).all() == in_folder(attic) == ["four", "one", "own", "three", "two"]
