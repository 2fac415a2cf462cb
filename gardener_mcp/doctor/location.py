"""Whether the store lies in a safe place, and is the only one."""

import os
from collections.abc import Iterator
from pathlib import Path

from gardener_mcp.base.paths import Places, holds_store, is_on_a_network, shorten, usual_data_dirs
from gardener_mcp.doctor.finding import Finding
from gardener_mcp.doctor.synced_folders import synced_folder_around

_CLOSE_AGENTS = "Close all agents, and quit Claude Desktop from the tray."


def check_location(places: Places) -> Iterator[Finding]:
    """Findings on where the store lies. Only Windows has more than one usual place."""
    used = places.data_dir
    safe, *in_app_data = usual_data_dirs()
    if is_on_a_network(used):
        yield _on_a_network(used, safe)
    if synced := synced_folder_around(used):
        yield _in_a_synced_folder(used, *synced)
    stores = [folder for folder in (safe, *in_app_data) if holds_store(folder)]
    is_usual = holds_store(used) and any(_is_same_store(used, folder) for folder in stores)
    if not is_usual:  # The owner chose this one, and may well keep several.
        return
    strays = [folder for folder in stores if not _is_same_store(used, folder)]
    for stray in strays:
        yield _stray(stray, used)
    if not strays and in_app_data and not holds_store(safe):
        yield _in_app_data(used, safe)


def _is_same_store(first: Path, second: Path) -> bool:
    """A child of Claude Desktop sees the redirected store under both of its names."""
    return os.path.samefile(first / "user.db", second / "user.db")


def _on_a_network(used: Path, safe: Path) -> Finding:
    text = f"{used} is on a network share or inside WSL, where SQLite cannot lock its files."
    remedy = (
        f'{_CLOSE_AGENTS} Move that folder to a local disk, such as to "{safe}". '
        "Then change or unset GARDENER_DATA, and run `gardener-mcp setup`."
    )
    return Finding("fault", "Store", text, remedy)


def _in_a_synced_folder(used: Path, folder: Path, program: str) -> Finding:
    """A note and no fault, since the owner may have told the program to leave it out."""
    text = (
        f"{shorten(used)} lies in {shorten(folder)}, which {program} syncs. That damages "
        "databases in use, and copies your memory unencrypted."
    )
    remedy = (
        "Close all agents, move it out of there, set GARDENER_DATA to its new place and run "
        f"`gardener-mcp setup`; or have {program} ignore it. To share between machines, use "
        "`gardener-mcp devices init FOLDER`."
    )
    return Finding("note", "Store", text, remedy)


def _stray(stray: Path, used: Path) -> Finding:
    # Full paths in double quotes are what both PowerShell and cmd take.
    export = Path.home() / "gardener-second-store.jsonl"
    steps = (
        f'`gardener-mcp --data-dir "{stray}" export "{export}" --observed --overwrite`',
        f'`gardener-mcp --data-dir "{used}" import "{export}"`',
    )
    remedy = (
        f"{_CLOSE_AGENTS} Run {steps[0]}, then {steps[1]}, and delete that file. "
        f"Rename the second store's folder to {stray.name}-merged, and run `gardener-mcp setup`."
    )
    if os.path.isfile(stray / "config.toml"):
        remedy += f" Copy what you need of its config.toml, such as exclude_projects, to {used}."
    text = f"There is a second store, {shorten(stray)}. Agents that use it miss what this one has."
    return Finding("fault", "Store", text, remedy)


def _in_app_data(used: Path, safe: Path) -> Finding:
    text = (
        "It lies in AppData, where Claude Desktop keeps the files that it creates to itself. "
        "That can split the store in two, or damage it."
    )
    remedy = (
        f'{_CLOSE_AGENTS} Move all that is in "{used}" to a folder "{safe}", '
        "and run `gardener-mcp setup`."
    )
    return Finding("note", "Store", text, remedy)
