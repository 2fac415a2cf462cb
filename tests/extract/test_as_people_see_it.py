"""Documents as LibreOffice saves them, from `sources/` beside the fixtures."""

import json
import subprocess
import sys
import threading
from email.message import EmailMessage
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from zipfile import ZipFile

import pytest

from gardener_mcp.entries.writing import put
from gardener_mcp.extract.document import extract_text
from gardener_mcp.extract.readers import read_text
from gardener_mcp.extract.result import Limits
from gardener_mcp.files.absorb import absorb
from gardener_mcp.files.sync import sync
from support.files import DOCUMENTS, drop, found, pdf_of

WORD_PROCESSORS = ["docx", "doc", "odt", "rtf"]
WORKBOOKS = ["xlsx", "xls", "ods"]


def text_of(name, data=None, **limits):
    data = data or (DOCUMENTS / name).read_bytes()
    result = read_text(BytesIO(data), name, Limits(**limits))
    assert result.problem is None
    return result.text


def changed(name, part, old, new):
    """A fixture's bytes, with a replacement in one of its parts."""
    packed = BytesIO()
    with ZipFile(DOCUMENTS / name) as source, ZipFile(packed, "w") as target:
        assert old.encode() in source.read(part)
        for member in source.namelist():
            data = source.read(member)
            target.writestr(member, data.replace(old.encode(), new.encode(), member == part))
    return packed.getvalue()


@pytest.mark.parametrize("suffix", [*WORD_PROCESSORS, "epub"])
def test_merged_cells_leave_every_value_under_its_heading(suffix):
    table = "Item | Size | Price\nWater, flat rate |  | 40 €\nShed | small | 15 €\n | large | 25 €"
    assert table in text_of(f"lease.{suffix}")


def test_merged_cells_and_exponents_of_a_web_page():
    page = b"<table><tr><td colspan=2>a<td rowspan=2>b<td>c<tr><td>d<td>e<td>10<sup>-6</sup>"
    assert text_of("a.html", page) == "a |  | b | c\nd | e |  | 10⁻⁶"


@pytest.mark.parametrize(
    "name",
    [
        *(f"lease.{suffix}" for suffix in (*WORD_PROCESSORS, "epub", "pdf")),
        *("prices.xlsx", "prices.ods", "harvest.pptx", "harvest.odp"),
    ],
)
def test_an_exponent_does_not_join_its_number(name):
    text = text_of(name)
    assert "10⁶" in text
    assert "106" not in text


def test_an_exponent_by_a_character_style():
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    with ZipFile(packed := BytesIO(), "w") as archive:
        archive.writestr(
            "word/styles.xml",
            f'<w:styles {space}><w:style w:type="character" w:styleId="Low"><w:rPr>'
            '<w:vertAlign w:val="subscript"/></w:rPr></w:style></w:styles>',
        )
        archive.writestr(
            "word/document.xml",
            f"<w:document {space}><w:body><w:p><w:r><w:t>101</w:t></w:r><w:r><w:rPr>"
            '<w:rStyle w:val="Low"/></w:rPr><w:t>2&#38;</w:t></w:r></w:p></w:body></w:document>',
        )
    assert text_of("a.docx", packed.getvalue()) == "101₂&"


@pytest.mark.parametrize("suffix", WORD_PROCESSORS)
def test_clauses_have_their_numbers_and_nothing_beside_the_body_is_lost(suffix):
    text = text_of(f"lease.{suffix}")
    assert "\n2. Hedges stay low.\n3. Bonfires are forbidden.\n" in text
    assert "spores, not 250." in text
    for phrase in (
        "Allotment society",
        "Registered in Tübingen",
        "It renews by itself.",
        "Ask about the hornbeam",
        "Keys are with the warden",
    ):
        assert text.count(phrase) == 1


@pytest.mark.parametrize("suffix", WORD_PROCESSORS)
def test_no_markup_gets_into_the_text(suffix):
    assert "\nSet gate_code_length to 2*3 in [shed].\n" in text_of(f"lease.{suffix}")


def test_a_secret_that_is_partly_bold_is_masked(context, home):
    data = changed("lease.docx", "word/document.xml", "Set gate_", "ghp" + "_" + "a1B2" * 8)
    entry = absorb(context, drop(home / "lease.docx", data))
    assert "***REDACTED***" in entry.content
    assert "a1B2" not in entry.content


@pytest.mark.parametrize("suffix", ["docx", "odt", "rtf"])
def test_an_equation_is_read(suffix):
    assert r"\frac{rainfall}{acreage}" in text_of(f"lease.{suffix}")


@pytest.mark.parametrize(
    "name", ["lease.docx", "prices.xlsx", "prices.ods", "harvest.pptx", "harvest.odp"]
)
def test_a_chart_gives_its_titles_labels_and_values(name):
    text = text_of(name)
    for phrase in ("Harvest by orchard", "Bushels picked", "Quinces", "Northfield", "47"):
        assert phrase in text


@pytest.mark.parametrize("suffix", WORKBOOKS)
def test_a_workbook_is_read_as_shown_with_comments_boxes_and_hidden_rows(suffix):
    text = text_of(f"prices.{suffix}")
    assert text.startswith("## Offers\nItem | Discount | Price\nPergola | 15% | 1.200,00 €\n")
    for line in (
        "Trellis | none | 9.50 €",
        "0.15; 1200",
        "Ask about the hornbeam",
        "Valid until Michaelmas",
        "Harvest by orchard",
    ):
        assert line in text.split("\n")


