"""Putting new bytes in a file's place without losing an edit, whenever that is made.

A rename over the file would lose an edit made just after the last look. So the file is first
moved aside, where nobody opens it any more, and judged there.
"""

import contextlib
import hashlib
import os
import shutil
import sys
from collections.abc import Container
from pathlib import Path
from stat import S_IWRITE

from gardener_mcp.base.atomic import patiently, replace_file
from gardener_mcp.files.names import numbered
from gardener_mcp.files.output import create_from, digest_of
from gardener_mcp.files.writers import is_open_for_writing


class Swap:
    """A file, and the two hidden ones beside it, which the next pass finds after a kill."""

    def __init__(self, path: Path, data_dir: Path) -> None:
        tag = hashlib.sha256(os.fsencode(data_dir / path.name)).hexdigest()[:16]
        self.path = path
        self.draft = path.with_name(f".gardener-{tag}.part")
        self._aside = path.with_name(f".gardener-{tag}.old")

    def create(self) -> bool:
        """Make the file of the draft. False if there is one by now."""
        return create_from(self.draft, self.path)

    def replace(self, unedited: Container[str]) -> bool:
        """Put the draft in the file's place, if the file has one of these hashes and no writer."""
        shutil.copymode(self.path, self.draft)
        replace_file(self.path, self._aside)
        try:
            if not (self._is_aside_unedited(unedited) and self.create()):
                return False
            _remove(self._aside)
            return True
        finally:
            self.tidy(unedited)

    def tidy(self, unedited: Container[str]) -> None:
        """Remove the draft, and put back a file that is still aside."""
        if os.path.lexists(self._aside):
            if os.path.lexists(self.path) and self._is_aside_unedited(unedited):
                _remove(self._aside)
            else:
                self._put_back()
        if os.path.lexists(self.draft):
            _remove(self.draft)

    def _is_aside_unedited(self, unedited: Container[str]) -> bool:
        aside = self._aside
        if aside.is_symlink() or not aside.is_file():
            return False
        # In this order, since a writer that has gone by now has left its mark.
        return not is_open_for_writing(aside) and digest_of(aside) in unedited

    def _put_back(self) -> None:
        """Under a numbered name, if yet another edit has taken the place."""
        for name in numbered(self.path.name):
            target = self.path.with_name(name)
            if os.path.lexists(target):
                if os.path.samestat(target.lstat(), self._aside.lstat()):
                    break  # A kill came between putting it back and removing it.
            elif self._aside.is_symlink() or not self._aside.is_file():
                replace_file(self._aside, target)
                break
            elif create_from(self._aside, target):
                break
        _remove(self._aside)


def _remove(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        if sys.platform == "win32":
            path.chmod(S_IWRITE)  # There, a read-only file cannot be deleted.
        patiently(path.unlink)
