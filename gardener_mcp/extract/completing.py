"""Joining two readings of a document: its laid-out body, and a plain one that has all words."""

import re
from collections.abc import Iterable, Iterator

_WORD = re.compile(r"[^\W_]+")


class Body:
    """The lines that a document has given so far. Without any, all of the plain reading is new."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._words = _words("\n".join(lines))

    def lacks(self, text: str) -> bool:
        """Whether a search for some word of this text would miss the body."""
        return not self.lines or not _words(text) <= self._words

    def missing(self, texts: Iterable[str]) -> Iterator[str]:
        """Those lines of a second reading of the body that the first has lost words of."""
        return (line for text in texts for line in text.split("\n") if line and self.lacks(line))

    def asides(self, texts: Iterable[str]) -> Iterator[str]:
        """Below a rule, the lines that stand beside the body, such as comments, each once."""
        known = set(map(str.strip, self.lines))
        rule = "\n---\n"
        for text in texts:
            for line in map(str.strip, text.split("\n")):
                if line not in known and _WORD.search(line):
                    known.add(line)
                    yield rule + line
                    rule = ""


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.replace("\xad", "").lower()))
