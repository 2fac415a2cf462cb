"""Looking around a client's folder for conversations that its preset's patterns do not reach."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gardener_mcp.base.paths import is_inside
from gardener_mcp.base.user_folders import xdg_config
from gardener_mcp.policy.never_index import is_forbidden_folder
from gardener_mcp.policy.read_access import ReadPolicy
from gardener_mcp.sources import presets
from gardener_mcp.sources.globs import GlobSearch, split_glob
from gardener_mcp.sources.transcripts.strays import SIDES, speakers_in
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import transcript_files
from gardener_mcp.store.tables.sources import Definition

RECENT_SECONDS = 7 * 86_400
_MOST_SECONDS = 0.5
_MOST_FILES = 100
_BYTES_LOOKED_AT = 65_536
_FOLDERS_OF_TALK = re.compile(r"session|chat|conversation|transcript|thread|project|brain", re.I)
# What clients keep beside their transcripts, though it may quote them.
_SIDE_FILES = re.compile(
    r"subagents?|agent-(?!transcripts).*|tool-.*|memory|checkpoint.*|logs?\.json|context.*\.jsonl"
    r"|worktree|snapshot|files|research|mcps"
)
_OPAQUE_SUFFIXES = (".gz", ".zst", ".br", ".xz", ".pb", ".msgpack", ".cbor", ".bin")
_SESSION_ID = re.compile(r"(?<![0-9a-z])[0-9a-f]{8}(?=-[0-9a-f]{4}-|\.)")


class Sighting(NamedTuple):
    """What lies outside a preset's reach."""

    missed: list[str]
    """Recent files that seem to hold a conversation of which no other file is read."""
    lost_folder: str | None
    """The folder of the transcripts, if it is gone although the client's own is there."""


def scout(store: Store, source: Definition, policy: ReadPolicy) -> Sighting:
    """Walk the folders in which a preset's client may keep conversations."""
    options = source.options
    root, main_folder = options["root"], split_glob(options["path"][0])[0]
    if not os.path.isdir(root):
        return Sighting([], None)
    is_lost = not os.path.exists(main_folder) and bool(
        transcript_files.latest_path(store, source.id, under=main_folder)
    )
    unread = _unread(options, set(transcript_files.known(store, source.id)))
    missed = [path for path in unread if not policy.refusal(path) and _holds_talk(path)]
    return Sighting(sorted(missed), main_folder if is_lost else None)


def _unread(options: Mapping[str, Any], known: set[str]) -> list[str]:
    """The recent files that no pattern matches, and that belong to no session that is read."""
    root = options["root"]
    bases = {split_glob(pattern)[0] for pattern in options["path"]}
    folders = [
        entry.path
        for entry in _entries(root)
        if _FOLDERS_OF_TALK.search(entry.name)
        or any(is_inside(base, entry.path) for base in bases if os.path.isdir(base))
    ]
    deadline = time.monotonic() + _MOST_SECONDS
    recent = [path for folder in folders for path in _recent_files(folder, known, deadline)]
    if not recent:
        return []
    search = GlobSearch()
    for pattern in options["path"]:
        search.add(pattern)
    sessions = {mark for path in search.files for mark in _session_marks(path, root)}
    strangers = [path for path in recent if sessions.isdisjoint(_session_marks(path, root))]
    return strangers[:_MOST_FILES]


def _session_marks(path: str, root: str) -> list[str]:
    """What the files of one session share: a name before its suffixes, or an id in the path."""
    folder, name = os.path.split(path)
    stem = os.path.join(folder, name.partition(".")[0])
    return [stem, *_SESSION_ID.findall(path.removeprefix(root))]


def _recent_files(folder: str, known: set[str], deadline: float) -> Iterator[str]:
    oldest = time.time() - RECENT_SECONDS
    for entry in _entries(folder) if time.monotonic() < deadline else ():
        if entry.path in known or _SIDE_FILES.fullmatch(entry.name):
            continue
        try:
            if entry.is_dir(follow_symlinks=False) and not is_forbidden_folder(entry.name):
                yield from _recent_files(entry.path, known, deadline)
            elif entry.is_file() and entry.stat().st_mtime > oldest:
                yield entry.path
        except OSError:
            continue  # It has gone since it was listed.


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _holds_talk(path: str) -> bool:
    """Whether a file is JSON in which both sides speak, or is packed and named like a session."""
    name = os.path.basename(path).lower()
    if name.endswith(_OPAQUE_SUFFIXES):
        return ".json" in name or _SESSION_ID.search(name) is not None
    try:
        with open(path, "rb") as file:
            opening = file.read(_BYTES_LOOKED_AT)
    except OSError:
        return False
    return opening.lstrip().startswith((b"{", b"[")) and len(speakers_in(opening)) == len(SIDES)


def new_home(store: Store, source: Definition) -> str | None:
    """Where a client's folder seems to be now that it is not where the source has it."""
    root = source.options["root"]
    if os.path.isdir(named := presets.preset(source.options["preset"]).root) and named != root:
        return named
    transcript = transcript_files.latest_path(store, source.id, under=root)
    if transcript is None:
        return None
    for parent in (os.path.dirname(root), str(xdg_config())):
        for entry in _entries(parent):
            if os.path.isfile(entry.path + transcript.removeprefix(root)):
                return entry.path
    return None
