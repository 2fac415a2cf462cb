"""The `gui` command as a process of its own."""

import contextlib
import os
import re
import subprocess

from support.browser import Viewer
from support.doors import COMMAND


@contextlib.contextmanager
def launched(*options, command=COMMAND, env=None):
    with subprocess.Popen(
        [*command, "gui", "--port", "0", *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | (env or {}),
    ) as process:
        try:
            line = process.stdout.readline()
            port, token = re.fullmatch(
                r"http://127\.0\.0\.1:(\d+)/\?token=(.{43})\n", line
            ).groups()
            yield process, Viewer(int(port), token)
        finally:
            process.kill()
