"""What a reader does not see in a text, though it would split a word or stick to it."""

import re

_SOFT_HYPHEN = "\xad"
_ESCAPE = "\x1b"
_UNSEEN = re.compile(rf"{_SOFT_HYPHEN}|{_ESCAPE}\[[0-9;]*[mK]")


def without_unseen(text: str) -> str:
    """Remove soft hyphens and a terminal's colour codes."""
    if _ESCAPE not in text and _SOFT_HYPHEN not in text:
        return text
    return _UNSEEN.sub("", text)
