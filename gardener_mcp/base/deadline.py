"""Giving up on a call that the system may never answer, such as one to a drive that is away."""

import threading
from collections.abc import Callable, Hashable
from typing import TypeVar

_T = TypeVar("_T")
_overdue: dict[Hashable, threading.Thread] = {}


def within(seconds: float, work: Callable[[], _T], subject: Hashable) -> _T:
    """Do work in a thread, and raise TimeoutError if it takes longer.

    While that thread still hangs, further work on the same subject times out at once.
    """
    if (earlier := _overdue.get(subject)) and earlier.is_alive():
        raise TimeoutError
    results: list[_T] = []
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    # Not an executor, whose threads would keep the process from ending.
    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    if thread.is_alive():
        _overdue[subject] = thread
        raise TimeoutError
    if errors:
        raise errors[0]
    return results[0]
