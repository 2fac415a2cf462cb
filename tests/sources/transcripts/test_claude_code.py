import json

import pytest

from gardener_mcp.policy.secrets import mask_observed_json
from support.readings import read_every_way
from support.transcripts import Index, append, claude, jsonl, write

REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
INTERRUPTED = "[Request interrupted by user for tool use]"
CLOSING = "\n\nIf you need specific details from before {}, read the full transcript at: /a.jsonl"


def numbered(records):
    return [{**record, "uuid": claude(number)["uuid"]} for number, record in enumerate(records)]


@pytest.fixture
def read(home):
    def read(*records, folder="orchard"):
        return read_every_way(home / folder / "a.jsonl", "claude_code", numbered(records))

    return read


def user(text, **fields):
    return claude(0, text, **fields)


def reply(text, stop_reason=None, **fields):
    record = claude(0, [{"type": "text", "text": text}], "assistant", **fields)
    record["message"]["stop_reason"] = stop_reason
    return record


def call(number, tool, **given):
    block = {"type": "tool_use", "id": f"toolu_{number:020}", "name": tool, "input": given}
    return claude(0, [block], "assistant")


def result(number, output="", is_error=False, **facts):
    block = {"tool_use_id": f"toolu_{number:020}", "type": "tool_result", "content": output}
    return claude(0, [{**block, "is_error": is_error}], toolUseResult=output if is_error else facts)


def rejection(number, words):
    return result(number, f"{REJECTED} To tell you how to proceed, the user said:\n{words}", True)


def queue(operation, content=None):
    record = {"type": "queue-operation", "operation": operation, "sessionId": "garden"}
    return record | ({"content": content} if content else {})


