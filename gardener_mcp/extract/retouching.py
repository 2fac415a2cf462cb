"""Changes to a package's XML before it is read, for what the readers would get wrong.

Raised and lowered digits become characters of their own, a workbook's hidden or filtered rows are
shown, and what nobody sees is dropped. The bytes are edited, since a parser would rename prefixes
that Office refers to.
"""

import html
import re
from collections.abc import Callable, Collection
from functools import cached_property

from gardener_mcp.extract.raised import lowered, raised

Shift = Callable[[str], str]

# A run of Word, Excel or DrawingML. One that holds other runs, as a text box does, is passed over.
_RUN = re.compile(rb"<((?:[wax]:)?r)[ >](?:[^<]++|<(?!/?\1[ >]))*+</\1>")
_RUN_STYLE = re.compile(rb'<w:rStyle w:val="([^"]*)"')
_WORD_STYLE = re.compile(rb'<w:style [^>]*?w:styleId="([^"]*)"[^>]*(?<!/)>(.*?)</w:style>', re.S)
_SPAN = re.compile(
    rb'<text:span text:style-name="([^"]*)">(?:[^<]++|<text:(?!span)[^>]*/>)*+</text:span>'
)
_OPEN_STYLE = re.compile(
    rb'<style:style [^>]*?style:name="([^"]*)"[^>]*(?<!/)>(.*?)</style:style>', re.S
)
_HTML_SHIFT = re.compile(rb"<(su[pb])\b[^>]*(?<!/)>.{0,500}?</\1>", re.S)
_CLASSED = re.compile(rb'<span class="([\w-]+)">[^<]*</span>')
_CSS_RULE = re.compile(rb"\.([\w-]++)\s*+\{([^{}]*+)\}")
_CSS_POSITION = re.compile(rb"vertical-align:\s*(?:(super)|sub)|[\s;]top:\s*(-)?0?\.\d+em")
_POSITION = re.compile(
    rb'(?:vertAlign (?:w:)?val|\sbaseline|text-position)="'
    rb"(?:(?P<up>super|[1-9])|(?P<down>sub|-[1-9])|)"
)
_TEXT = re.compile(rb"(?<=>)[^<]+")
_HIDING = re.compile(
    rb'(<(?:x:)?(?:row|col|sheet) [^>]*?)\b(?:hidden="(?:1|true)"|state="(?:hidden|veryHidden)")'
)
_UNSEEN = re.compile(
    rb"<text:page-number>&lt;[^<]*</text:page-number>"
    rb"|(?<=</text:p>)<draw:g><svg:desc>[^<]*</svg:desc></draw:g>"
)
"""In OpenDocument: a page number's placeholder, and the address that a chart's value came from."""


class Retoucher:
    """Retouches the parts of one package. `stored` gives a part's bytes by its name."""

    def __init__(self, names: Collection[str], stored: Callable[[str], bytes]) -> None:
        self._names, self._stored = names, stored

    def retouched(self, name: str, part: bytes) -> bytes:
        if name.endswith(("html", "htm")):
            part = _CLASSED.sub(lambda span: _shifted(span[0], self._classes.get(span[1])), part)
            return _HTML_SHIFT.sub(
                lambda found: _shifted(found[0], raised if found[1] == b"sup" else lowered), part
            )
        if not name.endswith(".xml"):
            return part
        if name.endswith("content.xml"):
            part = _UNSEEN.sub(b"", part)
        if name.endswith(("content.xml", "styles.xml")) and b"<text:span" in part:
            styles = self._open_styles | _shifts_by_style(_OPEN_STYLE, part)
            return _SPAN.sub(lambda span: _shifted(span[0], styles.get(span[1])), part)
        if name.startswith("xl/") and (b"hidden" in part or b"veryHidden" in part):
            part = _HIDING.sub(rb"\1", part)
        if b"vertAlign" in part or b"baseline=" in part or b"rStyle" in part:
            return _RUN.sub(lambda run: _shifted(run[0], self._shift_of_run(run[0])), part)
        return part

    def _shift_of_run(self, run: bytes) -> Shift | None:
        style = _RUN_STYLE.search(run)
        if style and not _POSITION.search(run):
            return self._word_styles.get(style[1])
        return _shift_in(run)

    @cached_property
    def _classes(self) -> dict[bytes, Shift]:
        """The classes of a book's style sheets that move text off the line."""
        sheets = (self._stored(name) for name in sorted(self._names) if name.endswith(".css"))
        return {
            name: raised if position.lastindex else lowered
            for sheet in sheets
            for name, rule in _CSS_RULE.findall(sheet)
            if (position := _CSS_POSITION.search(rule))
        }

    @cached_property
    def _word_styles(self) -> dict[bytes, Shift | None]:
        return _shifts_by_style(_WORD_STYLE, self._stored("word/styles.xml"))

    @cached_property
    def _open_styles(self) -> dict[bytes, Shift | None]:
        return _shifts_by_style(_OPEN_STYLE, self._stored("styles.xml"))


def _shifts_by_style(style: re.Pattern[bytes], part: bytes) -> dict[bytes, Shift | None]:
    return {name: _shift_in(properties) for name, properties in style.findall(part)}


def _shift_in(markup: bytes) -> Shift | None:
    """How the properties in this markup move text off the line, if they do."""
    position = _POSITION.search(markup)
    if position is None or position.lastgroup is None:
        return None
    return raised if position.lastgroup == "up" else lowered


def _shifted(markup: bytes, shift: Shift | None) -> bytes:
    if shift is None:
        return markup

    def shift_text(text: re.Match[bytes]) -> bytes:
        letters = html.unescape(text[0].decode("utf-8", "surrogateescape"))
        return html.escape(shift(letters), quote=False).encode("utf-8", "surrogateescape")

    return _TEXT.sub(shift_text, markup)
