"""The distinct words of one file, for compounds, substrings and misspellings.

FTS5 knows only stems, and listing even those means reading its whole index. Here a row holds
all words with the same first two letters, so that a scan is a few hundred string searches.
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
_MANY_WORDS = 5_000
_REBUILD_BATCH = 10_000
_HASH_OR_NUMBER = re.compile("(?=[a-f]*[0-9])[0-9a-f]+")
_KEPT = (string.ascii_letters + string.digits).encode()
_TO_WORDS = bytes(code if code > 127 or code in _KEPT else 32 for code in range(256)).lower()


def learn(connection: apsw.Connection, texts: Iterable[str | None]) -> None:
    """Add the words of texts that are being indexed. Bytes split and hash faster than text."""
    words: set[bytes] = set()
    foreign: set[bytes] = set()
    for text in filter(None, texts):
        (words if text.isascii() else foreign).update(text.encode().translate(_TO_WORDS).split())
    words.update(word.encode() for word in tokenizing.split(b" ".join(foreign).decode()))
    if len(words) > _MANY_WORDS:
        known = dict(connection.execute("SELECT opening, words FROM lexicon"))
    else:
        openings = json.dumps(list({word.decode()[:2] for word in words}))
        sql = "SELECT opening, words FROM json_each(?) j CROSS JOIN lexicon ON opening = j.value"
        known = dict(connection.execute(sql, (openings,)))
    for row in known.values():
        words.difference_update(row.encode().split())
    new = sorted(filter(_is_worth_keeping, map(bytes.decode, words)))
    connection.executemany(
        "INSERT OR REPLACE INTO lexicon VALUES (?, ?)",
        [
            (opening, f"{known.get(opening, ' ')}{' '.join(group)} ")
            for opening, group in itertools.groupby(new, lambda word: word[:2])
        ],
    )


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


def containing(database: Database, piece: str, most: int = 3_000) -> list[str]:
    """Words that hold `piece`. A space at either end of it stands for that end of the word."""
    if piece.startswith(" ") and len(piece) > 2:
        rows = database.rows("SELECT words FROM lexicon WHERE opening = ?", (piece[1:3],))
    else:
        rows = database.rows("SELECT words FROM lexicon WHERE words GLOB ?", (f"*{piece}*",))
    found: list[str] = []
    for (words,) in rows:
        at = words.find(piece)
        while at >= 0 and len(found) < most:
            end = words.index(" ", at + 1)
            found.append(words[words.rindex(" ", 0, at + 1) + 1 : end])
            at = words.find(piece, end)
    return found
