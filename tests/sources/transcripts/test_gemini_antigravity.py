import json

import pytest

from support.events import (
    assert_any_field_may_hold_anything,
    done,
    read_lines,
    said,
    turns_with_text_erased,
)
from support.transcripts import Index, jsonl, write

SESSION = "5e551011-0000-4000-8000-000000000001"
TIMES = "Created At: 2026-06-20T10:00:00Z\nCompleted At: 2026-06-20T10:00:01Z\n\n\t\t"


def step(kind, content="", source="MODEL", **fields):
    return {"type": kind, "content": content, "source": source, "status": "DONE", **fields}


def call(tool, **arguments):
    return {"name": tool, "args": {name: json.dumps(value) for name, value in arguments.items()}}


def calling(*calls):
    return step("PLANNER_RESPONSE", tool_calls=list(calls))


def numbered(*steps):
    prompt = step("USER_INPUT", "<USER_REQUEST>Mend the pump</USER_REQUEST>", "USER_EXPLICIT")
    return [{**record, "step_index": n} for n, record in enumerate([prompt, *steps])]


def failed(output, **fields):
    content = f"{TIMES}The command failed with exit code: 1\n\t\tOutput:\n\t\t{output}\n"
    return step("RUN_COMMAND", content, **fields)


TESTS = call("run_command", CommandLine='pytest -k "seal"', Cwd="/shed")
WORK = [
    calling(call("view_file"), call("write_to_file", TargetFile="/shed/seal.py"), TESTS),
    step("VIEW_FILE", "The command failed with exit code: 9"),
    step("EPHEMERAL_MESSAGE", "A reminder", "SYSTEM"),
    step("CODE_ACTION", "Created file"),
    failed("1 failed"),
    calling(call("replace_file_content", TargetFile="/shed/missing.py"), TESTS),
    step("ERROR_MESSAGE", "No such file", "SYSTEM"),
    step("RUN_COMMAND", f"{TIMES}The command completed successfully.\n\t\tOutput:\n\t\t1 passed"),
    calling(call("write_to_file", TargetFile=f"/home/demo/brain/{SESSION}/task.md")),
    step("CODE_ACTION", "Created file"),
    step("PLANNER_RESPONSE", "Sealed."),
]


@pytest.fixture
def path(home):
    return home / SESSION / ".system_generated/logs/transcript.jsonl"


def read(path, *steps):
    return read_lines("antigravity", path, numbered(*steps))


def test_results_are_joined_to_calls_in_order(path):
    index = read(path, *WORK)
    assert done(index) == [
        ("command", 'pytest -k "seal"', 1, "failed"),
        ("edit", "/shed/seal.py", "made"),
        ("error", "1 failed"),
        ("command", 'pytest -k "seal"', 0),
    ]
    assert [action.cwd for action in index.actions.values()] == ["/shed", None, "/shed", "/shed"]
    assert said(index) == [("user", "Mend the pump"), ("assistant", "Sealed.")]
    assert index.endings == ["cut"] * len(WORK) + ["finished"]


@pytest.mark.parametrize("order", [list, reversed])
def test_the_full_copy_wins_over_the_cut_one(path, order):
    cut = numbered(calling(TESTS), failed("1 fa", truncated_fields=["content"]))
    full = numbered(calling(TESTS), failed("1 failed"))
    files = [write(path, jsonl(*cut)), write(path.with_stem("transcript_full"), jsonl(*full))]
    index = Index("antigravity")
    for file in order(files):
        index.refresh(file)
    assert done(index) == [("command", 'pytest -k "seal"', 1, "failed"), ("error", "1 failed")]


@pytest.mark.parametrize("progress", ["", "# Progress\nThe seal is half made."])
def test_a_checkpoint_has_a_title_and_only_sometimes_a_summary(path, progress):
    fixed = "{{ CHECKPOINT 0 }}\nCut.\n\n# USER Objective:\nPump Repair\n\n# User Requests\n1. Mend"
    text = f"{fixed}\n\n{progress}\n\n# Conversation Logs\n- a.jsonl"
    index = read(path, step("CHECKPOINT", text, "SYSTEM"))
    assert index.headings[SESSION]["title"] == "Pump Repair"
    assert done(index) == ([("summary", progress)] if progress else [])


@pytest.mark.parametrize(("text", "ending"), [("No output", "error"), ("Out of quota", "limit")])
def test_an_error_is_the_ending_until_the_model_says_something(path, text, ending):
    index = read(path, step("ERROR_MESSAGE", text, "SYSTEM"), step("PLANNER_RESPONSE"))
    assert index.headings[SESSION] == {"ending": ending, "reason": text}


def test_odd_values_and_a_purge_do_no_harm(path):
    assert_any_field_may_hold_anything("antigravity", path, numbered(*WORK))
    assert len(turns_with_text_erased("antigravity", path, numbered(*WORK))) == 2
