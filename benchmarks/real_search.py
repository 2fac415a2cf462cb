"""`find` over MCP on real coding sessions, beside plain FTS5 over the same turns.

usage: python benchmarks/real_search.py CLONES [--ask keywords] [--semantic]

The sessions are other people's work. They are read from git clones under CLONES, and a run without
them prints the commands that make them. For the method, see docs/reference/benchmarks.md.
"""

import argparse
import asyncio
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from statistics import mean, median

import apsw
from mcp import Client, StdioServerParameters

from gardener_mcp import Gardener

DATA = Path(__file__).with_name("real_sessions")
COMMAND = [sys.executable, "-m", "gardener_mcp"]
HIT_NAME = re.compile(r"(observed/real-[\w./-]*\w)")


@dataclass(frozen=True)
class Question:
    id: str
    kind: str  # "absent" if no session discusses the topic
    question: str
    keywords: str
    sessions: list[str]  # each of them answers it
    evidence: list[str]  # any one of these phrases shows the answer


@dataclass(frozen=True)
class Reply:
    text: str
    hits: list[tuple[str | None, str]]  # in order: the session, and the text shown for it


@dataclass(frozen=True)
class Verdict:
    question: Question
    rank: int | None
    shows_evidence: bool
    says_no: bool
    reply: str


def lay_out(manifest, clones, folder):
    """Copy the manifest's sessions from their clones to folder/FORMAT/PROJECT/FILE."""
    sessions = json.loads(manifest.read_text(encoding="utf-8"))
    clone_of = {s["repo"]: clones / s["repo"].replace("/", "+") / "repo" for s in sessions}
    # A mirror, because some repositories keep their sessions outside any branch.
    commands = [
        f'git clone --mirror https://github.com/{repo} "{clone}"'
        for repo, clone in clone_of.items()
        if not clone.exists()
    ]
    if commands:
        sys.exit("\n".join(["Clones are missing. Make them with:", *commands]))
    for session in sessions:
        clone, blob = clone_of[session["repo"]], f"{session['commit']}:{session['path']}"
        shown = subprocess.run(["git", "--git-dir", clone, "show", blob], capture_output=True)
        if shown.returncode:
            cause = shown.stderr.decode(errors="replace").strip()
            sys.exit(f"Cannot read {blob} from {clone}. Is it a whole mirror?\n{cause}")
        target = folder / session["file"]
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(shown.stdout)


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


@cache
def all_text(transcript):
    """Every string in the transcript's valid lines, in order, with single spaces."""
    records = []
    for line in transcript.read_bytes().splitlines():
        with contextlib.suppress(ValueError):
            records.append(json.loads(line))
    return " ".join(" ".join(strings(records)).split())


def read_questions(path, transcripts):
    """Read the questions, and look up each quotation: [file, start, length] in `all_text`."""

    def text(words):
        if isinstance(words, str):
            return words
        file, start, length = words
        return all_text(transcripts / file)[start : start + length]

    return [
        Question(
            id=record["id"],
            kind=record["kind"],
            question=text(record["question"]),
            keywords=record["keywords"],
            sessions=[record["session"], *record["also"]] if record["session"] else [],
            evidence=[text(quotation) for quotation in record["evidence"]],
        )
        for record in json.loads(path.read_text(encoding="utf-8"))
    ]


def environment(store):
    folders = {"GARDENER_HOME": str(store / "garden"), "GARDENER_DATA": str(store / "data")}
    return os.environ | folders


def open_store(store):
    return Gardener(home=store / "garden", data_dir=store / "data")


def index(transcripts, store, semantic=False):
    """Make a store in the folder `store`, with a source for each format under `transcripts`."""

    def run(*arguments):
        command, env = [*COMMAND, *arguments], environment(store)
        subprocess.run(command, env=env, cwd=store, check=True, stdout=subprocess.DEVNULL)

    store.mkdir(parents=True, exist_ok=True)
    for folder in sorted(transcripts.resolve().iterdir()):
        settings = f"format={folder.name}", f"path={folder}"
        run("observe-source", "add", f"real-{folder.name}", "agent_transcripts", *settings)
    if semantic:
        run("semantic", "enable")


def session_of(entry):
    """The FORMAT/PROJECT/FILE that an observed entry was read from."""
    return "/".join(Path(entry.meta["source_ref"]["path"]).parts[-3:])


def split_reply(text, garden):
    """Credit the text after each entry's name in a reply of `find` to that entry's session."""
    _, *parts = HIT_NAME.split(text)
    entries = map(garden.get, parts[::2])
    sessions = [session_of(entry) if entry else None for entry in entries]
    return Reply(text, list(zip(sessions, parts[1::2], strict=True)))


