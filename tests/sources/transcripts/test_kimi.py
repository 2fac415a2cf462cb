import json

import pytest

from gardener_mcp.sources.transcripts.keys import digest
from support.events import (
    assert_any_field_may_hold_anything,
    done,
    read_lines,
    said,
    turns_with_text_erased,
)
from support.transcripts import write

SESSION = "session_5e551011-0000-4000-8000-000000000001"


def loop(kind, **fields):
    return {"type": "context.append_loop_event", "event": {"type": kind, **fields}}


def call(tool, display=None, **arguments):
    return loop("tool.call", toolCallId=f"{tool}_0", name=tool, args=arguments, display=display)


def result(tool, output, failed=False):
    return loop("tool.result", toolCallId=f"{tool}_0", result={"output": output, "isError": failed})


def prompt(text, **origin):
    message = {"role": "user", "content": text, "origin": {"kind": "user", **origin}}
    return {"type": "context.append_message", "message": message}


def steer(text, kind="user"):
    return {
        "type": "turn.steer",
        "input": [{"type": "text", "text": text}],
        "origin": {"kind": kind},
    }


def approval(tool, **response):
    kind = "permission.record_approval_result"
    return {"type": kind, "toolCallId": f"{tool}_0", "action": "Asking", "result": response}


def timed(records):
    return [{**record, "time": 1_790_000_000 + second} for second, record in enumerate(records)]


STEP, PROMPTED = loop("step.begin"), {"type": "turn.prompt"}
TODOS = [{"title": "Find the leak", "status": "done"}, {"title": "Seal it", "status": "pending"}]
WORK = [
    STEP,
    call("TodoList", todos=TODOS),
    result("TodoList", "Updated"),
    call("Write", path=f"/home/demo/.kimi-code/sessions/wd/{SESSION}/agents/main/plans/a.md"),
    result("Write", "Wrote"),
    call("Edit", path="pump.py"),
    result("Edit", "Replaced"),
    call("Bash", command="pytest -q"),
    result("Bash", "1 failed\nCommand failed with exit code: 1.", failed=True),
    STEP,
    call("Edit", path="missing.py"),
    result("Edit", "No such file", failed=True),
    call("Bash", command="pytest -q"),
    result("Bash", "1 passed"),
    STEP,
    call("Bash", command="npm start", run_in_background=True),
    result("Bash", "task_id: 1"),
    {"type": "context.apply_compaction", "summary": "The seal is half made."},
]
WORDS = [
    STEP,
    steer("Mind the valve"),
    steer("A job has ended", kind="background_task"),
    call("AskUserQuestion", questions=[{"question": "Which glue?"}]),
    result("AskUserQuestion", json.dumps({"answers": {"Which glue?": "Epoxy"}})),
    prompt("Mind the valve"),
    approval("Bash", decision="rejected", feedback="No new dependencies"),
    call("Bash", command="pip install glue"),
    result("Bash", 'Tool "Bash" was not run. Reason: No new dependencies', failed=True),
    approval("Edit", decision="approved"),
    approval("ExitPlanMode", decision="approved", selectedLabel="The cheap way"),
    call("ExitPlanMode", display={"plan": "Replace the seal"}),
    result("ExitPlanMode", "Exited plan mode."),
    prompt("body", kind="skill_activation", trigger="user-slash", skillName="fix", skillArgs="tap"),
    prompt("body", kind="skill_activation", trigger="model-tool", skillName="fix", skillArgs="tub"),
]


@pytest.fixture
def path(home):
    return home / "sessions/wd" / SESSION / "agents/main/wire.jsonl"


def read(path, *records, **options):
    return read_lines("kimi", path, timed([prompt("Mend the pump"), *records]), **options)


def test_work_becomes_actions_though_call_ids_repeat(path):
    assert done(read(path, *WORK)) == [
        ("plan", "[x] Find the leak\n[ ] Seal it"),
        ("edit", "pump.py", "changed"),
        ("command", "pytest -q", 1, "failed"),
        ("error", "1 failed"),
        ("command", "pytest -q", 0),
        ("command", "npm start", "background"),
        ("summary", "The seal is half made."),
    ]


