"""The manual's examples run, and print what it shows, on the guide's invented first day."""

import contextlib
import re
import shlex

import pytest

from support.doors import agent_over_stdio, checkout, cli, write_config
from support.reference import ROOT, blocks, read
from support.sessions import Session

pytestmark = pytest.mark.slow

CLIENT_NAMES = {"Claude Code>": "claude-code", "Codex>": "codex-mcp-client"}
PROMPT = re.compile(rf"^(\$ gardener-mcp|{'|'.join(CLIENT_NAMES)}) (.*)\n", re.M)
# What differs from run to run: memos' names, times and hashes.
VARYING = re.compile(
    r"(memo/[\d-]{11}\w{6}|\d{4}-\d\d-\d\d[ T]\d\d:\d\dZ|\b[0-9a-f]{12,16}\b|\d+ \w+s ago)"
)

FAILED_TESTS = """\
>       assert row["amount"] == "-19.90"
E       AssertionError: assert '19.90' == '-19.90'
FAILED tests/test_export.py::test_refund
1 failed, 11 passed in 0.41s"""


@pytest.fixture
def shop(home, no_clients, monkeypatch):
    """The working folder: a repository with two conversations of Claude Code. Codex is unused."""
    folder = checkout(home / "code" / "shop")
    (folder / ".git" / "HEAD").write_bytes(b"ref: refs/heads/csv-export\n")
    monkeypatch.chdir(folder)
    (home / ".codex").mkdir()
    (
        Session("login", folder, minutes_ago=2 * 24 * 60)
        .asks("Users are logged out at random. Find the login bug.")
        .says("The page cache evicted sessions from Redis. I gave sessions their own instance.")
    )
    (
        Session("export", folder, minutes_ago=5, branch="csv-export")
        .asks("Add a CSV export for orders. Use semicolons, for the accountants.")
        .is_corrected("No pandas, use the csv module.", command="pip install pandas")
        .plans(["Write the export"], ["Make refunds negative"], ["Add the download button"])
        .edits("orders/export.py", "tests/test_export.py")
        .runs("pytest -q", FAILED_TESTS, status=1)
        .says("Refunds still come out positive. The sign is lost in format_amount.")
        .hits_limit()
    )
    return folder


def steps(page):
    """The prompt, the command and the output shown, for each step in a page's console blocks."""
    for block in blocks(page, "console"):
        before, *pieces = PROMPT.split(block)
        assert not before
        yield from zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)


def pattern_of(shown):
    """A regular expression for an output, in which a line `...` stands for any lines."""
    pattern = ""
    for line in shown.splitlines():
        if line == "...":
            pattern += r"(?:.*\n)*?"
        else:
            fixed_parts = VARYING.split(line)[::2]
            pattern += VARYING.pattern.join(map(re.escape, fixed_parts)) + r"\n"
    return pattern


async def output_of(prompt, words, agents):
    if prompt not in agents:
        done = cli(*words)
        return done.stdout + done.stderr
    tool, *pairs = words
    result = await agents[prompt].client.call_tool(tool, dict(p.split("=", 1) for p in pairs))
    return result.content[0].text


async def play(*pages):
    """Take the pages' steps in order. A name that a page shows stands for the one really given."""
    real_values = {}
    async with contextlib.AsyncExitStack() as stack:
        agents = {}
        for prompt, command, shown in (step for page in pages for step in steps(page)):
            if prompt in CLIENT_NAMES and prompt not in agents:
                agent = agent_over_stdio(CLIENT_NAMES[prompt])
                agents[prompt] = await stack.enter_async_context(agent)
            words = shlex.split(VARYING.sub(lambda name: real_values[name[0]], command))
            # Windows prints paths with backslashes.
            output = (await output_of(prompt, words, agents)).replace("\\", "/")
            match = re.fullmatch(pattern_of(shown), output.rstrip() + "\n")
            assert match, f"{prompt} {command}\n{output}"
            real_values.update(zip(VARYING.findall(shown), match.groups(), strict=True))


async def test_the_guide_prints_what_it_shows(shop):
    pages = re.findall(r"\((guide/.*?)\)", read("docs/README.md"))
    assert len(pages) == len(list((ROOT / "docs" / "guide").iterdir()))
    await play(*(f"docs/{page}" for page in pages))


async def test_the_readme_prints_what_it_shows(shop):
    cli("observe-source", "add", "claude-code")
    await play("README.md")


def test_the_example_tool_runs():
    page = "docs/how-to/run-tools.md"
    [tool] = re.findall(r"^````markdown\n(.*?)^````", read(page), re.M | re.S)
    cli("put", "word-count", "-", "--type", "tool", stdin=tool)
    cli("allow", "word-count", "--yes")
    last_command = blocks(page, "sh")[-1].splitlines()[-1]
    assert '"words": 2' in cli(*shlex.split(last_command)[1:]).stdout


def test_the_example_exclusion_keeps_a_project_out(shop):
    cli("observe-source", "add", "claude-code")
    assert "logged out" in cli("find", "login", "bug").stdout
    [config] = blocks("docs/how-to/keep-a-project-out.md", "toml")
    write_config(config.replace("client-x", shop.name))
    cli("observe-source", "refresh")
    assert "logged out" not in cli("find", "login", "bug").stdout
