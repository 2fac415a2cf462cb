"""What the sample files do not show."""

import json
import re
from pathlib import Path

import pytest

from gardener_mcp.sources.transcripts import is_superseded
from gardener_mcp.sources.transcripts.file_scan import FileScan
from gardener_mcp.sources.transcripts.values import as_stamp
from support.systems import needs_links
from support.transcripts import Index, claude, jsonl, write


def read(home, format, *files, **options):
    index = Index(format, **options)
    for number, records in enumerate(files):
        index.refresh(write(home / f"{number}.jsonl", jsonl(*records)))
    return index


def event(kind, **payload):
    return {"type": "event_msg", "payload": {"type": kind, **payload}}


def item(role, *texts):
    content = [{"type": "input_text", "text": text} for text in texts]
    return {
        "type": "response_item",
        "payload": {"type": "message", "role": role, "content": content},
    }


def header(session):
    return {"type": "session_meta", "payload": {"id": session}}


@pytest.mark.parametrize(
    "value",
    [
        1.8e9,
        1_800_000_000_000,
        18 * 10**17,
        "1800000000",
        "2027-01-15T09:00:00+01:00",
        "2027-01-15 08:00",
    ],
)
def test_times_are_understood_in_any_usual_form(value):
    assert as_stamp(value) == "2027-01-15T08:00:00.000Z"


def test_claude_text_beside_a_tool_block_or_about_one_is_kept(home):
    tool = {"type": "tool_use", "name": "Read"}
    beside = claude(1, [tool, {"type": "text", "text": "beside"}], "assistant")
    texts = ['what is {"type":"tool_use"}?', "Why <system-reminder>x</system-reminder> here?"]
    index = read(home, "claude_code", [beside, claude(2, texts[0]), claude(3, texts[1])])
    assert index.texts == ["beside", *texts]


def test_claude_sdk_forks_and_prompts_without_ids_are_there_once(home):
    queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "more"}}
    queued["timestamp"] = "2026-01-01T00:00:00Z"
    forked = claude(9, "turn 1", forkedFrom={"messageUuid": claude(1)["uuid"]})
    index = read(home, "claude_code", [claude(1), queued], [forked, {**queued, "sessionId": "b"}])
    assert index.texts == ["turn 1", "more"]


def test_claude_lines_with_counters_for_ids_do_not_replace_each_other(home):
    index = read(home, "claude_code", [claude(1, uuid="1")], [claude(2, uuid="1")])
    assert index.texts == ["turn 1", "turn 2"]


def test_codex_rollouts_with_only_model_items_are_read(home):
    context = item("user", "<some_new_context>x</some_new_context>", "<image name=[Image #1]>")
    records = [header("a"), context, item("user", "<b>yes</b>"), item("assistant", "done")]
    assert read(home, "codex", records + records[2:]).texts == ["<b>yes</b>", "done"] * 2


def test_codex_equal_prompts_in_two_sessions_are_both_kept(home):
    turn = [event("task_started", turn_id="0"), event("user_message", message="yes")]
    assert read(home, "codex", [header("a"), *turn], [header("b"), *turn]).texts == ["yes", "yes"]


@pytest.mark.parametrize(("old_id", "new_id"), [("7" * 36, "7" * 36), (None, "rollout-1")])
def test_codex_migration_keeps_keys(home, old_id, new_id):
    said = {"type": "UserMessage", "id": "item-1", "content": [{"type": "text", "text": "yes"}]}
    legacy = [event("task_started", turn_id=old_id), event("user_message", message="yes")]
    paginated = [event("task_started", turn_id=new_id), event("item_completed", item=said)]
    assert read(home, "codex", [header("a"), *legacy], [header("a"), *paginated]).texts == ["yes"]


def test_gemini_keeps_prompts_that_follow_context_or_begin_with_a_path(home):
    prompts = ["<session_context>\ntree\n</session_context>real", "/etc/hosts is odd", "/chat save"]
    records = [{"id": text, "type": "user", "content": [{"text": text}]} for text in prompts]
    assert read(home, "gemini_cli", records).texts == ["real", "/etc/hosts is odd"]


def test_gemini_patches_replace_and_reloaded_history_does_not_repeat(home):
    reply = {"id": "1", "type": "gemini", "content": "half"}
    patch = {"$patch": {"id": "1", "content": "whole"}}
    reloaded = {"$set": {"messages": [{"id": "2", "type": "gemini", "content": "whole"}]}}
    assert read(home, "gemini_cli", [reply, patch, reloaded]).texts == ["whole"]


def test_kimi_imports_are_read_only_once_the_original_is_gone(home):
    session = home / ".kimi-code/sessions/wd/ses"
    details = {"custom": {"kimi_cli_session_id": "7" * 36}}
    write(session / "state.json", jsonl(details))
    old = {"type": "context.append_message", "message": {"role": "assistant", "content": "old"}}
    wire = write(session / "agents/main/wire.jsonl", jsonl(old))
    assert Index("kimi").refresh(wire).texts == ["old"]
    write(home / ".kimi/sessions/hash" / ("7" * 36) / "wire.jsonl", b"")
    assert Index("kimi").refresh(wire).texts == []


