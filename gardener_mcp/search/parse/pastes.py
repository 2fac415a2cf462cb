"""A pasted error, trace or log, cut down to the few terms that another occurrence would share.

Importing this compiles its patterns, so `query` does that only for a text that may be one.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gardener_mcp.base import error_lines, words
from gardener_mcp.base.unseen import without_unseen
from gardener_mcp.search import weights
from gardener_mcp.search.parse import languages, spellings
from gardener_mcp.search.parse.spellings import Form, Term

_READ_CHARS = 20_000
"""Of each end of a long paste."""
_MOST_MAIN_TERMS, _MOST_OTHER_TERMS = 14, 6

_ERROR, _FAILURE, _FAILURE_WORD = error_lines.ERROR_SIGNS
_FAULT_WORD = re.compile(
    r"(?i)\b(?:violates|unexpected|unrecognized|unresolved|exists|exceeded|fault|killed|expired"
    r"|(?:not|n't) (?:exist|allowed|permitted|defined|supported|resolve|connect|open)|no module)\b"
)
_QUALIFIED = r"^(?:Caused by: )?(?:[a-z]\w*\.)+(?=[A-Z]\w+: )"
"""The package before the class of an exception, whatever that is called."""
_EXCEPTION = re.compile(rf"\b[A-Z]\w*(?:Error|Exception)(?=:|$| \[)|{_QUALIFIED}")
_SEVERITY = re.compile(r"\b(?:ERROR|FATAL|CRITICAL|ERR!|npm error|panicked at)(?!\w)")
_FRAME = re.compile(
    r'File "(?P<python>[^"\n]+)", line \d+(?:, in \S+)?(?:\n {4}.*)?'
    r"|(?<!\S)at (?:(?:async |new )?\S+ ?(?:\[as \w+\] )?\()(?P<called>[^()\n]*)\)(?: ~?\[.*\])?"
    r"|^[ \t]*(?:at|-->|from) (?P<place>[^\s(]+:\d+\S*).*"
    r"|^(?:\S+\(.*\)|created by .*)\n\s+(?P<go>\S+\.go):\d+.*"
    r"|^(?P<pytest>\S+\.py):\d+: (?:in \S+(?:\n {4}.*)?)?$"
    r"|Traceback \(most recent call last\):|^goroutine \d+ \[.*|^ +\d+: \S+$",
    re.MULTILINE,
)
_OF_A_LIBRARY = re.compile(r"site-packages|node_modules|node:|/lib/python|/rustc/|/go/(?:src|pkg)/")
# What closes a report or joins two, and is the same whatever went wrong.
_BOILERPLATE = re.compile(
    r"could not compile|aborting due to|[Ff]or more information|complete log of|RUST_BACKTRACE"
    r"|above exception|^make\S*: \*\*\*|^exit status|^\[signal |^\.\.\. \d+ |^Node\.js v|^throw "
    r"|^(?:raise|except|>) |^[\W_]*$|^[=_]{3}"
)
_PREFIX = re.compile(
    r'^(?:npm (?:ERR!|error)|E {2,}|FAILED \S+ - |Caused by: |Exception in thread "[^"]*" )'
)
_LABELS = frozenset({"code", "errno", "error", "fatal", "panic", "uncaught", "warning"})
"""A note on an error often leaves these out."""
# What differs at each occurrence and names nothing.
_INCIDENTAL = re.compile(
    r"\b\d{4}[-/]\d\d[-/]\d\d(?:T|\b)|(?:\b[A-Z][a-z]{2} +\d\d? )?(?<![\d:])\d\d:\d\d:\d\d\S*"
    r"|\b0x[0-9a-fA-F]+|\b\d[\d.]*(?:[mnµμ]?s)\b|\bline \d+|(?<=[A-Za-z])(?::\d+)+\b"
    r"|(?<=\w)(?:\(\d+,\d+\)|\[\d+\])|(?<=[{,]) ?\"\w+\":|\\[nt](?= )"
)
_PIECE = re.compile(
    r"""(?<!\w)["'`](?P<quoted>[^\s"'`]+)["'`]|[^\s,;=|<>()\[\]{}"`*:]+(?::[\\/][^\s"'`),]+)?"""
)
_KIND_OF_ERROR = re.compile(r"(?:\w+\.)*(?P<kind>\w+(?:Error|Exception|Warning)|[A-Z]{1,3}\d{3,5})")
_NAME = re.compile(r"[_.\d@$]|[a-z][A-Z]")


class Paste(NamedTuple):
    """What is worth searching for in a program's output."""

    main: str
    """The line that says best what went wrong."""
    others: list[str]
    """Further lines with an error."""
    files: list[str]
    """The files of the outermost and the innermost frame that is not a library's."""


def read(text: str) -> Paste | None:
    """The telling parts of a text, or None if it is not the output of a program."""
    text = without_unseen(_ends(text)).strip()
    if "\n" not in text and not _is_error_line(text):
        return None
    files = [frame[frame.lastgroup] for frame in _FRAME.finditer(text) if frame.lastgroup]
    lines = [line.strip() for line in _FRAME.sub("\n", text).splitlines()]
    lines = [line for line in dict.fromkeys(lines) if not _is_beside_the_point(line)]
    errors = _errors_among(lines)
    if not (errors or files):
        return None
    main, *others = errors or lines[:1] or [""]
    own = [file for file in files if "." in file and not _OF_A_LIBRARY.search(file)]
    return Paste(main, others, own[-1:] + own[:1])


def is_message(text: str) -> bool:
    """Whether a text tells of a failure outside its quotes, so that its names may differ."""
    return _has_failure_word(_outside_quotes(text))


def terms_of(paste: Paste) -> list[Term]:
    """The terms of a paste. Only the main line's plain words are missed if they are not stored."""
    main = _first_distinct(_terms_in(paste.main), _MOST_MAIN_TERMS)
    beside = (term for line in paste.others for term in _terms_in(line))
    known = {term.text for term in main}
    others = _first_distinct((term for term in beside if term.text not in known), _MOST_OTHER_TERMS)
    for term in others:
        term.hint = True
    places = [term for file in paste.files for term in _path(_INCIDENTAL.sub("", file))]
    return main + others + places


def _ends(text: str) -> str:
    if len(text) > 2 * _READ_CHARS:
        text = f"{text[:_READ_CHARS]}\n{text[-_READ_CHARS:]}"
    # A very long word is data, and would slow the patterns down.
    return re.sub(r"(?<!\S)\S{500,}", " ", text.replace("\r\n", "\n"))


def _outside_quotes(line: str) -> str:
    is_json = '":' in line
    return line if is_json else re.sub('"[^"]*"', '""', line)


def _has_failure_word(line: str) -> bool:
    return bool(_FAILURE_WORD.search(line) or _FAULT_WORD.search(line))


def _is_complaint(line: str) -> bool:
    """Whether a line is like `cp: cannot stat`, or a log's line of some severity."""
    return bool(_SEVERITY.search(line) or (re.search(r'\S: |":', line) and _has_failure_word(line)))


def _is_error_line(line: str) -> bool:
    """Whether a query of one line is a program's, and not some keywords or a phrase in quotes."""
    plain = _outside_quotes(line)
    complains = _is_complaint(plain) and not plain.endswith("?")
    has_error = complains or _ERROR.search(plain) or _EXCEPTION.search(plain)
    return bool(has_error and re.search(r"[:!\]]| {2}", plain)) or _FRAME.search(line) is not None


def _is_beside_the_point(line: str) -> bool:
    start = line[: error_lines.LINE_CHARS]
    return bool(_BOILERPLATE.search(start) or error_lines.BESIDE_THE_POINT.match(start))


def _errors_among(lines: list[str]) -> list[str]:
    """The line that tells most, then the other one of the first and the last of its kind."""
    for is_sign in (_EXCEPTION.search, _ERROR.search, _is_complaint, _FAILURE.search):
        if numbers := [number for number, line in enumerate(lines) if is_sign(line)]:
            first, last = (_message_at(lines, number) for number in (numbers[0], numbers[-1]))
            # A chain of exceptions ends with the one that counts; a compiler starts with it.
            errors = [last, first] if is_sign == _EXCEPTION.search else [first, last]
            between = [lines[number] for number in numbers[1:-1][:2]]
            return list(dict.fromkeys(errors + between))
    return []


def _message_at(lines: list[str], number: int) -> str:
    """A line, with the next one if it only announces that, as Rust's "panicked at x.rs:2:5:"."""
    line = lines[number]
    return " ".join(lines[number : number + 2]) if line.endswith(":") else line


def _first_distinct(terms: Iterator[Term], most: int) -> list[Term]:
    by_text: dict[str, Term] = {}
    for term in terms:
        by_text.setdefault(term.text.lower(), term)
        if len(by_text) == most:
            break
    return list(by_text.values())


def _terms_in(line: str) -> Iterator[Term]:
    line = _PREFIX.sub("", line)
    if package := re.match(_QUALIFIED, line):
        kind_of_error, _, line = line[package.end() :].partition(":")
        yield from _exactly(kind_of_error)
    for piece in _PIECE.finditer(_INCIDENTAL.sub(" ", line)):
        text = (piece["quoted"] or piece[0]).strip("'").rstrip(".?!")
        if kind := _KIND_OF_ERROR.fullmatch(text):
            yield from _exactly(kind["kind"])
        elif "/" in text or "\\" in text:
            yield from _path(text)
        elif piece["quoted"] or _NAME.search(text):
            yield from _name(text)
        elif text.lower() not in words.ENGLISH_FILLERS:
            yield from (
                _exactly(text) if text.isascii() else spellings.terms_of(text, languages.ENGLISH)
            )


def _exactly(text: str) -> Iterator[Term]:
    """A program spells a word the same each time, so it needs no other forms."""
    if forms := spellings.phrase_forms(text):
        yield Term(text, forms, vague=text.lower() in words.VAGUE, hint=text.lower() in _LABELS)


def _name(text: str) -> Iterator[Term]:
    """A name or a number, which another occurrence of the error need not share."""
    has_letters = any(map(str.isalpha, text))
    if has_letters or len(text) > 2:
        for form in spellings.phrase_forms(text)[:1]:
            lesser = Form(form.pattern, weights.PART)
            yield Term(text, [lesser], vague=not has_letters, hint=True)


def _path(text: str) -> Iterator[Term]:
    """The last part of a path. Its folders differ between machines, and often between runs."""
    for term in _exactly(re.split(r"[/\\]", text.rstrip("/\\"))[-1]):
        term.vague = term.hint = True
        yield term
