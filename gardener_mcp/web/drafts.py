"""An entry as the editor's fields hold it, and back, so that what was not edited stays exact."""

import re
from typing import Any, Self

from pydantic import NonNegativeInt

from gardener_mcp.describe import compact_json
from gardener_mcp.models import MEMORY_TYPES, Entry
from gardener_mcp.policy.checks import check_tags
from gardener_mcp.projects import label
from gardener_mcp.web.alignment import line_up
from gardener_mcp.web.forms import Form

_EDITED_FIELDS = ("title", "text", "tags", "pinned")
_FIELDS_OF_SOME_FORMS = ("type", "project")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Draft(Form):
    """The editor's fields."""

    revision: NonNegativeInt = 0
    """The revision that the fields were filled from; 0 for a new entry."""
    type: str = "memory"
    name: str = ""
    """A new memo or lesson gets its name by itself, and takes this as its title."""
    title: str = ""
    text: str = ""
    tags: str = ""
    project: str = ""
    pinned: bool = False
    restore: bool = False
    """Whether the user knows that the entry is in the trash, and wants it back."""

    @classmethod
    def of(cls, entry: Entry) -> Self:
        """The fields as a browser sends them if nothing is edited."""
        title = entry.meta.get("title") if entry.type in MEMORY_TYPES else None
        needs_json = any("," in tag or tag.startswith("[") for tag in entry.tags)
        return cls(
            revision=entry.revision,
            type=entry.type,
            name=entry.name,
            title=" ".join(title.split()) if isinstance(title, str) else "",
            text=_as_in_a_browser(entry.content),
            tags=compact_json(entry.tags) if needs_json else ", ".join(entry.tags),
            project=label(entry.project) if entry.project else "",
            pinned=entry.pinned,
        )

    def edits_since(self, other: Self) -> dict[str, Any]:
        """The fields that differ from another draft's, with their values here."""
        mine, theirs = self._tidied(), other._tidied()
        sent = [key for key in _FIELDS_OF_SOME_FORMS if key in self.model_fields_set]
        keys = [key for key in (*_EDITED_FIELDS, *sent) if mine[key] != theirs[key]]
        return {key: getattr(self, key) for key in keys}

    def _tidied(self) -> dict[str, Any]:
        """The fields as they would be stored, so that `a,b` does not differ from `a, b`."""
        return dict(self) | {"title": self.title.split(), "tags": check_tags(self.tags)}


def as_stored(typed: str, stored: str) -> str:
    """An edited text with what the browser changed unasked put back, such as CRLF line ends."""
    if _as_in_a_browser(stored) == stored:
        return typed
    originals = _LINE.findall(stored)
    line_end = "\r\n" if stored.count("\r\n") * 2 > stored.count("\n") else "\n"
    lines, position = [], 0
    for stretch in line_up([_as_in_a_browser(line) for line in originals], _LINE.findall(typed)):
        start, position = position, position + len(stretch.before)
        if stretch.is_same:
            lines += originals[start:position]
        else:
            lines += [line.replace("\n", line_end) for line in stretch.after]
    return "".join(lines)


def _as_in_a_browser(text: str) -> str:
    """A text after HTML's parser, which knows one line end and no NUL."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")
