"""The packages' hook lines, in each shell that a client may use and that this machine has."""

import json
import os
import shutil
import subprocess

import pytest
from hook_files import MISSING, hooks_of

from support.packages import path_without_our_program
from support.systems import not_on_windows

SHELLS = {"sh": ["-c"], "bash": ["-c"], "zsh": ["-c"], "pwsh": ["-NoProfile", "-Command"]}
CLIENTS = ("claude-code", "codex", "gemini-cli")

pytestmark = not_on_windows("the program's stand-in is a shell script")


@pytest.fixture(params=SHELLS)
def run_hooks(request, home):
    """Runs all hooks of a client, and gives each one's event and finished process."""
    shell = shutil.which(request.param) or pytest.skip(f"{request.param} is not installed")
    environment = os.environ | {
        "PATH": f"{home}{os.pathsep}{path_without_our_program()}",
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
    }

    def run(client):
        for event, groups in hooks_of(client)["hooks"].items():
            for group in groups:
                command = [shell, *SHELLS[request.param], group["hooks"][0]["command"]]
                done = subprocess.run(
                    command, input="the event\n", env=environment, capture_output=True, text=True
                )
                assert done.returncode == 0, done.stderr
                yield event, done

    return run


@pytest.mark.parametrize("client", CLIENTS)
def test_the_program_gets_the_event_and_its_failure_blocks_nothing(run_hooks, home, client):
    program = home / "gardener-mcp"
    program.write_text('#!/bin/sh\necho "$*: $(cat)"\nexit 2\n', encoding="utf-8")
    program.chmod(0o755)
    printed = [done.stdout for _, done in run_hooks(client)]
    assert printed.count("") == 1  # The hook that only speaks if the program is missing.
    assert set(printed) <= {"", "hook: the event\n", "brief --hook: the event\n"}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_missing_program_is_reported_once_at_the_start(run_hooks, client):
    ran = list(run_hooks(client))
    ((event, answer),) = [(event, json.loads(done.stdout)) for event, done in ran if done.stdout]
    assert event == "SessionStart"
    assert answer == {
        "systemMessage": MISSING,
        "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": MISSING},
    }
    if client == "gemini-cli":  # It would show this at every prompt.
        assert [done.stderr for _, done in ran if done.stderr] == []
