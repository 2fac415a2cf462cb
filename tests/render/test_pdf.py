"""PDFs are read back with PDFium, which shares no code with their writer."""

import re
from contextlib import closing
from typing import NamedTuple

import pypdfium2
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gardener_mcp.errors import InvalidInputError
from gardener_mcp.render.document import from_markdown
from gardener_mcp.render.pdf import directions, fonts
from gardener_mcp.render.pdf.drawing import pdf_of
from gardener_mcp.render.pdf.strips import MARGIN
from support import colour_fonts

GERMAN = "„Größere Änderungen“ an der Straße kosten 1.200 € – übrigens."
DEJAVU = fonts._font_files().get("dejavusans")


class Page(NamedTuple):
    lines: list[str]
    footer: str
    is_turned: bool


def pdf(text):
    return pdf_of(from_markdown(text, "Title"))


def pages_of(data):
    """Each page's text. No character may lie in the margins at its sides, nor below the page."""
    pages = []
    with closing(pypdfium2.PdfDocument(data)) as document:
        for page in document:
            text, (width, height) = page.get_textpage(), page.get_size()
            for left, bottom, right, _ in map(text.get_rect, range(text.count_rects())):
                assert left > MARGIN - 3 and right < width - MARGIN + 3 and bottom > 0
            *lines, footer = text.get_text_range().splitlines()
            pages.append(Page([line.strip() for line in lines], footer, width > height))
    return pages


def text_of(data):
    return "\n".join(line for page in pages_of(data) for line in page.lines)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


@pytest.fixture
def no_fonts(monkeypatch, tmp_path):
    """The machine's only folder of fonts, which is empty."""
    folder = tmp_path / "fonts"
    folder.mkdir()
    monkeypatch.setattr(fonts, "font_folders", lambda: [folder])
    return folder


@pytest.fixture
def one_font(no_fonts):
    if not DEJAVU:
        pytest.skip("needs the font DejaVu Sans")
    (no_fonts / "broken.ttf").write_bytes(b"no font")
    (no_fonts / "empty.otf").touch()
    (no_fonts / "folder.ttc").mkdir()
    (no_fonts / "Unheard Of.TTF").write_bytes(DEJAVU.read_bytes())


def test_every_kind_of_block_shows_its_text():
    result = pdf(
        f"# Bericht\n\n{GERMAN} **a** _b_ `c`\n\n3. x\n3. y\n   - z\n\n> quote\n\n---\n\n"
        "- [x] done\n\n```sh\nls -l\n```\n\n| k | v |\n|---|--:|\n| one | 1 |"
    )
    (page,) = pages_of(result.data)
    expected = ["3. x", "4. y", "– z", "quote", "done", "sh", "ls -l", "k v", "one 1"]
    assert page.lines == ["Bericht", f"{GERMAN} a b c", *expected]
    assert (page.footer, result.notices) == ("Bericht 1 / 1", ())


def test_the_signs_of_a_diff_stay():
    assert text_of(pdf("- old\n+ new").data) == "Title\n- old\n+ new"


def test_it_has_a_title_and_a_tree_of_bookmarks():
    data = pdf("# Über (1)\n\n### Deep\n\n" + "text\n\n" * 40 + "## Two `b`\n\n### Three").data
    with closing(pypdfium2.PdfDocument(data)) as document:
        assert document.get_metadata_value("Title") == "Über (1)"
        marks = [(m.level, m.get_title(), m.get_dest().get_index()) for m in document.get_toc()]
    assert marks == [(0, "Über (1)", 0), (1, "Deep", 0), (1, "Two b", 1), (2, "Three", 1)]


def test_a_table_of_contents_leads_to_its_headings():
    contents = "[Größe](#größe) [again](#Größe-1) [gone](#gone)\n\n## Größe\n\n"
    data = pdf(contents + "text\n\n" * 40 + "## Größe!").data
    assert text_of(data).splitlines()[1] == "Größe again gone"
    destinations = re.findall(rb"/Dest (\[.*?\])", data)
    *links, _, first, second = destinations
    assert links == [first, second]
    assert first != second


