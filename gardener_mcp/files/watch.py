"""Syncing the garden whenever something in it changes."""

import contextlib
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gardener_mcp.base.paths import signature_at
from gardener_mcp.base.watching import Pace, Watcher
from gardener_mcp.context import Context
from gardener_mcp.errors import GardenerError
from gardener_mcp.files import garden
from gardener_mcp.files.report import Change, SyncReport, is_lasting
from gardener_mcp.files.sync import Pass

_PACE = Pace(busy=1.6, unwatched=15, idle=600)
_UNSETTLED_SECONDS = 2
_RETRY_SECONDS = 60
# Linux spends one of a limited number of watches on each folder of a tree, so there we choose the
# folders. Other systems watch a whole tree with one handle.
_IS_TREE_FREE = sys.platform != "linux"

_log = logging.getLogger(__name__)


def keep_in_sync(context: Context, stop: threading.Event) -> None:
    """Watch the garden for a server, and log what fails. It never makes or empties the garden."""
    for news in watch(context, stop, may_empty_garden=False):
        if isinstance(news, GardenerError) or news.action == "failed":
            _log.warning("Syncing the garden: %s", news)


def watch(
    context: Context, stop: threading.Event, *, may_empty_garden: bool
) -> Iterator[Change | GardenerError]:
    """Sync now and after each change, while the garden exists. No error ends it.

    A fault or a skipped file that lasts over several passes is yielded once.
    """
    lasting: set[str] = set()
    for outcome in _passes(context, stop, may_empty_garden):
        news = outcome.changes if isinstance(outcome, SyncReport) else (outcome,)
        yield from (item for item in news if str(item) not in lasting)
        lasting = {str(item) for item in news if is_lasting(item)}


def _passes(
    context: Context, stop: threading.Event, may_empty_garden: bool
) -> Iterator[SyncReport | GardenerError]:
    """Sync whenever the garden may have changed, or the last pass left something to try again."""
    home, config = context.places.home, context.places.config
    watcher = Watcher(
        config, _PACE, recursive=_IS_TREE_FREE, matters=partial(_matters, home), stop=stop
    )
    retry_at, is_due, top = math.inf, True, None
    with contextlib.closing(watcher):
        while not stop.is_set():
            before, top = top, signature_at(home)
            if is_due or top != before:
                watcher.watch(_folders_to_watch(os.path.realpath(home)))
            is_due = watcher.wait() or time.monotonic() >= retry_at
            if is_due and os.path.isdir(home) and not stop.is_set():
                outcome = _sync(context, stop, may_empty_garden)
                retry_at = time.monotonic() + _seconds_until_retry(outcome)
                yield outcome


def _folders_to_watch(home: str) -> Iterator[str]:
    """The garden, and where each needs a watch, its mailbox and the folders that are read."""
    if _IS_TREE_FREE:
        yield home
        return
    for top in (home, os.path.join(home, garden.MAILBOX)):
        for folder, subfolders, _ in os.walk(top):
            subfolders[:] = filter(garden.is_entered, subfolders)
            yield folder


def _sync(
    context: Context, stop: threading.Event, may_empty_garden: bool
) -> SyncReport | GardenerError:
    """Make one pass. A failure is returned, not raised."""
    try:
        return Pass(context, stop=stop).sync(may_empty_garden=may_empty_garden)
    except GardenerError as error:
        return error
    except Exception as error:
        _log.exception("Syncing the garden failed")
        return GardenerError(f"The sync failed ({type(error).__name__}) and will be tried again.")


def _seconds_until_retry(outcome: SyncReport | GardenerError) -> float:
    if isinstance(outcome, GardenerError) or outcome.failed:
        return _RETRY_SECONDS
    # Closing a file causes no event.
    return _UNSETTLED_SECONDS if outcome.unsettled else math.inf


def _matters(home: Path, changed: str) -> bool:
    """Whether a changed path is in the mailbox, or in a part of the garden that is read."""
    depth = len(Path(os.path.realpath(home)).parts)
    parts = Path(changed).parts[depth:]
    if parts and parts[0] == garden.MAILBOX:
        return True
    return all(map(garden.is_entered, parts))
