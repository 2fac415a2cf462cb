import json

import pytest

from support.readings import read_every_way
from support.transcripts import jsonl, write

GIT = {"branch": "pears", "commit_hash": "abc123"}


def line(kind, **payload):
    return {"type": kind, "payload": payload}


def event(kind, **payload):
    return line("event_msg", type=kind, **payload)


def item(kind, **fields):
    return event("item_completed", item={"type": kind, **fields})


def call(number, tool, given):
    call_id = f"call_{number:020}"
    if isinstance(given, str):
        return line(
            "response_item", type="custom_tool_call", call_id=call_id, name=tool, input=given
        )
    arguments = json.dumps(given)
    return line(
        "response_item", type="function_call", call_id=call_id, name=tool, arguments=arguments
    )


def output(number, text):
    return line(
        "response_item", type="function_call_output", call_id=f"call_{number:020}", output=text
    )


def exited(number, status, text=""):
    return output(number, f"Chunk ID: 1\nProcess exited with code {status}\nOutput:\n{text}")


def ran(command, status, text="", id="exec-0000000000000001"):
    words = ["/bin/bash", "-lc", command]
    return item("CommandExecution", id=id, command=words, exit_code=status, aggregated_output=text)


def prompt(text):
    return event("user_message", message=text)


STARTED, COMPLETE = event("task_started"), event("task_complete")
ABORTED = event("turn_aborted", reason="interrupted")
SCRIPT = "const r = await tools.exec_command({cmd: 'make \\'all\\'', workdir: '/p'}); text(r)"
MAKE = "make 'all'"


@pytest.fixture
def read(home):
    def read(*records, is_paginated=False, session="garden"):
        records = [line("session_meta", id=session, git=GIT), STARTED, prompt("Dig"), *records]
        if is_paginated:
            records = [{"ordinal": number, **record} for number, record in enumerate(records)]
        return read_every_way(home / "sessions" / "rollout.jsonl", "codex", records)

    return read


def test_legacy_commands_end_in_their_output_or_a_later_one(read):
    old_output = json.dumps({"output": "no rule", "metadata": {"exit_code": 2}})
    found = read(
        *(call(1, "shell", {"command": ["zsh", "-lc", "make"]}), output(1, old_output)),
        *(
            call(2, "exec_command", {"cmd": "pytest"}),
            output(2, "Process running with session ID 7"),
        ),
        *(call(3, "exec_command", {"cmd": "rg pear"}), exited(3, 1)),
        *(call(4, "write_stdin", {"session_id": 7}), exited(4, 1, "1 failed")),
        *(call(5, "exec_command", {"cmd": "rm a"}), output(5, "exec command rejected by user")),
        *(
            call(6, "exec_command", {"cmd": "serve"}),
            output(6, "Process running with session ID 8"),
        ),
        COMPLETE,
    )
    assert found.of("command", "outcome", "exit_status") == [
        ("make", "failed", 2),
        ("pytest", "failed", 1),
        ("rg pear", None, 1),
        ("rm a", "refused", None),
        ("serve", "background", None),
    ]
    assert found.texts("error") == ["no rule", "1 failed"]


def test_a_command_with_an_item_and_an_output_is_there_once_with_its_legacy_keys(read):
    asked, returned = call(1, "exec_command", {"cmd": "make"}), exited(1, 2, "no rule")
    found = read(asked, ran("make", 2, "no rule"), returned, is_paginated=True)
    assert (len(found.actions), found.keys) == (2, read(asked, returned).keys)
    assert found.keys[1:] == read(asked, returned, session="fork").keys[1:]


@pytest.mark.parametrize(
    ("later", "outcome"),
    [
        ([], "running"),
        ([ran(MAKE, 0), output(1, "Script completed"), COMPLETE], None),
        ([output(1, "Script completed"), ran(MAKE, 2), COMPLETE], "failed"),
        ([output(1, "Script completed"), COMPLETE, ran(MAKE, 2)], "failed"),
        ([output(1, "aborted by user"), ABORTED, ran(MAKE, -1)], "stopped"),
        ([output(1, "Script failed")], "refused"),
        ([STARTED], "stopped"),
    ],
)
def test_a_scripts_command_is_there_once_from_its_start(read, later, outcome):
    found = read(call(1, "exec", SCRIPT), *later, is_paginated=True)
    assert found.of("command", "outcome") == [(MAKE, outcome)]


def test_a_script_gives_only_the_commands_and_steps_that_it_spells_out(read):
    script = """// cmd: "a comment"
        await tools.update_plan({plan: [{step: "Dig \\u00e9", status: "completed"},
                                        {"status": 'pending', "step": `Plant`}]});
        await tools.apply_patch("+ cmd: 'in a patch'");
        await tools.exec_command({cmd: `ls ${folder}`});
        tools.exec_command({cmd: "ls " + folder})"""
    found = read(call(1, "exec", script), ran("ls src", 0), output(1, "Script completed"))
    assert (found.texts("plan"), found.texts("command")) == (["[x] Dig é\n[ ] Plant"], ["ls src"])


