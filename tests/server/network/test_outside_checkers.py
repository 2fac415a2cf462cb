"""The MCP Inspector and the conformance suite. They run only where they are on PATH."""

import http.client
import json
import shutil
import subprocess
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.network import bearer

# The others call tools, resources and prompts that only the suite's own example server has.
SCENARIOS = (
    "server-initialize",
    "logging-set-level",
    "ping",
    "completion-complete",
    "tools-list",
    "resources-list",
    "prompts-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
)


def needs(program, package):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs npm's {package} on PATH")


def run(program, *arguments):
    done = subprocess.run(
        [shutil.which(program), *arguments], capture_output=True, encoding="utf-8", timeout=180
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def url_without_token(server):
    """The suite cannot send a header, so a proxy adds the token. Host and Origin pass unchanged."""

    class AddToken(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
            with closing(upstream), suppress(OSError):
                headers = dict(self.headers) | bearer(server.secret)
                upstream.request(self.command, self.path, body, headers)
                with upstream.getresponse() as response:
                    self.send_response_only(response.status)
                    for name, value in response.getheaders():
                        if name.lower() not in ("transfer-encoding", "connection"):
                            self.send_header(name, value)
                    self.end_headers()
                    while chunk := response.read1():
                        self.wfile.write(chunk)

        do_GET = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), AddToken) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        yield f"http://127.0.0.1:{proxy.server_port}/mcp"
        proxy.shutdown()


@needs("conformance", "@modelcontextprotocol/conformance")
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_conformance_scenario_passes(url_without_token, scenario):
    report = run("conformance", "server", "--url", url_without_token, "--scenario", scenario)
    assert "SUCCESS" in report
    assert "0 failed, 0 warnings" in report


@needs("mcp-inspector", "@modelcontextprotocol/inspector")
@pytest.mark.parametrize("path", ["mcp", "sse"])
def test_the_inspector_lists_calls_and_reads(server, path):
    def inspect(method, *arguments):
        header = f"Authorization: Bearer {server.secret}"
        target = ("--cli", f"{server.url}/{path}", "--header", header)
        return json.loads(run("mcp-inspector", *target, "--method", method, *arguments))

    assert len(inspect("tools/list", "--strict")["tools"]) == 11
    put = inspect("tools/call", "--tool-name", "put", "--tool-arg", f"name={path}", "content=seen")
    assert put["content"][0]["text"].startswith(f"Stored {path}")
    read = inspect("resources/read", "--uri", f"gardener://entry/{path}")
    assert "seen" in read["contents"][0]["text"]
