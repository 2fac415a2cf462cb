"""Reading a folder of Markdown: our own export, or anyone's notes."""

import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gardener_mcp.base import limits
from gardener_mcp.base.clock import epoch_stamp
from gardener_mcp.base.decoding import decode_text
from gardener_mcp.base.front_matter import split_front_matter
from gardener_mcp.context import Context
from gardener_mcp.describe import is_in_conversation, is_turn
from gardener_mcp.errors import InvalidInputError, RefusedError, SourceError
from gardener_mcp.extract.formats import looks_like_text
from gardener_mcp.files import names
from gardener_mcp.models import OBSERVED_PREFIX, WRITTEN_TYPES, Attachment, Entry
from gardener_mcp.policy.never_index import is_forbidden_folder
from gardener_mcp.transfer import json_lines, markdown_layout, records
from gardener_mcp.transfer.admission import stamp_or
from gardener_mcp.transfer.folders import chunks_within, require_within
from gardener_mcp.transfer.records import Item, Record, Skip

SUFFIXES = (".md", ".markdown")
_MOST_BYTES = 4 * (limits.CONTENT_CHARS + limits.META_CHARS)
# What editors keep for themselves, such as deleted notes.
_EDITORS_FOLDERS = (".trash", ".obsidian", ".history")


class MarkdownFolder:
    def __init__(self, context: Context, path: Path) -> None:
        self._context, self._policy = context, context.read_policy()
        self._folder = path if path.is_dir() else path.parent
        self._unreadable: list[Skip] = []
        self.is_export = (path / markdown_layout.REST).is_file()
        self.files = list(self._list()) if path.is_dir() else [path]

    def items(self) -> Iterator[Item]:
        """The folder's items, with each forgotten turn or action put back in its place."""
        waiting: dict[tuple[str, bool], list[Record]] = {}
        for item in self._items():
            if isinstance(item, Record) and is_in_conversation(item.entry):
                session = str(item.entry.meta.get("session"))
                earlier = waiting.setdefault((session, is_turn(item.entry)), [])
                if item.forgotten:
                    earlier.append(item)
                    continue
                if not is_turn(item.entry):  # All turns come first, as actions refer to them.
                    yield from waiting.pop((session, True), [])
                while earlier and _place(earlier[0].entry) < _place(item.entry):
                    yield earlier.pop(0)
            yield item
        yield from itertools.chain.from_iterable(waiting.values())

    def _items(self) -> Iterator[Item]:
        if self.is_export:
            rest = self._folder / markdown_layout.REST
            yield from json_lines.read(require_within(self._folder, rest), self._read_bytes)
        yield from self._unreadable
        for path in self.files:
            where = names.readable(path.relative_to(self._folder).as_posix())
            try:
                yield self._record(path, where)
            except (InvalidInputError, RefusedError, SourceError) as error:
                yield Skip(where, str(error))
            except OSError as error:
                yield Skip(where, f"It cannot be read ({error.strerror}).")

    def _list(self) -> Iterator[Path]:
        def note(error: OSError) -> None:
            where = names.readable(str(error.filename))
            self._unreadable.append(Skip(where, f"It cannot be read ({error.strerror})."))

        for folder, folders, files in os.walk(self._folder, onerror=note):
            ours = (markdown_layout.FILES,) if markdown_layout.REST in files else ()
            folders[:] = sorted(
                name
                for name in folders
                if not is_forbidden_folder(name) and name not in (*_EDITORS_FOLDERS, *ours)
            )
            for name in sorted(files):
                if name.lower().endswith(SUFFIXES) and not name.startswith("._"):
                    yield Path(folder, name)

    def _read(self, path: Path) -> bytes:
        self._policy.require(path)
        if require_within(self._folder, path).stat().st_size > _MOST_BYTES:
            raise SourceError("It is too large for an entry. Split it, or absorb it as a file.")
        return path.read_bytes()

    def _read_bytes(self, attachment: Attachment) -> Iterator[bytes]:
        path = self._folder / markdown_layout.attachment_path(attachment)
        if refusal := self._policy.refusal(path):
            raise SourceError(refusal)
        return chunks_within(self._folder, path)

    def _record(self, path: Path, where: str) -> Record:
        data = self._read(path)
        fields = markdown_layout.exact_fields(decode_text(data, keep_line_ends=True))
        if fields is None:
            if not looks_like_text(data):
                raise SourceError("It is not text.")
            text = decode_text(data)
            fields = markdown_layout.exact_fields(text) or markdown_layout.rewritten_fields(text)
            if fields is None:
                return Record(self._note(path, text), where=where, is_ours=False)
        records.require_known_version(fields[markdown_layout.MARK], where)
        history = self._history(str(fields.get("name")))
        return records.record_from_json(fields | {"history": history}, where, self._read_bytes)

    def _history(self, name: str) -> Any:
        path = self._folder / markdown_layout.history_path(name)
        if not path.exists():
            return []
        self._policy.require(path)
        try:
            return json.loads(require_within(self._folder, path).read_bytes())
        except (ValueError, RecursionError):
            raise SourceError(f"Its history is no JSON. Mend or remove {path}.") from None

    def _note(self, path: Path, text: str) -> Entry:
        """An entry from anyone's note. Known front matter fills fields; the rest is meta."""
        meta, body = split_front_matter(text)
        name = names.entry_name(path.relative_to(self._folder).with_suffix("").as_posix())
        if isinstance(meta.get("name"), str) and meta["name"].strip():
            name = " ".join(meta.pop("name").split())
        if name.lower().startswith(OBSERVED_PREFIX):
            name = f"imported/{name}"
        if len(name) > limits.NAME_CHARS:
            name = names.with_file_digest(name[: limits.NAME_CHARS - 9], name)
        is_typed = str(meta.get("type")).lower() in WRITTEN_TYPES
        is_flag = str(meta.get("pinned")).lower() in ("true", "false")
        modified = epoch_stamp(min(max(path.stat().st_mtime, 0), 2**32))
        created = stamp_or(self._context, meta.get("created") or meta.get("date"), modified)
        return Entry(
            name=name,
            type=meta.pop("type") if is_typed else "knowledge",
            content=body,
            tags=_take_tags(meta),
            pinned=is_flag and meta.pop("pinned").lower() == "true",
            meta=meta | {"source_ref": {"path": names.readable(str(path))}},
            created=min(created, modified),
            updated=modified,
        )


def _place(turn: Entry) -> tuple[str, int]:
    ref = turn.meta.get("source_ref")
    line = ref.get("line") if isinstance(ref, dict) else None
    return str(turn.created), line if isinstance(line, int) else 0


def _take_tags(meta: dict[str, Any]) -> list[str]:
    """Take the tags out of front matter. What cannot be tags stays there."""
    given = meta.get("tags", [])
    items = given.replace(" #", ",").split(",") if isinstance(given, str) else given
    fits = [item for item in items if isinstance(item, str) and len(item) <= limits.TAG_CHARS]
    if isinstance(items, list) and len(items) == len(fits) <= limits.TAGS:
        meta.pop("tags", None)
    return [item.strip().lstrip("#") for item in fits[: limits.TAGS]]
