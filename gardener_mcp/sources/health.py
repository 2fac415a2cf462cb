"""The one judgement of a source: what keeps its text out of the index, and the next step.

`status`, `doctor`, the viewer and the line in a reply all show what `troubles_of` returns.
"""

import os
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property

from gardener_mcp.base.clock import epoch_stamp
from gardener_mcp.base.paths import shorten
from gardener_mcp.context import Context
from gardener_mcp.describe import count, minute
from gardener_mcp.errors import ConfigError
from gardener_mcp.exclusions.decision import Exclusions
from gardener_mcp.models import Trouble
from gardener_mcp.policy.read_access import read_policy
from gardener_mcp.sources import backlog, liveness
from gardener_mcp.sources.backlog import Backlog
from gardener_mcp.sources.sweep import storable
from gardener_mcp.store.db import snapshot
from gardener_mcp.store.db.failures import is_disk_full
from gardener_mcp.store.tables import sources as table
from gardener_mcp.store.tables import transcript_files
from gardener_mcp.store.tables.sources import Definition

_LACKS = {
    "all": "no turns",
    "latest": "no turns from the latest lines",
    "most": "more broken lines than turns",
    "user": "none of the user's words",
    "assistant": "none of the agent's words",
}
_UPGRADE = "Upgrade gardener-mcp, or report this if it is the latest release."

LookForChanges = Callable[[Definition, float, backlog.IsWanted], Backlog]