def slash(name, arguments):
    return user(f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>")


def test_a_command_has_its_purpose_its_status_and_its_error_but_no_other_output(read):
    found = read(
        *(call(1, "Bash", command="make", description="Build it"), call(2, "Bash", command="ls")),
        *(result(2, "a listing"), result(1, "Exit code 2\nno rule", True)),
        *(call(3, "Bash", command="diff a b"), result(3, returnCodeInterpretation="Files differ")),
        *(call(4, "Bash", command="rm a"), result(4, "<tool_use_error>No</tool_use_error>", True)),
        call(5, "Bash", command="sleep 60"),
    )
    assert found.of("command", "purpose", "outcome", "exit_status") == [
        ("make", "Build it", "failed", 2),
        ("ls", None, None, 0),
        ("diff a b", None, None, 1),
        ("rm a", None, "refused", None),
        ("sleep 60", None, "running", None),
    ]
    assert found.of("error", "command") == [("no rule", "make")]


def test_a_check_piped_into_tail_fails_until_it_passes(read):
    check = "pytest 2>&1 | tail -20"
    found = read(
        *(call(1, "Bash", command=check), result(1, "=== 3 failed, 9 passed in 1.2s ===")),
        *(call(2, "Bash", command=check), result(2, "=== 12 passed in 1.1s ===")),
    )
    assert found.of("command", "outcome") == [(check, "failed"), (check, None)]
    assert found.texts("error") == ["=== 3 failed, 9 passed in 1.2s ==="]


NOTICE = (
    "<task-notification>\n<task-id>b1</task-id>\n<status>failed</status>\n"
    '<summary>Background command "Build" failed with exit code 3</summary>\n</task-notification>'
)
WATCHED = {"task_id": "b1", "status": "completed", "exitCode": 3, "output": "no rule"}


@pytest.mark.parametrize(
    ("later", "outcome"),
    [
        ([], ("background", None)),
        ([queue("enqueue", NOTICE)], ("failed", 3)),
        ([user(NOTICE)], ("failed", 3)),
        ([call(2, "TaskOutput", task_id="b1"), result(2, task=WATCHED)], ("failed", 3)),
        ([call(2, "TaskStop", task_id="b1"), result(2)], ("stopped", None)),
    ],
)
def test_a_background_command_ends_later(read, later, outcome):
    found = read(call(1, "Bash", command="make"), result(1, backgroundTaskId="b1"), *later)
    assert found.of("command", "outcome", "exit_status") == [("make", *outcome)]
    assert found.turns == []


def test_only_edits_that_were_made_count_and_plan_files_do_not(read):
    found = read(
        *(call(1, "Write", file_path="/p/new.py"), result(1, type="create")),
        *(call(2, "Edit", file_path="/p/old.py"), result(2)),
        *(call(3, "Edit", file_path="/p/missed.py"), result(3, "String not found", True)),
        *(call(4, "Write", file_path=r"C:\Users\a\.claude\plans\x.md"), result(4)),
        call(5, "Edit", file_path="/p/unanswered.py"),
    )
    assert found.of("edit", "change") == [("/p/new.py", "made"), ("/p/old.py", "changed")]


def test_changes_to_steps_are_replayed_into_one_plan(read):
    found = read(
        *(call(1, "TaskCreate", subject="Dig a hole"), result(1, task={"id": "1"})),
        *(call(2, "TaskCreate", subject="Plant it"), result(2, "Task #2 created")),
        *(call(3, "TaskUpdate", taskId="1", status="completed"), result(3)),
        *(call(4, "TaskUpdate", taskId="2", subject="Plant a pear"), result(4)),
        *(call(5, "TaskUpdate", taskId="2", status="completed"), result(5, success=False)),
        *(call(6, "TodoWrite", todos=[{"content": "Rest", "status": "in_progress"}]), result(6)),
    )
    assert found.texts("plan") == ["[x] Dig a hole\n[ ] Plant a pear", "[>] Rest"]


def test_a_finished_plan_takes_further_steps_until_the_next_request(read):
    found = read(
        *(call(1, "TaskCreate", subject="Dig"), result(1, task={"id": "1"})),
        *(call(2, "TaskUpdate", taskId="1", status="completed"), result(2)),
        *(call(3, "TaskCreate", subject="Plant"), result(3, task={"id": "2"})),
        *(call(4, "TaskUpdate", taskId="2", status="completed"), result(4)),
        user("Now the fence"),
        *(call(5, "TaskCreate", subject="Paint"), result(5, task={"id": "3"})),
    )
    assert found.texts("plan") == ["[x] Dig\n[x] Plant", "[ ] Paint"]


@pytest.mark.parametrize(
    ("later", "approved", "ending"),
    [([], None, "asking"), ([result(1)], True, "cut"), ([rejection(1, "No")], False, "cut")],
)
def test_a_plan_put_to_the_user_says_what_they_decided(read, later, approved, ending):
    found = read(call(1, "ExitPlanMode", plan="Dig first."), *later)
    assert found.of("plan", "proposed", "approved") == [("Dig first.", True, approved)]
    assert found.heading["ending"] == ending


def test_an_opening_plan_keeps_its_key_and_loses_its_closing(read):
    plan = "Implement the following plan:\n\nDig first."
    found = read(user(plan + CLOSING.format("exiting plan mode")))
    assert (found.said, found.keys) == ([(plan, "plan")], [claude(0)["uuid"]])


def test_a_summary_is_kept_without_its_frame_and_so_is_a_reply_cut_by_esc(read):
    text = "This session is being continued from a previous one.\n\nAnalysis:\nHm\n\nSummary:\nDug."
    found = read(
        user(text + CLOSING.format("compaction"), isCompactSummary=True),
        *(reply("Next I wi"), user("[Request interrupted by user]")),
    )
    assert (found.texts("summary"), found.said) == (["Dug."], [("Next I wi", "assistant")])


def test_each_word_of_the_user_is_a_turn_once_in_its_place(read):
    choices = {"answers": {"Which tree?": "Pear"}, "annotations": {"Which tree?": {"notes": "Old"}}}
    found = read(
        slash("plan", "an orchard"),
        *(call(1, "Read", file_path="a"), rejection(1, "no new dependencies")),
        *(queue("enqueue", NOTICE), queue("enqueue", "mind the well"), queue("remove")),
        *(call(2, "AskUserQuestion"), result(2, "You were told: Pear", **choices)),
        *(queue("enqueue", "taken back"), queue("popAll", "taken back"), queue("remove")),
        *(queue("enqueue", "then rest"), reply("Planted."), queue("dequeue"), user("then rest")),
        *(queue("remove"), reply("Resting.")),
    )
    assert found.said == [
        ("an orchard", "user"),
        ("no new dependencies", "correction"),
        ("mind the well", "aside"),
        ("Pear\nOld", "answer"),
        ("Planted.", "assistant"),
        ("then rest", "user"),
        ("Resting.", "assistant"),
    ]
    assert found.turns[3].details["question"] == "Which tree?"


def test_a_queued_prompt_with_an_attachment_has_that_ones_key(read):
    attached = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "more"}}
    found = read(queue("enqueue", "more"), queue("remove"), attached, reply("Yes"))
    assert found.said == [("more", "aside"), ("Yes", "assistant")]
    assert found.keys[0] == claude(2)["uuid"]


