import json

import pytest

from support.events import ODD_VALUES, done, mutations, read_whole_and_cut, said
from support.transcripts import Index, run_sql, write

V1 = """
    CREATE TABLE session (id, parent_id, directory, title);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, time_updated, data);
    INSERT INTO session VALUES ('a', NULL, '/shed', 'Pump'),
        ('b', NULL, '/pond', 'New session - 2026-06-02T09:00:00.000Z')"""
V2 = """
    CREATE TABLE session_v2 AS SELECT * FROM session;
    CREATE TABLE session_message (id, session_id, type, time_created, time_updated, data)"""
REJECTED = "The user rejected permission to use this specific tool call"
MINUTE = 60_000


def text(words, **flags):
    return {"type": "text", "text": words, **flags}


def tool(name, arguments, status="completed", **state):
    return {"type": "tool", "tool": name, "state": {"status": status, "input": arguments, **state}}


def todos(**statuses):
    return tool("todowrite", {"todos": [{"content": c, "status": s} for c, s in statuses.items()]})


def finish(reason):
    return {"type": "step-finish", "reason": reason}


def save_parts(path, number, minute, *parts):
    rows = [
        (f"{number}.{n:03}", f"m{number}", minute * MINUTE, json.dumps(part))
        for n, part in enumerate(parts)
    ]
    run_sql(
        path, "REPLACE INTO part VALUES " + ", ".join(["(?, ?, ?, ?)"] * len(rows)), sum(rows, ())
    )


def save(path, number, *parts, session="a", role="assistant", **fields):
    row = (f"m{number}", session, number * MINUTE, json.dumps({"role": role, **fields}))
    run_sql(path, "INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)", row)
    save_parts(path, number, number, *parts)


@pytest.fixture
def path(home):
    run_sql(home / "opencode.db", V1)
    save(home / "opencode.db", 1, text("Mend the pump"), role="user")
    return home / "opencode.db"


FAILING = tool("bash", {"command": "pytest -q"}, output="1 failed", metadata={"exit": 1})
ASKING = {"questions": [{"question": "Which glue?"}]}
WORK = [
    todos(Find="completed", Seal="in_progress"),
    text("Looking."),
    tool("write", {"filePath": "seal.py"}, metadata={"exists": False}),
    tool("write", {"filePath": "pump.py"}, metadata={"exists": True}),
    tool("edit", {"filePath": "missing.py"}, "error", error="No such file"),
    tool("apply_patch", {"patchText": "*** Begin Patch\n*** Delete File: tape.py"}),
    FAILING,
    tool("question", ASKING, metadata={"answers": [["Epoxy", "Resin"]]}),
    tool(
        "bash",
        {"command": "pip install glue"},
        "error",
        error=f"{REJECTED} with the following feedback: No",
    ),
    tool(
        "bash", {"command": "sleep 9"}, output="User aborted the command", metadata={"exit": None}
    ),
]


def test_parts_become_events_in_their_order(path):
    save(path, 2, *WORK)
    save(path, 3, {"type": "compaction"}, text("Go on", synthetic=True), role="user")
    save(path, 4, text("The seal is half made."), summary=True)
    index = read_whole_and_cut("opencode", path)
    assert done(index) == [
        ("plan", "[x] Find\n[>] Seal"),
        ("edit", "seal.py", "made"),
        ("edit", "pump.py", "changed"),
        ("edit", "tape.py", "deleted"),
        ("command", "pytest -q", 1, "failed"),
        ("error", "1 failed"),
        ("command", "pip install glue", "refused"),
        ("command", "sleep 9", "stopped"),
        ("summary", "The seal is half made."),
    ]
    assert said(index)[1:] == [
        ("assistant", "Looking."),
        ("answer", "Epoxy, Resin"),
        ("correction", "No"),
    ]
    assert [event.role for event in index.latest[:4]] == ["user", "action", "assistant", "action"]


def test_a_part_that_was_running_updates_its_action(path):
    save(path, 2, tool("bash", {"command": "pytest -q"}, "running"))
    index = Index("opencode").refresh(path)
    assert done(index) == [("command", "pytest -q", "running")]
    save_parts(path, 2, 9, FAILING)
    assert done(index.refresh(path)) == [
        ("command", "pytest -q", 1, "failed"),
        ("error", "1 failed"),
    ]


def test_a_change_to_an_old_message_brings_back_no_old_plan_or_ending(path):
    save(path, 2, todos(Seal="pending"), finish("tool-calls"))
    save(path, 3, todos(Seal="completed"), finish("stop"))
    save(path, 4, todos(Seal="cancelled"), session="b")
    index = Index("opencode").refresh(path)
    save_parts(path, 2, 9, todos(Seal="pending"))
    assert done(index.refresh(path)) == [("plan", "[x] Seal"), ("plan", "[-] Seal")]
    assert index.headings == {
        "a": {"title": "Pump", "ending": "finished", "reason": ""},
        "b": {"ending": "cut", "reason": ""},
    }


@pytest.mark.parametrize(
    ("part", "error", "ending", "reason"),
    [
        (finish("stop"), None, "finished", ""),
        (finish("tool-calls"), None, "cut", ""),
        (text("Half"), None, "cut", ""),
        (tool("question", ASKING, "running"), None, "asking", "Which glue?"),
        (tool("edit", {}, "error", error=f"{REJECTED}."), None, "interrupted", ""),
        (text("Half"), {"name": "MessageAbortedError"}, "interrupted", ""),
        (text(""), {"data": {"statusCode": 429, "message": "Wait"}}, "limit", "Wait"),
        (text(""), {"data": {"message": "No model"}}, "error", "No model"),
    ],
)
def test_the_last_message_gives_the_ending(path, part, error, ending, reason):
    save(path, 2, part, error=error)
    heading = read_whole_and_cut("opencode", path).headings["a"]
    assert (heading["ending"], heading["reason"]) == (ending, reason)


def test_the_tables_that_an_upgrade_left_do_not_decide_the_ending(path):
    run_sql(path, V2)
    state = {"status": "completed", "input": {"command": "ls"}, "metadata": {"exit": 0}}
    reply = {"content": [{"type": "tool", "name": "shell", "state": state}], "finish": "stop"}
    insert = "INSERT INTO session_message VALUES (?1, ?2, 'assistant', ?3, ?3, ?4)"
    run_sql(path, insert, ("m2", "a", 2 * MINUTE, json.dumps(reply)))
    run_sql(path, insert, ("m3", "b", 3 * MINUTE, "{}"))
    index = Index("opencode").refresh(path).refresh(path)
    assert (done(index), index.headings["a"]["ending"]) == ([("command", "ls", 0)], "finished")


def test_the_older_files_have_actions_and_a_title(home):
    files = {
        "session/prj/ses_a.json": {"title": "Pump"},
        "part/msg_a/prt_1.json": FAILING,
        "message/ses_a/msg_a.json": {"id": "msg_a", "sessionID": "ses_a", "role": "assistant"},
    }
    paths = [write(home / name, json.dumps(v, indent=2).encode()) for name, v in files.items()]
    index = read_whole_and_cut("opencode", paths[-1])
    assert done(index) == [("command", "pytest -q", 1, "failed"), ("error", "1 failed")]
    assert index.headings == {"ses_a": {"title": "Pump"}}


def test_any_field_of_a_part_may_hold_anything(path):
    save(path, 2, *(odd for part in WORK for value in ODD_VALUES for odd in mutations(part, value)))
    index = Index("opencode").refresh(path)
    assert index.actions
    assert all(event.text and isinstance(event.text, str) for event in index.latest)
