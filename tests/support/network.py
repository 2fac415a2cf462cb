"""A real network server on loopback, and the clients that tests talk to it with."""

import contextlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation

from gardener_mcp import access
from gardener_mcp.context import SCOPES, Caller, make_context
from support.doors import COMMAND, Agent, wait_for

# Streamable HTTP has one revision without sessions and older ones with them.
TRANSPORTS = ("http", "http-session", "sse")
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "raw", "version": "1"},
    },
}
_WAITING_TOOL = """```python
import os, pathlib, time

def execute(input):
    folder = pathlib.Path(input["folder"])
    (folder / "pid").write_text(str(os.getpid()))
    (folder / "started").touch()
    while not (folder / "go").exists():
        time.sleep(0.02)
    return "finished " + folder.name
```"""


@contextlib.contextmanager
def owner_of(data_dir=None):
    context = make_context(Caller(author="cli", is_owner=True), data_dir=data_dir)
    with contextlib.closing(context.store):
        yield context


def add_token(name, scopes=SCOPES, data_dir=None):
    with owner_of(data_dir) as context:
        return access.add(context, name, scopes)[1]


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def tool_call(tool, /, **arguments):
    params = {"name": tool, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params}


class Server:
    """`gardener-mcp serve` on a free port. It must stop cleanly, with no traceback in its log."""

    def __init__(self, *options, transport="http", cwd=None, env=None, verify=True):
        self._env = env or dict(os.environ)
        self._verify = verify
        self._command = [*COMMAND, "serve", "--transport", transport, "--port", "0"]
        self._command += map(str, options)
        self._cwd = cwd
        self.data_dir = Path(self._env["GARDENER_DATA"])

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self._log = Path(stack.enter_context(tempfile.TemporaryDirectory()), "log")
            stack.callback(wait_for, self._remove_log)
            self.process = stack.enter_context(
                subprocess.Popen(
                    self._command,
                    stdout=subprocess.PIPE,
                    stderr=stack.enter_context(self._log.open("wb")),
                    encoding="utf-8",
                    cwd=self._cwd,
                    env=self._env,
                )
            )
            stack.callback(self.process.kill)
            self.printed = self.process.stdout.readline().strip()
            assert self.printed, self.log
            self.url = self.printed.rpartition("/")[0]
            self.port = int(self.url.rpartition(":")[2])
            self.http = stack.enter_context(httpx2.Client(base_url=self.url, **self._settings()))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, error, *_):
        with self._stack:
            if error is None:
                self.process.terminate()
                code = self.process.wait(45)
                assert code == 0 or os.name != "posix", self.log
                assert "Traceback" not in self.log, self.log

    def _remove_log(self):
        """False on Windows while the worker, which ends just after its server, has it open."""
        try:
            self._log.unlink(missing_ok=True)
        except PermissionError:
            return False
        return True

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    def add_token(self, name, scopes=SCOPES):
        return add_token(name, scopes, self.data_dir)

    def revoke(self, name):
        with owner_of(self.data_dir) as context:
            access.revoke(context, name)

    def _settings(self):
        return {"timeout": 60, "trust_env": False, "verify": self._verify}

    @contextlib.asynccontextmanager
    async def agent(self, secret, transport="http"):
        def http_client(**_):
            return httpx2.AsyncClient(headers=bearer(secret), **self._settings())

        async with contextlib.AsyncExitStack() as stack:
            if transport == "sse":
                streams = sse_client(f"{self.url}/sse", httpx_client_factory=http_client)
            else:
                http = await stack.enter_async_context(http_client())
                streams = streamable_http_client(f"{self.url}/mcp", http_client=http)
            client = Client(
                streams,
                mode="legacy" if transport == "http-session" else "auto",
                client_info=Implementation(name="test-client", version="1"),
                read_timeout_seconds=60,
            )
            yield Agent(await stack.enter_async_context(client))

    @contextlib.contextmanager
    def session(self, secret, transport):
        """An initialised session with its event stream open, spoken to without the SDK."""
        headers, path = bearer(secret), "/sse"
        if transport != "sse":
            path = "/mcp"
            opened = self.http.post(path, json=HELLO, headers=headers)
            headers["Mcp-Session-Id"] = opened.headers["Mcp-Session-Id"]
        with self.http.stream("GET", path, headers=headers) as stream:
            assert stream.status_code == 200
            lines = stream.iter_lines()
            events = (line.removeprefix("data: ") for line in lines if line.startswith("data: "))
            session = Session(self.http, next(events) if path == "/sse" else path, headers, events)
            if path == "/sse":
                session.ask(HELLO)
            session.post({"jsonrpc": "2.0", "method": "notifications/initialized"})
            yield session


class Session:
    def __init__(self, http, path, headers, events):
        self.http, self.path, self.headers, self.events = http, path, headers, events

    def post(self, message, headers=None):
        return self.http.post(self.path, json=message, headers=self.headers | (headers or {}))

    def ask(self, message):
        response = self.post(message)
        return json.loads(next(self.events)) if response.status_code == 202 else response.json()


class WaitingRun:
    """A call that stays in flight until the test lets it go."""

    def __init__(self, garden, folder):
        garden.put("wait", _WAITING_TOOL, "tool")
        garden.allow("wait")
        folder.mkdir()
        self._folder = folder
        self.arguments = {"name": "wait", "input": {"folder": str(folder)}, "confirm": True}

    def started(self):
        """Wait for its process, and give its id."""
        wait_for((self._folder / "started").exists)
        return int((self._folder / "pid").read_text(encoding="utf-8"))

    def let_go(self):
        (self._folder / "go").touch()