@pytest.mark.parametrize("block", ["text", "```\ncode\n```", "| a |\n|---|\n| b |", "- item"])
def test_no_heading_is_alone_at_the_foot_of_a_page(no_fonts, block):
    places, line = set(), "a line that is as wide as lines are " * 2
    for lines in range(40, 48):
        pages = pages_of(pdf("<br>".join([line] * lines) + f"\n\n## Heading\n\n{block}").data)
        assert all(page.lines[-1] != "Heading" for page in pages)
        places |= {number for number, page in enumerate(pages) if "Heading" in page.lines}
    assert places == {0, 1}


def test_a_long_table_repeats_its_header_and_a_row_may_outgrow_a_page():
    words = [f"w{number}" for number in range(2000)]
    rows = [["long", " ".join(words)], *([f"r{number}", "x"] for number in range(60))]
    pages = pages_of(pdf(table(["Key", "Value"], rows)).data)
    assert len(pages) > 3
    assert all(page.lines[0] == "Key Value" for page in pages[1:])
    assert [page.footer for page in pages[:2]] == [f"Title {n} / {len(pages)}" for n in (1, 2)]
    found = re.findall(r"\b[wr]\d+", " ".join(line for page in pages for line in page.lines))
    assert found == words + [row[0] for row in rows[1:]]


@pytest.mark.parametrize(("columns", "is_turned"), [(5, False), (11, True), (60, True)])
def test_a_wide_table_fits_and_cuts_no_word(columns, is_turned):
    row = [f"Betrag{number:04}" for number in range(columns)]
    pages = pages_of(pdf(table(["h"] * columns, [row])).data)
    lines = [line.split() for page in pages for line in page.lines if "Betrag" in line]
    assert pages[0].is_turned == is_turned
    assert {line[0] for line in lines} == {row[0]}
    assert [cell for line in lines for cell in line[1:]] == row[1:]
    assert (len(lines) > 1) == (columns == 60)


def test_nothing_long_is_written_over_and_over():
    address = "https://example.org/" + "a" * 1000
    assert pdf(f"<{address}>").data.count(address.encode()) == 1
    wide = table(["h"] * 60, [["word " * 200, *["Betrag0000"] * 59]])
    assert text_of(pdf(wide).data).count("word") == 200


def test_code_is_wrapped_and_goes_on_over_pages():
    code = "\n".join(["x" * 500, "call(" + "argument, " * 40 + ")", *map(str, range(100))])
    pages = pages_of(pdf(f"```\n{code}\n```").data)
    assert len(pages) > 1
    shown = "".join(line for page in pages for line in page.lines)
    assert shown.replace(" ", "") == "Title" + "".join(code.split())


def test_text_can_name_no_file_and_no_action(no_fonts):
    typed = '<img src="secret.png"/> ![a](secret.png) [b](javascript:x) [c](file:///x) ) Tj /JS ('
    data = pdf(f"# ) /JS (\n\n{typed}\n\n![plan](https://example.org/p.png) <mailto:a@b.c>").data
    assert text_of(data).splitlines()[1:] == [typed, "Image: plan <mailto:a@b.c>"]
    actions = re.findall(rb"/S (\S+)/URI \((.*?)\)", data)
    assert actions == [(b"/URI", b"https://example.org/p.png"), (b"/URI", b"mailto:a@b.c")]


def test_without_any_font_german_is_drawn_and_the_rest_is_marked(no_fonts):
    result = pdf(f"{GERMAN}\n\n**fett** `Maß` u\u0308 a\u2009b 日 ✅\ufe0f\x1b")
    expected = [GERMAN, r"fett Maß ü a b [U+65E5] [white heavy check mark]\x1b"]
    assert text_of(result.data).replace("\xa0", " ").splitlines()[1:] == expected
    assert "2 characters of the text: 日 (U+65E5), ✅ (U+2705)." in result.notices[0]


def test_without_harfbuzz_the_standard_fonts_serve(monkeypatch):
    monkeypatch.setattr(fonts, "find_spec", lambda name: None)
    data = pdf(GERMAN).data
    assert GERMAN in text_of(data)
    assert b"/Helvetica" in data


def test_any_font_of_the_machine_serves_the_characters_that_others_lack(one_font):
    result = pdf("Maß Привет `λ` → 😀 日")
    assert text_of(result.data) == "Title\nMaß Привет λ → 😀 [U+65E5]"
    assert "1 character of the text: 日" in result.notices[0]
    assert len(result.data) < DEJAVU.stat().st_size / 20


