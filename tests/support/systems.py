"""What not every system has, and markers that skip a test there and say why."""

import sys
import tempfile
from pathlib import Path

import pytest

ON_WINDOWS = sys.platform == "win32"


def _can_make_links():
    """Windows asks for a privilege or Developer Mode. Wine reports success and makes nothing."""
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "link")
        try:
            link.symlink_to("target")
        except OSError:
            return False
        return link.is_symlink()


def not_on_windows(reason):
    return pytest.mark.skipif(ON_WINDOWS, reason=reason)


def link_if_possible(link, target):
    """Make a link that is one obstacle among several, so that the test has a use without it."""
    if CAN_MAKE_LINKS:
        link.symlink_to(target)


CAN_MAKE_LINKS = _can_make_links()
NO_LINKS = "symbolic links cannot be made here"
needs_links = pytest.mark.skipif(not CAN_MAKE_LINKS, reason=NO_LINKS)
needs_modes = not_on_windows("Windows has no POSIX file modes")
needs_named_pipes = not_on_windows("Windows has no named pipes among its files")
needs_signals = not_on_windows("Windows sends no POSIX signals")
