"""What SQLite's tokenizer gets wrong in the scripts from Greek to Sinhala, mended before it runs.

It drops the accents of Latin letters only, and ends a word at any vowel sign: दिल and दाल would
both be the two words द and ल.
"""

import functools
import re
import unicodedata

LETTERS = "[\u0370-\u0dff]"
"""These scripts, as a regular expression and as a pattern for GLOB."""

_GREEK = range(0x370, 0x400)
_HEBREW_AND_ARABIC = range(0x590, 0x700)
_INDIC = range(0x900, 0xE00)
_ALIKE = {"ё": "е", "Ё": "Е", "ى": "ي", "ی": "ي", "ک": "ك", "ـ": ""} | dict.fromkeys("أإآٱ", "ا")
"""Letters that writers use for one another, and the stroke that stretches an Arabic word."""
_TO_STAND_IN = 0x17000
"""An Indic vowel sign is indexed as the letter so far on, in the extinct Tangut script."""


def folded(text: str) -> str:
    """The text without the marks that writers may leave out, and with the others as letters."""
    return _run_of_letters().sub(lambda run: run[0].translate(_table()), text)


def readable(word: str) -> str:
    """A word of the index with its vowel signs back, for a reader or a stemmer."""
    return "".join(
        chr(sign) if (sign := ord(letter) - _TO_STAND_IN) in _INDIC else letter for letter in word
    )


@functools.cache
def _run_of_letters() -> re.Pattern[str]:
    return re.compile(f"{LETTERS}(?:{LETTERS}| )*")


@functools.cache
def _table() -> dict[int, str]:
    table = {ord(letter): other for letter, other in _ALIKE.items()}
    table |= {code: unicodedata.normalize("NFD", chr(code))[0] for code in _GREEK}
    table |= dict.fromkeys(filter(_is_mark, _HEBREW_AND_ARABIC), "")
    for code in filter(_is_mark, _INDIC):
        is_optional_dot = unicodedata.name(chr(code)).endswith("NUKTA")
        table[code] = "" if is_optional_dot else chr(code + _TO_STAND_IN)
    return table


def _is_mark(code: int) -> bool:
    return unicodedata.category(chr(code)).startswith("M")
