"""The shapes of the secrets that are masked.

Patterns stay strings until a text needs them. To keep time linear, a pattern may scan without
bound only where it then succeeds, or where it stops at the next place it could start from.
"""

import re
from typing import NamedTuple

REDACTED = "***REDACTED***"

# Every match of a rule in PREFIX_RULES has its literal inside such a run.
RUN_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.+/=~"
SHORTEST_RUN = 18

# How many characters from a secret the text may lie that marks it as one. The rules with one of
# these literals reach over any number of lines after it, and look far ahead for a key's end.
REACH, FAR_REACH = 1_000, 21_000
FAR_LITERALS = ("PRIVATE KEY", "curl")


class Rule(NamedTuple):
    """The shape of one kind of secret. Its patterns are compiled with re.ASCII and re.DOTALL."""

    family: str
    literal: str  # found in every match, so a text without it skips the pattern
    pattern: str  # its group "secret" is what gets masked
    placeholder: str  # a "secret" that matches this in full stays
    marks: str = ""  # of a context rule: every match has one, and they are quick to look for


class Finding(NamedTuple):
    """Where a secret lies in a text."""

    start: int
    end: int
    family: str


_ALNUM = "[A-Za-z0-9]"
_HEX = "[0-9a-fA-F]"
_URL_SAFE = r"[\w-]"
_BASE64 = "[A-Za-z0-9+/]"
_PADDED = "[A-Za-z0-9+/=]"
_ANY_BASE64 = r"[\w+/=-]"

# These end in a letter or digit, yet separate words: \n, \x20, \u4e2d, %3D, %253D, ANSI codes.
_ESCAPES = (
    r"\\[abefnrtv0]",
    rf"\\x{_HEX}{{2}}",
    rf"\\u{_HEX}{{4}}",
    rf"%{_HEX}{{2}}",
    rf"%25{_HEX}{{2}}",
    r"\[[mK]",
    r"[\[;]\d[mKG]",
    r"[\[;]\d\dm",
    r"[\[;]\d\d\dm",
    r"\x1b\(B",
)

_WORDS = r"[a-z]{1,14}(?:[_-][a-z]{1,14})++|[A-Z]{1,14}(?:[_-][A-Z]{1,14})++"
_STAND_IN = (
    r"[A-Z]{1,14}(?:_[A-Z]{1,14})++"
    r"|(?i:(?:your|insert|replace|example|placeholder)[a-z_.-]*|[a-z_.-]+[_-](?:here|placeholder))"
)
_TOKEN_STAND_IN = _STAND_IN + r"|(?i:[a-z_.]+[_.][a-z]{0,12}(?:token|key))"
_PASSWORD_STAND_IN = _STAND_IN + (
    r"|\$[A-Z_][A-Z0-9_]*|\$[A-Za-z_]+|\$\d|\$env:\w+|\$[{(].*|[#%]?\{.*|<.*|\[[\w -]*\]"
    r"|%[sv]|%\(\w+\)s|%\w+%|[*.xX…•]+|(?i:(?:my|db)?[_-]?(?:pass(?:word|wd)?|pwd?|token))"
)


def _word_start(behind: int = 0) -> str:
    r"""Assert that a word began `behind` characters ago; \b fails after `_` and after escapes."""
    skip = f".{{{behind}}}"
    after_escape = "|".join(f"(?<={escape}{skip})" for escape in _ESCAPES)
    return f"(?:(?<!{_ALNUM}{skip})|{after_escape})"


def _word(literal: str) -> str:
    """A pattern for `literal` at the start of a word."""
    # With the literal first, the regex engine jumps from one occurrence to the next.
    return re.escape(literal) + _word_start(len(literal))


def _prefixed(family: str, prefixes: str, body: str, kept: str = "") -> list[Rule]:
    """One rule per prefix. `kept` is a variable part of the prefix, which stays readable."""
    return [
        Rule(family, prefix, f"{_word(prefix)}{kept}(?P<secret>{body})", _WORDS)
        for prefix in prefixes.split()
    ]


