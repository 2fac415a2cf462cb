"""Clones of repositories, for tests of projects that meet."""

from datetime import UTC, datetime, timedelta

from support.doors import repository

SHOP = "https://example.com/acme/shop.git"


def clone(path, remote=SHOP, history=0):
    """A repository with this remote, or none. Those of one `history` share their first commit."""
    repository(path, made=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=history))
    (path / ".git" / "refs" / "tags").mkdir(exist_ok=True)
    if remote:
        set_remote(path, remote)
    return path


def set_remote(path, url):
    config = path / ".git" / "config"
    core = config.read_text(encoding="utf-8").partition("[remote")[0]
    config.write_text(f'{core}[remote "origin"]\n\turl = {url}\n', encoding="utf-8")
