"""Whether Codex will run a hook. Only the user grants that, in Codex; we just read its record.

Under `[hooks.state]` in `config.toml`, Codex names a hook by its file, event and position, and
keeps a digest of the hook as it was when the user trusted it.
"""

import hashlib
import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gardener_mcp.clients import plugins, settings_text, wiring
from gardener_mcp.clients.jsonc import Keys

_DEFAULT_FIELDS = {"timeout": 600, "async": False}
_EVENTS_WITHOUT_MATCHER = ("UserPromptSubmit",)


def is_trusted(
    config: Mapping[str, Any], source: str, settings: Mapping[str, Any], handler: Keys
) -> bool:
    """Whether the handler at these keys of `settings` is trusted as it is now, and switched on.

    `source` is Codex's name for those settings: a path, or a plugin's id and its file.
    """
    _, event, group_index, _, handler_index = handler
    label = re.sub(r"(?<!^)(?=[A-Z])", "_", str(event)).lower()
    record = _record(config, source, f":{label}:{group_index}:{handler_index}")
    group = settings["hooks"][event][group_index]
    identity = {"event_name": label, "hooks": [_normalised(group["hooks"][handler_index])]}
    if "matcher" in group and event not in _EVENTS_WITHOUT_MATCHER:
        identity["matcher"] = group["matcher"]
    return record.get("trusted_hash") == _digest(identity) and record.get("enabled") is not False


def is_plugin_trusted(config: Mapping[str, Any], codex_home: Path) -> bool:
    """Whether every hook of the newest copy of our plugin is trusted."""
    copies = codex_home.glob(f"plugins/cache/{plugins.NAME}/{plugins.NAME}/*/{plugins.CODEX_HOOKS}")
    path = max(copies, key=os.path.getmtime, default=None)
    if path is None:
        return True
    with settings_text.blaming(path):
        document = settings_text.parse(path, settings_text.read(path))
        handlers = wiring.handlers(document)
    source = f"{plugins.PLUGIN_ID}:{plugins.CODEX_HOOKS}"
    return all(is_trusted(config, source, document.data, handler) for handler in handlers)


def _record(config: Mapping[str, Any], source: str, position: str) -> Mapping[str, Any]:
    match config:
        case {"hooks": {"state": dict(records)}}:
            for name, record in records.items():
                is_here = name.endswith(position) and _is_same(name.removesuffix(position), source)
                if is_here and isinstance(record, dict):
                    return record
    return {}


def _is_same(named: str, source: str) -> bool:
    """Codex may spell its own folder with or without the links in it."""
    return named in (source, os.path.realpath(source))


def _normalised(handler: Mapping[str, Any]) -> dict[str, Any]:
    fields = {**_DEFAULT_FIELDS, **handler}
    for_windows = fields.pop("commandWindows", None)
    if for_windows and sys.platform == "win32":
        fields["command"] = for_windows
    return fields


def _digest(identity: Mapping[str, object]) -> str:
    text = json.dumps(
        identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str
    )
    return f"sha256:{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()}"