def test_masking_the_state_between_scans_changes_no_key(home):
    first = [call(1, "Bash", command="make"), result(1, backgroundTaskId="b1")]
    first += [queue("enqueue", "use password=plum-tree-42"), queue("remove")]
    records = numbered([*first, user(NOTICE), reply("Yes")])
    path = write(home / "a.jsonl", jsonl(*records[:4]))
    index = Index().refresh(path)
    position = json.loads(index.positions[path])
    for key in ("calls", "queue"):
        position["state"][key] = mask_observed_json(position["state"][key])[0]
    index.positions[path] = json.dumps(position)
    append(path, jsonl(*records[4:]))
    whole = Index().refresh(path)
    assert list(index.refresh(path).turns) == list(whole.turns)
    assert index.actions == whole.actions


@pytest.mark.parametrize(
    "record",
    [
        user("UserPromptSubmit says: remember the rules"),
        user("SessionStart:startup hook success: hello"),
        user("Stop hook feedback:\nGo on"),
        user('<cross-session-message from="b">hello</cross-session-message>'),
        user("Go on", rowSource="harness"),
        slash("model", "opus"),
        slash("goal", "clear"),
        rejection(1, "The user wants to clarify these questions."),
        result(1, "Exit code 1\nthe user said:\nhello", True),
    ],
)
def test_what_a_machine_wrote_is_no_turn(read, record):
    assert read(record).turns == []


def test_what_only_looks_like_a_machines_words_is_kept(read):
    texts = ["Marta says: plant pears", "Why does 'Hello memory agent' show up?"]
    assert read(*map(user, texts)).said == [(text, "user") for text in texts]


def test_what_a_program_around_the_client_adds_is_not_the_users(read):
    conductor = "<system_instruction>\nYou work in a workspace.\n</system_instruction>\n\nFix it"
    sent = [
        "<ci-monitor-event>Two checks failed.</ci-monitor-event>",
        "<create-pr-command>\n## Overview\n\nOpen a pull request.\n</create-pr-command>",
        "<review-comment-event>Somebody asks for a test.</review-comment-event>",
    ]
    typed = [
        "Why does <ci-monitor-event>this</ci-monitor-event> show up?",
        "<user_request>Plant pears</user_request>",
        "<calendar-event>Lunch</calendar-event>",
    ]
    said = read(*map(user, [conductor, *sent, *typed])).said
    assert said == [(text, "user") for text in ["Fix it", *typed]]


def test_claude_mems_observer_sessions_are_left_out_whole(read):
    work = [reply("Noted."), call(1, "Bash", command="ls")]
    assert read(user("Watch"), *work, folder="-home-a--claude-mem-observer-sessions").keys == []
    assert read(user("Hello memory agent, you observe."), *work).keys == []


def api_error(text, error):
    return reply(text, isApiErrorMessage=True, error=error)


