"""What each token has under way, so that a revocation can end it and a shutdown can await it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import anyio

from gardener_mcp.access import Keyring, Token
from gardener_mcp.errors import ConfigError
from gardener_mcp.server.network import refusals
from gardener_mcp.server.network.refusals import Refusal

_POLL_SECONDS = 0.01
# Between a request, its call and its reply on an SSE stream, a message passes a few queues where
# nothing counts it. Each poll lets it move on by at least one.
_QUIET_POLLS = 30


@dataclass(eq=False)
class _Work:
    token: Token
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    ended_by: Refusal | None = None

    def end(self, reason: Refusal) -> None:
        self.ended_by = reason
        self.scope.cancel()


class InFlight:
    def __init__(self, keyring: Keyring) -> None:
        self.is_stopping = False
        self._keyring = keyring
        self._work: set[_Work] = set()
        self._awaited = 0

    @property
    def is_busy(self) -> bool:
        return self._awaited > 0

    @contextlib.contextmanager
    def on_behalf_of(self, token: Token) -> Iterator[None]:
        """A block that a revocation, or the end of a shutdown, cuts short with a Refusal."""
        work = _Work(token)
        self._work.add(work)
        try:
            with work.scope:
                yield
        finally:
            self._work.discard(work)
        if work.ended_by and work.scope.cancelled_caught:
            raise work.ended_by

    @contextlib.contextmanager
    def awaited(self) -> Iterator[None]:
        """A block that a shutdown waits for."""
        self._awaited += 1
        try:
            yield
        finally:
            self._awaited -= 1

    def awaited_unless_late(self) -> contextlib.AbstractContextManager[None]:
        """Like `awaited`, unless the shutdown has begun: what arrives then must not prolong it."""
        return contextlib.nullcontext() if self.is_stopping else self.awaited()

    def authenticate(self, secret: str) -> Token:
        with _failing_closed():
            token = self._keyring.find(secret)
        if token is None:
            raise refusals.invalid_token()
        return token

    def require_valid(self, token: Token) -> None:
        with _failing_closed():
            if not self._keyring.holds(token):
                raise refusals.invalid_token()

    def end_revoked(self) -> None:
        with contextlib.suppress(ConfigError):  # Meanwhile no request or reply gets through.
            tokens = {work.token for work in self._work}
            revoked = {token for token in tokens if not self._keyring.holds(token)}
            for work in self._work:
                if work.token in revoked:
                    work.end(refusals.invalid_token())

    def end_all(self) -> None:
        for work in self._work:
            work.end(refusals.stopping())

    async def drain(self) -> None:
        """Begin the shutdown, and wait until every earlier request has its reply."""
        self.is_stopping = True
        quiet = 0
        while quiet < _QUIET_POLLS:
            await anyio.sleep(_POLL_SECONDS)
            quiet = 0 if self.is_busy else quiet + 1


@contextlib.contextmanager
def _failing_closed() -> Iterator[None]:
    """Refuse everyone while the tokens cannot be read."""
    try:
        yield
    except ConfigError as error:
        raise refusals.unreadable_tokens() from error
