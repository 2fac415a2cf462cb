"""A text or a shelf in the form that a file name asks for. The renderers are imported late."""

from datetime import date
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from gardener_mcp.context import Context
from gardener_mcp.entries import shelves
from gardener_mcp.models import Entry

if TYPE_CHECKING:
    from gardener_mcp.render.document import Document

BytesAndNotices = tuple[bytes, tuple[str, ...]]


def is_page(filename: str) -> bool:
    return filename.lower().endswith((".pdf", ".html", ".htm"))


def is_workbook(filename: str) -> bool:
    return filename.lower().endswith(".xlsx")


def render_text(entry: Entry, filename: str) -> BytesAndNotices:
    """An entry's Markdown as PDF or HTML."""
    from gardener_mcp.render.document import from_markdown, notices_on
    from gardener_mcp.render.webpage import ready_page

    if not _is_pdf(filename) and (page := ready_page(entry.content)):
        return page
    document = from_markdown(entry.content, _title(entry, filename))
    data, notices = _page(document, filename)
    return data, (*notices, *notices_on(document))


def render_shelf(context: Context, shelf: Entry, filename: str) -> BytesAndNotices:
    """A shelf as PDF, HTML or XLSX, or else as CSV."""
    if not (is_page(filename) or is_workbook(filename)):
        # Without the mark, Excel reads UTF-8 as a legacy encoding.
        return shelves.render_csv(context, shelf).encode("utf-8-sig"), ()
    columns, rows, misfits = shelves.contents(context, shelf)
    title, header, kinds = _title(shelf, filename), ["entry", *columns], columns.values()
    if is_workbook(filename):
        from gardener_mcp.render.workbook import workbook_of

        typed = ([name, *map(_typed, kinds, values)] for name, values in rows.items())
        return workbook_of(title, [header, *typed]), ()
    from gardener_mcp.render.document import from_table

    texts = ([name, *map(shelves.cell_text, kinds, values)] for name, values in rows.items())
    notes = [*filter(None, [shelf.content.strip()]), *shelves.summary(columns, rows, misfits)]
    is_number = [False, *(kind == "number" for kind in kinds)]
    return _page(from_table(title, notes, [header, *texts], is_number), filename)


def _is_pdf(filename: str) -> bool:
    return filename.lower().endswith(".pdf")


def _page(document: "Document", filename: str) -> BytesAndNotices:
    if _is_pdf(filename):
        from gardener_mcp.render.pdf.drawing import pdf_of

        return pdf_of(document)
    from gardener_mcp.render.webpage import html_of

    return html_of(document)


def _title(entry: Entry, filename: str) -> str:
    title = entry.meta.get("title")
    if isinstance(title, str) and title.strip():
        return title
    return PurePosixPath(filename).stem.replace("_", " ")


def _typed(kind: str, value: Any) -> Any:
    """A shelf's stored value as the Python value of its column's type."""
    if value is None or kind == "number":
        return value
    if kind == "date":
        return date.fromisoformat(value)
    return bool(value) if kind == "boolean" else shelves.cell_text(kind, value)
