"""Right-to-left text: the core of Unicode's bidirectional algorithm, without its bracket pairs."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_KINDS = {"L": "L", "R": "R", "AL": "R", "EN": "1", "AN": "1", "ET": "%", "CS": ",", "ES": ","}
"""A letter for each class that matters. `NSM` becomes `'`, and any other is neutral: a space."""
_NUMBER = re.compile(r"%*+1(?:,?1)*+%*+|(%+)")


def is_right_to_left(text: str) -> bool:
    """Whether a paragraph runs from the right, as its first letter says."""
    return _RIGHT_TO_LEFT.match(next(filter(str.isalpha, text), "")) is not None


def levels_of(text: str) -> list[int]:
    """For each character of a paragraph, how deep its direction is nested. Odd is right to left."""
    if not _RIGHT_TO_LEFT.search(text):
        return [0] * len(text)
    base = "R" if is_right_to_left(text) else "L"
    classes = map(unicodedata.bidirectional, text)
    kinds = "".join("'" if name == "NSM" else _KINDS.get(name, " ") for name in classes)
    # An accent goes with its letter, a number with its signs, and both with a Latin word before.
    kinds = re.sub(r"([^'])'+", lambda found: found[1] * len(found[0]), kinds)
    kinds = _NUMBER.sub(lambda found: (" " if found[1] else "1") * len(found[0]), kinds)
    kinds = re.sub("L[^R]*", lambda found: found[0].replace("1", "L"), base + kinds) + base

    def between(neutrals: re.Match[str]) -> str:
        sides = {kinds[neutrals.start() - 1], kinds[neutrals.end()]}
        direction = "L" if sides == {"L"} else base if "L" in sides else "R"
        return direction * len(neutrals[0])

    levels = {"L": 0 if base == "L" else 2, "R": 1, "1": 2}
    return [levels[kind] for kind in re.sub("[^LR1]+", between, kinds)[1:-1]]


def visual_order(levels: Sequence[int]) -> list[int]:
    """The places of a line's parts, from left to right."""
    order = list(range(len(levels)))
    for least in range(max(levels, default=0), 0, -1):
        is_deep = [level >= least for level in levels]
        groups = [(deep, list(places)) for deep, places in groupby(order, is_deep.__getitem__)]
        order = [place for deep, places in groups for place in (places[::-1] if deep else places)]
    return order
