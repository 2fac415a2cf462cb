"""Writing the record of which worker is in office. `sources/liveness.py` reads it.

No lock guards it, because a process that is stopped would hold that for ever. Of two workers that
are appointed at once, the one that the record does not name ends.
"""

import contextlib
import json
import os
import time
from dataclasses import asdict, replace
from pathlib import Path

from gardener_mcp.base.atomic import write_atomically
from gardener_mcp.base.clock import awake_seconds, epoch_stamp
from gardener_mcp.sources import liveness
from gardener_mcp.sources.liveness import Liveness, Record


def save(data_dir: Path, record: Record) -> None:
    write_atomically(liveness.record_path(data_dir), json.dumps(asdict(record)).encode())


def appoint(data_dir: Path) -> str:
    """Name a new worker in the record, in place of any other, and return its id."""
    before, worker = liveness.read_record(data_dir), os.urandom(8).hex()
    trouble = before.trouble if before.keeps_dying else None
    fresh = replace(before, worker=worker, changed=awake_seconds(), sharing=None, vouchers={})
    save(data_dir, replace(fresh, trouble=trouble))
    if before.worker:
        _remove_files(data_dir, before.worker)
    return worker


def retire(data_dir: Path, worker: str) -> None:
    """Record that a worker has ended with its server, or because another took over."""
    record = liveness.read_record(data_dir)
    if record.worker == worker:
        save(data_dir, Record(strikes=record.recent_strikes()))
    _remove_files(data_dir, worker)


def note_death(data_dir: Path, worker: str, cause: str) -> None:
    """Record that a worker has died, and hold that against the file that it was reading."""
    before = liveness.read_record(data_dir)
    if before.worker == worker:
        strikes, now = before.recent_strikes(), time.time()
        if suspect := _last_read(data_dir, worker):
            strikes[suspect] = [*strikes.get(suspect, ()), now]
        since = epoch_stamp(now)
        if trouble := before.trouble:
            since = trouble.since or since
            cause = (trouble.error or cause) if trouble.state == "stalled" else cause
        failing = Liveness("failing", since, cause)
        save(data_dir, Record(None, awake_seconds(), before.deaths + 1, failing, strikes=strikes))
    _remove_files(data_dir, worker)


def _last_read(data_dir: Path, worker: str) -> str:
    try:
        pulse = liveness.pulse_path(data_dir, worker).read_bytes()
    except OSError:
        return ""
    return pulse[liveness.BEAT_BYTES :].partition(b"\0")[0].decode("ascii", "replace")


def _remove_files(data_dir: Path, worker: str) -> None:
    for path in (
        liveness.pulse_path(data_dir, worker),
        liveness.worker_lock(data_dir, worker).path,
    ):
        with contextlib.suppress(OSError):  # Windows keeps those of a process that still runs.
            path.unlink()