@pytest.mark.skipif(not fonts.find_spec("uharfbuzz"), reason="needs HarfBuzz")
@pytest.mark.parametrize("font", [colour_fonts.of_images, colour_fonts.of_shapes])
def test_emoji_are_drawn_in_colour_and_stay_text(no_fonts, font):
    (no_fonts / "Some Emoji.ttf").write_bytes(font())
    (no_fonts / "Broken Emoji.ttf").write_bytes(b"no font")
    result = pdf("Gut✅✅, `a✅` ⚠\ufe0f! 🚀")
    assert text_of(result.data) == "Title\nGut✅✅, a✅ ⚠\ufe0f! [rocket]"
    assert "1 character of the text: 🚀" in result.notices[0]
    assert result.data.count(b"/Type3") == 2
    with closing(pypdfium2.PdfDocument(result.data)) as document:
        pixels = bytes(document[0].render(rev_byteorder=True).buffer)
    green, blue = (pixels.index(bytes(c) * 6) for c in (colour_fonts.GREEN, colour_fonts.BLUE))
    assert green < blue


def test_without_an_emoji_font_a_verdict_gets_a_plain_sign(one_font):
    result = pdf("a ✅✅ b ❌\ufe0f c ⚠\ufe0f")
    assert text_of(result.data) == "Title\na ✔✔ b ✘ c ⚠"
    assert "2 characters of the text: ✅ (U+2705), ❌ (U+274C)." in result.notices[0]


def test_arabic_letters_are_joined(one_font):
    face = fonts.Fonts({"ب"}).fallback("ب")
    glyphs = face.glyphs("ببب", is_right_to_left=True)
    assert [glyph.source for glyph in glyphs] == [2, 1, 0]
    assert len({glyph.code for glyph in glyphs}) == 3


def test_hebrew_starts_at_the_right_margin(one_font):
    with closing(pypdfium2.PdfDocument(pdf("אב גד").data)) as document:
        text = document[0].get_textpage()
        edges = {
            text.get_text_range(i, 1): text.get_charbox(i)[2] for i in range(text.count_chars())
        }
        margin = document[0].get_width() - MARGIN
    assert margin - 2 < edges["א"] < margin + 1
    assert edges["א"] > edges["ב"] > edges["ג"] > edges["ד"]


@pytest.mark.parametrize(
    ("typed", "seen"),
    [
        ("ab אב גד cd", "ab דג בא cd"),
        ("אב ab cd גד.", ".דג ab cd בא"),
        ("אב 1,200.5% גד", "דג 1,200.5% בא"),
        ("אב ab 12 גד", "דג ab 12 בא"),
        ("ab אב 12 גד!", "ab דג 12 בא!"),
    ],
)
def test_mixed_directions_are_put_in_order(typed, seen):
    order = directions.visual_order(directions.levels_of(typed))
    assert "".join(typed[place] for place in order) == seen


@pytest.mark.parametrize(
    "text",
    [
        "a" * 1_000_001,
        "a\n" * 100_001,
        "|a" * 250 + "\n" + "|-" * 250 + "\n" + ("|" * 251 + "\n") * 3900,
    ],
    ids=["characters", "lines", "cells"],
)
@pytest.mark.slow
def test_a_huge_text_is_refused_with_a_way_out(text):
    with pytest.raises(InvalidInputError, match=r"too large.*ends in \.md"):
        from_markdown(text, "Title")


PIECES = [
    *("\n", "\n\n", " ", "    ", "\t", "- ", "123456789. ", "- [ ] ", "> ", "# ", "```", "---"),
    *(
        "|",
        "|-|-|",
        "*",
        "_",
        "\\",
        "`",
        "<br>",
        "&#10;",
        "[a](https://b)",
        "![](https://b)",
        "[](#t)",
    ),
    *("x" * 90, "word", "ש", "日", "✅", "\ufe0f", "\u0301", "\u200d", "\xad", "\0", "\u2028"),
]


@pytest.mark.slow
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
def test_any_text_stays_on_the_page_and_keeps_its_words(no_fonts, text):
    # PDFium joins a line that ends in a hyphen to the next, which must not be the footer.
    shown = "".join(text_of(pdf(f"# T\n\n{text}\n\nend").data).split())
    assert shown.count("word") == text.count("word")
