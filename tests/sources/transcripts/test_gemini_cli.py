import json

import pytest

from support.readings import read_every_way

SNAPSHOT = "<scratchpad>Hm</scratchpad>\n<state_snapshot>Dug a hole.</state_snapshot>"


@pytest.fixture
def read(home):
    def read(*records):
        messages = [user("Dig"), *records]
        named = [{"id": str(number), **record} for number, record in enumerate(messages)]
        return read_every_way(home / "a.jsonl", "gemini_cli", [{"sessionId": "garden"}, *named])

    return read


def user(text):
    return {"type": "user", "content": [{"text": text}]}


def reply(content, *calls):
    return {"type": "gemini", "content": content, "toolCalls": list(calls)}


def call(number, tool, given, output=None, status="success", **fields):
    block = {"id": f"call_{number:020}", "name": tool, "args": given, "status": "scheduled"}
    if output is None:
        return block
    result = [{"functionResponse": {"response": {"output": output}}}]
    return {**block, "status": status, "result": result, **fields}


def shell(number, command, output=None, status="success"):
    wrapped = output and f"<untrusted_context>\n{output}\n</untrusted_context>"
    return call(number, "run_shell_command", {"command": command}, wrapped, status)


def todos(number, step, status):
    return call(number, "write_todos", {"todos": [{"description": step, "status": status}]}, "ok")


def test_a_commands_status_is_in_its_output(read):
    found = read(
        reply("", shell(1, "make")),
        reply("", shell(1, "make", "Output: Error: no rule\nExit Code: 2\nProcess Group PGID: 7")),
        reply("", shell(2, "cat log", "Output: Exit Code: 1\nfine\nProcess Group PGID: 8")),
        reply("", shell(3, "serve", "Command moved to background (PID: 9).")),
        reply("", shell(4, "sleep 9", "", "cancelled")),
        reply("", shell(5, "sleep 60")),
    )
    assert found.of("command", "outcome", "exit_status") == [
        ("make", "failed", 2),
        ("cat log", None, 0),
        ("serve", "background", None),
        ("sleep 9", "stopped", None),
        ("sleep 60", "running", None),
    ]
    assert found.texts("error") == ["Error: no rule"]


def test_what_a_hook_adds_to_a_result_is_neither_its_status_nor_its_error(read):
    result = "<untrusted_context>\nOutput: no rule\nExit Code: 2\n</untrusted_context>"
    added = f"{result}\n\n<hook_context>This error was met before</hook_context>"
    found = read(reply("", call(1, "run_shell_command", {"command": "make"}, added)))
    assert found.of("command", "outcome", "exit_status") == [("make", "failed", 2)]
    assert found.texts("error") == ["no rule"]


def test_resuming_a_killed_session_stops_its_command_and_adds_no_turn(read):
    error = {"id": shell(1, "")["id"], "response": {"error": "Operation interrupted."}}
    found = read(
        reply("", shell(1, "sleep 60")),
        {"type": "user", "content": [{"functionResponse": error}]},
        reply([{"text": "[The previous response was interrupted before it completed.]"}]),
    )
    assert found.of("command", "outcome") == [("sleep 60", "stopped")]
    assert (found.said, found.ending) == ([("Dig", "user")], ("cut", ""))


def test_edits_plans_and_claims_count_once_they_succeeded(read):
    made = call(1, "write_file", {"file_path": "a.py"}, "ok", resultDisplay={"isNewFile": True})
    first_plan = reply("", todos(3, "Dig", "in_progress"))
    found = read(
        reply("", made, call(2, "replace", {"file_path": "b.py"}, "not found", "error")),
        *(first_plan, reply("", todos(4, "Dig", "completed"))),
        reply("", call(5, "mcp_gardener_task", {"name": "dig", "status": "doing"}, "ok")),
        reply("", call(6, "mcp_gardener_task", {"name": "held", "status": "doing"}, "", "error")),
        {"$set": {"messages": [first_plan], "summary": "Digging"}},
    )
    assert (found.of("edit", "change"), found.texts("plan")) == ([("a.py", "made")], ["[x] Dig"])
    assert (found.heading["claimed"], found.heading["title"]) == (["dig"], "Digging")


def test_the_users_words_are_turns_and_a_machines_are_not(read):
    asked = {"questions": [{"question": "Which tree?"}]}
    feedback = "Plan rejected. User feedback: no pears\n\nThe plan is stored at: a.md"
    found = read(
        reply("", call(1, "ask_user", asked, json.dumps({"answers": {"0": "Plum"}}))),
        reply("", call(2, "exit_plan_mode", {}, feedback)),
        user("User steering update:\n<user_input>\nmind the well\n</user_input>\nRe-evaluate."),
        *map(user, ["Please continue.", "System: Potential loop detected.", "[System: Go on.]"]),
        user("I ran the following shell command:\n```sh\nls\n```\n\nThis produced: a"),
        user("Please continue. But slowly"),
    )
    assert found.said[1:] == [
        ("Plum", "answer"),
        ("no pears", "correction"),
        ("mind the well", "aside"),
        ("Please continue. But slowly", "user"),
    ]


@pytest.mark.parametrize("is_checkpoint", [True, False])
def test_a_compression_gives_its_summary_and_repeats_no_turn(read, is_checkpoint):
    thanks = reply([{"text": "Got it. Thanks for the additional context!"}])
    copy = [user(SNAPSHOT), thanks, user("Dig"), reply([{"text": "Dug."}])]
    patch = {"$patch": {"removeIds": ["0", "1"]}}
    records = [
        reply("Dug."),
        *([{"$set": {"messages": copy}}] if is_checkpoint else [*copy, patch]),
    ]
    found = read(*records)
    assert found.said == [("Dig", "user"), ("Dug.", "assistant")]
    assert (found.texts("summary"), found.ending) == (["Dug a hole."], ("finished", ""))
    assert read(*records, user("Dig")).said[2:] == [("Dig", "user")]


QUOTA, REFUSED = "[API Error: Your quota is used up.]", "[API Error: Refused]"


@pytest.mark.parametrize(
    ("records", "ending"),
    [
        ([], ("cut", "")),
        ([reply("Dug.")], ("finished", "")),
        ([reply("Looking"), reply("Looking", shell(1, "ls"))], ("cut", "")),
        (
            [reply("", call(1, "ask_user", {"questions": [{"question": "Why?"}]}))],
            ("asking", "Why?"),
        ),
        ([{"type": "info", "content": "Request cancelled."}], ("interrupted", "")),
        ([{"$rewindTo": "0"}, {"type": "error", "content": QUOTA}], ("limit", QUOTA)),
        ([{"type": "error", "content": REFUSED}], ("error", REFUSED)),
    ],
)
def test_the_last_message_gives_the_ending(read, records, ending):
    assert read(*records).ending == ending
