"""The one gate that masks secrets in text that is stored or sent."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from gardener_mcp.policy.secret_rules import (
    CONTEXT_RULES,
    PREFIX_RULES,
    REDACTED,
    RUN_CHARACTERS,
    SHORTEST_RUN,
    Rule,
)

__all__ = ["REDACTED", "Masked", "mask", "mask_json", "mask_observed", "mask_observed_json"]

_KEY_END_CHARS = 64  # What marks a key as a secret's stands at its end.


class Masked(NamedTuple):
    """A text without its secrets, and the names of their families, each once."""

    text: str
    families: tuple[str, ...]


_Gate = Callable[[str], Masked]


class _Finding(NamedTuple):
    start: int
    end: int
    family: str


def mask(text: str) -> Masked:
    """Replace each secret, after its prefix, with REDACTED. Masking again changes nothing."""
    families: tuple[str, ...] = ()
    # Masking shortens the text, which can bring a secret within reach of its context.
    while rules := _candidate_rules(text):
        findings = sorted(_find(text, rules))
        if not findings:
            break
        text = _redact(text, findings)
        families = _each_once([*families, *(finding.family for finding in findings)])
    return Masked(text, families)


def mask_observed(text: str) -> Masked:
    """Mask text that was not written for the store: transcripts, files and table rows."""
    return mask(text)


def mask_json(value: Any) -> tuple[Any, tuple[str, ...]]:
    """Mask every string and key of a JSON value. Without a finding, return the same object."""
    return _mask_document(value, mask)


def mask_observed_json(value: Any) -> tuple[Any, tuple[str, ...]]:
    """Like `mask_json`, for a value that was not written for the store."""
    return _mask_document(value, mask_observed)


def _mask_document(value: Any, gate: _Gate) -> tuple[Any, tuple[str, ...]]:
    families: list[str] = []
    masked = _mask_value(value, "", gate, families)
    return (masked, _each_once(families)) if families else (value, ())


def _mask_value(value: Any, key: str, gate: _Gate, families: list[str]) -> Any:
    if isinstance(value, str):
        return _mask_string(value, key, gate, families)
    if isinstance(value, list | tuple):
        return [_mask_value(item, key, gate, families) for item in value]
    if not isinstance(value, dict):
        return value
    members: dict[Any, Any] = {}
    for name, member in value.items():
        masked_name = _mask_value(name, "", gate, families)
        while masked_name != name and (masked_name in members or masked_name in value):
            masked_name += f" ({len(members) + 1})"  # two keys must not become one
        members[masked_name] = _mask_value(member, str(masked_name), gate, families)
    return members


def _mask_string(text: str, key: str, gate: _Gate, families: list[str]) -> str:
    """Mask a string as if it followed its key, which may be all that marks it as a secret."""
    label = f"{key[-_KEY_END_CHARS:]}: " if key else ""
    masked = gate(label + text)
    if not masked.text.startswith(label):
        label, masked = "", gate(text)
    families.extend(masked.families)
    return masked.text[len(label) :]


def _by_literal(rules: Iterable[Rule]) -> dict[str, list[Rule]]:
    index: dict[str, list[Rule]] = {}
    for rule in rules:
        index.setdefault(rule.literal, []).append(rule)
    return index


_PREFIX_RULES = _by_literal(PREFIX_RULES)
# One missing character, such as "_", rules out dozens of literals at once.
_PREFIX_LITERALS_BY_ENDING = [
    (ending, [literal for literal in _PREFIX_RULES if literal[-1] == ending])
    for ending in sorted({literal[-1] for literal in _PREFIX_RULES})
]
_CONTEXT_RULES = _by_literal(CONTEXT_RULES)
# Translates a text to its outline: "x" for each character of a run, a space for any other.
_OUTLINE = bytes(ord("x" if chr(byte) in RUN_CHARACTERS else " ") for byte in range(256))
_LONG_RUN = b"x" * SHORTEST_RUN


def _candidate_rules(text: str) -> list[Rule]:
    """The rules that could match, chosen without running a pattern."""
    plain = text.encode("ascii", "replace")  # one byte per character, so offsets carry over
    lowered = plain.lower().decode("ascii")
    rules = []
    for literal in _CONTEXT_RULES:
        if literal in lowered:
            rules += _CONTEXT_RULES[literal]
    if runs := _long_runs(text, plain.translate(_OUTLINE)):
        for ending, literals in _PREFIX_LITERALS_BY_ENDING:
            if ending in runs:
                for literal in literals:
                    if literal in runs:
                        rules += _PREFIX_RULES[literal]
    return rules


def _long_runs(text: str, outline: bytes) -> str:
    """The runs of `text` that are long enough to be a secret, joined by spaces."""
    runs = []
    end = 0
    while (start := outline.find(_LONG_RUN, end)) >= 0:
        end = outline.find(b" ", start)
        if end < 0:
            end = len(outline)
        runs.append(text[start:end])
    return " ".join(runs)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII | re.DOTALL)


def _find(text: str, rules: Iterable[Rule]) -> Iterator[_Finding]:
    for rule in rules:
        for match in _compiled(rule.pattern).finditer(text):
            secret = match["secret"]
            if secret in (None, REDACTED):
                continue
            if not _compiled(rule.placeholder).fullmatch(secret):
                yield _Finding(*match.span("secret"), rule.family)


def _redact(text: str, findings: list[_Finding]) -> str:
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
