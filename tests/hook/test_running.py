import json
import os
import subprocess
import sys
from contextlib import closing

import apsw
import pytest

from gardener_mcp.base.limits import HINT_CHARS
from support import release_1
from support.doors import COMMAND, bytes_under, cli, write_config
from support.hooks import REMEDY, command, event, hook, hooks_at_once, prompt
from support.transcripts import append, write

QUESTION = "Which port does the staging database use behind pgbouncer?"
ANSWER = "The staging database uses port 6432, behind pgbouncer."
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def is_silent(sent, *arguments):
    done = cli(*(arguments or ["hook"]), stdin=json.dumps(sent))
    return (done.stdout, done.stderr) == ("", "")


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini-cli"])
def test_a_failure_gets_the_remedy_of_a_moment_ago(shop, client):
    text = hook(command(client, shop))
    assert REMEDY in text
    assert text.startswith("<gardener-data-")
    assert len(text) <= HINT_CHARS


@pytest.mark.slow
def test_a_hint_comes_once_per_conversation_and_again_after_a_compaction(shop):
    failed = command("claude-code", shop)
    assert hook(failed)
    assert not hook(failed)
    assert hook(failed | {"session_id": "another"})
    assert hook(event("SessionStart", shop, source="resume"))
    assert not hook(failed)
    assert hook(event("SessionStart", shop, source="compact"))
    assert hook(failed)


@pytest.mark.slow
@pytest.mark.parametrize("off", ["prompt", "error"])
def test_each_kind_of_hint_can_be_turned_off(shop, garden, off):
    garden.memo(ANSWER, project=shop)
    write_config(f"[hooks]\n{off} = false\n")
    assert ("6432" in hook(prompt("codex", shop, QUESTION))) == (off != "prompt")
    assert (REMEDY in hook(command("codex", shop))) == (off != "error")


@pytest.mark.slow
def test_hooks_that_run_for_the_same_event_say_it_once(shop):
    for sent in (
        event("SessionStart", shop, source="startup"),
        prompt("gemini-cli", shop, "go on"),
        command("claude-code", shop),
    ):
        assert len(hooks_at_once(sent)) == 1


@pytest.mark.slow
def test_a_plugins_hook_that_starts_late_does_not_repeat_the_brief(shop):
    start = event("SessionStart", shop, source="resume")
    assert hook(start, "brief", "--hook") == hook(start) != ""
    assert not hook(start, env={"CLAUDE_PLUGIN_ROOT": "/plugin"})


@pytest.mark.slow
def test_gemini_is_briefed_at_its_first_prompt_and_after_a_resume(shop, home):
    transcript = write(home / "session-1.jsonl", b'{"sessionId":"asking"}\n')
    go_on = prompt("gemini-cli", shop, "go on", transcript_path=str(transcript))
    assert "Apply the migrations" in hook(go_on)
    assert not hook(go_on)
    append(transcript, b'{"$set":{"sessionId":"asking"}}\n{"$patch":{}}\n')
    assert "Apply the migrations" in hook(go_on)
    append(transcript, b'{"id":"1","type":"user","content":[{"text":"go on"}]}\n')
    assert not hook(go_on)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "is_at_start", "is_at_prompt"),
    # After /clear, Gemini CLI drops the text of the start.
    [("startup", True, False), ("clear", True, True), ("resume", False, True)],
)
def test_gemini_with_the_hook_of_release_1_is_briefed_once(shop, source, is_at_start, is_at_prompt):
    start = event("SessionStart", shop, source=source, transcript_path="chats/session-1.jsonl")
    assert ("Apply the migrations" in hook(start, "brief", "--hook")) == is_at_start
    assert ("Apply the migrations" in hook(prompt("gemini-cli", shop, "go on"))) == is_at_prompt


