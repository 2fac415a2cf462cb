"""A short process that runs rounds where no worker does: for a command, or after a server's end.

Whoever starts it need not stay. So neither a long round nor a folder that hangs holds anyone up.
"""

import contextlib
import os
import sys
import threading
import time

from gardener_mcp.base import garbage
from gardener_mcp.context import Caller, Context, make_context
from gardener_mcp.devices import rounds
from gardener_mcp.errors import GardenerError
from gardener_mcp.files import kept
from gardener_mcp.sources.refresh import catch_up

_MOST_SECONDS = 30
_READING_SECONDS = 3
_LAST_WORDS_SECONDS = 1.5
"""A client may write the end of its transcript only after it has closed its servers."""


def send_last_work(context: Context) -> None:
    """Read what a client left in the sources, and send it. The process ends if that takes long."""
    _end_in_time()
    for pause in (0, _LAST_WORDS_SECONDS):
        time.sleep(pause)
        # Nobody is left to be told. The next round meets the same fault.
        with contextlib.suppress(GardenerError, OSError):
            if context.places.shares:
                catch_up(context, _READING_SECONDS)
                rounds.run_round(context)


def _end_in_time() -> None:
    """A round may be killed at any moment, and the next one goes on from there."""
    watchdog = threading.Timer(_MOST_SECONDS, os._exit, (0,))
    watchdog.daemon = True
    watchdog.start()


def main(*, is_parting: bool) -> None:
    garbage.collect_seldom()
    with contextlib.closing(make_context(Caller(author="sync", is_owner=True))) as context:
        if is_parting:
            send_last_work(context)
        else:
            _end_in_time()
            rounds.run_round(context)
        kept.follow_writes(context)


if __name__ == "__main__":
    main(is_parting="--parting" in sys.argv)
