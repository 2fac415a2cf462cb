"""What a turn, an action or a heading must pass, be it imported or from another device."""

import functools
import json
from collections.abc import Mapping
from typing import Any

import msgspec

from gardener_mcp.errors import InvalidInputError
from gardener_mcp.exclusions.decision import Exclusions, may_tell_of_all
from gardener_mcp.models import ACTION_KINDS, CONVERSATION
from gardener_mcp.policy import checks
from gardener_mcp.policy.checks import shown
from gardener_mcp.policy.secrets import Masked, mask_observed, mask_observed_json, needs_masking
from gardener_mcp.store.tables.turns import EventRow

LABEL_CHARS = 5_000
_CACHED_CHARS = 1_000
_TEXTS = {
    *("role", "session", "cwd", "turn", "occasion", "question", "purpose", "outcome", "command"),
    *("change", "branch", "commit", "ending", "reason"),
}


def admitted_text(text: object) -> Masked:
    """A part's text as it may be stored."""
    text = checks.check_text(text, "content")
    return mask_observed(text) if needs_masking(text) else Masked(text, ())


@functools.lru_cache(1024)
def admitted_label(text: str, what: str) -> str:
    """A role, a path or the like as it may be stored. The same ones come again and again."""
    return mask_observed(checks.check_text(text, what, LABEL_CHARS)).text


def admitted_meta(meta: Mapping[str, Any]) -> tuple[Mapping[str, Any], tuple[str, ...]]:
    """A part's meta as it may be stored, and the families of the secrets that were in it."""
    if not meta:
        return meta, ()
    document = msgspec.json.encode(meta)
    admit = _admitted_small_meta if len(document) <= _CACHED_CHARS else _admitted_meta
    return admit(document)


def _admitted_meta(document: bytes) -> tuple[Mapping[str, Any], tuple[str, ...]]:
    """Check the fields that a hand-over will read."""
    meta = checks.check_object(json.loads(document), "meta")
    for key in meta.keys() & _TEXTS:
        checks.check_text(meta[key], f"meta.{key}", LABEL_CHARS)
    if meta.get("kind", CONVERSATION) not in (*ACTION_KINDS, CONVERSATION):
        raise InvalidInputError(f"meta.kind cannot be {shown(meta['kind'])}.")
    if meta.get("kind") == "error" and "command" not in meta:
        raise InvalidInputError("An error needs meta.command, the command that failed.")
    checks.check_flag(meta.get("approved", False), "meta.approved")
    checks.check_names(meta.get("claims", ()), "meta.claims")
    if not isinstance(meta.get("source_ref", {}), dict):
        raise InvalidInputError("meta.source_ref must be an object.")
    return mask_observed_json(meta)


_admitted_small_meta = functools.lru_cache(4096)(_admitted_meta)


class Screen:
    """Judges parts by the owner's exclusions, in the order in which they come."""

    def __init__(self) -> None:
        self.partly_excluded: set[tuple[str, str]] = set()
        """The source and session of each conversation that passed through an excluded folder."""

    def keeps_out(self, exclusions: Exclusions, source: str, event: EventRow, path: str) -> bool:
        """`path` is that of its transcript."""
        kind, cwd, time = event.meta.get("kind"), event.cwd, event.time
        is_by_its_file = not cwd and exclusions.covers_file(path)
        if is_by_its_file or exclusions.covers_stored(cwd, event.project, time):
            self.partly_excluded.add((source, event.session))
            return True
        if may_tell_of_all(kind) and (source, event.session) in self.partly_excluded:
            return True
        texts = event.text, event.meta.get("command")
        return kind in ACTION_KINDS and exclusions.covers_action(texts, cwd, time)
