import os
import subprocess
import sys
import zipfile
from datetime import date

import pytest
from python_calamine import CalamineWorkbook

from gardener_mcp.entries.writing import put
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.files.absorb import absorb
from gardener_mcp.files.kept.choosing import keep
from gardener_mcp.files.materialize import materialize
from gardener_mcp.files.sync import sync
from support.files import drop, found

COLUMNS = {"note": "text", "amount": "number", "day": "date", "paid": "boolean"}


def shelf(owner, filename, *rows):
    put(owner, "costs", "House costs", "shelf", meta={"columns": COLUMNS, "filename": filename})
    for number, row in enumerate(rows):
        put(owner, f"r{number}", "", meta={"shelf": "costs", **row})
    return materialize(owner, "costs")


def cells_of(path):
    with CalamineWorkbook.from_path(path) as book:
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


@pytest.mark.slow
def test_absorbing_a_written_pdf_finds_its_text(owner, home):
    text = (
        "# Bericht\n\n" + "Ein Satz über die Straße.\n\n" * 60 + "| Posten |\n|---|\n| Dachrinne |"
        "\n\n```\nberechne_steuer()\n```\n\nDie **Grundstücksgröße** ist offiziell."
    )
    put(owner, "report", text, meta={"filename": "Bericht.pdf"})
    entry = absorb(owner, materialize(owner, "report", home))
    assert "Die Grundstücksgröße ist offiziell." in entry.content
    for word in ("Grundstücksgröße", "Dachrinne", "berechne_steuer"):
        assert "Bericht.pdf" in found(owner, word)


def test_a_kept_pdf_comes_back_and_follows_its_entry(owner):
    put(owner, "plan.pdf", "one")
    path = keep(owner, "plan.pdf")
    first = path.read_bytes()
    path.unlink()
    sync(owner)
    assert path.read_bytes() == first
    put(owner, "plan.pdf", "two")
    sync(owner)
    assert path.read_bytes() != first
    assert materialize(owner, "plan.pdf") == path


@pytest.mark.parametrize(
    ("name", "text", "example"),
    [
        ("base.html", "{% block a %}<p>{{ a }}</p>{% endblock %}", "</p>"),
        ("part.html", "<img src='a.png'>", "<img"),
        ("report.pdf", "See ![costs](chart.png)", "![…](…)"),
        ("report.html", "List<int>, a<br>b, `</p>`, ![a](https://a.example)", None),
    ],
)
def test_tags_and_images_that_stay_as_typed_are_reported(owner, name, text, example):
    put(owner, name, text)
    notices = materialize(owner, name).notices
    assert [f"such as {example}, are" in notice for notice in notices] == [True] * bool(example)


def test_a_missing_character_is_reported(owner):
    put(owner, "odd.pdf", "a \U000efffd")
    assert "U+EFFFD" in materialize(owner, "odd.pdf").notices[0]


@pytest.mark.parametrize(
    ("meta", "title"),
    [({"filename": "Tax_Report.html"}, "Tax Report"), ({"format": "html", "title": "Q3"}, "Q3")],
)
def test_the_title_comes_from_meta_or_the_file_name(owner, meta, title):
    put(owner, "report", "text", meta=meta)
    assert f"<title>{title}</title>" in materialize(owner, "report").read_text(encoding="utf-8")


def test_an_absorbed_page_comes_back_as_it_was(owner, home):
    data = b"<html><script>go()</script>Hi</html>"
    absorb(owner, drop(home / "page.html", data))
    assert materialize(owner, "page.html").read_bytes() == data
    put(owner, "source.html", data.decode())
    assert "content policy" in materialize(owner, "source.html").notices[0]
    put(owner, "source.html", meta={"filename": "source.html.txt"})
    assert materialize(owner, "source.html").read_bytes() == data


def test_a_workbook_has_real_numbers_and_dates(owner):
    row = {"note": "Größe", "amount": "-348.5", "day": "2027-01-15", "paid": False}
    path = shelf(owner, "costs.xlsx", row, {"amount": 123456789012345})
    header, first, second = cells_of(path)
    assert header == ["entry", *COLUMNS]
    assert first == ["r0", "Größe", -348.5, date(2027, 1, 15), False]
    assert first[-1] is False
    assert second == ["r1", "", 123456789012345, "", ""]


def test_in_a_workbook_text_stays_text(owner):
    notes = ["=1+1", "{=A1}", "@x", "007", "12345678901234567890", "2027-01-15", "a\nb"]
    notes += ["https://example.org", "<r><t>a</t></r>", "_x0041_", "a\x01b"]
    path = shelf(owner, "costs.xlsx", *({"note": note} for note in notes))
    assert sorted(row[1] for row in cells_of(path)[1:]) == sorted(notes)
    with zipfile.ZipFile(path) as parts:
        sheet = parts.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet


def test_what_a_spreadsheet_would_change_is_written_as_text(owner):
    path = shelf(owner, "costs.xlsx", {"amount": 1234567890123456789, "day": "1850-02-01"})
    assert cells_of(path)[1][2:4] == ["1234567890123456789", "1850-02-01"]


def test_a_text_too_long_for_a_cell_is_refused_rather_than_cut(owner):
    with pytest.raises(InvalidInputError, match=r"r0 has a text.*\.csv"):
        shelf(owner, "costs.xlsx", {"note": "word " * 7000})


def test_a_shelf_as_a_page_has_its_totals_and_reads_no_cell_as_markdown(owner):
    path = shelf(owner, "costs.html", {"note": "*a* | <b>", "amount": 0.1}, {"amount": 0.2})
    html = path.read_text(encoding="utf-8")
    for part in ("House costs", "Total amount: 0.3", ">*a* | &lt;b&gt;</td>"):
        assert part in html


@pytest.mark.parametrize(
    ("wish", "filename", "opening"),
    [
        ("a.pdf", "a.pdf", b"%PDF"),
        ("a.XLSX", "a.XLSX", b"PK"),
        ("a", "a.csv", b"\xef\xbb\xbfentry"),
        ("a.docx", "a.docx.csv", b"\xef\xbb\xbfentry"),
    ],
)
def test_even_an_empty_shelf_takes_the_form_that_its_name_asks_for(owner, wish, filename, opening):
    path = shelf(owner, wish)
    assert path.name == filename
    assert path.read_bytes().startswith(opening)


@pytest.mark.slow
def test_another_process_at_another_time_writes_the_same_bytes(owner):
    put(owner, "report.pdf", "# Größe\n\n**a** `b` λ → ☂ שלום 日本 [c](https://example.org)")
    paths = [materialize(owner, "report.pdf"), shelf(owner, "costs.xlsx", {"note": "a"})]
    script = (
        "import sys; from gardener_mcp import Gardener; import gardener_mcp.files.materialize\n"
        "assert not {'pydyf', 'uharfbuzz', 'xlsxwriter'} & set(sys.modules)\n"
        "for name in ('report.pdf', 'costs'): print(Gardener().materialize(name).name)"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
    names = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert names.split() == [path.name for path in paths]
    with zipfile.ZipFile(paths[1]) as parts:
        assert b">2000-01-01T00:00:00Z<" in parts.read("docProps/core.xml")
