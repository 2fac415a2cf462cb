import json

import pytest

from support.events import (
    assert_any_field_may_hold_anything,
    done,
    read_lines,
    read_whole_and_cut,
    turns_with_text_erased,
)
from support.transcripts import Index, jsonl, run_sql, write

PROMPT = {"role": "user", "message": {"content": "<user_query>Mend the pump</user_query>"}}
REPLY = {"role": "assistant", "message": {"content": "Sealed."}}


def call(tool, arguments=None, **named):
    block = {"type": "tool_use", "name": tool, "input": arguments or named}
    return {"role": "assistant", "message": {"content": [block]}}


def todo(identifier, status, content=""):
    return {"id": identifier, "status": status, "content": content}


WORK = [
    call("TodoWrite", todos=[todo("a", "completed", "Find it"), todo("b", "pending", "Seal it")]),
    call("Read", path="pump.py"),
    call("Write", path="seal.py", contents="contents"),
    call("StrReplace", path="pump.py"),
    call("ApplyPatch", "*** Begin Patch\n*** Delete File: tape.py\n"),
    call("Shell", command="pytest -q"),
    call("Shell", command="pytest -q"),
    call("TodoWrite", merge=True, todos=[todo("b", "in_progress")]),
    call("CreatePlan", plan="Replace the valve"),
]


def test_calls_become_actions_without_a_status(home):
    index = read_lines("cursor", home / "chat.jsonl", [PROMPT, *WORK, REPLY])
    assert done(index) == [
        ("plan", "[x] Find it\n[>] Seal it"),
        ("edit", "seal.py", "made"),
        ("edit", "pump.py", "changed"),
        ("edit", "tape.py", "deleted"),
        ("command", "pytest -q"),
        ("command", "pytest -q"),
        ("plan", "Replace the valve"),
    ]
    assert index.endings[-2:] == ["cut", "finished"]
    without_calls = read_lines("cursor", home / "chat.jsonl", [PROMPT, REPLY])
    assert list(index.turns) == list(without_calls.turns)


def test_a_list_of_other_steps_is_a_new_plan(home):
    records = [PROMPT, WORK[0], call("TodoWrite", todos=[todo("c", "pending", "Paint it")])]
    index = read_lines("cursor", home / "chat.jsonl", records)
    assert done(index) == [("plan", "[x] Find it\n[ ] Seal it"), ("plan", "[ ] Paint it")]


@pytest.mark.parametrize(
    ("status", "error", "ending"),
    [("success", "", "finished"), ("aborted", "", "interrupted"), ("error", "No model", "error")],
)
def test_the_end_of_a_turn_is_the_ending(home, status, error, ending):
    records = [PROMPT, WORK[1], {"type": "turn_ended", "status": status, "error": error}]
    index = read_lines("cursor", home / "chat.jsonl", records)
    assert index.headings == {"chat": {"ending": ending, "reason": error}}


def test_odd_values_and_a_purge_do_no_harm(home):
    records = [PROMPT, *WORK, REPLY]
    assert_any_field_may_hold_anything("cursor", home / "chat.jsonl", records)
    assert len(turns_with_text_erased("cursor", home / "chat.jsonl", records)) == 2


def save(database, key, **value):
    run_sql(database, "INSERT INTO cursorDiskKV VALUES (?, ?)", (key, json.dumps(value)))


def save_call(database, bubble, tool, status, result=None, **params):
    stored = {"name": tool, "status": status, "params": json.dumps(params)}
    stored["result"] = json.dumps(result)
    save(database, f"bubbleId:chat:{bubble}", type=2, toolFormerData=stored)


@pytest.fixture
def database(home):
    path = home / "state.vscdb"
    run_sql(path, "CREATE TABLE cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
    save(path, "composerData:chat", name="Pump")
    save(path, "bubbleId:chat:0", type=1, text="Mend the pump")
    return path


def test_the_database_has_results_and_a_title(database):
    save_call(database, 1, "edit_file_v2", "completed", relativeWorkspacePath="pump.py")
    save_call(database, 2, "edit_file_v2", "cancelled", relativeWorkspacePath="valve.py")
    save_call(database, 3, "run_terminal_cmd", "completed", {"output": "a"}, command="ls")
    save_call(database, 4, "run_terminal_cmd", "completed", {"rejected": True}, command="rm a")
    index = read_whole_and_cut("cursor", database)
    assert done(index) == [
        ("edit", "pump.py", "changed"),
        ("command", "ls", 0),
        ("command", "rm a", "refused"),
    ]
    assert index.headings == {"chat": {"title": "Pump"}}


def test_a_command_is_updated_by_its_row_and_not_by_its_transcript(database, home):
    save_call(database, 1, "run_terminal_command_v2", "loading", command="pytest -q")
    index = Index("cursor").refresh(database)
    assert done(index) == [("command", "pytest -q", "running")]
    result = {"exitCode": 1, "output": "1 failed"}
    save_call(database, 1, "run_terminal_command_v2", "completed", result, command="pytest -q")
    transcript = write(home / "chat.jsonl", jsonl(PROMPT, call("Shell", command="pytest -q")))
    index.refresh(database).refresh(transcript)
    assert done(index) == [("command", "pytest -q", 1, "failed"), ("error", "1 failed")]
