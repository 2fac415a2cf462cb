"""What a process does when it meets a store of an older format. Each door decides for itself."""

import math
from collections.abc import Callable
from typing import NamedTuple


class Upgrading(NamedTuple):
    is_allowed: bool = True
    """False for a hook, which must answer at once."""
    wait_until: float = math.inf
    """When to stop waiting for an upgrade that another is doing, by `time.monotonic`."""
    progress: Callable[[str, int, int], None] = lambda *_: None
