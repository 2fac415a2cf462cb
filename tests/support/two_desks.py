"""Machines on which real servers and agents work, each in its own clone of one repository."""

import contextlib
import os

import psutil

from gardener_mcp.sources.liveness import worker_liveness
from support.clones import clone
from support.doors import RawServer, wait_for
from support.sessions import Session


def clone_on(machine, path):
    return clone(machine.home / path)


def session_on(machine, folder, name="export"):
    """A conversation of Claude Code that is under way, in a source of that machine."""
    session = Session(name, folder, minutes_ago=2, chats=machine.home / ".claude/projects/p")
    with machine.at_home():
        if not machine.garden.observe_source_list():
            machine.garden.observe_source_add("claude-code")
    return session.asks("Add a CSV export for orders.").edits("orders/export.py")


@contextlib.contextmanager
def server_on(machine, cwd=None, *, with_worker=True):
    """A server that is killed after the block. What it leaves running is then waited for."""
    try:
        with RawServer(cwd=cwd or machine.home, env=os.environ | machine.environment) as server:
            if with_worker:
                wait_for(lambda: worker_liveness(machine.data_dir).state == "running")
            yield server
    finally:
        wait_for(lambda: not helpers_of(machine))


def helpers_of(machine):
    """Its workers and errands, which all run in the data folder."""
    folder = os.path.realpath(machine.data_dir)
    return [item for item in psutil.process_iter(["cwd"]) if item.info["cwd"] == folder]
