"""A parcel of conversations, as JSON. Every later release must read this form."""

from typing import Annotated, Any, NotRequired, cast

import msgspec
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from gardener_mcp.base.clock import from_stamp
from gardener_mcp.devices.projects import ProjectMark
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import OBSERVED_PREFIX
from gardener_mcp.store.tables.burials import Burial, Purged

CARGO = "conversations"


def _real_time(stamp: str) -> str:
    from_stamp(stamp)
    return stamp


_Number = Annotated[int, Field(ge=0, lt=2**53)]
_Time = Annotated[
    str,
    Field(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}\.[0-9]{3}Z$"),
    AfterValidator(_real_time),
]
_Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
_Label = Annotated[str, Field(max_length=5_000)]


class Row(TypedDict):
    """A turn, an action or a heading."""

    id: _Label
    """Its name, without `observed/SOURCE/`."""
    place: tuple[_Number, _Number]
    clock: _Number
    time: _Time
    role: _Label
    text: str
    line: NotRequired[_Number]
    meta: NotRequired[dict[str, Any]]
    reach: NotRequired[_Time]


class Run(TypedDict):
    """Rows of one conversation that share their transcript and their working folder."""

    source: Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")]
    session: _Label
    reach: _Time
    """The time of the conversation's last row."""
    client: _Label
    tags: list[_Label]
    device: Annotated[str, Field(min_length=1, max_length=200)] | None
    """Where it was read; None for the sender."""
    transcript: _Label
    project: ProjectMark | None
    folder: _Label | None
    """The way down from `top`. Without a project, the whole path."""
    top: _Label | None
    commit: NotRequired[Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]]
    """Where the checkout stood when the conversation had come this far."""
    branch: NotRequired[_Label]
    """Likewise. It is for the clients that record none."""
    rows: list[Row]


class Fate(TypedDict):
    """What became of a row or a conversation. The fields are those of a `Burial`."""

    digest: _Digest
    within: NotRequired[_Digest]
    flips: NotRequired[_Number]
    at: NotRequired[_Time]
    by: NotRequired[_Label]
    purged: NotRequired[bool]
    until: NotRequired[_Number]


class Content(TypedDict, total=False):
    rules: str
    """Names the rules by which the rows were masked."""
    sent: _Time
    """By the sender's clock. It only tells whether a conversation is still going on."""
    runs: list[Run]
    fates: list[Fate]


_CONTENT = TypeAdapter(Content)


def encoded(content: Content) -> bytes:
    return msgspec.json.encode(content, enc_hook=lambda mark: mark.model_dump(exclude_none=True))


def decoded(parcel: bytes) -> Content:
    try:
        return _CONTENT.validate_json(parcel)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ".".join(map(str, first["loc"])) or "its start"
        raise InvalidInputError(
            f"A parcel of conversations cannot be read at {where} ({first['type']})."
        ) from None


def name_prefix(source: str) -> str:
    return f"{OBSERVED_PREFIX}{source}/"


def fate_of(burial: Burial) -> Fate:
    fields = burial._asdict() | {"purged": burial.purged == Purged.EVERYWHERE}
    return cast(Fate, {key: value for key, value in fields.items() if value})
