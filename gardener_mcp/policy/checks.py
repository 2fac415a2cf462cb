"""Validation of what callers send. Each check returns the clean value or names the fault."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from gardener_mcp.base import limits
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import OBSERVED_PREFIX
from gardener_mcp.policy.secrets import mask

Names = str | Iterable[str]

_SHOWN_CHARS = 120
_LOOKUP_NAME_CHARS = 5_000
_LARGEST_NUMBER = 2**53  # JSON carries no larger whole number exactly.
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_IN_A_NAME = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Replace lone surrogates, which neither SQLite nor the wire can carry."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def shown(value: object) -> str:
    """A caller's value, fit to be quoted in an error."""
    text = mask(repr(value)).text
    return text if len(text) <= _SHOWN_CHARS else text[: _SHOWN_CHARS - len("...")] + "..."


def check_text(value: object, what: str, most: int = limits.CONTENT_CHARS) -> str:
    """Text of at most `most` characters. `what` names the argument in an error."""
    if not isinstance(value, str):
        raise InvalidInputError(f"{what} must be text, not {shown(value)}.")
    if len(value) > most:
        raise InvalidInputError(
            f"{what} has {len(value):,} characters; the limit is {most:,}. Shorten or split it."
        )
    return well_formed(value)


def check_lookup_name(value: object) -> str:
    """A name to look for. Observed names hold paths, so they may be longer than written ones."""
    name = check_text(value, "name", _LOOKUP_NAME_CHARS).strip()
    if not name:
        raise InvalidInputError("name is empty. Give an entry's name, as find shows it.")
    return name


def check_name(value: object) -> str:
    """A name to write under."""
    name = check_text(value, "name", limits.NAME_CHARS).strip()
    if not name:
        raise InvalidInputError("name is empty. Give a short one, such as deploy-steps.")
    if _NOT_IN_A_NAME.search(str(value).strip()):
        raise InvalidInputError(f"The name {shown(value)} holds a control character. Remove it.")
    if name.lower().startswith(OBSERVED_PREFIX):
        raise InvalidInputError(
            f"Names under {OBSERVED_PREFIX} are reserved for what sources index. "
            "Choose another name, or edit the original file."
        )
    if families := mask(name).families:
        raise InvalidInputError(
            f"The name holds a secret ({', '.join(families)}). Choose a name without it."
        )
    return name


def check_choice(value: object, what: str, choices: Collection[str]) -> str:
    """One of `choices`, given in any letter case."""
    choice = value.strip().lower() if isinstance(value, str) else None
    if choice is None or choice not in choices:
        raise InvalidInputError(f"{what} cannot be {shown(value)}. Use {', '.join(choices)}.")
    return choice


def check_number(value: object, what: str, least: int, most: int = _LARGEST_NUMBER) -> int:
    """A whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        is_too_large = isinstance(value, int) and value > most
        names_most = most < _LARGEST_NUMBER or is_too_large
        span = f"from {least} to {most}" if names_most else f"of {least} or more"
        raise InvalidInputError(f"{what} must be a whole number {span}, not {shown(value)}.")
    return value


def check_flag(value: object, what: str) -> bool:
    if not isinstance(value, bool):
        raise InvalidInputError(f"{what} must be true or false, not {shown(value)}.")
    return value


def check_names(value: object, what: str, most_chars: int = limits.NAME_CHARS) -> list[str]:
    """A list of names, given as a list, as JSON text or separated by commas."""
    if isinstance(value, str):
        is_json = value.lstrip().startswith("[")
        value = parse_json(value, what) if is_json else value.split(",")
    if not isinstance(value, Iterable) or isinstance(value, Mapping | bytes):
        raise InvalidInputError(f"{what} must be a list of names, not {shown(value)}.")
    texts = (str(item) if type(item) is int else item for item in value)
    names = (" ".join(check_text(text, f"An item of {what}", most_chars).split()) for text in texts)
    unique = list(dict.fromkeys(name for name in names if name))
    if len(unique) > limits.TAGS:
        raise InvalidInputError(f"{what} has {len(unique)} items; give at most {limits.TAGS}.")
    return unique


def check_tags(value: object) -> list[str]:
    return check_names(value, "tags", limits.TAG_CHARS)


def parse_json(text: str, what: str) -> Any:
    """The value of a JSON text."""
    try:
        return json.loads(text)
    except RecursionError:
        raise _too_deep(what) from None
    except ValueError as error:
        raise InvalidInputError(
            f"{what} is not valid JSON ({error}). Check its quotes and brackets."
        ) from None


def check_object(value: object, what: str, most: int = limits.META_CHARS) -> dict[str, Any]:
    """A JSON object, given as a mapping or as JSON text."""
    if isinstance(value, str):
        value = parse_json(value, what)
    if not isinstance(value, Mapping):
        raise InvalidInputError(
            f'{what} must be an object such as {{"key": "value"}}, not {shown(value)}.'
        )
    _check_depth(value, what, limits.JSON_DEPTH)
    try:
        text = json.dumps(dict(value), ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"{what} must hold only JSON values: {error}.") from None
    return dict(json.loads(check_text(text, what, most)))


def _check_depth(value: object, what: str, levels_left: int) -> None:
    if not isinstance(value, Mapping | list | tuple):
        return
    if not levels_left:
        raise _too_deep(what)
    for item in value.values() if isinstance(value, Mapping) else value:
        _check_depth(item, what, levels_left - 1)


def _too_deep(what: str) -> InvalidInputError:
    return InvalidInputError(f"{what} nests deeper than {limits.JSON_DEPTH} levels. Flatten it.")
