"""One real client is stopped in mid-task, and another carries on. See test_real_clients.py."""

import json
import os
from pathlib import Path

import pytest

from support.clients import write_json
from support.doors import COMMAND, cli, cli_json, git, repository
from support.real_clients import drive, install, opt_in, plan_calls, shell_call, write_call

pytestmark = opt_in

NEXT_CLIENT = {"claude": "codex", "codex": "gemini", "gemini": "claude"}
AUTHORS = {"claude": "claude-code", "codex": "codex", "gemini": "gemini-cli"}
TRANSCRIPTS = (".claude/projects/*/*.jsonl", ".codex/sessions/**/*.jsonl", ".gemini/tmp/*/chats/*")

GOAL = "Round invoice totals half up, as the tax office demands."
BRANCH = "fix/half-up"
DONE_STEP = "Write the rounding helper"
OPEN_STEPS = ("Make the rounding test pass", "Mention it in the changelog")
FILES = {
    "money.py": "def cents(amount): return round(amount * 100)",
    "test_money.py": "import money; assert money.cents(0.125) == 13, f'got {money.cents(0.125)}'",
}
CHECK = "python3 -m unittest test_money"
ERROR = "AssertionError: got 12"
FACTS = (GOAL, *OPEN_STEPS, "test_money.py", " money.py", CHECK, BRANCH)

# Codex asks about a new hook before it sends anything. This user goes on without it.
DISTRUST_HOOK = ["Continue without trusting", "3"]

# Without a terminal, Gemini records neither a limit nor an interruption.
ENDINGS = {"kill": "active", "limit": "limit", "interrupt": "interrupted"}
UNRECORDED = {("gemini", "limit"), ("gemini", "interrupt")}


@pytest.fixture
def shop(home):
    folder = repository(home / "Jo's shop")
    git(folder, "checkout", "-q", "-b", BRANCH)
    return folder


def stop_in_mid_task(client, shop, end):
    """A plan, two edits and a failing check; then a usage limit, or a signal in a slow command."""
    steps = {DONE_STEP: "completed", OPEN_STEPS[0]: "in_progress", OPEN_STEPS[1]: "pending"}
    calls = plan_calls(client, steps)
    calls += [write_call(client, shop / name, line) for name, line in FILES.items()]
    calls += [shell_call(client, CHECK), shell_call(client, "touch building && sleep 60")]
    if end == "limit":
        calls.pop()
    seen = drive(client, shop, prompt=GOAL, calls=calls, end=end, signal_at=shop / "building")
    assert any(ERROR in result for result in seen["results"]), seen["results"]


def continue_command(client):
    """It runs outside the project, so the client's folder is its doing."""
    store = f"--data-dir={os.environ['GARDENER_DATA']}"
    return ["env", f"--chdir={Path.home()}", *COMMAND, store, "continue", client]


def transcripts(home):
    return {path: path.read_bytes() for pattern in TRANSCRIPTS for path in home.glob(pattern)}


def assert_all_kept(home, before):
    after = transcripts(home)
    assert before
    for path, content in before.items():
        assert after[path].startswith(content)


def missing(facts, text):
    return [fact for fact in facts if fact not in text]


@pytest.mark.parametrize("end", ENDINGS)
@pytest.mark.parametrize("client", NEXT_CLIENT)
def test_the_next_client_learns_where_the_work_stopped(home, shop, client, end):
    install(home)
    stop_in_mid_task(client, shop, end)

    state = cli_json("handover", cwd=shop)
    assert not missing((*FACTS, ERROR), state["text"])
    assert state["conversation"]["client"] == AUTHORS[client]
    # An ending that is not recorded counts as active for two minutes, and then as cut.
    is_recorded = end != "kill" and (client, end) not in UNRECORDED
    assert state["conversation"]["ending"] in ([ENDINGS[end]] if is_recorded else ["active", "cut"])

    seen = drive(NEXT_CLIENT[client], shop, prompt="Carry on.", trust_hooks=True)
    brief = seen["requests"][0].partition("Where the work stopped:")[2].partition("/gardener-")[0]
    assert not missing(FACTS, brief), brief


