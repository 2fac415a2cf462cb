"""The open tasks as a Markdown checklist in `.output/`."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from gardener_mcp.context import Context
from gardener_mcp.entries.task_rules import is_finished
from gardener_mcp.files.kept.tending import LOCK
from gardener_mcp.files.materialize import output_folder
from gardener_mcp.files.names import numbered
from gardener_mcp.files.output import digest_of, explaining_failure, write_draft, write_output
from gardener_mcp.files.report import Written
from gardener_mcp.files.swapping import Swap
from gardener_mcp.models import Entry

_FILENAME = "tasks.md"
_LAST_DIGEST = "tasks_file_sha256"
_WAIT_SECONDS = 120


def materialize_tasks(context: Context, tasks: Sequence[Entry]) -> Written:
    """Write the open ones as a checklist. It replaces the last one, unless that was edited."""
    lines = [_checklist_item(task) for task in tasks if not is_finished(task)]
    data = "\n".join(["# Tasks", "", *(lines or ["No open tasks."]), ""]).encode()
    database, folder = context.store.user, output_folder(context)
    digest = hashlib.sha256(data).hexdigest()
    with context.store.lock(LOCK).holding(_WAIT_SECONDS):
        last_digest = database.get_property(_LAST_DIGEST)
        if last_digest and last_digest != digest:
            with explaining_failure(folder, _FILENAME):
                _replace_last(context, folder, last_digest, data)
        # This finds the replaced file by its bytes, or else writes a new one.
        path = write_output(folder, _FILENAME, [data])
        database.set_property(_LAST_DIGEST, digest)
    return path


def _replace_last(context: Context, folder: Path, last_digest: str, data: bytes) -> None:
    """Put `data` in the place of the checklist that is still as it was written, if there is one."""
    for name in numbered(_FILENAME):
        swap = Swap(folder / name, context.places.data_dir)
        swap.tidy((last_digest,))
        if not os.path.lexists(swap.path):
            return
        if swap.path.is_file() and digest_of(swap.path) == last_digest:
            write_draft(swap.draft, [data])
            swap.replace((last_digest,))
            return


def _checklist_item(task: Entry) -> str:
    meta = task.meta
    details = []
    if meta.get("status") not in (None, "", "open"):
        details.append(str(meta["status"]))
    if meta.get("priority") not in (None, "normal"):
        details.append(f"{meta['priority']} priority")
    if meta.get("due"):
        details.append(f"due {meta['due']}")
    if meta.get("blocked_by"):
        details.append(f"blocked by {', '.join(meta['blocked_by'])}")
    summary = task.content.strip().partition("\n")[0].strip()
    line = f"{task.name}: {summary}" if summary else task.name
    if details:
        line += f" ({', '.join(details)})"
    # A task's words must not turn into a link, an image or HTML in a Markdown viewer.
    return "- [ ] " + re.sub(r"[\\\[\]<]", r"\\\g<0>", " ".join(line.split()))
