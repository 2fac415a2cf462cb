import json
import subprocess
import sys

import pytest

from support.doors import cli, cli_json
from support.transcripts import write


@pytest.mark.slow
def test_entries_from_put_to_history_and_back():
    assert cli_json("put", "plan", "-", "--tags", "a,b", stdin="grün\ntwo\n")["tags"] == ["a", "b"]
    assert "replaced revision 1" in cli("put", "plan", "grün\nthree", "--meta", '{"k": 1}').stderr
    assert cli("get", "plan").stdout == "grün\nthree"
    history = cli("history", "plan").stdout
    assert all(line in history for line in ("  -two", "  +three", "meta.k: null -> 1"))
    assert cli_json("history", "plan", "--restore", 1)["revision"] == 3
    assert cli_json("get", "plan")["content"] == "grün\ntwo\n"
    [hit] = cli_json("find", "grün")
    assert (hit["name"], hit["author"], hit["snippet"]) == ("plan", "cli", "grün two")


@pytest.mark.slow
def test_memories_and_tasks():
    cli("memo", "walrus", "dives")
    cli("lesson", "Walrus tusks", "Mind them.", "--severity", "high")
    cli("session-end", "Fed the walrus.")
    assert {hit["type"] for hit in cli_json("recall", "walrus")} == {"memory", "lesson", "session"}
    assert cli_json("consolidate")["decayed"] == 3
    cli("task", "a", "First")
    cli("task", "b", "--blocked-by", "a", "--priority", "high")
    assert "blocked by a" in cli("tasks").stdout
    cli("done", "a")
    assert [task["name"] for task in cli_json("tasks")] == ["b"]
    assert [task["name"] for task in cli_json("tasks", "all")] == ["b", "a"]
    assert cli_json("status")["entries"]["task"] == 2


def test_query_words_may_start_with_a_hyphen(garden):
    garden.put("a", "deploy the hotfix")
    garden.put("b", "deploy with --force")
    assert [hit["name"] for hit in cli_json("find", "deploy", "-hotfix")] == ["b"]
    assert [hit["name"] for hit in cli_json("find", "--force")] == ["b"]
    assert "--sorce is no option" in cli("find", "deploy", "--sorce", "x").stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["find", "nothing-like-this-qzx"], 0, ""),
        (["get", "unknown"], 1, "No entry is named"),
        (["done", "unknown"], 1, "No entry is named"),
        (["find", "x", "--limit", "-1"], 2, "limit"),
        (["put", "x", "--meta", "{"], 2, "not valid JSON"),
        (["run", "shell", "--input", "[1]"], 2, "must be an object"),
        (["observe-source", "add", "x", "markdown_dir", "path"], 2, "KEY=VALUE"),
        (["fnd"], 2, "No such command"),
    ],
)
def test_exit_codes(arguments, code, message):
    assert message in cli(*arguments, code=code).stderr


def test_stored_text_cannot_steer_the_terminal(garden):
    garden.put("sly", "walrus \x1b]0;title\x07")
    for arguments in (["find", "walrus"], ["history", "sly"]):
        assert "\x1b" not in cli(*arguments).stdout


def test_data_dir_comes_before_the_command(home):
    cli("--data-dir", "~/other", "put", "there", "text")
    assert (home / "other" / "user.db").exists()
    cli("get", "there", code=1)


def test_options_may_be_json_and_keys_dotted(home):
    write(home / "a" / "one.md", b"walrus")
    write(home / "b" / "one.md", b"walrus too")
    paths = json.dumps([str(home / "a"), "~/b"])
    cli("observe-source", "add", "notes", "markdown_dir", f"path={paths}", "extra_tags=x,y")
    assert [hit["tags"] for hit in cli_json("find", "walrus")] == [["x", "y"], ["x", "y"]]


def test_a_search_imports_nothing_heavy(garden, home):
    garden.observe_source_add("claude-code")
    garden.put("note", "walrus")
    script = (
        "import atexit, sys; from gardener_mcp.cli.main import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    for arguments, other_features in (
        (["find", "walrus"], ["memory", "tasks", "results", "conversations.handover"]),
        (["brief", "--hook"], ["memory", "search", "results", "store.upkeep.erasure"]),
    ):
        command = [sys.executable, "-c", script, *arguments]
        done = subprocess.run(
            command, input="{}", capture_output=True, encoding="utf-8", check=True
        )
        loaded = set(done.stderr.split())
        assert "apsw" in loaded
        assert not loaded & {"mcp", "pydantic", "rich", "yaml", "asyncio", "numpy", "tomlkit"}
        assert "msgspec" not in loaded  # Only a transcript that has changed needs it.
        assert not loaded & {f"gardener_mcp.{name}" for name in other_features}


def test_a_result_has_its_notices_also_when_there_are_none():
    cli("task", "renew", "Renew the certificate")
    assert cli_json("done", "renew")["notices"] == []


def test_text_may_open_with_a_bullet_or_front_matter():
    assert cli_json("memo", "- a bullet", "--title", "- t")["content"] == "- a bullet"
    assert cli_json("put", "note", "---\na: 1\n---", "--tags=a b")["content"] == "---\na: 1\n---"
    assert "No such option" in cli("memo", "text", "--tgs", "a", code=2).stderr
