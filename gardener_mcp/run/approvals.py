"""The allowlist in `config.toml`: a tool's name, bound to the hash of its whole content."""

import enum
import hashlib
import re
from dataclasses import dataclass

from gardener_mcp.base.atomic import write_atomically
from gardener_mcp.config import read_config_text
from gardener_mcp.context import Context
from gardener_mcp.entries import reading
from gardener_mcp.errors import ConfigError, ConflictError, InvalidInputError, RefusedError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_lookup_name, shown

_PYTHON_BLOCK = re.compile(
    r"^( {0,3})(`{3,}|~{3,})[ \t]*(?i:python3?|py)\b[^\n]*\n(.*?)(?:^ {0,3}\2[`~]*[ \t]*$|\Z)",
    re.M | re.S,
)
_DEFINES_EXECUTE = re.compile(r"^(async[ \t]+)?def[ \t]+execute[ \t]*\(|^execute[ \t]*=", re.M)
_RUN_HEADER = re.compile(r"^\s*\[\s*run\s*\]", re.M)


class Approval(enum.Enum):
    APPROVED = "approved"
    CHANGED = "changed since it was approved"
    MISSING = "not approved"
    UNKNOWN = "not runnable while config.toml is broken"


@dataclass(frozen=True)
class Review:
    """What the owner sees before approving."""

    tool: Entry
    digest: str
    approved_before: Entry | None
    warning: str | None


def digest_of(tool: Entry) -> str:
    return "sha256:" + hashlib.sha256(tool.content.encode()).hexdigest()


def approval_of(context: Context, tool: Entry) -> Approval:
    """Whether the owner has approved a tool as it is now."""
    try:
        approved = context.config().run_allow.get(tool.name)
    except ConfigError:
        return Approval.UNKNOWN
    if approved is None:
        return Approval.MISSING
    return Approval.APPROVED if approved == digest_of(tool) else Approval.CHANGED


def require_tool(context: Context, name: str) -> Entry:
    entry = reading.require(context, name)
    if entry.type != "tool":
        raise RefusedError(
            f"{shown(entry.name)} has type {entry.type}, and only a tool can run. "
            "List the tools with find, type tool."
        )
    return entry


def code_of(tool: Entry) -> str:
    """The first fenced Python block that defines `execute`."""
    for indent, _, block in _PYTHON_BLOCK.findall(tool.content.replace("\r\n", "\n")):
        code = re.sub(rf"^ {{0,{len(indent)}}}", "", block, flags=re.M)
        if _DEFINES_EXECUTE.search(code):
            return code
    raise InvalidInputError(
        f"The tool {shown(tool.name)} has no fenced python block that defines execute(input). "
        "Add one; the entry gardener-tools shows how."
    )


def review(context: Context, name: str) -> Review:
    """Gather what the owner should see before approving a tool. Raises if it has no code."""
    tool = require_tool(context, name)
    code_of(tool)
    approved = context.config().run_allow.get(tool.name)
    older_revisions = reading.history(context, tool.name)[1:]
    earlier = [*older_revisions, reading.get_shipped(context, tool.name)]
    warning = None
    if tool.name == "shell":
        warning = (
            "Allowing shell grants everything: any connected agent can then run any command "
            "as you, and read any file that you can."
        )
    return Review(
        tool=tool,
        digest=digest_of(tool),
        approved_before=next((old for old in earlier if old and digest_of(old) == approved), None),
        warning=warning,
    )


def allow(context: Context, name: str, digest: str | None = None) -> Entry:
    """Approve the tool as it is now; with `digest`, only if it is still what was reviewed."""
    context.require_owner(f"allow {name}")
    current = review(context, name)
    if digest not in (None, current.digest):
        raise ConflictError(
            f"{shown(name)} changed while you were reading it, so nothing was approved. "
            "Run allow again to see it as it is now."
        )
    _edit_allowlist(context, current.tool.name, current.digest)
    return current.tool.noting(current.warning) if current.warning else current.tool


def deny(context: Context, name: str) -> bool:
    """Withdraw an approval; False if there was none."""
    context.require_owner(f"deny {name}")
    name = check_lookup_name(name)
    if name not in context.config().run_allow:
        reading.require(context, name)
        return False
    _edit_allowlist(context, name, None)
    return True


def _edit_allowlist(context: Context, name: str, digest: str | None) -> None:
    """Set a tool's hash in `config.toml`, or with None remove it, keeping all other text."""
    import tomlkit

    path = context.places.config
    with context.store.lock("config").holding():
        allowed = context.config().run_allow  # Raises rather than rewrite a broken file.
        if allowed.get(name) == digest:
            return
        original = read_config_text(path)
        document = tomlkit.parse(original.replace("\r\n", "\n"))
        if "run" not in document:
            document["run"] = tomlkit.table(is_super_table=True)
        if "allow" not in document["run"]:
            # Among dotted keys, a table with a header would swallow the keys that follow it.
            has_header = "run" not in tomlkit.parse(original) or _RUN_HEADER.search(original)
            document["run"]["allow"] = {} if has_header else tomlkit.inline_table()
        if digest is None:
            del document["run"]["allow"][name]
        else:
            document["run"]["allow"][name] = digest
        newline = "\r\n" if "\r\n" in original else "\n"
        try:
            write_atomically(path, tomlkit.dumps(document).replace("\n", newline).encode())
        except OSError as error:
            raise ConfigError(
                f"{path} cannot be written ({error.strerror}). "
                "Make it writable, close any program that holds it, and try again."
            ) from error
