"""Chooses the rules that could match a text without running a pattern. Most texts get none."""

from functools import lru_cache

from gardener_mcp.policy.secret_rules import (
    CONTEXT_RULES,
    NAMED_AWS_SECRET,
    PREFIX_RULES,
    RUN_CHARACTERS,
    SHORTEST_AWS_SECRET,
    SHORTEST_RUN,
    Rule,
)

# Translates a text to its outline: "x" for each character of a run, a space for any other.
_OUTLINE = bytes(ord("x" if chr(byte) in RUN_CHARACTERS else " ") for byte in range(256))
_LONG_RUN = b"x" * SHORTEST_RUN
_RARE_CHARACTERS = "AQS."
_LONGEST_REMEMBERED = 200

_Groups = dict[str, list[Rule]]


def _rare_part(literal: str) -> str:
    """A character of a literal that ordinary words seldom hold, or else all of the literal."""
    return next((character for character in _RARE_CHARACTERS if character in literal), literal)


def _group_prefix_rules() -> tuple[_Groups, _Groups]:
    """Group rules by the two characters before their literal's separator, or by its rare part."""
    by_stem: _Groups = {}
    by_rare_part: _Groups = {}
    for rule in PREFIX_RULES:
        stem, separator, _ = rule.literal.replace("-", "_").partition("_")
        if separator and len(stem) >= 2:
            by_stem.setdefault(stem[-2:], []).append(rule)
        else:
            by_rare_part.setdefault(_rare_part(rule.literal), []).append(rule)
    return by_stem, by_rare_part


def _group_context_rules() -> list[tuple[str, str, list[Rule]]]:
    """The context rules by their mark and their literal."""
    groups: dict[tuple[str, str], list[Rule]] = {}
    for rule in CONTEXT_RULES:
        for mark in rule.marks:
            groups.setdefault((mark, rule.literal), []).append(rule)
    return [(mark, literal, rules) for (mark, literal), rules in groups.items()]


_BY_STEM, _BY_RARE_PART = _group_prefix_rules()
_CONTEXT_GROUPS = _group_context_rules()


def candidate_rules(text: str, plain: bytes, lowered: str) -> list[Rule]:
    """The rules worth trying. `plain` and `lowered` are ASCII copies with the text's offsets."""
    rules = []
    for mark, literal, group in _CONTEXT_GROUPS:
        if mark in text and literal in lowered:
            rules += group
    outline = plain.translate(_OUTLINE)
    start = outline.find(_LONG_RUN)
    if start < 0:
        return rules
    runs = []
    while start >= 0:
        end = outline.find(b" ", start)
        if end < 0:
            runs.append(text[start:])
            break
        runs.append(text[start:end])
        start = outline.find(_LONG_RUN, end)
    joined = " ".join(runs)
    if len(joined) >= SHORTEST_AWS_SECRET and "secret" in lowered:
        rules.append(NAMED_AWS_SECRET)
    rules += _remembered(joined) if len(joined) <= _LONGEST_REMEMBERED else _prefix_rules(joined)
    return rules


def _prefix_rules(runs: str) -> tuple[Rule, ...]:
    """The rules whose literal lies in these runs."""
    rules = []
    for rare_part, group in _BY_RARE_PART.items():
        if rare_part in runs:
            rules += group
    stems = {piece[-2:] for piece in runs.replace("-", "_").split("_")[:-1]}
    for stem in stems:
        if stem in _BY_STEM:
            rules += _BY_STEM[stem]
    return tuple([rule for rule in rules if rule.literal in runs]) if rules else ()


# Most long runs are paths, and the same ones come again and again.
_remembered = lru_cache(1024)(_prefix_rules)
