"""Our server entry and our hook inside one settings document: finding, adding, removing."""

import re
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

from gardener_mcp.base.paths import APP, shorten
from gardener_mcp.clients.catalogue import SettingsFile
from gardener_mcp.clients.jsonc import Keys
from gardener_mcp.clients.launch import HOOK_WORDS, Launch, hook_command
from gardener_mcp.clients.settings_text import Document
from gardener_mcp.clients.toml_text import TomlDocument
from gardener_mcp.errors import ConflictError

SERVER = "gardener"

_GRACE = "mcp_optional_startup_grace_ms"
# Codex otherwise gives a server one second, and begins without its tools.
_GRACE_LINE = f"{_GRACE} = 10000  # Set by gardener-mcp setup."
_SESSION_START = ("hooks", "SessionStart")
_PLACES = {"GARDENER_DATA", "GARDENER_CONFIG", "GARDENER_HOME"}
_NAMES_US = re.compile(r"gardener[-_]mcp")
_WRITTEN_HOOK = re.compile(r"(Set-Item Env:)?GARDENER_DATA[= ].*GARDENER_HOME[= ]", re.S)


def server_entry(document: Document, file: SettingsFile) -> dict[str, Any] | None:
    return _get(document, (file.servers, SERVER), dict) if file.servers else None


def launch_of(entry: Mapping[str, Any]) -> Launch | None:
    """How an entry starts gardener-mcp, in whatever way; None if it starts something else."""
    command, args, env = entry.get("command"), entry.get("args") or [], entry.get("env") or {}
    if not isinstance(args, list) or not isinstance(env, dict):
        raise ValueError(f"the args or env of {SERVER} have the wrong type")
    if not isinstance(command, str) or not _NAMES_US.search(f"{command} {args}"):
        return None
    return Launch(command, tuple(map(str, args)), {key: str(item) for key, item in env.items()})


def is_remote(entry: Mapping[str, Any]) -> bool:
    """Each client has its own word for a server's address."""
    return "command" not in entry and not entry.keys().isdisjoint(("url", "httpUrl", "serverUrl"))


def hooks(document: Document) -> list[tuple[Keys, str]]:
    """The place and the command of each SessionStart hook that asks for our brief."""
    found: list[tuple[Keys, str]] = []
    for group in range(len(_get(document, _SESSION_START, list) or ())):
        handlers = (*_SESSION_START, group, "hooks")
        for index in range(len(_get(document, handlers, list) or ())):
            command = _get(document, (*handlers, index, "command"), str) or ""
            if _NAMES_US.search(command) and HOOK_WORDS in command:
                found.append(((*handlers, index), command))
    return found


def connect(document: Document, file: SettingsFile, launch: Launch) -> None:
    if file.servers:
        _connect_server(document, file, (file.servers, SERVER), launch)
    if isinstance(document, TomlDocument) and _GRACE not in document.data:
        document.add_line(_GRACE_LINE)
    if file.hook_fields is not None:
        _connect_hook(document, file.hook_fields, hook_command(launch))


def disconnect(document: Document, file: SettingsFile, original: Document) -> None:
    """Remove what setup wrote. `original` tells what was there before it."""
    if file.servers and _is_written_by_setup(server_entry(document, file)):
        earlier = server_entry(original, file)
        _remove(document, (file.servers, SERVER), original)
        if earlier and not _is_written_by_setup(earlier):
            _put(document, (file.servers, SERVER), earlier)
    if isinstance(document, TomlDocument):
        document.remove_line(_GRACE_LINE)
    for keys, command in reversed(hooks(document) if file.hook_fields is not None else []):
        if _WRITTEN_HOOK.match(command):
            is_alone = len(_get(document, keys[:-1], list)) == 1
            _remove(document, keys[:-2] if is_alone else keys, original)


def _connect_server(document: Document, file: SettingsFile, keys: Keys, launch: Launch) -> None:
    entry = server_entry(document, file)
    if not entry:
        _put(document, keys, {**file.server_fields, **launch.as_entry()})
    elif is_remote(entry):
        raise ConflictError(
            f"{shorten(file.path)} has another server named {SERVER}, reached over the network."
        )
    elif (earlier := launch_of(entry)) is None:
        raise ConflictError(f"{shorten(file.path)} has another server named {SERVER}.")
    elif (added := _added_arguments(earlier)) is not None:
        _put(document, (*keys, "command"), launch.command)
        _put(document, (*keys, "args"), [*launch.args, *added])
        for name, value in launch.env.items():
            _put(document, (*keys, "env", name), value)


def _added_arguments(launch: Launch) -> tuple[str, ...] | None:
    """What the user put after our command; None behind a wrapper of theirs, such as uvx or ssh."""
    program = PureWindowsPath(launch.command).name.lower().removesuffix(".exe")
    if program == APP:
        return launch.args
    args = launch.args[1:] if launch.args[:1] == ("-P",) else launch.args
    return args[2:] if args[:2] == ("-m", "gardener_mcp") else None


def _is_written_by_setup(entry: Mapping[str, Any] | None) -> bool:
    launch = launch_of(entry or {})
    return bool(launch and _added_arguments(launch) is not None and launch.env.keys() >= _PLACES)


def _connect_hook(document: Document, fields: Mapping[str, object], command: str) -> None:
    present = hooks(document)
    if not present:
        groups = _get(document, _SESSION_START, list) or []
        group = {"hooks": [{"type": "command", "command": command, **fields}]}
        _put(document, (*_SESSION_START, len(groups)), group)
    for keys, earlier in present:
        if _WRITTEN_HOOK.match(earlier):
            # What follows the command's own words may be the user's.
            start, ending = command.rpartition(HOOK_WORDS)[0], earlier.rpartition(HOOK_WORDS)[2]
            _put(document, (*keys, "command"), start + HOOK_WORDS + ending)


def _get(document: Document, keys: Keys, kind: type = object) -> Any:
    """None for what is absent. A value of another type than expected is never written over."""
    value: Any = document.data
    for depth, key in enumerate(keys, 1):
        if isinstance(key, int):
            value = value[key] if key < len(value) else None
        else:
            value = value.get(key)
        if value is None:
            return None
        if not isinstance(value, _container_for(keys[depth]) if depth < len(keys) else kind):
            raise ValueError(f"{'.'.join(map(str, keys[:depth]))} has the wrong type")
    return value


def _container_for(key: str | int) -> type:
    return list if isinstance(key, int) else dict


def _put(document: Document, keys: Keys, value: object) -> None:
    if _get(document, keys) == value:
        return
    if _get(document, keys[:-1]) is None:
        _put(document, keys[:-1], [value] if isinstance(keys[-1], int) else {keys[-1]: value})
    else:
        document.set(keys, value)


def _remove(document: Document, keys: Keys, original: Document) -> None:
    """Remove a value together with the containers that were made for it."""
    parent = keys[:-1]
    if parent and len(_get(document, parent)) == 1 and _get(original, parent) is None:
        _remove(document, parent, original)
    else:
        document.remove(keys)
