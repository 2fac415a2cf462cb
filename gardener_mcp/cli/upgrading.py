"""How commands and servers behave while an older store is upgraded."""

import time

import click

from gardener_mcp.base.upgrading import Upgrading

_SECONDS_BETWEEN_LINES = 2
# Clients give up on a call after a minute, and the agent should learn why before that.
_SERVER_WAIT_SECONDS = 40


def for_a_command() -> Upgrading:
    return Upgrading(progress=ProgressLines())


def for_a_server() -> Upgrading:
    return Upgrading(progress=ProgressLines(), wait_until=time.monotonic() + _SERVER_WAIT_SECONDS)


class ProgressLines:
    """Prints progress as lines on stderr, since that is often a client's log and no terminal."""

    def __init__(self) -> None:
        self._label = ""
        self._next_line = 0.0

    def __call__(self, label: str, done: int, total: int) -> None:
        is_due = total > 0 and time.monotonic() >= self._next_line
        if label != self._label or is_due:
            share = f" ({100 * done // total}%)" if total else ""
            click.echo(f"{label}{share}", err=True)
            self._label, self._next_line = label, time.monotonic() + _SECONDS_BETWEEN_LINES
