"""How the worker is doing, as any process can learn from two small files and a lock.

`background/` writes them. They are no database, so they can be read while one is stuck.
"""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from gardener_mcp.base.clock import awake_seconds, epoch_stamp
from gardener_mcp.store.db import schema
from gardener_mcp.store.db.locks import Lock

BEAT_SECONDS = 2
BEAT_BYTES = 20
"""A pulse file starts with the time of the last beat. The path being read follows."""
STALL_SECONDS = 15
"""How long a worker may take to start, or go without a beat."""
_LONGEST_PAUSE_SECONDS = 120
_DEATHS_THAT_ARE_NO_ACCIDENT = 2


class Liveness(NamedTuple):
    """How the worker is doing. It is absent whenever no server runs, which is no fault."""

    state: Literal["running", "stalled", "failing", "absent"]
    since: str | None = None
    """When that began, as a stored time. None for an absent worker."""
    error: str | None = None
    """What a failing worker last met, or which job of a stalled one hangs. It is masked."""


@dataclass
class Record:
    """Which worker is in office, and how it and those before it have fared."""

    worker: str | None = None
    """Its id. None once it has ended."""
    changed: float = 0
    """When it was started or ended, in `awake_seconds`."""
    deaths: int = 0
    """How many workers in a row have ended unasked."""
    trouble: Liveness | None = None
    vouchers: dict[str, dict[str, str | None]] = field(default_factory=dict)
    """For each source that is current, the signatures of the paths likeliest to change next."""
    strikes: dict[str, list[float]] = field(default_factory=dict)
    """The times at which a worker died while it read this file or source."""

    @property
    def age(self) -> float:
        return abs(awake_seconds() - self.changed)  # That clock starts again with the machine.

    @property
    def pause(self) -> float:
        """How long after a death the next worker may start."""
        return float(min(2**self.deaths / 4, _LONGEST_PAUSE_SECONDS)) if self.deaths else 0


def worker_liveness(data_dir: Path) -> Liveness:
    """Whether a worker is running, stalled, failing or absent, and since when."""
    record = read_record(data_dir)
    silence = seconds_of_silence(data_dir, record)
    if silence is None:
        is_awaited = record.age < record.pause + STALL_SECONDS
        keeps_dying = is_awaited and record.deaths >= _DEATHS_THAT_ARE_NO_ACCIDENT
        return record.trouble if keeps_dying and record.trouble else Liveness("absent")
    if silence > STALL_SECONDS:
        return Liveness("stalled", epoch_stamp(time.time() - silence))
    return record.trouble or Liveness("running", epoch_stamp(time.time() - record.age))


def blocked_since(data_dir: Path, source_id: str) -> str | None:
    """Since when a source could not be read because another process holds it; else None.

    That process is in a long pass, or it is stopped. Either way the index may be behind.
    """
    moment = source_lock(data_dir, source_id).wanted_since()
    return None if moment is None else epoch_stamp(moment)


def seconds_of_silence(data_dir: Path, record: Record) -> float | None:
    """How long ago the worker's last beat was. None if its process is not there."""
    if record.worker is None or not worker_lock(data_dir, record.worker).is_held():
        return None
    try:
        beat = float(pulse_path(data_dir, record.worker).read_bytes()[:BEAT_BYTES])
    except (OSError, ValueError):
        return record.age
    return awake_seconds() - beat


def read_record(data_dir: Path) -> Record:
    """The record, or an empty one if none can be read. It holds nothing that must be kept."""
    try:
        record = Record(**json.loads(record_path(data_dir).read_bytes()))
        record.trouble = Liveness(*record.trouble) if record.trouble else None
    except (OSError, ValueError, TypeError):
        return Record()
    return record


def record_path(data_dir: Path) -> Path:
    # A server of an older format may still run. Its worker cannot write, and must not count.
    return data_dir / "locks" / f"worker-{schema.USER.version}-{schema.OBSERVED.version}.json"


def pulse_path(data_dir: Path, worker: str) -> Path:
    return data_dir / "locks" / f"worker-{worker}.pulse"


def worker_lock(data_dir: Path, worker: str) -> Lock:
    return Lock(data_dir, f"worker-{worker}")


def source_lock(data_dir: Path, source_id: str) -> Lock:
    return Lock(data_dir, f"source-{source_id}")
