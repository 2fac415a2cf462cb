"""Compiles a pattern of the masking gate when a text first needs it, so importing stays cheap."""

import re
from functools import cache


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """The pattern, compiled with re.ASCII and re.DOTALL."""
    return re.compile(pattern, re.ASCII | re.DOTALL)
