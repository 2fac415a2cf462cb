import pytest

from support.doors import checkout
from support.hooks import mended


@pytest.fixture
def shop(home, garden):
    """A project in which an error was mended, in a transcript that nobody has read yet."""
    folder = checkout(home / "shop")
    garden.observe_source_add("claude-code")
    mended("earlier", folder)
    return folder
