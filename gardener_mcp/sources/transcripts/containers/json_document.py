"""Split a JSON document into its records, in bounded memory."""

import re
from collections.abc import Iterable, Iterator

from gardener_mcp.sources.transcripts.values import MAX_RECORD_BYTES

# An array of objects, or an object that is spread over lines.
DOCUMENT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\[\s*[{\]]|\{[ \t]*\r?\n)")
STRING_BODY = rb'[^"\\]*+(?:\\.[^"\\]*+)*+'
REST_OF_STRING = re.compile(STRING_BODY, re.DOTALL)
UP_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"' + STRING_BODY + rb'")*+', re.DOTALL)
QUOTE = ord('"')


def split_document(chunks: Iterable[bytes], unwrap: bool) -> Iterator[tuple[bytes | None, int]]:
    """Yield each outermost object with its first line; None if it is oversized or cut off.

    With `unwrap`, an object at the very top is too large to hold, so it is taken apart: first
    its members up to its first list, then each object within it.
    """
    record = bytearray()
    depth = 0
    line = first_line = 1
    is_wrapper = oversized = False
    for piece, bracket in _pieces(chunks):
        line += piece.count(b"\n")
        if not depth:
            if bracket == b"{":
                record = bytearray(bracket)
                depth, first_line = 1, line
                is_wrapper, oversized = unwrap, False
            if bracket:
                unwrap = False
            continue
        if not oversized:
            record += piece
            oversized = len(record) > MAX_RECORD_BYTES
        if is_wrapper and depth == 1 and bracket == b"[":
            record += b"]}"
            depth = 0
        elif bracket:
            depth += 1 if bracket in b"[{" else -1
        if not depth:
            yield None if oversized else bytes(record), first_line
    if depth:
        yield None, first_line


def _pieces(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Cut after each bracket outside a string. Yield the piece and its bracket, if it has one."""
    in_string = False
    carried = b""
    for chunk in chunks:
        chunk = carried + chunk
        start = end = 0
        while True:
            pattern = REST_OF_STRING if in_string else UP_TO_BRACKET
            if match := pattern.match(chunk, end):
                end = match.end()
            if end < len(chunk) and chunk[end] == QUOTE:
                in_string = not in_string
                end += 1
            elif in_string or end == len(chunk):
                break
            else:
                end += 1
                yield chunk[start:end], chunk[end - 1 : end]
                start = end
        yield chunk[start:end], b""
        carried = chunk[end:]  # A backslash whose escaped character is in the next chunk.
