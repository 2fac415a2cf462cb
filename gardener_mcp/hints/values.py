"""What a hook volunteers."""

from typing import NamedTuple


class Hint(NamedTuple):
    """A few stored lines for an agent that has not asked for them."""

    text: str
    """What the model reads. It is framed, and has at most `limits.HINT_CHARS` characters."""
    names: tuple[str, ...]
    """The entries that it offers to `get`."""
    subjects: tuple[str, ...]
    """The names of the conversations or entries that it is about. Each is told only once."""
