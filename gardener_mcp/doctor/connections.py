"""Checking each client by running the very server command and hook that it has registered."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gardener_mcp.base.paths import APP, Places, absolute, shorten
from gardener_mcp.clients import hooks, placing, plugins, settings_text, wiring
from gardener_mcp.clients.catalogue import Client, SettingsFile
from gardener_mcp.clients.launch import Launch, Probe, throwaway_warning, with_variables_filled
from gardener_mcp.clients.settings_text import Document
from gardener_mcp.doctor.finding import Finding
from gardener_mcp.doctor.hooks import check_hooks, check_plugin_hooks, setup_command
from gardener_mcp.errors import ConfigError, GardenerError


def check_clients(clients: Sequence[Client], places: Places, probe: Probe) -> Iterator[Finding]:
    """Check the server entry and the hooks of each installed client."""
    installed = [placing.placed(client) for client in clients if client.is_installed]
    if not installed:
        yield Finding(
            "note", "Clients", "none found.", "`gardener-mcp setup` shows how to add one."
        )
    for client in installed:
        documents: dict[Path, Document] = {}
        for file in client.files:
            try:
                documents[file.path] = _understood(file)
            except ConfigError as error:
                remedy = f"Mend that file, then run {setup_command(client)}."
                yield Finding("fault", client.title, str(error), remedy)
        if client.package:
            yield from _packaged(client, documents, places)
        else:
            yield from _registered(client, documents, places, probe)


def _understood(file: SettingsFile) -> Document:
    """A file's document. Raises ConfigError if a part that concerns us has the wrong shape."""
    with settings_text.blaming(file.path):
        document = settings_text.parse(file.path, settings_text.read(file.path))
        _registered_launch(document, file)
        for hook in file.possible_hooks:
            wiring.hook_lines(document, hook)
    return document


def _registered_launch(document: Document, file: SettingsFile) -> Launch | None:
    return wiring.launch_of(wiring.server_entry(document, file) or {})


def _registered(
    client: Client, documents: Mapping[Path, Document], places: Places, probe: Probe
) -> Iterator[Finding]:
    """Check a client whose own settings must name our server and hooks."""
    is_connected = False
    for file in client.files:
        if file.servers and (document := documents.get(file.path)):
            entry = wiring.server_entry(document, file)
            is_connected = is_connected or _registered_launch(document, file) is not None
            yield from _server(client, file, entry, places, probe)
            if entry and _is_filtered_out(document.data.get("mcp")):
                remedy = f"Change mcp.allowed or mcp.excluded in {shorten(file.path)}."
                yield Finding("note", client.title, "does not load the server.", remedy)
    yield from check_hooks(client, documents, places, is_connected=is_connected)


def _packaged(
    client: Client, documents: Mapping[Path, Document], places: Places
) -> Iterator[Finding]:
    """Check a client that has our plugin, beside which its settings should name nothing of ours."""
    warning = plugins.other_places(client, places)
    # Claude Desktop's bundle carries the program. The others call the installed one.
    if client.has_shell_path and shutil.which(APP) is None:
        text = f"has our {client.package}, which needs {APP} on PATH, and it is not there."
        yield Finding("note", client.title, text, "Run `pipx ensurepath`, and open a new terminal.")
    else:
        yield Finding("ok", client.title, f"is connected by its {client.package}")
        if warning and warning.is_met_here:
            yield Finding("ok", client.title, f"{warning.text} This shell has that.")
    if warning and not warning.is_met_here:
        yield Finding("note", client.title, warning.text, warning.remedy)
    for file in client.files:
        if document := documents.get(file.path):
            yield from _doubles(client, file, document, places)
    yield from check_plugin_hooks(client, documents)