@pytest.mark.parametrize(
    "data",
    [b"", b"\xff{", b"[1]", b"{}", b"[" * 100_000 + b"}", b'{"hook_event_name": "AfterTool"}'],
    ids=range(6),
)
def test_input_that_is_no_event_gets_no_answer(data):
    done = subprocess.run([*COMMAND, "hook"], input=data, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_misuse_exits_0(shop, data_dir):
    arguments = ("--data-dir", data_dir, "hook", "--new-flag", "word")
    assert REMEDY in hook(command("codex", shop), *arguments, env={"GARDENER_DATA": "elsewhere"})


def test_a_huge_event_of_odd_bytes_is_answered_though_the_pipe_stays_open(shop):
    sent = command("claude-code", shop, session="\udc80")
    sent["error"] = sent["error"].replace("\n", "\n" + "working on ODD }\n" * 300_000)
    data = b"\xef\xbb\xbf" + json.dumps(sent).encode().replace(b"ODD", "ü".encode() + b"\xff")
    with subprocess.Popen([*COMMAND, "hook"], **PIPES) as process:
        process.stdin.write(data)
        process.stdin.flush()
        assert REMEDY.encode() in process.stdout.read()
        assert process.wait() == 0


def test_a_client_that_no_longer_listens_gets_status_0(shop):
    with subprocess.Popen([*COMMAND, "hook"], **PIPES) as process:
        process.stdout.close()
        process.stdin.write(json.dumps(command("claude-code", shop)).encode())
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def events_in(folder):
    return command("codex", folder), prompt("gemini-cli", folder, QUESTION)


def test_no_hook_creates_a_store(home, data_dir):
    assert all(map(is_silent, events_in(home)))
    assert "Nothing is stored" in hook(event("SessionStart", home))
    assert not data_dir.exists()


def test_an_older_store_is_left_as_it_is(home, data_dir):
    release_1.copy_store(data_dir)
    before = bytes_under(data_dir)
    assert all(map(is_silent, events_in(home)))
    assert bytes_under(data_dir) == before


@pytest.mark.parametrize("fault", ["damaged", "newer", "locked"])
def test_a_store_that_cannot_be_read_costs_only_the_hint(shop, garden, data_dir, fault):
    garden.close()
    if fault == "damaged":
        write(data_dir / "user.db", b"broken" * 100)
    with closing(apsw.Connection(str(data_dir / "user.db"))) as connection:
        if fault == "newer":
            connection.pragma("user_version", 99)
        if fault == "locked":
            connection.execute("PRAGMA locking_mode = exclusive; BEGIN EXCLUSIVE").fetchall()
        sent = json.dumps(command("codex", shop))
        # Had it waited, it would have been ended before it could name the fault.
        done = subprocess.run(
            [*COMMAND, "hook"],
            input=sent.encode(),
            capture_output=True,
            env=os.environ | {"GARDENER_DEBUG": "1"},
        )
        assert fault.encode() in done.stderr.splitlines()[-1]
        assert all(map(is_silent, events_in(shop)))


def test_writers_do_not_keep_a_hint_from_being_given(shop, garden, context):
    garden.observe_sources()
    with context.store.user.write(), context.store.observed.write():
        assert REMEDY in hook(command("codex", shop))


def test_a_broken_config_may_have_meant_to_turn_hints_off(shop, garden):
    garden.observe_sources()
    write_config("[hooks]\nerror = no\n")
    assert is_silent(command("codex", shop))


def modules_loaded_for(sent):
    script = (
        "import atexit, sys; from gardener_mcp.__main__ import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    arguments = [sys.executable, "-c", script, "hook"]
    done = subprocess.run(arguments, input=json.dumps(sent), capture_output=True, encoding="utf-8")
    assert "gardener_mcp.hook.running" in done.stderr
    return {name.removeprefix("gardener_mcp.") for name in done.stderr.split()}


@pytest.mark.slow
def test_an_event_loads_only_what_it_needs(shop):
    heavy = {"click", "context", "dataclasses", "hashlib", "policy"}
    for sent in (
        prompt("claude-code", shop, "yes"),
        command("codex", shop, status=0),
        command("gemini-cli", shop, "pytest | tail", "4 passed", status=0),
    ):
        assert not modules_loaded_for(sent) & {*heavy, "apsw"}
    assert hook(prompt("gemini-cli", shop, "go on"))
    assert not modules_loaded_for(prompt("gemini-cli", shop, "go on")) & heavy
    loaded = modules_loaded_for(prompt("claude-code", shop, QUESTION))
    assert "hints.prompts" in loaded
    assert not loaded & {"click", "core", "hints.errors", "mcp", "msgspec", "sources.refresh"}
