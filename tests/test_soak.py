"""A week of the soak, and proof that its checks and those of the kills can fail."""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from endurance import growth, ledger, migrations, transcripts

from gardener_mcp.core import garden_over
from support.stores import query

BENCHMARK = Path(__file__).parents[1] / "benchmarks" / "soak.py"
FAULTS = ("kill servers", "kill worker", "kill host", "full disk", "cold start", "clock ahead")


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="the soak forks, and limits the size of files")
def test_a_week_with_each_kind_of_fault_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, BENCHMARK, "--days", "7"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(done.stdout)
    assert not any(result["failures"].values())
    counts = [*(f"days with: {fault}" for fault in FAULTS), "transcripts deleted", "workers killed"]
    assert all(result["counts"][name] > 0 for name in counts)
    assert result["writes"]["acknowledged"] > 50
    assert result["writes"]["refused"] > 0


@pytest.mark.parametrize(
    ("outcome", "lines", "is_wrong"),
    [
        (ledger.ACKNOWLEDGED, ["one", "two"], False),
        (ledger.ACKNOWLEDGED, [], True),
        (ledger.ACKNOWLEDGED, ["one", "two", "two"], True),
        (ledger.ACKNOWLEDGED, ["one", "two", "three"], True),
        (ledger.REFUSED, [], False),
        (ledger.REFUSED, ["one", "two"], True),
        (ledger.UNANSWERED, [], False),
        (ledger.UNANSWERED, ["one", "two"], False),
        (ledger.UNANSWERED, ["one"], True),
    ],
)
def test_the_ledger_sees_what_is_lost_doubled_or_half_done(context, outcome, lines, is_wrong):
    name = f"{ledger.JOURNAL}shop"
    for line in lines:
        garden_over(context).put(name, line, append=True)
    write = outcome, [("line", name, "one"), ("line", name, "two")]
    assert bool(ledger.problems([write], ledger.stored_facts(context))) == is_wrong


@pytest.mark.parametrize("format", transcripts.FORMATS)
def test_a_lost_or_doubled_action_is_seen(context, home, format):
    session = format(home, transcripts.make_project(home, "shop"), "job", datetime.now(UTC), 3)
    session.write_up_to()
    garden = garden_over(context)
    garden.observe_source_add(format.client)
    garden.observe_sources()
    assert transcripts.broken_conversations(context.store, [session]) == []
    observed = context.store.observed
    observed.execute(
        "UPDATE everything SET content = (SELECT min(content) FROM everything WHERE content "
        "GLOB 'pytest *') WHERE id = (SELECT id FROM everything WHERE content GLOB 'pytest *' "
        "ORDER BY content DESC)"
    )
    observed.execute("DELETE FROM everything WHERE content GLOB '*Step 0 of jobr1*'")
    assert transcripts.broken_conversations(context.store, [session]) == [
        f"{format.client} job: 2 missing, 1 too many"
    ]


@pytest.mark.slow
def test_a_migration_that_lost_a_note_or_its_copy_is_seen(tmp_path):
    old = migrations.OldStore(tmp_path / "old", has_secret=False)
    copy = shutil.copytree(old.folder, tmp_path / "copy")
    with migrations.opened(copy) as context:
        context.store.upgrade()
    assert old.problems_of(copy) == []
    query(copy / "user.db", "DELETE FROM task_notes WHERE name = 'old-1' AND added = 2")
    (copy / "observed.db.v1.bak").unlink()
    assert old.problems_of(copy) == [
        "user.db is not as after a migration without kills",
        "the copy of observed.db from before is wrong",
        "old-1 has lost text or notes",
    ]


def test_only_costs_that_outgrow_the_data_are_named():
    samples = [
        {"day": day, "data_mb": day, "files": 20 + day, "flat": 5, "disk_mb": day, "square": day**2}
        for day in range(1, 13)
    ]
    assert [problem.split()[0] for problem in growth.too_fast(samples)] == ["files", "square"]