def test_cursor_text_transcripts_give_prose_and_their_folder(home):
    project = home / "My App.v2"
    project.mkdir()
    slug = re.sub(r"[^A-Za-z0-9]+", "-", str(project)).strip("-")
    text = (
        "user:\n<user_query>\nFix it\n</user_query>\n\nassistant:\n[Thinking] hm\nLooking.\n"
        "[Tool call] Read\n  path: a\n\n[Tool result] Read\n  body\nFixed:\n  indented\n"
    )
    path = write(home / slug / "agent-transcripts/chat.txt", text.encode())
    turns = Index("cursor").refresh(path).latest
    assert [(turn.role, turn.text, turn.line) for turn in turns] == [
        ("user", "Fix it", 2),
        ("assistant", "Looking.", 8),
        ("assistant", "Fixed:\n  indented", 14),
    ]
    assert turns[0].cwd == str(project)
    write(path.with_suffix(".jsonl"), b"")
    assert is_superseded(str(path))


def test_opencode_json_files_are_joined_into_turns(home):
    files = {
        "session/prj/ses_a.json": {"directory": "/shed"},
        "part/msg_a/prt_1.json": {"type": "text", "text": "one"},
        "part/msg_a/prt_2.json": {"type": "reasoning", "text": "hidden"},
        "part/msg_a/prt_3.json": {"type": "text", "text": "two"},
        "message/ses_a/msg_a.json": {"id": "msg_a", "sessionID": "ses_a", "role": "assistant"},
    }
    paths = [write(home / name, json.dumps(v, indent=2).encode()) for name, v in files.items()]
    [turn] = Index("opencode").refresh(paths[-1]).latest
    assert (turn.text, turn.session, turn.cwd) == ("one\n\ntwo", "ses_a", "/shed")
    write(paths[-1], jsonl({"id": "../part/msg_a", "sessionID": "ses_a", "role": "user"}))
    assert Index("opencode").refresh(paths[-1]).texts == []


def test_chatgpt_keeps_entity_names_and_survives_a_cycle(home):
    text = 'See \ue200entity\ue202["city","Ghent"]\ue201.\ue200cite\ue202turn0\ue201'
    message = {"author": {"role": "user"}, "content": {"content_type": "text", "parts": [text]}}
    chat = {"current_node": "a", "mapping": {"a": {"parent": "a", "message": message}}}
    assert read(home, "chatgpt_export", [chat]).texts == ["See Ghent."]


def test_a_memory_entity_is_replaced_when_it_gains_an_observation(home):
    index = Index("mcp_memory")
    for observations in (["old"], ["old", "new"]):
        entity = {"type": "entity", "name": "Pump", "observations": observations}
        index.refresh(write(home / "memory.json", jsonl(entity).strip()))
    assert index.texts == ["Pump\nold\nnew"]


def test_generic_follows_dotted_fields_and_keeps_any_role(home):
    records = [{"by": {"name": "critic"}, "parts": [{"t": "one"}], "at": {"s": 1.8e9}}]
    records.append({"parts": [{"t": "two"}], "role": "ignored"})
    options = {"role_field": "by.name", "text_field": "parts.0.t", "time_field": "at.s"}
    turns = read(home, "generic", records, default_role="note", **options).latest
    assert [(turn.role, turn.text, turn.time) for turn in turns] == [
        ("critic", "one", "2027-01-15T08:00:00.000Z"),
        ("note", "two", None),
    ]


def test_generic_tells_conversations_apart_but_not_copies(home):
    def chat(topic):
        return [{"text": text} for text in ("hello", topic, "yes", "yes")]

    index = read(home, "generic", chat("pears"), chat("plums"), chat("pears"))
    assert sorted(index.texts) == ["hello", "pears", "plums", "yes", "yes", "yes", "yes"]


def test_the_position_stays_small_in_a_long_file(home):
    index = read(home, "generic", [{"text": f"turn {n}" if n % 9 else "yes"} for n in range(3000)])
    assert len(index.turns) == 3000
    assert len(index.positions[home / "0.jsonl"]) < 6000


@needs_links
def test_a_link_is_not_followed_to_find_the_working_folder(home):
    chat = write(home / "p/chats/a.jsonl", jsonl({"id": "1", "type": "user", "content": "hi"}))
    (home / "p/.project_root").symlink_to(write(home / "private", b"private"))
    assert Index("gemini_cli").refresh(chat).latest[0].cwd is None


def test_the_documented_example_format_works(home):
    page = Path(__file__).parents[3] / "docs" / "contributing.md"
    module = {}
    exec(page.read_text(encoding="utf-8").split("```python")[1].split("```")[0], module)
    path = write(home / "a.jsonl", jsonl(*[{"role": "user", "text": "yes"}] * 2))
    with FileScan(str(path), module["Format"], {}, None) as scan:
        assert list({turn.key: turn.text for turn in scan}.values()) == ["yes", "yes"]
