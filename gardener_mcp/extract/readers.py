"""Runs the right reader on a stream, in this process, and bounds the text that it gives."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import SEEK_END, BytesIO
from typing import BinaryIO

from gardener_mcp.base.decoding import decode_text
from gardener_mcp.base.unseen import without_unseen
from gardener_mcp.extract.formats import Format, detect_format
from gardener_mcp.extract.result import (
    DAMAGED,
    EMPTY,
    IMAGE,
    NO_READER,
    OUT_OF_MEMORY,
    Extracted,
    Limits,
    UnreadableError,
)

_DEEPEST_ATTACHMENT = 3
_LAID_OUT = (Format.ZIPPED, Format.OLD_OFFICE, Format.RTF)
_LONGEST_WORD = 4096
_CANNOT_BE_STORED = re.compile("[\0\ud800-\udfff]")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".ipynb")
# Many programs write each letter beyond ASCII as an escape. Spelled out, it is equal JSON.
_JSON_ESCAPE = re.compile(r"\\\\|(?:\\u(?!00[0-9])[0-9a-fA-F]{4})+")


def read_text(stream: BinaryIO, filename: str, limits: Limits, depth: int = 0) -> Extracted:
    """The text of a file, or why it has none. `depth` counts the mails that it is attached to."""
    try:
        kind = detect_format(stream, filename)
        if kind is Format.PLAIN:
            cut = stream.seek(0, SEEK_END) > limits.text_length
            stream.seek(0)
            data = stream.read(limits.excerpt_length if cut else limits.text_length)
            text = decode_text(data)
            if filename.lower().endswith(_JSON_SUFFIXES):
                text = _JSON_ESCAPE.sub(_spelled_out, text)
            return _finish(text, limits, cut=cut)
        return _collect(kind, stream, limits, depth)
    except UnreadableError as error:
        return error.as_result()


def _spelled_out(escape: re.Match[str]) -> str:
    """The letters that a run of JSON escapes stands for. An escaped backslash stays as it is."""
    letters: str = json.loads(f'"{escape[0]}"')
    return escape[0] if letters == "\\" else letters


def _collect(kind: Format, stream: BinaryIO, limits: Limits, depth: int) -> Extracted:
    """Join a reader's lines, up to the limit. One that fails half way gives what it had read."""
    lines: list[str] = []
    length = 0
    failure = None
    try:
        for line in _read_lines(kind, stream, limits, depth):
            lines.append(line)
            length += len(line) + 1
            if length > limits.text_length:
                break
    except UnreadableError as error:
        failure = str(error)
    except MemoryError:
        failure = OUT_OF_MEMORY
    except ImportError as error:
        failure = (
            f"its reader, {error.name}, could not be loaded; reinstall gardener-mcp with "
            "`pipx install --force .` in your clone"
        )
    except Exception:  # parsers have no common error for bad input
        failure = DAMAGED
    if length > limits.text_length and kind in _LAID_OUT and limits.layout_bytes:
        stream.seek(0)  # The plain reading is shorter, and may fit whole.
        return _collect(kind, stream, replace(limits, layout_bytes=0), depth)
    text = "\n".join(lines).strip()
    if not text:
        raise UnreadableError(failure or "there is none in it")
    if failure:
        return Extracted(_finish(text, limits).text, f"some text may be missing, because {failure}")
    return _finish(text, limits, cut=length > limits.text_length)


def _finish(text: str, limits: Limits, *, cut: bool = False) -> Extracted:
    """Remove what is not text, and shorten a text that is `cut` to its excerpt."""
    text = without_unseen(_CANNOT_BE_STORED.sub("", text))
    if not cut:
        return Extracted(text)
    text = text[: limits.excerpt_length]
    # Half of a secret would no longer be recognised, so end between words.
    boundary = max(text.rfind(" ", -_LONGEST_WORD), text.rfind("\n", -_LONGEST_WORD))
    text = text[:boundary] if boundary > 0 else text
    return Extracted(text, f"only its first {len(text):,} characters are searchable")


def _read_lines(kind: Format, stream: BinaryIO, limits: Limits, depth: int) -> Iterable[str]:
    """Run the format's reader. Each is imported only when needed, since most load slowly."""
    match kind:
        case Format.PDF:
            from gardener_mcp.extract.pdf import read_pdf

            return read_pdf(stream)
        case Format.ZIPPED:
            from gardener_mcp.extract.office import read_office

            return read_office(stream, limits)
        case Format.OLD_OFFICE:
            from gardener_mcp.extract.old_office import read_old_office

            return read_old_office(stream, limits)
        case Format.HTML:
            from gardener_mcp.extract.webpage import read_html

            return [read_html(stream.read())]
        case Format.RTF:
            from gardener_mcp.extract.rtf import read_rtf

            return read_rtf(stream.read(), limits)
        case _:
            return _read_mail(stream, limits, depth)


def _read_mail(stream: BinaryIO, limits: Limits, depth: int) -> Iterator[str]:
    from gardener_mcp.extract.mail import read_mail

    problems = []

    def read_attachment(data: bytes, filename: str) -> str:
        if depth >= _DEEPEST_ATTACHMENT:
            return ""
        result = read_text(BytesIO(data), filename, limits, depth + 1)
        # Nobody misses the text of a logo or a signature.
        if result.problem and not result.problem.endswith((IMAGE, NO_READER, EMPTY)):
            problems.append(result.problem)
        return result.text

    yield from read_mail(stream.read(), read_attachment)
    if problems:
        raise UnreadableError(f"of an attachment ({problems[0]})")
