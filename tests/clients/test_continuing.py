"""`continue`, with small programs that stand in for the clients."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.browser import write_conversation
from support.doors import COMMAND, cli, repository, wait_for
from support.systems import needs_modes, needs_signals
from support.transcripts import jsonl, write

SESSION = "0a1b2c3d-0000-4000-8000-000000000001"
GOAL = '--fix "%PATH%" & $(touch hacked) in @notes.txt, für Zoë'

FAKE_CLIENT = """
import json, os, sys
from pathlib import Path

parcels = [*Path.home().rglob("gardener-handover-*")]
files = [file for parcel in parcels for file in parcel.rglob("*") if file.is_file()]
seen = {
    "arguments": sys.argv[1:],
    "folder": os.getcwd(),
    "files": {str(file): file.read_text(encoding="utf-8") for file in files},
    "modes": [path.stat().st_mode & 0o077 for path in parcels + files],
}
(Path.home() / "draft").write_text(json.dumps(seen), encoding="utf-8")
(Path.home() / "draft").replace(Path.home() / "seen.json")
sys.exit(int(sys.stdin.readline() or 0))
"""


@pytest.fixture(autouse=True)
def fake_clients(home, no_clients, monkeypatch):
    """The three commands; on Windows they are shims, as npm makes them."""
    folder = home / "bin"
    program = write(folder / "fake.py", FAKE_CLIENT.encode())
    for name in ("claude", "codex", "gemini"):
        if sys.platform == "win32":
            write(folder / f"{name}.cmd", f'@"{sys.executable}" "{program}" %*'.encode())
        else:
            script = f'#!/bin/sh\nexec "{sys.executable}" "{program}" "$@"\n'
            write(folder / name, script.encode()).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    (home / "temp files").mkdir()
    monkeypatch.setenv("TMPDIR", str(home / "temp files"))


@pytest.fixture
def shop(home):
    return repository(home / "Jo's shop")


def claude_session(folder, session=SESSION, texts=(GOAL, "I am on it.")):
    name = re.sub("[^a-zA-Z0-9]", "-", str(folder))
    path = Path.home() / ".claude" / "projects" / name / f"{session}.jsonl"
    write_conversation(path, texts, cwd=folder)
    return path


def codex_session(folder):
    prompt = {"type": "user_message", "message": GOAL}
    records = [
        {"type": "session_meta", "payload": {"id": SESSION, "cwd": str(folder)}},
        {"type": "event_msg", "payload": prompt, "timestamp": "2026-03-01T12:00:00Z"},
    ]
    path = Path.home() / ".codex" / "sessions" / "2026" / f"rollout-2026-03-01-{SESSION}.jsonl"
    return write(path, jsonl(*records))


def gemini_session(folder, *more):
    project = Path.home() / ".gemini" / "tmp" / "shop"
    write(project / ".project_root", str(folder).encode())
    prompt = {"id": "1", "type": "user", "content": GOAL, "timestamp": "2026-03-01T12:00:00Z"}
    records = [{"sessionId": SESSION, "projectHash": "0"}, prompt, *more]
    return write(project / "chats" / f"session-2026-03-01-{SESSION[:8]}.jsonl", jsonl(*records))


SESSIONS = {"claude": claude_session, "codex": codex_session, "gemini": gemini_session}


@pytest.fixture
def index(garden):
    def read_all():
        for source in ("claude-code", "codex", "gemini-cli"):
            garden.observe_source_add(source)
        garden.observe_sources()

    return read_all


def continued(*arguments, **options):
    """What the client saw."""
    cli("continue", *arguments, **options)
    return json.loads((Path.home() / "seen.json").read_bytes())


def handed_over(seen):
    """The file that holds the goal, if there is one."""
    return next((Path(path) for path, text in seen["files"].items() if GOAL in text), None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("earlier", "client"), [("codex", "claude"), ("claude", "codex"), ("claude", "gemini")]
)
def test_another_client_gets_the_hand_over_in_a_file(home, shop, index, earlier, client):
    SESSIONS[earlier](shop)
    index()
    seen = continued(client)

    file, arguments = handed_over(seen), seen["arguments"]
    assert seen["folder"] == str(shop)
    assert cli("handover").stdout.strip() in seen["files"][str(file)]
    assert not [word for word in ("hacked", "PATH", "Zoë") if word in " ".join(arguments)]
    if client == "claude":
        assert arguments[0] == f"--append-system-prompt-file={file}"
    elif client == "codex":
        assert file == home / ".codex" / "skills" / arguments[-1].rpartition("$")[2] / "SKILL.md"
    else:
        assert str(file) in arguments[0].replace('"', "")
        assert (file.parents[1] / ".project_root").read_text(encoding="utf-8") == str(shop)
    assert not file.parent.exists()


@needs_modes
def test_only_the_owner_can_read_the_hand_over(shop, index):
    codex_session(shop)
    index()
    assert continued("claude")["modes"] == [0, 0]


def test_gemini_gets_it_in_the_folder_that_it_has_registered(home, shop, index):
    registry = {"projects": {os.path.normcase(shop): "jo-s-shop"}}
    write(home / ".gemini" / "projects.json", json.dumps(registry).encode())
    claude_session(shop)
    index()
    assert handed_over(continued("gemini")).parents[1] == home / ".gemini" / "tmp" / "jo-s-shop"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("client", "arguments"),
    [
        ("claude", ["--resume", SESSION, "--", "Carry on where you stopped."]),
        ("codex", ["resume", SESSION, "--", "Carry on where you stopped."]),
        ("gemini", [f"--resume={SESSION}"]),  # With a prompt, it would lose the transcript.
    ],
)
def test_a_client_resumes_its_own_session_while_the_transcript_exists(
    shop, index, client, arguments
):
    transcript = SESSIONS[client](shop)
    index()
    seen = continued(client)
    assert (seen["arguments"], seen["folder"], seen["files"]) == (arguments, str(shop), {})

    transcript.unlink()
    seen = continued(client)
    assert SESSION not in " ".join(seen["arguments"])
    assert handed_over(seen)


@pytest.mark.slow
def test_claude_code_resumes_where_it_began_and_others_start_where_it_ended(home, shop, index):
    library = repository(home / "library")
    transcript = claude_session(shop)
    beginning = transcript.read_bytes()
    write_conversation(transcript, [GOAL, "I am on it.", "Now the library.", "Yes."], cwd=library)
    write(transcript, beginning + b"".join(transcript.read_bytes().splitlines(True)[2:]))
    index()
    assert continued("claude-code")["folder"] == str(shop)
    assert continued("codex")["folder"] == str(library)

    shop.rename(home / "elsewhere")
    seen = continued("claude")
    assert seen["folder"] == str(library)
    assert handed_over(seen)


def test_gemini_begins_anew_after_a_usage_limit_took_back_its_work(shop, index):
    limit = "[API Error: You have exhausted your daily quota on this model.]"
    gemini_session(shop, {"$rewindTo": "1"}, {"id": "2", "type": "error", "content": limit})
    index()
    assert handed_over(continued("gemini"))


def test_gemini_begins_anew_if_it_would_resume_without_a_prompt_of_the_user(shop, index):
    text = "<hook_context>A brief.</hook_context>\n\nAnd mend the till."
    gemini_session(shop, {"id": "2", "type": "user", "content": [{"text": text}]})
    index()
    assert handed_over(continued("gemini"))


def test_a_session_id_of_another_form_never_becomes_an_argument(shop, index):
    claude_session(shop, session="--help & calc")
    index()
    seen = continued("claude")
    assert "calc" not in " ".join(seen["arguments"])
    assert handed_over(seen)


@pytest.mark.slow
def test_the_conversation_is_chosen_as_for_handover(home, shop, index):
    library = repository(home / "library")
    codex_session(shop)
    claude_session(library, session="shelves", texts=["Sort the walrus shelves.", "Sorted."])
    index()
    assert continued("gemini", cwd=library)["folder"] == str(library)
    assert continued("gemini", "--client", "codex")["folder"] == str(shop)
    assert continued("gemini", "--query", "walrus", cwd=shop)["folder"] == str(library)
    assert continued("gemini", SESSION, cwd=library)["folder"] == str(shop)


def test_a_conversation_without_a_folder_goes_on_in_the_current_one(home, shop, index):
    write_conversation(home / ".claude" / "projects" / "none" / "chat.jsonl", [GOAL])
    index()
    assert continued("codex", "chat", cwd=shop)["folder"] == str(shop)


def test_print_shows_the_start_and_neither_starts_nor_writes(home, shop, index):
    claude_session(shop)
    index()
    shown = cli("continue", "codex", "--print").stdout
    folder, command = shown.splitlines()[:2]
    assert folder.startswith("cd ") and folder.endswith(("shop'", 'shop"'))
    assert command.startswith("codex -- ")
    assert GOAL in shown
    assert not (home / "seen.json").exists()
    assert not (home / ".codex").exists()


def test_the_exit_status_is_the_clients(shop, index):
    claude_session(shop)
    index()
    assert not handed_over(continued("codex", stdin="7\n", code=7)).exists()


@needs_signals
def test_the_client_decides_when_to_end(home, shop, index):
    claude_session(shop)
    index()
    with subprocess.Popen([*COMMAND, "continue", "codex"], stdin=subprocess.PIPE) as ours:
        wait_for((home / "seen.json").exists)
        ours.send_signal(signal.SIGINT)  # Ours alone, as if the client had handled its own.
        ours.send_signal(signal.SIGTERM)
        assert ours.wait(60) == 128 + signal.SIGTERM
    assert not list(home.rglob("gardener-handover-*"))


def test_a_hand_over_that_was_left_behind_goes_after_a_day(home, shop, index):
    skills = home / ".codex" / "skills"
    for name in ("gardener-handover-old", "gardener-handover-in-use", "the-users-own"):
        write(skills / name / "SKILL.md", b"")
    for name in ("gardener-handover-old", "the-users-own"):
        os.utime(skills / name, (0, 0))
    claude_session(shop)
    index()
    continued("codex")
    assert sorted(os.listdir(skills)) == ["gardener-handover-in-use", "the-users-own"]


@pytest.mark.slow
def test_each_failure_names_the_next_step(home, shop, index):
    assert "No earlier conversation" in cli("continue", "codex", code=1).stderr
    assert "Name one of claude, codex, gemini" in cli("continue", "vim", code=2).stderr
    claude_session(shop)
    index()

    shutil.rmtree(home / "bin")
    assert "`codex` is not on PATH. Install it" in cli("continue", "codex", code=1).stderr
    assert not (home / ".codex").exists()

    shop.rename(home / "store")
    for client in ("claude", "codex"):
        error = cli("continue", client, code=1).stderr
        assert "Jo's shop, is not on this machine" in error
        assert "gardener-mcp handover observed/claude-code/" in error
