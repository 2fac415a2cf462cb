"""Runs checked code in a child process with a time limit, an output cap and a bare environment."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from gardener_mcp.base import limits
from gardener_mcp.base.processes import killed_afterwards, own_group
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.policy.checks import check_object
from gardener_mcp.results import RunResult

# Clients hand their API keys to servers, so only what programs need to start is passed on.
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR")
_INHERITED_ON_WINDOWS = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE")
_TOO_MUCH = f"Its output passed {limits.RUN_OUTPUT_BYTES:,} bytes. Make it return less."


def run_in_child(
    name: str, job: dict[str, Any], timeout: float, cancelled: threading.Event | None
) -> RunResult:
    """Run a job in a temporary folder, and end every process that it started."""
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="gardener-run-", ignore_cleanup_errors=True) as folder:
        workspace = Path(folder, "workspace")
        workspace.mkdir()
        process = _start(folder, workspace)
        output = bytearray()
        # The job goes by pipe, so that a secret in the input never lies on disk.
        exchange = threading.Thread(target=_exchange, args=(process, job, output), daemon=True)
        try:
            with killed_afterwards(process.pid):
                exchange.start()
                stopped = _wait(process, output, timeout, cancelled)
        finally:
            process.wait()
            if exchange.is_alive():
                exchange.join(1)
            with contextlib.suppress(OSError):
                assert process.stdin
                process.stdin.close()
        if len(output) > limits.RUN_OUTPUT_BYTES:
            stopped = _TOO_MUCH
        answer = {"error": stopped} if stopped else _answer(Path(folder), process.returncode)
    return RunResult(
        name=name,
        ok="error" not in answer,
        result=answer.get("result"),
        output=output[: limits.RUN_OUTPUT_BYTES].decode("utf-8", "replace"),
        error=str(answer["error"]) if "error" in answer else None,
        seconds=round(time.monotonic() - began, 3),
    )


def _start(folder: str, workspace: Path) -> "subprocess.Popen[bytes]":
    names = _INHERITED + (_INHERITED_ON_WINDOWS if sys.platform == "win32" else ())
    environment = {name: os.environ[name] for name in names if name in os.environ}
    environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(workspace))
    harness = str(Path(__file__).with_name("harness.py"))
    return subprocess.Popen(
        [sys.executable, "-I", "-B", "-u", "-X", "utf8", harness, folder],
        cwd=workspace,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        **own_group(),
    )


def _exchange(process: "subprocess.Popen[bytes]", job: dict[str, Any], output: bytearray) -> None:
    """Send the job, then gather the child's output until that ends or passes the cap."""
    assert process.stdin and process.stdout
    with contextlib.suppress(OSError, ValueError), process.stdout:
        process.stdin.write(json.dumps(job).encode() + b"\n")
        process.stdin.flush()
        while len(output) <= limits.RUN_OUTPUT_BYTES:
            if not (chunk := os.read(process.stdout.fileno(), 65_536)):
                break
            output += chunk


def _wait(
    process: "subprocess.Popen[bytes]",
    output: bytearray,
    timeout: float,
    cancelled: threading.Event | None,
) -> str | None:
    """Wait for the tool, and say why it has to be stopped; None if it ended by itself."""
    deadline = time.monotonic() + timeout
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
            return None
        if len(output) > limits.RUN_OUTPUT_BYTES:
            return _TOO_MUCH
        if cancelled and cancelled.is_set():
            return "It was cancelled."
        if time.monotonic() > deadline:
            return (
                f"It timed out after {timeout:g} s and was stopped. Give it less to do, "
                "or ask the owner to raise timeout under [run] in config.toml."
            )


def _answer(folder: Path, exit_code: int) -> dict[str, Any]:
    """The result or error that the harness left in the folder."""
    path = folder / "answer.json"
    if not path.is_file():
        return {"error": f"It exited with code {exit_code} before execute returned."}
    if path.stat().st_size > limits.RUN_OUTPUT_BYTES:
        return {"error": _TOO_MUCH}
    try:
        return check_object(path.read_text(encoding="utf-8", errors="replace"), "Its result")
    except InvalidInputError as error:
        return {"error": str(error)}
