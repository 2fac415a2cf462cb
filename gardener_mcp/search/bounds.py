"""`since` and `until`: ISO dates and times, named days and ages such as 7d."""

import re
from datetime import datetime, timedelta

from gardener_mcp.clock import to_stamp
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.policy.checks import shown


def bound(value: object, what: str, now: datetime) -> str:
    text = str(value).strip()
    try:
        if age := re.fullmatch(r"(\d+)d", text):
            return to_stamp(now - timedelta(days=int(age[1])))
        return to_stamp(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        raise InvalidInputError(f"{what} cannot be {shown(value)}. Use 2026-03-01 or 7d.") from None
