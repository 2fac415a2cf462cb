"""A query as people type it, taken apart. Any text is a valid query."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import NamedTuple

from gardener_mcp.search import words
from gardener_mcp.search.periods import Period, find_period
from gardener_mcp.store import tokens
from gardener_mcp.store.matching import Pattern

_PIECE = re.compile(
    r"""(?P<minus>(?<!\S)-)?(?<![^\s(\[:,-])"(?P<phrase>[^"]+)"(?P<star>\*)?"""
    r"""|(?:[^\s,;"]|(?<=\d),(?=\d))+"""
)
_QUOTES = str.maketrans("“”„«»’‘–—", '"""""\'\'  ')
_AROUND = "()[]{}<>'`!?:.…¿¡"
_CLITIC = re.compile(r"(?<=\w)'(?:s|d|ll|m|re|ve)$", re.IGNORECASE)
_OPERATORS = frozenset({"AND", "OR", "NOT"})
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


@dataclass
class Query:
    text: str
    terms: list[Term] = field(default_factory=list)
    excluded: list[Term] = field(default_factory=list)
    fillers: list[str] = field(default_factory=list)
    period: Period | None = None
    is_question: bool = False
    is_german: bool = False

    @property
    def asks_only_for_a_time(self) -> bool:
        return self.period is not None and all(t.vague or t.hint for t in self.terms)


def parse(text: str, now: datetime | None = None) -> Query:
    """Take a query apart. Dates are read only if `now` is given."""
    plain = unicodedata.normalize("NFKC", text.replace("™", " ")).translate(_QUOTES)
    lowered = [word.strip(_AROUND + ",") for word in plain.lower().split()]
    query = Query(text, is_question=is_question(plain), is_german=_is_german(lowered))
    fillers = words.GERMAN_FILLERS if query.is_german else words.ENGLISH_FILLERS
    plain = _with_not_as_minus(plain, fillers)
    if now:
        query.period = find_period(re.sub('"[^"]*"', lambda quote: " " * len(quote[0]), plain), now)
    left_out: list[Term] = []
    for piece in _PIECE.finditer(plain):
        if piece["phrase"]:
            target = query.excluded if piece["minus"] else query.terms
            target += _phrase(piece["phrase"], prefix=bool(piece["star"]))
        elif _excludes(piece[0], lowered):
            query.excluded += _phrase(piece[0][1:].rstrip("*"), prefix=piece[0].endswith("*"))
        else:
            is_date = bool(query.period and query.period.start <= piece.start() < query.period.end)
            for term in _terms(piece[0], query.is_german):
                term.hint = is_date
                is_filler = _is_filler(term.text, fillers, shouted=plain.isupper())
                (left_out if is_filler else query.terms).append(term)
    _settle(query, left_out)
    return query


def _with_not_as_minus(text: str, fillers: frozenset[str]) -> str:
    """`a NOT b` is `a -"b"`. In "do NOT push", it is just a word."""

    def as_exclusion(found: re.Match[str]) -> str:
        return found[0] if found[1].lower() in fillers else f'{found[1]} -"{found[2]}"'

    return text if text.isupper() else re.sub(r"(?<!\S)(\S+) NOT (\w+)(?!\S)", as_exclusion, text)


def is_question(text: str) -> bool:
    opening = re.match(r"\W*(\w+)\W+\w", text)
    asks = opening is not None and opening[1].lower() in words.QUESTION_WORDS
    return asks or text.rstrip().endswith(("?", "？"))


def _is_german(lowered: list[str]) -> bool:
    german = sum(word in words.GERMAN_FILLERS for word in lowered)
    english = sum(word in words.ENGLISH_FILLERS for word in lowered)
    has_umlaut = any(letter in word for word in lowered for letter in "äöüß")
    # One word such as "bin", "die" or "war" does not make a few keywords German.
    return german + has_umlaut > english and (german > 1 or has_umlaut)


def _is_filler(text: str, fillers: frozenset[str], *, shouted: bool) -> bool:
    is_acronym = len(text) > 1 and text.isupper() and not shouted and text not in _OPERATORS
    return text.lower() in fillers and not is_acronym


