"""The worker's signs of life: each job shows them to one thread, which shows them to all."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from gardener_mcp.background import office
from gardener_mcp.base.clock import awake_seconds, epoch_stamp
from gardener_mcp.errors import GardenerError
from gardener_mcp.sources import liveness
from gardener_mcp.sources.liveness import Liveness, Record
from gardener_mcp.sources.sweep import storable

_log = logging.getLogger("gardener_mcp")
_PATIENCES_UNTIL_REPLACED = 4
_SECONDS_UNTIL_RECOVERED = 10
"""A worker that lives so long clears the account of those that died before it."""


class Job(threading.Event):
    """One of the worker's threads. It is also the stop event that its work is given.

    Long work asks between its pieces whether to stop, and that is its sign of life.
    """

    def __init__(self, name: str, patience: float) -> None:
        super().__init__()
        self.name = name
        self.patience = patience
        """How many seconds it may go without a sign of life before it counts as stalled."""
        self.silence = 0.0
        """Counted in beats, so that neither a machine's sleep nor its clock adds to it."""
        self.failures: dict[str, Liveness] = {}
        """By what failed, until that next succeeds."""
        self._backlog: Liveness | None = None
        self._stall: Liveness | None = None

    def is_set(self) -> bool:
        self.show_life()
        return super().is_set()

    def show_life(self) -> None:
        self.silence = 0

    def note_backlog(self, has_backlog: bool) -> None:
        began = self._backlog or Liveness("running", epoch_stamp(time.time()))
        self._backlog = began if has_backlog else None

    def stall(self) -> Liveness | None:
        """Since when it has shown no life, if that is longer than its patience."""
        since = epoch_stamp(time.time() - self.silence)
        began = self._stall or Liveness("stalled", since, f"{self.name} hangs")
        self._stall = began if self.silence > self.patience else None
        return self._stall

    def trouble(self) -> Liveness | None:
        return self.stall() or next(iter(list(self.failures.values())), self._backlog)

    def attempt(self, subject: str, step: Callable[[], object]) -> bool:
        """Run a step, and say whether it worked. A failure is logged once, not at every try."""
        self.show_life()
        try:
            step()
        except Exception as error:
            is_bug = not isinstance(error, GardenerError)
            message = storable(f"{subject} failed: {repr(error) if is_bug else error}")
            before = self.failures.get(subject)
            if before is None or before.error != message:
                _log.warning("%s", message, exc_info=is_bug)
            since = before.since if before else epoch_stamp(time.time())
            self.failures[subject] = Liveness("failing", since, message)
            return False
        self.failures.pop(subject, None)
        return True


class Vitals:
    """Holds a worker's lock, and writes its pulse and its part of the record."""

    def __init__(self, data_dir: Path, worker: str) -> None:
        self._data_dir, self._worker = data_dir, worker
        self._lock = liveness.worker_lock(data_dir, worker)
        self._lock.acquire(liveness.STALL_SECONDS)
        self._pulse = liveness.pulse_path(data_dir, worker).open("wb", buffering=0)
        self._writing = threading.Lock()
        self._appointed = liveness.read_record(data_dir)
        self._lived = 0.0

    def note_reading(self, place: str | None) -> None:
        """Leave word of the file or source in hand, for the case that it ends this process."""
        mark = liveness.mark_of(place) if place else ""
        self._write_pulse(liveness.BEAT_BYTES, f"{mark}\0")

    def beat(
        self, jobs: Sequence[Job], vouchers: liveness.Vouchers, sharing: Job | None = None
    ) -> bool:
        """Show how the jobs are doing. False if this worker is to end: it hangs, or is replaced.

        `sharing` is shown apart and ends no worker, as the next would meet the same folder.
        """
        self._write_pulse(0, f"{awake_seconds():{liveness.BEAT_BYTES}.3f}")
        stored = liveness.read_record(self._data_dir)
        if stored.worker not in (self._worker, None) or not os.path.exists(self._pulse.name):
            return False
        self._lived += liveness.BEAT_SECONDS
        for job in filter(None, (*jobs, sharing)):
            job.silence += liveness.BEAT_SECONDS
        record = replace(
            self._record(jobs, vouchers), sharing=sharing.trouble() if sharing else None
        )
        if record != stored:
            with contextlib.suppress(OSError):  # A full disk must not end the worker.
                office.save(self._data_dir, record)
        return all(job.silence <= job.patience * _PATIENCES_UNTIL_REPLACED for job in jobs)

    def close(self) -> None:
        self._pulse.close()
        self._lock.release()

    def _record(self, jobs: Sequence[Job], vouchers: liveness.Vouchers) -> Record:
        before = self._appointed
        stalls = [stall for job in jobs if (stall := job.stall())]
        failures = [failure for job in jobs for failure in list(job.failures.values())]
        is_young = self._lived < _SECONDS_UNTIL_RECOVERED
        return replace(
            before,
            worker=self._worker,
            deaths=before.deaths if is_young else 0,
            trouble=next(iter(stalls + failures), before.trouble if is_young else None),
            vouchers=vouchers,
        )

    def _write_pulse(self, offset: int, text: str) -> None:
        with self._writing, contextlib.suppress(OSError, ValueError):  # A full disk, or closed.
            self._pulse.seek(offset)
            self._pulse.write(text.encode("ascii"))
