"""Paths that are never read into the store, whatever the config says."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence

from gardener_mcp.base.paths import is_inside, is_unnamed_share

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
    """A name as the list spells it: in lower case, and without what Windows ignores."""
    # Windows opens "secrets.json." and "secrets.json::$DATA" as secrets.json.
    if os.name == "nt":
        name = name.partition(":")[0]
    return name.casefold().rstrip(". ")


def is_forbidden_folder(name: str) -> bool:
    """Whether a folder of this name is on the never-index list."""
    return _folded(name) in FOLDERS


def is_forbidden_file(name: str) -> bool:
    """Whether a file of this name is on the never-index list."""
    return is_forbidden_folder(name) or _FILES.fullmatch(_folded(name)) is not None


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
            if is_inside(_any_spelling(form), _any_spelling(item)):
                return item
    return None


def _any_spelling(path: str) -> str:
    """A path without what macOS ignores: letter case, and how an accent is encoded."""
    return unicodedata.normalize("NFC", path).casefold()


def is_within(path: str, roots: Sequence[str]) -> bool:
    """Whether a path, with its links resolved, lies in one of these folders."""
    if is_unnamed_share(path, roots):
        return False
    resolved = os.path.realpath(path)
    return any(_lies_in(resolved, os.path.realpath(root)) for root in roots)


def _lies_in(path: str, root: str) -> bool:
    """As `is_inside`, but it asks the disk about another spelling, which macOS may accept."""
    if is_inside(path, root):
        return True
    if not is_inside(_any_spelling(path), _any_spelling(root)):
        return False
    as_spelled = os.sep.join(path.split(os.sep)[: root.count(os.sep) + 1])
    return os.path.isdir(as_spelled) and os.path.isdir(root) and os.path.samefile(as_spelled, root)
