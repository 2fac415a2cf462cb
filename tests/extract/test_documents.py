"""The fixtures were written by LibreOffice; `sources/make.sh` beside them says how."""

import json
import shutil
import zipfile
from email.message import EmailMessage
from pathlib import Path

import pytest

from gardener_mcp.extract.document import extract_text
from gardener_mcp.extract.result import Extracted, Limits
from support.files import DOCUMENTS, pdf_of

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def saved(name, data, **limits):
    path = Path(name).resolve()
    path.write_bytes(data)
    return extract_text(path, limits=Limits(**limits))


def zipped(name, members, **limits):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, text in members.items():
            archive.writestr(member, text)
    return extract_text(Path(name).resolve(), limits=Limits(**limits))


def word(body, prolog="", **limits):
    document = f"{prolog}<w:document {WORD}><w:body>{body}</w:body></w:document>"
    return zipped("letter.docx", {"word/document.xml": document}, **limits)


@pytest.mark.parametrize("suffix", ["pdf", "docx", "odt", "html", "rtf"])
def test_a_text_document_gives_its_words_in_every_script(suffix):
    result = extract_text(DOCUMENTS / f"invoice.{suffix}")
    assert result.problem is None
    for phrase in ("greenhouse roof", "Köln", "348.50 €", "ремонт крыши", "屋顶维修发票", "πολύ"):
        assert phrase in result.text


@pytest.mark.parametrize("suffix", ["docx", "odt", "html"])
def test_tables_headers_and_footnotes_are_read(suffix):
    text = extract_text(DOCUMENTS / f"invoice.{suffix}").text
    assert "\nItem | Größe | Price\nZinc gutter | 12 m | 348.50 €\n" in text
    assert "Quillfeather Roofing" in text
    assert "Warranty lasts five years." in text


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "xls"])
def test_every_sheet_is_read_with_its_dates_and_numbers(suffix):
    result = extract_text(DOCUMENTS / f"budget.{suffix}")
    # Only ODS saves a date as it is shown. Its ISO form follows the sheets.
    date, rest = "2025-03-04", ""
    if suffix == "ods":
        date, rest = "4.3.2025", "## Seeds (unformatted)\n2025-03-04\n\n"
    assert result == Extracted(
        f"## Seeds\nItem | Bought | Count | Price | Total\nKürbis | {date} | 3 | 1.1 | 3.3\n\n"
        f"## Инструменты\nЛопата |  | 铁锹 | 00731 | 4006381333931\n\n{rest}## Empty\n\n---\nPage"
    )


@pytest.mark.parametrize("suffix", ["pptx", "odp"])
def test_slides_come_in_order_with_their_notes(suffix):
    text = extract_text(DOCUMENTS / f"talk.{suffix}").text
    phrases = ["Composting", "earthworms", "堆肥の作り方", "Leaves | Три месяца"]
    places = [text.index(phrase) for phrase in (*phrases, "Step 3.", "Step 10.")]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("source", "name", "phrase"),
    [
        ("invoice.pdf", "SCAN.PDF", "Zinc gutter"),
        ("invoice.pdf", "download", "Zinc gutter"),
        ("invoice.docx", "invoice.doc", "Zinc gutter"),
        ("lease.doc", "lease.docx", "Bonfires"),
        ("invoice.html", "PAGE.HTM", "Zinc gutter | 12 m"),
        ("invoice.html", "statement.xls", "Zinc gutter | 12 m"),
        ("budget.xlsx", "budget.XLS", "Kürbis | 2025-03-04"),
    ],
)
def test_a_wrong_or_upper_case_suffix_does_not_mislead(home, source, name, phrase):
    shutil.copy(DOCUMENTS / source, name)
    assert phrase in extract_text(home / name).text


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("locked.pdf", "password"),
        ("locked.docx", "password"),
        ("scanned.pdf", "scanned"),
        ("invoice.png", "an image"),
    ],
)
def test_a_file_without_text_says_why(name, reason):
    result = extract_text(DOCUMENTS / name)
    assert result.text == ""
    assert reason in result.problem


