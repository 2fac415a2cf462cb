"""The text that the search index sees for an entry."""

import functools
import re
import string
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gardener_mcp.models import Entry
from gardener_mcp.store.index import tokenizing

# The keys of `meta` that the product writes, which are not searched.
_KEYS_OF_ANY_ENTRY = {"faded", "replaced_by", "replaces", "shelf", "source_ref", "title", "weight"}
_KEYS_OF_FILES = {"gone", "original_path", "sha256", "size", "text_problem"}
_KEYS_BY_TYPE = {
    "task": {"at", "author", "due", "priority", "status"},
    "lesson": {"severity"},
    "document": _KEYS_OF_FILES | {"reread", "text_version"},
    "observed": _KEYS_OF_FILES | {"cwd", "role", "session", "time"},
}

_GENERATED_NAME = re.compile(r"(?:memo|lesson|session)/\d{4}-\d\d-\d\d[-\w]*")
_HASH_OR_NUMBER = re.compile(r"[0-9a-f]{12,}(?:-\d+)?|\d+")
_NOTE_SUFFIX = re.compile(r"\.(?:md|markdown|txt)$")
_FLAG = re.compile(r"--(?<![\w-]--)[A-Za-z][\w-]*")
_LONGEST_IDENTIFIER = 80
_SOURCE_SEGMENTS, _SEARCHED_SEGMENTS = 2, 3
"""An observed note's name starts with `observed/<source>/`. Of the rest, the last are searched."""

# A text's shape has "a" for a small letter, "A" for a capital and a space for the rest.
# Digits count as small letters, and so does "?", which stands for any letter beyond ASCII.
_SHAPES = {
    **dict.fromkeys(string.ascii_lowercase + string.digits + "?", "a"),
    **dict.fromkeys(string.ascii_uppercase, "A"),
}
_TO_SHAPE = "".join(_SHAPES.get(chr(code), " ") for code in range(256)).encode()
_HUMP = re.compile(rb"A(?:(?<=aA)|(?<=AA)aa)[aA]*")
"""In a shape, a word from its first inner capital on: "UserPrefs" of loadUserPrefs."""


class Searchable(NamedTuple):
    """The three columns of the index for one row."""

    title: str | None
    body: str | None
    """None where the content can be indexed as it is."""
    extra: str | None
    """Text from `meta`, and other ways to write the entry's words."""


def searchable_entry(entry: Entry) -> Searchable:
    """What the index sees of an entry. Its name and tags count as its title."""
    if _is_event(entry):
        return searchable_event(entry.content, entry.meta)
    labels = [_chosen_name(entry), _title(entry), *entry.tags]
    title = tokenizing.prepared(" ".join(labels).strip())
    body = tokenizing.prepared(entry.content)
    from_meta = tokenizing.prepared(meta_text(entry))
    extra = " ".join([from_meta, *_other_spellings(f"{title} {body} {from_meta}")]).strip()
    return Searchable(title or None, None if body == entry.content else body, extra or None)


def searchable_event(text: str, meta: Mapping[str, Any]) -> Searchable:
    """What the index sees of a turn, an action or a heading. They have no title."""
    body = tokenizing.prepared(text)
    extra = _other_spellings(body)
    if meta and (described := _described(meta)):
        extra.append(tokenizing.prepared(described))
    return Searchable(None, None if body == text else body, " ".join(extra) or None)


def _described(meta: Mapping[str, Any]) -> str:
    """A command's purpose, or the question that a turn answers."""
    return str(meta.get("purpose") or meta.get("question") or "")


def meta_text(entry: Entry) -> str:
    """What people wrote into `meta`, such as task notes."""
    if _is_event(entry):
        return _described(entry.meta)
    skipped = _KEYS_OF_ANY_ENTRY | _KEYS_BY_TYPE.get(entry.type, set())
    return "\n".join(_values(entry.meta, skipped))


def _values(value: object, skipped: set[str]) -> Iterator[str]:
    """The texts and numbers in a value of any depth, but for those under the skipped keys."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            if key not in skipped:
                yield from _values(item, skipped)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _values(item, skipped)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _is_event(entry: Entry) -> bool:
    """Whether an entry is part of a conversation."""
    return entry.type == "observed" and "role" in entry.meta


def _title(entry: Entry) -> str:
    title = entry.meta.get("title")
    return title if isinstance(title, str) else ""


def _chosen_name(entry: Entry) -> str:
    """The part of the name that somebody chose."""
    if entry.type != "observed":
        return "" if _GENERATED_NAME.fullmatch(entry.name) else entry.name
    path = _NOTE_SUFFIX.sub("", entry.name).split("/")[_SOURCE_SEGMENTS:]
    segments = path[-_SEARCHED_SEGMENTS:]
    return "/".join(segment for segment in segments if not _HASH_OR_NUMBER.fullmatch(segment))


def _other_spellings(text: str) -> list[str]:
    """Parts of camelCase words, flags as one word, and umlauts spelled out.

    This runs for every turn that is indexed, so each step starts from a fast scan.
    """
    found = []
    shape = text.encode("ascii", "replace").translate(_TO_SHAPE)
    for hump in _HUMP.finditer(shape):
        middle, end = hump.span()
        start = shape.rfind(b" ", 0, middle) + 1
        if end - start < _LONGEST_IDENTIFIER:
            found.append(_spaced_parts(text[start:end]))
    if "-" in text:
        found += map(tokenizing.flag_word, _FLAG.findall(text))
    if not text.isascii() and any(umlaut in text for umlaut in "äöüÄÖÜ"):
        spelled = ((word, tokenizing.without_umlauts(word)) for word in re.findall(r"\w+", text))
        found += [plain for word, plain in spelled if len(plain) > len(word)]
    return found


@functools.lru_cache(maxsize=8192)
def _spaced_parts(word: str) -> str:
    return " ".join(tokenizing.identifier_parts(word))
