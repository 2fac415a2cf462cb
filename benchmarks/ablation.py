"""What each number of the ranking gains: the quality as it is, less that with the number off.

usage: python benchmarks/ablation.py CLONES --locomo FILE --xquad FILE ... [--only NAME ...]

CLONES is as for real_search.py. For the data and the method, see docs/reference/benchmarks.md.
"""

import argparse
import contextlib
import json
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

import quality
import quality_notes
import real_search

from gardener_mcp.search import weights

OFF = {
    "OTHER_SPELLING": 1,
    "RELATED_WORD": 1,
    "PART": 1,
    "VAGUE": 1,
    "LENGTH_EFFECT": 0,
    "PRESENCE": 0,
    "CLOSE": 0,
    "NEIGHBOUR": 0,
    "AFTER_A_QUESTION": weights.NEIGHBOUR,
    "CONVERSATION": 0,
    "BREVITY": 0,
    "ASKS": 1,
    "TELLS_WHEN": 1,
    "ECHO": 1,
    "COPY": 1,
    "CROWDED": 1,
    "INEXACT": 1,
    "OTHER_SPEAKER": 1,
    "OTHER_TIME": 1,
    "MOST_MISSING": 1,
    "LEAST_TOGETHER": 0,
}
"""The value at which each number does nothing. The others need pins, projects or mixed stores."""


def locomo(path, stack):
    """Yield a function for each conversation, which yields measures and their values."""
    for sample in json.loads(path.read_text(encoding="utf-8")):
        garden, folder = stack.enter_context(quality.new_store())
        texts, ids = quality.index_conversation(sample["conversation"], garden, folder)

        def measure(sample=sample, garden=garden, texts=texts, ids=ids):
            for question, wanted in quality.answerable(sample, texts.keys()):
                places = [hit.meta["source_ref"] for hit in garden.find(question, source="chat")]
                found = [ids[Path(place["path"]).name, place["line"]] for place in places]
                yield "LoCoMo recall", len(wanted & set(found)) / len(wanted)
                yield "LoCoMo MRR", quality.reciprocal_rank(found, wanted)

        yield measure


def notes(label, texts, questions, stack):
    """A function that asks these questions, each with the number of its note."""
    garden, _ = stack.enter_context(quality.new_store())
    for number, text in enumerate(texts):
        garden.put(f"n{number}", text)

    def measure():
        for question, number in questions:
            names = [hit.name for hit in garden.find(question)]
            yield label, quality.reciprocal_rank(names, {f"n{number}"})

    return measure


def xquad(path, stack):
    articles = json.loads(path.read_text(encoding="utf-8"))["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    questions = [(qa["question"], n) for n, each in enumerate(paragraphs) for qa in each["qas"]]
    return notes("XQuAD", [paragraph["context"] for paragraph in paragraphs], questions, stack)


def developer_notes(stack):
    questions = [
        (question, number)
        for question, word in (quality_notes.QUESTIONS | quality_notes.PARAPHRASES).items()
        for number, note in enumerate(quality_notes.NOTES)
        if word in note
    ]
    return notes("Notes", quality_notes.NOTES, questions, stack)


def real_sessions(args, stack):
    """Yield a function for the sessions as they are, and one with each question just asked."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    real_search.lay_out(args.manifest, args.clones, folder / "sessions")
    questions = real_search.read_questions(args.questions, folder / "sessions")
    gardens = []
    for name in ("plain", "asked"):
        real_search.index(folder / "sessions", folder / name)
        gardens.append(stack.enter_context(real_search.open_store(folder / name)))
    plain, asked = gardens

    def verdict(garden, question, query):
        hits = garden.find(query)
        shown = [(real_search.session_of(hit), hit.snippet) for hit in hits if hit.source]
        reply = real_search.Reply("No " if hits.is_absent else "", shown)
        return real_search.judge(question, reply)

    def as_they_are():
        for question in questions:
            for query in (question.question, question.keywords):
                judged = verdict(plain, question, query)
                if question.kind == "absent":
                    yield '"No" if absent', judged.says_no
                else:
                    yield "Real MRR", 1 / judged.rank if judged.rank else 0
                    yield "Real evidence", judged.shows_evidence

    def just_asked():
        for question in questions:
            if question.kind != "absent":
                rank = verdict(asked, question, question.question).rank
                yield "Just asked", 1 / rank if rank else 0

    index_as_just_asked(questions, asked, folder / "asked" / "chats")
    yield from (as_they_are, just_asked)


def index_as_just_asked(questions, garden, folder):
    """Index each question as a conversation of its own, dated so that it stays recent."""
    folder.mkdir()
    at = datetime.now(UTC).replace(hour=23, minute=59).isoformat()
    for question in questions:
        record = json.dumps({"who": "user", "text": question.question, "at": at})
        (folder / f"{question.id}.jsonl").write_text(f"{record}\n", encoding="utf-8")
    fields = {"role_field": "who", "text_field": "text", "time_field": "at"}
    garden.observe_source_add(
        "asked", "agent_transcripts", path=str(folder / "*.jsonl"), format="generic", **fields
    )
    garden.observe_sources()


def percentages(sets):
    values = {}
    for measure in sets:
        for label, value in measure():
            values.setdefault(label, []).append(value)
    return {label: 100 * mean(each) for label, each in values.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clones", type=Path)
    parser.add_argument("--manifest", type=Path, default=real_search.DATA / "manifest.json")
    parser.add_argument("--questions", type=Path, default=real_search.DATA / "questions.json")
    parser.add_argument("--locomo", type=Path, help="conversations in LoCoMo's JSON format")
    parser.add_argument("--xquad", type=Path, nargs="+", default=[], help="files in SQuAD's format")
    parser.add_argument("--only", nargs="+", choices=OFF, default=list(OFF), metavar="NAME")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        sets = [
            *(locomo(args.locomo, stack) if args.locomo else ()),
            *(xquad(path, stack) for path in args.xquad),
            developer_notes(stack),
            *real_sessions(args, stack),
        ]
        whole = percentages(sets)
        print(f"| Number | Value | {' | '.join(whole)} |\n|---|{'---:|' * (len(whole) + 1)}")
        print(f"| With all | | {' | '.join(f'{value:.1f}' for value in whole.values())} |")
        for name in args.only:
            value = getattr(weights, name)
            setattr(weights, name, OFF[name])
            without = percentages(sets)
            setattr(weights, name, value)
            gains = [round(whole[label] - without[label], 1) for label in whole]
            cells = " | ".join(f"{gain:+.1f}" if gain else "" for gain in gains)
            print(f"| `{name}` | {value} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
