"""Release 1.0.0 itself, taken from this repository's history, and the store that it wrote."""

import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COMMIT = "00ecb8b"
STORE = ROOT / "tests" / "fixtures" / "store-v1"
MANIFEST = json.loads((STORE / "manifest.json").read_bytes())


def copy_store(data_dir):
    shutil.copytree(STORE / "data", data_dir)


class Release:
    def __init__(self, folder):
        parts = ["gardener_mcp", "seeds", "pyproject.toml"]
        command = ["git", "-C", ROOT, "archive", "--format=zip", COMMIT, *parts]
        done = shutil.which("git") and subprocess.run(command, capture_output=True)
        if not done or done.returncode:
            pytest.skip("needs a git clone with the history of release 1.0.0")
        with zipfile.ZipFile(io.BytesIO(done.stdout)) as archive:
            archive.extractall(folder)
        self._folder = folder

    @property
    def environment(self):
        return os.environ | {"PYTHONPATH": str(self._folder)}

    def python(self, *arguments, code=0):
        """Run Python with 1.0.0 as its `gardener_mcp`."""
        command = [sys.executable, "-P", *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, capture_output=True, encoding="utf-8")
        assert done.returncode == code, done.stderr
        return done

    def cli(self, *arguments, code=0):
        return self.python("-m", "gardener_mcp", *arguments, code=code)
