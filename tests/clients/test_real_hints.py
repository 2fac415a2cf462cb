"""What the hooks volunteer reaches the real clients' model. See test_real_clients.py."""

import os

import pytest

from support import packages
from support.clients import findings, read_json, write_files, write_json
from support.doors import cli, cli_json, repository
from support.real_clients import drive, install, opt_in, shell_call

pytestmark = opt_in

AUTHORS = {"claude": "claude-code", "codex": "codex", "gemini": "gemini-cli"}
EARLIER_CLIENT = {"claude": "gemini", "codex": "claude", "gemini": "codex"}

CHECK, REMEDY = "python3 check_rates.py", "python3 generate.py --currency PLN"
ERROR = "No module named 'vat_tables'"
FILES = {
    "check_rates.py": "import vat_tables\n",
    "generate.py": "open('vat_tables.py', 'w').close()\n",
}
BRIEF = "Brief for ~/shop"


@pytest.fixture
def shop(home):
    folder = repository(home / "shop")
    write_files(folder, FILES)
    return folder


def indexed():
    cli("observe-source", "refresh")
    return cli_json("find", "--type", "observed", "--limit", 100)


def assert_no_hint_is_indexed(home):
    cli("observe-source", "refresh")
    export = home / "export.jsonl"
    cli("export", export, "--observed")
    text = export.read_text(encoding="utf-8")
    assert "That is all." in text
    for sign in ("gardener-data", "hook_context", "met before", BRIEF):
        assert sign not in text


@pytest.mark.parametrize("client", EARLIER_CLIENT)
def test_an_error_that_one_client_mended_brings_the_remedy_to_another(home, shop, client):
    install(home)
    earlier = EARLIER_CLIENT[client]
    calls = [shell_call(earlier, command) for command in (CHECK, REMEDY, CHECK)]
    mended = drive(earlier, shop, prompt="Make the check pass.", calls=calls, trust_hooks=True)
    assert [ERROR in result for result in mended["results"]] == [True, False, False]
    (shop / "vat_tables.py").unlink()

    calls = [shell_call(client, CHECK)]
    seen = drive(client, shop, prompt="Is all well?", calls=calls, trust_hooks=True)

    # Gemini puts a hook's text into the tool's result.
    before, after = seen["requests"][0], seen["requests"][-1] + seen["results"][0]
    assert ERROR in seen["results"][0]
    assert "met before" not in before
    assert REMEDY in after.partition("met before")[2].partition("/gardener-")[0]
    assert_no_hint_is_indexed(home)


@pytest.mark.parametrize("client", EARLIER_CLIENT)
def test_a_prompt_brings_the_conversation_that_answers_it(home, shop, client):
    install(home)
    earlier = EARLIER_CLIENT[client]
    answer = "The zloty invoices are a grosz off because the ledger rounds half to even."
    drive(earlier, shop, prompt="Why are the zloty invoices a grosz off?", reply=answer)
    drive(earlier, shop, prompt="Draw a new logo.")  # So that the brief is about other work.

    prompt = "Why were the zloty invoices a grosz off in the ledger?"
    [request] = drive(client, shop, prompt=prompt, trust_hooks=True)["requests"]

    assert prompt in request
    assert request.count("rounds half to even") == 1
    assert_no_hint_is_indexed(home)
    said = [turn["content"] for turn in indexed() if turn["source"] == AUTHORS[client]]
    assert sorted(said) == ["That is all.", prompt]


def test_gemini_gets_its_brief_with_the_first_prompt_only(home, shop):
    install(home)
    typed = [["Type your message", "Move the invoices."], ["That is all.", "Then backfill March."]]
    last = drive("gemini", shop, terminal=["gemini"], type=typed)["requests"][-1]
    assert "Then backfill March." in last
    assert last.count(BRIEF) == 1


def test_gemini_keeps_its_prompts_on_resume(home, shop):
    install(home)
    prompts = ["Move the invoices to the new schema.", "Then backfill March.", "And April."]
    requests = [
        drive("gemini", shop, prompt=prompt, resume=number > 0)["requests"][0]
        for number, prompt in enumerate(prompts)
    ]
    assert all(prompt in requests[-1] for prompt in prompts)
    # As in the other clients, each resume brings one fresh brief.
    assert [request.count(BRIEF) for request in requests] == [1, 2, 3]
    assert_no_hint_is_indexed(home)
    said = [turn["content"] for turn in indexed() if turn["content"] != "That is all."]
    assert sorted(said) == sorted(prompts)


@pytest.mark.parametrize("has_todays_hooks", [False, True])
def test_gemini_with_the_hook_of_release_1_is_briefed_and_resumed(home, shop, has_todays_hooks):
    install(home)
    path = home / ".gemini/settings.json"
    settings = read_json(path)
    line = settings["hooks"]["BeforeAgent"][0]["hooks"][0]["command"]
    old = {"type": "command", "command": line.replace(" hook ||", " brief --hook ||")}
    kept = settings["hooks"] if has_todays_hooks else {}
    write_json(path, settings | {"hooks": kept | {"SessionStart": [{"hooks": [old]}]}})

    [first] = drive("gemini", shop, prompt="Move the invoices.")["requests"]
    assert "Move the invoices." in first
    assert first.count(BRIEF) == 1
    [resumed] = drive("gemini", shop, prompt="Then backfill March.", resume=True)["requests"]
    assert "Then backfill March." in resumed


USERS_HOOK = '[[hooks.Stop]]\nhooks = [{ type = "command", command = "true" }]\n'


@pytest.mark.parametrize("place", ["hooks.json", "config.toml", "plugin"])
def test_the_doctor_sees_when_the_user_has_trusted_codexs_hooks(home, shop, place, monkeypatch):
    write_files(home, {".codex/config.toml": USERS_HOOK if place == "config.toml" else ""})
    if place == "plugin":
        packages.install_package("codex")
    monkeypatch.setenv("PATH", str(install(home).parent), prepend=os.pathsep)
    assert any("not trusted" in note for note in findings("Codex")["note"])

    # The driver puts the config back as it was, so what Codex has made of it is kept aside.
    command = ["sh", "-c", "codex && cp ~/.codex/config.toml ~/trusted.toml"]
    seen = drive("codex", shop, terminal=command, type=[["Trust all", "2"], ["GPT", "Hello."]])
    assert BRIEF in seen["requests"][0]
    (home / "trusted.toml").replace(home / ".codex/config.toml")

    said = findings("Codex")
    assert said["note"] == []
    assert sum("its hook gives" in line for line in said["ok"]) == (0 if place == "plugin" else 3)