class Examination:
    """Judges sources. What bears on all of them is looked up once, and only if it is needed.

    A reply must be quick, so it brings its own way to `look`, and goes by the last scouting.
    """

    def __init__(self, context: Context, look: LookForChanges | None = None) -> None:
        self._context = context
        self._store = context.store
        self._is_thorough = look is None
        self._look = look or backlog.changed_after

    def troubles_of(self, source: Definition, *, is_waiting: bool) -> tuple[Trouble, ...]:
        """A source's troubles, faults first. It is healthy if there are none."""
        state = table.state(self._store, source.id)
        if halt := self._halt(source, is_waiting):
            found = [halt]
        else:
            gone = [root for root in state.roots if not os.path.isdir(root)]
            found = [
                *self._unreachable(source, gone),
                *self._errors(source, state, gone),
                *self._misread(source),
                *self._out_of_reach(source, state),
                *self._delay(source, state),
            ]
        if state.cloud_alerts:
            text = f"It holds {count(state.cloud_alerts, 'secret')} in a cloud folder."
            remedy = "Replace them: they are masked here, but have left this machine."
            found.append(
                Trouble("cloud_secrets", "note", "secrets in a cloud folder", text, remedy)
            )
        return tuple(sorted(found, key=lambda trouble: trouble.level != "fault"))

    def _halt(self, source: Definition, is_waiting: bool) -> Trouble | None:
        """Why the source is not read at all."""
        if self._is_backup:
            return Trouble("backup", "note", "backup", *snapshot.notice(self._store.data_dir))
        needs_config = source.kind == "agent_transcripts" or source.confined
        if needs_config and (error := self._config_error):
            text = "Nothing new is read while the config is broken."
            remedy = f"Mend {shorten(self._context.places.config)}."
            return Trouble("broken_config", "fault", "broken config", text, remedy, (error,))
        if is_waiting:
            text = "It lies outside `read_roots`, so it is waiting for the owner's approval."
            remedy = f"Review it with {_command('approve', source)}."
            return Trouble("waiting", "note", "needs approval", text, remedy)
        return None

    @cached_property
    def _is_backup(self) -> bool:
        return snapshot.is_snapshot(self._store.data_dir)

    @cached_property
    def _config_error(self) -> str | None:
        try:
            self._context.config()
        except ConfigError as error:
            return str(error)
        return None

    @cached_property
    def _worker(self) -> liveness.Liveness:
        return liveness.worker_liveness(self._store.data_dir)

    @cached_property
    def _is_worker_silent(self) -> bool:
        """Whether it has missed two beats. It counts as stalled only a good while later."""
        data_dir = self._store.data_dir
        silence = liveness.seconds_of_silence(data_dir, liveness.read_record(data_dir))
        return (silence or 0) > 2 * liveness.BEAT_SECONDS

    @cached_property
    def _exclusions(self) -> Exclusions:
        return self._context.exclusions.current()

    def _is_wanted(self, path: str) -> bool:
        return not self._exclusions.conceals(path)

    def _unreachable(self, source: Definition, gone: list[str]) -> Iterator[Trouble]:
        is_preset = "preset" in source.options
        # A client that has not run yet has no folder. That is no fault, unless it has another.
        is_homeless = is_preset and not os.path.isdir(source.options["root"])
        is_sought = is_homeless and (gone or self._is_thorough)
        moved_to = _new_home(self._context, source) if is_sought else None
        if moved_to:
            text = f"{_shown(source.options['root'])} is unreachable, and seems to be "
            text += f"{_shown(moved_to)} now. Its entries are kept."
            yield Trouble("moved", "fault", "moved", text, _how_to_follow(source, moved_to))
        elif gone:
            text = f"{_shown(gone[0])} is unreachable. Its entries are kept."
            add = _command("add", source) if is_preset else "`gardener-mcp observe-source add`"
            remedy = f"Bring it back. If it has moved, add the source again with {add}; "
            remedy += f"if it is gone for good, run {_command('remove', source)}."
            details = tuple(map(_shown, gone)) if gone[1:] else ()
            yield Trouble("unreachable", "fault", "unreachable", text, remedy, details)

    def _errors(self, source: Definition, state: table.State, gone: list[str]) -> Iterator[Trouble]:
        """The last pass's errors, without those whose cause is judged as it is now."""
        judged = (
            *(f"{_shown(root)}: is unreachable" for root in state.roots),
            *(f"{_shown(root)}:" for root in gone),
            f"{self._context.places.config}:",
        )
        if errors := tuple(error for error in state.errors if not error.startswith(judged)):
            remedy = f"Mend what `gardener-mcp status` lists and run {_command('refresh', source)}"
            if state.skipped:
                text = "Some of its files or rows cannot be read."
                yield Trouble("skipped", "note", "partly unreadable", text, f"{remedy}.", errors)
            else:
                remedy += f", or stop reading it with {_command('remove', source)}."
                text = "It cannot be read, or a folder in it cannot."
                yield Trouble("unreadable", "fault", "unreadable", text, remedy, errors)

    def _misread(self, source: Definition) -> Iterator[Trouble]:
        files = transcript_files.misread(self._store, source.id)
        files = [file for file in files if self._is_wanted(file.path)]
        if not files:
            return
        from gardener_mcp.sources.scouting import RECENT_SECONDS

        written = [file.modified for file in files]
        lacks = " or ".join(sorted({_LACKS[file.lack] for file in files}))
        text = f"{count(len(files), 'transcript')} in an unknown shape gave {lacks}, "
        text += f"since {_when(min(written))}."
        if "preset" in source.options:
            remedy = f"The client has probably changed its format. {_UPGRADE}"
        else:
            remedy = f"Is format={source.options['format']} right? {_UPGRADE}"
        # While the client still writes that shape, more is lost every day.
        is_current = max(written) > self._context.now().timestamp() - RECENT_SECONDS
        details = tuple(f"{shorten(file.path)}: {_LACKS[file.lack]}" for file in files)
        yield Trouble(
            "unknown_shape",
            "fault" if is_current else "note",
            "unknown format",
            text,
            remedy,
            details,
        )

    def _out_of_reach(self, source: Definition, state: table.State) -> Iterator[Trouble]:
        if "preset" not in source.options:
            return
        missed, lost_folder = state.missed, state.lost_folder
        if self._is_thorough:
            from gardener_mcp.sources.scouting import scout

            policy = read_policy(self._context.places, confined=source.confined)
            missed, lost_folder = scout(self._store, source, policy)
        missed = [path for path in missed if self._is_wanted(path)]
        if missed := list(filter(os.path.exists, missed)):
            text = f"{count(len(missed), 'new file')} may hold conversations, but under a name "
            text += "or in a folder that is not read."
            remedy = "The client has probably changed its layout. Upgrade gardener-mcp, then run "
            remedy += f"{_command('add', source)}."
            details = tuple(map(_shown, missed))
            yield Trouble("unknown_files", "fault", "unknown files", text, remedy, details)
        if lost_folder and not os.path.exists(lost_folder):
            text = f"{_shown(lost_folder)}, which held its transcripts, is gone. "
            text += "Its entries are kept."
            remedy = "If you moved it, move it back or leave a link. If you deleted it, the "
            remedy += "client makes it again."
            yield Trouble("unreachable", "note", "transcripts gone", text, remedy)

    def _delay(self, source: Definition, state: table.State) -> Iterator[Trouble]:
        """How far the index is behind the files, and why."""
        failure = self._store.failed_passes.get(source.id)
        blocked = liveness.blocked_since(self._store.data_dir, source.id)
        is_followed = self._worker.state == "running" and not blocked and not self._is_worker_silent
        if state.behind or not state.refreshed:
            amount = _amount(state.files_left, state.bytes_left, state.behind_since)
        # On a full disk, a worker cannot even record that it fails.
        elif is_followed and not failure and not is_disk_full(self._store.data_dir):
            return
        elif (unread := self._unread(source, state.refreshed)).files:
            amount = _amount(unread.files, unread.size, epoch_stamp(unread.since))
        elif self._is_thorough and self._worker.state in ("stalled", "failing"):
            yield self._worker_trouble(source, "What changes next will not be read")
            return
        else:
            return
        lag = f"It is behind{amount}"
        refresh = _command("refresh", source)
        if is_disk_full(self._store.data_dir):
            text = f"{lag}: the disk that holds {shorten(self._store.data_dir)} is full."
            yield Trouble("disk_full", "fault", "disk full", text, "Free some space.")
        elif failure:
            text = f"{lag}: the index cannot be written."
            yield Trouble("unwritable", "fault", "cannot be indexed", text, failure)
        elif self._worker.state in ("stalled", "failing"):
            yield self._worker_trouble(source, lag)
        elif not state.refreshed or state.behind:
            is_first = not state.refreshed
            text = f"It is still being indexed{' for the first time' if is_first else ''}{amount}."
            remedy = f"Try again shortly, or finish it with {refresh}."
            if not is_followed:
                remedy = f"Finish it with {refresh}."
            cause, label = (
                ("first_index", "not fully indexed") if is_first else ("behind", "behind")
            )
            yield Trouble(cause, "note", label, text, remedy)
        elif blocked:
            text = f"{lag}: another process has held it since {minute(blocked)}."
            remedy = "Try again shortly. If a gardener-mcp command is suspended, resume or end it."
            yield Trouble("blocked", "note", "behind", text, remedy)
        elif self._worker.state == "running":
            text = f"{lag}: the worker has not answered for some seconds."
            remedy = f"Try again shortly, or run {refresh}."
            yield Trouble("worker_silent", "note", "behind", text, remedy)
        else:
            text = f"{lag}: no worker is following it, as one does while a server runs."
            yield Trouble("no_worker", "note", "behind", text, f"Run {refresh}.")

    def _unread(self, source: Definition, refreshed: str) -> Backlog:
        read_at = backlog.marked(self._store, source.id, "read")
        # A stamp has whole seconds, and is taken when a pass has ended.
        moment = read_at or datetime.fromisoformat(refreshed).timestamp() + 1
        return self._look(source, moment, self._is_wanted)

    def _worker_trouble(self, source: Definition, lag: str) -> Trouble:
        state, since, error = self._worker
        text = f"{lag}: the worker has been {state} since {minute(since)}."
        remedy = f"Run {_command('refresh', source)}. If this goes on, restart your agents."
        details = (error,) if error else ()
        return Trouble(f"worker_{state}", "fault", f"worker {state}", text, remedy, details)


