"""Editing TOML so that comments stay where they are, and checking what each edit came to."""

import contextlib
import copy
import functools
import operator
import re
import tomllib
from collections.abc import Callable
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, InlineTable

from gardener_mcp.clients.jsonc import Keys


class TomlDocument:
    """A TOML file with its exact text. Raises ValueError for text that does not parse.

    tomlkit takes the comments above a table for the end of the table before it, and would move or
    delete them. So whole tables come and go as text, and tomlkit edits values and odd layouts.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.data: dict[str, Any] = tomllib.loads(text)
        self._is_crlf = "\r\n" in text and text.count("\r\n") == text.count("\n")

    def set(self, keys: Keys, value: object) -> None:
        """Replace a value, or add it to its parent, which must exist."""
        wanted = copy.deepcopy(self.data)
        _assign(_parent(wanted, keys), keys[-1], value)
        self._edit(wanted, keys, value, _with_table, _with_value)

    def remove(self, keys: Keys) -> None:
        wanted = copy.deepcopy(self.data)
        del _parent(wanted, keys)[keys[-1]]
        self._edit(wanted, keys, None, _without_table, _with_value)

    def add_line(self, line: str) -> None:
        """Put a top-level setting first, though below a `#:schema` directive."""
        directive = re.match(r"#:.*\n", self.text)
        start = directive.end() if directive else 0
        self._load(
            self.text[:start] + line + ("\r\n" if self._is_crlf else "\n") + self.text[start:]
        )

    def remove_line(self, line: str) -> None:
        self._load(re.sub(rf"^{re.escape(line)}(\r?\n|\Z)", "", self.text, count=1, flags=re.M))

    def _load(self, text: str) -> None:
        self.text, self.data = text, tomllib.loads(text)

    def _edit(
        self, wanted: dict[str, Any], keys: Keys, value: object, *ways: Callable[..., str]
    ) -> None:
        """Try each way of editing, and keep the first whose text parses to `wanted`."""
        text = self.text.replace("\r\n", "\n") if self._is_crlf else self.text
        for way in ways:
            with contextlib.suppress(ValueError, TOMLKitError):
                edited = way(text, keys, value)
                edited = edited.replace("\n", "\r\n") if self._is_crlf else edited
                if _meaning(tomllib.loads(edited)) == _meaning(wanted):
                    self._load(edited)
                    return
        raise ValueError(f"the layout of {keys[0]} cannot be edited safely")


def _meaning(data: Any) -> Any:
    """The data without empty tables and lists, as one that its items implied goes with the last."""
    if not isinstance(data, dict):
        return data
    meanings = {key: _meaning(value) for key, value in data.items()}
    return {key: value for key, value in meanings.items() if value not in ({}, [])}


def _parent(root: Any, keys: Keys) -> Any:
    return functools.reduce(operator.getitem, keys[:-1], root)


def _assign(parent: Any, key: str | int, value: object) -> None:
    if isinstance(parent, list) and key == len(parent):
        parent.append(value)
    else:
        parent[key] = value


def _with_table(text: str, keys: Keys, value: object) -> str:
    """The text with a new table, or a further one of a list of tables, at its end."""
    is_table = isinstance(value[0] if value and isinstance(value, list) else value, dict)
    if not is_table:
        raise ValueError("not a table")
    nested: Any = value
    for key in reversed(keys):
        nested = [nested] if isinstance(key, int) else {key: nested}
    if text:
        text += "\n" if text.endswith("\n") else "\n\n"
    return text + tomlkit.dumps(nested)


def _without_table(text: str, keys: Keys, _: object) -> str:
    """The text without a table and its subtables. Comments stay."""
    last_indexes: dict[Keys, int] = {}
    kept: list[str] = []
    is_inside = False
    gap: list[str] = []
    for line in re.findall(r".*\n|.+", text):
        if not line.strip() or line.lstrip().startswith("#"):
            gap.append(line)
            continue
        if table := _table_opened_by(line, last_indexes):
            is_inside = table[: len(keys)] == keys
        if not is_inside:
            kept += [*gap, line]
        elif "".join(gap).strip():
            kept += gap
        gap = []
    return "".join(kept + gap)


def _table_opened_by(line: str, last_indexes: dict[Keys, int]) -> Keys:
    """The keys of the table whose header this line is, if any. It counts those in lists."""
    try:
        header: Any = tomllib.loads(line) if line.lstrip().startswith("[") else {}
    except ValueError:  # A line within a value.
        return ()
    keys: Keys = ()
    while header and isinstance(header, dict):
        [(name, header)] = header.items()
        keys = (*keys, name)
        if isinstance(header, list):
            last_indexes[keys] = last_indexes.get(keys, -1) + 1
        if keys in last_indexes:
            keys = (*keys, last_indexes[keys])
    return keys


def _with_value(text: str, keys: Keys, value: object) -> str:
    """The text with a value set by tomlkit, or deleted if it is None."""
    document = tomlkit.parse(text)
    parent = _parent(document, keys)
    if value is None:
        del parent[keys[-1]]
    else:
        is_inline = isinstance(parent, InlineTable | Array)
        _assign(parent, keys[-1], _inline(value) if is_inline else value)
    return tomlkit.dumps(document)


def _inline(value: object) -> object:
    if isinstance(value, list):
        items = tomlkit.array()
        items.extend(map(_inline, value))
        return items
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(item) for key, item in value.items()})
    return table
