"""Finds the values that a text gives to a secret's name, to a command or to a cookie."""

import re
import string
from collections.abc import Iterable, Iterator

from gardener_mcp.policy.late_patterns import compiled
from gardener_mcp.policy.named_secrets import names
from gardener_mcp.policy.named_secrets.commands import (
    LEADS_BY_OPTION,
    PASSWORD_LEADS,
    SYNTAX_LEADS,
    Lead,
)
from gardener_mcp.policy.named_secrets.names import Claim, claim_of
from gardener_mcp.policy.named_secrets.values import JUDGED_CHARS, Syntax, is_secret, secret_at
from gardener_mcp.policy.secret_rules import Finding

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_ALL_STEMS = names.COMMON_STEMS + names.OTHER_STEMS
# The marks of a text are the characters in it that can show a word to be a value.
_SYNTAX = b":=\"'>"
_NO_SYNTAX = b"0123456789@?"  # "?" also stands for any character outside ASCII
_NO_MARKS = bytes(byte for byte in range(128) if byte not in _SYNTAX + _NO_SYNTAX)
_OPTION_LETTER = r"""-(?<=[\s"']-)-?([A-Za-z])"""
_LONGEST_NAME = 64
_LOOKED_BACK = 100

_QUOTE = r"""(?:\\{0,7}["']|&quot;)"""
_GAP = r"[ \t]{0,40}+"
_NEW_LINE = rf"(?:\r?\n|\\{{1,4}}n){_GAP}"
_BEFORE_A_STRING = rf"(?=[br]?{_QUOTE})"
_TYPE = r"[\w&][\w&'.\[\]<>|? ]{0,30}?"
# The rest of a name, and what joins it to a value. The group that matches tells the form.
_JOINT = (
    r"(?P<name>[\w.-]{0,48}+)(?<![.-])(?:"
    rf"(?P<pair>{_QUOTE}?,?{_GAP}(?:{_NEW_LINE})?{_QUOTE}?(?i:value|default){_QUOTE}? ?[:=] ?)"
    rf"|(?P<typed>(?:\??: ?{_TYPE}| string|\[\d{{0,4}}\]) ?= {_BEFORE_A_STRING})"
    rf"|(?P<fallback>{_QUOTE}?[\])]? (?:\|\||\?\?|or) {_BEFORE_A_STRING}|:-)"
    rf"|(?P<block>: [|>][+-]?{_NEW_LINE})"
    r"|(?P<tight>=(?![=>~\s])|%3[Dd])"
    rf"|(?P<spaced>(?:{_QUOTE}\]?|\]|`|\*\*)?{_GAP}(?:=>|[:?]?=|:(?!:)|：)(?![=~])(?:\*\* )?{_GAP}"
    rf"(?:{_NEW_LINE}{_BEFORE_A_STRING}(?![^\n]{{0,200}}?:))?)"
    rf"|(?P<compared> [=!]==? {_BEFORE_A_STRING})"
    r"|(?P<element>>(?:<!\[CDATA\[)?)"
    rf"|(?P<call>\({_BEFORE_A_STRING})"
    rf"|(?P<listed>{_QUOTE}, ?{_BEFORE_A_STRING})"
    r"|(?P<words>(?: for \S{1,40}(?: \S{1,20})?)? (?:is|ist|lautet):? |[ \t]{1,40}+))"
)
_STARTS_A_LINE = r"""(?:^|\n|\\n)[\s\d>+→#-]{0,60}+["']?\Z"""
_SETS_A_VARIABLE = r"(?:\bENV|\bsetx|\bsetenv|\bset(?: -\w{1,3})?|#define) \Z"

_COOKIES = rf"(?i:cookie{_QUOTE}?\]?{_GAP}[:=,]{_GAP}|--cookie |curl\b[^\n]{{0,300}}? -b ){_QUOTE}?"
_ONE_COOKIE = r"""([\w.%-]{1,64}+)="?([^\s;"'`\\]*+)"?(?:; ?)?"""
_COOKIE_ATTRIBUTES = ("path", "domain", "expires", "max-age", "samesite", "priority")
_LOGIN_COOKIE = r"(?i:sess|sid|auth|token|jwt|login|remember)"
# Connection strings: Go's for MySQL, Oracle's, and URLs with a token for a user name.
_LOGINS = (
    ("@tcp(", r"\w:([^\s:\"'`]{1,128})@tcp\(", names.PASSWORD),
    ("sqlplus ", r"sqlplus (?:-\w )?\w{1,32}/([^\s@]{1,128})", names.PASSWORD),
    (":thin:", r":thin:\w{1,32}/([^\s@]{1,128})@", names.PASSWORD),
    ("://", r"://([\w-]{20,200}+)@", names.MAYBE_KEY),
)


def find(text: str, plain: bytes, lowered: str) -> list[Finding]:
    """The named secrets in a text. `plain` and `lowered` are ASCII copies with its offsets."""
    marks = plain.translate(None, _NO_MARKS)
    options = compiled(_OPTION_LETTER).findall(text) if "-" in text else None
    # Among bare words, only a password in a few fixed phrases can be told from the rest.
    if not (marks or options or "pass" in lowered):
        return []
    findings: list[Finding] = []
    has_syntax = bool(marks.strip(_NO_SYNTAX)) or "：" in text
    stems = []
    for stem in _ALL_STEMS if has_syntax else names.COMMON_STEMS:
        if stem in lowered:
            stems.append(stem)
    if stems:
        findings += _after_names(text, lowered, stems)
    if "pass" in stems:
        findings += _after_leads(text, lowered, PASSWORD_LEADS)
    if options:
        for letter in LEADS_BY_OPTION.keys() & options:
            findings += _after_leads(text, lowered, LEADS_BY_OPTION[letter])
    if has_syntax:
        findings += _after_leads(text, lowered, SYNTAX_LEADS)
        if "cookie" in lowered or " -b " in text:
            findings += _in_cookies(text)
    if "@" in text:
        findings += _in_logins(text)
    return findings


