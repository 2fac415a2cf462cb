"""Reading the value that follows a name, and telling a secret from code, prose and placeholders."""

from enum import Enum, auto

from gardener_mcp.policy.late_patterns import compiled
from gardener_mcp.policy.named_secrets.names import MAYBE_PASSWORD, PASSWORD, Claim

# A value is judged by its start, and only a secret is read to its end. That keeps time linear.
JUDGED_CHARS = 200
_SHORTEST = 3


class Syntax(Enum):
    """What a plain word would be, in the place where a value stands."""

    DATA = auto()
    """The value itself, as in `.env` files, URLs and options."""
    SETTING = auto()
    """The value if it ends the line: YAML and INI look like code, and options like prose."""
    CODE = auto()
    """A variable or a type, unless it is in quotes."""
    PROSE = auto()
    """The next word of a sentence or a list, even in quotes."""


_OPENING_QUOTE = r"""(?:[bruLN@$\[]|Some\(|Secret\w{0,6}\()?(\"\"\"|'''|\\{0,7}["']|[`“‘]|&quot;)"""
_CLOSING_QUOTES = {"“": "”", "‘": "’"}
_NEXT_PAIR = r"""[;&,](?:amp;)?(?:[\w.-]{1,32}(?: \w{1,16}){0,2}=|\w{1,32}:|["'\\])"""
# Chinese and Japanese text follows without a space.
_CHARACTER = r"""[^\s"'`\x00-\x1f\u2000-\U0010ffff]"""
_BARE = rf"""(?:(?!{_NEXT_PAIR}|&&|\|\||</|\)?\]\(|\\[nrt"'\\\s]){_CHARACTER})++"""
_AFTER_A_VALUE = ".,;:)]}&|\\"
_LINE_END = r"""[ \t]*+(?:[\r\n#]|\\+[rn]|\Z)|["'`]| --?[a-z]| \w+="""

