import json
import re
import subprocess
import sys
from textwrap import indent

import click
import pytest

import gardener_mcp
from gardener_mcp.base import limits
from gardener_mcp.cli.main import cli as root_command
from gardener_mcp.policy import never_index
from gardener_mcp.server.app import TOOLS
from gardener_mcp.sources.options import KINDS
from support.doors import agent_over_stdio, write_config
from support.reference import PAGES, ROOT, blocks, commands, read

DOCS = sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md"))
ALL_PAGES = ["README.md", "CHANGELOG.md", "llms.txt", *DOCS]


@pytest.mark.parametrize("name", PAGES)
def test_the_reference_matches_the_code(name):
    assert read(f"docs/reference/{name}") == PAGES[name](), "Run tests/support/reference.py"


@pytest.mark.parametrize(
    ("name", "printed"),
    [("README.md", "lesson/retry-with-jitter"), ("docs/reference/python.md", "revision 2")],
)
def test_python_examples_run(name, printed):
    [code] = blocks(name, "python")
    assert printed in subprocess.check_output([sys.executable, "-c", code], encoding="utf-8")


def test_llms_txt_matches_the_readme_and_the_tools():
    text = read("llms.txt")
    assert all(indent(block, "    ") in text for block in blocks("README.md", "sh"))
    assert set(re.findall(r"^- `([\w-]+)`:", text, re.M)) == {tool.name for tool in TOOLS}


def links(name):
    """The file and the anchor of each link that stays in the repository."""
    page = ROOT / name
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(name)):
        yield (page.parent / target).resolve() if target else page, anchor


def anchors(path):
    prose = re.sub(r"^(```+).*?^\1$", "", read(path), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", ALL_PAGES)
def test_links_lead_somewhere(name):
    for path, anchor in links(name):
        assert path.exists()
        assert not anchor or anchor in anchors(path)


def test_the_index_lists_every_page():
    listed = {path for path, _ in links("docs/README.md")}
    assert [name for name in DOCS if ROOT / name not in listed] == ["docs/README.md"]


def install_commands(text):
    return set(re.findall(r"\b(?:pipx?|uv tool) install\b(?: [^&`\n]*[^&`\s])?", text))


def test_all_pages_install_in_one_way():
    assert install_commands("\n".join(map(read, ALL_PAGES))) == {
        "pipx install .",
        "pipx install --force .",
        'pipx install --force ".[semantic]"',
        'pip install -e ".[dev]"',
    }


def test_messages_install_as_the_manual_does():
    source = "\n".join(map(read, (ROOT / "gardener_mcp").rglob("*.py")))
    without_comments = re.sub(r"(?m)^ *#.*", "", source)
    in_messages = install_commands(without_comments)
    assert in_messages
    assert in_messages <= install_commands("\n".join(map(read, ALL_PAGES)))
    assert re.findall(r"gardener-mcp\[\w+\]", source) == []


def test_the_paths_and_tests_named_for_contributors_exist():
    text = read("docs/contributing.md") + read("docs/architecture.md")
    paths = re.findall(r"[` ](?!\.venv)([\w./-]+/[\w.-]*|\w+\.py)(?=[`:\n])", text)
    assert "search/engine.py" in paths
    places = (ROOT, ROOT / "gardener_mcp")
    assert [path for path in paths if not any((place / path).exists() for place in places)] == []
    [(file, test)] = re.findall(r"(\S+)::(\w+)", text)
    assert f"def {test}(" in read(file)


def test_the_pages_that_the_code_names_exist():
    folders = ("gardener_mcp", "benchmarks", "tests/support")
    code = "\n".join(read(path) for folder in folders for path in (ROOT / folder).rglob("*.py"))
    named = set(re.findall(r"docs/[\w/-]+\.md", code))
    assert named
    assert named <= set(DOCS)


def test_every_command_line_in_the_manual_names_real_commands_and_options():
    known = dict(commands())
    text = "\n".join(map(read, ALL_PAGES))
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


@pytest.mark.slow
async def test_the_example_desktop_config_starts_the_server():
    server = json.loads(read("claude_desktop_config.example.json"))["mcpServers"]["gardener"]
    assert server["command"].endswith("gardener-mcp")
    command = [sys.executable, "-m", "gardener_mcp", *server.get("args", ())]
    async with agent_over_stdio(command=command) as agent:
        assert "Brief for" in await agent.call("recall")
