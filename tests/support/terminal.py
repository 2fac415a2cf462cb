"""A user at a terminal, for programs that will not run without one. POSIX only."""

import os
import pty
import re
import select
import subprocess
import sys
import termios
import time

CONTROL_SEQUENCE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
# Programs ask where the cursor is and what kind of terminal this is, and wait for the answer.
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}


class Terminal:
    """Runs a command, and copies what it shows to stderr."""

    def __init__(self, command, cwd, environment, seconds):
        self._deadline = time.monotonic() + seconds
        self._shown = b""
        self._screen, device = pty.openpty()
        termios.tcsetwinsize(device, (50, 160))
        self._process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            cwd=cwd,
            env={**environment, "TERM": "xterm-256color"},
            stdin=device,
            stdout=device,
            stderr=device,
        )

    def wait_for(self, text):
        """Wait until this text is shown. Programs draw spaces by moving the cursor."""
        wanted = "".join(text.split()).encode()
        while wanted not in b"".join(CONTROL_SEQUENCE.sub(b"", self._shown).split()):
            if self._process.poll() is not None:
                self._watch(0.1)
                sys.exit(f"It ended with {self._process.returncode} before it showed {text!r}")
            self._watch(0.1)
        self._shown = b""

    def type(self, line):
        """Type a line and press Enter, slowly enough not to be taken for a paste."""
        self._watch(2)
        os.write(self._screen, line.encode())
        self._watch(1)
        os.write(self._screen, b"\r")

    def wait_for_exit(self):
        while self._process.poll() is None:
            self._watch(0.1)
        return self._process.returncode

    def _watch(self, seconds):
        until = time.monotonic() + seconds
        if until > self._deadline:
            sys.exit("The terminal's time is up")
        while (left := until - time.monotonic()) > 0:
            if select.select([self._screen], [], [], left)[0]:
                self._show(os.read(self._screen, 65_536))

    def _show(self, output):
        self._shown += output
        sys.stderr.buffer.write(CONTROL_SEQUENCE.sub(b"", output))
        for question, answer in ANSWERS.items():
            if question in output:
                os.write(self._screen, answer)
