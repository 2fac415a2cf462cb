"""A query's terms, each with the ways in which stored text may spell it."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from gardener_mcp.base import words
from gardener_mcp.search import weights
from gardener_mcp.search.parse import languages
from gardener_mcp.store.index import tokenizing
from gardener_mcp.store.retrieval.patterns import Pattern

PUNCTUATION = "()[]{}<>'`!?:.…¿¡"
"""What may stand around a word and is no part of it."""
_LEADING_PUNCTUATION = PUNCTUATION.replace(".", "")  # The dot of `.env` is part of it.

_LONGEST_PHRASE = 64
_MOST_SCATTERED_WORDS = 8
_MOST_SINGLE_PARTS, _SHORTEST_SINGLE_PART = 4, 4
_LONGEST_UNSPACED_WORD = 3
"""A longer run of letters is taken for several words."""
_KOREAN_ENDING_LENGTHS, _SHORTEST_KOREAN_WORD = (1, 2, 3), 2

_CLITIC = re.compile(r"(?<=\w)'(?:s|d|ll|m|re|ve)$", re.IGNORECASE)
_FLAG = re.compile(r"--[A-Za-z][\w-]*")
_PLACE_IN_A_FILE = r"(?<=[A-Za-z])(?:(?::|#L)\d+(?:-L?\d+)?|\(\d+,\d+|::\w+)+$"
_FILE_NAME = r"[^.]*\.[A-Za-z].*|[A-Z].*"
_ABSOLUTE = r"~?[/\\]|[A-Za-z]:[/\\]|file://"
_VERSION = r"\d+(\.\d+)+"
_THOUSANDS = r"\d+(,\d{3})+"

_HAN = "\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
_HIRAGANA = "\u3041-\u3096"
_FIRST_HANGUL, _LAST_HANGUL = "\uac00", "\ud7a3"
_CHINESE_FILLERS = "为什么|怎么样|怎么办|怎么|什么|如何|哪里|多少|我们|是否|[的了吗呢]"


class Use(Enum):
    """What it means for a row to hold a form."""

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
    """A word or a phrase of a query."""

    text: str
    forms: list[Form]
    """The first is the one that was typed."""
    required: bool = False
    """It stood in quotes, so every hit must hold it."""
    vague: bool = False
    """It adds to a score, but makes no hit alone."""
    hint: bool = False
    """It is not missed if no text holds it: a date, a speaker, a name in a pasted error, a
    command's argument, or a guess at a Chinese word."""
    literal: bool = False
    """Its punctuation matters: rows that hold it exactly rank higher."""

    @property
    def word(self) -> str | None:
        """The term as the index spells it, if it is one plain word."""
        pattern = self.forms[0].pattern
        is_plain = len(pattern.words) == 1 and not pattern.prefix and not self.text.startswith("--")
        return pattern.words[0] if is_plain else None


def phrase(text: str, *, prefix: bool = False) -> list[Term]:
    """The term for a text in quotes, or none if the text has no word."""
    forms = phrase_forms(text, prefix=prefix)
    return [Term(text, forms, required=True, literal=True)] if forms else []


def phrase_forms(text: str, *, prefix: bool = False) -> list[Form]:
    """The forms of a text that is meant word for word."""
    pattern = _pattern(text, prefix=prefix)
    if not pattern.words:
        return []
    if _FLAG.fullmatch(text):
        return [_flag_form(text)]
    if not text.isascii():
        spelled_out = _pattern(tokenizing.without_umlauts(text), prefix=prefix)
        if spelled_out != pattern:
            return [Form(pattern), Form(spelled_out)]
    return [Form(pattern)]


def terms_of(piece: str, language: str) -> Iterator[Term]:
    """The terms of a text without spaces: one, unless it has a script that needs no spaces."""
    position = 0
    if not piece.isascii():
        for run in tokenizing.unspaced_run().finditer(piece):
            yield from _spaced_term(piece[position : run.start()], language)
            yield from _unspaced_terms(run[0])
            position = run.end()
    yield from _spaced_term(piece[position:], language)


