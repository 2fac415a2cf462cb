"""How a tool is declared: flat schemas for every client, and arguments as clients send them."""

import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from mcp.types import Tool, ToolAnnotations

from gardener_mcp.context import Context
from gardener_mcp.core import Gardener, garden_over
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.policy.checks import check_object, shown

# Gemini CLI adds this to every schema for its own scheduling.
_CLIENT_ARGUMENTS = ("wait_for_previous",)
_FREE_TEXT_ARGUMENTS = ("content", "text", "note")
_GUARDS = ("if_revision",)
"""Never ignored, since a write without its guard may overwrite something."""
_MOST_CLEARED = 2
_FLAGS = {"true": True, "false": False}


@dataclass(frozen=True, eq=False)
class Call:
    """One request's context, and the event that says when its client has cancelled it."""

    context: Context
    cancelled: threading.Event

    @property
    def garden(self) -> Gardener:
        return garden_over(self.context)


@dataclass(frozen=True)
class Argument:
    type: Literal["string", "integer", "boolean", "array", "object"]
    description: str = ""
    choices: tuple[str, ...] = ()
    takes_empty: bool = False
    """Whether an empty value means something, as when it clears a field. If not, it is left out."""

    def schema(self) -> dict[str, Any]:
        schema = {
            "type": self.type,
            "items": {"type": "string"} if self.type == "array" else None,
            "enum": list(self.choices),
            "description": self.description,
        }
        return {key: value for key, value in schema.items() if value}

    def parse(self, name: str, value: object) -> object:
        """Convert a value from the form in which a client sent it. The core refuses a wrong one."""
        if self.type == "string":
            # Some clients parse any text that looks like JSON before they send it.
            was_text = type(value) in (int, float) or name in _FREE_TEXT_ARGUMENTS
            if was_text and not isinstance(value, str):
                return json.dumps(value, ensure_ascii=False)
            return value
        if self.type == "array":
            return [value] if type(value) is int else value
        if value in ("", "null"):
            return None
        if self.type == "object":
            return check_object(value, name, most=2**31)
        if self.type == "boolean":
            return _FLAGS.get(value, value) if isinstance(value, str) else value
        return _whole_number(value)

    def is_empty(self, name: str, value: object) -> bool:
        """Whether a client sent "", [], {}, false or 0, in any of the forms that `parse` takes."""
        if value is None:
            return False
        if value == "" or (self.type == "array" and value in ("[]", [""])):
            return True
        return self.parse(name, value) in ([], {}, False, 0)


def _whole_number(value: object) -> object:
    try:
        number = float(value) if isinstance(value, str) else value
    except ValueError:
        return value
    return int(number) if isinstance(number, float) and number.is_integer() else value


@dataclass(frozen=True, kw_only=True)
class ToolSpec:
    """An MCP tool: what clients are told of it, and the function that answers it."""

    name: str
    description: str
    arguments: Mapping[str, Argument]
    required: tuple[str, ...] = ()
    handler: Callable[..., str]
    """Takes the Call, then the arguments that were given, by name. Raises GardenerError."""
    scope: Literal["read", "write", "sources", "run"]
    """What a token needs. Tools of scope read are the read-only ones."""
    only_reads: Callable[[Mapping[str, Any]], bool] = lambda _: False
    """Whether these arguments make it a call for which scope read is enough."""
    removes: bool = False
    """Whether it can take something away. A change that keeps the earlier text only adds."""
    is_idempotent: bool = False
    """Whether a write that is repeated changes nothing more."""

    def call(self, call: Call, given: Mapping[str, Any]) -> str:
        ignored, notice = self._ignored(given)
        arguments = self._parsed(given, ignored)
        call.context.require_scope("read" if self.only_reads(arguments) else self.scope)
        reply = self.handler(call, **arguments)
        return f"{reply}\n{notice}" if notice else reply

    def listing(self) -> Tool:
        properties = {name: argument.schema() for name, argument in self.arguments.items()}
        schema: dict[str, Any] = {"type": "object", "properties": properties}
        if self.required:
            schema["required"] = list(self.required)
        return Tool(
            name=self.name,
            description=self.description,
            input_schema=schema,
            annotations=ToolAnnotations(
                read_only_hint=self.scope == "read",
                destructive_hint=self.removes,
                idempotent_hint=self.is_idempotent or None,  # False goes without saying.
                open_world_hint=self.scope == "run",
            ),
        )

    def _ignored(self, given: Mapping[str, Any]) -> tuple[list[str], str]:
        """The optional arguments to leave out for being empty, and what the reply says of them.

        Some models fill in every argument that they have no use for, which would erase fields.
        Such a call shows itself by many empty values, or by one that means nothing.
        """
        empty = [
            name
            for name, argument in self.arguments.items()
            if name not in (*self.required, *_GUARDS) and argument.is_empty(name, given.get(name))
        ]
        meaningful = [name for name in empty if self.arguments[name].takes_empty]
        if empty == meaningful and len(empty) <= _MOST_CLEARED:
            return [], ""
        if len(empty) == 1:
            return empty, ""
        advice = " To clear a field, make it the only empty one in its call." if meaningful else ""
        return empty, f"Ignored as empty: {', '.join(empty)}.{advice}"

    def _parsed(self, given: Mapping[str, Any], ignored: list[str]) -> dict[str, Any]:
        known = ", ".join(self.arguments)
        for name in given:
            if name not in self.arguments and name not in _CLIENT_ARGUMENTS:
                raise InvalidInputError(
                    f"{self.name} has no argument {shown(name)}, so nothing was done. "
                    f"Its arguments are {known}."
                )
        parsed = {
            name: argument.parse(name, given[name])
            for name, argument in self.arguments.items()
            if given.get(name) is not None and name not in ignored
        }
        for name in self.required:
            if parsed.get(name) is None:
                raise InvalidInputError(f"{self.name} needs the argument {name}. It takes {known}.")
        return {name: value for name, value in parsed.items() if value is not None}
