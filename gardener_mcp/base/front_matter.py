"""The YAML block that may open a Markdown file."""

import re
from typing import Any

_BLOCK = re.compile(r"\A---[ \t]*\r?\n(.{0,20000}?)^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.S | re.M)


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Split a text into its fields and its body. A block that is no YAML mapping is body.

    Every scalar is read as text, so `version: 1.10` and `country: no` keep their spelling.
    """
    block = _BLOCK.match(text)
    if not block:
        return {}, text
    import yaml

    try:
        # Aliases can expand a few lines to gigabytes.
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(block[1])):
            return {}, text
        fields = yaml.load(block[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError):
        return {}, text
    return (fields, text[block.end() :]) if isinstance(fields, dict) else ({}, text)
