"""Words as the search index sees them: SQLite's own tokenizers, and what we do before them."""

import functools
import re
import threading
import unicodedata

import apsw

from gardener_mcp.base.unseen import without_unseen
from gardener_mcp.store.index import scripts

_UNSPACED = (
    "\u0e01-\u0e30\u0e32\u0e40-\u0e46\u1100-\u11ff\u3005\u3007\u3041-\u3096\u30a1-\u30fa"
    "\u30fc\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U0003134f"
)
"""Thai, Japanese, Chinese and Korean, whose words no space marks off: each letter is a word."""

SYMBOL_NAMES = {"c++": "cplusplus", "g++": "gplusplus", "c#": "csharp", "f#": "fsharp"}
"""Names that the tokenizer would cut down to one letter, and the words that stand for them."""
_SYMBOL_NAME = re.compile(r"(?<![^\W_])(?:[cg]\+\+(?!\+)|[cf]#(?![a-z#]))", re.IGNORECASE)
_END_OF_SYMBOL_NAME = re.compile("[+#](?<=[cfgCFG].)")
"""Far quicker to look for than the name, in text with headings and sums."""
FLAG_MARK = "dashdash"

# SQLite takes emoji newer than its tables for letters, and would glue them to a word.
_GLUED_EMOJI = re.compile("[\U0001f300-\U0001faff](?:(?<=\\w.)|(?=\\w))")
SHIFTED_DIGITS = "[²³¹⁰⁴-⁹₀-₉]"
"""As a regular expression and as a pattern for GLOB."""
# After a number, or as the mark of a footnote after a word. A unit or H₂O stays one word.
_EXPONENT = re.compile(
    rf"{SHIFTED_DIGITS}(?:(?<=[0-9].)|(?<=[^\W\d²³¹⁰-₉]{{3}}[²³¹⁰-⁹])){SHIFTED_DIGITS}*"
)
_PARTS = re.compile(
    r"[A-Z]{2,}s(?![a-z])"  # URLs
    r"|[A-Z]+\d*(?=[A-Z][a-z])"  # the HTTP of HTTPServer
    r"|[A-Z]*[^\WA-Z_]+"  # load, User
    r"|[A-Z]+"
)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_WITHOUT_ACCENTS = ["remove_diacritics", "2"]


class _Tokenizers(threading.local):
    """The tokenizers that the index uses. SQLite lends them through a connection."""

    def __init__(self) -> None:
        self.connection = apsw.Connection(":memory:")
        self.plain = self.connection.fts5_tokenizer("unicode61", _WITHOUT_ACCENTS)
        self.stemming = self.connection.fts5_tokenizer("porter", ["unicode61", *_WITHOUT_ACCENTS])


_tokenizers = functools.cache(_Tokenizers)


@functools.cache
def unspaced_run() -> re.Pattern[str]:
    """The pattern for a run of unspaced letters. It is compiled late: that takes milliseconds."""
    return re.compile(f"[{_UNSPACED}]+")


def in_plain_characters(text: str) -> str:
    """Replace ligatures, wide and raised characters and the like: m² is m2, but 10⁶ is 10^6."""
    return unicodedata.normalize("NFKC", _EXPONENT.sub(r"^\g<0>", text.replace("™", " ")))


def prepared(text: str) -> str:
    """The text that goes to the tokenizer, for an entry and for a query alike."""
    text = without_unseen(text)
    if not text.isascii():
        # An ellipsis or a hard space alone is not worth a second copy of the text.
        plain = text.replace("…", "...").replace("\xa0", " ")
        folded = in_plain_characters(plain)
        folded = folded.replace("ß", "ss").replace("ẞ", "SS")
        folded = scripts.folded(_GLUED_EMOJI.sub(" ", folded))
        folded = unspaced_run().sub(lambda run: f" {' '.join(run[0])} ", folded)
        if folded != plain:
            text = folded
    if ("+" in text or "#" in text) and _END_OF_SYMBOL_NAME.search(text):
        text = _SYMBOL_NAME.sub(lambda name: f"{SYMBOL_NAMES[name[0].lower()]} ", text)
    return text


def split(text: str) -> list[str]:
    """The words of prepared text, in lower case and without accents."""
    return _run(_tokenizers().plain, text)


@functools.lru_cache(maxsize=4096)
def stems(text: str) -> tuple[str, ...]:
    """The words of prepared text as the index holds them: "running" is "run"."""
    return tuple(_run(_tokenizers().stemming, text))


def _run(tokenizer: apsw.FTS5Tokenizer, text: str) -> list[str]:
    found = tokenizer(
        text.encode(),
        apsw.FTS5_TOKENIZE_DOCUMENT,
        None,
        include_offsets=False,
        include_colocated=False,
    )
    return [str(word) for word in found]


def identifier_parts(word: str) -> list[str]:
    """Split a name: `loadUserPrefs` is load, User and Prefs; `HTTPServer` is HTTP and Server."""
    return _PARTS.findall(word)


def without_umlauts(word: str) -> str:
    """The German spelling for keyboards that lack them: `größe` is `groesse`."""
    return word.casefold().translate(_UMLAUTS)


def flag_word(flag: str) -> str:
    """The one word that the index holds for `--dry-run`, which the words "dry run" do not match."""
    return FLAG_MARK + "".join(filter(str.isalnum, flag)).lower()
