"""Paths that are never read into the store, whatever the config says."""

import os
import re
from collections.abc import Iterable

FOLDERS = frozenset(
    {
        ".absorber",
        ".aws",
        ".gardener",
        ".git",
        ".gnupg",
        ".output",
        ".ssh",
        ".venv",
        "__pycache__",
        "credentials",
        "node_modules",
        "venv",
    }
)
_FILES = re.compile(
    r"\.env(\..*)?|\.npmrc|\.netrc|\.pgpass|(auth|credentials|secrets|token)\.json"
    r"|id_(rsa|dsa|ecdsa|ed25519)([_-][^.]*)?(\.(pub|old|bak|ppk))?|ssh_host_.*_key"
    r"|.*\.(pem|key|p12|pfx|keystore|jks)",
    re.S,
)


def _folded(name: str) -> str:
    # Windows opens "secrets.json." and "secrets.json::$DATA" as secrets.json.
    return (name.partition(":")[0] if os.name == "nt" else name).casefold().rstrip(". ")


def is_forbidden_folder(name: str) -> bool:
    return _folded(name) in FOLDERS


def is_forbidden_file(name: str) -> bool:
    return _folded(name) in FOLDERS or _FILES.fullmatch(_folded(name)) is not None


def forbidden_part(path: str, own_paths: Iterable[str]) -> str | None:
    """The part that rules out an absolute path, as given or as resolved; None if it is fine.

    `own_paths` are the store's data folder and config file.
    """
    own = {form for item in own_paths for form in (item, os.path.realpath(item))}
    for form in dict.fromkeys((path, os.path.realpath(path))):
        *folders, name = form.split(os.sep)
        for folder in folders:
            if is_forbidden_folder(folder):
                return folder
        if is_forbidden_folder(name) or (is_forbidden_file(name) and not os.path.isdir(form)):
            return name
        for item in own:
            if (form + os.sep).casefold().startswith(item.casefold().rstrip(os.sep) + os.sep):
                return item
    return None


def is_within(path: str, roots: Iterable[str]) -> bool:
    """Whether a path, with its links resolved, lies in one of these folders."""
    resolved = os.path.normcase(os.path.realpath(path)) + os.sep
    return any(
        resolved.startswith(os.path.normcase(os.path.realpath(root)).rstrip(os.sep) + os.sep)
        for root in roots
    )
