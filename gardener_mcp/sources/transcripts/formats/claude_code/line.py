"""The parts of a line that are read. Decoding passes over the rest, such as diffs and reasoning."""

import functools
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from gardener_mcp.sources.transcripts.values import Record


class Block(msgspec.Struct, gc=False):
    """A piece of a message: text, a call, or a call's result."""

    type: str = ""
    text: str | None = None
    id: str = ""
    name: str = ""
    input: Record | None = None
    tool_use_id: str = ""
    content: Any = None
    is_error: Any = None


class Message(msgspec.Struct, gc=False):
    model: Any = None
    content: str | list[Block] | None = None
    stop_reason: Any = None


class Result(msgspec.Struct, gc=False, rename="camel"):
    """What the client notes of a call's result, beside what it shows the model."""

    type: Any = None
    stdout: Any = None
    stderr: Any = None
    interrupted: Any = None
    background_task_id: Any = None
    return_code_interpretation: Any = None
    success: Any = None
    plan: Any = None
    answers: Any = None
    annotations: Any = None
    task: Any = None
    output: Any = None
    status: Any = None
    exit_code: Any = None


class Marks(msgspec.Struct, gc=False, rename="camel"):
    """What tells who wrote a line or an attachment."""

    is_sidechain: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    is_api_error_message: Any = None
    origin: Any = None
    prompt_source: Any = None
    row_source: Any = None


class Attachment(Marks):
    type: str = ""
    prompt: Any = None
    command_mode: Any = None


class Line(Marks):
    cwd: str = ""
    session_id: str = ""
    git_branch: str = ""
    type: str = ""
    message: Message | None = None
    uuid: str = ""
    timestamp: Any = None
    tool_use_result: Result | str | list[Any] | None = None
    forked_from: Any = None
    error: Any = None
    attachment: Attachment | None = None
    subtype: Any = None
    operation: Any = None
    content: Any = None
    summary: str = ""
    leaf_uuid: Any = None
    ai_title: str = ""
    custom_title: str = ""
    worktree_session: Any = None


decode_line = msgspec.json.Decoder(Line).decode
"""Raises if a value has another type than is usual. `line_from` takes any."""

_Shape = TypeVar("_Shape", bound=msgspec.Struct)
_fields = functools.cache(msgspec.structs.fields)


def line_from(record: Record) -> Line:
    """A line with all that can be used of a parsed one."""
    line = _fitted(Line, record)
    if isinstance(message := record.get("message"), dict):
        line.message = _fitted(Message, message)
        if (content := message.get("content")) and line.message.content is None:
            blocks = content if isinstance(content, list) else [content]
            line.message.content = list(map(_block_from, blocks))
    return line


def _block_from(value: object) -> Block:
    if isinstance(value, str):
        return Block(type="text", text=value)
    return _fitted(Block, value) if isinstance(value, dict) else Block()


def _fitted(shape: type[_Shape], record: Record) -> _Shape:
    """A `shape` with those values of the record that have the right type."""
    values = {}
    for field in _fields(shape):
        if field.encode_name in record:
            with suppress(msgspec.ValidationError):
                values[field.name] = msgspec.convert(record[field.encode_name], field.type)
    return shape(**values)
