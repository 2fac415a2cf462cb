"""Stored words that a query's word may stand for: its forms, compounds and near misses."""

from collections.abc import Iterable, Sequence

from gardener_mcp.base.words import ENGLISH_FILLERS, FILLERS, PARTICLES
from gardener_mcp.search import weights
from gardener_mcp.search.parse import languages
from gardener_mcp.search.parse.spellings import Form, Term, Use
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.index import lexicon, tokenizing
from gardener_mcp.store.retrieval.patterns import Pattern

_MOST_FORMS = 16

# Lengths in letters.
_PIECE = 3
"""The shortest piece of a word that tells anything, and the longest ending."""
_SHORT_WORD = 5
_LONG_WORD = 7
_LONG_ENOUGH_FOR_TWO_ERRORS = 9


def drop_unstored_forms(terms: Iterable[Term], lexicons: Sequence[Database]) -> None:
    """Spare the index the guesses that the lexicon rules out, as "loginbug" for "login bug"."""
    for term in terms:
        typed, *others = term.forms
        term.forms = [typed, *(form for form in others if _may_be_stored(form.pattern, lexicons))]


def relatives(
    word: str, lexicons: Sequence[Database], *, language: str, is_alone: bool
) -> list[Form]:
    """A word's forms in a language other than English, its compounds, and words that open alike."""
    language = languages.of_word(word, language)
    forms = []
    if language != languages.ENGLISH:
        forms += _forms(_inflections(word, language, lexicons), weights.RELATED_WORD)
    # A word alone does not show its language, so a long one may be German too.
    may_be_german = is_alone and len(word) >= _LONG_WORD
    if (language in languages.WITH_COMPOUNDS and len(word) >= _SHORT_WORD) or may_be_german:
        forms += _forms(_compounds(word, language, lexicons), weights.RELATED_WORD)
    if len(word) > _SHORT_WORD:
        forms.append(Form(Pattern((word[:_SHORT_WORD],), prefix=True), weights.PART, Use.SUPPORT))
    return forms


def stand_ins(word: str, lexicons: Sequence[Database]) -> list[Form]:
    """For a word stored nowhere: its kin, as "allergic" to "allergies", and long compounds."""
    if len(word) < lexicon.SHORTEST:
        return []
    found = [other for other in _starting(lexicons, word[:_LONG_WORD]) if _is_kin(word, other)]
    if len(word) > _SHORT_WORD:
        # English words hold one another by accident, but seldom with so much left over.
        compounds = _compounds(word, languages.ENGLISH, lexicons)
        found += [other for other in compounds if len(other) - len(word) > _SHORT_WORD]
    if found and word.isalpha():
        # A slip near a word's end looks like another ending, and must not hide the word meant.
        found += _corrections(word, lexicons)
    return _forms(found, weights.RELATED_WORD)


def halves(word: str, lexicons: Sequence[Database]) -> list[Form]:
    """The word as two, so that "rollback" finds "roll back", and "email" finds "e-mail"."""
    if not _SHORT_WORD <= len(word) <= lexicon.LONGEST:
        return []
    heads = _starting(lexicons, word[: lexicon.SHORTEST])
    forms = []
    for cut in range(1 if word.startswith("e") else 2, len(word) - 1):
        two = head, tail = word[:cut], word[cut:]
        # The lexicon cannot tell whether a short piece is a word.
        is_head = len(head) < lexicon.SHORTEST or head in heads
        if not (is_head and (len(tail) < lexicon.SHORTEST or _is_stored(tail, lexicons))):
            continue
        fillers = ENGLISH_FILLERS.intersection(two)
        if fillers <= PARTICLES:
            # "On line 3" is seldom about being online.
            use = Use.SPARE if fillers else Use.FULL
            forms.append(Form(Pattern(two), weights.OTHER_SPELLING, use))
    return forms


def completions(term: Term, lexicons: Sequence[Database]) -> list[Form]:
    """The words that a `prefix*` misses. The index holds stems, so `runn*` misses "running"."""
    pattern = term.forms[0].pattern
    *before, prefix = pattern.words
    if not pattern.prefix or len(prefix) < _PIECE:
        return []
    stem = "".join(tokenizing.stems(prefix))
    missed = [
        word
        for word in _starting(lexicons, prefix)
        if not tokenizing.stems(word)[0].startswith(stem)
    ]
    return [Form(Pattern((*before, word))) for word in _shortest_of_each_stem(missed)]


def near_misses(word: str, lexicons: Sequence[Database], *, substrings: bool) -> list[Form]:
    """Words that hold this one; or else a typing error away; or else its forms in any language."""
    if len(word) < lexicon.SHORTEST:
        is_prefix = substrings and len(word) >= _PIECE
        return _forms(_starting(lexicons, word), weights.PART) if is_prefix else []
    if substrings and (holders := _holding(lexicons, word)):
        return _forms(holders, weights.PART)
    if not word.isalpha():
        # The lexicon has no hashes or numbers, so the index is asked for their opening.
        return [Form(Pattern((word,), prefix=True), weights.PART)]
    if len(word) > lexicon.LONGEST:
        return []
    guesses = _corrections(word, lexicons) or _inflections_in_any_language(word, lexicons)
    return _forms(guesses, weights.RELATED_WORD)


def _inflections(word: str, language: str, lexicons: Sequence[Database]) -> list[str]:
    """The other stored words that share a root with this one."""
    roots = languages.roots(word, language)
    similar: set[str] = set()
    for root in roots:
        if language in languages.WITH_PREFIXES:
            similar |= _holding(lexicons, root)
        else:
            similar |= _starting(lexicons, _opening(root))
    return languages.with_a_root_of(roots, similar - {word}, language)


