import os
from pathlib import Path

import pytest

from gardener_mcp.entries.writing import put
from gardener_mcp.errors import NotFoundError, RefusedError, SourceError
from gardener_mcp.files import swapping
from gardener_mcp.files.absorb import absorb
from gardener_mcp.files.checklist import materialize_tasks
from gardener_mcp.files.materialize import materialize
from gardener_mcp.files.sync import observe
from gardener_mcp.store.tables import written
from support.files import DOCUMENTS, drop
from support.systems import needs_links

PDF = (DOCUMENTS / "invoice.pdf").read_bytes()


def text_of(path):
    return path.read_text(encoding="utf-8")


def test_a_document_comes_back_under_its_original_name(owner, home):
    absorb(owner, DOCUMENTS / "invoice.pdf", name="roof/2025")
    put(owner, "roof/2025", tags="house", meta={"filename": "other.txt"})
    path = materialize(owner, "roof/2025")
    assert isinstance(path, Path)
    assert path == home / "gardener" / ".output" / "invoice.pdf"
    assert (path.read_bytes(), path.notices) == (PDF, ())


def test_edited_text_comes_out_as_text_with_the_original_beside_it(owner):
    absorb(owner, DOCUMENTS / "invoice.pdf")
    put(owner, "invoice.pdf", "corrected")
    path = materialize(owner, "invoice.pdf")
    assert (path.name, text_of(path)) == ("invoice.pdf.txt", "corrected")
    assert "edited" in path.notices[0]
    assert path.with_name("invoice.original.pdf").read_bytes() == PDF
    assert not path.with_name("invoice.pdf").exists()


def test_an_edited_text_file_keeps_its_name(owner, home):
    absorb(owner, drop(home / "list.txt", "eggs\r\n"))
    put(owner, "list.txt", "milk", append=True)
    path = materialize(owner, "list.txt")
    assert (path.name, text_of(path)) == ("list.txt", "eggs\nmilk")
    assert path.with_name("list.original.txt").read_bytes() == b"eggs\r\n"


def test_a_described_image_is_still_the_image(owner):
    absorb(owner, DOCUMENTS / "invoice.png")
    put(owner, "invoice.png", "A photo of the invoice")
    path = materialize(owner, "invoice.png")
    assert path.read_bytes() == (DOCUMENTS / "invoice.png").read_bytes()
    assert "without the text" in path.notices[0]


@pytest.mark.parametrize(
    ("name", "meta", "filename"),
    [
        ("deploy/steps", {}, "deploy-steps.md"),
        ("release-3.14", {}, "release-3.14.md"),
        ("report", {"filename": "q3.csv"}, "q3.csv"),
        ("build", {"filename": "Makefile"}, "Makefile"),
        ("page", {"format": "xml"}, "page.xml"),
        ("report", {"filename": "q3.XLSX"}, "q3.XLSX.txt"),
        ("report.zip", {}, "report.zip.txt"),
        ("report", {"format": "docx"}, "report.docx.txt"),
        ("report", {"filename": "../x"}, "x"),
        ("report", {"filename": "..\\..\\x.txt"}, "x.txt"),
        ("report", {"filename": "/tmp/.envrc"}, "envrc"),
        ("report", {"filename": ".."}, "report.md"),
        ("report", {"filename": "nul.txt"}, "_nul.txt"),
        ("report", {"filename": "C:a\0.txt"}, "C_a_.txt"),
        ("report", {"filename": ["x"], "format": "/../../x"}, "report.md"),
        ("../../up", {}, "up.md"),
        ("ü" * 300, {}, "ü" * 126 + ".md"),
    ],
)
def test_text_gets_a_fitting_name_inside_the_output_folder(agent, root, name, meta, filename):
    put(agent, name, "Größe\n", "export", meta=meta)
    assert materialize(agent, name) == root / ".output" / filename
    assert [path for path in root.parent.rglob("*") if path.is_file()] == [
        root / ".output" / filename
    ]
    assert (root / ".output" / filename).read_bytes() == "Größe\n".encode()


@pytest.mark.parametrize(
    ("name", "meta", "filename", "opening"),
    [
        ("report", {"filename": "Tax_Report_2025.pdf"}, "Tax_Report_2025.pdf", b"%PDF-"),
        ("report", {"filename": "q3.PDF"}, "q3.PDF", b"%PDF-"),
        ("report", {"format": "PDF"}, "report.PDF", b"%PDF-"),
        ("report.pdf", {}, "report.pdf", b"%PDF-"),
        ("report.pdf", {"format": "PDF"}, "report.pdf", b"%PDF-"),
        ("page", {"format": "html"}, "page.html", b"<!doctype html>"),
        ("page.htm", {}, "page.htm", b"<!doctype html>"),
    ],
)
def test_markdown_takes_the_form_that_its_name_asks_for(agent, name, meta, filename, opening):
    put(agent, name, "Größe", "export", meta=meta)
    path = materialize(agent, name)
    assert (path.name, path.notices) == (filename, ())
    assert path.read_bytes().startswith(opening)
    assert materialize(agent, name) == path