@pytest.mark.parametrize(
    "name", ["invoice.pdf", "invoice.docx", "budget.xlsx", "budget.xls", "lease.epub"]
)
def test_half_a_file_is_called_damaged(name):
    data = (DOCUMENTS / name).read_bytes()
    assert "damaged" in saved(name, data[: len(data) // 2]).problem


def test_other_files_without_text():
    assert "empty" in saved("empty.txt", b"").problem
    assert "kind of file" in saved("program.bin", bytes(range(256)) * 4).problem
    assert "kind of file" in zipped("photos.zip", {"a.txt": "hello"}).problem
    assert "password" in zipped("a.odt", {"META-INF/manifest.xml": "<encryption-data/>"}).problem


def test_what_was_typed_into_a_pdf_form_is_read():
    typed = b"BT /F 12 Tf 2 5 Td (Marigold Lane) Tj ET"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[4 0 R]>>>>",
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Annots[4 0 R]>>",
        b"<</Subtype/Widget/FT/Tx/T(street)/F 4/Rect[50 700 250 720]/AP<</N 5 0 R>>>>",
        b"<</Subtype/Form/BBox[0 0 200 20]/Resources<</Font<</F 6 0 R>>>>/Length %d>>"
        b"stream\n%s\nendstream" % (len(typed), typed),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    assert saved("form.pdf", b"".join(pdf_of(objects))) == Extracted("Marigold Lane")


def test_tracked_deletions_and_field_codes_are_left_out():
    result = word(
        "<w:p><w:r><w:t>Pay </w:t></w:r><w:del><w:r><w:delText>90</w:delText></w:r></w:del>"
        "<w:ins><w:r><w:t>70</w:t><w:tab/><w:t>now</w:t></w:r></w:ins>"
        "<w:r><w:instrText>PAGEREF x</w:instrText></w:r></w:p>"
    )
    assert result == Extracted("Pay 70 now")


def test_a_web_page_in_its_declared_encoding_without_scripts():
    page = (
        '<meta charset="koi8-r"><title>Да</title><style>p{}</style><script>var x</script>'
        "<p>one<br>t<b>w</b>o &amp;\n three<pre>a\n  b</pre><table><tr><td>c<td><p>d</table>e"
    )
    assert saved("a.html", page.encode("koi8_r")).text == "Да\none\ntwo & three\na\n  b\nc | d\ne"


def test_mail_gives_headers_body_and_attachments():
    mail = EmailMessage()
    mail["From"] = "Jörg <shop@example.org>"
    mail["Subject"] = "Rechnung für März"
    mail.set_content("See HTML")
    mail.add_alternative("<p>Счёт во вложении, спасибо</p>", subtype="html", charset="koi8-r")
    pdf = (DOCUMENTS / "invoice.pdf").read_bytes()
    mail.add_attachment(pdf, maintype="application", subtype="pdf", filename="Köln.pdf")
    forwarded = EmailMessage()
    forwarded["Subject"] = "Earlier offer"
    forwarded.set_content("Größe passt", charset="cp1252", cte="quoted-printable")
    mail.add_attachment(forwarded)

    text = saved("mail.EML", mail.as_bytes()).text

    assert text.startswith("From: Jörg <shop@example.org>\nSubject: Rechnung für März\n\nСчёт во")
    for phrase in ("Attachment: Köln.pdf", "Zinc gutter", "Subject: Earlier offer", "Größe passt"):
        assert phrase in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_mail_with_raw_bytes_in_its_headers(encoding):
    text = "Subject: Grüße\n\nBis später"
    assert saved("a.eml", text.replace("\n", "\r\n").encode(encoding)).text == text


def test_long_text_is_cut_between_words_and_says_so():
    result = saved("log.txt", "schön wörter ".encode() * 100, text_length=500, excerpt_length=100)
    assert set(result.text.split()) == {"schön", "wörter"}
    assert "only its first" in result.problem
    assert len(result.text) <= 100


def test_a_zip_bomb_is_not_unpacked():
    assert "unpacks to more than 1 MB" in word(" " * (2 << 20), unpacked_bytes=1 << 20).problem


def test_entities_are_not_expanded(home):
    (home / "private.txt").write_text("hidden", encoding="utf-8")
    prolog = f'<!DOCTYPE d [<!ENTITY x SYSTEM "{(home / "private.txt").as_uri()}">]>'
    result = word("<w:p><w:r><w:t>&x;</w:t></w:r></w:p>", prolog)
    assert result.text == ""
    assert "damaged" in result.problem


def test_the_time_limit_ends_the_parser():
    result = extract_text(DOCUMENTS / "invoice.pdf", limits=Limits(seconds=0.001))
    assert "took more than 0.001 seconds" in result.problem


@pytest.mark.slow
def test_the_memory_limit_ends_the_parser():
    assert "memory" in word('<w:p a="1"/>' * 2_000_000, memory_bytes=200 << 20).problem


def test_a_broken_installation_is_not_blamed_on_the_file(home, monkeypatch):
    (home / "pypdfium2.py").write_text("raise ImportError(name='pypdfium2')", encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(home))
    assert "reinstall" in extract_text(DOCUMENTS / "invoice.pdf").problem


def test_the_working_folder_cannot_shadow_a_module(home):
    (home / "pypdfium2.py").write_text("raise SystemExit", encoding="utf-8")
    assert "Zinc gutter" in extract_text(DOCUMENTS / "invoice.pdf").text


def test_unseen_marks_split_no_word():
    assert saved("a.html", b"<p>Donau&shy;dampfer").text == "Donaudampfer"
    assert saved("a.log", b"\x1b[1;31mERROR\x1b[0m\x1b[K failed").text == "ERROR failed"


@pytest.mark.parametrize("name", ["a.json", "A.IPYNB"])
def test_escaped_letters_in_json_are_spelled_out_and_it_stays_equal(name):
    value = ["Größe 数据 🌱", "C:\\u00e4", "\\ä", 'a\x01"\n']
    text = saved(name, json.dumps(value).encode()).text
    assert "Größe 数据 🌱" in text
    assert json.loads(text) == value


def test_a_mail_says_that_an_attached_document_was_not_read():
    message = EmailMessage()
    message.set_content("See the attachment.")
    message.add_attachment(bytes(range(256)), "image", "png", filename="logo.png")
    assert saved("a.eml", bytes(message)).problem is None
    locked = (DOCUMENTS / "locked.pdf").read_bytes()
    message.add_attachment(locked, "application", "pdf", filename="pay.pdf")
    result = saved("a.eml", bytes(message))
    assert "See the attachment." in result.text
    assert "of an attachment" in result.problem
    assert "password" in result.problem
