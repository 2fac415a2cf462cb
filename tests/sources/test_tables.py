import pytest

from gardener_mcp import GardenerError
from support.doors import bytes_under, cli
from support.transcripts import run_sql

SCRIPT = """
PRAGMA journal_mode = wal;
CREATE TABLE "my pages"(id INTEGER PRIMARY KEY, title, "the ""body"" text", more, labels);
INSERT INTO "my pages" VALUES
    (7, 'Diving', 'walrus', 'tusks', 'sea, cold'), (8, NULL, CAST(x'636166e9' AS TEXT), 42, NULL),
    (9, NULL, NULL, NULL, NULL);
CREATE TABLE credential(service, value);
CREATE TABLE users(name, password);
CREATE VIEW titles AS SELECT title FROM "my pages";
"""
COLUMNS = {"content": ['the "body" text', "more"], "name": "title", "tags": "labels"}


@pytest.fixture
def database(home):
    (home / "app").mkdir()
    run_sql(home / "app" / "wiki.db", SCRIPT)
    return home / "app" / "wiki.db"


def test_rows_are_mirrored_and_the_database_is_untouched(garden, database):
    before = bytes_under(database.parent)
    garden.observe_source_add(
        "wiki", "sqlite_table", db_path=database, table="my pages", columns=COLUMNS
    )
    result = garden.observe_sources()["wiki"]
    assert (result.indexed, result.skipped) == (2, 1)
    assert bytes_under(database.parent) == before
    [hit] = garden.find("diving")
    assert (hit.content, hit.tags) == ("walrus\n\ntusks", ["sea", "cold"])
    assert hit.meta["source_ref"] == {"path": str(database), "table": "my pages", "row_id": 7}
    assert garden.get("observed/wiki/my pages/8").content == "café\n\n42"

    run_sql(database, """UPDATE "my pages" SET more = 'whiskers' WHERE id = 7""")
    run_sql(database, """DELETE FROM "my pages" WHERE id = 8""")
    result = garden.observe_sources()["wiki"]
    assert (result.indexed, result.removed) == (1, 1)
    assert [hit.content for hit in garden.find(source="wiki")] == ["walrus\n\nwhiskers"]


@pytest.mark.parametrize("breakage", ["drop the table", "delete the file"])
def test_a_table_that_cannot_be_read_is_an_error_and_no_deletion(garden, database, breakage):
    cli(
        "observe-source",
        "add",
        "wiki",
        "sqlite_table",
        f"db_path={database}",
        "table=my pages",
        "columns.content=more",
    )
    if breakage == "drop the table":
        run_sql(database, 'DROP TABLE "my pages"')
    else:
        database.unlink()
    assert garden.observe_sources()["wiki"].errors
    assert len(garden.find(source="wiki")) == 2


@pytest.mark.parametrize("key", ["1733047200123", "507f1f77bcf86cd799439011"])
def test_a_row_is_found_by_its_title_whatever_its_id(garden, database, key):
    run_sql(database, "CREATE TABLE docs(id TEXT PRIMARY KEY, title, body)")
    run_sql(database, f"INSERT INTO docs VALUES ('{key}', 'Narwhal', 'One tusk')")
    columns = {"name": "title", "content": "body"}
    garden.observe_source_add("db", "sqlite_table", db_path=database, table="docs", columns=columns)
    garden.observe_sources()
    assert [hit.name for hit in garden.find("narwhal")] == [f"observed/db/docs/{key}"]


@pytest.mark.parametrize(
    ("table", "columns", "message"),
    [
        ("my pages", None, "columns.content=NAME.*are id, title"),
        ("my pages", {"content": "bdy"}, "no column 'bdy'.*are id, title"),
        ("my pages", {"text": "more"}, "Use content, id"),
        ("pages; DROP TABLE users", {"content": "x"}, "no table.*credential, my pages"),
        ("credential", {"content": "value"}, "never indexed.*service, value"),
        ("users", {"content": "password"}, "never indexed.*name, password"),
        ("titles", {"content": "title"}, "columns.id=NAME"),
    ],
)
def test_options_are_checked_against_the_live_schema(garden, database, table, columns, message):
    with pytest.raises(GardenerError, match=message):
        garden.observe_source_add(
            "wiki", "sqlite_table", db_path=database, table=table, columns=columns
        )
    assert garden.observe_source_list() == {}


def test_a_database_in_an_excluded_folder_is_refused(garden, database, home):
    database.parent.rename(home / "credentials")
    with pytest.raises(GardenerError, match="never-index"):
        garden.observe_source_add(
            "wiki",
            "sqlite_table",
            db_path="~/credentials/wiki.db",
            table="my pages",
            columns=COLUMNS,
        )


@pytest.mark.parametrize(
    ("change", "contents"),
    [
        ("""UPDATE "my pages" SET more = 'whiskers' WHERE id = 7""", ["walrus\n\nwhiskers"]),
        ("""DELETE FROM "my pages" WHERE id = 7""", []),
    ],
    ids=["updated", "deleted"],
)
def test_a_restored_row_follows_what_happened_while_it_was_forgotten(
    garden, database, change, contents
):
    garden.observe_source_add(
        "wiki", "sqlite_table", db_path=database, table="my pages", columns=COLUMNS
    )
    garden.observe_sources()
    garden.forget("observed/wiki/my pages/7")
    run_sql(database, change)
    garden.observe_sources()
    garden.forget("observed/wiki/my pages/7", undo=True)
    garden.observe_sources()
    assert [hit.content for hit in garden.find("walrus")] == contents
