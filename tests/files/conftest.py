import pytest

from gardener_mcp.context import Caller, make_context


@pytest.fixture
def owner(home):
    context = make_context(Caller(author="cli", is_owner=True))
    yield context
    context.store.close()


@pytest.fixture
def agent(owner):
    return owner.acting_as(Caller(author="some-agent", is_owner=False))


@pytest.fixture
def garden(home):
    folder = home / "gardener"
    (folder / ".absorber").mkdir(parents=True)
    return folder


@pytest.fixture
def mailbox(garden):
    return garden / ".absorber"


@pytest.fixture
def configure(data_dir):
    def write(text):
        data_dir.mkdir(exist_ok=True)
        (data_dir / "config.toml").write_text(text, encoding="utf-8")

    return write
