"""Our server entry and our hooks inside one settings document: finding, adding, removing."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from gardener_mcp.base.paths import APP, shorten
from gardener_mcp.clients import hooks
from gardener_mcp.clients.catalogue import SettingsFile
from gardener_mcp.clients.hooks import Hook
from gardener_mcp.clients.jsonc import Keys
from gardener_mcp.clients.launch import Launch
from gardener_mcp.clients.settings_text import Document
from gardener_mcp.clients.toml_text import TomlDocument
from gardener_mcp.errors import ConflictError

SERVER = "gardener"

_GRACE = "mcp_optional_startup_grace_ms"
# Codex otherwise gives a server one second, and begins without its tools.
_GRACE_LINE = f"{_GRACE} = 10000  # Set by gardener-mcp setup."
_PLACES = {"GARDENER_DATA", "GARDENER_CONFIG", "GARDENER_HOME"}
_NAMES_US = re.compile(r"gardener[-_]mcp")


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
    """Whether an entry names a server's address, in any client's word for that."""
    return "command" not in entry and not entry.keys().isdisjoint(("url", "httpUrl", "serverUrl"))


def hook_lines(document: Document, hook: Hook) -> list[tuple[Keys, str]]:
    """The place and the line of each handler of the hook's event that does the hook's job."""
    places = _handlers_of(document, hook.event)
    lines = [(keys, _get(document, (*keys, "command"), str) or "") for keys in places]
    return [(keys, line) for keys, line in lines if hook.job.ending_of(line) is not None]


def handlers(document: Document) -> list[Keys]:
    """The places of anyone's hooks. Codex's record of trust, which lies among them, is no list."""
    events = _get(document, ("hooks",), dict) or {}
    names = [name for name, groups in events.items() if isinstance(groups, list)]
    return [keys for name in names for keys in _handlers_of(document, name)]


def is_written_by_setup(entry: Mapping[str, Any] | None) -> bool:
    launch = launch_of(entry or {})
    return bool(launch and _added_arguments(launch) is not None and launch.env.keys() >= _PLACES)


def connect(document: Document, file: SettingsFile, launch: Launch, original: Document) -> None:
    """Give a document what of ours it should have, and take out what setup put there besides.

    `original` tells what was there before setup.
    """
    if file.servers and file.wants_server:
        _connect_server(document, file, (file.servers, SERVER), launch)
    else:
        _disconnect_server(document, file, original)
    if isinstance(document, TomlDocument) and _GRACE not in document.data:
        document.add_line(_GRACE_LINE)
    for hook in file.hooks:
        _connect_hook(document, hook, launch)
    for hook in file.unwanted_hooks:
        _disconnect_hook(document, hook, original)


def disconnect(document: Document, file: SettingsFile, original: Document) -> None:
    """Remove what setup wrote. `original` tells what was there before it."""
    _disconnect_server(document, file, original)
    if isinstance(document, TomlDocument):
        document.remove_line(_GRACE_LINE)
    for hook in file.possible_hooks:
        _disconnect_hook(document, hook, original)


def _connect_server(document: Document, file: SettingsFile, keys: Keys, launch: Launch) -> None:
    entry = server_entry(document, file)
    if not entry:
        launch = replace(launch, env={**launch.env, **file.server_variables})
        _put(document, keys, {**file.server_fields, **launch.as_entry()})
        return
    taken = f"{shorten(file.path)} has another server named {SERVER}"
    if is_remote(entry):
        raise ConflictError(f"{taken}, reached over the network.")
    earlier = launch_of(entry)
    if earlier is None:
        raise ConflictError(f"{taken}.")
    added = _added_arguments(earlier)
    if added is not None:
        _put(document, (*keys, "command"), launch.command)
        _put(document, (*keys, "args"), [*launch.args, *added])
        for name, value in launch.env.items():
            _put(document, (*keys, "env", name), value)
        for name, value in file.server_variables.items():
            if name not in earlier.env:
                _put(document, (*keys, "env", name), value)


def _disconnect_server(document: Document, file: SettingsFile, original: Document) -> None:
    if file.servers and is_written_by_setup(server_entry(document, file)):
        earlier = server_entry(original, file)
        _remove(document, (file.servers, SERVER), original)
        # Beside our plugin, the user's earlier entry would start the server a second time.
        if earlier and not is_written_by_setup(earlier) and file.wants_server:
            _put(document, (file.servers, SERVER), earlier)


def _added_arguments(launch: Launch) -> tuple[str, ...] | None:
    """What the user put after our command; None behind a wrapper of theirs, such as uvx or ssh."""
    program = PureWindowsPath(launch.command).name.lower().removesuffix(".exe")
    if program == APP:
        return launch.args
    match launch.args:
        case ("-P", "-m", "gardener_mcp", *added) | ("-m", "gardener_mcp", *added):
            return tuple(added)
    return None


def _connect_hook(document: Document, hook: Hook, launch: Launch) -> None:
    present = hook_lines(document, hook)
    if not present:
        groups = ("hooks", hook.event)
        _put(document, (*groups, _length(document, groups)), hook.as_group(hook.line(launch)))
    for keys, line in present:
        if hooks.is_written_by_setup(line):
            _put(document, (*keys, "command"), hook.updated(line, launch))


def _disconnect_hook(document: Document, hook: Hook, original: Document) -> None:
    # From the end, so that a removal does not shift the places still to come.
    for handler, line in reversed(hook_lines(document, hook)):
        if hooks.is_written_by_setup(line):
            group = handler[:-2]
            is_alone = _length(document, (*group, "hooks")) == 1
            _remove(document, group if is_alone else handler, original)


def _handlers_of(document: Document, event: str) -> list[Keys]:
    groups = range(_length(document, ("hooks", event)))
    lists = [("hooks", event, group, "hooks") for group in groups]
    return [(*keys, index) for keys in lists for index in range(_length(document, keys))]


def _length(document: Document, keys: Keys) -> int:
    """The length of the list at these keys; 0 if it is absent."""
    return len(_get(document, keys, list) or ())


def _get(document: Document, keys: Keys, kind: type = object) -> Any:
    """The value at these keys; None if it is absent.

    Raises for a value of another type than expected, so that it is never written over.
    """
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
    """Set a value, and make the containers that it needs."""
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
