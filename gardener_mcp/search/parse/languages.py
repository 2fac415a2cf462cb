"""The language of a query, and the roots of its words. Languages have their names in Snowball.

The index stems English by itself. Any other word finds its forms among the stored words, as those
that share a root with it.
"""

import functools
import re
import unicodedata
from collections.abc import Iterable

from gardener_mcp.base import words
from gardener_mcp.store.index import scripts, tokenizing

ENGLISH, GERMAN = "english", "german"
WITH_PREFIXES = frozenset({"arabic", "hebrew"})
"""These write articles and prepositions as part of the next word."""
WITH_COMPOUNDS = frozenset({GERMAN, "danish", "dutch", "finnish", "norwegian", "swedish"})
"""These write a compound as one word."""
_SHORTEST_ROOT = 3

_BY_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "HEBREW": "hebrew",
    "TAMIL": "tamil",
}
_OWN_LETTERS = {
    GERMAN: "äöüß",
    "french": "éèêàùçœ",
    "spanish": "áéíóúñ",
    "italian": "àèìòù",
    "portuguese": "ãõçáéê",
    "swedish": "åäö",
    "danish": "æøå",
    "norwegian": "æøå",
    "finnish": "äö",
    "polish": "ąćęłńóśźż",
    "turkish": "çğıöşü",
}
_LEAST_SIGNS = 2
"""One word such as "bin", "die" or "war" does not make a few keywords German."""
_HEBREW_PREFIX_LETTERS = "ובכלמהש"


def of_query(text: str) -> str:
    """The language in Latin letters that a text's small words and letters point to."""
    lowered = text.lower()
    typed = set(re.findall(r"[^\s,.?!¿()]+", lowered))
    signs = {language: len(typed & fillers) for language, fillers in words.FILLERS.items()}
    if not text.isascii():
        for language, letters in _OWN_LETTERS.items():
            signs[language] += any(letter in lowered for letter in letters)
    best = max(signs, key=signs.__getitem__)  # Of equals the first, which is English.
    is_enough = signs[best] >= _LEAST_SIGNS or not (text.isascii() or signs[ENGLISH])
    return best if is_enough else ENGLISH


def of_word(word: str, of_the_query: str) -> str:
    """The language of a word's script or, for Latin letters, that of its query."""
    if word.isascii():
        return of_the_query
    script = unicodedata.name(word[0], "").partition(" ")[0]
    return of_the_query if script == "LATIN" else _BY_SCRIPT.get(script, ENGLISH)


def roots(word: str, language: str) -> set[str]:
    """What a word is without its endings and prefixes, spelled as in the index."""
    if language == "hebrew":
        return _hebrew_roots(word)
    import Stemmer

    stems = Stemmer.Stemmer(language, 0).stemWords(_as_written(word, language))
    return {root for root in map(_as_indexed, stems) if len(root) >= _SHORTEST_ROOT}


def with_a_root_of(wanted: set[str], some_words: Iterable[str], language: str) -> list[str]:
    """Those of some words that have, or are, one of the wanted roots."""
    return [word for word in some_words if word in wanted or wanted & roots(word, language)]


def _as_written(word: str, language: str) -> list[str]:
    """How a word of the index may have been written. Stemmers need the marks that it drops."""
    if language == "arabic":
        return [re.sub("^و(?=ال)", "", word)]  # Snowball leaves an "and" before the article.
    spellings = [scripts.readable(word)]
    for letter in _OWN_LETTERS.get(language, "") if language != GERMAN else "":
        before, plain, after = word.rpartition(unicodedata.normalize("NFD", letter)[0])
        if plain:
            spellings.append(before + letter + after)
    return spellings


@functools.lru_cache(maxsize=1024)
def _as_indexed(stem: str) -> str:
    return "".join(tokenizing.split(tokenizing.prepared(stem)))


def _hebrew_roots(word: str) -> set[str]:
    """Snowball has no Hebrew. A letter that may be a prefix may also be the word's own."""
    prefixes = len(word) - len(word.lstrip(_HEBREW_PREFIX_LETTERS))
    rests = {word[cut:] for cut in range(prefixes + 1)}
    singulars = {rest.removesuffix("ים").removesuffix("ות") for rest in rests}
    return {root for root in rests | singulars if len(root) >= _SHORTEST_ROOT}
