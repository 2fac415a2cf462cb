"""The garbage collector's setting in our own processes. A program that imports us keeps its own."""

import atexit
import contextlib
import gc
from collections.abc import Iterator

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def collect_seldom() -> None:
    """Collect less often, since loading modules and indexing make many objects and few cycles."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # A process that ends need not search for them at all.


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """A block that makes only lasting objects, as large imports do. No collection looks at them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
