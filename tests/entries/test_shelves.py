import csv

import pytest

from gardener_mcp.entries.reading import get
from gardener_mcp.entries.shelves import render_table
from gardener_mcp.entries.trash import forget, restore
from gardener_mcp.entries.writing import put
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.files.absorb import absorb
from gardener_mcp.files.materialize import materialize
from gardener_mcp.store.tables import shelves as tables
from support.files import DOCUMENTS

COLUMNS = {"vendor": "text", "amount": "number", "day": "date", "paid": "boolean"}


@pytest.fixture(autouse=True)
def receipts(context):
    put(context, "receipts", "What we spent", "shelf", meta={"columns": COLUMNS})


def shelve(context, name, **fields):
    return put(context, name, "a receipt", meta={"shelf": "receipts", **fields})


def table(context, name="receipts"):
    return render_table(context, get(context, name))


def csv_rows(context, name="receipts"):
    with materialize(context, name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_the_table_has_exact_totals(context):
    shelve(context, "r1", vendor="Bäcker | Co\nLtd", amount=0.1, day="2025-03-04", paid=True)
    shelve(context, "r2", amount="0.20", paid="False")
    shelve(context, "r3", vendor=7, paid="true")
    assert table(context).splitlines() == [
        "3 rows.",
        "Total amount: 0.3 (1 without a value)",
        "Total paid: 2 true",
        "",
        "| entry | vendor (text) | amount (number) | day (date) | paid (boolean) |",
        "| --- | --- | --- | --- | --- |",
        "| r1 | Bäcker \\| Co Ltd | 0.1 | 2025-03-04 | true |",
        "| r2 |  | 0.2 |  | false |",
        "| r3 | 7 |  |  | true |",
    ]


def test_fifty_receipts_are_a_real_table_that_refers_to_everything(context):
    for number in range(1, 51):
        shelve(context, f"r{number}", amount=str(number))
    assert "Total amount: 1275\n" in table(context)
    assert context.store.user.rows(
        "SELECT name, typeof(amount) FROM shelf_1 JOIN everything ON id = entry_id "
        "ORDER BY amount DESC LIMIT 1"
    ) == [("r50", "integer")]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"amount": "12,50"}, "a number"),
        ({"amount": "12 €"}, "a number"),
        ({"amount": True}, "a number"),
        ({"amount": "NaN"}, "a number"),
        ({"amount": "1e999"}, "a number"),
        ({"amount": 10**400}, "a number"),
        ({"day": "03/04/2025"}, "ISO date"),
        ({"day": "2025-02-30"}, "ISO date"),
        ({"paid": "maybe"}, "true or false"),
        ({"vendor": ["a"]}, "takes text"),
        ({"Amount": 3}, "mean 'amount'"),
        ({"amout": 3}, "mean 'amount'"),
        ({"shelf": "reciepts"}, "shelves: receipts"),
        ({"shelf": ["receipts"]}, "no shelf"),
    ],
)
def test_a_misfit_is_refused_and_nothing_is_written(context, fields, message):
    with pytest.raises(InvalidInputError, match=message):
        shelve(context, "r1", **fields)
    assert get(context, "r1") is None


@pytest.mark.parametrize(
    "columns",
    [
        None,
        ["a"],
        {"a": "money"},
        {"a": ["text"]},
        {"": "text"},
        {"a\0": "text"},
        {"a": "text", "A": "text"},
        {"entry_id": "text"},
        {"shelf": "text"},
        {f"c{number}": "text" for number in range(101)},
    ],
)
def test_bad_columns_are_refused(context, columns):
    with pytest.raises(InvalidInputError, match="column"):
        put(context, "other", "", "shelf", meta={"columns": columns})
    assert get(context, "other") is None


def test_names_stay_text_in_sql(context):
    name, column = "x'; DROP TABLE everything; --", 'a" TEXT); DROP TABLE "everything"?'
    put(context, name, "", "shelf", meta={"columns": {column: "text", "order": "number"}})
    put(context, "r1", "", meta={"shelf": name, column: "value", "order": 2})
    assert csv_rows(context, name) == [["entry", column, "order"], ["r1", "value", "2"]]


def test_rows_follow_edits_forgetting_and_leaving(context):
    shelve(context, "r1", amount=5)
    absorb(context, DOCUMENTS / "invoice.png")
    put(context, "invoice.png", meta={"shelf": "receipts", "amount": 10})
    put(context, "r1", meta={"amount": 7})
    assert "Total amount: 17\n" in table(context)
    forget(context, "r1")
    assert "Total amount: 10\n" in table(context)
    restore(context, "r1")
    put(context, "invoice.png", meta={"shelf": None})
    assert "Total amount: 7\n" in table(context)


def test_columns_change_only_if_every_row_fits(context):
    shelve(context, "r1", vendor="Baker", tip=2)
    with pytest.raises(InvalidInputError, match="'r1' has 'Baker'"):
        put(context, "receipts", meta={"columns": {"vendor": "number"}})
    assert "| r1 | Baker |" in table(context)
    put(context, "receipts", meta={"columns": {"tip": "number"}})
    assert csv_rows(context) == [["entry", "tip"], ["r1", "2"]]


def test_a_forgotten_shelf_comes_back_with_what_changed_meanwhile(context):
    shelve(context, "r1", amount=5)
    shelve(context, "r2", amount=1)
    forget(context, "receipts")
    tables.drop_unused(context.store.user)
    assert context.store.user.rows("SELECT 1 FROM sqlite_schema WHERE name = 'shelf_1'") == []
    put(context, "r1", meta={"amount": 6})
    put(context, "r2", meta={"amount": "a lot"})
    restore(context, "receipts")
    assert "Total amount: 6\n" in table(context)
    assert "do not fit: r2." in table(context)


def test_an_undo_is_not_blocked_by_a_shelf_that_is_gone(context):
    shelve(context, "r1", amount=5)
    forget(context, "r1")
    forget(context, "receipts")
    assert restore(context, "r1").meta["amount"] == 5


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "\n=1"]
)
def test_no_cell_can_become_a_formula(context, text):
    put(context, "=x", "", "shelf", meta={"columns": {"=h": "text", "sum": "number"}})
    put(context, "@row", "", meta={"shelf": "=x", "=h": text, "sum": -2.5})
    header, row = csv_rows(context, "=x")
    assert header == ["entry", "'=h", "sum"]
    assert (row[0], row[1][0], row[1].replace("'", ""), row[2]) == ("'@row", "'", text, "-2.5")


def test_nor_where_a_spreadsheet_splits_at_semicolons(context):
    shelve(context, "r1", vendor="Müller;=1+1")
    assert csv_rows(context)[1][1] == "Müller;'=1+1"
