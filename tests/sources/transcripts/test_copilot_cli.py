import itertools

import pytest

from support.events import (
    assert_any_field_may_hold_anything,
    done,
    read_lines,
    said,
    turns_with_text_erased,
)
from support.transcripts import write

SESSION = "5e551011-0000-4000-8000-000000000001"
numbers = itertools.count()


def event(kind, **data):
    return {"type": kind, "id": f"{next(numbers):036}", "data": data}


def call(identifier, tool, **arguments):
    return event("tool.execution_start", toolCallId=identifier, toolName=tool, arguments=arguments)


def result(identifier, content):
    outcome = {"content": content}
    return event("tool.execution_complete", toolCallId=identifier, success=True, result=outcome)


def failure(identifier, code, message):
    error = {"code": code, "message": message}
    return event("tool.execution_complete", toolCallId=identifier, success=False, error=error)


CONTEXT = {"cwd": "/shed", "branch": "pump", "headCommit": "abc123"}
START = [
    event("session.start", sessionId=SESSION, context=CONTEXT),
    event("user.message", content="Mend the pump"),
]
PATCH = "*** Begin Patch\n*** Update File: old.py\n*** Move to: new.py\n@@\n+*** Add File: no\n"
WORK = [
    call("1", "update_todo", todos="- [x] Find the leak\n- [ ] Seal it"),
    result("1", "Updated"),
    call("2", "create", path="/shed/seal.py", file_text="contents"),
    result("2", "Created"),
    call("3", "edit", path="/shed/missing.py"),
    failure("3", "failure", "No such file"),
    call("4", "create", path=f"/home/demo/.copilot/session-state/{SESSION}/plan.md"),
    result("4", "Created"),
    event("tool.execution_start", toolCallId="5", toolName="apply_patch", arguments=PATCH),
    result("5", "Applied"),
    call("6", "bash", command="pytest -q", description="Run the tests"),
    result("6", "1 failed\n<shellId: 0 completed with exit code 1>"),
    call("7", "bash", command="cat log.txt"),
    result("7", "contents\n<shellId: 1 completed with exit code 0>"),
    event("session.compaction_complete", summaryContent="The seal is half made."),
]
DENIED = {"kind": "denied-interactively-by-user", "feedback": "No new dependencies"}
WORDS = [
    event("user.message", content="Mind the valve", delivery="steering"),
    call("8", "ask_user", question="Which glue?"),
    result("8", "User selected: Epoxy"),
    call("9", "bash", command="pip install glue"),
    event("permission.requested", permissionRequest={"intention": "Install glue"}),
    event("permission.completed", toolCallId="9", result=DENIED),
    failure("9", "rejected", "The user rejected this tool call: No new dependencies"),
    event("user.message", content="Keep going", isAutopilotContinuation=True),
    call("10", "task_complete", summary="The pump is sealed."),
    result("10", "The pump is sealed."),
    event("session.task_complete", summary="The pump is sealed.", success=True),
    event("session.shutdown", shutdownType="routine"),
]


@pytest.fixture
def path(home):
    return home / SESSION / "events.jsonl"


def read(path, *records, **options):
    return read_lines("copilot_cli", path, [*START, *records], **options)


def test_work_becomes_actions(path):
    assert done(read(path, *WORK)) == [
        ("plan", "[x] Find the leak\n[ ] Seal it"),
        ("edit", "/shed/seal.py", "made"),
        ("edit", "old.py", "deleted"),
        ("edit", "new.py", "made"),
        ("command", "pytest -q", 1, "failed"),
        ("error", "1 failed"),
        ("command", "cat log.txt", 0),
        ("summary", "The seal is half made."),
    ]


def test_the_users_words_and_the_closing_summary_are_turns(path):
    index = read(path, *WORDS)
    assert said(index) == [
        ("user", "Mend the pump"),
        ("aside", "Mind the valve"),
        ("answer", "Epoxy"),
        ("correction", "No new dependencies"),
        ("assistant", "The pump is sealed."),
    ]
    turns = list(index.turns.values())
    assert (turns[1].key, turns[2].details["question"]) == (WORDS[0]["id"], "Which glue?")
    assert done(index) == [("command", "pip install glue", "refused")]
    assert index.endings[2:8] == ["cut", "asking", "cut", "cut", "asking", "cut"]
    assert index.endings[-3:] == ["cut", "finished", "finished"]


def test_a_slow_command_gets_its_status_from_a_later_call(path):
    slow = [
        call("1", "bash", command="make test"),
        result("1", "<command with shellId: 4 is still running after 30 seconds>"),
    ]
    assert done(read(path, *slow)) == [("command", "make test", "background")]
    ended = result("2", "broken\n<shellId: 4 completed with exit code 2>")
    assert done(read(path, *slow, call("2", "read_bash", shellId="4"), ended)) == [
        ("command", "make test", 2, "failed"),
        ("error", "broken"),
    ]


def test_a_result_without_a_status_claims_none(path):
    index = read(path, call("1", "bash", command="make test"), result("1", "output"))
    assert done(index) == [("command", "make test")]


def test_a_plan_is_kept_with_the_users_verdict(path):
    asked = call("1", "exit_plan_mode", summary="Replace the seal")
    index = read(path, asked, result("1", "Plan approved! Exited plan mode."))
    assert (done(index), index.endings[2]) == ([("plan", "Replace the seal", True)], "asking")


@pytest.mark.parametrize(
    ("last", "ending", "reason"),
    [
        (event("assistant.message", content="Sealed."), "finished", ""),
        (event("assistant.message", content="Next.", toolRequests=[{}]), "cut", ""),
        (event("abort", reason="user_initiated"), "interrupted", ""),
        (event("session.error", errorType="rate_limit", message="Wait"), "limit", "Wait"),
        (event("session.error", errorType="query", message="No model"), "error", "No model"),
        (call("1", "ask_user", question="Which glue?"), "asking", "Which glue?"),
    ],
)
def test_the_heading_outlasts_the_shutdown(path, last, ending, reason):
    write(path.with_name("workspace.yaml"), b"cwd: /shed\nname: 'Pump: new seal'\n")
    heading = read(path, last, event("session.shutdown")).headings[SESSION]
    named = {"title": "Pump: new seal", "branch": "pump", "commit": "abc123"}
    assert heading == {**named, "ending": ending, "reason": reason}


def test_an_abort_stops_the_running_command(path):
    index = read(path, call("1", "bash", command="make test"), event("abort"))
    assert done(index) == [("command", "make test", "stopped")]


@pytest.mark.parametrize("included", [False, True])
def test_a_subagent_does_not_end_the_conversation(path, included):
    records = [call("1", "bash", command="make test"), event("assistant.message", content="Found.")]
    index = read(path, *({**r, "agentId": "a"} for r in records), include_sidechain=included)
    assert (len(index.actions), index.endings[-1]) == (int(included), "cut")


def test_a_claim_is_noted(path):
    claim = call("1", "gardener-task", name="seal", status="doing")
    claim["data"] |= {"mcpServerName": "gardener", "mcpToolName": "task"}
    assert read(path, claim).headings[SESSION]["claimed"] == ["seal"]


def test_odd_values_and_a_purge_do_no_harm(path):
    assert_any_field_may_hold_anything("copilot_cli", path, START + WORK + WORDS)
    assert len(turns_with_text_erased("copilot_cli", path, START + WORK + WORDS)) == 2
