"""Indexing, search and start-up beside plain FTS5 and a bare MCP server. Linux and macOS.

usage: python benchmarks/speed.py [CORPUS | --turns N]

CORPUS is a folder written by corpus.py; without one, a temporary one is written first.
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import apsw

PRODUCT = [str(Path(sys.executable).with_name("gardener-mcp"))]
BARE_SERVER = [
    sys.executable,
    "-c",
    "from mcp.server.mcpserver import MCPServer\n"
    "server = MCPServer('bare')\n"
    "server.tool(name='ping')(lambda: '')\n"
    "server.run()",
]
PROJECT = "/home/dev/billing"
QUERY_CLASSES = {
    "question": "a question",
    "two_words": "two words",
    "common": "a common word",
    "rare": "a rare word",
    "no_match": "no match",
}


def seconds(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


@contextlib.contextmanager
def serving(command, environment):
    """Yield a function that sends one request. The SDK's client would add its own time."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, encoding="utf-8", **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def request(method, **params):
            send(id=1, method=method, params=params)
            result = next(reply for reply in map(json.loads, server.stdout) if "id" in reply)[
                "result"
            ]
            if result.get("isError"):
                sys.exit(f"{method} failed: {result}")
            return result

        client = {"name": "benchmark", "version": "1"}
        request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        request("tools/list")
        yield request


def start_seconds(command, environment):
    began = time.perf_counter()
    with serving(command, environment):
        return time.perf_counter() - began


def run(environment, *arguments, stdin=None):
    """Run a command of the product and return its use of resources."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen([*PRODUCT, *arguments], env=environment, stdin=stdin, **quiet)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        sys.exit(f"gardener-mcp {' '.join(arguments)} failed")
    return usage


def hook_seconds(environment, event):
    """How long a client waits for the hook, in a new conversation of the corpus's first project."""
    with tempfile.TemporaryFile() as stdin:
        place = {"cwd": PROJECT, "session_id": str(time.time_ns())}
        stdin.write(json.dumps(place | event).encode())
        stdin.seek(0)
        return seconds(lambda: run(environment, "hook", stdin=stdin))


def hook_events(question):
    def after_command(result):
        call = {"tool_name": "run_shell_command", "tool_input": {"command": "pytest | tail"}}
        return {"hook_event_name": "AfterTool", "tool_response": {"llmContent": result}, **call}

    return {
        "a question": {"hook_event_name": "UserPromptSubmit", "prompt": question},
        '"go on"': {"hook_event_name": "UserPromptSubmit", "prompt": "go on"},
        "a command that succeeded": after_command("Output: 12 passed"),
        "a command that failed": after_command(f"Output: error: {question}\nExit Code: 1"),
    }


def text_of(block):
    """What is worth indexing of a block: talk, a command, its error, or an edited path."""
    if block["type"] == "tool_use" and block["name"] != "Read":
        return block["input"].get("command") or block["input"]["file_path"]
    return block["content"] if block.get("is_error") else block.get("text", "")


class PlainIndex:
    """Turns and actions in one FTS5 table, with no masking or bookkeeping; any word, by BM25."""

    def __init__(self, corpus, path):
        began = time.process_time()
        self._db = apsw.Connection(str(path))
        with self._db:
            self._db.execute("CREATE VIRTUAL TABLE t USING fts5(body, tokenize='porter unicode61')")
            self._db.executemany("INSERT INTO t VALUES (?)", self._texts(corpus))
        self.cpu_seconds = time.process_time() - began
        self.bytes = path.stat().st_size
        self.rows = self._db.last_insert_rowid()

    @staticmethod
    def _texts(corpus):
        for path in sorted(corpus.glob("projects/*/*.jsonl")):
            with path.open("rb") as lines:
                for line in lines:
                    content = json.loads(line)["message"]["content"]
                    if not isinstance(content, str):
                        content = "".join(map(text_of, content))
                    if content:
                        yield (content,)

    def find(self, query):
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        sql = "SELECT rowid FROM t WHERE t MATCH ? ORDER BY bm25(t) LIMIT 10"
        return self._db.execute(sql, (match,)).fetchall()


def row(label, ours, baseline=None):
    compared = f"{baseline:,.2f} | {ours / baseline:.2f}" if baseline else " | "
    print(f"| {label} | {ours:,.2f} | {compared} |", flush=True)


def measure(corpus, scratch):
    queries = json.loads((corpus / "queries.json").read_text(encoding="utf-8"))
    data = scratch / "data"
    environment = {"PATH": os.environ["PATH"], "HOME": str(scratch), "GARDENER_DATA": str(data)}
    plain = PlainIndex(corpus, scratch / "plain.db")
    print(f"| {plain.rows:,} turns and actions | gardener-mcp | Baseline | Ratio |")
    print("|---|---:|---:|---:|")
    files = f"path={corpus}/projects/*/*.jsonl"
    usage = run(environment, "observe-source", "add", "cc", "agent_transcripts", files)
    row("Indexing, CPU s", usage.ru_utime + usage.ru_stime, plain.cpu_seconds)
    row("Indexing, peak MB", usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
    size = sum(file.stat().st_size for file in data.rglob("*") if file.is_file())
    row("Disk, MB", size / 1e6, plain.bytes / 1e6)

    with serving(PRODUCT, environment) as request:

        def find(query):
            return request("tools/call", name="find", arguments={"query": query})

        if "observed/cc/" not in json.dumps(find(queries["question"][0])):
            sys.exit("the corpus is not found")
        # In turns, so that a busy moment slows both sides alike.
        timings = [
            [seconds(plain.find, question), *(seconds(find, queries[c][n]) for c in QUERY_CLASSES)]
            for n, question in enumerate(queries["question"])
        ]
    baseline, *ours = (1e3 * median(column) for column in zip(*timings, strict=True))
    for label, milliseconds in zip(QUERY_CLASSES.values(), ours, strict=True):
        row(f"`find` over MCP, {label}, ms", milliseconds, baseline)

    rounds = [
        (
            start_seconds(PRODUCT, environment),
            seconds(run, environment, "find", query),
            seconds(run, environment, "brief", "--project", PROJECT),
            start_seconds(BARE_SERVER, environment),
            *(hook_seconds(environment, event) for event in hook_events(question).values()),
        )
        for query, question in zip(queries["two_words"][:7], queries["question"], strict=False)
    ]
    server, command, brief, bare, *hooks = map(median, zip(*rounds, strict=True))
    row("Server start to `tools/list`, s", server, bare)
    row("`gardener-mcp find`, s", command, bare)
    row("`gardener-mcp brief`, s", brief, bare)
    for label, ours in zip(hook_events(""), hooks, strict=True):
        row(f"`gardener-mcp hook`, {label}, s", ours, bare)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--turns", default="260000", help="the size of a temporary corpus")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        corpus = args.corpus or Path(scratch, "corpus")
        if not args.corpus:
            writer = [sys.executable, Path(__file__).with_name("corpus.py"), corpus]
            subprocess.run([*writer, "--turns", args.turns], check=True, stdout=subprocess.DEVNULL)
        measure(corpus.resolve(), Path(scratch))


if __name__ == "__main__":
    main()
