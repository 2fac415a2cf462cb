"""What the viewer's pages cost, on a small store and on a large one.

usage: python benchmarks/viewer.py [CORPUS]

CORPUS is a folder written by corpus.py; without one, a temporary one is written first. The small
store has a hundredth of its transcripts, from the same projects and months.
"""

import argparse
import contextlib
import http.client
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from handover import LONG, SHORT, write_conversation
from speed import PRODUCT, serving

from gardener_mcp import Gardener
from gardener_mcp.base.listening import bind
from gardener_mcp.context import Caller, make_context
from gardener_mcp.sources.liveness import worker_liveness
from gardener_mcp.web.pages.conversation import PAGE_SIZE
from gardener_mcp.web.server import HOST, make_server

ROUNDS = 30
TOKEN = "benchmark"
OVERVIEWS = {"Overview": "/", "Overview, with all turns in the chart": "/?by=months"}
PLACES_IN_A_CONVERSATION = {
    "Its start": ("/conversation", 0),
    "Its middle": ("/conversation", 0.5),
    "Its end": ("/conversation", 1),
    "Its requests": ("/conversation/requests", 0),
    "Its files": ("/conversation/files", 0),
}


@contextlib.contextmanager
def viewer_over(transcripts, folder):
    """Index the transcripts into a new store, and yield a function that times one of its pages."""
    places = {"home": folder / "garden", "data_dir": folder / "data"}
    with Gardener(**places) as garden:
        garden.observe_source_add("work", "agent_transcripts", path=f"{transcripts}/**/*.jsonl")
        garden.observe_sources()
        state = garden.status()
    print(f"{folder.name}: {state.entries['observed']:,} turns, {state.conversations:,} sessions")
    context = make_context(Caller(author="cli", is_owner=True), read_only=True, **places)
    with contextlib.closing(context), bind(HOST, 0) as listener:
        port = listener.getsockname()[1]
        server = make_server(context, port, TOKEN)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield lambda address: milliseconds(port, address)
        finally:
            server.should_exit = True
            thread.join()


def milliseconds(port, address):
    """The CPU time of one request, in the client and the server together."""
    began = time.process_time()
    with contextlib.closing(http.client.HTTPConnection(HOST, port)) as connection:
        connection.request("GET", address, headers={"Cookie": f"gardener_viewer_{port}={TOKEN}"})
        response = connection.getresponse()
        response.read()
    if response.status != 200:
        sys.exit(f"{address} answered {response.status}")
    return (time.process_time() - began) * 1_000


def compare(label, small, large):
    """Print a row for two timed calls, which take turns so that a drift in speed hits both."""
    rounds = [(small(), large()) for _ in range(ROUNDS)]
    quick, slow = map(median, zip(*rounds, strict=True))
    print(f"| {label} | {quick:.1f} | {slow:.1f} | {slow / quick:.2f} |")


@contextlib.contextmanager
def followed(folder):
    """Have a server's worker follow the store's source, as it does while any agent is open."""

    def wait_for(state):
        deadline = time.monotonic() + 120
        while worker_liveness(folder / "data").state != state:
            if time.monotonic() > deadline:
                sys.exit(f"The worker of {folder.name} did not become {state}.")
            time.sleep(0.2)

    places = {"GARDENER_HOME": str(folder / "garden"), "GARDENER_DATA": str(folder / "data")}
    with serving(PRODUCT, os.environ | places):
        wait_for("running")
        yield
    wait_for("absent")


def lists(folder):
    """The addresses of lists of conversations. The file is the last that this store saw edited."""
    with Gardener(home=folder / "garden", data_dir=folder / "data") as garden:
        [edit] = garden.find(kind="edit", limit=1)
    file = urlencode({"file": Path(edit.meta["cwd"], edit.content)})
    return {
        "List of conversations": "/conversations",
        "Those with an ending that none has": "/conversations?ending=limit",
        "Those that changed a file": f"/conversations?{file}",
    }


def overviews(corpus, scratch):
    sample = scratch / "sample"
    sample.mkdir()
    for path in sorted(corpus.rglob("*.jsonl"))[::100]:
        shutil.copy(path, sample)
    with (
        viewer_over(sample, scratch / "small") as small,
        viewer_over(corpus, scratch / "large") as large,
    ):
        print("| CPU, ms | Small | Large | Ratio |\n|---|---:|---:|---:|")
        for label, address in lists(scratch / "small").items():
            compare(label, lambda at=address: small(at), lambda at=address: large(at))
        common = json.loads((corpus / "queries.json").read_text(encoding="utf-8"))["common"]
        search = f"/search?{urlencode({'q': ' '.join(common[:2])})}"
        compare("Search for two common words", lambda: small(search), lambda: large(search))
        compare("Overview, with no server running", lambda: small("/"), lambda: large("/"))
        with followed(scratch / "small"), followed(scratch / "large"):
            for label, address in OVERVIEWS.items():
                compare(label, lambda at=address: small(at), lambda at=address: large(at))


def conversations(scratch):
    """A short conversation and a long one, with an edit and a check after each request."""
    transcripts = scratch / "conversations"
    for turns in (SHORT, LONG):
        write_conversation(transcripts / f"turns-{turns}", turns)
    with viewer_over(transcripts, scratch / "two") as page:

        def opening(path, share, turns):
            start = 1 + int((turns - PAGE_SIZE) * share)
            return lambda: page(f"{path}?name=turns-{turns}&start={start}")

        print(f"| CPU, ms | {SHORT} turns | {LONG:,} turns | Ratio |\n|---|---:|---:|---:|")
        for label, place in PLACES_IN_A_CONVERSATION.items():
            compare(label, opening(*place, SHORT), opening(*place, LONG))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, nargs="?")
    corpus = parser.parse_args().corpus
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        if corpus is None:
            corpus = scratch / "corpus"
            writer = Path(__file__).with_name("corpus.py")
            subprocess.run([sys.executable, writer, corpus], check=True)
        overviews(corpus.resolve(), scratch)
        conversations(scratch)


if __name__ == "__main__":
    main()