@pytest.mark.parametrize(
    ("records", "ending"),
    [
        ([reply("Done", "end_turn"), slash("exit", "")], ("finished", "")),
        ([reply("Done")], ("finished", "")),
        ([reply("Looking", "tool_use")], ("cut", "")),
        ([reply("Looking"), call(1, "Read"), result(1, "a file")], ("cut", "")),
        ([reply("Done"), user("More")], ("cut", "")),
        ([call(1, "AskUserQuestion", questions=[{"question": "Why?"}])], ("asking", "Why?")),
        ([call(1, "Bash"), result(1, REJECTED, True), user(INTERRUPTED)], ("interrupted", "")),
        ([api_error("It resets at 7pm", "rate_limit")], ("limit", "It resets at 7pm")),
        ([api_error("API Error: 529", "unknown")], ("error", "API Error: 529")),
        ([api_error("API Error: 529", "unknown"), user("Again")], ("cut", "")),
    ],
)
def test_the_last_message_gives_the_ending(read, records, ending):
    assert read(user("Dig"), *records).ending == ending


def test_the_heading_has_the_best_title_and_the_latest_branch(read):
    def line(kind, **fields):
        return {"type": kind, "sessionId": "garden", **fields}

    start = [user("Dig", gitBranch="main"), reply("Dug", gitBranch="pears")]
    foreign = line("summary", summary="Another", leafUuid="elsewhere")
    own = line("summary", summary="Digging", leafUuid=claude(1)["uuid"])
    assert read(*start, own, foreign).heading["title"] == "Digging"
    named = read(*start, line("custom-title", customTitle="Mine"), line("ai-title", aiTitle="Its"))
    assert (named.heading["title"], named.heading["branch"]) == ("Mine", "pears")


@pytest.mark.parametrize("ours", ["mcp__gardener__task", "mcp__plugin_gardener_gardener__task"])
def test_only_a_claim_that_succeeded_at_our_own_tool_counts(read, ours):
    found = read(
        *(call(1, ours, name="dig", status="doing"), result(1)),
        *(call(2, ours, name="held", status="doing"), result(2, "It is held", True)),
        *(call(3, ours, name="new", status="open"), result(3)),
        *(call(4, "mcp__other__task", name="theirs", status="doing"), result(4)),
        *(call(5, ours, name="taken", take_over=True), result(5)),
    )
    assert (found.heading["claimed"], found.actions) == (["dig", "taken"], [])


def test_a_forks_copy_has_the_same_keys(read):
    records = [call(1, "Bash", command="make"), result(1, "Exit code 1\nno", True)]
    records += [call(2, "Edit", file_path="a"), result(2), call(3, "Read"), rejection(3, "Stop")]
    assert (
        read(*({**record, "sessionId": "fork"} for record in records)).keys == read(*records).keys
    )


def test_lines_without_ids_keep_the_keys_of_release_1_beside_new_turns(home):
    records = [
        {**record, "uuid": None} for record in (user("yes"), slash("plan", "yes"), user("yes"))
    ]
    first, _, second = read_every_way(home / "a.jsonl", "claude_code", records).keys
    assert (first, second) == ("f76ede7fabfa08f7788e72e7", "f76ede7fabfa08f7788e72e7-1")


@pytest.mark.parametrize("odd", [None, 7, ["a"], {"a": 1}])
def test_a_value_of_an_unusual_type_costs_its_line_nothing_else(read, odd):
    answer = reply("Dig here.") | {"gitBranch": odd, "attachment": odd, "summary": odd}
    answer["message"]["content"] += [odd, {"type": "text", "text": odd}, "And there."]
    ended = result(1) | {"toolUseResult": odd, "cwd": odd}
    found = read(user("Where?", cwd=odd), call(1, "Bash", command="make"), ended, answer)
    assert found.said == [("Where?", "user"), ("Dig here.\n\nAnd there.", "assistant")]
    assert found.of("command", "exit_status") == [("make", 0)]


@pytest.mark.parametrize("output", ["short", "long " * 1000])
def test_a_result_is_judged_alike_at_any_length(read, output):
    found = read(
        *(call(1, "Read", file_path="a.py"), call(2, "Bash", command="make")),
        *(result(1, output), result(2, output)),
        *(call(3, "Read", file_path="b.py"), rejection(3, f"Not {output}that")),
    )
    assert found.of("command", "exit_status") == [("make", 0)]
    assert found.said == [(f"Not {output}that", "correction")]