def _settle(query: Query, left_out: list[Term]) -> None:
    """Decide which words carry the query, so that one made of small words is still searched."""
    if not query.terms and left_out:
        query.terms = left_out
        for whole in _phrase(" ".join(term.text for term in left_out)):
            whole.required, whole.vague = False, True
            query.terms.append(whole)
    elif query.period and query.period.is_relative and (left_out or not query.asks_only_for_a_time):
        query.terms = [term for term in query.terms if not term.hint]
        query.fillers = [term.text for term in left_out if not term.hint]
    else:
        query.fillers = [term.text for term in left_out if not term.hint]
    distinct: dict[object, Term] = {}
    for term in sorted(query.terms, key=lambda term: not term.required):
        pattern = term.forms[0].pattern
        distinct.setdefault((tokens.stems(" ".join(pattern.words)), pattern.prefix), term)
    kept = set(distinct.values())
    query.terms = [term for term in query.terms if term in kept]
    if query.is_question and any(not (term.required or term.vague) for term in query.terms):
        # Quotes in a question mark a title or a message, which its answer need not repeat.
        for term in query.terms:
            term.required = False
    if not query.period and all(term.vague for term in query.terms):
        for term in query.terms:
            term.vague = False


def _excludes(piece: str, lowered: list[str]) -> bool:
    """Whether `-word` leaves rows out, as in `deploy -staging`, or is an option, as in `rm -rf`."""
    word = piece[1:].rstrip(_AROUND)
    if not piece.startswith("-") or not word[:1].isalpha() or "=" in word:
        return False
    if all(other.startswith("-") for other in lowered):
        return False
    if not word.isascii():
        return True
    is_short = len(word) <= 2 or (len(word) <= 5 and not re.search(r"[aeiouy\d]", word.lower()))
    return (
        not is_short and word not in ("version", "help") and lowered[0] not in words.DASH_COMMANDS
    )


def _pattern(text: str, *, prefix: bool = False) -> Pattern:
    return Pattern(tuple(tokens.split(tokens.prepared(text))[:_LONGEST_PHRASE]), prefix)


def _phrase(text: str, *, prefix: bool = False) -> list[Term]:
    pattern = _pattern(text, prefix=prefix)
    forms = [Form(pattern)]
    if re.fullmatch(r"--[A-Za-z][\w-]*", text):
        forms = [Form(_pattern(tokens.flag_token(text)))]
    return [Term(text, forms, required=True, literal=True)] if pattern.words else []


def _terms(piece: str, is_german: bool) -> Iterator[Term]:
    position = 0
    for run in () if piece.isascii() else tokens.unspaced_run().finditer(piece):
        yield from _spaced_term(piece[position : run.start()], is_german)
        yield from _unspaced_terms(run[0])
        position = run.end()
    yield from _spaced_term(piece[position:], is_german)


def _spaced_term(piece: str, is_german: bool) -> Iterator[Term]:
    text = piece.rstrip(_AROUND).lstrip(_AROUND.replace(".", ""))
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
        exact = Form(_pattern(tokens.flag_token(flag[0])))
        yield Term(text, [exact, Form(pattern, 0.6, Use.SPARE)], literal=True)
    elif len(pattern.words) > 1:
        yield Term(text, _compound_forms(text, pattern), literal=True)
    else:
        forms = _word_forms(text, pattern, is_german)
        is_plain = text.isalnum() or text.lower() in tokens.SYMBOL_NAMES
        yield Term(text, forms, vague=text.lower() in words.VAGUE, literal=not is_plain)


def _word_forms(text: str, pattern: Pattern, is_german: bool) -> list[Form]:
    forms = [Form(pattern)]
    if (parts := _pattern(" ".join(tokens.identifier_parts(text)))).words[1:] and text.isalnum():
        forms.append(Form(parts, 0.7))
    if not text.isascii() and (spelled := _pattern(tokens.without_umlauts(text))) != pattern:
        forms = [Form(pattern, 0.85), Form(spelled), *forms[1:]]
    if not is_german:
        word = pattern.words[0]
        related = words.RELATED.get(word) or words.RELATED.get(word.removesuffix("s"), ())
        # The stemmer takes the s of "status" for a plural, and so parts it from "statuses".
        if plural := re.fullmatch("(..+[au]s)(es)?", word):
            related += (plural[1] if plural[2] else f"{word}es",)
        forms += [Form(Pattern((other,)), 0.7) for other in related]
    return forms


def _compound_forms(text: str, pattern: Pattern) -> list[Form]:
    """A path, version, identifier or hyphenated word: whole if it is stored so, else in parts."""
    forms = [Form(pattern)]
    parts = _pattern(" ".join(tokens.identifier_parts(text))).words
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
    if file := re.search(r"[/\\]([^/\\]+\.[A-Za-z]\w{0,4})(?::\d+)*$", text):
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
