import os

import pytest

from gardener_mcp import Gardener
from gardener_mcp.context import Caller, make_context
from support.clients import LIVED_IN, hide_installed_clients, write_files

AGENT_HOME_VARIABLES = (
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_PROJECT_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "CURSOR_CONFIG_DIR",
    "GEMINI_CLI_HOME",
    "KIMI_CODE_HOME",
    "KIMI_SHARE_DIR",
    "OPENCODE_DB",
)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A throw-away HOME, which is also the working folder, for this test and its children."""
    folder = tmp_path.resolve() / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith(("GARDENER_", "XDG_")) or name in AGENT_HOME_VARIABLES:
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("APPDATA", str(folder / "AppData" / "Roaming"))
    monkeypatch.setenv("LOCALAPPDATA", str(folder / "AppData" / "Local"))
    # On Windows, platformdirs asks the system, which does not heed the variables above.
    monkeypatch.setenv("WIN_PD_OVERRIDE_APPDATA", os.environ["APPDATA"])
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", os.environ["LOCALAPPDATA"])
    monkeypatch.setenv("GARDENER_DATA", str(folder.parent / "data"))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def data_dir(home):
    return home.parent / "data"


@pytest.fixture
def garden(home):
    with Gardener() as opened:
        yield opened


@pytest.fixture
def context(home):
    """The owner's context, for calling an operation directly."""
    opened = make_context(Caller(author="owner", is_owner=True))
    yield opened
    opened.store.close()


@pytest.fixture
def no_clients(home, monkeypatch):
    hide_installed_clients(monkeypatch)


@pytest.fixture
def lived_in(home, no_clients):
    """A home in which all six clients have settings of their own."""
    write_files(home, LIVED_IN)
    return home