def _at_least(count: int, characters: str) -> str:
    return f"{characters}{{{count},}}+"


def _hex(count: int) -> str:
    return f"{_HEX}{{{count}}}{_ALNUM}*+"


def _dotted(count: int, characters: str = r"[\w.-]") -> str:
    """A body with dots in it, which leaves a sentence its full stop."""
    return rf"{characters}{{{count},}}(?<!\.)"


_AWS_ID_PREFIXES = "AKIA ASIA ABIA ACCA"
# Bounded, because long runs of capitals are common in base64.
_AWS_ID_BODY = rf"[A-Z0-9]{{16,32}}+(?!{_ALNUM})"
_AWS_SECRET = rf"(?<![+/\\%]){_word_start()}(?P<secret>{_BASE64}{{40,48}}+)(?!{_BASE64})"
_PATH = r"/?(?:[A-Za-z][a-z0-9]{1,15}/){3}.*"


def _aws_secrets_beside(prefix: str) -> list[Rule]:
    """Rules for an AWS secret key, which has no prefix, shortly after or before its key id."""
    key_id = f"{_word(prefix)}[A-Z0-9]?{_AWS_ID_BODY}"
    patterns = (
        f"{key_id}.{{1,100}}?{_AWS_SECRET}",
        f"(?={_BASE64}{{40}}){_AWS_SECRET}(?=.{{1,100}}?{key_id})",
    )
    return [Rule("AWS secret key", prefix, p, f"[0-9a-f]+|{_PATH}") for p in patterns]


