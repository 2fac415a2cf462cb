import subprocess
import sys

SCRIPT = """
import contextlib, gc, weakref
from gardener_mcp.base import garbage

class Loop:
    def __init__(self):
        self.me = self

with contextlib.suppress(ImportError), garbage.loading():
    print(gc.isenabled())
    raise ImportError
later = weakref.ref(Loop())
gc.collect()
print(gc.isenabled(), gc.get_freeze_count() > 0, later())
"""


def test_collecting_goes_on_after_loading_even_if_that_fails():
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], encoding="utf-8")
    assert printed.split() == ["False", "True", "True", "None"]