_VARIABLE = (
    r"\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+\d?|[A-Za-z][a-z]+(?:[A-Z][a-z]+)*|\d)(?![\w$@!#%^*])"
    r"|\$env:|%\w+%$|%[sdvq]$|%\(\w+\)s|[#%]\{|\{[\w.\[\]'\"() ]*\}|\{[{%]|<[\w' ./|:-]*(?:>|$)"
    r"|<[%<]"
    r"|\[[\w -]*\]?$|[:@*&!][A-Za-z_][a-z_]+$|![A-Z][A-Za-z]+$|__\w+__$|@\w+@$|\\\(|\(\?|\^?\[.-."
    r"|\\+[wsdS$]|\.[*+]|\[.*\][*+]$|process\.env|os\.environ"
    r"|(?:env|file|vault|op|arn|secrets?):|ENC[\[(]"
)
_TEMPLATE = r"\$[{(]|\{\{|\{[a-z_.]+\}|<[A-Za-z_ -]+>|\$[A-Z_]{3,}$"
_PLACEHOLDER = (
    r"(?i:redacted|placeholder|x{4}|\*{3}|\.\.\.|…|•"
    r"|change[_-]?(?:me|this|it)|replace[_-]?(?:me|with)"
    r"|(?:^|[_ -])(?:your|insert|example|dummy|fake|sample|todo|tbd|xxx)(?:$|[_ -])|[_-]here$"
    r"|^(?:my|your|the|some|test|db|new|old)?[_ -]?(?:api|access|auth|secret|client)?[_ -]?"
    r"(?:pass(?:word|wd|phrase|wort)?|pwd?|secret|token|key)s?\d?$)|^your[A-Z]"
    r"|^[A-Z]{1,14}(?:_[A-Z]{1,14}\d?)+$"
)
_PLACE = (
    r"(?:~|\.\.?)[/\\]|[A-Za-z]:[/\\]|[a-z][a-z0-9+]*://|--?[a-z][a-z-]*(?:=|$)"
    r"|/(?:[a-z.][a-z0-9_.-]+|Users|Volumes|Library)(?:/|$)"
    r"|[\w./@-]+\.(?:txt|json|pem|key|crt|p12|p8|pub|env|ya?ml|toml|md|py|[jt]sx?|go|rs)(?::\d+)*$"
)
_KEYWORD = (
    r"(?i:true|false|yes|no|on|off|none|null|nil|undefined|unset|empty|default|auto|always|never"
    r"|(?:en|dis)abled|required|optional|missing|present|hidden|masked|(?:in)?valid|(?:in)?correct"
    r"|wrong|unknown|expired|set|not[ _-]set|n/a|value|foo|bar|test|read|write|inherit|include|omit"
    r"|prompt|stdin|bearer|basic|changed|unchanged|provided|configured|encrypted|hashed|failed"
    r"|(?:user|file)?name|user|keyfile|input|result|response|(?:option|flag|argument|parameter)s?"
    r"|str|string|text|bytes\d*|bool|boolean|number|integer|any|object|varchar|u?int\d*(?:array)?"
    r"|[uif]\d\d|base64|sha\d+|utf-?8|oauth2|argon2\w*|v?\d+(?:\.\d+)+[kms]?"
    r"|#[0-9a-f]{6}|\d{4}-\d\d-\d\d[\dT:.+Z -]*)"
)
_SENTENCE = (
    r"(?i:(?<!\S)(?:is|are|was|be|must|not|the|an?|to|of|for|or|and|from|with|in|enter|invalid)\s)"
    r"|^(?=[A-Z]\D*$).*(?i:pass(?:word|wort)|secret|token|key)|[:?]\s*$"
)
_IDENTIFIERS = r"[&*!(\[{]*[A-Za-z_]\w*(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*)*"
_BRACKETED = r"\$[{(]|[\[{(]+\w*[,:+]?$|[{(\[].*[\]})][,;]?$|/[\^\[(\\]"
_CODE_GOES_ON = r"!?[(\[<]|[?!+]?(?:[,;)\]}|]|$)"
_NAME_OF_A_SECRET = (
    r"[_.](?i:password|pwd|secret|token|key)\d?$|(?:Password|Secret|Token|Key)[A-Za-z]{0,8}$"
)
_COMPOUND = r"[&*!]?_?[a-z]{1,14}(?:[._]{1,2}[a-z]{1,14})+|[A-Z]?[a-z]{2,14}(?:[A-Z][a-z]{2,14})+"
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_WORD = (
    r"(?i:(?=.*[aeiouy])(?!.*[^aeiouy]{5})[a-z]{3,15}|db|id|my|to|of|in|os|is|cfg|ctx|pwd|jwt|str)"
)
_COMMIT_HASH = r"[0-9a-f]{7,12}|[0-9a-f]{40}"


def secret_at(text: str, start: int, claim: Claim, syntax: Syntax) -> tuple[int, int] | None:
    """Where the value that begins at `start` lies, inside its quotes, if it is a secret."""
    limit = start + JUDGED_CHARS
    if opening := compiled(_OPENING_QUOTE).match(text, start):
        return _quoted_secret(text, opening.end(), opening[1], claim, syntax)
    bare = compiled(_BARE).match(text, start, limit)
    if not bare:
        return None
    if syntax is Syntax.SETTING and not compiled(_LINE_END).match(text, bare.end()):
        syntax = Syntax.CODE
    if "..." in bare[0] or _is_code(bare[0], syntax):
        return None
    if not is_secret(bare[0].rstrip(_AFTER_A_VALUE), claim, syntax):
        return None
    whole = compiled(_BARE).match(text, start) or bare
    return start, start + len(whole[0].rstrip(_AFTER_A_VALUE))


def _quoted_secret(
    text: str, start: int, quote: str, claim: Claim, syntax: Syntax
) -> tuple[int, int] | None:
    closing = _CLOSING_QUOTES.get(quote, quote).replace("\\", r"\\")
    # What looks like an opening quote may close a string: `input("Password:") + "!"`.
    inside = compiled(
        rf"""(?![\s,;)\]}}]|[+.][ $]|\+\w+\+|["'] ?[+.])(?:(?!{closing})(?:\\.|[^\n]))++"""
    )
    found = inside.match(text, start, start + JUDGED_CHARS)
    if not found:
        return None
    is_closed = compiled(rf"{closing}(?!\w|\*\*\*)").match(text, found.end())
    if " " in found[0] and (not is_closed or quote == "`"):  # backticks may hold a command
        return None
    if not is_secret(found[0], claim, syntax if syntax is Syntax.PROSE else Syntax.DATA):
        return None
    return (inside.match(text, start) or found).span()