# Secrets known by their own shape, which nearly always starts with a prefix.
PREFIX_RULES: tuple[Rule, ...] = (
    *_prefixed("Gardener access token", "gmcp_", _at_least(43, _URL_SAFE)),
    *_prefixed("Gardener devices key", "gmcpkey_", _at_least(40, _ALNUM)),
    *_prefixed("Anthropic API key", "sk-ant-api", _at_least(40, _URL_SAFE), r"\d\d-"),
    *_prefixed("Anthropic admin key", "sk-ant-admin", _at_least(40, _URL_SAFE), r"\d\d-"),
    *_prefixed(
        "Anthropic login token",
        "sk-ant-oat sk-ant-ort sk-ant-sid",
        _at_least(40, _URL_SAFE),
        r"\d\d-",
    ),
    *_prefixed("OpenAI API key", "sk-proj- sk-svcacct- sk-admin-", _at_least(40, _URL_SAFE)),
    *_prefixed("OpenAI API key", "sk-", f"{_ALNUM}{{20,80}}T3BlbkFJ{_at_least(20, _ALNUM)}"),
    *_prefixed("OpenRouter API key", "sk-or-v1-", _hex(64)),
    # DeepSeek, Kimi and many OpenAI-compatible services share this shape.
    *_prefixed("sk- API key", "sk-", f"(?!{_ALNUM}{{20,80}}T3BlbkFJ){_ALNUM}{{32}}{_URL_SAFE}*+"),
    *_prefixed("Kimi API key", "sk-kimi-", _at_least(40, _URL_SAFE)),
    Rule(
        "Kimi API key",
        "sk-",
        rf"(?i:kimi|moonshot).{{0,80}}?{_word('sk-')}(?!{_ALNUM}{{32}}|[a-z]{{2,7}}-)"
        f"(?P<secret>{_at_least(48, _URL_SAFE)})",
        _WORDS,
    ),
    *_prefixed("GitHub token", "ghp_ gho_ ghu_ ghr_ ghs_", _at_least(36, r"\w")),
    *_prefixed("GitHub token", "ghs_", r"\d{1,20}_ey" + _dotted(30)),
    *_prefixed("GitHub fine-grained token", "github_pat_", _at_least(70, r"\w")),
    *_prefixed(
        "GitLab token",
        "glpat- glrt- gldt- glft- glffct- glsoat- glcbt- glimt- glptt- glagent- gloas-",
        _dotted(20),
    ),
    *_prefixed("AWS key id", _AWS_ID_PREFIXES, _AWS_ID_BODY),
    *_prefixed("AWS key id", "A3T", _AWS_ID_BODY, "[A-Z0-9]"),
    *(
        rule
        for prefix in (*_AWS_ID_PREFIXES.split(), "A3T")
        for rule in _aws_secrets_beside(prefix)
    ),
    *_prefixed("AWS Bedrock key", "ABSK", _at_least(109, _BASE64) + "=*"),
    *_prefixed("AWS Bedrock key", "bedrock-api-key-", _at_least(28, _PADDED)),
    *_prefixed(
        "Slack token",
        "xoxb- xoxa- xoxp- xoxr- xoxs- xoxe- xoxo- xoxc-",
        _at_least(20, "[A-Za-z0-9-]"),
    ),
    *_prefixed("Slack app token", "xapp-", _at_least(20, "[A-Za-z0-9-]")),
    *_prefixed(
        "Slack webhook",
        "hooks.slack.com/",
        _at_least(43, _BASE64),
        "(?:services|workflows|triggers)/",
    ),
    *_prefixed("Google API key", "AIza", _at_least(35, _URL_SAFE)),
    *_prefixed("Gemini API key", "AQ.", _at_least(50, _URL_SAFE)),
    *_prefixed("npm token", "npm_", _at_least(36, _ALNUM)),
    Rule(
        "JWT",
        ".ey",
        # The second branch steps over a run that is no JWT, so that it is scanned once.
        rf"{_word('ey')}[AIJ](?:(?P<secret>[\w-]{{8,}}+={{0,2}}\.ey[\w-]{{8,}}+={{0,2}}"
        r"\.[\w-]*+)|[\w-]*+)",
        _WORDS,
    ),
    *_prefixed("Hugging Face token", "hf_ api_org_", _at_least(34, _ALNUM)),
    *_prefixed(
        "Stripe key",
        "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_",
        _at_least(10, _ALNUM),
    ),
    *_prefixed("PyPI token", "pypi-", "AgE" + _at_least(62, _URL_SAFE)),
    Rule(
        "Azure client secret",
        "Q~",
        rf"Q~(?<=[\w~.-]{{3}}\dQ~)(?P<secret>{_dotted(31, '[A-Za-z0-9_~.-]')})",
        _WORDS,
    ),
    *_prefixed("Perplexity API key", "pplx-", _at_least(48, _ALNUM)),
    *_prefixed("SendGrid API key", "SG.", _dotted(66, r"[\w.=-]")),
    *_prefixed("Twilio API key", "SK", _hex(32)),
    *_prefixed("DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", _hex(64)),
    *_prefixed("Databricks token", "dapi", _hex(32) + r"(?:-\d+)?"),
    *_prefixed("Vault token", "hvs. hvb.", _at_least(90, _URL_SAFE)),
    Rule(
        "Terraform Cloud token",
        ".atlasv1.",
        rf"\.atlasv1\.(?P<secret>{_at_least(60, '[A-Za-z0-9_=-]')})",
        _WORDS,
    ),
    *_prefixed("1Password service account token", "ops_", "ey" + _at_least(248, _ANY_BASE64)),
    *_prefixed("age secret key", "AGE-SECRET-KEY-1", _at_least(58, _ALNUM)),
    *_prefixed("Notion token", "ntn_", r"\d{11}" + _at_least(35, _ALNUM)),
    *_prefixed("Linear API key", "lin_api_", _at_least(40, _ALNUM)),
    *_prefixed("Shopify token", "shpat_ shpca_ shppa_ shpss_", _hex(32)),
    *_prefixed("RubyGems API key", "rubygems_", _hex(48)),
    *_prefixed("Doppler token", "dp.pt.", _at_least(43, _ALNUM)),
    *_prefixed("Pulumi token", "pul-", _hex(40)),
    *_prefixed("Fly.io token", "fo1_", _at_least(43, _URL_SAFE)),
    *_prefixed("Fly.io token", "fm2_", _at_least(100, _ANY_BASE64)),
    *_prefixed("Heroku API key", "HRKU-", "AA" + _at_least(58, _URL_SAFE)),
    *_prefixed("Grafana token", "glc_", _at_least(32, _PADDED)),
    *_prefixed("Grafana token", "glsa_", f"{_ALNUM}{{32,64}}_{_hex(8)}"),
    *_prefixed("Sentry token", "sntryu_", _hex(64)),
    *_prefixed("Sentry token", "sntrys_", "ey" + _at_least(50, _ANY_BASE64)),
    *_prefixed("Postman API key", "PMAK-", f"{_HEX}{{24}}-{_hex(34)}"),
    *_prefixed("PlanetScale token", "pscale_tkn_ pscale_pw_", _dotted(32, r"[\w.=-]")),
    *_prefixed("Groq API key", "gsk_", _at_least(52, _ALNUM)),
    *_prefixed("xAI API key", "xai-", _at_least(70, _URL_SAFE)),
    *_prefixed("Cerebras API key", "csk-", _at_least(48, _ALNUM)),
    *_prefixed("NVIDIA API key", "nvapi-", _at_least(60, _URL_SAFE)),
    *_prefixed("Replicate token", "r8_", _at_least(37, _ALNUM)),
    *_prefixed("LangSmith API key", "lsv2_pt_ lsv2_sk_", f"{_HEX}{{32}}_{_hex(10)}"),
    *_prefixed("Pinecone API key", "pcsk_", f"{_ALNUM}{{5,6}}_{_at_least(63, _ALNUM)}"),
    *_prefixed("Supabase key", "sbp_", _at_least(40, _URL_SAFE)),
    *_prefixed("Supabase key", "sb_secret_", _at_least(31, _URL_SAFE)),
    *_prefixed("Vercel token", "vcp_ vck_ vca_ vcr_ vci_", _at_least(56, _URL_SAFE)),
    *_prefixed("Docker Hub token", "dckr_pat_ dckr_oat_", _at_least(27, _URL_SAFE)),
    *_prefixed("Tailscale key", "tskey-api- tskey-auth- tskey-client-", _at_least(20, _URL_SAFE)),
)

