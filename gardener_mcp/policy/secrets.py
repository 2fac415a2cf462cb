"""The one gate that masks secrets in text that is stored or sent."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from gardener_mcp.policy.late_patterns import compiled
from gardener_mcp.policy.secret_prefilter import candidate_rules
from gardener_mcp.policy.secret_rules import FAR_LITERALS, FAR_REACH, REACH, REDACTED, Finding, Rule

__all__ = [
    "REDACTED",
    "Masked",
    "mask",
    "mask_json",
    "mask_observed",
    "mask_observed_json",
    "mask_part",
    "needs_masking",
]

_KEY_END_CHARS = 64  # What marks a key as a secret's stands at its end.
# Ordinary text needs two or three passes. One that is built to give up a single secret in each
# would take quadratic time, so it is hidden whole.
_MOST_PASSES = 16


class Masked(NamedTuple):
    """A text without its secrets, and the names of their families, each once."""

    text: str
    families: tuple[str, ...]


def mask(text: str) -> Masked:
    """Replace each secret, after its prefix, with REDACTED. Masking again changes nothing."""
    return _mask(text, False)


def mask_part(text: str, start: int, end: int) -> str:
    """`text[start:end]` with an ellipsis at each cut, or else the whole text, masked.

    Only the part and what could mark a secret in it are looked at. If that finds one, a cut might
    hide the rest of it, so all is masked. That is rare, as text is masked when it is stored.
    """
    first, last = start, end
    for literal in FAR_LITERALS:
        before = text.rfind(literal, 0, start + len(literal))
        if before >= 0:
            first = min(first, before)
        if before >= 0 or literal in text[start:end]:
            last = end + FAR_REACH
    # A token may be of any length, but holds no space.
    first = max(text.rfind(" ", 0, first) - REACH, 0)
    space_after = text.find(" ", last)
    if mask(text[first : space_after + REACH if space_after >= 0 else None]).families:
        return mask(text).text
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"


def mask_observed(text: str) -> Masked:
    """Mask text that was not written for the store: transcripts, files and table rows.

    Beyond `mask`, this hides a literal value that is given to a secret's name.
    """
    return _mask(text, True)


def needs_masking(text: str) -> bool:
    """Whether `mask_observed` would change this text. Asking is quicker, where most need none."""
    return bool(_findings(text, True))


def mask_json(value: Any) -> tuple[Any, tuple[str, ...]]:
    """Mask every string and key of a JSON value. Without a finding, return the same object."""
    return _mask_document(value, is_observed=False)


def mask_observed_json(value: Any) -> tuple[Any, tuple[str, ...]]:
    """Like `mask_json`, for a value that was not written for the store."""
    return _mask_document(value, is_observed=True)


class _NamedSecrets(NamedTuple):
    find: Callable[[str, bytes, str], list[Finding]]
    family_of_member: Callable[[str, str], str | None]


@cache
def _named_secrets() -> _NamedSecrets:
    """Load the rules for observed text, which a process that only reads never needs."""
    from gardener_mcp.policy.named_secrets import finding

    return _NamedSecrets(finding.find, finding.family_of_member)


def _findings(text: str, is_observed: bool) -> list[Finding]:
    plain = text.encode("ascii", "replace")  # one byte per character, so offsets carry over
    lowered = text.lower() if text.isascii() else plain.decode("ascii").lower()
    rules = candidate_rules(text, plain, lowered)
    # Shapes go first, since they name the family and leave the prefix readable.
    if rules and (by_shape := list(_find(text, rules))):
        return by_shape
    return _named_secrets().find(text, plain, lowered) if is_observed else []


def _mask(text: str, is_observed: bool) -> Masked:
    families: tuple[str, ...] = ()
    passes = 0
    # Masking shortens the text, which can bring a secret within reach of its context.
    while True:
        findings = _findings(text, is_observed)
        if not findings:
            return Masked(text, families)
        passes += 1
        if is_observed and passes > _MOST_PASSES:
            return Masked(REDACTED, families)
        findings.sort()
        text = _redact(text, findings)
        families = _each_once([*families, *(finding.family for finding in findings)])


def _mask_document(value: Any, *, is_observed: bool) -> tuple[Any, tuple[str, ...]]:
    families: list[str] = []
    masked = _mask_value(value, "", is_observed, families)
    return (masked, _each_once(families)) if families else (value, ())


def _mask_value(value: Any, key: str, is_observed: bool, families: list[str]) -> Any:
    if isinstance(value, str):
        masked = _mask_string(value, key, is_observed)
        families.extend(masked.families)
        return masked.text
    if isinstance(value, list | tuple):
        return [_mask_value(item, key, is_observed, families) for item in value]
    if not isinstance(value, dict):
        return value
    members: dict[Any, Any] = {}
    for name, member in value.items():
        masked_name = _mask_value(name, "", is_observed, families)
        while masked_name != name and (masked_name in members or masked_name in value):
            masked_name += f" ({len(members) + 1})"  # two keys must not become one
        members[masked_name] = _mask_value(member, str(masked_name), is_observed, families)
    return members


def _mask_string(text: str, key: str, is_observed: bool) -> Masked:
    """Mask a string as if it followed its key, which may be all that marks it as a secret."""
    if is_observed and (family := _named_secrets().family_of_member(key, text)):
        by_shape = mask(text)
        is_known = by_shape.text.endswith(REDACTED) and " " not in text
        return by_shape if is_known else Masked(REDACTED, (family,))
    label = f"{key[-_KEY_END_CHARS:]}: " if key else ""
    masked = _mask(label + text, is_observed)
    if not masked.text.startswith(label):
        return _mask(text, is_observed)
    return Masked(masked.text[len(label) :], masked.families)


def _find(text: str, rules: Iterable[Rule]) -> Iterator[Finding]:
    for rule in rules:
        for match in compiled(rule.pattern).finditer(text):
            secret = match["secret"]
            if secret in (None, REDACTED):
                continue
            if not compiled(rule.placeholder).fullmatch(secret):
                yield Finding(*match.span("secret"), rule.family)


def _redact(text: str, findings: list[Finding]) -> str:
    """Replace the sorted findings. Those that overlap become one, so that none leaves a tail."""
    parts = []
    position = 0
    for start, end, _ in findings:
        if start >= position:
            parts += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join([*parts, text[position:]])


def _each_once(families: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(families))
