"""The product's doors as tests use them: the command line, and MCP through the SDK's client."""

import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
import zlib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from gardener_mcp.context import Caller, make_context
from gardener_mcp.core import garden_over
from support.transcripts import write

COMMAND = [sys.executable, "-P", "-m", "gardener_mcp"]


def cli(*arguments, code=0, stdin="", cwd=None, env=None):
    """Run the command line in a real process, and check its exit code."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env=os.environ | (env or {}),
        timeout=120,
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert "Error: unexpected" not in done.stderr
    return done


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


class Agent:
    """An SDK client whose calls give the reply's text."""

    def __init__(self, client):
        self.client = client

    async def call(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    async def refused(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.content[0].text
        assert "unexpectedly" not in result.content[0].text
        return result.content[0].text


@contextlib.asynccontextmanager
async def agent_in_memory(name="test-agent", *, cwd=None, mode="auto", read_only=False):
    from gardener_mcp.server.local import LocalServer

    context = make_context(Caller(author="cli", is_owner=True), read_only=read_only)
    with contextlib.chdir(cwd or os.getcwd()):
        server = LocalServer(context)
    hello = Implementation(name=name, version="1")
    with contextlib.closing(context.store):
        async with Client(server, mode=mode, client_info=hello) as client:
            yield Agent(client)


@contextlib.asynccontextmanager
async def agent_over_stdio(name="test-agent", *, cwd=None, mode="auto", command=COMMAND, **client):
    server = StdioServerParameters(
        command=str(command[0]), args=list(command[1:]), env=dict(os.environ), cwd=cwd
    )
    hello = Implementation(name=name, version="1")
    async with Client(server, mode=mode, client_info=hello, **client) as connected:
        yield Agent(connected)


@contextlib.contextmanager
def as_agent(name="test-agent", project=None, **traits):
    """The core as an agent's server calls it, without the protocol."""
    caller = Caller(author=name, is_owner=False, project=project and str(project), **traits)
    with garden_over(make_context(caller)) as garden:
        yield garden


class RawServer:
    """A stdio server process, for tests that kill it or send what the SDK's client would not."""

    def __init__(self, name="raw", cwd=None, env=None):
        self.process = subprocess.Popen(
            COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=cwd, env=env
        )
        self.sent = 0
        hello = {"name": name, "version": "1"}
        self.send("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=hello)

    def __enter__(self):
        self.receive()
        self.write({"method": "notifications/initialized"})
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.__exit__(None, None, None)

    def write(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def send(self, method, **params):
        self.sent += 1
        self.write({"id": self.sent, "method": method, "params": params})

    def begin(self, tool, /, **arguments):
        self.send("tools/call", name=tool, arguments=arguments)

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def text(self):
        return self.receive()["result"]["content"][0]["text"]

    def call(self, tool, /, **arguments):
        self.begin(tool, **arguments)
        return self.text()


def checkout(path):
    """The least that counts as a repository, made without git."""
    (path / ".git").mkdir(parents=True, exist_ok=True)
    (path / ".git" / "HEAD").touch()
    return path


def repository(path, branch="master", made=None):
    """A real git repository with one empty commit. It is written here, so no git is needed."""
    folder = path / ".git"
    seconds = int(made.timestamp() if made else time.time())
    author = f"test <test@example.invalid> {seconds} +0000"
    tree = _git_object(folder, "tree", "")
    text = f"tree {tree}\nauthor {author}\ncommitter {author}\n\nStart\n"
    commit = _git_object(folder, "commit", text)
    files = {
        "HEAD": f"ref: refs/heads/{branch}\n",
        "config": "[core]\n\trepositoryformatversion = 0\n\tbare = false\n",
        f"refs/heads/{branch}": f"{commit}\n",
        "logs/HEAD": f"{'0' * 40} {commit} {author}\tcommit (initial): Start\n",
    }
    for name, content in files.items():
        write(folder / name, content.encode())
    return path


def _git_object(git_folder, kind, text):
    data = f"{kind} {len(text)}\0{text}".encode()
    name = hashlib.sha1(data).hexdigest()
    write(git_folder / "objects" / name[:2] / name[2:], zlib.compress(data))
    return name


def git(cwd, *arguments):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=cwd, check=True, capture_output=True
    )


def write_config(text):
    path = Path(os.environ["GARDENER_DATA"], "config.toml")
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def bytes_under(folder):
    """Every file's bytes by its relative path."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value