def test_slides_have_their_numbers():
    assert text_of("harvest.pptx").startswith("## Slide 1\nSoil may hold")


@pytest.mark.parametrize("name", ["lease.docx", "lease.doc", "lease.odt", "lease.epub"])
def test_the_plain_reading_alone_has_the_words(name):
    text = text_of(name, layout_bytes=0)
    for phrase in ("Bonfires are forbidden.", "It renews by itself.", "Keys are with the warden"):
        assert phrase in text
    assert "3. Bonfires" not in text


def test_the_plain_reading_keeps_merged_cells_apart():
    assert "Water, flat rate |  | 40 €" in text_of("lease.docx", layout_bytes=0)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the sizes were chosen for Linux")
def test_a_document_whose_layout_runs_out_of_memory_gets_the_plain_reading(home):
    filler = "<w:p><w:r><w:t>weeds</w:t></w:r></w:p>" * 100_000
    data = changed("lease.docx", "word/document.xml", "<w:body>", f"<w:body>{filler}")
    result = extract_text(drop(home / "a.docx", data), limits=Limits(memory_bytes=250 << 20))
    assert "\nBonfires are forbidden." in result.text
    assert result.problem is None


def test_a_text_that_formats_would_lengthen_past_the_limit_is_kept_whole():
    plain = text_of("prices.xlsx", layout_bytes=0)
    assert len(plain) + 1 < len(text_of("prices.xlsx"))
    assert text_of("prices.xlsx", text_length=len(plain) + 2) == plain


def test_an_exponent_in_a_pdf_after_a_mathematical_letter():
    page = b"BT /F 12 Tf 50 700 Td (xxx 2024 10) Tj /F 7 Tf 4 Ts (6) Tj ET"
    letters = b"begincmap 1 beginbfchar <78> <D835DC65> endbfchar endcmap"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R"
        b"/Resources<</Font<</F 6 0 R>>>>>>",
        *(b"<</Length %d>>stream\n%s\nendstream" % (len(data), data) for data in (page, letters)),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 5 0 R>>",
    ]
    assert text_of("a.pdf", b"".join(pdf_of(objects))) == "𝑥𝑥𝑥 2024 10⁶"


@pytest.mark.parametrize(
    ("written", "query"),
    [("H₂O", "H2O"), ("40 km²", "km2"), ("as Newton¹² says", "newton"), ("1,200.00", "1.200,00")],
)
def test_raised_digits_and_separators_are_found_as_people_type_them(context, written, query):
    put(context, "note", written)
    assert found(context, query) == ["note"]


def test_searches_find_what_is_shown(context):
    absorb(context, DOCUMENTS / "prices.xlsx")
    for query in ("10⁶ spores", '"10^6"', "15%", "1.200,00 €", "1200", "hornbeam", "Michaelmas"):
        assert found(context, query) == ["prices.xlsx"], query
    assert found(context, "106") == []


@pytest.mark.parametrize(
    ("name", "word"),
    [("lease.doc", "bonfires"), ("talk.ppt", "earthworms"), ("lease.epub", "plot")],
)
def test_older_formats_and_books_are_found_in_the_garden_and_in_mail(context, home, name, word):
    data = (DOCUMENTS / name).read_bytes()
    mail = EmailMessage()
    mail.add_attachment(data, "application", "octet-stream", filename=name)
    drop(home / "gardener" / ".absorber" / "mail.eml", bytes(mail))
    drop(home / "gardener" / name, data)
    sync(context)
    assert sorted(found(context, word)) == ["mail.eml", f"observed/garden/{name}"]


@pytest.fixture
def hosted_service(monkeypatch):
    """The requests that reach a stand-in for anydoc's hosted OCR, which the environment names."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_error(500)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("FIRECRAWL_API_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("FIRECRAWL_API_KEY", "made-up")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield requests
        server.shutdown()


@pytest.mark.slow
def test_a_scan_is_sent_nowhere(hosted_service):
    for name in ("scan.pdf", "scan.doc", "scan.epub"):
        assert "scanned" in extract_text(DOCUMENTS / "scanned.pdf", name).problem
    assert hosted_service == []


@pytest.mark.parametrize(("as_our_child", "requests"), [(False, 1), (True, 0)])
def test_the_child_cannot_reach_the_hosted_service_even_if_a_reader_asks(
    hosted_service, as_our_child, requests
):
    program = (
        "import anydoc, json, sys\n"
        "from gardener_mcp.extract import child\n"
        "path = json.loads(sys.argv[1])[0]\n"
        "child.read_text = lambda *_: anydoc.to_markdown(path, ocr='hosted')\n"
    ) + ("child.main()" if as_our_child else "child.read_text()")
    request = json.dumps([str(DOCUMENTS / "scanned.pdf"), "scanned.pdf", {}])
    command = [sys.executable, "-c", program, request]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"HostedError" in process.stderr.read()
    assert len(hosted_service) == requests


@pytest.mark.parametrize(
    ("part", "seen", "unseen"),
    [
        ("content.xml", " spores", "<text:page-number>&lt;number&gt;</text:page-number>"),
        ("Object 1/content.xml", "Quinces</text:p>", "<draw:g><svg:desc>A.B1</svg:desc></draw:g>"),
    ],
)
def test_placeholders_and_a_charts_cell_addresses_are_no_text(part, seen, unseen):
    data = changed("harvest.odp", part, seen, seen + unseen)
    assert text_of("harvest.odp", data) == text_of("harvest.odp")
