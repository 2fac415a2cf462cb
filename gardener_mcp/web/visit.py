"""A request as a view sees it, what a view returns, and the addresses of other views."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode

from markupsafe import Markup, escape

from gardener_mcp.context import Context
from gardener_mcp.errors import (
    ConflictError,
    GardenerError,
    InvalidInputError,
    NotFoundError,
    RefusedError,
)
from gardener_mcp.policy.checks import check_choice, check_number

_MOST_DIGITS = 19
_STATUSES = {InvalidInputError: 400, RefusedError: 403, NotFoundError: 404, ConflictError: 409}


def address(path: str, /, **parameters: object) -> Markup:
    """A view's address. Names go in its query, where no browser tidies their dots and slashes."""
    given = {key: value for key, value in parameters.items() if value not in (None, "")}
    return escape(f"{path}?{urlencode(given, safe='/')}" if given else path)


def status_of(error: GardenerError) -> int:
    return _STATUSES.get(type(error), 503)


class Page(NamedTuple):
    template: str
    values: Mapping[str, Any]
    status: int = 200


@dataclass(frozen=True)
class Visit:
    context: Context
    path: str
    parameters: Mapping[str, str]
    csrf: str | None = None
    """The token that every form must post. A read-only viewer has none."""

    @property
    def can_edit(self) -> bool:
        return self.csrf is not None

    def require_editing(self) -> None:
        """Refuse a page that a read-only viewer does not have."""
        if not self.can_edit:
            raise NotFoundError(
                "This viewer only reads. For this page, start `gardener-mcp gui` without "
                "`--read-only`."
            )

    def text(self, key: str) -> str:
        return self.parameters.get(key, "").strip()

    def number(self, key: str, most: int = 10**9) -> int | None:
        """A number from 1 to `most`, or None if it is not given."""
        return check_number(self.number_or_text(key), key, 1, most) if self.text(key) else None

    def number_or_text(self, key: str) -> int | str:
        """A whole number, or else the text as it was given, for a check to refuse."""
        text = self.text(key)
        is_number = text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS
        return int(text) if is_number else text

    def choice(self, key: str, choices: tuple[str, ...]) -> str | None:
        return check_choice(self.text(key), key, choices) if self.text(key) else None

    def paging(self, size: int) -> "Paging":
        return Paging(self.number("page") or 1, size)

    def changed(self, **changes: object) -> Markup:
        """This address with other parameters. Unless it is given, the page starts over."""
        return address(self.path, **{**self.parameters, "page": None, **changes})


class Paging(NamedTuple):
    number: int
    size: int

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def end(self) -> int:
        return self.number * self.size