async def ask_gardener(store, queries):
    """Return the reply of `find` to each query, from a server on stdio."""
    program, *arguments = COMMAND
    server = StdioServerParameters(
        command=program, args=arguments, env=environment(store), cwd=store
    )
    async with Client(server) as client:
        results = [await client.call_tool("find", {"query": query}) for query in queries]
    texts = ["\n".join(block.text for block in result.content) for result in results]
    for query, result, text in zip(queries, results, texts, strict=True):
        # Having no hits, a failure would otherwise be scored as a "No".
        if result.is_error:
            sys.exit(f"find failed for {query!r}: {text}")
    with open_store(store) as garden:
        return [split_reply(text, garden) for text in texts]


def ask_plain(store, queries):
    """Return plain FTS5's ten best snippets for each query, from the store's turns."""
    db, count = apsw.Connection(":memory:"), 0
    db.execute(
        "CREATE VIRTUAL TABLE t USING fts5(body, file UNINDEXED, tokenize='porter unicode61')"
    )
    with open_store(store) as garden:
        while page := garden.find("", type="observed", limit=100, offset=count):
            rows = [(turn.content, session_of(turn)) for turn in page]
            db.executemany("INSERT INTO t VALUES (?, ?)", rows)
            count += len(page)

    def ask(query):
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        sql = "SELECT file, snippet(t, 0, '', '', '…', 40) FROM t(?) ORDER BY rank LIMIT 10"
        hits = db.execute(sql, (match,)).fetchall()
        return Reply("\n".join(f"{file}\n{text}" for file, text in hits), hits)

    return [ask(query) for query in queries]


def folded(text):
    return " ".join(text.lower().split())


def judge(question, reply):
    sessions = list(dict.fromkeys(session for session, _ in reply.hits if session))
    ranks = (rank for rank, session in enumerate(sessions, 1) if session in question.sessions)
    shown = folded(" ".join(text for session, text in reply.hits if session in question.sessions))
    return Verdict(
        question=question,
        rank=next(ranks, None),
        shows_evidence=any(folded(phrase) in shown for phrase in question.evidence),
        says_no=not sessions or reply.text.startswith("No "),
        reply=reply.text,
    )


def percent(outcomes):
    return round(100 * mean(outcomes))


def figures(verdicts):
    """The figures for answerable questions."""
    return {
        "Questions": len(verdicts),
        "First, %": percent(v.rank == 1 for v in verdicts),
        "In five, %": percent(v.rank is not None and v.rank <= 5 for v in verdicts),
        "Evidence, %": percent(v.shows_evidence for v in verdicts),
        "Median characters": round(median(len(v.reply) for v in verdicts)),
        '"No", %': percent(v.says_no for v in verdicts),
    }


def print_table(title, verdicts):
    kinds = {}
    for verdict in verdicts:
        kinds.setdefault(verdict.question.kind, []).append(verdict)
    absent = kinds.pop("absent", [])
    kinds["all answerable"] = [v for v in verdicts if v.question.kind != "absent"]
    rows = {kind: figures(some) for kind, some in kinds.items()}
    columns = list(rows["all answerable"])
    if absent:
        rows["absent"] = {"Questions": len(absent), '"No", %': percent(v.says_no for v in absent)}
    print(f"| {title} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for kind, row in rows.items():
        print(f"| {kind} | {' | '.join(str(row.get(column, '')) for column in columns)} |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clones", type=Path, help="a folder with a mirror at each OWNER+NAME/repo")
    parser.add_argument("--manifest", type=Path, default=DATA / "manifest.json")
    parser.add_argument("--questions", type=Path, default=DATA / "questions.json")
    parser.add_argument("--ask", choices=["question", "keywords"], default="question")
    parser.add_argument("--semantic", action="store_true", help="also rank by meaning")
    parser.add_argument("--show", type=Path, help="write every reply and its verdict to this file")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        transcripts, store = Path(scratch, "sessions"), Path(scratch, "store")
        lay_out(args.manifest, args.clones, transcripts)
        questions = read_questions(args.questions, transcripts)
        queries = [getattr(question, args.ask) for question in questions]
        index(transcripts, store, args.semantic)
        plain = list(map(judge, questions, ask_plain(store, queries)))
        ours = list(map(judge, questions, asyncio.run(ask_gardener(store, queries))))
    if args.show:
        args.show.write_text(json.dumps(list(map(asdict, ours)), indent=1), encoding="utf-8")
    print_table("Plain FTS5", plain)
    print_table("gardener-mcp", ours)


if __name__ == "__main__":
    main()
