"""Doing blocking calls one after the other, without letting a slow one hold up the rest.

SQLite gives up the GIL at every step, so many busy threads spend their time handing it round.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_SLOW_SECONDS = 0.05
"""Well above a usual call. If those counted as slow, they would pile up and become so."""
_MOST_THREADS = 256
_T = TypeVar("_T")


class Lane:
    """A queue of calls. One that is slow, as when it waits for a lock, goes on beside the next."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._threads = ThreadPoolExecutor(_MOST_THREADS)

    async def run(self, work: Callable[[], _T]) -> _T:
        """Do work in a thread. If cancelled, it never starts, or is left to end by itself."""
        async with self._turn:
            result = asyncio.wrap_future(self._threads.submit(work))
            try:
                await asyncio.wait([result], timeout=_SLOW_SECONDS)
            except asyncio.CancelledError:
                result.cancel()
                raise
        return await result
