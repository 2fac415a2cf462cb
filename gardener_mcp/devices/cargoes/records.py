"""The kinds of field that the cargoes' records have, and how a parcel of them is read."""

from datetime import date
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from gardener_mcp.base.clock import from_stamp, to_stamp
from gardener_mcp.errors import InvalidInputError

_Model = TypeVar("_Model", bound=BaseModel)

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Count = Annotated[int, Field(ge=0, lt=2**53)]
Date = Annotated[str, AfterValidator(lambda text: date.fromisoformat(text).isoformat())]
Stamp = Annotated[
    str,
    Field(pattern=r"^\d{4}-\d\d-\d\dT[\d:.]{8,15}Z$"),
    AfterValidator(lambda text: to_stamp(from_stamp(text))),
]


def parsed(model: type[_Model], content: bytes, cargo: str) -> _Model:
    """A parcel's JSON as this model. The error is kept, so it quotes nothing of the parcel."""
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]["type"]
        raise InvalidInputError(f"A parcel of {cargo} cannot be read ({fault}).") from None