def is_secret(value: str, claim: Claim, syntax: Syntax) -> bool:
    """Whether a value, without its quotes, is a secret in such a place under such a name."""
    if len(value) < max(_SHORTEST, claim.random_from) or _stands_for_something(value):
        return False
    if value.isdigit():
        shortest_number = 4 if claim == PASSWORD else 12
        return (
            not claim.random_from and syntax is not Syntax.PROSE and len(value) >= shortest_number
        )
    if " " in value:
        may_be_a_phrase = not claim.random_from and syntax is Syntax.DATA
        return may_be_a_phrase and not compiled(_SENTENCE).search(value)
    if syntax is Syntax.PROSE:
        if len(value) < MAYBE_PASSWORD.random_from or compiled(_COMMIT_HASH).fullmatch(value):
            return False
        return _has_letter_and_digit(value) and (claim == PASSWORD or _is_random(value))
    if claim == MAYBE_PASSWORD and syntax is Syntax.DATA and _has_letter_and_digit(value):
        return True
    if claim.random_from:
        is_mixed = _has_letter_and_digit(value) or len(compiled(_PIECE).findall(value)) >= 8
        return is_mixed and _is_random(value)
    if syntax is Syntax.DATA or _has_letter_and_digit(value):
        return True
    if syntax is Syntax.SETTING and len(value) >= 6 and value.isascii():
        return True
    return len(value) >= 8 and (_is_random(value) or bool(compiled(r"\w[@#$%^!]").search(value)))


def _stands_for_something(value: str) -> bool:
    """Whether a value is a variable, a placeholder, a path, a type or the like."""
    return bool(
        not compiled(r"\w").search(value)
        or compiled(_KEYWORD).fullmatch(value)
        or compiled(_VARIABLE).match(value)
        or compiled(_PLACE).match(value)
        or compiled(_TEMPLATE).search(value)
        or compiled(_PLACEHOLDER).search(value)
    )


def _is_code(bare: str, syntax: Syntax) -> bool:
    """Whether unquoted text is a call, a lookup, a type or a variable's name."""
    if compiled(_BRACKETED).match(bare):
        return True
    found = compiled(_IDENTIFIERS).match(bare)
    if not found or not compiled(_CODE_GOES_ON).match(bare, found.end()):
        return False
    name = found[0]
    is_lookup = compiled(r"\.|::|->").search(name) is not None
    if bare.startswith(("(", "[", "<", "!("), found.end()):
        is_whole = bare.endswith((")", "]", "(", "[", ",", ";"))
        return is_lookup or is_whole or not (_has_letter_and_digit(name) or _is_random(name))
    if compiled(_NAME_OF_A_SECRET).search(name):
        return syntax is not Syntax.DATA or is_lookup
    if syntax is Syntax.DATA or (len(name) >= 8 and _is_random(name) and not _is_words(name)):
        return False
    return is_lookup or _is_words(name)


def _is_words(name: str) -> bool:
    """Whether a name is several words, in snake case or in camel case, or a chain of them."""
    return compiled(_COMPOUND).fullmatch(name) is not None


def _has_letter_and_digit(value: str) -> bool:
    return bool(compiled(r"\d").search(value) and compiled("[A-Za-z]").search(value))


def _is_random(value: str) -> bool:
    """Whether a value falls into short pieces, or into pieces that are no words."""
    pieces = compiled(_PIECE).findall(value)
    length = sum(map(len, pieces))
    in_words = sum(len(piece) for piece in pieces if compiled(_WORD).fullmatch(piece))
    return in_words < 0.7 * length or length < 3 * len(pieces)
