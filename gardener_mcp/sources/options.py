"""Checking a source's options, and bringing them into the form in which they are stored."""

import os
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any

from gardener_mcp.base.paths import absolute
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.policy import checks
from gardener_mcp.policy.checks import shown
from gardener_mcp.policy.secrets import mask_json

_GENERIC_ONLY = ("role_field", "text_field", "time_field", "default_role")
KINDS = {
    "markdown_dir": ("path", "patterns", "glob", "exclude_patterns"),
    "remember_files": ("path", "glob", "patterns", "exclude_patterns"),
    "sqlite_table": ("db_path", "table", "columns"),
    "agent_transcripts": (
        *("path", "format", "key_by", "zip_inner", "include_sidechain"),
        *_GENERIC_ONLY,
    ),
}
_REQUIRED = {"sqlite_table": ("db_path", "table")}
_DEFAULT_PATTERNS = {"markdown_dir": ["*.md"], "remember_files": ["**/.remember"]}
_TEXT_CHARS = 1_000
_PATH_CHARS = 4_096
_MOST_PATHS = 100
_COLUMN_ROLES = ("content", "id", "name", "tags")


def checked_options(
    source_id: str, kind: str | None, given: Mapping[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The kind and the stored options. With no kind, the id must name a preset."""
    from gardener_mcp.sources.presets import PRESET_NAMES

    given = {key: value for key, value in given.items() if value is not None}
    preset_name = kind or source_id
    if preset_name in PRESET_NAMES:
        return "agent_transcripts", _with_preset(preset_name, given)
    if not kind:
        raise InvalidInputError(
            f"{shown(source_id)} is no preset ({', '.join(PRESET_NAMES)}), so it needs a kind: "
            f"{', '.join(KINDS)}."
        )
    kind = checks.check_choice(kind, "kind", KINDS)
    options = _checked_values(kind, given)
    for key in _REQUIRED.get(kind, ("path",)):
        if key not in options:
            raise InvalidInputError(f"A {kind} source needs the option {key}. Add it.")
    if kind in _DEFAULT_PATTERNS:
        patterns = options.pop("patterns", []) + options.pop("glob", [])
        options["patterns"] = patterns or _DEFAULT_PATTERNS[kind]
    if kind == "agent_transcripts":
        options.setdefault("format", "claude_code")
        _refuse_generic_options(options)
    return kind, options


def _with_preset(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """A preset's options, with the given ones on top.

    Its paths are fixed now, because a client may start the server without the agent's variables.
    """
    from gardener_mcp.sources.presets import preset

    found = preset(name)
    checked = _checked_values("agent_transcripts", given)
    subagents = found.subagent_transcripts if checked.get("include_sidechain") else ()
    options = {
        "preset": name,
        "format": found.format,
        "root": str(found.root),
        "path": [*found.transcripts, *subagents],
        "notes": list(found.notes),
        "project_notes": list(found.project_notes),
    } | checked
    _refuse_generic_options(options)
    return options


def _refuse_generic_options(options: Mapping[str, Any]) -> None:
    for key in _GENERIC_ONLY:
        if key in options and options["format"] != "generic":
            raise InvalidInputError(
                f"{key} applies only to the generic format, not {options['format']}. "
                "Add format=generic, or leave it out."
            )


def _checked_values(kind: str, given: Mapping[str, Any]) -> dict[str, Any]:
    known = (*KINDS[kind], "extra_tags")
    for key in given:
        if key not in known:
            raise InvalidInputError(
                f"The kind {kind} has no option {shown(key)}. Its options are {', '.join(known)}."
            )
    options = {key: _CHECKS.get(key, _text)(value, key) for key, value in given.items()}
    _, families = mask_json(options)
    if families:
        raise InvalidInputError(f"An option holds a secret ({', '.join(families)}). Remove it.")
    return options


def _text(value: object, key: str) -> str:
    if not (text := checks.check_text(value, key, _TEXT_CHARS).strip()):
        raise InvalidInputError(f"{key} is empty. Give a value, or leave the option out.")
    return text


def _path(value: object, key: str) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    return str(absolute(checks.check_text(text, key, _PATH_CHARS)))


def _paths(value: object, key: str) -> list[str]:
    if isinstance(value, str) and value.startswith('["'):
        value = checks.parse_json(value, key)
    values = value if isinstance(value, list | tuple) else [value]
    if not 0 < len(values) <= _MOST_PATHS:
        raise InvalidInputError(
            f"{key} needs 1 to {_MOST_PATHS} folders or globs, such as ~/notes."
        )
    return [_path(item, key) for item in values]


def _patterns(value: object, key: str) -> list[str]:
    if isinstance(value, str) and not value.lstrip().startswith('["'):
        value = value.split(",")  # A pattern may begin with a bracket and be no JSON.
    patterns = checks.check_names(value, key)
    for pattern in patterns:
        path = PurePath(pattern)
        if path.anchor or ".." in path.parts or not path.parts or "\0" in pattern:
            raise InvalidInputError(
                f"{key} holds {shown(pattern)}, which does not stay inside path. "
                "Give a relative pattern such as **/*.md."
            )
    return patterns


def _flag(value: object, key: str) -> bool:
    if isinstance(value, str):
        value = {"true": True, "false": False}.get(value.lower(), value)
    return checks.check_flag(value, key)


def _format(value: object, key: str) -> str:
    from gardener_mcp.sources.transcripts import canonical_format

    return canonical_format(_text(value, key))


def _columns(value: object, key: str) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for role, column in checks.check_object(value, key).items():
        role = checks.check_choice(role, "A key of columns", _COLUMN_ROLES)
        check = checks.check_names if role == "content" else _text
        columns[role] = check(column, f"columns.{role}")
    return columns


_CHECKS: dict[str, Callable[[object, str], Any]] = {
    "path": _paths,
    "db_path": _path,
    "patterns": _patterns,
    "glob": _patterns,
    "exclude_patterns": _patterns,
    "extra_tags": lambda value, _: checks.check_tags(value),
    "format": _format,
    "key_by": lambda value, key: checks.check_choice(value, key, ("path", "name")),
    "include_sidechain": _flag,
    "columns": _columns,
}
