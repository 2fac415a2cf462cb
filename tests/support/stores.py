"""Stores with every kind of entry, ways to compare them, and ways to damage them."""

import contextlib
import json
import random
import re
import subprocess
import sys

import apsw

from gardener_mcp.context import Caller, make_context
from gardener_mcp.core import garden_over
from gardener_mcp.store.db import migration, schema
from gardener_mcp.transfer import records
from support.doors import bytes_under
from support.transcripts import claude, jsonl, write

TOOL = (
    'Counts words.\n\n```python\ndef execute(input):\n    return len(input["text"].split())\n```\n'
)
SMALL_FILE = b"Minutes of the orchard meeting.\r\n"
LARGE_FILE = random.Random(1).randbytes(3_000)


@contextlib.contextmanager
def opened(data_dir):
    context = make_context(Caller(author="owner", is_owner=True), data_dir=data_dir)
    with contextlib.closing(context.store):
        yield context


def conversation(folder, texts, session="garden", first=1, **fields):
    turns = (
        claude(
            first + index,
            text,
            ("user", "assistant")[index % 2],
            sessionId=session,
            timestamp=f"2026-03-01T10:{index // 60 % 60:02}:{index % 60:02}Z",
            **fields,
        )
        for index, text in enumerate(texts)
    )
    return write(folder / f"{session}.jsonl", jsonl(*turns))


def index_chats(garden, folder, source="chats"):
    garden.observe_source_add(source, "agent_transcripts", path=str(folder))
    return garden.observe_sources(source)[source]


def name_of(garden, words):
    return garden.find(words)[0].name


def fill(context, inputs):
    """Every type of entry, with history, trash, files in both places, a shelf and sources."""
    context.places.config.parent.mkdir(parents=True, exist_ok=True)
    context.places.config.write_text("[files]\ninline_mb = 0.001\n", encoding="utf-8")
    garden = garden_over(context)
    agent = garden_over(context.acting_as(Caller(author="codex", is_owner=False, project="/srv/a")))
    garden.put("deploy", "Deploy on Mondays.", tags=["ops"], meta={"n": 1, "deep": {"a": [1.5]}})
    agent.put("deploy", "Deploy on Tuesdays.\r\nGröße 数据库\u2028\n\n", pinned=True)
    garden.put("settings", "---\ntheme: dark\n---\nA config entry.", "config")
    garden.put("report", "# Week 9", "export", meta={"filename": "week-9.md"})
    garden.put("word-count", TOOL, "tool")
    agent.memo("Staging runs on port 6432.", replaces=agent.memo("Staging runs on 5432.").name)
    agent.lesson("Retry with jitter", "Fixed delays make workers stampede.", "high")
    agent.session_end("Wrote the CSV writer; rounding is next.")
    garden.put("dim", "A memory that has faded.", "memory", meta={"weight": 0.01})
    garden.task("zone", "Set up the DNS zone.", "low")
    garden.task("certificate", "Renew it.", "high", "2027-01-15", blocked_by="zone", note="Soon.")
    garden.put("seeds", "Seed stock.", "shelf", meta={"columns": {"kind": "text", "g": "number"}})
    garden.put("seeds/bean", "Runner beans.", meta={"shelf": "seeds", "kind": "bean", "g": 250})
    garden.put("draft", "A first draft.")
    garden.put("draft", "A second draft.")
    garden.forget("draft")
    garden.absorb(write(inputs / "minutes.md", SMALL_FILE))
    garden.absorb(write(inputs / "photo.bin", LARGE_FILE[::-1]))
    garden.absorb(write(inputs / "photo.bin", LARGE_FILE), name="photo.bin")
    texts = ["Why is the invoice off?", "It rounds floats.", "Mind the walrus.", "Use Decimal."]
    conversation(inputs / "chats", texts, cwd="/srv/shop")
    index_chats(garden, inputs / "chats")
    garden.forget(name_of(garden, "walrus"))
    write(inputs / "notes" / "soil.md", b"---\ntags: [soil]\n---\nThe loam is acidic.\n")
    garden.observe_source_add("notes", "markdown_dir", path=str(inputs / "notes"))
    garden.observe_sources("notes")
    return garden


def contents(context, observed=True):
    """All that a store holds, by name, as plain values with the keys that release 1.0.0 had."""
    items = records.stored_items(context.store, observed, lambda *_: None)
    found = (records.record_to_json(item) for item in items if isinstance(item, records.Record))
    return {values["name"]: as_in_release_1(values) for values in json.loads(json.dumps([*found]))}


def as_in_release_1(line):
    """A line of an export without the keys that say how revisions follow from each other."""
    kept = {key: value for key, value in line.items() if key not in ("uid", "parents", "appends")}
    return (
        kept | {"history": [*map(as_in_release_1, line["history"])]} if "history" in line else kept
    )


def without_times(text):
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME", text)


def query(path, sql):
    """Run SQL on a file as another program would."""
    with contextlib.closing(apsw.Connection(str(path))) as connection:
        connection.set_busy_timeout(30_000)
        return connection.execute(sql).fetchall()


def later_release(monkeypatch, layout_name, step):
    """From now on, this process is a release in which a file's format has one more step."""
    layout = getattr(schema, layout_name)
    monkeypatch.setattr(schema, layout_name, layout._replace(steps=(*layout.steps, step)))


def files_holding(folder, word):
    """Read in a child process: closing a database file here would drop this process's locks."""
    script = (
        "import pathlib, sys\n"
        "for path in sorted(pathlib.Path(sys.argv[1]).rglob('*')):\n"
        "    if path.is_file() and sys.argv[2].encode() in path.read_bytes().lower():\n"
        "        print(path.name)"
    )
    command = [sys.executable, "-S", "-c", script, str(folder), word]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout.split()


def pages_of(path, table, kind):
    with contextlib.closing(apsw.Connection(str(path))) as connection:
        sql = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype = ?"
        return [number for (number,) in connection.execute(sql, (table, kind))]


def page_size(path):
    return query(path, "PRAGMA page_size")[0][0]


def garble_page(path, number):
    with path.open("r+b") as file:
        size = int.from_bytes(file.read(18)[16:])  # Opening it with SQLite would empty its log.
        file.seek((number - 1) * size)
        file.write(b"\xa5" * size)


def states_during_upgrade(store, monkeypatch, seconds_per_commit=0):
    """Upgrade a store, and return its files as they stood at each SQL statement."""
    monkeypatch.setattr(migration, "_SECONDS_PER_COMMIT", seconds_per_commit)
    states = []

    def keep_state(*_):
        files = bytes_under(store.data_dir)
        state = {name: files[name] for name in files if "/" not in name and "-shm" not in name}
        if state not in states[-1:]:
            states.append(state)
        return True

    with monkeypatch.context() as patch:
        patch.setattr(apsw, "connection_hooks", [lambda new: new.set_exec_trace(keep_state)])
        store.upgrade()
    return states
