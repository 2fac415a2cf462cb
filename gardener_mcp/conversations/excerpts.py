"""Shortening what was said or run, so that what is left still says the most."""

import re
from collections.abc import Iterator, Sequence

from gardener_mcp.base import commands
from gardener_mcp.conversations.values import ChangedFile
from gardener_mcp.describe import clip

_HEADING = re.compile(r"^#{1,4} +(.+?):?$", re.MULTILINE)
_RULE = re.compile(r"[-=*_|: ]*")
_MERE_MARKUP = re.compile(r"(?<![/*])\*\*(?![/*])|^\|[-|: ]+$|^```\w*$", re.MULTILINE)
_CODE_BLOCK = re.compile(r"^```\w*\n(.*?)\n```$", re.MULTILINE | re.DOTALL)
_CODE_CHARS = 90
_LEAST_WITH_AN_OUTLINE = 210
_LONGEST_READ = 50_000


def line(text: str, most: int) -> str:
    """The start of some prose as one line, with less Markdown and its headings in brackets."""
    return clip(_MERE_MARKUP.sub("", _HEADING.sub(r"[\1]", text[: most * 8])), most)


def both_ends(text: str, most: int) -> str:
    """Prose as one line without its middle, since a report ends with what is to come."""
    if len(text) > 2 * _LONGEST_READ:
        text = f"{text[:_LONGEST_READ]} {text[-_LONGEST_READ:]}"
    whole = line(text, len(text) + 1)
    if len(whole) <= most:
        return whole
    tail = whole[-most // 3 :].partition(" ")[2]
    head = whole[: most - len(tail) - len(" … ")]
    return f"{head.rpartition(' ')[0] or head} … {tail}"


def quoted(text: str, most: int) -> Iterator[str]:
    """A text's lines, indented so that none can pass for ours.

    A long one first loses most of its code, and then ends in the outline of the rest.
    """
    lines = text[:_LONGEST_READ].splitlines()
    whole = "\n".join(each.strip() for each in lines if not _RULE.fullmatch(each))
    if len(whole) > most:
        whole = _CODE_BLOCK.sub(lambda block: f"`{clip(block[1], _CODE_CHARS)}`", whole)
    outline = ""
    if len(whole) > most:
        has_outline = most > _LEAST_WITH_AN_OUTLINE and _HEADING.search(whole, most)
        cut = most * 2 // 3 if has_outline else most
        outline = clip("; ".join(_HEADING.findall(whole, cut)), most - cut) if has_outline else ""
        whole = whole[:cut].rstrip() + "…"
    yield from (f"  {each}" for each in whole.splitlines())
    if outline:
        yield f"  [Its further headings: {outline}]"


def error(text: str, most: int) -> Iterator[str]:
    """An error's lines, indented. A long one keeps its last, which is often the verdict."""
    start, _, last = text.rpartition("\n")
    if len(text) <= most or not start:
        yield from quoted(text, most)
        return
    last = clip(last, most // 2)
    yield from quoted(start, most - len(last))
    yield f"  {last}"


def command(text: str, most: int, purpose: str = "") -> str:
    """A command on one line. A long one shows its lasting part, and says what it was for."""
    if len(text) <= most:
        return clip(text, most)
    telling = commands.from_lasting_effect(commands.without_change_of_folder(text))
    if purpose and len(telling) > most:
        return f"{clip(telling, most * 2 // 3)} ({clip(purpose, most // 2)})"
    return clip(telling, most)


def file_list(files: Sequence[ChangedFile], most: int, room: int) -> str:
    """The latest files with their whole paths, or with as much of each as fits."""
    shown = files[:most]
    more = f", and {len(files) - most} more" if len(files) > most else ""
    marks = {"made": " (new)", "deleted": " (deleted)"}
    for folders in (100, 2, 1, 0):
        paths = (_path_end(file.path, folders) + marks.get(file.change, "") for file in shown)
        if len(listed := ", ".join(paths)) <= room:
            break
    return listed + more


def _path_end(path: str, folders: int) -> str:
    parts = path.replace("\\", "/").split("/")
    is_whole = len(parts) <= folders + 1
    return clip(path if is_whole else "…/" + "/".join(parts[-folders - 1 :]), 200)
