"""Editing JSON with comments and trailing commas, changing no text outside the edited value."""

import json
import re
from typing import Any, NamedTuple

Keys = tuple[str | int, ...]

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.S)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_GAP = re.compile(r"[\s,:]*")
_COMMA = re.compile(r"\s*,")
_INDENT = re.compile(r"[ \t]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonDocument:
    """A JSON object with its exact text. Raises ValueError for text that does not parse."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        is_empty = not text.startswith("{") and not _blanked(_COMMENT, text).strip()
        if is_empty:
            opening = self._newline if text and not text.endswith("\n") else ""
            text += opening + "{}" + self._newline
        self._load(text)
        indented = re.search(r'^([ \t]+)"', self._bare, re.M)
        self._step = indented[1] if indented else "  "

    def set(self, keys: Keys, value: object) -> None:
        """Replace a value, or add it at the end of its parent, which must exist."""
        opening = self._find(keys[:-1]).value_start
        items, closing = self._items(opening)
        if any(item.key == keys[-1] for item in items):
            old = self._find(keys)
            rendered = self._rendered(value, self._indent_at(old.start))
            self._splice((old.value_start, old.end, rendered))
            return
        label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
        if items and "\n" not in self.text[opening:closing]:
            added = f", {label}{json.dumps(value, ensure_ascii=False)}"
            self._splice((items[-1].end, items[-1].end, added))
        else:
            self._add_line(opening, closing, items[-1] if items else None, label, value)

    def remove(self, keys: Keys) -> None:
        """Remove a value with its comma, and its line if nothing else stands on that."""
        opening, item = self._find(keys[:-1]).value_start, self._find(keys)
        items, closing = self._items(opening)
        edits, after = [], item.end
        if comma := _COMMA.match(self._bare, item.end):
            edits.append((comma.end() - 1, comma.end(), ""))
            if self.text[item.end] == ",":
                after += 1
        elif len(items) > 1:
            earlier_comma = self._bare.index(",", items[-2].end)
            edits.append((earlier_comma, earlier_comma + 1, ""))
        before = self.text[: item.start].rstrip(" \t")
        if self.text[after:].lstrip(" \t")[0] in "\r\n":
            before = before.removesuffix("\n").removesuffix("\r")
        rest = self.text[opening + 1 : item.start] + self.text[after:closing]
        if rest.strip():
            self._splice((len(before), item.end, ""), *edits)
        else:
            self._splice((opening + 1, closing, ""))

    def _add_line(
        self, opening: int, closing: int, last: _Item | None, label: str, value: object
    ) -> None:
        """Add an item on a line of its own, indented like the one before it."""
        outer = self._indent_at(opening)
        has_own_line = last and "\n" in self.text[opening : last.start]
        indent = self._indent_at(last.start) if last and has_own_line else outer + self._step
        added = self._newline + indent + label + self._rendered(value, indent)
        edits = []
        if last and _COMMA.match(self._bare, last.end):
            added += ","
        elif last:
            edits.append((last.end, last.end, ","))
        before = self.text[:closing].rstrip(" \t")
        if before.endswith("\n"):
            before = before[:-1].removesuffix("\r")
        elif not last:
            added += self._newline + outer
        self._splice(*edits, (len(before), len(before), added))

    def _load(self, text: str) -> None:
        """Parse the text.

        `_bare` lacks the comments and `_strict` the trailing commas too, at the same offsets.
        """
        self.text = self._bare = self._strict = text
        try:
            self.data: dict[str, Any] = json.loads(text)
        except ValueError:
            self._bare = _blanked(_COMMENT, text)
            self._strict = _blanked(_TRAILING_COMMA, self._bare)
            self.data = json.loads(self._strict)
        if not isinstance(self.data, dict):
            raise ValueError("it does not hold an object")

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        """Replace each (start, end) span of the text with its new text."""
        text = self.text
        for start, end, new in reversed(sorted(edits, key=lambda edit: edit[0])):
            text = text[:start] + new + text[end:]
        self._load(text)

    def _find(self, keys: Keys) -> _Item:
        root = self._strict.index("{")
        found = _Item("", root, root, len(self.text))
        for key in keys:  # Of equal keys the last one counts, as in every client.
            found = {item.key: item for item in self._items(found.value_start)[0]}[key]
        return found

    def _items(self, opening: int) -> tuple[list[_Item], int]:
        """What the object or array that opens here holds, and where it closes."""
        items: list[_Item] = []
        position = opening + 1
        while self._strict[start := self._skip_gap(position)] not in "}]":
            key, position = len(items), start
            if self._strict[opening] == "{":
                key, position = _DECODER.raw_decode(self._strict, start)
            value_start = self._skip_gap(position)
            position = _DECODER.raw_decode(self._strict, value_start)[1]
            items.append(_Item(key, start, value_start, position))
        return items, start

    def _skip_gap(self, position: int) -> int:
        gap = _GAP.match(self._strict, position)
        return gap.end() if gap else position

    def _indent_at(self, position: int) -> str:
        indent = _INDENT.match(self.text, self.text.rfind("\n", 0, position) + 1)
        return indent[0] if indent else ""

    def _rendered(self, value: object, indent: str) -> str:
        text = json.dumps(value, indent=self._step, ensure_ascii=False)
        return text.replace("\n", self._newline + indent)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of what the pattern finds outside strings."""
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
