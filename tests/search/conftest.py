import contextlib

import pytest

from support.searching import Searched


@pytest.fixture
def store(home):
    with contextlib.closing(Searched(home)) as searched:
        yield searched