def _inflections_in_any_language(word: str, lexicons: Sequence[Database]) -> list[str]:
    """A few keywords do not show their language. A short root would fit English words by chance."""
    similar = _starting(lexicons, word[: lexicon.SHORTEST])
    found = []
    for language in FILLERS.keys() - {languages.ENGLISH} if similar else ():
        roots = {root for root in languages.roots(word, language) if len(root) >= lexicon.SHORTEST}
        openings = tuple(map(_opening, roots))
        alike = [other for other in similar if other.startswith(openings)]
        found += languages.with_a_root_of(roots, alike, language)
    return found


def _compounds(word: str, language: str, lexicons: Sequence[Database]) -> list[str]:
    """The stored words that are made of this one, with any ending, and another."""
    roots = set() if language == languages.ENGLISH else languages.roots(word, language)
    root = min(
        (root for root in sorted(roots) if len(root) >= lexicon.SHORTEST), key=len, default=word
    )
    found = []
    for other in filter(str.isalpha, _holding(lexicons, root)):
        head, _, tail = other.partition(root)
        is_last_part = len(head) >= _PIECE and len(tail) <= _PIECE
        is_first_part = not head and len(tail) > _PIECE
        if is_last_part or is_first_part:
            found.append(other)
    return found


def _opening(root: str) -> str:
    """What a root's forms start with. A stemmer may change the last letter: "happy" is "happi"."""
    return root[: max(lexicon.SHORTEST, len(root) - 1)]


def _may_be_stored(pattern: Pattern, lexicons: Sequence[Database]) -> bool:
    word, *more = pattern.words
    is_in_the_lexicon = _LONG_WORD <= len(word) <= lexicon.LONGEST and word.isalpha()
    return bool(more) or pattern.prefix or not is_in_the_lexicon or _is_stored(word, lexicons)


def _is_stored(word: str, lexicons: Sequence[Database]) -> bool:
    """Whether a stored word has this one's stem."""
    stems = tokenizing.stems(word)
    similar = _starting(lexicons, _opening("".join(stems)))
    return word in similar or any(tokenizing.stems(other) == stems for other in similar)


def _corrections(typed: str, lexicons: Sequence[Database]) -> list[str]:
    """The stored words, and their plurals, that are fewest typing errors away."""
    # An error leaves the opening or the end whole; with two, one of them is likely to be.
    first, second, third = typed[0], typed[1], typed[2]
    similar = _ending(lexicons, typed[len(typed) // 2 :])
    for opening in {first + second, second + first, first + third}:
        similar |= _starting(lexicons, opening)
    most_errors = 2 if len(typed) >= _LONG_ENOUGH_FOR_TWO_ERRORS else 1
    # Counting letters is far quicker than comparing words, and rules out nearly all of them.
    letters = set(typed)
    lengths = range(len(typed) - most_errors, len(typed) + most_errors + 2)  # With a plural's s.
    similar = {
        word
        for word in similar
        if len(word) in lengths and len(letters.difference(word)) <= most_errors
    }
    for errors in range(1, most_errors + 1):
        close = [
            word
            for word in similar
            if _is_misspelling(typed, word, errors)
            or (word.endswith("s") and _is_misspelling(typed, word[:-1], errors))
        ]
        if close:
            return close
    return []


def _holding(lexicons: Sequence[Database], piece: str) -> set[str]:
    return {word for file in lexicons for word in lexicon.containing(file, piece)}


def _starting(lexicons: Sequence[Database], opening: str) -> set[str]:
    return _holding(lexicons, f" {opening}")


def _ending(lexicons: Sequence[Database], end: str) -> set[str]:
    return _holding(lexicons, f"{end} ")


def _forms(words: Iterable[str], weight: float) -> list[Form]:
    return [Form(Pattern((word,)), weight) for word in _shortest_of_each_stem(words)]


def _shortest_of_each_stem(words: Iterable[str]) -> list[str]:
    by_stem: dict[tuple[str, ...], str] = {}
    for word in sorted(words, key=lambda word: (len(word), word)):
        by_stem.setdefault(tokenizing.stems(word), word)
        if len(by_stem) == _MOST_FORMS:
            break
    return list(by_stem.values())


def _is_kin(word: str, other: str) -> bool:
    """Whether the other is the word with a number (OAuth2), or they differ only in their ending."""
    if other.startswith(word) and other.removeprefix(word).isdigit():
        return True
    shared = max(_LONG_WORD, min(len(word), len(other)) - _PIECE)
    return len(word) >= shared and other.startswith(word[:shared])


def _is_misspelling(typed: str, word: str, errors: int) -> bool:
    if abs(len(typed) - len(word)) > errors or not word.isalpha():
        return False
    # Among short words, one other letter mostly makes another word: "bread" is not "break".
    # So only a letter that was left out, or two that were swapped, count as an error.
    if len(word) <= len(typed) <= _SHORT_WORD and sorted(typed) != sorted(word):
        return False
    return _is_within(typed, word, errors)


def _is_within(first: str, second: str, edits: int) -> bool:
    """Whether so many added, dropped, changed or swapped letters make one word the other."""
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    if not first or not second:
        return len(first + second) <= edits
    if not edits:
        return False
    dropped, added, changed = (first[1:], second), (first, second[1:]), (first[1:], second[1:])
    rests = [dropped, added, changed]
    is_swap = first[:2] == second[:2][::-1]
    if is_swap:
        rests.append((first[2:], second[2:]))
    return any(_is_within(*rest, edits - 1) for rest in rests)
