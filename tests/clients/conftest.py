import pytest

from support.clients import LIVED_IN, hide_installed_clients, write_files


@pytest.fixture
def no_clients(home, monkeypatch):
    hide_installed_clients(monkeypatch)


@pytest.fixture
def lived_in(home, no_clients):
    """A home in which all six clients have settings of their own."""
    write_files(home, LIVED_IN)
    return home