def test_meta_cannot_make_it_read_another_file(agent, owner, home):
    private = drop(home / "private.txt", "private")
    sha256 = absorb(owner, private).attachment.sha256
    meta = {"blob_path": str(private), "original_path": str(private), "sha256": sha256}
    put(agent, "trick", "harmless", "document", meta=meta | {"attachment": {"sha256": sha256}})
    assert text_of(materialize(agent, "trick")) == "harmless"


def test_a_different_file_is_never_written_over(owner):
    put(owner, "plan", "one")
    first = materialize(owner, "plan")
    assert materialize(owner, "plan") == first
    put(owner, "plan", "two")
    second = materialize(owner, "plan")
    assert (text_of(first), second.name, text_of(second)) == ("one", "plan-2.md", "two")
    assert "different plan.md" in second.notices[0]
    assert sorted(os.listdir(first.parent)) == ["plan-2.md", "plan.md"]


@needs_links
def test_links_do_not_lead_a_write_elsewhere(agent, home, root):
    put(agent, "plan", "text")
    (root / ".output").symlink_to(home)
    with pytest.raises(RefusedError, match="link"):
        materialize(agent, "plan")
    (root / ".output").unlink()
    (root / ".output").mkdir()
    (root / ".output" / "plan.md").symlink_to(home / "elsewhere")
    assert materialize(agent, "plan").name == "plan-2.md"
    assert os.listdir(home) == ["gardener"]


def test_dest_is_a_folder_for_the_owner_alone(owner, agent, home):
    put(owner, "plan", "text")
    with pytest.raises(RefusedError, match="owner"):
        materialize(agent, "plan", "~/out")
    assert materialize(owner, "plan", "~/out") == home / "out" / "plan.md"
    with pytest.raises(SourceError, match="writable folder"):
        materialize(owner, "plan", "~/out/plan.md")


def test_an_unknown_name_is_an_error(owner):
    with pytest.raises(NotFoundError):
        materialize(owner, "nothing")


def test_a_tool_becomes_a_python_file(owner):
    code = "def execute(input):\n    return 42\n"
    put(owner, "answer", f"Gives the answer.\n\n```python\n{code}```\n", "tool")
    path = materialize(owner, "answer")
    assert (path.name, text_of(path)) == ("answer.py", code)


def test_shipped_entries_come_out_too(owner):
    assert "def execute" in text_of(materialize(owner, "file-info"))
    guide = written.of_type(owner.store.shipped, "knowledge")[0]
    assert text_of(materialize(owner, guide.name)) == guide.content


def test_an_observed_pdf_comes_out_as_text(owner, root):
    drop(root / "invoice.pdf", PDF)
    (entry,) = observe(owner)
    path = materialize(owner, entry.name)
    assert (path.name, text_of(path)) == ("invoice.pdf.txt", entry.content)


def test_a_tick_in_the_instant_before_the_checklist_is_replaced_stays(owner, monkeypatch):
    path, rename = materialize_tasks(owner, []), swapping.replace_file

    def tick_and_rename(source, target):
        drop(path, "- [x] roof")
        rename(source, target)

    monkeypatch.setattr(swapping, "replace_file", tick_and_rename)
    assert materialize_tasks(owner, [put(owner, "paint", "", "task")]).name == "tasks-2.md"
    assert text_of(path) == "- [x] roof"
    assert sorted(file.name for file in path.parent.iterdir()) == ["tasks-2.md", "tasks.md"]


def test_the_checklist_replaces_itself_but_not_the_users_ticks(owner):
    tasks = [
        put(owner, "roof", "Call <b>[Ann](x)\nmore", "task", meta={"due": "2027-01-15"}),
        put(owner, "old", "", "task", meta={"status": "done"}),
        put(owner, "paint", "", "task", meta={"priority": "high", "blocked_by": "roof"}),
    ]
    path = materialize_tasks(owner, tasks)
    assert text_of(path) == (
        "# Tasks\n\n- [ ] roof: Call \\<b>\\[Ann\\](x) (due 2027-01-15)\n"
        "- [ ] paint (high priority, blocked by roof)\n"
    )
    assert materialize_tasks(owner, tasks[:1]) == path
    assert "paint" not in text_of(path)

    drop(path, "- [x] roof")
    assert materialize_tasks(owner, tasks).name == "tasks-2.md"
    assert materialize_tasks(owner, []).name == "tasks-2.md"
    assert text_of(path) == "- [x] roof"