def family_of_member(key: str, value: str) -> str | None:
    """The family of a JSON string that its key marks as a secret."""
    claim = claim_of(key[-_LONGEST_NAME:])
    if claim and is_secret(value[:JUDGED_CHARS], claim, Syntax.DATA):
        return claim.family
    return None


def _after_names(text: str, lowered: str, stems: Iterable[str]) -> Iterator[Finding]:
    done = 0
    for position in sorted(at for stem in stems for at in _positions(lowered, stem)):
        if position < done or not (joint := compiled(_JOINT).match(text, position)):
            continue
        done = joint.end("name")
        if finding := _after_name(text, joint):
            done = finding.end
            yield finding


def _positions(text: str, literal: str) -> Iterator[int]:
    position = text.find(literal)
    while position >= 0:
        yield position
        position = text.find(literal, position + 1)


def _after_name(text: str, joint: re.Match[str]) -> Finding | None:
    """The secret after a name, of which `joint` has matched the end."""
    name_end = joint.end("name")
    up_to_joint = text[max(name_end - _LOOKED_BACK, 0) : name_end]
    before = up_to_joint.rstrip(_NAME_CHARACTERS)
    name = up_to_joint[len(before) :][-_LONGEST_NAME:]
    if before.endswith("\\") and name.startswith(("n", "t")):  # an escape, as in JSON
        before, name = before + name[0], name[1:]
    if before.lower().endswith(("api ", "access ", "secret ", "license ")):
        name = f"{before.split()[-1]} {name}"
    claim = claim_of(name, in_query=before.endswith(("?", "&", "&amp;")))
    if not claim or not (syntax := _syntax(before, name, claim, joint)):
        return None
    span = secret_at(text, joint.end(), claim, syntax)
    return Finding(*span, claim.family) if span else None


def _syntax(before: str, name: str, claim: Claim, joint: re.Match[str]) -> Syntax | None:
    """How to read what follows a name; None if it is not the name's value."""
    is_option = name.startswith("-")
    match joint.lastgroup:
        case "tight" if is_option or name.isupper() or before.endswith(("?", "&", ";", "=")):
            return Syntax.DATA
        case "tight":
            return Syntax.CODE if before.endswith(("(", ", ")) else Syntax.SETTING
        case "spaced" if before.endswith(("/", "? ")):  # a path in a message, or `a ? key : b`
            return None
        case "spaced" if name.startswith(("self.", "this.")):
            return Syntax.CODE
        case "spaced":
            is_setting = name.isupper() or compiled(_STARTS_A_LINE).search(before)
            return Syntax.SETTING if is_setting else Syntax.CODE
        case "pair" | "block":
            return Syntax.SETTING
        case "typed" | "fallback":
            return Syntax.DATA
        case "element" if before.endswith(("<", ":", 'name="', 'key="')):
            return (
                Syntax.DATA
                if compiled(r"[^<\n]{1,200}+</").match(joint.string, joint.end())
                else None
            )
        case "call" if compiled(r"(?:^|\.)(?:set|with|password$|apiKey$)").search(name):
            return Syntax.DATA
        case "listed" | "words" if is_option:
            return Syntax.SETTING
        case "words" if compiled(_SETS_A_VARIABLE).search(before):
            is_quoted = joint.string.startswith(("'", '"'), joint.end())
            return Syntax.SETTING if is_quoted or "pass" in name.lower() else Syntax.PROSE
        case "words" if claim.random_from and claim != names.MAYBE_TOKEN:
            return None
        case "listed" | "words" | "compared":
            return Syntax.PROSE
    return None


def _after_leads(text: str, lowered: str, leads: Iterable[Lead]) -> list[Finding]:
    findings = []
    for lead in leads:
        if lead.literal not in lowered:
            continue
        done = 0
        for match in compiled(lead.pattern).finditer(text):
            if match.end() < done:
                continue
            if span := secret_at(text, match.end(), lead.claim, lead.syntax):
                findings.append(Finding(*span, lead.claim.family))
                done = span[1]
    return findings


def _in_cookies(text: str) -> Iterator[Finding]:
    """The values in cookie headers, apart from plain preferences such as `theme=dark`."""
    position = 0
    while header := compiled(_COOKIES).search(text, position):
        position = header.end()
        while cookie := compiled(_ONE_COOKIE).match(text, position):
            position = cookie.end()
            name, value = cookie.groups()
            if name.lower() in _COOKIE_ATTRIBUTES:
                continue
            claim = names.KEY if compiled(_LOGIN_COOKIE).search(name) else names.MAYBE_TOKEN
            if is_secret(value[:JUDGED_CHARS], claim, Syntax.DATA):
                yield Finding(*cookie.span(2), "cookie")


def _in_logins(text: str) -> Iterator[Finding]:
    for literal, pattern, claim in _LOGINS:
        if literal in text:
            for login in compiled(pattern).finditer(text):
                if is_secret(login[1], claim, Syntax.DATA):
                    yield Finding(*login.span(1), claim.family)
