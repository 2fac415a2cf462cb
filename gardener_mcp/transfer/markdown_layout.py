"""The export as Markdown: which file holds what, and how an entry is written as one."""

import hashlib
import itertools
import json
import re
import unicodedata
from typing import Any

from gardener_mcp.base.front_matter import split_front_matter
from gardener_mcp.describe import is_in_conversation
from gardener_mcp.files.names import safe_filename
from gardener_mcp.models import Attachment, Entry
from gardener_mcp.policy.never_index import is_forbidden_file
from gardener_mcp.transfer.records import FORMAT_VERSION, entry_to_json

MARK = "gardener"
"""The front matter field that holds the format's version."""
REST = ".gardener-export.jsonl"
"""The trash and the tombstones, as JSON Lines."""
FILES = "_files"
_SEGMENT_BYTES = 80
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_OUR_BLOCK = re.compile(rf"---\n({MARK}: \d+\n(?:\w+: .*\n)*)---\n")


class FileNames:
    """Paths that are valid everywhere, and distinct also where case and accents do not count."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._turns: dict[str, int] = {}

    def claim(self, entry: Entry) -> str:
        folders, stem = self._wish(entry)
        numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        paths = ("/".join([*folders, f"{stem}{number}.md"]) for number in numbers)
        path = next(path for path in paths if _folded(path) not in self._taken)
        self._taken.add(_folded(path))
        return path

    def _wish(self, entry: Entry) -> tuple[list[str], str]:
        if is_in_conversation(entry):
            # Numbered, since the order of the files is the order of the conversation.
            folders = ["observed", _folder(str(entry.source)), _folder(entry.meta["session"])]
            key = _folded("/".join(folders))
            self._turns[key] = self._turns.get(key, 0) + 1
            return folders, f"{self._turns[key]:07}"
        *parents, stem = entry.name.split("/", 2 if entry.type == "observed" else 1)
        return [_folder(parent) for parent in parents], _segment(stem.removesuffix(".md"))


def attachment_path(attachment: Attachment) -> str:
    stem, dot, suffix = attachment.filename.rpartition(".")
    name = _segment(stem) + safe_filename(f"_{dot}{suffix[:16]}")[1:] if stem else _segment(suffix)
    return f"{FILES}/{attachment.sha256[:16]}/{name}{'_' if is_forbidden_file(name) else ''}"


def history_path(name: str) -> str:
    return f".history/{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:32]}.json"


def to_markdown(entry: Entry) -> bytes:
    """An entry as a file. Each field is JSON on one line, which is YAML and reads back exactly."""
    fields = {MARK: FORMAT_VERSION} | entry_to_json(entry)
    lines = (
        f"{key}: {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in fields.items()
        if value and key != "content"
    )
    block = _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", "".join(lines))
    return f"---\n{block}---\n{entry.content}".encode()


def exact_fields(text: str) -> dict[str, Any] | None:
    """The fields and content of a file whose front matter is as `to_markdown` wrote it."""
    if block := _OUR_BLOCK.match(text):
        pairs = (line.partition(": ") for line in block[1].split("\n")[:-1])
        try:
            fields = {key: json.loads(value) for key, _, value in pairs}
        except (ValueError, RecursionError):
            return None
        return fields | {"content": text[block.end() :]} if "name" in fields else None
    return None


def rewritten_fields(text: str) -> dict[str, Any] | None:
    """As `exact_fields`, after an editor has put the front matter into its own style of YAML."""
    fields, body = split_front_matter(text)
    if not str(fields.get(MARK)).isdecimal() or "name" not in fields:
        return None
    import yaml

    try:
        typed = next(yaml.safe_load_all(text[: len(text) - len(body)]))
        typed = json.loads(json.dumps(typed, default=lambda moment: moment.isoformat()))
    except (yaml.YAMLError, ValueError, TypeError, AttributeError):
        return None
    return {**typed, "name": fields["name"], "content": body}


def _folder(wish: str) -> str:
    """A folder's name. It has no dots, so that it cannot be the name of a file."""
    name = _segment(wish.replace(".", "_"))
    return f"{name}_" if _folded(name) == FILES else name


def _segment(wish: str) -> str:
    """A name that is short, visible, valid everywhere, and not passed over by an import."""
    short = unicodedata.normalize("NFC", wish).encode()[:_SEGMENT_BYTES].decode(errors="ignore")
    name = re.sub(r"^[.\s]", "_", safe_filename(short))
    if is_forbidden_file(name) or is_forbidden_file(f"{name}.md"):
        return f"_{name}_"  # An import would pass over it.
    return name


def _folded(path: str) -> str:
    return unicodedata.normalize("NFKC", path.upper().casefold())
