"""Half an emoji in a request. A client that cuts text by UTF-16 units sends such halves."""

import re

_HIGH, _LOW = r"\\u[dD][89abAB][0-9a-fA-F]{2}", r"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
# An escaped backslash and a whole pair are matched too, so that neither is taken apart.
_ESCAPES = re.compile(rf"\\\\|{_HIGH}{_LOW}|(?P<lone>{_HIGH}|{_LOW})".encode())


def mended(message: bytes) -> bytes:
    """JSON with U+FFFD for each lone surrogate, which the SDK cannot parse. Its length stays."""
    if rb"\ud" not in message and rb"\uD" not in message:
        return message
    return _ESCAPES.sub(lambda found: rb"\ufffd" if found["lone"] else found[0], message)
