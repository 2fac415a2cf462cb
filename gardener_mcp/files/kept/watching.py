"""Tending the kept files whenever one of them or the store has changed.

It polls, at one `stat` a file. A watch would miss network drives, and keep a drive from being
ejected.
"""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from gardener_mcp.base.paths import signature_at
from gardener_mcp.context import Context
from gardener_mcp.errors import GardenerError
from gardener_mcp.files.kept import standing
from gardener_mcp.files.report import Change, is_lasting
from gardener_mcp.store.tables import kept_files

PAUSE_SECONDS = 1
_IDLE_SECONDS = 60
"""Some changes show in no signature, such as new permissions."""
_IN_USE_SECONDS = 3
_RETRY_SECONDS = 60
_PAUSE_PER_SECOND_FAILING = 20


class Tender:
    """Remembers how the store and the files looked, so that a step costs little while they stay."""

    def __init__(self, context: Context, stop: threading.Event) -> None:
        self._context, self._stop = context, stop
        self._paths: list[Path] = []
        self._before: list[object] = []
        self._next_pass = 0.0
        self._next_retry = 0.0

    def step(self) -> list[Change] | None:
        """Make a pass if one is due, and return its changes."""
        signatures = self._signatures()
        has_changed = signatures != self._before
        if not has_changed and time.monotonic() < self._next_pass:
            return None
        records = kept_files.listing(self._context.store.user)
        self._paths = [standing.path_of(self._context, record) for record in records]
        changes, pause = self._tend() if records else ([], math.inf)
        self._before = signatures
        # A commit shows in its file a moment before it can be read, so one more pass follows.
        self._next_pass = 0 if has_changed else time.monotonic() + min(pause, _IDLE_SECONDS)
        return changes

    def _signatures(self) -> list[object]:
        store = self._context.store.user.path
        files = (store, Path(f"{store}-wal"), *self._paths)
        folders = dict.fromkeys(path.parent for path in self._paths)
        return [*map(signature_at, files), *(signature_at(folder) is None for folder in folders)]

    def _tend(self) -> tuple[list[Change], float]:
        """One pass, and the most seconds until the next."""
        from gardener_mcp.files.kept.tending import Tending

        started = time.monotonic()
        tending = Tending(self._context, retries=started >= self._next_retry, stop=self._stop)
        changes = tending.run()
        if tending.retries and any(change.action == "failed" for change in changes):
            pause = max(_RETRY_SECONDS, (time.monotonic() - started) * _PAUSE_PER_SECOND_FAILING)
            self._next_retry = time.monotonic() + pause
        return changes, _IN_USE_SECONDS if tending.has_postponed else math.inf


def watch(context: Context, stop: threading.Event) -> Iterator[Change | GardenerError]:
    """Tend the files until `stop`. No error ends it, and what lasts is yielded once."""
    tender = Tender(context, stop)
    lasting: set[str] = set()
    while not stop.is_set():
        news: Sequence[Change | GardenerError] | None
        try:
            news = tender.step()
        except GardenerError as error:
            news = [error]
        if news is not None:
            yield from (item for item in news if str(item) not in lasting)
            lasting = {str(item) for item in news if is_lasting(item)}
        stop.wait(PAUSE_SECONDS)
