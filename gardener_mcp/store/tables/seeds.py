"""Building `gardener.db` from the Markdown that ships with the package."""

import zlib
from pathlib import Path

from gardener_mcp.base.clock import epoch_stamp
from gardener_mcp.base.front_matter import split_front_matter
from gardener_mcp.models import SHIPPED_AUTHOR, Entry
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.tables.rows import delete_row, save_row, to_columns
from gardener_mcp.version import __version__


def _seed_files() -> list[Path]:
    package = Path(__file__).parents[2]
    checkout = package.parent / "seeds"
    folder = checkout if (package.parent / "pyproject.toml").exists() else package / "_seeds"
    return sorted(folder.glob("*.md"))


def install_seeds(database: Database) -> None:
    """Replace the file's entries if they come from other seeds or another release."""
    texts = {path: path.read_text(encoding="utf-8") for path in _seed_files()}
    checksum = zlib.crc32(repr([(path.name, text) for path, text in texts.items()]).encode())
    edition = f"{__version__} {checksum}"
    if database.get_property("seeds") == edition:
        return
    entries = [_seed_entry(path, text) for path, text in texts.items()]
    with database.write() as connection:
        for (name,) in connection.execute("SELECT name FROM everything").fetchall():
            delete_row(connection, str(name))
        for entry in entries:
            save_row(connection, entry, to_columns(entry))
        database.set_property("seeds", edition)


def _seed_entry(path: Path, text: str) -> Entry:
    fields, body = split_front_matter(text)
    stamp = epoch_stamp(path.stat().st_mtime)
    return Entry(
        name=path.stem,
        type=fields["type"],
        content=body.lstrip("\n"),
        tags=fields.get("tags", ()),
        author=SHIPPED_AUTHOR,
        created=stamp,
        updated=stamp,
    )