def join_neighbours(first: Term, second: Term, *, is_particle: bool) -> None:
    """Let "time zone" find "timezone", and "logged in" find "login"."""
    head, tail = first.word, second.word
    if not (head and tail and (head + tail).isalpha()):
        return
    heads = dict.fromkeys([head, *tokenizing.stems(head)]) if is_particle else [head]
    joined = [Form(Pattern((spelling + tail,)), weights.OTHER_SPELLING) for spelling in heads]
    first.forms += joined
    second.forms += joined


def _pattern(text: str, *, prefix: bool = False) -> Pattern:
    return Pattern(tuple(tokenizing.split(tokenizing.prepared(text))[:_LONGEST_PHRASE]), prefix)


def _flag_form(flag: str) -> Form:
    return Form(_pattern(tokenizing.flag_word(flag)))


def _spaced_term(piece: str, language: str) -> Iterator[Term]:
    """The term for a `prefix*`, a `--flag`, a compound or a word; none for punctuation alone."""
    text = piece.rstrip(PUNCTUATION).lstrip(_LEADING_PUNCTUATION)
    prefix = text.endswith("*") and not text.startswith("*")
    text = text.strip("*")
    if text.lower() not in words.ENGLISH_FILLERS:
        text = _CLITIC.sub("", text)
    pattern = _pattern(text, prefix=prefix)
    if not pattern.words:
        return
    if prefix:
        yield Term(f"{text}*", [Form(pattern)])
    elif flag := _FLAG.match(text):
        yield Term(text, [_flag_form(flag[0])], literal=True)
    elif len(pattern.words) > 1:
        yield Term(text, _compound_forms(text, pattern), literal=True)
    else:
        forms = _word_forms(text, pattern, language)
        is_plain = text.isalnum() or text.lower() in tokenizing.SYMBOL_NAMES
        yield Term(text, forms, vague=text.lower() in words.VAGUE, literal=not is_plain)


def _word_forms(text: str, pattern: Pattern, language: str) -> list[Form]:
    """The forms of what the index takes for one word."""
    word = pattern.words[0]
    language = languages.of_word(word, language)
    forms = [Form(pattern)]
    if not text.isascii():
        spelled_out = _pattern(tokenizing.without_umlauts(text))
        if spelled_out != pattern:
            # The index drops accents, so größe as typed also finds große.
            forms = [Form(pattern, weights.OTHER_SPELLING), Form(spelled_out)]
    if text.isalnum() and not text.islower() and len((in_parts := _in_parts(text)).words) > 1:
        forms.append(Form(in_parts, weights.OTHER_SPELLING))
    if language == languages.ENGLISH:
        related = _related(word)
    else:
        # As typed, since a stemmer needs the accents that the index drops.
        related = tuple(sorted(languages.roots(text.lower(), language) - {word}))
    forms += [Form(Pattern((other,)), weights.RELATED_WORD) for other in related]
    return forms + _with_number_apart(text)


def _related(word: str) -> tuple[str, ...]:
    """The English words that mean the same, but have another stem."""
    related = words.RELATED.get(word) or words.RELATED.get(word.removesuffix("s"), ())
    # The stemmer takes the s of "status" for a plural, and so parts it from "statuses".
    singular = word.removesuffix("es")
    if len(singular) > len("bus") and singular.endswith(("as", "us")):
        related += (f"{word}es" if word == singular else singular,)
    return related


