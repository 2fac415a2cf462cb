"""Bearer tokens for the network server. Only their hashes are kept, in a file of their own."""

import hashlib
import json
import re
import secrets
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from gardener_mcp.base.atomic import write_atomically
from gardener_mcp.context import SCOPES, Caller, Context
from gardener_mcp.errors import ConfigError, ConflictError, InvalidInputError, NotFoundError
from gardener_mcp.models import OWN_AUTHORS
from gardener_mcp.policy.checks import Names, check_choice, check_name, check_names, shown
from gardener_mcp.store.db.locks import Lock

FILE_NAME = "tokens.json"
DEFAULT_SCOPES = ("read", "write")

_NAME = re.compile(r"[^\W_][\w.@-]{0,59}")
# The coarsest clock of a file system: two changes within it can look like one.
_SETTLED_SECONDS = 2


@dataclass(frozen=True)
class Token:
    """What is kept of a bearer token: all but its secret."""

    name: str
    scopes: tuple[str, ...]
    created: str
    sha256: str

    @property
    def caller(self) -> Caller:
        """The agent with this token. Claims go by name, so a replaced token keeps its tasks."""
        return Caller(
            author=self.name,
            is_owner=False,
            holder=f"token:{self.name}",
            scopes=frozenset(self.scopes),
        )


def add(context: Context, name: str, scopes: Names = DEFAULT_SCOPES) -> tuple[Token, str]:
    """Make a token. Its secret is returned this once and kept nowhere."""
    context.require_owner("token add")
    secret = f"gmcp_{secrets.token_urlsafe(32)}"
    token = Token(_checked_name(name), _checked_scopes(scopes), context.stamp(), _digest(secret))
    context.open()  # Refuses another program's folder.
    with _lock(context).holding():
        tokens = listing(context)
        if taken := _named(tokens, token.name):
            raise ConflictError(
                f"A token named {shown(taken.name)} exists. Choose another name, or first run "
                f"`gardener-mcp token revoke {taken.name}`."
            )
        _write(context, [*tokens, token])
    return token, secret


def listing(context: Context) -> list[Token]:
    """The tokens, oldest first."""
    context.require_owner("token list")
    tokens = _read(_path(context))
    if not tokens:
        context.open()  # In another program's folder, "none yet" would mislead.
    return tokens


def revoke(context: Context, name: str) -> Token:
    """End a token. This works on a damaged store too, because it cannot wait for a repair."""
    context.require_owner("token revoke")
    tokens = listing(context)
    token = _named(tokens, name)
    if token is None:
        names = ", ".join(item.name for item in tokens)
        known = f"The tokens are {names}" if tokens else "There are no tokens"
        raise NotFoundError(f"No token is named {shown(name)}. {known}.")
    with _lock(context).holding():
        _write(context, [item for item in listing(context) if item != token])
    return token


class Keyring:
    """The tokens as they are at this moment. Raises ConfigError while the file is unreadable."""

    def __init__(self, context: Context) -> None:
        self._path = _path(context)
        self._signature: tuple[int, ...] | None = None
        self._by_digest: dict[str, Token] = {}

    def find(self, secret: str) -> Token | None:
        """The token with this secret. A look-up's timing reveals only the hash, not the secret."""
        return self._current().get(_digest(secret))

    def holds(self, token: Token) -> bool:
        """Whether this token is still valid."""
        return self._current().get(token.sha256) == token

    def _current(self) -> dict[str, Token]:
        signature = self._settled_signature()
        if signature is None or signature != self._signature:
            self._by_digest = {token.sha256: token for token in _read(self._path)}
            self._signature = signature
        return self._by_digest

    def _settled_signature(self) -> tuple[int, ...] | None:
        """What changes when the file does; None if it is too new for that to be relied on."""
        try:
            state = self._path.stat()
        except OSError:
            return None
        if time.time() - state.st_mtime < _SETTLED_SECONDS:
            return None
        return state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns


def _digest(secret: str) -> str:
    """Hash a secret. It is 256 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _checked_name(value: str) -> str:
    name = check_name(value)
    if not _NAME.fullmatch(name):
        raise InvalidInputError(
            f"A token cannot be named {shown(name)}. Use up to 60 letters, digits, dots and "
            "hyphens, such as laptop."
        )
    if name.casefold() in OWN_AUTHORS:
        raise InvalidInputError(
            f"{shown(name)} is an author that gardener-mcp itself writes as. Choose another name."
        )
    return name


def _checked_scopes(value: Names) -> tuple[str, ...]:
    wanted = {check_choice(item, "scope", SCOPES) for item in check_names(value, "scope")}
    if not wanted:
        raise InvalidInputError(f"A token needs a scope. Use {', '.join(SCOPES)}.")
    return tuple(scope for scope in SCOPES if scope in wanted)


def _named(tokens: Iterable[Token], name: str) -> Token | None:
    return next((item for item in tokens if item.name.casefold() == name.strip().casefold()), None)


def _path(context: Context) -> Path:
    return context.places.data_dir / FILE_NAME


def _lock(context: Context) -> Lock:
    return Lock(context.places.data_dir, "tokens")


def _read(path: Path) -> list[Token]:
    try:
        return [_parsed(**fields) for fields in json.loads(path.read_bytes())["tokens"]]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise ConfigError(
            f"{path} cannot be read ({error.strerror}), so no token works. Check its permissions."
        ) from error
    except (ValueError, LookupError, TypeError) as error:
        raise ConfigError(
            f"{path} is damaged, so no token works. Mend it, or delete it and make new tokens "
            "with `gardener-mcp token add`."
        ) from error


def _parsed(name: str, scopes: list[str], created: str, sha256: str) -> Token:
    texts = (name, created, sha256, *scopes)
    if not isinstance(scopes, list) or not all(isinstance(text, str) for text in texts):
        raise TypeError("a field has the wrong type")
    return Token(name, tuple(scopes), created, sha256)


def _write(context: Context, tokens: list[Token]) -> None:
    text = json.dumps({"tokens": [asdict(token) for token in tokens]}, indent=2)
    write_atomically(_path(context), f"{text}\n".encode())
