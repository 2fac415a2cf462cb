"""The machine's fonts, and for each character the first of them that has it."""

import functools
import os
import re
import sys
import unicodedata
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from apsw.unicode import grapheme_iter_with_offsets

from gardener_mcp.render.pdf.faces import Face, courier, helvetica

if TYPE_CHECKING:
    from gardener_mcp.render.pdf.emoji import ColourFont

# A family is the files of its regular, bold, italic and bold italic face. The first whole one wins.
_TEXT_FAMILIES = (
    ("segoeui", "segoeuib", "segoeuii", "segoeuiz"),
    ("arial", "arial bold", "arial italic", "arial bold italic"),
    ("notosans-regular", "notosans-bold", "notosans-italic", "notosans-bolditalic"),
    tuple(f"liberationsans-{face}" for face in ("regular", "bold", "italic", "bolditalic")),
    ("dejavusans", "dejavusans-bold", "dejavusans-oblique", "dejavusans-boldoblique"),
)
_CODE_FAMILIES = (
    ("consola", "consolab", "consolai", "consolaz"),
    ("menlo",) * 4,  # One file holds the four.
    tuple(f"dejavusansmono{face}" for face in ("", "-bold", "-oblique", "-boldoblique")),
    tuple(f"liberationmono-{face}" for face in ("regular", "bold", "italic", "bolditalic")),
)
_FIRST_FALLBACKS = (
    *("segoeui", "seguisym", "seguiemj", "msyh", "yugothr", "malgun"),
    *("arial unicode", "apple symbols"),
    *("dejavusans", "notosans-regular", "notosanscjk-regular", "wqy-microhei"),
)
"""Fonts with many characters, in a plain design. All others are tried after them."""
_SUFFIXES = (".ttf", ".ttc", ".otf", ".otc")
_EMOJI_FILE = re.compile("moji|seguiemj|colr")
AS_EMOJI = "\ufe0f"
"""It asks for colour after a sign, such as the warning sign, that is black by default."""
_MAYBE_EMOJI = re.compile(f"[\u231a-\u2b55\U0001f000-\U0001faff{AS_EMOJI}]")


class Fonts:
    """The fonts of one document, which has these characters."""

    def __init__(self, characters: set[str]) -> None:
        self.missing: dict[str, None] = {}
        """The characters that were asked for in vain, in that order."""
        self._files = _font_files()
        self._text = self._family(_TEXT_FAMILIES) or helvetica()
        self._code = self._family(_CODE_FAMILIES) or courier()
        self._emoji_faces: dict[str, Face | None] = {}
        self._sign_faces: dict[str, Face | None] = {}
        lacking = {each for each in characters if each not in self._text[0].characters}
        self._fallbacks = self._fallbacks_for(lacking)

    def face(self, *, bold: bool, italic: bool, code: bool) -> Face:
        return (self._code if code else self._text)[bold + 2 * italic]

    def fallback(self, character: str) -> Face | None:
        for face in (self._text[0], *self._fallbacks):
            if character in face.characters:
                return face
        self.missing[character] = None
        return None

    def face_of_sign(self, sign: str) -> Face | None:
        """A face for a sign that is not in the text, and so is not reported as missing."""
        if sign not in self._sign_faces:
            regular = self._text[0]
            faces = [regular] if sign in regular.characters else self._fallbacks_for({sign})
            self._sign_faces[sign] = faces[0] if faces else None
        return self._sign_faces[sign]

    def emoji_in(self, text: str) -> dict[int, Face]:
        """The places of the characters that are drawn in colour, each with its emoji's face."""
        if not (_MAYBE_EMOJI.search(text) and self._colour_fonts):
            return {}
        places: dict[int, Face] = {}
        for start, end, letter in grapheme_iter_with_offsets(text):
            if face := self._emoji_face(letter):
                places |= dict.fromkeys(range(start, end), face)
            elif len(letter) > 1:  # A font may have the parts of an emoji that is newer than it.
                parts = enumerate(map(self._emoji_face, letter), start)
                places |= {place: part for place, part in parts if part}
        return places

    def _emoji_face(self, letter: str) -> Face | None:
        if letter not in self._emoji_faces:
            fonts = self._colour_fonts if _is_emoji(letter) else []
            faces = (font.face_for(letter) for font in fonts)
            self._emoji_faces[letter] = next(filter(None, faces), None)
        return self._emoji_faces[letter]

    @functools.cached_property
    def _colour_fonts(self) -> "list[ColourFont]":
        fonts = []
        for name in filter(_EMOJI_FILE.search, self._files):
            from gardener_mcp.render.pdf.emoji import ColourFont

            fonts.append(ColourFont.open(self._files[name]))
        return [font for font in fonts if font]

    def _family(self, families: Iterable[tuple[str, ...]]) -> list[Face]:
        for names in families:
            if all(name in self._files for name in names):
                from gardener_mcp.render.pdf.font_files import FileFace

                is_one_file = len(set(names)) == 1
                faces = [
                    FileFace.open(self._files[name], place if is_one_file else 0)
                    for place, name in enumerate(names)
                ]
                if all(faces):
                    return [face for face in faces if face]
        return []

    def _fallbacks_for(self, characters: set[str]) -> list[Face]:
        """Open font after font, until each of these characters has one."""
        wanted = {c for c in characters if not c.isspace() and unicodedata.category(c) != "Cf"}
        wanted.discard(AS_EMOJI)
        plainest_first = sorted(self._files, key=lambda name: ("regular" not in name, len(name)))
        found: list[Face] = []
        for name in dict.fromkeys([*_FIRST_FALLBACKS, *plainest_first]):
            if wanted and name in self._files:
                from gardener_mcp.render.pdf.font_files import FileFace

                face = FileFace.open(self._files[name])
                if face and (drawn := face.keep_only(wanted)):
                    found.append(face)
                    wanted -= drawn
        return found


def _is_emoji(letter: str) -> bool:
    """Whether what a reader sees as one letter is meant to be in colour, unlike a plain arrow."""
    if not _MAYBE_EMOJI.search(letter):
        return False
    is_wide = unicodedata.east_asian_width(letter[0]) == "W"
    return is_wide or len(letter) > 1 or letter > "\uffff"


def font_folders() -> list[Path]:
    home = Path.home()
    if sys.platform == "win32":
        windows = Path(os.environ.get("WINDIR", "C:/Windows"))
        folders = [windows / "Fonts", home / "AppData/Local/Microsoft/Windows/Fonts"]
    elif sys.platform == "darwin":
        folders = [Path("/System/Library/Fonts"), Path("/Library/Fonts"), home / "Library/Fonts"]
    else:
        shared = [Path("/usr/share/fonts"), Path("/usr/local/share/fonts")]
        folders = [*shared, home / ".local/share/fonts", home / ".fonts"]
    return folders


def _font_files() -> dict[str, Path]:
    """The font files that can be read, by their names in lower case and without the suffix."""
    if not find_spec("uharfbuzz"):  # It has no wheel for Windows on Arm.
        return {}
    files: dict[str, Path] = {}
    for folder in font_folders():
        for path in sorted(folder.rglob("*")):
            if path.suffix.lower() in _SUFFIXES:
                files.setdefault(path.stem.lower(), path)
    files.pop("lastresort", None)  # It draws a mere sign for every character.
    return files
