"""A query's terms, each with the ways in which stored text may spell it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from gardener_mcp.search.parse import words
from gardener_mcp.store.index import tokenizing
from gardener_mcp.store.retrieval.matching import Pattern

AROUND = "()[]{}<>'`!?:.…¿¡"
_CLITIC = re.compile(r"(?<=\w)'(?:s|d|ll|m|re|ve)$", re.IGNORECASE)
_FILE = re.compile(r"([^/\\]+\.[A-Za-z]\w{0,4})(?:(?::|#L)\d+)*$")
_LONGEST_PHRASE = 64

_HAN = "\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
_CHINESE_FILLERS = "为什么|怎么样|怎么办|怎么|什么|如何|哪里|多少|我们|是否|[的了吗呢]"


class Use(Enum):
    FULL = "a match makes a row a hit"
    SUPPORT = "a match only adds to the score"
    SPARE = "as FULL, but only where no FULL form of the term is stored"


class Form(NamedTuple):
    """One way in which a term may be written."""

    pattern: Pattern
    weight: float = 1.0
    use: Use = Use.FULL


@dataclass(eq=False)
class Term:
    text: str
    forms: list[Form]
    required: bool = False
    vague: bool = False
    """It adds to a score, but makes no hit alone."""
    hint: bool = False
    """It names a date or a speaker, so no text needs to hold it."""
    literal: bool = False
    """Its punctuation matters: rows that hold it exactly rank higher."""

    @property
    def word(self) -> str | None:
        """Its only token, if it is a plain word."""
        words, prefix, _ = self.forms[0].pattern
        is_plain = len(words) == 1 and not prefix and not self.text.startswith("--")
        return words[0] if is_plain else None


def _pattern(text: str, *, prefix: bool = False) -> Pattern:
    return Pattern(tuple(tokenizing.split(tokenizing.prepared(text))[:_LONGEST_PHRASE]), prefix)


def phrase(text: str, *, prefix: bool = False) -> list[Term]:
    pattern = _pattern(text, prefix=prefix)
    spelled = (
        pattern if text.isascii() else _pattern(tokenizing.without_umlauts(text), prefix=prefix)
    )
    forms = [Form(spelling) for spelling in dict.fromkeys([pattern, spelled])]
    if re.fullmatch(r"--[A-Za-z][\w-]*", text):
        forms = [Form(_pattern(tokenizing.flag_token(text)))]
    return [Term(text, forms, required=True, literal=True)] if pattern.words else []


def terms_of(piece: str, is_german: bool) -> Iterator[Term]:
    position = 0
    for run in () if piece.isascii() else tokenizing.unspaced_run().finditer(piece):
        yield from _spaced_term(piece[position : run.start()], is_german)
        yield from _unspaced_terms(run[0])
        position = run.end()
    yield from _spaced_term(piece[position:], is_german)


def _spaced_term(piece: str, is_german: bool) -> Iterator[Term]:
    text = piece.rstrip(AROUND).lstrip(AROUND.replace(".", ""))
    prefix = text.endswith("*") and not text.startswith("*")
    text = text.strip("*")
    if text.lower() not in words.ENGLISH_FILLERS:
        text = _CLITIC.sub("", text)
    pattern = _pattern(text, prefix=prefix)
    if not pattern.words:
        return
    if prefix:
        yield Term(f"{text}*", [Form(pattern)])
    elif flag := re.match(r"--[A-Za-z][\w-]*", text):
        exact = Form(_pattern(tokenizing.flag_token(flag[0])))
        yield Term(text, [exact, Form(pattern, 0.6, Use.SPARE)], literal=True)
    elif len(pattern.words) > 1:
        yield Term(text, _compound_forms(text, pattern), literal=True)
    else:
        forms = _word_forms(text, pattern, is_german)
        is_plain = text.isalnum() or text.lower() in tokenizing.SYMBOL_NAMES
        yield Term(text, forms, vague=text.lower() in words.VAGUE, literal=not is_plain)


def _word_forms(text: str, pattern: Pattern, is_german: bool) -> list[Form]:
    forms = [Form(pattern)]
    if (parts := _pattern(" ".join(tokenizing.identifier_parts(text)))).words[
        1:
    ] and text.isalnum():
        forms.append(Form(parts, 0.7))
    if not text.isascii() and (spelled := _pattern(tokenizing.without_umlauts(text))) != pattern:
        forms = [Form(pattern, 0.85), Form(spelled), *forms[1:]]
    if not is_german:
        word = pattern.words[0]
        related = words.RELATED.get(word) or words.RELATED.get(word.removesuffix("s"), ())
        # The stemmer takes the s of "status" for a plural, and so parts it from "statuses".
        if plural := re.fullmatch("(..+[au]s)(es)?", word):
            related += (plural[1] if plural[2] else f"{word}es",)
        forms += [Form(Pattern((other,)), 0.7) for other in related]
    return forms + _with_number_apart(text)


def _with_number_apart(text: str) -> list[Form]:
    """`python3.12` is also "Python 3.12"."""
    found = re.fullmatch(r"([A-Za-z]{3,})(\d[\d.]*)", text)
    return [Form(_pattern(f"{found[1]} {found[2]}"), 0.8)] if found else []


def join_neighbours(first: Term, second: Term, *, is_particle: bool) -> None:
    """Let "time zone" find "timezone", and "logged in" find "login"."""
    if not (first.word and second.word and (first.word + second.word).isalpha()):
        return
    heads = [first.word, *tokenizing.stems(first.word)] if is_particle else [first.word]
    joined = [Form(Pattern((head + second.word,)), 0.8) for head in dict.fromkeys(heads)]
    first.forms += joined
    second.forms += joined


def _compound_forms(text: str, pattern: Pattern) -> list[Form]:
    """A path, version, identifier or hyphenated word: whole if it is stored so, else in parts."""
    forms = [Form(pattern)]
    parts = _pattern(" ".join(tokenizing.identifier_parts(text))).words
    letters = [word for word in pattern.words if not word.isdigit()]
    if letters:
        forms.append(Form(Pattern(("".join(pattern.words),)), 0.8))
        if len(parts) > len(pattern.words):
            forms.append(Form(Pattern(parts), 0.7))
    elif re.fullmatch(r"\d+(\.\d+)+", text):
        forms.append(Form(Pattern((f"v{pattern.words[0]}", *pattern.words[1:]))))
    elif re.fullmatch(r"\d+(,\d{3})+", text):
        forms.append(Form(Pattern(("".join(pattern.words),))))
    if re.fullmatch(r"v\d+(\.\d+)+", text):
        forms.append(Form(_pattern(text[1:]), 0.9))
    forms += _with_number_apart(text)
    if (file := _FILE.search(text)) and file[1] != text:
        if file.end(1) < len(text):
            forms.append(Form(_pattern(text[: file.end(1)]), 0.8))
        forms.append(Form(_pattern(file[1]), 0.45))
    if len(letters) == len(pattern.words) <= 8:
        forms.append(Form(pattern._replace(scattered=True), 0.6, Use.SPARE))
    telling = [word for word in letters if len(word) > 3 and word not in words.ENGLISH_FILLERS]
    return forms + [Form(Pattern((word,)), 0.5, Use.SUPPORT) for word in telling[:4]]


def _unspaced_terms(run: str) -> Iterator[Term]:
    """Without a dictionary, a change of script and pairs of letters stand in for words."""
    if len(run) > 3:
        chunks = re.split(f"{_CHINESE_FILLERS}|[\u3041-\u3096]+", run)
        chunks = [c for chunk in chunks for c in re.findall(f"[{_HAN}]+|[^{_HAN}]+", chunk)]
    else:
        chunks = []
    if chunks != [run]:
        yield Term(run, [Form(_pattern(run)), *_without_particle(run)], vague=bool(chunks))
    for chunk in chunks:
        is_long_han = len(chunk) > 3 and re.match(f"[{_HAN}]", chunk) is not None
        is_vague = is_long_han or (len(chunk) == 1 and max(map(len, chunks)) > 1)
        yield Term(chunk, [Form(_pattern(chunk)), *_without_particle(chunk)], vague=is_vague)
        for start in range(len(chunk) - 1 if is_long_han else 0):
            pair = chunk[start : start + 2]
            yield Term(pair, [Form(_pattern(pair))], hint=True)


def _without_particle(word: str) -> list[Form]:
    """Korean attaches its particles and endings to the word."""
    if not "\uac00" <= word[-1] <= "\ud7a3":
        return []
    return [Form(_pattern(word[:-cut]), 0.7) for cut in (1, 2, 3) if len(word) - cut >= 2]
