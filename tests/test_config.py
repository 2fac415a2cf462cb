import pytest

from gardener_mcp import ConfigError
from gardener_mcp.base.paths import find_places
from support.doors import agent_in_memory, cli, write_config


@pytest.mark.slow
async def test_a_syntax_error_refuses_permissions_and_leaves_notes_working(garden, home):
    garden.allow("text-stats")
    path = garden._context.places.config
    broken = write_config(
        f"mode = 'selective'\nread_roots = = 1\n{path.read_text('utf-8')}"
    ).read_bytes()
    async with agent_in_memory() as agent:
        await agent.call("memo", text="walrus")
        assert "walrus" in await agent.call("find", query="walrus")
        assert "line 2" in await agent.refused("run", name="text-stats", confirm=True)
        source = {"id": "notes", "kind": "markdown_dir", "options": {"path": str(home)}}
        assert "line 2" in await agent.refused("observe-source", action="add", **source)
    assert "line 2" in cli("allow", "file-info", "--yes", code=1).stderr
    assert "line 2" in cli("deny", "text-stats", code=1).stderr
    assert "line 2" in cli("status").stdout
    assert path.read_bytes() == broken


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# read_root\nread_root = []", "unknown key read_root at line 2"),
        ("[run]\n\ntimout = 1", "unknown key run.timout at line 3"),
        ("\n[ran]\ntimeout = 1", "unknown key ran at line 2"),
        ("mode = 'all'", "mode at line 1 must be one of selective"),
        ("read_roots = '~/notes'", "must be a list"),
        ("read_roots = ['notes']", "absolute folders"),
        ("run.timeout = 0", "above 0"),
        ("[run.allow]\nshell = true", "run.allow at line 1 must be a table"),
        ("\nread_roots = [", "line 2"),
    ],
)
def test_a_mistake_is_named_with_its_place(context, text, message):
    write_config(text)
    with pytest.raises(ConfigError, match=message):
        context.config()


def test_a_config_in_a_code_page_is_refused_rather_than_guessed(context):
    write_config("").write_bytes('exclude_projects = ["~/Büro"]'.encode("cp1252"))
    with pytest.raises(ConfigError, match="not saved as UTF-8"):
        context.config()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it_is_read_and_edited(garden, context, home, encoding):
    path = write_config("")
    path.write_bytes(
        '# Größe\r\nread_roots = ["~/$HOME"]\r\n[run]\r\ntimeout = 5\r\n'.encode(encoding)
    )
    garden.allow("text-stats")
    assert context.config().read_roots == (home / "$HOME",)
    assert (context.config().run_timeout, list(context.config().run_allow)) == (5, ["text-stats"])
    assert path.read_bytes().startswith("# Größe\r\n".encode())


@pytest.mark.parametrize(
    "text", ["run.timeout = 5\n", "run = { timeout = 5 }\n", "[run]\ntimeout = 5\nallow = {}\n"]
)
def test_allow_edits_every_spelling_of_the_table(garden, context, text):
    write_config(
        f"mode = 'observe_only'\n{text}" if "[" in text else f"{text}mode = 'observe_only'\n"
    )
    garden.put("my.tool/v2", "```python\ndef execute(input): pass\n```", type="tool")
    garden.allow("my.tool/v2")
    garden.allow("shell")
    config = context.config()
    assert (config.mode, config.run_timeout) == ("observe_only", 5)
    assert list(config.run_allow) == ["my.tool/v2", "shell"]


def test_where_the_places_are(home, data_dir, monkeypatch):
    assert find_places().config == data_dir / "config.toml"
    assert find_places().home == home / "gardener"
    assert find_places(data_dir="~/other").config == home / "other" / "config.toml"
    monkeypatch.setenv("GARDENER_CONFIG", "~/mine.toml")
    monkeypatch.setenv("GARDENER_HOME", "~/plot")
    assert (find_places().config, find_places().home) == (home / "mine.toml", home / "plot")
