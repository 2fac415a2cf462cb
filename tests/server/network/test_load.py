import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "load.py"


def test_many_clients_on_one_token_meet_no_error_and_lose_no_write():
    command = [sys.executable, BENCHMARK, "--seconds", "2", "--entries", "50"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"^[1-9]\d* writes acknowledged, 0 lost$", done.stdout, re.M)
    assert "Traceback" not in done.stderr


def test_the_benchmark_would_notice_a_lost_write(garden):
    garden.put("log", "first")
    garden.task("job", note="noted")
    lost_writes = runpy.run_path(str(BENCHMARK))["lost_writes"]
    claimed = [("log", "first"), ("job", "noted"), ("log", "second"), ("gone", "third")]
    assert lost_writes(claimed) == ["log", "gone"]
