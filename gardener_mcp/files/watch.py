"""Syncing the garden whenever something in it changes."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from gardener_mcp.context import Context
from gardener_mcp.errors import GardenerError
from gardener_mcp.files import garden
from gardener_mcp.files.report import Change, SyncReport
from gardener_mcp.files.sync import Pass
from gardener_mcp.policy.never_index import is_forbidden_folder

_TICK_SECONDS = 2
_POLL_SECONDS = 15
_RETRY_SECONDS = 60
# Network drives send no events.
_RESCAN_SECONDS = 600

_log = logging.getLogger(__name__)


def keep_in_sync(context: Context, stop: threading.Event) -> None:
    """A server's background work, until `stop`. It never makes or empties the garden."""
    for news in watch(context, stop, may_empty_garden=False):
        if isinstance(news, GardenerError) or news.action == "failed":
            _log.warning("Syncing the garden: %s", news)


def watch(
    context: Context, stop: threading.Event, *, may_empty_garden: bool
) -> Iterator[Change | GardenerError]:
    """Sync now and after each change, while the garden exists. No error ends it.

    A fault or a skipped file that lasts over several passes is yielded once.
    """
    due = 0.0
    lasting: set[str] = set()
    for changed in _ticks(context, stop):
        if not changed and time.monotonic() < due:
            continue
        outcome = _sync(context, stop, may_empty_garden)
        due = time.monotonic() + _pause_after(outcome)
        news = outcome.changes if isinstance(outcome, SyncReport) else (outcome,)
        yield from (item for item in news if str(item) not in lasting)
        lasting = {
            str(item)
            for item in news
            if isinstance(item, GardenerError) or item.action in ("skipped", "failed")
        }


def _sync(
    context: Context, stop: threading.Event, may_empty_garden: bool
) -> SyncReport | GardenerError:
    try:
        return Pass(context, stop=stop).sync(may_empty_garden=may_empty_garden)
    except GardenerError as error:
        return error
    except Exception as error:
        _log.exception("Syncing the garden failed")
        return GardenerError(f"The sync failed ({type(error).__name__}) and will be tried again.")


def _pause_after(outcome: SyncReport | GardenerError) -> float:
    if isinstance(outcome, GardenerError) or outcome.failed:
        return _RETRY_SECONDS
    # Closing a file causes no event.
    return _TICK_SECONDS if outcome.unsettled else _RESCAN_SECONDS


def _ticks(context: Context, stop: threading.Event) -> Iterator[bool]:
    """Every few seconds while the garden exists: whether something may have changed."""
    while not stop.is_set():
        if not os.path.isdir(context.places.home):
            stop.wait(_TICK_SECONDS)
            continue
        pause = _POLL_SECONDS
        try:
            for changed in _watched_ticks(context, stop):
                pause = 0  # it works here, so after a failure it is worth starting again at once
                yield changed
        except Exception as error:  # the system's limit on watches, or a name that is not UTF-8
            _log.info("Watching the garden failed (%s), so it is polled.", error)
            yield True
            stop.wait(pause)


def _watched_ticks(context: Context, stop: threading.Event) -> Iterator[bool]:
    """Ends when the garden's folder goes or is replaced, which a watch does not survive."""
    import watchfiles

    home = Path(os.path.realpath(context.places.home))
    folder = _identity(context.places.home)
    config: object = "unread"  # so that the first tick syncs, now that the watch is in place
    for changes in watchfiles.watch(
        home,
        watch_filter=None,
        stop_event=stop,
        step=200,
        rust_timeout=_TICK_SECONDS * 1000,
        yield_on_timeout=True,
        ignore_permission_denied=True,
        raise_interrupt=True,
    ):
        paths = {Path(path) for _, path in changes}
        deleted = (watchfiles.Change.deleted, str(home)) in changes
        if deleted or _identity(context.places.home) != folder:
            return
        previous, config = config, _modified(context.places.config)
        yield config != previous or any(_matters(home, path) for path in paths)


def _matters(home: Path, path: Path) -> bool:
    parts = path.parts[len(home.parts) :]
    return parts[:1] == (garden.MAILBOX,) or not any(
        part.startswith(".") or is_forbidden_folder(part) for part in parts
    )


def _identity(path: Path) -> int | None:
    return path.stat().st_ino if os.path.exists(path) else None


def _modified(path: Path) -> int | None:
    return path.stat().st_mtime_ns if os.path.exists(path) else None
