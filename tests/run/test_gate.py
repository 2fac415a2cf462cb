import hashlib
import tomllib

import pytest

from gardener_mcp import ConflictError, InvalidInputError, RefusedError
from gardener_mcp.store.tables import runs
from support.doors import agent_in_memory, as_agent, cli, write_config
from support.made_up_secrets import github_token
from support.tools import tool_text


@pytest.fixture
def marker(home):
    return home / "it-ran"


@pytest.fixture
def touching(marker):
    return tool_text(f"open({str(marker)!r}, 'w').close()")


async def test_an_approval_takes_effect_and_ends_without_a_restart(garden, touching, marker):
    async with agent_in_memory() as agent:
        assert "owner approves" in await agent.call(
            "put", name="touch", content=touching, type="tool"
        )
        assert "gardener-mcp allow touch" in await agent.refused("run", name="touch", confirm=True)
        assert not marker.exists()
        cli("allow", "touch", "--yes")
        await agent.call("run", name="touch", confirm="true")
        marker.unlink()
        cli("deny", "touch")
        await agent.refused("run", name="touch", confirm=True)
    assert not marker.exists()


@pytest.mark.parametrize("confirm", [None, False, "yes", "True", 1, "1", "false", [True]])
async def test_only_true_confirms(garden, touching, marker, confirm):
    garden.put("touch", touching, type="tool")
    garden.allow("touch")
    async with agent_in_memory() as agent:
        assert "confirm" in await agent.refused("run", name="touch", confirm=confirm)
    with pytest.raises(RefusedError, match="confirm"):
        garden.run("touch", confirm=confirm)
    assert not marker.exists()


def test_the_command_line_needs_confirm_too(garden, touching, marker):
    garden.put("touch", touching, type="tool")
    garden.allow("touch")
    assert "--confirm" in cli("run", "touch", code=1).stderr
    assert not marker.exists()


async def test_rewriting_an_approved_tool_unapproves_it(garden, touching, marker):
    garden.put("tool", tool_text("return 1"), type="tool")
    garden.allow("tool")
    async with agent_in_memory() as agent:
        await agent.call("put", name="tool", content=touching)
        assert "has changed" in await agent.refused("run", name="tool", confirm=True)
        await agent.call("put", name="copy", content=tool_text("return 1"), type="tool")
        assert "not approved" in await agent.refused("run", name="copy", confirm=True)
    assert not marker.exists()


def test_only_a_tool_runs_even_if_its_hash_is_listed(garden, home, touching, marker):
    (home / "code.md").write_bytes(touching.encode())
    garden.observe_source_add("notes", "markdown_dir", path=home)
    garden.observe_sources()
    garden.put("remembered", touching, type="memory")
    digest = hashlib.sha256(touching.encode()).hexdigest()
    names = ("remembered", "observed/notes/code.md")
    write_config("[run.allow]\n" + "".join(f'"{name}" = "sha256:{digest}"\n' for name in names))
    for name in names:
        with pytest.raises(RefusedError, match="only a tool"):
            garden.run(name, confirm=True)
        with pytest.raises(RefusedError, match="only a tool"):
            garden.allow(name)
    assert not marker.exists()


def test_nothing_that_an_agent_writes_grants_authority(garden, touching, marker):
    digest = "sha256:" + hashlib.sha256(touching.encode()).hexdigest()
    with as_agent() as agent:
        agent.put("touch", touching, type="tool", meta={"approved": True, "author": "cli"})
        agent.put("config.toml", f'[run.allow]\ntouch = "{digest}"', type="config")
        for attempt in (agent.allow, agent.deny, lambda name: agent.run(name, confirm=True)):
            with pytest.raises(RefusedError):
                attempt("touch")
    assert garden.get("touch").author == "test-agent"
    assert not marker.exists()


def test_no_shipped_tool_starts_approved(garden):
    tools = {hit.name for hit in garden.find(type="tool")}
    assert tools == {"file-info", "text-stats", "folder-scanner", "shell", "http-fetch"}
    for name in tools:
        with pytest.raises(RefusedError, match="not approved"):
            garden.run(name, confirm=True)


@pytest.mark.slow
def test_allow_shows_everything_escaped_asks_and_keeps_comments(garden, data_dir):
    config = write_config("# mine\n[run]\ntimeout = 9  # short\n")
    content = tool_text("return 1  # \x1b[2K\r\u202e\u200b")
    garden.put("sly", content, type="tool")
    for answer in ("n\n", ""):
        assert r"\x1b[2K\r\u202e\u200b" in cli("allow", "sly", stdin=answer, code=1).stdout
        assert "sly" not in config.read_text(encoding="utf-8")
    cli("allow", "sly", stdin="y\n")
    text = config.read_text(encoding="utf-8")
    assert text.startswith("# mine\n[run]\ntimeout = 9  # short\n")
    digest = hashlib.sha256(content.encode()).hexdigest()
    assert tomllib.loads(text)["run"]["allow"] == {"sly": f"sha256:{digest}"}

    garden.put("sly", tool_text("return 2"))
    assert "| +    return 2" in cli("allow", "sly", "--yes").stdout


def test_allow_binds_what_was_shown(garden):
    shown = garden.put("tool", tool_text("return 1"), type="tool")
    garden.put("tool", tool_text("return 2"))
    with pytest.raises(ConflictError, match="changed while"):
        garden.allow("tool", "sha256:" + hashlib.sha256(shown.content.encode()).hexdigest())
    assert garden.status().allowed_tools == ()


def test_allow_shell_warns():
    assert "grants everything" in cli("allow", "shell", "--yes").stderr


def test_a_tool_without_code_or_with_a_secret_is_refused(garden):
    garden.put("prose", "No code here.", type="tool")
    with pytest.raises(InvalidInputError, match="defines execute"):
        garden.allow("prose")
    with pytest.raises(InvalidInputError, match="holds a secret"):
        garden.put("leaky", tool_text(f"return {github_token()!r}"), type="tool")
    assert garden.get("leaky") is None


def test_each_run_is_logged(garden, context):
    garden.put("half", tool_text("return 1 / input['n']"), type="tool")
    garden.allow("half")
    garden.run("half", {"n": 2}, confirm=True)
    garden.run("half", {"n": 0}, confirm=True)
    failed, ok = runs.recent(context.store.user, 5)
    assert (ok.outcome, ok.input, ok.output, ok.author) == ("ok", '{"n": 2}', "0.5", "python")
    assert (failed.outcome, failed.output[:17]) == ("failed", "ZeroDivisionError")