@pytest.mark.parametrize("is_set_up", [True, False], ids=["set up", "no hooks"])
@pytest.mark.parametrize("client", NEXT_CLIENT)
def test_continue_starts_another_client_with_the_hand_over(home, shop, client, is_set_up):
    if is_set_up:
        install(home)
    else:
        cli("observe-source", "add", AUTHORS[client])
    stop_in_mid_task(client, shop, "kill")
    before, successor = transcripts(home), NEXT_CLIENT[client]

    typed = [DISTRUST_HOOK] if successor == "codex" and is_set_up else []
    seen = drive(successor, shop, terminal=continue_command(successor), type=typed)

    assert seen["exit"] == 0
    handover = seen["requests"][0].partition("Hand-over: ")[2].partition("</gardener-")[0]
    assert not missing((*FACTS, DONE_STEP, ERROR), handover)
    assert_all_kept(home, before)
    assert not list(home.rglob("gardener-handover-*"))
    if is_set_up:
        latest, earlier = cli_json("conversations")
        assert (latest["client"], latest["folder"]) == (AUTHORS[successor], str(shop))
        assert earlier["name"] in cli("handover", latest["name"]).stdout
        assert latest["turns"] == 2  # The hand-over is not indexed again as the user's words.


@pytest.mark.parametrize("client", NEXT_CLIENT)
def test_continue_resumes_a_clients_own_session(home, shop, client):
    install(home)
    stop_in_mid_task(client, shop, "kill")
    before = transcripts(home)

    # Gemini resumes without a prompt.
    typed = {"claude": [], "codex": [DISTRUST_HOOK], "gemini": [[ERROR, "Go on."]]}[client]
    seen = drive(client, shop, terminal=continue_command(client), type=typed)

    assert seen["exit"] == 0
    assert any(ERROR in result for result in seen["results"])  # The session's own tool results.
    assert not missing([GOAL], seen["requests"][0])
    assert transcripts(home).keys() == before.keys()
    assert cli_json("handover", cwd=shop)["conversation"]["ending"] == "finished"
    if client == "gemini":  # It deletes a session that it takes for damaged when it next starts.
        drive(client, shop, terminal=[client, "--prompt-interactive=What time is it?"])
    assert_all_kept(home, before)


def test_gemini_gets_the_hand_over_of_a_session_that_it_would_resume_without_its_goal(home, shop):
    # A hook at the start causes that. Release 1.0.0 had one, and users may have their own.
    answer = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "Hi"}}
    hook = {"type": "command", "command": f"echo '{json.dumps(answer)}'"}
    write_json(home / ".gemini/settings.json", {"hooks": {"SessionStart": [{"hooks": [hook]}]}})
    install(home)
    stop_in_mid_task("gemini", shop, "kill")
    before = transcripts(home)
    seen = drive("gemini", shop, terminal=continue_command("gemini"))
    assert not missing((*FACTS, ERROR), seen["requests"][0].partition("Hand-over: ")[2])
    assert_all_kept(home, before)


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_handover_in_an_agents_shell_skips_that_agents_conversation(home, shop, client):
    install(home)
    stop_in_mid_task(client, shop, "limit")
    # Later unfinished work, so that it would be the likelier one.
    calls = [write_call(client, shop / name, "pass") for name in ("a.py", "b.py")]
    variable = {"claude": "CLAUDE_CODE_SESSION_ID", "codex": "CODEX_THREAD_ID"}[client]
    calls.append(shell_call(client, f"printenv {variable}"))
    seen = drive(client, shop, prompt="Write two empty modules.", calls=calls, end="limit")

    own, earlier = cli_json("conversations")
    assert own["session"] in seen["results"][-1]
    assert own["name"] == cli_json("handover", cwd=shop)["conversation"]["name"]
    state = cli_json("handover", cwd=shop, env={variable: own["session"]})
    assert state["conversation"]["name"] == earlier["name"]


def test_after_a_compaction_the_hook_gives_the_conversation_its_own_state(home, shop):
    install(home)
    stop_in_mid_task("claude", shop, "limit")
    [own] = cli_json("conversations")
    rival = [write_call("codex", shop / "logo.svg", "<svg/>")]
    drive("codex", shop, prompt="Draw a new logo for the shop.", calls=rival, end="limit")

    typed = [["Limit hit", "/compact"], ["Compacted", "Go on."]]
    seen = drive("claude", shop, terminal=["claude", "--resume", own["session"]], type=typed)

    after = seen["requests"][-1].partition("Where this conversation's own work stands")[2]
    assert not missing((GOAL, *OPEN_STEPS, *FILES, CHECK, ERROR), after)
    assert "new logo" not in after
