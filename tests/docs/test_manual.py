import json
import re
import shlex
import subprocess
import sys

import click
import pytest

import gardener_mcp
from gardener_mcp.base import limits
from gardener_mcp.cli.main import cli as root_command
from gardener_mcp.policy import never_index
from gardener_mcp.server.app import TOOLS
from gardener_mcp.sources.options import KINDS
from support.clients import hide_installed_clients
from support.doors import agent_over_stdio, cli, write_config
from support.reference import PAGES, ROOT, commands

DOCS = sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md"))


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", read(name), re.M | re.S)
    assert found
    return found


@pytest.mark.parametrize("name", PAGES)
def test_the_reference_matches_the_code(name):
    assert read(f"docs/reference/{name}") == PAGES[name](), "Run tests/support/reference.py"


def test_the_readmes_commands_print_what_it_shows():
    [session] = blocks("README.md", "console")
    for step in session.split("$ gardener-mcp ")[1:]:
        command, *shown = step.splitlines()
        output = cli(*shlex.split(command)).stdout
        assert [line for line in shown if line not in output] == []


def test_the_readmes_first_command_proves_the_server(monkeypatch):
    hide_installed_clients(monkeypatch)
    [run_command, _] = blocks("README.md", "sh")
    arguments = shlex.split(run_command.rpartition("gardener-mcp ")[2])
    assert "a sample search found" in cli(*arguments, stdin="y\n").stdout


@pytest.mark.parametrize(
    ("name", "printed"),
    [("README.md", "lesson/retry-with-jitter"), ("docs/reference/python.md", "revision 2")],
)
def test_python_examples_run(name, printed):
    [code] = blocks(name, "python")
    assert printed in subprocess.check_output([sys.executable, "-c", code], encoding="utf-8")


def test_llms_txt_matches_the_readme_and_the_tools():
    text = read("llms.txt")
    assert all(f"    {command}" in text for command in blocks("README.md", "sh"))
    assert set(re.findall(r"^- `([\w-]+)`:", text, re.M)) == {tool.name for tool in TOOLS}
    for index in (text, read("README.md")):
        assert sorted(set(re.findall(r"\((docs/[\w/-]+\.md)\)", index))) == DOCS


@pytest.mark.parametrize("name", ["README.md", *DOCS])
def test_links_lead_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(name)):
        path = (ROOT / name).parent / target if target else ROOT / name
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_command_line_in_the_manual_names_real_commands_and_options():
    known = dict(commands())
    text = "\n".join(map(read, ["README.md", *DOCS]))
    lines = re.findall(r"(?:^|`|\$ )gardener-mcp (?:--data-dir \S+ )?([a-z][^`\n|>]*)", text, re.M)
    assert len(lines) > 50
    for line in lines:
        words = line.split()
        command = known.get(" ".join(words[:2])) or known[words[0]]
        options = {flag for item in command.params for flag in (*item.opts, *item.secondary_opts)}
        assert set(re.findall(r"(?<!\S)--[a-z-]+", line)) <= options, line


def test_every_command_has_help_with_an_example():
    for name, command in [("", root_command), *commands()]:
        assert "Examples:" in command.help, name
        assert all(item.help for item in command.params if isinstance(item, click.Option)), name


def test_the_documented_config_is_the_default(context):
    default = context.config()
    write_config(blocks("docs/reference/configuration.md", "toml")[0])
    assert context.config() == default


def test_the_manual_names_every_limit_option_and_public_name():
    numbers = [value for name, value in vars(limits).items() if name.isupper()]
    assert [n for n in numbers if f" {n:,}" not in read("docs/reference/limits.md")] == []
    methods = [name for name in vars(gardener_mcp.Gardener) if name[0] != "_"]
    for page, names in {
        "docs/reference/sources.md": [
            *KINDS,
            *(option for options in KINDS.values() for option in options),
        ],
        "docs/reference/security.md": never_index.FOLDERS,
        "docs/reference/python.md": [
            *methods,
            *(name for name in gardener_mcp.__all__ if name[0] != "_"),
        ],
    }.items():
        assert [name for name in names if not re.search(rf"`{name}\b", read(page))] == []


async def test_the_example_desktop_config_starts_the_server():
    server = json.loads(read("claude_desktop_config.example.json"))["mcpServers"]["gardener"]
    assert server["command"].endswith("gardener-mcp")
    command = [sys.executable, "-m", "gardener_mcp", *server.get("args", ())]
    async with agent_over_stdio(command=command) as agent:
        assert "Brief for" in await agent.call("recall")
