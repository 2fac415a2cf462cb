"""Connecting and disconnecting clients: the plan, and each file's backup, edit and way back."""

import contextlib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from gardener_mcp.base.atomic import write_atomically
from gardener_mcp.clients import placing, settings_text, wiring
from gardener_mcp.clients.catalogue import Client, SettingsFile
from gardener_mcp.clients.launch import Launch
from gardener_mcp.clients.ledger import FileRecord, Ledger, digest
from gardener_mcp.clients.settings_text import Document
from gardener_mcp.errors import ConfigError, ConflictError


@dataclass(frozen=True)
class Outcome:
    """What was done to a client, or would be."""

    client: Client
    changed: tuple[SettingsFile, ...]
    problems: tuple[str, ...]
    failed: bool
    """True if none of its files could be used."""


def connect(client: Client, launch: Launch, ledger: Ledger, *, dry_run: bool) -> Outcome:
    """Put our server and hooks into a client's settings files, unless our plugin brings them.

    A running client may rewrite its files at any time, so they are read at the last moment.
    """

    def connect_file(file: SettingsFile) -> bool:
        before = settings_text.read(file.path)
        after = _edited(
            file, before, ledger, lambda it, original: wiring.connect(it, file, launch, original)
        )
        if after == before:
            return False
        settings_text.require_writable(file.path)
        if not dry_run:
            _record(ledger, client, file, before, after)
            if settings_text.read(file.path) != before:
                return connect_file(file)
            _replace(file.path, after)
        return True

    client = placing.placed(client)
    return _for_each(client, client.files, connect_file, hook_needs_server=True)


def disconnect(client: Client, ledger: Ledger, *, dry_run: bool) -> Outcome:
    """Take our entries out of a client's files, and remove the folders that setup made."""

    def disconnect_file(file: SettingsFile) -> bool:
        before = settings_text.read(file.path)
        after = _without_us(file, before, ledger)
        if after != before:
            settings_text.require_writable(file.path)
        if not dry_run:
            if before is not None and after != before:
                ledger.back_up(client.name, file.path, before)
                _replace(file.path, after)
            ledger.files.pop(str(file.path), None)
        return after != before

    outcome = _for_each(client, _files_ever_used(client, ledger), disconnect_file)
    if not dry_run:
        for folder in sorted(ledger.created_folders, key=len, reverse=True):
            with contextlib.suppress(OSError):  # It stays if anything is in it.
                os.rmdir(folder)
                ledger.created_folders.remove(folder)
        ledger.save()
    return outcome


def _for_each(
    client: Client,
    files: Iterable[SettingsFile],
    change: Callable[[SettingsFile], bool],
    *,
    hook_needs_server: bool = False,
) -> Outcome:
    """Apply `change` to each file, and gather what changed and what went wrong."""
    changed: list[SettingsFile] = []
    problems: list[str] = []
    failed = True
    for file in files:
        if hook_needs_server and failed and not file.servers:
            break
        try:
            with settings_text.blaming(file.path):
                if change(file):
                    changed.append(file)
            failed = False
        except ConfigError as error:
            problems.append(f"{error} It is left alone; mend it and run this again.")
        except ConflictError as error:
            remedy = "to use this store, rename or remove that server and run this again"
            problems.append(f"{error} It is left alone; {remedy}.")
    return Outcome(client, tuple(changed), tuple(problems), failed)


def _record(
    ledger: Ledger, client: Client, file: SettingsFile, before: bytes | None, after: bytes | None
) -> None:
    """Back a file up before its edit, and note in the ledger what an undo will need."""
    backup = None if before is None else ledger.back_up(client.name, file.path, before)
    record = ledger.files.get(str(file.path))
    if record and _without_us(file, before, ledger) != before:  # It is connected already.
        is_as_we_left_it = record.written == digest(before)
        record.written = digest(after) if is_as_we_left_it else None
    else:
        ledger.files[str(file.path)] = FileRecord(client.name, backup, digest(after))
    missing = {str(folder) for folder in file.path.parents if not folder.exists()}
    ledger.created_folders = sorted({*ledger.created_folders, *missing})
    ledger.save()


def _without_us(file: SettingsFile, data: bytes | None, ledger: Ledger) -> bytes | None:
    """The file as an undo leaves it; None if it goes."""
    record = ledger.files.get(str(file.path))
    if record and data is not None and record.written == digest(data):
        with contextlib.suppress(FileNotFoundError):
            data = ledger.original(record)
    return _edited(file, data, ledger, lambda it, original: wiring.disconnect(it, file, original))


def _edited(
    file: SettingsFile,
    data: bytes | None,
    ledger: Ledger,
    edit: Callable[[Document, Document], None],
) -> bytes | None:
    """The bytes after an edit, which also gets the file as it was before setup.

    None if setup made the file, and the edit has left nothing in it.
    """
    record = ledger.files.get(str(file.path))
    original_data, was_created = None, False
    if record and data is not None:
        with contextlib.suppress(FileNotFoundError):
            original_data = ledger.original(record)
            was_created = original_data is None
    original = settings_text.parse(file.path, original_data)
    after = settings_text.edited(file.path, data, lambda it: edit(it, original))
    is_empty = b"".join((after or b"").split()) in (b"", b"{}")
    return None if was_created and is_empty and after != data else after


def _files_ever_used(client: Client, ledger: Ledger) -> list[SettingsFile]:
    """A client's files now, and those that a variable such as CODEX_HOME led to at setup."""
    by_name = {file.path.name: file for file in client.files}
    files = {file.path: file for file in client.files}
    for text, record in ledger.files.items():
        path = Path(text)
        if record.client == client.name and path.name in by_name:
            files.setdefault(path, replace(by_name[path.name], path=path))
    return list(files.values())


def _replace(path: Path, data: bytes | None) -> None:
    if data is None:
        os.unlink(os.path.realpath(path))
    else:
        write_atomically(path, data)