def _compound_forms(text: str, pattern: Pattern) -> list[Form]:
    """The forms of a path, a version, an identifier or a hyphenated word."""
    forms = [Form(pattern), *_path_forms(text)]
    if re.match(_ABSOLUTE, text):
        return forms
    spellings = []
    joined = Pattern(("".join(pattern.words),))
    non_numbers = [word for word in pattern.words if not word.isdigit()]
    if non_numbers:
        spellings += [joined, _in_parts(text)]
    elif re.fullmatch(_THOUSANDS, text):
        forms.append(Form(joined))
    if re.fullmatch(_VERSION, text):
        forms.append(Form(_pattern(f"v{text}")))
    elif re.fullmatch(f"v{_VERSION}", text):
        forms.append(Form(_pattern(text.removeprefix("v"))))
    forms += [Form(other, weights.OTHER_SPELLING) for other in spellings if other != pattern]
    forms += _with_number_apart(text)
    has_numbers = len(non_numbers) < len(pattern.words)
    if not has_numbers and len(pattern.words) <= _MOST_SCATTERED_WORDS:
        forms.append(Form(pattern._replace(scattered=True), weights.PART, Use.SPARE))
    single_parts = [
        Form(Pattern((word,)), weights.PART, Use.SUPPORT)
        for word in non_numbers
        if len(word) >= _SHORTEST_SINGLE_PART and word not in words.ENGLISH_FILLERS
    ]
    return forms + single_parts[:_MOST_SINGLE_PARTS]


def _in_parts(text: str) -> Pattern:
    return _pattern(" ".join(tokenizing.identifier_parts(text)) or text)


def _with_number_apart(text: str) -> list[Form]:
    found = re.fullmatch(r"(?P<name>[A-Za-z]{3,})(?P<number>\d[\d.]*)", text)
    if found is None:
        return []
    return [Form(_pattern(f"{found['name']} {found['number']}"), weights.OTHER_SPELLING)]


def _path_forms(text: str) -> list[Form]:
    """A path without its line number, and its tails, which are the same in any clone."""
    path = re.sub(_PLACE_IN_A_FILE, "", text)
    segments = [segment for segment in re.split(r"[/\\]", path) if segment]
    is_file = bool(segments and re.fullmatch(_FILE_NAME, segments[-1]))
    if not (is_file or re.match(_ABSOLUTE, path)):
        return []
    # A folder's name alone is mostly a plain word.
    by_length = {3: weights.OTHER_SPELLING, 2: weights.RELATED_WORD}
    if is_file and ("." in segments[-1] or re.match(_ABSOLUTE, path)):
        by_length[1] = weights.PART
    shorter = {path: weights.OTHER_SPELLING} if path != text else {}
    for length, weight in by_length.items():
        if length < len(segments):
            shorter["/".join(segments[-length:])] = weight
    forms = (Form(_pattern(tail), weight) for tail, weight in shorter.items())
    return [form for form in forms if form.pattern.words]


def _unspaced_terms(run: str) -> Iterator[Term]:
    """The terms for a run of Chinese, Japanese, Korean or Thai letters.

    Without a dictionary, chunks of the run and pairs of letters stand in for its words.
    """
    chunks = _chunks(run) if len(run) > _LONGEST_UNSPACED_WORD else []
    if chunks != [run]:
        yield Term(run, _unspaced_forms(run), vague=bool(chunks))
    has_longer_chunks = any(len(chunk) > 1 for chunk in chunks)
    for chunk in chunks:
        if len(chunk) > _LONGEST_UNSPACED_WORD and re.match(f"[{_HAN}]", chunk):
            yield Term(chunk, _unspaced_forms(chunk), vague=True)
            for pair in map("".join, itertools.pairwise(chunk)):
                yield Term(pair, [Form(_pattern(pair))], hint=True)
        else:
            yield Term(chunk, _unspaced_forms(chunk), vague=len(chunk) == 1 and has_longer_chunks)


def _chunks(run: str) -> list[str]:
    """Cut a run at its small words (in Japanese, the hiragana) and where Han starts or ends."""
    stretches = re.split(f"{_CHINESE_FILLERS}|[{_HIRAGANA}]+", run)
    return [chunk for text in stretches for chunk in re.findall(f"[{_HAN}]+|[^{_HAN}]+", text)]


def _unspaced_forms(word: str) -> list[Form]:
    """The word itself and, in Korean, the word without the particle or ending that it may have."""
    forms = [Form(_pattern(word))]
    if _FIRST_HANGUL <= word[-1] <= _LAST_HANGUL:
        forms += [
            Form(_pattern(word[:-ending]), weights.RELATED_WORD)
            for ending in _KOREAN_ENDING_LENGTHS
            if len(word) - ending >= _SHORTEST_KOREAN_WORD
        ]
    return forms
