"""How long work tells its caller how far it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Is called with a label for the work, how much of it is done, and how much there is."""
