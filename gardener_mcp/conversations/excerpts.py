"""Shortening what was said or run, so that what is left still says the most."""

import re
from collections.abc import Iterator, Sequence

from gardener_mcp.base import commands
from gardener_mcp.conversations.values import ChangedFile
from gardener_mcp.describe import clip

_HEADING = re.compile(r"^#{1,4} +(.+?):?$", re.MULTILINE)
_RULE = re.compile(r"[-=*_|: ]*")
_MERE_MARKUP = re.compile(r"^\|[-|: ]+$|^```\w*$", re.MULTILINE)
# Only a pair of marks at the edges of words is bold. A power, a glob or `**kwargs` is not.
_BOLD = re.compile(r"(?<![\w/*`])\*\*(?![\s/*])(.{0,400}?[^\s/*(])\*\*(?![\w/*])")
_LINK_TO_A_FILE = re.compile(r"\[([^][\n]{1,200})\]\(/[^)\s]{1,400}\)")
_CODE_BLOCK = re.compile(r"^```\w*\n((?:(?!```).*\n)+)```$", re.MULTILINE)
_CODE_CHARS = 90
_LONGEST_WORD = 60
_PATH_CHARS = 200
_LEAST_WITH_AN_END = 210
_READ_OF_EACH_END = 20_000


def line(text: str, most: int) -> str:
    """The start of some prose as one line, with less Markdown and its headings in brackets."""
    plain = _BOLD.sub(r"\1", _MERE_MARKUP.sub("", text[: most * 8]))
    plain = _LINK_TO_A_FILE.sub(r"\1", plain)
    return clip(_HEADING.sub(r"[\1]", plain), most)


def both_ends(text: str, most: int) -> str:
    """Prose as one line without its middle, since a report ends with what is to come."""
    whole = line(_ends(text), len(text) + 1)
    if len(whole) <= most:
        return whole
    # Both cuts move to a space if one is near. Chinese or Japanese may have none.
    tail = whole[-most // 3 :]
    tail = tail[tail.find(" ", 0, _LONGEST_WORD) + 1 :]
    head = whole[: most - len(tail) - len(" … ")]
    last_space = head.rfind(" ", max(len(head) - _LONGEST_WORD, len(head) // 2))
    return f"{head[:last_space] if last_space > 0 else head} … {tail}"


def _ends(text: str) -> str:
    """A huge text without its middle, which no excerpt would show."""
    if len(text) <= 2 * _READ_OF_EACH_END:
        return text
    return f"{text[:_READ_OF_EACH_END]}\n{text[-_READ_OF_EACH_END:]}"


def quoted(text: str, most: int) -> Iterator[str]:
    """A text's lines, indented so that none can pass for ours.

    A long one first loses most of its code. Then it ends in the outline of the rest, or, if it has
    no headings, in its own end, which is where a pasted log has its error.
    """
    lines = _ends(text).splitlines()
    whole = "\n".join(each.strip() for each in lines if not _RULE.fullmatch(each))
    if len(whole) > most:
        whole = _CODE_BLOCK.sub(lambda block: f"`{clip(block[1], _CODE_CHARS)}`", whole)
    if len(whole) > most:
        whole = _cut(whole, most)
    yield from (f"  {each}" for each in whole.splitlines())


def _cut(text: str, most: int) -> str:
    """A text's start, and if there is room its further headings or its end."""
    if most < _LEAST_WITH_AN_END:
        return text[:most].rstrip() + "…"
    head, room = text[: most * 2 // 3].rstrip(), most // 3
    if headings := _HEADING.findall(text, len(head)):
        return f"{head}…\n[Its further headings: {clip('; '.join(headings), room)}]"
    return f"{head}…\n…{text[-room:].lstrip()}"


def error(text: str, most: int) -> Iterator[str]:
    """An error's lines, indented. A long one keeps its last, which is often the verdict."""
    start, _, last = text.rpartition("\n")
    if len(text) > most and start:
        last = clip(last, most // 2)
        text = f"{start[: most - len(last)]}…\n{last}"
    elif len(text) > most:
        text = clip(text, most)
    return (f"  {each.strip()}" for each in text.splitlines())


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
    for folders in (None, 2, 1, 0):
        paths = (_path_end(file.path, folders) + marks.get(file.change, "") for file in shown)
        if len(listed := ", ".join(paths)) <= room:
            break
    return listed + more


def _path_end(path: str, folders: int | None) -> str:
    """A file's name with so many of its folders, or with all for None."""
    parts = path.replace("\\", "/").split("/")
    if folders is not None and len(parts) > folders + 1:
        path = "…/" + "/".join(parts[-folders - 1 :])
    return clip(path, _PATH_CHARS)
