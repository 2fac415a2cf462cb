"""Prompts with too few telling words to be sure of anything. Judging them reads no store."""

import re

from gardener_mcp.base import words

LEAST_TELLING_WORDS = 3
"""Any two words stand together somewhere by chance."""
_SLASH_COMMAND = re.compile(r"\s*/[\w:-]+(?!\S)")
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|[^\W_]+(?:'[a-z]+)?")
"""Thai, Japanese and Chinese mark off no words, so two of their letters count as one."""


def is_small_talk(prompt: str) -> bool:
    """Whether a prompt, such as "go on" or "commit this", cannot get a hint."""
    command = _SLASH_COMMAND.match(prompt)
    typed = set(_WORD.findall(prompt[command.end() if command else 0 : 2_000].lower()))
    fillers = max(words.FILLERS.values(), key=lambda fillers: len(typed & fillers))
    return len(typed - fillers - words.VAGUE) < LEAST_TELLING_WORDS
