"""What the id of a row of `observed.db` says about it.

A turn's id is its thread's id and its position there, so its neighbours follow from the id alone.
Actions are numbered in the same way in a range of their own, and so never come between two turns.
"""

POSITION_BITS = 16
THREAD_LENGTH = 1 << POSITION_BITS
_RANGE_BITS = 48

NOTES = range(1 << 32)
TURNS = range(NOTES.stop, 1 << _RANGE_BITS)
ACTIONS = range(TURNS.stop, 2 << _RANGE_BITS)
HEADINGS = range(ACTIONS.stop, 3 << _RANGE_BITS)
"""A conversation's title, branch and ending: at most one row, numbered by its first thread."""
PARTS = (TURNS, ACTIONS, HEADINGS)
"""The kinds of row that a conversation is made of."""
COUNTED = range(TURNS.stop)
"""Notes and turns. A count of observed entries leaves actions and headings out."""


def in_thread(ids: range, thread: int) -> range:
    """The ids of a thread's turns, or of its actions."""
    first = first_in_thread(ids, thread)
    return range(first, first + THREAD_LENGTH)


def first_in_thread(ids: range, thread: int) -> int:
    return (ids.start >> _RANGE_BITS << _RANGE_BITS) + (thread << POSITION_BITS)


def thread_of(row_id: int) -> int:
    return (row_id % TURNS.stop) >> POSITION_BITS


def order(row_id: int, turn_before: int | None) -> tuple[int, int]:
    """Sorts turns and actions together, each action after the turn before it."""
    return (row_id, 0) if row_id in TURNS else (turn_before or 0, row_id)


def thread_sql(column: str) -> str:
    """SQL for `thread_of` the id in this column."""
    return f"(({column} % {TURNS.stop}) >> {POSITION_BITS})"


def range_sql(column: str, ids: range) -> str:
    """SQL for whether the id in this column is one of these."""
    return f"{column} BETWEEN {ids.start} AND {ids.stop - 1}"
