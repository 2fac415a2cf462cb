"""A rate limit that slows a busy caller down before it turns one away."""

import time
from collections.abc import Callable


class Pace:
    """Hands out permits at a steady rate, after a burst that may come all at once."""

    def __init__(
        self, per_second: float, burst: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._per_second = per_second
        self._burst = burst
        self._clock = clock
        self._permits = float(burst)
        self._counted = clock()

    def reserve(self, patience: float = 0) -> float | None:
        """Take a permit and say how many seconds to wait for it; None if more than `patience`."""
        now = self._clock()
        self._permits = min(self._burst, self._permits + (now - self._counted) * self._per_second)
        self._counted = now
        wait = max(0.0, (1 - self._permits) / self._per_second)
        if wait > patience:
            return None
        self._permits -= 1
        return wait
