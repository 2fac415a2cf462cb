import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "faults.py"


def test_no_acknowledged_write_is_lost_when_processes_are_killed():
    command = [sys.executable, BENCHMARK, "--kills", "24", "--seed", "1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(done.stdout)
    assert not any(result["failures"].values())
    assert result["kills"] == 24
    assert sum(result["kills_inside_a_migration"].values()) == 6
    assert result["acknowledged"]["index"] > 0
    assert result["actions"].keys() >= {"command", "error", "edit"}
    assert sum(result["acknowledged"].values()) >= 9