def _doubles(
    client: Client, file: SettingsFile, document: Document, places: Places
) -> Iterator[Finding]:
    lines = [line for hook in file.possible_hooks for _, line in wiring.hook_lines(document, hook)]
    is_from_setup = [hooks.is_written_by_setup(line) for line in lines]
    if launch := _registered_launch(document, file):
        is_from_setup.append(wiring.is_written_by_setup(wiring.server_entry(document, file)))
    where = shorten(file.path)
    text = f"has gardener-mcp twice: from its {client.package}, and in {where}."
    if launch and (store := _other_store(launch, places)):
        text += f" That entry uses another store, {shorten(store)}."
        remedy = f"To keep that store, remove the {client.package}. Else remove the entry"
        how = f": run {setup_command(client)}." if any(is_from_setup) else "."
        yield Finding("note", client.title, text, remedy + how)
    elif any(is_from_setup):
        remedy = f"Run {setup_command(client)}, which leaves only the {client.package}."
        yield Finding("note", client.title, text, remedy)
    elif is_from_setup:
        yield Finding("note", client.title, text, f"Remove your own entries for it from {where}.")


def _other_store(launch: Launch, places: Places) -> str | None:
    """The data folder that an entry names, unless it is the one being checked."""
    store = launch.env.get("GARDENER_DATA")
    return store if store and absolute(store).resolve() != places.data_dir.resolve() else None


def _is_filtered_out(filters: object) -> bool:
    """Whether Gemini CLI's lists of allowed and excluded servers keep ours out."""
    match filters:
        case {"allowed": [_, *_] as allowed} if wiring.SERVER not in allowed:
            return True
        case {"excluded": list(excluded)}:
            return wiring.SERVER in excluded
    return False


def _server(
    client: Client,
    file: SettingsFile,
    entry: Mapping[str, Any] | None,
    places: Places,
    probe: Probe,
) -> Iterator[Finding]:
    """Check a client's entry for our server."""
    title, where, setup = client.title, shorten(file.path), setup_command(client)
    if not entry:
        yield Finding("note", title, "is not connected.", f"Run {setup}.")
        return
    if wiring.is_remote(entry):
        yield Finding("note", title, "reaches its server over the network, which is not checked.")
        return
    if (launch := wiring.launch_of(entry)) is None:
        text = f"{where} has a server named gardener that does not start gardener-mcp."
        yield Finding("note", title, text, f"If it is another program, rename it and run {setup}.")
        return
    # Only the client can fill in its own variables, and the server starts without them.
    env = {name: text for name, text in launch.env.items() if name not in file.server_variables}
    yield from _launch(client, replace(launch, env=env), places, probe)
    if wiring.is_written_by_setup(entry) and not launch.env.keys() >= file.server_variables.keys():
        yield Finding("note", title, "does not tell the server its project.", f"Run {setup}.")
    if entry.get("enabled") is False or entry.get("disabled") is True:
        yield Finding("note", title, "has the server switched off.", f"Switch it on in {where}.")
    if entry.get("required") is True:
        text = "will refuse to start if the server ever fails."
        yield Finding("note", title, text, f"Remove `required` from {where}.")


def _launch(client: Client, launch: Launch, places: Places, probe: Probe) -> Iterator[Finding]:
    """Start the server as a client would, and check where its command and its store are."""
    title, setup = client.title, setup_command(client)
    try:
        launch = with_variables_filled(launch) if client.expands_variables else launch
    except KeyError as unknown:
        yield Finding("note", title, f"is not checked, as only it knows {unknown.args[0]}.")
        return
    try:
        yield Finding("ok", title, f"server answers with {probe(launch)}")
    except GardenerError as error:
        remedy = f"If the store is sound, run {setup} to register this installation."
        yield Finding("fault", title, str(error), remedy)
    if store := _other_store(launch, places):
        text = f"uses another store, {shorten(store)}."
        yield Finding("note", title, text, f"To use this one, run {setup}.")
    if warning := throwaway_warning(launch):
        yield Finding("note", "Installation", warning)
    if not client.has_shell_path and not os.path.isabs(launch.command):
        text = f"has no shell's PATH, so it may not find {launch.command}."
        yield Finding("note", title, text, "Give that command's full path in its settings.")
