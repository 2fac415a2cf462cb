"""A rate limit that slows a busy caller down before it turns one away."""

import time
from collections.abc import Callable


class Pace:
    """Hands out turns at a steady rate, after a burst that may come all at once."""

    def __init__(
        self, per_second: float, burst: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._per_second = per_second
        self._burst = burst
        self._clock = clock
        self._turns = float(burst)
        self._counted = clock()

    def reserve(self, patience: float = 0) -> float | None:
        """Take a turn and say how many seconds away it is; None if that is more than `patience`."""
        now = self._clock()
        self._turns = min(self._burst, self._turns + (now - self._counted) * self._per_second)
        self._counted = now
        wait = max(0.0, (1 - self._turns) / self._per_second)
        if wait > patience:
            return None
        self._turns -= 1
        return wait