# What stands between a name and its value in headers, JSON, code, XML, Markdown and URLs.
_ASSIGNMENT = r"""(?:[\s:=>,(\]\\"'`*|]|\b[bf](?=["'])|%(?:3[ADad]|2[02])){1,24}+"""
_SPACE = r"(?:[ \t]{1,8}|%20|\+)"
_BEARER_CHARACTER = r"(?:[\w~+/=-]|\.(?=[\w-])|[|:](?=\w{16})|%(?:2[BF]|3D))"

_PEM_BEGIN = r"BEGIN(?<=--BEGIN|- BEGIN)[ A-Z0-9]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}+"
_PEM_INSIDE = r"(?:(?!-{4,5} ?(?:BEGIN|END)).)"
_LINE_BREAK = r"(?:\r?\n|(?:\\{1,4}[rn]){1,2})"
# Between a key's lines: line breaks, string syntax, line numbers, quote, diff and comment marks.
_PEM_GAP = r"""(?:\\{1,4}[rnt]|\bb(?=["'])|[\s"'`,+>#*|→\\\d-]){0,60}+"""
_PEM_FIELD = r"(?:Proc-Type|DEK-Info|Version|Comment|Charset): [^\r\n\\]{0,200}+"


def _curl_password(option: str) -> Rule:
    """The rule for the password in `curl OPTION user:password`."""
    curl = _word("curl") + r"""(?:\.exe)?(?=[\s"'])"""
    same_command = rf"(?:\\\r?\n|(?!{curl}|&&| \| )[^\n])*?"
    password = (
        r"""(?(quote)(?:(?!(?P=quote))[^\n\\])++"""
        r"""|(?:(?<=')[^'\n]++|(?<=")[^"\n\\]++|[^\s"'`\\;|)]++))"""
    )
    return Rule(
        "curl password",
        "curl",
        rf"""{curl}{same_command}[\s"'](?:{option})"""
        r"""(?:["'],)?[\s=]{0,8}+\\?(?P<quote>["'])?"""
        rf"""(?!\d+:\d+\b)[\w.@${{}}<>\\/-]{{1,128}}+:(?(quote)|["']?)(?P<secret>{password})""",
        _PASSWORD_STAND_IN,
        marks=":",
    )