def test_a_fork_repeats_no_action_but_has_its_own_plan(path, home):
    original = read(path, *WORK[:3], *WORK[5:])
    fork = read(home / "sessions/wd/fork/agents/main/wire.jsonl", *WORK[:3], *WORK[5:])
    new = [action for key, action in fork.actions.items() if key not in original.actions]
    assert [action.details["kind"] for action in new] == ["plan"]


def test_steering_and_choices_are_turns(path):
    index = read(path, *WORDS)
    assert said(index)[1:] == [
        ("answer", "Epoxy"),
        ("aside", "Mind the valve"),
        ("correction", "No new dependencies"),
        ("answer", "The cheap way"),
        ("user", "/fix tap"),
    ]
    assert done(index) == [
        ("command", "pip install glue", "refused"),
        ("plan", "Replace the seal", True),
    ]
    assert index.endings[3:6] == ["cut", "asking", "cut"]
    steered = list(index.turns.values())[2]
    assert (steered.key, steered.line) == (digest(steered.time, "user", "Mind the valve"), 7)


@pytest.mark.parametrize("delivery", [[], [prompt("Stop")]])
def test_steering_is_there_once_whether_or_not_the_model_got_it(path, delivery):
    later = [PROMPTED, prompt("Go on"), *delivery, STEP, loop("step.end"), loop("step.end")]
    index = read(path, steer("Stop"), {"type": "turn.cancel"}, *later)
    assert said(index)[1:] == [("user", "Go on"), ("aside", "Stop")]


def ended(reason, **error):
    return {"type": "turn.ended", "reason": reason, "error": error}


@pytest.mark.parametrize(
    ("last", "ending", "reason"),
    [
        ([loop("step.end", finishReason="tool_use")], "cut", ""),
        ([loop("step.end", finishReason="end_turn"), {"type": "turn.cancel"}], "finished", ""),
        ([{"type": "turn.cancel"}, result("Bash", "Interrupted", True)], "interrupted", ""),
        ([ended("completed")], "finished", ""),
        ([ended("failed", code="provider.rate_limit", message="Wait")], "limit", "Wait"),
        ([ended("failed", message="No model")], "error", "No model"),
    ],
)
def test_the_heading(path, last, ending, reason):
    write(path.parents[2] / "state.json", b'{"title": "Pump"}')
    heading = read(path, STEP, *last).headings[SESSION]
    assert heading == {"title": "Pump", "ending": ending, "reason": reason}


def test_a_subagent_does_not_end_the_conversation(path):
    index = read(path.parents[1] / "agent-0/wire.jsonl", ended("completed"), include_sidechain=True)
    assert (index.texts, index.headings) == (["Mend the pump"], {})


def test_kimi_cli_has_the_same_under_other_names(home):
    shell = {"name": "Shell", "arguments": json.dumps({"command": "pytest -q"})}
    failed = {
        "is_error": True,
        "output": "1 failed",
        "message": "Command failed with exit code: 1.",
    }
    payloads = {
        "TurnBegin": {"user_input": "Mend the pump"},
        "StepBegin": {},
        "ToolCall": {"id": "1", "function": shell},
        "ToolResult": {"tool_call_id": "1", "return_value": failed},
        "SteerInput": {"user_input": "Mind the valve"},
        "TurnEnd": {},
    }
    records = timed({"message": {"type": kind, "payload": p}} for kind, p in payloads.items())
    index = read_lines("kimi", home / "old/wire.jsonl", records)
    assert said(index) == [("user", "Mend the pump"), ("aside", "Mind the valve")]
    assert done(index) == [("command", "pytest -q", 1, "failed"), ("error", "1 failed")]
    assert index.endings[-2:] == ["cut", "finished"]


def test_odd_values_and_a_purge_do_no_harm(path):
    records = timed([*WORK, *WORDS, steer("Stop"), PROMPTED, loop("step.end")])
    assert_any_field_may_hold_anything("kimi", path, records)
    assert len(turns_with_text_erased("kimi", path, records)) == 1
