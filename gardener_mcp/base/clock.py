"""Time as it is stored: UTC in ISO 8601 with milliseconds, so that text order is time order."""

from datetime import UTC, datetime


def now() -> datetime:
    """The present moment, in UTC."""
    return datetime.now(UTC)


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
