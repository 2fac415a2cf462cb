import pytest

from support.devices import machines
from support.shared_work import cargo


@pytest.fixture
def trio(tmp_path):
    """Three machines whose conversations are ready to travel, with no folder between them."""
    with machines(tmp_path, "laptop", "desk", "attic") as made:
        for machine in made:
            cargo(machine).start()
        yield made