PATCH = "*** Begin Patch\n*** Add File: a.py\n+x\n*** Update File: b.py\n*** Move to: c.py\n"
CHANGES = {"a.py": {"type": "add"}, "b.py": {"type": "update", "move_path": "c.py"}}
APPLIED = output(1, "Success. Updated the following files:")


@pytest.mark.parametrize(
    "records",
    [
        [call(1, "apply_patch", PATCH), APPLIED],
        [call(1, "shell", {"command": ["apply_patch", PATCH]}), APPLIED],
        [item("FileChange", id="1", status="completed", changes=CHANGES)],
    ],
)
def test_a_patch_that_applied_gives_edits_and_no_diff(read, records):
    failed = [call(2, "apply_patch", "*** Delete File: d.py"), output(2, "verification failed")]
    found = read(*records, *failed)
    assert found.of("edit", "change") == [("a.py", "made"), ("b.py", "deleted"), ("c.py", "made")]
    assert found.texts("command") == []


def test_plans_and_summaries_are_kept(read):
    found = read(
        call(1, "update_plan", {"plan": [{"step": "Dig", "status": "in_progress"}]}),
        *(output(1, "Plan updated"), item("Plan", text="Dig first."), COMPLETE),
        *(STARTED, prompt("Implement the plan."), line("compacted", message="")),
        line("compacted", message="Another language model started this. Its summary:\nDug."),
    )
    assert found.of("plan", "approved") == [("[>] Dig", None), ("Dig first.", True)]
    assert found.texts("summary") == ["Dug."]


def test_the_users_words_are_turns_and_a_machines_are_not(read):
    questions = [
        {"id": "t", "question": "Tree?"},
        {"id": "k", "question": "Key?", "isSecret": True},
    ]
    answers = {"t": {"answers": ["Pear", "user_note: an old one"]}, "k": {"answers": ["plum"]}}
    tag, wrapped = "send_user_message_question_reply", '[{"question": "Where?", "answer": "North"}]'
    found = read(
        prompt("mind the well"),
        call(1, "request_user_input", {"questions": questions}),
        *(output(1, json.dumps({"answers": answers})), prompt(f"<{tag}>{wrapped}</{tag}>")),
        *(STARTED, prompt("<heartbeat>\n<instructions>Look</instructions>\n</heartbeat>")),
        event("agent_message", message="<heartbeat><decision>no</decision></heartbeat>"),
        *(STARTED, prompt("<heartbeat> is in my log. Why?")),
    )
    assert found.said == [
        ("Dig", "user"),
        ("mind the well", "aside"),
        ("Pear\nan old one", "answer"),
        ("North", "answer"),
        ("<heartbeat> is in my log. Why?", "user"),
    ]


LIMIT = {"message": "Try later.", "codex_error_info": "usage_limit_exceeded"}


@pytest.mark.parametrize(
    ("records", "ending"),
    [
        ([event("agent_message", message="Looking")], ("cut", "")),
        ([COMPLETE], ("finished", "")),
        ([item("Plan", text="Dig first."), COMPLETE], ("asking", "")),
        (
            [call(1, "request_user_input", {"questions": [{"question": "Why?"}]})],
            ("asking", "Why?"),
        ),
        ([ABORTED, STARTED, line("compacted", message=""), COMPLETE], ("interrupted", "")),
        ([event("task_complete", error=LIMIT)], ("limit", "Try later.")),
        ([event("task_complete", error={"message": "Refused"})], ("error", "Refused")),
        ([event("error", message="Refused"), COMPLETE], ("error", "Refused")),
    ],
)
def test_the_last_turn_gives_the_ending(read, records, ending):
    assert read(*records).ending == ending


def test_the_heading_has_title_branch_commit_and_claims(read, home):
    def claim(name, status):
        given = {"name": name, "status": "doing"}
        return item("McpToolCall", server="gardener", tool="task", arguments=given, status=status)

    write(home / "session_index.jsonl", jsonl({"id": "garden", "thread_name": "Digging"}))
    heading = read(claim("dig", "completed"), claim("held", "failed")).heading
    found = [heading[key] for key in ("title", "branch", "commit", "claimed")]
    assert found == ["Digging", "pears", "abc123", ["dig"]]


def test_turns_keep_the_keys_of_release_1(read):
    found = read(call(1, "exec_command", {"cmd": "Dig"}), prompt("Dig"))
    assert found.keys[:2] == ["33c7e30fe0b6daf388349f66", "33c7e30fe0b6daf388349f66-1"]
