"""Finding a server's own process and its workers."""

import sys

import psutil

from support.doors import wait_for
from support.systems import ON_WINDOWS

# On Windows, the python.exe of a virtual environment only starts the real one, as its child.
IS_BEHIND_A_LAUNCHER = ON_WINDOWS and sys.prefix != sys.base_prefix


def process_of(server):
    """The process that runs a server's code."""
    return _past_launcher(psutil.Process(server.process.pid))


def workers_of(server):
    return started_by(process_of(server))


def started_by(process):
    """The processes that run the code of its children."""
    return [_past_launcher(child) for child in _children(process)]


def _past_launcher(process):
    return wait_for(lambda: _children(process))[0] if IS_BEHIND_A_LAUNCHER else process


def _children(process):
    """Its children, without the one that Windows adds to host a console."""
    return [child for child in process.children() if not _hosts_a_console(child)]


def _hosts_a_console(process):
    # By its command line, since Wine cannot tell a process's name.
    return ON_WINDOWS and "conhost" in process.cmdline()[0]
