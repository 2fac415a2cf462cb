"""Retrieval quality beside plain FTS5.

usage: python benchmarks/quality.py [--locomo FILE] [--xquad FILE ...] [--semantic]

The developer notes are always measured. For the other data, see docs/reference/benchmarks.md.
"""

import argparse
import contextlib
import json
import re
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from statistics import mean

import apsw
import quality_notes

from gardener_mcp import Gardener


class PlainIndex:
    """What FTS5 gives unaided: stemming, any word of the query, BM25."""

    def __init__(self, texts):
        self._keys = list(texts)
        self._db = apsw.Connection(":memory:")
        self._db.execute("CREATE VIRTUAL TABLE t USING fts5(body, tokenize='porter unicode61')")
        self._db.executemany("INSERT INTO t VALUES (?)", [(text,) for text in texts.values()])

    def find(self, query):
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        sql = "SELECT rowid FROM t WHERE t MATCH ? ORDER BY bm25(t) LIMIT 10"
        return [self._keys[rowid - 1] for (rowid,) in self._db.execute(sql, (match,))]


@contextlib.contextmanager
def new_store():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with Gardener(home=folder / "garden", data_dir=folder / "data") as garden:
            yield garden, folder


def rankers(texts, garden, folder, key_of, semantic):
    """Yield each ranker's name and a function from a query to its first ten keys."""

    def find(query):
        return [key_of(hit) for hit in garden.find(query)]

    yield "plain FTS5", PlainIndex(texts).find
    yield "default", find
    if semantic:
        command = [sys.executable, "-m", "gardener_mcp", "--data-dir", folder / "data"]
        subprocess.run([*command, "semantic", "enable"], check=True, capture_output=True)
        yield "semantic", find


def reciprocal_rank(found, wanted):
    return next((1 / rank for rank, key in enumerate(found, 1) if key in wanted), 0)


def index_conversation(conversation, garden, folder):
    """Index one transcript per session. Return each turn's text, and its id by file and line."""
    texts, ids = {}, {}
    for key, turns in conversation.items():
        if re.fullmatch(r"session_\d+", key):
            when = conversation[f"{key}_date_time"] + " +0000"
            began = datetime.strptime(when, "%I:%M %p on %d %B, %Y %z").isoformat()
            path, lines = folder / f"{int(key[8:]):03}.jsonl", []
            for line, turn in enumerate(turns, 1):
                caption = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                text = texts[turn["dia_id"]] = f"{turn['speaker']}: {turn['text']}{caption}"
                ids[path.name, line] = turn["dia_id"]
                lines.append(json.dumps({"who": turn["speaker"], "text": text, "at": began}) + "\n")
            path.write_text("".join(lines), encoding="utf-8")
    fields = {"role_field": "who", "text_field": "text", "time_field": "at"}
    garden.observe_source_add(
        "chat", "agent_transcripts", path=str(folder / "*.jsonl"), format="generic", **fields
    )
    garden.observe_sources()
    return texts, ids


def answerable(sample, turn_ids):
    """Questions of categories 1 to 4, each with the turns that its labels cite."""
    for qa in sample["qa"]:
        cited = re.findall(r"D:?(\d+):(\d+)", " ".join(qa["evidence"]))
        wanted = {f"D{int(session)}:{int(turn)}" for session, turn in cited} & turn_ids
        if qa["category"] <= 4 and wanted:
            yield qa["question"], wanted


def locomo(path, semantic):
    for number, sample in enumerate(json.loads(path.read_text(encoding="utf-8")), 1):
        with new_store() as (garden, folder):
            texts, ids = index_conversation(sample["conversation"], garden, folder)

            def key_of(hit, ids=ids):
                place = hit.meta.get("source_ref")
                return place and ids[Path(place["path"]).name, place["line"]]

            for ranker, find in rankers(texts, garden, folder, key_of, semantic):
                for question, wanted in answerable(sample, texts.keys()):
                    found = find(question)
                    recall = len(wanted & set(found)) / len(wanted)
                    yield "LoCoMo, recall@10", ranker, recall
                    yield "LoCoMo, recall@5", ranker, len(wanted & set(found[:5])) / len(wanted)
                    yield "LoCoMo, MRR@10", ranker, reciprocal_rank(found, wanted)
                    yield f"LoCoMo conversation {number}, recall@10", ranker, recall


@contextlib.contextmanager
def note_rankers(notes, semantic):
    with new_store() as (garden, folder):
        texts = {f"n{number}": note for number, note in enumerate(notes)}
        for name, text in texts.items():
            garden.put(name, text)
        yield rankers(texts, garden, folder, lambda hit: hit.name, semantic)


def xquad(path, semantic):
    articles = json.loads(path.read_text(encoding="utf-8"))["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    with note_rankers([paragraph["context"] for paragraph in paragraphs], semantic) as all_:
        for ranker, find in all_:
            for number, paragraph in enumerate(paragraphs):
                for qa in paragraph["qas"]:
                    rank = reciprocal_rank(find(qa["question"]), {f"n{number}"})
                    yield f"{path.stem}, MRR@10", ranker, rank


def developer_notes(semantic):
    with note_rankers(quality_notes.NOTES, semantic) as all_:
        for ranker, find in all_:
            for label, queries, first in (
                ("questions, answer first", quality_notes.QUESTIONS, 1),
                ("paraphrases, answer in the first 3", quality_notes.PARAPHRASES, 3),
            ):
                for query, word in queries.items():
                    [name] = (f"n{n}" for n, note in enumerate(quality_notes.NOTES) if word in note)
                    yield f"Notes: {label}", ranker, name in find(query)[:first]
            for query in quality_notes.NEVER_STORED:
                yield "Notes: topics never stored, no hit", ranker, not find(query)


def print_table(results):
    table = {}
    for measure, ranker, value in results:
        table.setdefault(measure, {}).setdefault(ranker, []).append(value)
    names = list(next(iter(table.values())))
    print(f"| Measure, % | Queries | {' | '.join(names)} |\n|---|{'---:|' * (len(names) + 1)}")
    for measure, row in table.items():
        figures = " | ".join(f"{100 * mean(values):.1f}" for values in row.values())
        print(f"| {measure} | {len(row['default'])} | {figures} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--locomo", type=Path, help="conversations in LoCoMo's JSON format")
    parser.add_argument("--xquad", type=Path, nargs="+", default=[], help="files in SQuAD's format")
    parser.add_argument("--semantic", action="store_true", help="also measure fused ranking")
    args = parser.parse_args()
    results = list(locomo(args.locomo, args.semantic)) if args.locomo else []
    for path in args.xquad:
        results += xquad(path, args.semantic)
    print_table([*results, *developer_notes(args.semantic)])


if __name__ == "__main__":
    main()
