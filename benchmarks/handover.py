"""What a hand-over costs, for a short conversation and for a long one.

usage: python benchmarks/handover.py

Each conversation has a repository of its own. Each of its requests is followed by an edit, a check
that fails every fifth time, and a reply.
"""

import json
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from gardener_mcp import Gardener

SHORT, LONG = 50, 5_000
ROUNDS = 50
PROSE = " Keep the totals right, and say what you changed and why." * 6


def call(key, tool, arguments, output="", failed=False):
    result = {"tool_use_id": key, "type": "tool_result", "content": output, "is_error": failed}
    yield "assistant", [{"type": "tool_use", "id": key, "name": tool, "input": arguments}]
    yield "user", [result]


def messages(folder, turns):
    for number in range(turns // 2):
        key, fails = f"{folder.name}-{number}", number % 5 == 4
        yield "user", f"Now do part {number}.{PROSE}"
        yield from call(f"edit-{key}", "Edit", {"file_path": f"{folder}/part_{number % 40}.py"})
        output = "Exit code 1\nAssertionError: the total is wrong" if fails else "12 passed"
        check = {"command": f"pytest tests/test_part_{number % 40}.py"}
        yield from call(f"check-{key}", "Bash", check, output, fails)
        yield "assistant", [{"type": "text", "text": f"Part {number} is done.{PROSE}"}]


def write_conversation(folder, turns):
    (folder / ".git").mkdir(parents=True)
    (folder / ".git" / "HEAD").touch()
    start = datetime.now(UTC) - timedelta(days=1)
    with folder.with_suffix(".jsonl").open("w", encoding="utf-8") as file:
        for number, (role, content) in enumerate(messages(folder, turns)):
            record = {
                "type": role,
                "message": {"role": role, "content": content},
                "uuid": f"{folder.name}-{number}",
                "sessionId": folder.name,
                "cwd": str(folder),
                "timestamp": (start + timedelta(seconds=number)).isoformat(),
            }
            file.write(json.dumps(record) + "\n")


def milliseconds(operation, folder):
    began = time.process_time()
    operation(project=folder)
    return (time.process_time() - began) * 1_000


def main():
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        folders = {turns: scratch / f"turns-{turns}" for turns in (SHORT, LONG)}
        for turns, folder in folders.items():
            write_conversation(folder, turns)
        with Gardener(home=scratch / "garden", data_dir=scratch / "data") as garden:
            garden.observe_source_add("work", "agent_transcripts", path=f"{scratch}/*.jsonl")
            garden.observe_sources()
            print(f"| CPU, ms | {SHORT} turns | {LONG:,} turns | Ratio |\n|---|---:|---:|---:|")
            for operation in (garden.handover, garden.brief):
                rounds = [
                    [milliseconds(operation, folder) for folder in folders.values()]
                    for _ in range(ROUNDS)
                ]
                short, long = map(median, zip(*rounds, strict=True))
                print(f"| `{operation.__name__}` | {short:.1f} | {long:.1f} | {long / short:.2f} |")


if __name__ == "__main__":
    main()