SHORTEST_AWS_SECRET = 40
# Its literal is looked for in the lower-cased text, if that has a run of this length.
NAMED_AWS_SECRET = Rule(
    "AWS secret key",
    "secret",
    r"(?i:secret(?:[ _.-]?(?:access[ _.-]?)?key|(?<=aws.secret)|(?<=awssecret))(?: is)?)"
    f"{_ASSIGNMENT}(?P<secret>{_at_least(SHORTEST_AWS_SECRET, _BASE64)}=*)",
    _PATH,
)

# Secrets known by their surroundings. These literals are looked for in the lower-cased text.
CONTEXT_RULES: tuple[Rule, ...] = (
    Rule(
        "authorization header",
        "authorization",
        rf"(?i:authorization{_ASSIGNMENT}(?:bearer|basic|token|bot|api-?key)){_SPACE}"
        f"(?P<secret>{_at_least(16, _BEARER_CHARACTER)})",
        _TOKEN_STAND_IN,
        marks="zZ",
    ),
    Rule(
        "authorization header",
        "authorization",
        # A short user name and password; the look-ahead spares "Basic authentication".
        rf"(?i:authorization{_ASSIGNMENT}basic){_SPACE}(?![A-Za-z][a-z]*+\b|[A-Z]++\b)"
        rf"(?P<secret>{_PADDED}{{8,15}}+)(?![\w+/=-])",
        _TOKEN_STAND_IN,
        marks="zZ",
    ),
    Rule(
        "authorization header",
        "bearer",
        rf"{_word('Bearer')}[ \t]{{1,8}}(?=[A-Za-z_.~+/-]{{0,64}}\d)"
        f"(?P<secret>{_at_least(20, _BEARER_CHARACTER)})",
        _TOKEN_STAND_IN,
        marks="B",
    ),
    Rule(
        "private key",
        "private key",
        # Up to the END line, whatever decorates the lines, if key material comes early.
        rf"{_PEM_BEGIN}(?=(?:\s|{_LINE_BREAK}){{0,60}}+{_BASE64}{{16}}"
        rf"|{_PEM_INSIDE}{{0,300}}?{_BASE64}{{60}})"
        rf"(?P<secret>{_PEM_INSIDE}{{32,20000}}+)(?=-{{4,5}} ?END)",
        _WORDS,
        marks="Y",
    ),
    Rule(
        "private key",
        "private key",
        # Cut off before the END line: as far as the lines look like a key's.
        rf"{_PEM_BEGIN}(?P<secret>(?:{_PEM_GAP}{_PEM_FIELD}){{0,8}}+"
        rf"{_PEM_GAP}{_at_least(32, _PADDED)}(?:{_PEM_GAP}{_at_least(16, _PADDED)})*+"
        rf"(?:(?:{_LINE_BREAK}[ \t]*+|{_PEM_GAP}(?={_BASE64}*+=))"
        rf"""{_PADDED}++(?=[\r\n\\"'…]|\.\.\.|\Z)){{0,2}})""",
        _WORDS,
        marks="Y",
    ),
    Rule(
        "password in a URL",
        "@",
        r""":(?://|\\/\\/)[^\s:/?#\["'`\\]{0,128}+:"""
        r"(?!\d{1,5}(?:[?,;)\]|]|[^\x00-\x7f]))"  # a port, and an e-mail address further on
        r"""(?P<secret>[^\s/"'`\\]+)@(?!sha256:)(?=[\w\[${<%/]|[^\x00-\x7f])""",
        _PASSWORD_STAND_IN,
        marks="@",
    ),
    _curl_password(r"-[a-zA-Z]{0,5}?u|--user(?!-)"),
    _curl_password(r"-U|--proxy-user"),
)
