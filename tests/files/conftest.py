import pytest

from gardener_mcp.context import Caller


@pytest.fixture
def owner(context):
    return context


@pytest.fixture
def agent(owner):
    return owner.acting_as(Caller(author="some-agent", is_owner=False))


@pytest.fixture
def root(home):
    """The garden's folder."""
    folder = home / "gardener"
    (folder / ".absorber").mkdir(parents=True)
    return folder


@pytest.fixture
def mailbox(root):
    return root / ".absorber"
