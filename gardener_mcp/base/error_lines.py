"""Which lines of a program's output say what went wrong."""

import re

LINE_CHARS = 240
"""How much of a line is read."""

# A count that stands alone or in a total, unlike the 3 of a logged "Item 3 failed".
COUNT_OF_FAILURES = (
    r"(?:^|[^\w\s]|\b(?:Found|Tests|Files|with|and)\b)[ \t]*(?<![\d.#-])[1-9]\d* "
    r"(?:(?:tests? |examples? )?fail(?:ed|ing|ures?|s)?|errors?|issues(?=:))(?:[,.:;)| ]|$)"
)
# Quoted source, stack frames of libraries, and tests that passed.
BESIDE_THE_POINT = re.compile(
    r"\s*(?:>? ?\d[\d ]* [│|]|=== (?:RUN|PAUSE|CONT)|--- (?:PASS|SKIP)|ok\s|[✓✔]|\(pass\)|FAIL$"
    r"|[·\s]*│|\$ |at .*node_modules|[-+] (?:Expected|Received):?$)|.* PASSED\b"
)
_MARKED = re.compile(r"\s*[✗✘✖×●] ")
# From the lines that say most to those that say least.
ERROR_SIGNS = tuple(
    re.compile(pattern)
    for pattern in (
        r"\w(?:Error|Exception)\b:|\b(?i:error)(?: \w+\d|\[\w+\])?:|^E {2,}\S|^(?:panic|fatal):"
        r"|^\s*\S+\.\w+:\d+(?::\d+:?|:) \S|(?i:\b(?:expected|received|got|want)\b:)"
        rf"|^{_MARKED.pattern}|: No such file",
        rf"\bFAIL(?:ED)?\b|\(fail\)|{COUNT_OF_FAILURES}",
        r"(?i)\b(?:errors?|failed|cannot|can't|unable|denied|refused|invalid|unknown|not found"
        r"|no such|timed out|undefined|missing)\b",
    )
)


def most_telling_first(lines: list[str]) -> list[int]:
    """The numbers of the lines worth showing. One may come twice."""
    errors, failures, hints = (
        [number for number, line in enumerate(lines) if sign.search(line[:LINE_CHARS])]
        for sign in ERROR_SIGNS
    )
    last = len(lines) - 1
    if not (errors or failures or hints):
        return [0, *range(last, max(last - 10, 0), -1)]
    # The first error is usually the cause, and the last report is the total.
    leading = [*failures[:1], *errors[:2], *failures[-1:], *errors[-1:]]
    # Linters name the file on the line above their mark.
    leading += [number - 1 for number in errors[:2] if number and _MARKED.match(lines[number])]
    after_the_first = [number + 1 for number in (errors or failures or hints)[:1] if number < last]
    return [*leading, *errors[2:6], *failures[1:6], *hints[:3], *after_the_first, last]
