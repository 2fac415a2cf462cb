"""Time as it is stored: UTC in ISO 8601 with milliseconds, so that text order is time order."""

import sys
import time
from datetime import UTC, datetime


def now() -> datetime:
    """The present moment, in UTC."""
    return datetime.now(UTC)


def awake_seconds() -> float:
    """A clock that all processes share. Nobody sets it, and it stands while the machine sleeps."""
    if sys.platform == "win32":  # There `monotonic` goes on during sleep.
        import ctypes

        ticks = ctypes.c_ulonglong()
        ctypes.windll.kernel32.QueryUnbiasedInterruptTime(ctypes.byref(ticks))
        return ticks.value / 10_000_000
    return time.monotonic()


def to_stamp(moment: datetime) -> str:
    """Format a moment as a stored time. One without a zone is taken as UTC."""
    if moment.tzinfo is not None:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="milliseconds") + "Z"


def from_stamp(stamp: str) -> datetime:
    """The moment that a stored time stands for."""
    return datetime.fromisoformat(stamp)


def epoch_stamp(seconds: float) -> str:
    """Format Unix seconds as a stored time."""
    return to_stamp(datetime.fromtimestamp(seconds, UTC))
