"""What the hook volunteers for prompts: is it right, and does it keep quiet?

usage: python benchmarks/unasked.py CLONES [--ablate] [--show FILE]

It uses the sessions and questions of real_search.py. For the method, see
docs/reference/benchmarks.md.
"""

import argparse
import json
import math
import re
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import median
from unittest import mock

import real_search

from gardener_mcp.base.clock import from_stamp
from gardener_mcp.context import Caller, make_context
from gardener_mcp.hints import judging
from gardener_mcp.hints.prompts import hint_for_prompt
from gardener_mcp.store.tables import ids, observed

CWD = re.compile(rb'(?<!\\)"cwd": ?"(?:[^"\\]|\\.)*"')
ORDINARY = [
    *("yes", "go on", "thanks, that works", "commit and push", "run the linter", "try once more"),
    *("fix the failing tests", "why did that fail?", "open a draft pull request", "revert it"),
    *("add some tests", "update the changelog", "summarise what you changed", "rebase on main"),
    *("what should we do next?", "clean up the comments", "address the review comments"),
    *("resolve the merge conflicts", "bump the version", "check the CI status"),
]
WITHOUT = {
    "a lead": {"LEAD": 1},
    "a least share": {"LEAST_HELD": 0},
    "one passage": {"PASSAGE_WORDS": math.inf},
    "the test of chance": {"MOST_BY_CHANCE": math.inf},
    "a higher share for errors": {"LEAST_HELD_OF_AN_ERROR": judging.LEAST_HELD},
}


@dataclass(frozen=True)
class Outcome:
    kind: str  # "question", "absent", "ordinary", "elsewhere" or "replayed"
    prompt: str
    text: str
    is_right: bool
    seconds: float


def move_into_repositories(transcripts, folder):
    """Copy the sessions to folder/sessions, as if held in the repositories in folder/code."""
    for path in transcripts.glob("*/*/*.jsonl"):
        repository = folder / "code" / path.parent.name
        if not repository.exists():
            subprocess.run(["git", "init", "-q", repository], check=True)
        cwd = f'"cwd":{json.dumps(str(repository))}'.encode()
        target = folder / "sessions" / path.relative_to(transcripts)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(CWD.sub(lambda _, cwd=cwd: cwd, path.read_bytes()))


def ask(context, kind, prompt, project, *, answers=(), session="new", transcript=""):
    caller = replace(context.caller, project=str(project), session=session)
    began = time.process_time()
    hint = hint_for_prompt(context.acting_as(caller), prompt, (), transcript)
    seconds = time.process_time() - began
    if hint is None:
        return Outcome(kind, prompt, "", False, seconds)
    source = real_search.session_of(observed.get(context.store, hint.names[0]))
    return Outcome(kind, prompt, hint.text, source in answers, seconds)


def ask_questions(context, questions, folder):
    """Each question opens a conversation in its project, and one in each other project."""
    sizes = Counter(path.parent.name for path in folder.glob("sessions/*/*/*.jsonl"))
    [(largest, _)] = sizes.most_common(1)
    code = folder / "code"
    outcomes = [ask(context, "ordinary", text, code / name) for text in ORDINARY for name in sizes]
    for question in questions:
        text, answers = question.question, question.sessions
        if not answers:
            outcomes.append(ask(context, "absent", text, code / largest))
            continue
        own = answers[0].split("/")[1]
        outcomes.append(ask(context, "question", text, code / own, answers=answers))
        outcomes += [ask(context, "elsewhere", text, code / name) for name in sizes if name != own]
    return outcomes


def replay(context):
    """Send each real prompt from its own conversation, to the store as it was just before.

    It goes backwards, and sets the later rows aside. So nothing counts as told already, and a
    conversation may get a hint twice here that it would get once.
    """
    store = context.store
    rows = store.observed.rows(
        "SELECT e.name, e.created, e.role, e.content, e.project, e.meta ->> 'occasion', t.session, "
        f"f.path FROM everything e JOIN threads t ON t.id = {ids.thread_sql('e.id')} "
        "JOIN files f ON f.id = e.file ORDER BY e.created DESC, e.id DESC"
    )
    outcomes, later = [], []
    for name, stamp, role, text, project, occasion, session, path in rows:
        later.append(name)
        # Answers and corrections are typed into a dialog, and start no hook.
        if role == "user" and occasion not in ("answer", "correction"):
            observed.move_to_trash(store, *later)
            later = []
            then = replace(context, now=lambda stamp=stamp: from_stamp(stamp))
            outcomes.append(ask(then, "replayed", text, project, session=session, transcript=path))
    observed.take_from_trash(store, [row[0] for row in rows])
    return outcomes


def figures(outcomes):
    def spoken(kind):
        some = [outcome for outcome in outcomes if outcome.kind == kind]
        return f"{sum(bool(outcome.text) for outcome in some)} of {len(some):,}"

    return {
        "Questions": spoken("question"),
        "Of those, right": sum(outcome.is_right for outcome in outcomes),
        "Absent topics": spoken("absent"),
        "Ordinary prompts": spoken("ordinary"),
        "In another project": spoken("elsewhere"),
        "Real prompts": spoken("replayed"),
    }


def measure(context, questions, folder, ablate=False):
    """Print how often it speaks, and return the outcomes with all of its tests in place."""
    outcomes = ask_questions(context, questions, folder) + replay(context)
    rows = {"As shipped": figures(outcomes)}
    for test, numbers in WITHOUT.items() if ablate else ():
        with mock.patch.multiple(judging, **numbers):
            without = ask_questions(context, questions, folder) + replay(context)
        rows[f"Without {test}"] = figures(without)
    columns = rows["As shipped"]
    print(f"| Speaks on | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for title, row in rows.items():
        print(f"| {title} | {' | '.join(map(str, row.values()))} |")
    times = [1000 * outcome.seconds for outcome in outcomes if outcome.kind == "replayed"]
    print(f"\nCPU for a real prompt: median {median(times):.1f} ms, most {max(times):.0f} ms")
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clones", type=Path, help="a folder with a mirror at each OWNER+NAME/repo")
    parser.add_argument("--manifest", type=Path, default=real_search.DATA / "manifest.json")
    parser.add_argument("--questions", type=Path, default=real_search.DATA / "questions.json")
    parser.add_argument("--ablate", action="store_true", help="also switch off each test in turn")
    parser.add_argument("--show", type=Path, help="write every prompt and its hint to this file")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        originals, store = folder / "originals", folder / "store"
        real_search.lay_out(args.manifest, args.clones, originals)
        questions = real_search.read_questions(args.questions, originals)
        move_into_repositories(originals, folder)
        real_search.index(folder / "sessions", store)
        caller = Caller(author="benchmark", is_owner=False)
        context = make_context(caller, store / "garden", store / "data")
        outcomes = measure(context, questions, folder, args.ablate)
        context.close()
    if args.show:
        args.show.write_text(json.dumps(list(map(asdict, outcomes)), indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
