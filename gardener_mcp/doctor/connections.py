"""Checking each client by running the very server command and hook that it has registered."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gardener_mcp.base.paths import Places, absolute, shorten
from gardener_mcp.clients import hooks, settings_text, wiring
from gardener_mcp.clients.catalogue import Client, SettingsFile
from gardener_mcp.clients.hooks import Hook
from gardener_mcp.clients.launch import Launch, Probe, throwaway_warning, with_variables_filled
from gardener_mcp.describe import clip
from gardener_mcp.doctor.finding import Finding
from gardener_mcp.errors import ConfigError, GardenerError

_HOOK_SECONDS = 30


def check_clients(clients: Sequence[Client], places: Places, probe: Probe) -> Iterator[Finding]:
    """Check the server entry and the hooks of each installed client."""
    installed = [client for client in clients if client.is_installed]
    if not installed:
        yield Finding(
            "note", "Clients", "none found.", "`gardener-mcp setup` shows how to add one."
        )
    for client in installed:
        is_connected = False
        for file in client.files:
            try:
                with settings_text.blaming(file.path):
                    document = settings_text.parse(file.path, settings_text.read(file.path))
                    entry = wiring.server_entry(document, file)
                    is_connected = is_connected or bool(entry and wiring.launch_of(entry))
                    if file.servers:
                        yield from _server(client, file, entry, places, probe)
                    if entry and _is_filtered_out(document.data.get("mcp")):
                        remedy = f"Change mcp.allowed or mcp.excluded in {shorten(file.path)}."
                        yield Finding("note", client.title, "does not load the server.", remedy)
                    for hook in file.hooks:
                        yield from _hook(client, hook, document, is_connected)
            except ConfigError as error:
                remedy = f"Mend that file, then run {_setup(client)}."
                yield Finding("fault", client.title, str(error), remedy)


def _setup(client: Client) -> str:
    return f"`gardener-mcp setup --client {client.name}`"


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
    title, where, setup = client.title, shorten(file.path), _setup(client)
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
    yield from _launch(client, launch, places, probe)
    if entry.get("enabled") is False or entry.get("disabled") is True:
        yield Finding("note", title, "has the server switched off.", f"Switch it on in {where}.")
    if entry.get("required") is True:
        text = "will refuse to start if the server ever fails."
        yield Finding("note", title, text, f"Remove `required` from {where}.")


def _launch(client: Client, launch: Launch, places: Places, probe: Probe) -> Iterator[Finding]:
    """Start the server as a client would, and check where its command and its store are."""
    title, setup = client.title, _setup(client)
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
    store = launch.env.get("GARDENER_DATA")
    if store and absolute(store).resolve() != places.data_dir.resolve():
        text = f"uses another store, {shorten(store)}."
        yield Finding("note", title, text, f"To use this one, run {setup}.")
    if warning := throwaway_warning(launch):
        yield Finding("note", "Installation", warning)
    if not client.has_shell_path and not os.path.isabs(launch.command):
        text = f"has no shell's PATH, so it may not find {launch.command}."
        yield Finding("note", title, text, "Give that command's full path in its settings.")


def _hook(
    client: Client, hook: Hook, document: settings_text.Document, is_connected: bool
) -> Iterator[Finding]:
    title, gives, remedy = client.title, hook.job.gives, f"Run {_setup(client)}."
    lines = wiring.hook_lines(document, hook)
    if is_connected and not lines:
        yield Finding("note", title, f"has no hook, so it starts without the {gives}.", remedy)
    for _, line in lines:
        if not hook.job.trial_input:
            continue
        if problem := _hook_problem(hook, line):
            yield Finding("fault", title, f"its hook gives no {gives} ({problem}).", remedy)
        elif document.data.get(hooks.OFF_SWITCH) is True:
            text = f"has all hooks switched off, so it starts without the {gives}."
            yield Finding("note", title, text, f"Remove {hooks.OFF_SWITCH} from its settings.")
        else:
            yield Finding("ok", title, f"its hook gives the {gives}")


def _hook_problem(hook: Hook, line: str) -> str | None:
    """Run a hook's line as its client would, and say why it gave no answer; None if it did."""
    event = {"hook_event_name": hook.event, "cwd": str(Path.home()), **hook.job.trial_input}
    try:
        done = subprocess.run(
            hooks.shell_arguments(line),
            input=json.dumps(event),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_HOOK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"no answer within {_HOOK_SECONDS} seconds"
    if done.returncode == 0 and hooks.holds_answer(done.stdout):
        return None
    last_line = done.stderr.strip().rpartition("\n")[2]
    return clip(last_line, 300) or "it printed none"
