"""The distinct words of one file, for compounds, substrings and misspellings.

FTS5 knows only stems, and listing even those means reading its whole index. Here a row holds
all words with the same *opening*, their first two letters, each between spaces. So a scan is a
few hundred string searches.

Words of deleted entries stay until `rebuild`; they find nothing, because the index decides.
"""

import itertools
import json
import re
import string
from collections.abc import Iterable

import apsw

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.index import tokenizing

SHORTEST, LONGEST = 4, 48
_OPENING = 2
_MANY_WORDS = 5_000
"""For more words than this, reading all rows is quicker than choosing theirs."""
_MOST_FOUND = 3_000
_REBUILD_BATCH = 10_000
_HASH_OR_NUMBER = re.compile("(?=[a-f]*[0-9])[0-9a-f]+")
_WORD_BYTES = (string.ascii_letters + string.digits).encode() + bytes(range(128, 256))
_TO_WORDS = bytes(code if code in _WORD_BYTES else ord(" ") for code in range(256)).lower()
"""Turns ASCII's capitals into small letters, and all else in it but digits into spaces."""


def learn(connection: apsw.Connection, texts: Iterable[str | None]) -> None:
    """Add the words of texts that are being indexed."""
    words = _words_of(texts)
    rows = _rows_for(connection, words)
    for row in rows.values():
        words.difference_update(row.encode().split())
    new = sorted(filter(_is_worth_keeping, map(bytes.decode, words)))
    changed = []
    for opening, group in itertools.groupby(new, lambda word: word[:_OPENING]):
        known = rows.get(opening, " ")
        changed.append((opening, f"{known}{' '.join(group)} "))
    connection.executemany("INSERT OR REPLACE INTO lexicon VALUES (?, ?)", changed)


def _words_of(texts: Iterable[str | None]) -> set[bytes]:
    """The distinct words of these texts, as bytes, which split and hash faster than text."""
    words: set[bytes] = set()
    for_the_tokenizer: set[bytes] = set()
    for text in filter(None, texts):
        pieces = text.encode().translate(_TO_WORDS).split()
        if text.isascii():
            words.update(pieces)
        else:
            for_the_tokenizer.update(pieces)
    words.update(word.encode() for word in tokenizing.split(b" ".join(for_the_tokenizer).decode()))
    return words


def _rows_for(connection: apsw.Connection, words: set[bytes]) -> dict[str, str]:
    """The rows that may hold these words, by their opening."""
    if len(words) > _MANY_WORDS:
        return dict(connection.execute("SELECT opening, words FROM lexicon"))
    openings = json.dumps(list({word.decode()[:_OPENING] for word in words}))
    sql = "SELECT opening, words FROM json_each(?) j CROSS JOIN lexicon ON opening = j.value"
    return dict(connection.execute(sql, (openings,)))


def _is_worth_keeping(word: str) -> bool:
    return (
        SHORTEST <= len(word) <= LONGEST
        and not _HASH_OR_NUMBER.fullmatch(word)
        and not word.startswith(tokenizing.FLAG_MARK)
    )


def rebuild(connection: apsw.Connection) -> None:
    """Keep only the words of rows that exist. Call it inside the transaction of a purge."""
    connection.execute("DELETE FROM lexicon")
    rows = connection.execute("SELECT title, body, extra FROM searchable")
    while batch := list(itertools.islice(rows, _REBUILD_BATCH)):
        learn(connection, itertools.chain.from_iterable(batch))


def containing(database: Database, piece: str) -> list[str]:
    """Words that hold `piece`. A space at either end of it stands for that end of the word."""
    opening = piece.removeprefix(" ")[:_OPENING]
    if piece.startswith(" ") and len(opening) == _OPENING:
        rows = database.rows("SELECT words FROM lexicon WHERE opening = ?", (opening,))
        if piece == f" {opening}":
            return [word for (words,) in rows for word in words.split()][:_MOST_FOUND]
    else:
        rows = database.rows("SELECT words FROM lexicon WHERE words GLOB ?", (f"*{piece}*",))
    found: list[str] = []
    for (words,) in rows:
        at = words.find(piece)
        while at >= 0 and len(found) < _MOST_FOUND:
            start = words.rindex(" ", 0, at + 1) + 1
            end = words.index(" ", at + 1)
            found.append(words[start:end])
            at = words.find(piece, end)
    return found
