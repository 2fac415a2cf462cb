"""Telling the owner of the kept files that a purge leaves behind.

A purge from another device has nobody to tell, and may leave no name in the store. So only the
folder and the file's signature are noted, by which `status` finds it for as long as it is there.
"""

import contextlib
import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from gardener_mcp.base.paths import signature_at
from gardener_mcp.context import Context
from gardener_mcp.files.kept import standing
from gardener_mcp.files.originals import shown_path
from gardener_mcp.store.tables import kept_files, tombstones

_LEFT_BEHIND = "files_left_by_purges"


def paths(context: Context, names: Collection[str]) -> list[Path]:
    """The kept files of these entries."""
    records = kept_files.listing(context.store.user)
    return [standing.path_of(context, record) for record in records if record.name in names]


def warnings(context: Context, names: Collection[str]) -> list[str]:
    """For the plan of a purge."""
    return [
        f"Not erased: the file {shown_path(path)}, which is no longer kept. Delete it yourself."
        for path in paths(context, names)
    ]


def note_left_behind(context: Context, names: Collection[str]) -> None:
    """Before these entries are erased for a purge from another device."""
    if leaving := paths(context, names):
        marks = [(str(path.parent), signature_at(path)) for path in (*_left(context), *leaving)]
        context.store.user.set_property(_LEFT_BEHIND, json.dumps(marks))


def keep_unread(context: Context, names: Collection[str]) -> None:
    """Before these entries are erased: bar the garden from reading their files back in."""
    from gardener_mcp.files.observing import note_name

    for record in kept_files.listing(context.store.user):
        if record.name in names and not (record.in_output or os.path.isabs(record.path)):
            note = note_name(context, context.places.home / record.path)
            tombstones.add(context.store, [tombstones.of_name(note)])


def problems(context: Context) -> list[str]:
    """For `status`."""
    return [
        f"{shown_path(path)} was kept for an entry that another device has purged, and still holds "
        "its text. Delete the file, or move it to another folder."
        for path in _left(context)
    ]


def _left(context: Context) -> Iterator[Path]:
    for folder, signature in json.loads(context.store.user.get_property(_LEFT_BEHIND) or "[]"):
        with contextlib.suppress(OSError):
            files = (Path(folder, name) for name in os.listdir(folder))
            yield from (path for path in files if signature and signature_at(path) == signature)