def _new_home(context: Context, source: Definition) -> str | None:
    from gardener_mcp.sources.scouting import new_home

    return new_home(context.store, source)


def _how_to_follow(source: Definition, folder: str) -> str:
    from gardener_mcp.sources.presets import preset

    found, add = preset(source.options["preset"]), _command("add", source)
    if found.root == folder:
        return f"Run {add}."
    if found.variable:
        return f"Move it back, or set {found.variable} to that folder and run {add}."
    return "Move it back, or leave a link to it in its old place."


def _amount(files: int, size: int, since: str | None) -> str:
    """How far behind, as far as that is known: " (3 files of 1.2 MB, since ...)"."""
    facts = [f"{count(files, 'file')} of {max(size / 1e6, 0.1):,.1f} MB to read"] if files else []
    facts += [f"since {minute(since)}"] if since else []
    return f" ({', '.join(facts)})" if facts else ""


def _when(moment: float) -> str:
    return minute(epoch_stamp(min(moment, time.time())))


def _shown(path: str) -> str:
    return storable(shorten(path))


def _command(action: str, source: Definition) -> str:
    """The command for this source. A preset that has another id needs its name too."""
    preset = source.options.get("preset", source.id) if action == "add" else source.id
    words = " ".join(dict.fromkeys((source.id, preset)))
    return f"`gardener-mcp observe-source {action} {words}`"
