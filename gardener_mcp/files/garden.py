"""The garden's folders, and which of their files may be read."""

import os
import re
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import filterfalse
from os.path import realpath
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from gardener_mcp.base.paths import is_inside, shorten
from gardener_mcp.context import Context
from gardener_mcp.errors import SourceError
from gardener_mcp.files.names import readable
from gardener_mcp.policy.clutter import is_passed_over
from gardener_mcp.policy.never_index import forbidden_part, is_forbidden_file
from gardener_mcp.policy.read_access import ReadPolicy, read_policy

MAILBOX = ".absorber"
OUTPUT = ".output"
_DOWNLOAD_SUFFIXES = (".part", ".partial", ".crdownload", ".download", ".opdownload")
_LITTER = re.compile(
    r"\.ds_store|thumbs\.db|desktop\.ini|icon\r|\.localized|\.gitkeep"
    r"|(\._|~\$|\.~lock\.|\.#).*|\..*\.sw[a-p]|.*~",
    re.I | re.S,
)


@dataclass
class Listing:
    """What a walk through the garden found, with the reason for each path that it left out."""

    files: dict[Path, os.stat_result] = field(default_factory=dict)
    skipped: dict[Path, str] = field(default_factory=dict)
    unreadable: dict[Path, str] = field(default_factory=dict)
    """What may well be there, so that its absence from `files` is no deletion."""


def create(context: Context) -> None:
    """Make the garden and its folders, where they are missing."""
    try:
        for folder in (MAILBOX, OUTPUT, "documents"):
            (context.places.home / folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SourceError(
            f"The garden {shorten(context.places.home)} cannot be made ({error.strerror}: "
            f"{readable(str(error.filename))}). Point GARDENER_HOME at a writable folder."
        ) from error


def relative(context: Context, path: Path) -> str:
    return path.relative_to(context.places.home).as_posix()


def sync_policy(context: Context) -> ReadPolicy:
    """What a sync may read: the garden and `read_roots`.

    It is the same for every caller, or a link would come and go with whoever synced last.
    """
    policy = read_policy(context.places, confined=True)
    roots = dict.fromkeys((str(context.places.home), *(policy.roots or ())))
    return ReadPolicy(policy.own_paths, tuple(roots))


def refusal(context: Context, policy: ReadPolicy, path: Path) -> str | None:
    """Why a path may not be read; None if it may.

    The mailbox is on the never-index list, so a path in it is judged as if it lay in the garden.
    """
    if not policy.may_look_at(path):
        return policy.refusal(path)
    home = context.places.home
    mailbox, real = Path(realpath(home), MAILBOX), Path(realpath(path))
    if is_inside(path, home / MAILBOX):
        given = home / path.relative_to(home / MAILBOX)
    else:
        given = real if is_inside(real, mailbox) else path
    for form in (given, real):
        judged = home / form.relative_to(mailbox) if is_inside(form, mailbox) else form
        if reason := policy.refusal(judged):
            return reason.replace(shorten(judged), shorten(path), 1)
    return None


def list_files(context: Context, policy: ReadPolicy, top: Path) -> Listing:
    """Walk the mailbox, or the garden outside its hidden folders."""
    listing = Listing()
    in_mailbox = top == context.places.home / MAILBOX
    own_names = {Path(form).name.casefold() for p in policy.own_paths for form in (p, realpath(p))}
    folders = [top]
    while folders:
        folder = folders.pop()
        found = _stat_folder(folder, listing)
        is_folder_allowed = refusal(context, policy, folder) is None
        for name, status in found.items():
            path = folder / name
            if not S_ISDIR(status.st_mode):
                reason = _why_not_file(name, status, found)
                # Resolving every path would be most of the cost of a sync.
                is_special = is_forbidden_file(name) or name.casefold() in own_names
                may_be_refused = is_special or not is_folder_allowed or path.is_symlink()
                if may_be_refused and not reason:
                    reason = refusal(context, policy, path)
                if reason:
                    listing.skipped[path] = reason
                else:
                    listing.files[path] = status
            elif not is_entered(name) or _is_ours(policy, path):
                if in_mailbox:
                    listing.skipped[path] = (
                        "Hidden, dependency and never-index folders are not read."
                    )
            elif realpath(path) != os.path.join(realpath(folder), name):
                listing.skipped[path] = "Links to folders are not followed."
            else:
                folders.append(path)
    return listing


def is_entered(folder_name: str) -> bool:
    """Whether a walk goes into a folder of this name."""
    return not (folder_name.startswith(".") or is_passed_over(folder_name))


def _stat_folder(folder: Path, listing: Listing) -> dict[str, os.stat_result]:
    """What is in a folder, without litter. What cannot be looked at is noted in `listing`."""
    try:
        names = sorted(os.listdir(folder))
    except FileNotFoundError:
        return {}
    except OSError as error:
        listing.unreadable[folder] = f"It cannot be listed ({error.strerror})."
        return {}
    found = {}
    for name in filterfalse(_LITTER.fullmatch, names):
        try:
            found[name] = (folder / name).stat()
        except FileNotFoundError:
            if (folder / name).is_symlink():
                listing.skipped[folder / name] = "It is a link to nothing."
        except OSError as error:
            listing.unreadable[folder / name] = f"It cannot be read ({error.strerror})."
    return found


def _is_ours(policy: ReadPolicy, folder: Path) -> bool:
    return forbidden_part(str(folder), policy.own_paths) in policy.own_paths


def _why_not_file(name: str, status: os.stat_result, siblings: Container[str]) -> str | None:
    """Why this is no finished, visible, regular file; None if it is one."""
    if not S_ISREG(status.st_mode):
        return "It is not a regular file."
    if name.startswith("."):
        return "Hidden files are not read."
    # Firefox reserves the final name with an empty file.
    is_reserved = not status.st_size and f"{name}.part" in siblings
    if is_reserved or name.lower().endswith(_DOWNLOAD_SUFFIXES):
        return "It is an unfinished download."
    return None
