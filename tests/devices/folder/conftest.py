import pytest

from support import devices, toy_cargo


@pytest.fixture(autouse=True)
def only_toys(monkeypatch):
    toy_cargo.carry_only_toys(monkeypatch)


@pytest.fixture
def pair(tmp_path):
    with devices.sharing(tmp_path, "laptop", "desk") as made:
        yield made


@pytest.fixture
def another(tmp_path):
    """Makes further machines."""
    made = []

    def make(name, folder=None):
        made.append(devices.Machine(tmp_path, name, folder))
        return made[-1]

    yield make
    for machine in made:
        machine.close()
