"""How the worker is doing, as any process can learn from two small files and a lock.

`background/` writes them. They are no database, so they can be read while one is stuck.
"""

import json
import time
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from gardener_mcp.base.clock import awake_seconds, epoch_stamp
from gardener_mcp.base.paths import signature_at
from gardener_mcp.errors import SourceError
from gardener_mcp.store.db import schema
from gardener_mcp.store.db.locks import Lock

BEAT_SECONDS = 2
BEAT_BYTES = 20
"""A pulse file starts with the time of the last beat. The mark of what is being read follows."""
STALL_SECONDS = 15
"""How long a worker may take to start, or go without a beat."""
_LONGEST_PAUSE_SECONDS = 30
_DEATHS_THAT_ARE_NO_ACCIDENT = 2
_STRIKE_SECONDS = 3_600

Vouchers = dict[str, dict[str, str | None]]
"""By the mark of each source that is current, the signatures of the paths that changed last."""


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
    sharing: Liveness | None = None
    """Set while sharing fails, hangs or has a backlog, none of which harms the index."""
    vouchers: Vouchers = field(default_factory=dict)
    strikes: dict[str, list[float]] = field(default_factory=dict)
    """By the mark of a file or source, the times at which a worker died while reading it."""

    @property
    def age(self) -> float:
        return abs(awake_seconds() - self.changed)  # That clock starts again with the machine.

    @property
    def pause(self) -> float:
        """How long after a death the next worker may start."""
        return (
            float(min(2 ** min(self.deaths, 20) / 4, _LONGEST_PAUSE_SECONDS)) if self.deaths else 0
        )

    @property
    def keeps_dying(self) -> bool:
        is_awaited = self.age < self.pause + STALL_SECONDS
        return is_awaited and self.deaths >= _DEATHS_THAT_ARE_NO_ACCIDENT

    @property
    def set_aside(self) -> set[str]:
        """The marks of the files and sources that are left alone for now."""
        strikes = self.recent_strikes().items()
        return {mark for mark, times in strikes if len(times) >= _DEATHS_THAT_ARE_NO_ACCIDENT}

    def recent_strikes(self) -> dict[str, list[float]]:
        now = time.time()
        return {
            mark: times
            for mark, times in self.strikes.items()
            if abs(now - times[-1]) < _STRIKE_SECONDS
        }


def worker_liveness(data_dir: Path) -> Liveness:
    """Whether a worker is running, stalled, failing or absent, and since when."""
    record = read_record(data_dir)
    silence = seconds_of_silence(data_dir, record)
    if silence is None:
        return record.trouble if record.keeps_dying and record.trouble else Liveness("absent")
    if silence > STALL_SECONDS:
        return Liveness("stalled", epoch_stamp(time.time() - silence))
    return record.trouble or Liveness("running", epoch_stamp(time.time() - record.age))


def sharing_liveness(data_dir: Path) -> Liveness | None:
    """Whether the worker's sharing is failing, stalled, or running behind. None if all is well."""
    record = read_record(data_dir)
    return None if seconds_of_silence(data_dir, record) is None else record.sharing


def blocked_since(data_dir: Path, source_id: str) -> str | None:
    """Since when a source could not be read because another process holds it; else None.

    That process is in a long pass, or it is stopped. Either way the index may be behind.
    """
    moment = source_lock(data_dir, source_id).wanted_since()
    return None if moment is None else epoch_stamp(moment)


def is_vouched_for(data_dir: Path, source: object) -> bool:
    """Whether a worker that beats has all of a source, and its latest files are as it saw them."""
    record = read_record(data_dir)
    witnesses = record.vouchers.get(mark_of(repr(source)))
    silence = seconds_of_silence(data_dir, record) if witnesses else None
    if not witnesses or record.trouble or silence is None or silence > 2 * BEAT_SECONDS:
        return False
    return all(signature_at(path) == seen for path, seen in witnesses.items())


def refuse_if_set_aside(set_aside: set[str], place: str) -> None:
    """Raise if workers keep dying of this file or source."""
    if set_aside and mark_of(place) in set_aside:
        raise SourceError(
            "the worker died twice while reading it, so it is left alone for an hour. "
            "`gardener-mcp observe-source refresh` tries it now"
        )


def mark_of(text: str) -> str:
    """What the record keeps of a name, which may be one that the owner wants erased."""
    return f"{zlib.crc32(ascii(text).encode()):08x}"


def seconds_of_silence(data_dir: Path, record: Record) -> float | None:
    """How long ago the worker's last beat was. None if its process is not there."""
    if record.worker is None or not worker_lock(data_dir, record.worker).is_held():
        return None
    beat = last_beat(data_dir, record.worker)
    return record.age if beat is None else awake_seconds() - beat


def last_beat(data_dir: Path, worker: str) -> float | None:
    """The time of a worker's last beat, in `awake_seconds`; None before its first."""
    try:
        return float(pulse_path(data_dir, worker).read_bytes()[:BEAT_BYTES])
    except (OSError, ValueError):
        return None


def read_record(data_dir: Path) -> Record:
    """The record, or an empty one if none can be read. It holds nothing that must be kept."""
    try:
        record = Record(**json.loads(record_path(data_dir).read_bytes()))
        record.trouble = Liveness(*record.trouble) if record.trouble else None
        record.sharing = Liveness(*record.sharing) if record.sharing else None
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
