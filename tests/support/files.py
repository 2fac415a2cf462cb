"""Making files for the tests of absorbing and syncing, and waiting for what becomes of them."""

import hashlib
import os
import sys
import time
from pathlib import Path

import pytest

from gardener_mcp.search.engine import find

DOCUMENTS = Path(__file__).parents[1] / "fixtures" / "documents"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


def drop(path, data):
    """Save a file that was finished a while ago, so that a sync need not wait for it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    os.utime(path, (time.time() - 60,) * 2)
    return path


def large_file(path, megabytes):
    block = os.urandom(10**6 - 4)
    with path.open("wb") as file:
        for number in range(megabytes):
            file.write(number.to_bytes(4) + block)
    os.utime(path, (time.time() - 60,) * 2)
    return sha256_of(path)


def sha256_of(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def found(context, query):
    return [hit.name for hit in find(context, query) if hit.author != "gardener-mcp"]


def wait_for(condition, seconds=60, pause=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause)
