"""What a form posts, the action that takes it, and what the user is told afterwards."""

import secrets
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import pydantic

from gardener_mcp.errors import InvalidInputError
from gardener_mcp.web.visit import Page, Visit

CSRF_FIELD = "csrf"
_MOST_UNREAD_RECEIPTS = 50


class Form(pydantic.BaseModel):
    """The fields of one form. Each action has a subclass."""

    model_config = pydantic.ConfigDict(frozen=True, arbitrary_types_allowed=True)

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _with_plain_line_ends(cls, value: object) -> object:
        """A browser sends every line end as CRLF, whatever was typed or shown."""
        return value.replace("\r\n", "\n") if isinstance(value, str) else value


class Done(NamedTuple):
    """A write that succeeded: the address to go on to, and what to say there."""

    address: str
    message: str
    notices: tuple[str, ...] = ()
    forgotten: str | None = None
    """The name of what the write put in the trash, for a button that undoes it."""


FormT = TypeVar("FormT", bound=Form)


@dataclass(frozen=True)
class Action(Generic[FormT]):
    """A write. It returns a page only where the user must look again, as at a mistake."""

    form: type[FormT]
    run: Callable[[Visit, FormT], Done | Page]

    def __call__(self, visit: Visit, fields: Mapping[str, Any]) -> Done | Page:
        try:
            form = self.form.model_validate(fields)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            raise InvalidInputError(
                f"The form's field `{fault['loc'][0]}` is wrong: {fault['msg']}. "
                "Open the page anew, and send it again."
            ) from error
        return self.run(visit, form)


class Receipts:
    """Keeps what a write has to say until the page after its redirect shows it.

    The browser carries only a random key, so that no address can put words on a page.
    """

    def __init__(self) -> None:
        self._unread: dict[str, Done] = {}
        self._lock = threading.Lock()

    def keep(self, done: Done) -> str:
        key = secrets.token_hex(8)
        with self._lock:
            self._unread[key] = done
            if len(self._unread) > _MOST_UNREAD_RECEIPTS:
                del self._unread[next(iter(self._unread))]
        return key

    def take(self, key: str) -> Done | None:
        with self._lock:
            return self._unread.pop(key, None)
