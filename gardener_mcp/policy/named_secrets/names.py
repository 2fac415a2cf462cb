"""What a name, such as `DB_PASSWORD` or `maxTokens`, says about the value that it is given."""

from functools import lru_cache
from typing import NamedTuple

from gardener_mcp.policy.late_patterns import compiled


class Claim(NamedTuple):
    """That a name holds a secret, and how far to believe it."""

    family: str
    random_from: int = 0
    """If set, the name has harmless uses too: only a random value of this length is a secret."""


PASSWORD = Claim("password")
KEY = Claim("key or token")
MAYBE_PASSWORD = Claim(PASSWORD.family, 6)
MAYBE_TOKEN = Claim(KEY.family, 8)
MAYBE_KEY = Claim(KEY.family, 12)

# Each name with a claim holds one of these. The first few are also looked for in plain prose.
COMMON_STEMS = ("pass", "secret", "token", "key")
OTHER_STEMS = ("pw", "auth", "cred", "sess", "sig", "salt", "pin", "_pat", "psk", "jwt", "bearer")

_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"
_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "passcode", "passwort", "pwd")
# These patterns are matched against the end of a name, with its words joined by "_".
_PASS_OF = (
    r"(?:^|_)(?:db|database|sql|mysql|pg|postgres|redis|mongo|smtp|mail|email|s?ftp|ssh|user|admin"
    r"|root|proxy|ldap|login|auth|become|wifi|store|key|require|bind|master|default)_?(?:pass|pw)$"
    r"|masterauth$|passwords$"
)
_KEY_OF = (
    r"(?:api|access|secret|private|priv|account|auth|signing|encryption|crypto|master|license|app"
    r"|application|client|subscription|shared|consumer|hmac|jwt|aes|admin|service|role|functions"
    r"|deploy|webhook)_?key$"
)
_TOKEN_OF = (
    r"(?:api|access|auth|refresh|bearer|session|security|private|secret|personal|bot|app|admin"
    r"|client|deploy|service|vault|github|hub|gitlab|npm|slack|sas|jwt)_?token$"
)
_HARMLESS = (
    r"(?:^|_)(?:(?:public|pub|publishable|site|cache|primary|foreign|sort|partition|idempotency"
    r"|object|row|host|gpg|storage|dedupe?|routing|lookup|project|session|ssh)_?key"
    r"|(?:page|next|continuation|cancel|cancellation|sync|eos|bos|pad|unk|max|per|design)_token"
    r"|oldpwd)$|^(?:no|has|is|use|show|hide|ask|needs?|skip|allow|forgot|existing)_"
)
# After the word that names the secret, these leave it the same secret: `DB_PASSWORD_PROD`.
_VARIANTS = (
    r"(?:_(?:prod|production|dev|staging|test|local|live|old|new|value|string|str|text|plain"
    r"|base|b|hex|data|confirm|confirmation))+$"
)
# Whereas these make it a fact about the secret: `PASSWORD_FILE`, `token_type`.
_FACTS = (
    r"_(?:file|path|dir|url|uri|endpoint|host|id|ids|name|names|ref|arn|type|kind|env|var|header"
    r"|field|label|prefix|suffix|pattern|regex|re|format|length|len|size|count|limit|ttl|expiry"
    r"|expires|at|time|timeout|version|method|mode|algorithm|alg|encoding|hash|sha|digest|commit"
    r"|fingerprint|error|message|provider|source|command|cmd|stdin|chars|characters|alphabet)$"
)
_WITHIN = r"(?:^|_)(?:password|passwd|secret|token|api_?key|access_key)(?:_[a-z]+){1,2}$"
_DOUBTFUL = (
    r"(?:^|_)(?:auth|oauth|credentials?|creds|salt|psk|jwt|pat|bearer|amz_signature|secrets|api_?keys)$"
    r"|[a-z]_?key$|sess(?:ion)?id$"
)
_IN_A_QUERY = r"(?:^|_)(?:key|sig|signature|session)$"


@lru_cache(1024)
def claim_of(name: str, *, in_query: bool = False) -> Claim | None:
    """What kind of secret a name announces, if any. `in_query` is for a URL's parameter."""
    words = "_".join(compiled(_WORD).findall(name)).lower()
    words = compiled(_VARIANTS).sub("", words)
    last_word = words.rpartition("_")[2]
    is_setting = name.isupper() and "_" in words  # as environment variables are spelt

    def says(pattern: str) -> bool:
        return compiled(pattern).search(words) is not None

    if says(_HARMLESS) or says(_FACTS):
        return None
    if words.endswith(_PASSWORD_ENDINGS) or says(_PASS_OF):
        return PASSWORD
    if last_word in ("pass", "pw", "pin"):
        return PASSWORD if is_setting else MAYBE_PASSWORD
    if words.endswith("secret") or says(_KEY_OF) or says(_TOKEN_OF):
        return KEY
    if words.endswith("token"):
        return KEY if name.isupper() else MAYBE_TOKEN
    if says(_WITHIN) or says(_DOUBTFUL) or name in ("KEY", "Key", "--key"):
        return MAYBE_KEY
    return MAYBE_KEY if in_query and says(_IN_A_QUERY) else None
