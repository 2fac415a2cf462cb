"""Text from RTF: the body from `layout.py`, and a plain reading for what that leaves out."""

import re
from collections.abc import Iterator
from contextlib import suppress

from striprtf.striprtf import rtf_to_text

from gardener_mcp.base.decoding import decode_text
from gardener_mcp.extract.completing import Body
from gardener_mcp.extract.layout import read_layout
from gardener_mcp.extract.raised import lowered, raised
from gardener_mcp.extract.result import Limits, UnreadableError

# Both readers skip these groups. Without its name, a group is ordinary text.
_ASIDE = re.compile(r"\{(?:\\\*)?\\(?:(?:header|footer)[lrf]?|annotation)\b ?")
_BRACE = re.compile(r"\\[\\{}]|[{}]")
_MARK = "\ufdd0"
"""A code point that is no character."""
# A position, further formats, and the digits that they apply to.
_SHIFTED = re.compile(
    r"(\\(super|sub)\b(?:\s*+\\(?!nosupersub|plain)[a-z]++-?\d*+)*+\s*+)([\d+-]+)"
)


def read_rtf(data: bytes, limits: Limits) -> Iterator[str]:
    """The lines of a document, with its headers, footers and comments."""
    source = _SHIFTED.sub(_with_shifted_digits, data.decode("latin-1"))
    body = Body([])
    if len(data) <= limits.layout_bytes:
        with suppress(UnreadableError):  # The plain reading gives the text, or the reason.
            body = Body(read_layout(source.encode("latin-1"), "rtf"))
    yield from body.lines
    # Split at the marks, the text alternates between the body and what is beside it.
    stretches = _plain(_with_asides_marked(source)).split(_MARK)
    yield from body.missing(["".join(stretches[::2])])
    yield from body.asides(stretches[1::2])


def _with_asides_marked(source: str) -> str:
    """Make ordinary text of headers, footers and comments, with a mark on either side of each."""
    mark = f"{{\\uc1\\u{ord(_MARK)}?}}"
    pieces, done = [], 0
    while aside := _ASIDE.search(source, done):
        depth, end = 0, len(source)
        for brace in _BRACE.finditer(source, aside.start()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                end = brace.end()
                break
        pieces += [source[done : aside.start()], mark, "{", source[aside.end() : end], mark]
        done = end
    return "".join([*pieces, source[done:]])


def _with_shifted_digits(found: re.Match[str]) -> str:
    digits = raised(found[3]) if found[2] == "super" else lowered(found[3])
    return found[1] + "{\\uc1" + "".join(f"\\u{ord(digit)}?" for digit in digits) + "}"


def _plain(source: str) -> str:
    decoded = decode_text(source.encode("latin-1"))
    text: str = rtf_to_text(decoded, errors="replace")  # type: ignore[no-untyped-call]
    # RTF writes emoji as the two halves of their UTF-16 form.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
