"""Which files a caller may have read: the never-index list, and `read_roots` for agents."""

import os
from typing import NamedTuple

from gardener_mcp.base.paths import PathLike, Places, is_unnamed_share, shorten
from gardener_mcp.config import load_config
from gardener_mcp.errors import RefusedError
from gardener_mcp.policy.never_index import forbidden_part, is_within


class ReadPolicy(NamedTuple):
    """Decides whether one caller may have a file read."""

    own_paths: tuple[str, ...]
    roots: tuple[str, ...] | None
    """None for the owner, who is not confined."""

    def may_look_at(self, path: PathLike) -> bool:
        """Whether the system may be asked about this path at all, which would contact its host."""
        return self.roots is None or not is_unnamed_share(path, self.roots)

    def refusal(self, path: PathLike) -> str | None:
        """Why this absolute path may not be read; None if it may."""
        if self.may_look_at(path) and (part := forbidden_part(os.fspath(path), self.own_paths)):
            return (
                f"{shorten(path)} is never read, because {shorten(part)} is on the never-index "
                "list. Copy what you need, without secrets, to another place."
            )
        if self.roots is not None and not is_within(os.fspath(path), self.roots):
            roots = ", ".join(map(shorten, self.roots)) or "none"
            return (
                f"{shorten(path)} is outside read_roots ({roots}). Ask the user to move it "
                "there, or to add its folder to read_roots in config.toml."
            )
        return None

    def require(self, path: PathLike) -> None:
        """Raise `RefusedError` if this absolute path may not be read."""
        if refusal := self.refusal(path):
            raise RefusedError(refusal)


def read_policy(places: Places, *, confined: bool) -> ReadPolicy:
    """The policy for a caller; a `confined` one is kept to `read_roots`.

    For that one it raises `ConfigError` while the config is broken.
    """
    roots = tuple(map(str, load_config(places).read_roots)) if confined else None
    return ReadPolicy((str(places.data_dir), str(places.config)), roots)
