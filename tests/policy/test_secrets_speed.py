"""What keeps masking cheap must never keep it from finding a secret."""

import re
import subprocess
import sys
from itertools import product
from re import _parser

import pytest

from gardener_mcp.policy import secrets
from gardener_mcp.policy.secret_prefilter import candidate_rules
from gardener_mcp.policy.secret_rules import (
    CONTEXT_RULES,
    NAMED_AWS_SECRET,
    PREFIX_RULES,
    RUN_CHARACTERS,
    SHORTEST_AWS_SECRET,
    SHORTEST_RUN,
    Rule,
)
from support import made_up_secrets

# An outline describes matches of a pattern: their literal characters, and these marks.
ONE_OF_RUN, MORE_OF_RUN, ANYTHING, SECRET = "①", "…", "□", "§"
CATEGORIES = {"CATEGORY_WORD", "CATEGORY_DIGIT"}  # all run characters, under re.ASCII
RUN = re.compile(f"[{re.escape(RUN_CHARACTERS)}{ONE_OF_RUN}{MORE_OF_RUN}]+")


def within_run_characters(kind, value):
    if kind.name == "LITERAL":
        return chr(value) in RUN_CHARACTERS
    if kind.name == "RANGE":
        return all(chr(code) in RUN_CHARACTERS for code in range(value[0], value[1] + 1))
    return kind.name == "CATEGORY" and value.name in CATEGORIES


def outlines(nodes, secret_group, ignore_case):
    """One outline for each way through the pattern. Unknown syntax counts as ANYTHING."""

    def of(inner):
        return outlines(inner, secret_group, ignore_case)

    def of_node(kind, value):
        match kind.name, value:
            case "LITERAL", code:
                return {chr(code)}
            case "IN", members if all(within_run_characters(*member) for member in members):
                return {ONE_OF_RUN}
            case "BRANCH", (_, branches):
                return set().union(*map(of, branches))
            case "SUBPATTERN", (group, flags, _, inner) if ignore_case or not flags & re.I:
                return {SECRET * (group == secret_group) + outline for outline in of(inner)}
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT", (least, _, inner):
                ways = of(inner)
                if not all(RUN.fullmatch(way) for way in ways):
                    return {ANYTHING + SECRET * any(SECRET in way for way in ways)}
                shortest = min(len(way.replace(MORE_OF_RUN, "")) for way in ways)
                return {ONE_OF_RUN * least * shortest + MORE_OF_RUN}
            case "ASSERT", (1, inner):  # a look-ahead's text is there too, though not here
                return {ANYTHING + outline + ANYTHING for outline in of(inner)}
            case "ASSERT" | "ASSERT_NOT" | "AT", _:
                return {""}
        return {ANYTHING}

    return {"".join(way) for way in product(*(of_node(*node) for node in nodes))}


def outlines_with_a_secret(rule, ignore_case):
    parsed = _parser.parse(rule.pattern, re.ASCII | re.DOTALL)
    found = outlines(parsed, parsed.state.groupdict["secret"], ignore_case)
    assert any(SECRET in outline for outline in found)
    return [outline.replace(SECRET, "") for outline in found if SECRET in outline]


def always_has_its_literal_in_a_long_run(rule):
    return all(
        any(
            rule.literal in run and len(run.replace(MORE_OF_RUN, "")) >= SHORTEST_RUN
            for run in RUN.findall(outline)
        )
        for outline in outlines_with_a_secret(rule, ignore_case=False)
    )


def test_every_match_of_a_token_rule_passes_the_prefilter():
    assert [rule for rule in PREFIX_RULES if not always_has_its_literal_in_a_long_run(rule)] == []


def test_every_match_of_a_context_rule_passes_the_prefilter():
    for rule in CONTEXT_RULES:
        for outline in outlines_with_a_secret(rule, ignore_case=True):
            assert rule.literal in outline.lower(), rule
        in_either_case = rule.marks == "zZ"
        for outline in outlines_with_a_secret(rule, ignore_case=in_either_case):
            assert any(mark in outline for mark in rule.marks), rule


def test_every_match_of_the_named_aws_rule_passes_the_prefilter():
    for outline in outlines_with_a_secret(NAMED_AWS_SECRET, ignore_case=True):
        assert "secret" in outline.lower()
        assert ONE_OF_RUN * SHORTEST_AWS_SECRET in outline
    assert NAMED_AWS_SECRET in offered("SECRET " + "x" * SHORTEST_AWS_SECRET)


@pytest.mark.parametrize(
    "pattern",
    [
        r"key_(?P<secret>\w{13,})",
        r"key_(?P<secret>[\w!]{40})",
        r"key_ ?(?P<secret>\w{40})",
        r"(?:key|pin)_(?P<secret>\w{40})",
        r"(?i:key_)(?P<secret>\w{40})",
    ],
)
def test_the_proof_rejects_a_rule_that_the_prefilter_would_hide(pattern):
    assert always_has_its_literal_in_a_long_run(Rule("", "key_", r"key_(?P<secret>\w{14})", ""))
    assert not always_has_its_literal_in_a_long_run(Rule("", "key_", pattern, ""))


def offered(text):
    plain = text.encode("ascii", "replace")
    return candidate_rules(text, plain, plain.decode().lower())


def test_the_prefilter_offers_every_rule_whose_condition_holds():
    for before, after in [("", ""), ("é中🙂\ud800 " + "y" * 30 + " ", "中")]:
        for rule in PREFIX_RULES:
            run = rule.literal.ljust(SHORTEST_RUN, "x")
            assert rule in offered(before + run + after)
        for rule in CONTEXT_RULES:
            for mark in rule.marks:
                assert rule in offered(before + rule.literal.upper() + mark + after)


def test_harmless_text_compiles_no_pattern():
    code = (
        "from gardener_mcp.policy import secrets\n"
        "secrets.mask('The session token header is foo_key, see docs/reference/headers.md')\n"
        "print(secrets.compiled.cache_info().currsize)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"0"


HOSTILE = [
    *("eyJ-", "ghs_1_ey", "sk-a", "kimi sk-", "AKIA/", "1111Q~", "glpat-....", "ghp_a_"),
    *("://a:", "://:@", "a:b@", "curl ", " -u a", " -u a:'", "secret_key=", "Bearer a"),
    *("Authorization: ", "\\", " ", "a", "a-", "1", ".", "\\n", "-----", "ABSK" + "a" * 110 + "/"),
    *('curl"', "curl\t", "curl\\\n", "curl.exe ", "libcurl "),
    made_up_secrets.pem_line("BEGIN"),
    made_up_secrets.pem_line("BEGIN") + "a" * 20,
    made_up_secrets.aws_key_id() + " ",
]


@pytest.mark.slow
@pytest.mark.parametrize("piece", HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_text_is_masked_without_quadratic_time(piece):
    """At this size a quadratic pattern would not finish."""
    opening = f"curl @ {made_up_secrets.pem_line('BEGIN')} x.ey{'x' * 20} Authorization: Bearer "
    text = f"{opening}{piece * (500_000 // len(piece))}\n{made_up_secrets.github_token()}"
    assert made_up_secrets.github_token() not in secrets.mask(text).text
