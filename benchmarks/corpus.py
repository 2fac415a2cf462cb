"""Write a reproducible heap of meaningless Claude Code transcripts, for measuring speed.

usage: python benchmarks/corpus.py DIR [--turns N] [--seed S]

Word frequencies follow Zipf's law, each session leans on a few topic words, and most bytes are
tool traffic, as in real transcripts. Half of the tool calls are edits and commands.
DIR/queries.json holds 40 queries of each class.
"""

import argparse
import json
import random
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

FILLERS = """the to and a of in is that it for this with i you on be not as we are but if can so
or from have will an now at by do was all when what which should then there let no one also has
they how up out only into more just its why each would where does these did after before"""
JARGON = """file test error code function run use add fix change check update line data new type
value config build call return method class module import request user server database query path
version command output issue branch commit script api string list response table index cache log
client package install schema token session field default handler timeout migration deploy docker
python thread memory lock retry parser endpoint fixture merge release queue worker socket header
payload encoding container pipeline latency rollback webhook postgres redis deadlock checkpoint"""
QUESTIONS = (
    "how did we fix the {0} {2} in the {1}",
    "why does the {2} {0} not run after the {1} change",
    "what was the error with {2} and {1} in the {0}",
    "where is the {0} config for {2}",
    "did we add a test for the {2} {1} {0} issue",
)
PROJECTS = ("shop", "billing", "mobile", "infra", "reports", "website", "search", "dotfiles")
PROGRAMS = ("pytest -k", "rg", "git log -S", "make")
WORDS = 50_000
QUERIES = 40


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.jargon = JARGON.split()
        words = dict.fromkeys(FILLERS.split() + self.jargon)
        while len(words) < WORDS:
            words[self._invented_word()] = None
        self.words = list(words)
        # Each word once for each share of its weight, so that a draw is one look-up.
        self.urn = [w for rank, w in enumerate(self.words, 3) for _ in range(150_000 // rank)]
        self.listings = [self._prose(9 * self._size(2.6), self.jargon) for _ in range(2_000)]
        self.topics = []

    def _invented_word(self):
        pick = self.random.choice
        syllables = (pick("bcdfghklmnprstvw") + pick("aeiou") for _ in range(pick((2, 3, 4))))
        word, jargon = "".join(syllables) + pick("lmnrt"), pick(self.jargon)
        return self.random.choices((word, jargon + word.title(), f"{word}_{jargon}"), (88, 6, 6))[0]

    def _size(self, log_median):
        return min(3_000, max(2, int(self.random.lognormvariate(log_median, 1.05))))

    def _prose(self, length, topic):
        words = self.random.choices(self.urn, k=length)
        words[3::9] = self.random.choices(topic, k=len(words[3::9]))
        return " ".join(words) + "."

    def _id(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def _messages(self, turns, topic):
        for turn in range(turns):
            if not turn or self.random.random() < 0.25:
                yield "user", self._prose(self._size(3.0), topic)
                continue
            yield "assistant", [{"type": "text", "text": self._prose(self._size(3.8), topic)}]
            for _ in range(self.random.choice((0, 1, 1, 2, 3))):
                yield from self._call(topic)

    def _call(self, topic):
        """A read, an edit or a command, and its result. One command in eight fails."""
        tool = self.random.choices(("Read", "Edit", "Bash"), (2, 1, 1))[0]
        call, path = self._id(), f"src/{self.random.choice(topic)}.py"
        arguments, result = {"file_path": path}, {"content": self.random.choice(self.listings)}
        if tool == "Bash":
            program = self.random.choice(PROGRAMS)
            arguments = {"command": f"{program} {self.random.choice(topic)} {path}"}
            if self.random.random() < 1 / 8:
                result = {"content": f"Exit code 1\n{self._prose(30, topic)}", "is_error": True}
        yield "assistant", [{"type": "tool_use", "id": call, "name": tool, "input": arguments}]
        yield "user", [{"tool_use_id": call, "type": "tool_result", **result}]

    def session(self, folder, most_turns):
        """Write one transcript and return its number of turns."""
        turns, session = min(most_turns, self._size(4.2)), self._id()
        topic = self.random.sample(self.jargon, 4) + self.random.sample(self.words[300:15_000], 8)
        self.topics.append(topic)
        project = self.random.choice(PROJECTS)
        at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=self.random.uniform(0, 330))
        path = folder / "projects" / f"-home-dev-{project}" / f"{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="\n") as file:
            for role, content in self._messages(turns, topic):
                at += timedelta(seconds=15)
                record = {
                    "isSidechain": False,
                    "cwd": f"/home/dev/{project}",
                    "sessionId": session,
                    "type": role,
                    "message": {"role": role, "content": content},
                    "uuid": self._id(),
                    "timestamp": f"{at:%Y-%m-%dT%H:%M:%S}.000Z",
                }
                file.write(json.dumps(record, separators=(",", ":")) + "\n")
        return turns

    def queries(self):
        topics = [(t[0], t[1], t[4]) for t in self.random.choices(self.topics, k=QUERIES)]
        rare = [word for word in self.words[20_000:] if word.isalpha() and word.islower()]
        return {
            "rare": self.random.sample(rare, QUERIES),
            "common": self.jargon[:QUERIES],
            "two_words": [f"{topic[0]} {topic[2]}" for topic in topics],
            "question": [self.random.choice(QUESTIONS).format(*topic) for topic in topics],
            "no_match": ["zq" + "".join(self.random.choices("jqxyz", k=6)) for _ in topics],
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dir", type=Path)
    parser.add_argument("--turns", type=int, default=260_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.turns < 1:
        parser.error("--turns must be at least 1")
    writer, left = Writer(args.seed), args.turns
    while left:
        left -= writer.session(args.dir, left)
    (args.dir / "queries.json").write_text(json.dumps(writer.queries(), indent=1), encoding="utf-8")
    print(f"{args.turns:,} turns in {len(writer.topics):,} sessions under {args.dir}")


if __name__ == "__main__":
    main()
