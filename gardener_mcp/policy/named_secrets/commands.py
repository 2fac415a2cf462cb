"""Commands, statements and headers that take a secret in a place of their own, under no name."""

from typing import NamedTuple

from gardener_mcp.policy.named_secrets.names import KEY, MAYBE_PASSWORD, PASSWORD, Claim
from gardener_mcp.policy.named_secrets.values import Syntax


class Lead(NamedTuple):
    """What leads up to a secret. Every repeat in its pattern is bounded, so time stays linear."""

    literal: str  # found in the lower-cased text wherever the pattern matches
    pattern: str  # ends where the value begins
    claim: Claim = PASSWORD
    syntax: Syntax = Syntax.DATA


_START = r"(?:\b|(?<=\\n))"  # also after a line break in a JSON string
_SAME_COMMAND = r"(?:\\\r?\n|\\\\\\n|(?!&&|; | \| |\\n)[^\n]){0,300}?"
_SPACE = r"""(?:[ =]{1,8}|["'], ?)"""  # also between the words of a command written as a list
_USER = r"[\w.@\\/$-]{1,64}+"
_ARGUMENT = r"[^\s-]\S{0,200}+ {1,8}"
_LOG_IN_WITH_P = "docker|podman|buildah|skopeo|nerdctl|oras|registry|az|acr|oc|cf|fly"
_IDENTIFIED = r"(?:IDENTIFIED|\b(?:user|to) \S{1,80} identified)"
_QUOTED = r"""(?=\\{0,7}["'])"""
_QUOTED_USER = r"""(?:\\{0,7}["'][^"'\n]{1,80}+["']|[\w.]{1,40}+), ?"""


def _option(literal: str, programs: str, option: str, claim: Claim = PASSWORD) -> Lead:
    """The lead for an option, given as a pattern, that means a password to these programs."""
    program = rf"""{_START}(?:{programs})(?:\.exe)?(?=[\s"'])"""
    return Lead(literal, rf"""{program}{_SAME_COMMAND}[\s"']{option}""", claim)


def _piped_into(literal: str, command: str, before: str = "") -> Lead:
    """The lead for a password that is echoed into a command."""
    piped = rf"(?=[^|\n]{{1,200}}+\|[^|\n]{{0,200}}?(?:{command}))"
    return Lead(literal, rf"""{_START}(?:echo(?: -n)?|printf(?: ["']?%s["']?)?) {piped}{before}""")


# These are looked for in a text with "pass" in it.
PASSWORD_LEADS = (
    Lead("pass", r"machine\s{1,8}\S{1,200}+\s{1,8}login\s{1,8}\S{1,200}+\s{1,8}password {1,8}"),
    Lead("pass", r"(?m:^|--)requirepass {1,8}", syntax=Syntax.SETTING),
    Lead("pass", rf"rabbitmqctl change_password {_ARGUMENT}"),
    Lead("htpasswd", rf"htpasswd -(?=[a-zA-Z]{{0,4}}b)[a-mo-zA-Z]{{1,5}} (?:{_ARGUMENT}){{2}}"),
    Lead("htpasswd", rf"htpasswd -(?=[a-zA-Z]{{0,4}}b)[a-zA-Z]{{0,4}}n\w{{0,4}} {_ARGUMENT}"),
    _piped_into("chpasswd", "chpasswd", f"""["']?{_USER}:"""),
)

# These are looked for in a text with an option that starts with this letter.
LEADS_BY_OPTION = {
    "a": (
        _option("-cli", "(?:redis|valkey)-cli", f"-a{_SPACE}"),
        _option("http", "https?|xh", f"""(?:-a|--auth){_SPACE}["']?{_USER}:"""),
    ),
    "A": (Lead("securestring", r"(?i:ConvertTo-SecureString (?:-String |-AsPlainText ){0,2})"),),
    "b": (_option("secret set", "gh secret set", f"(?:-b|--body){_SPACE}", KEY),),
    "k": (_option("openssl", "openssl", f"-k{_SPACE}"),),
    "N": (_option("ssh-keygen", "ssh-keygen", f"-N{_SPACE}"),),
    "o": (Lead("--oauth2-bearer", "--oauth2-bearer ", KEY),),
    "p": (
        Lead("sshpass", rf"sshpass(?: -[a-oq-z])?{_SPACE}-p{_SPACE}?"),
        # After "-p " comes the name of a database, and the password is asked for.
        _option("mysql", r"mysql[a-z]{0,10}", "-p"),
        _option("mariadb", r"mariadb[a-z-]{0,10}", "-p"),
        _option("7z", "7z[az]?", "-p"),
        _option("rar ", "(?:un)?rar", "-p"),
        _option("login", rf"(?:{_LOG_IN_WITH_P})\W{{1,4}}login", f"-p{_SPACE}?"),
        _option("twine", "twine", f"-p{_SPACE}"),
        _option("mongo", "mongo(?:sh|dump|restore|export|import)?", f"-p{_SPACE}"),
        Lead("pass:", r"-pass(?:in|out|word)? pass:"),
        _piped_into("--password-stdin", "--password-stdin"),
    ),
    "P": (
        _option("sqlcmd", "sqlcmd", f"-P{_SPACE}?"),
        _option("mosquitto", "mosquitto_[ps]ub", f"-P{_SPACE}"),
        _option("ipmitool", "ipmitool", f"-P{_SPACE}"),
        _option("zip", "(?:un)?zip", f"-P{_SPACE}"),
        _option("ssh-keygen", "ssh-keygen", f"-P{_SPACE}"),
    ),
    "S": (_piped_into("sudo", "sudo -S"),),
    "u": (_option("lftp", "lftp", f"""-u{_SPACE}["']?{_USER},"""),),
    "U": (_option("smbclient", "smbclient", f"""-U{_SPACE}?["']?{_USER}%"""),),
    "w": (
        _option("ldap", "ldap(?:search|add|modify|delete|whoami|passwd)", f"-w{_SPACE}"),
        _option("-password", "security add-[a-z]{1,8}-password", f"-w{_SPACE}"),
        _piped_into("--with-token", "--with-token"),
    ),
}

# These are looked for in a text with punctuation such as a colon or a quote.
SYNTAX_LEADS = (
    Lead("pass", rf"(?i:set password for \S{{1,80}} ?= ?(?:password\()?){_QUOTED}"),
    Lead(
        "identified",
        rf"{_IDENTIFIED} (?i:(?:with \w{{1,32}} )?by ){_QUOTED}",
    ),
    Lead("pass", rf"(?i:\b(?:user|role) \S{{1,64}}(?: [a-z]{{1,12}}){{0,5}}? password ){_QUOTED}"),
    Lead("auth", rf"(?:\bauth ?= ?|(?:Basic|Digest|basic_?)[Aa]uth)\({_QUOTED_USER}{_QUOTED}"),
    Lead("login(", rf"\.login\({_QUOTED_USER}{_QUOTED}"),
    Lead("getconnection(", rf"""getConnection\([^,\n]{{1,200}}+, ?{_QUOTED_USER}{_QUOTED}"""),
    Lead(
        "authorization",
        r"""(?i:authorization\\{0,7}["']?\]? ?[:=] ?\\{0,7}["']?"""
        r"(?:(?:bearer|basic|token|bot|api-?key|key|oauth|ssws|splunk|negotiate|ntlm) )?)",
        MAYBE_PASSWORD._replace(family="authorization header"),
    ),
)
