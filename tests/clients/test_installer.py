import shutil
import tomllib

import pytest

from gardener_mcp.base.paths import find_places
from gardener_mcp.clients import installer
from gardener_mcp.clients.catalogue import CLIENT_NAMES, known_clients
from gardener_mcp.clients.launch import Launch
from gardener_mcp.clients.ledger import Ledger
from support.clients import LIVED_IN, is_subsequence, read_json, write_files, write_json
from support.doors import bytes_under
from support.systems import ON_WINDOWS, needs_links, needs_modes, not_on_windows

pytestmark = pytest.mark.usefixtures("no_clients")


def chosen(names):
    return [it for it in known_clients() if (it.name in names if names else it.is_installed)]


def connect(*names, command="/opt/bin/gardener-mcp"):
    places = find_places()
    launch, ledger = Launch(command, (), places.environment()), Ledger.load(places.data_dir)
    return [installer.connect(it, launch, ledger, dry_run=False) for it in chosen(names)]


def undo():
    ledger = Ledger.load(find_places().data_dir)
    return [installer.disconnect(client, ledger, dry_run=False) for client in known_clients()]


def edit(path, old, new):
    assert old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode(), 1))


def read_codex(home):
    return tomllib.loads((home / ".codex/config.toml").read_text(encoding="utf-8"))


def test_connecting_only_inserts_text_and_grants_nothing(lived_in, data_dir):
    assert [outcome.client.name for outcome in connect() if outcome.changed] == [*CLIENT_NAMES]
    for name, text in LIVED_IN.items():
        written = (lived_in / name).read_bytes()
        assert b"GARDENER_DATA" in written
        assert is_subsequence(text.encode(), written)
        assert text.encode() in bytes_under(data_dir / "setup").values()
    entry = {"command": "/opt/bin/gardener-mcp", "args": [], "env": find_places().environment()}
    assert read_codex(lived_in)["mcp_servers"]["gardener"] == entry
    assert read_json(lived_in / ".gemini/settings.json")["mcpServers"]["gardener"] == entry
    assert read_json(lived_in / ".claude/settings.json")["permissions"] == {"allow": ["Bash(ls:*)"]}
    cursor = read_json(lived_in / ".cursor/mcp.json")["mcpServers"]["gardener"]
    assert cursor["env"] == entry["env"] | {"GARDENER_WORKSPACE": "${workspaceFolder}"}
    vscode = lived_in / ".config/Code/User/mcp.json"
    assert read_json(vscode)["servers"]["gardener"] == {"type": "stdio", **entry}
    assert vscode.read_bytes().count(b"\r\n") == vscode.read_bytes().count(b"\n")
    assert (lived_in / ".codex/config.toml").read_bytes().startswith(b"#:schema")


def test_undo_removes_the_files_and_folders_that_setup_made(home):
    connect(*CLIENT_NAMES)
    assert len(bytes_under(home)) == 8
    undo()
    assert list(home.iterdir()) == []


def test_undo_after_a_moved_install_still_gives_the_original_bytes(lived_in):
    before = bytes_under(lived_in)
    connect()
    connect(command="/new/gardener-mcp")
    assert not any(b"/opt/bin" in data for data in bytes_under(lived_in).values())
    undo()
    assert bytes_under(lived_in) == before


@pytest.mark.parametrize("set_up_again", [False, True])
def test_undo_keeps_what_changed_since(lived_in, set_up_again):
    changes = {
        ".claude.json": ("41", "42"),
        ".claude/settings.json": ("echo hello", "echo bye"),
        ".codex/config.toml": ("the good one", "the best"),
        ".gemini/settings.json": ("dark", "light"),
        ".cursor/mcp.json": ('"maps":', '"atlas":'),
        ".config/Code/User/mcp.json": ("none yet", "some"),
    }
    connect()
    for name, change in changes.items():
        edit(lived_in / name, *change)
    if set_up_again:
        connect(command="/new/gardener-mcp")
    undo()
    for name, change in changes.items():
        assert (lived_in / name).read_bytes() == LIVED_IN[name].replace(*change).encode()


def test_undo_keeps_what_was_added_to_a_file_that_setup_made(home):
    connect("gemini-cli", "codex")
    gemini, codex = home / ".gemini/settings.json", home / ".codex/config.toml"
    settings = read_json(gemini)
    theirs = {"type": "command", "command": "date"}
    settings["hooks"]["BeforeAgent"][0]["hooks"].append(theirs)
    write_json(gemini, settings)
    codex.write_bytes(codex.read_bytes() + b"\n# Mine\n[tui]\nbell = true\n")
    undo()
    assert read_json(gemini) == {"hooks": {"BeforeAgent": [{"hooks": [theirs]}]}}
    assert codex.read_bytes().strip() == b"# Mine\n[tui]\nbell = true"


@pytest.mark.parametrize("lost", ["ledger.json", "*-*"])
def test_undo_works_without_its_records(lived_in, data_dir, lost):
    connect()
    for path in (data_dir / "setup").glob(lost):
        path.unlink()
    undo()
    assert not any(b"gardener" in data for data in bytes_under(lived_in).values())
    assert (lived_in / ".codex/config.toml").read_bytes() == LIVED_IN[".codex/config.toml"].encode()


def test_the_users_own_grace_period_is_neither_changed_nor_removed(home):
    write_files(home, {".codex/config.toml": "mcp_optional_startup_grace_ms = 500\n"})
    connect()
    assert read_codex(home)["mcp_optional_startup_grace_ms"] == 500
    edit(home / ".codex/config.toml", "500", "10000")
    undo()
    assert read_codex(home) == {"mcp_optional_startup_grace_ms": 10000}


def test_a_grace_period_that_the_user_retuned_stays(home):
    connect("codex")
    edit(home / ".codex/config.toml", "= 10000", "= 4000")
    undo()
    assert read_codex(home) == {"mcp_optional_startup_grace_ms": 4000}


def test_the_users_additions_to_our_entry_and_hook_survive_a_repeat(home):
    connect("gemini-cli", "codex")
    path = home / ".gemini/settings.json"
    edit(path, '"args": []', '"args": ["serve", "--read-only"], // careful\n"timeout": 5')
    edit(path, '"GARDENER_DATA":', '"GARDENER_LANG": "de", "GARDENER_DATA":')
    after_hook = "; exit 0" if ON_WINDOWS else " ||"
    edit(path, f" hook{after_hook}", f" hook 2>>~/gardener-mcp.log{after_hook}")
    edit(home / ".codex/hooks.json", "brief --hook", "brief --hook --project global")
    edit(home / ".codex/config.toml", "args = []", "args = [] # none\ntool_timeout_sec = 9")
    before = bytes_under(home)
    assert not any(outcome.changed for outcome in connect())
    connect(command="/new/gardener-mcp")
    moved = {name: data.replace(b"/opt/bin", b"/new") for name, data in before.items()}
    assert bytes_under(home) == moved


@pytest.mark.parametrize("theirs", [{"command": "plants"}, {"url": "https://example.invalid"}])
def test_another_server_named_gardener_is_reported_and_kept(home, theirs):
    write_json(home / ".claude.json", {"mcpServers": {"gardener": theirs}})
    before = bytes_under(home)
    [outcome] = connect()
    assert outcome.failed
    assert "another server named gardener" in outcome.problems[0]
    undo()
    assert bytes_under(home) == before


def test_a_wrapper_and_a_hook_that_the_user_wrote_stay_theirs(home):
    hook = {"type": "command", "command": "uvx gardener-mcp hook"}
    settings = {
        "mcpServers": {"gardener": {"command": "uvx", "args": ["gardener-mcp"]}},
        "hooks": {"BeforeAgent": [{"hooks": [hook]}], "AfterTool": [{"hooks": [hook]}]},
    }
    write_json(home / ".gemini/settings.json", settings)
    [outcome] = connect()
    assert (outcome.changed, outcome.problems) == ((), ())
    undo()
    assert read_json(home / ".gemini/settings.json") == settings


def test_an_entry_from_before_setup_is_completed_and_later_given_back(home):
    path, theirs = home / ".cursor/mcp.json", {"gardener": {"command": "gardener-mcp"}}
    write_json(path, {"mcpServers": theirs, "n": 1})
    connect()
    assert read_json(path)["mcpServers"]["gardener"]["command"] == "/opt/bin/gardener-mcp"
    edit(path, '"n": 1', '"n": 2')
    undo()
    assert read_json(path) == {"mcpServers": theirs, "n": 2}


@pytest.mark.parametrize(
    "data",
    [
        b'{"mcpServers": {',
        b'{"mcpServers": []}',
        b'{"hooks": {"SessionStart": {}}}',
        b'{"hooks": {"SessionStart": ["date"]}}',
        b'{"theme": "caf\xe9"}',
        b"[" * 100_000,
    ],
    ids=lambda data: repr(data[:30]),
)
def test_a_file_that_cannot_be_understood_is_named_and_left_alone(home, data):
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_bytes(data)
    [outcome] = connect()
    assert outcome.failed
    assert "settings.json cannot be understood" in outcome.problems[0]
    assert bytes_under(home) == {".gemini/settings.json": data}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_file_keeps_its_encoding_and_its_mark(home, encoding, mark):
    path = home / ".cursor/mcp.json"
    path.parent.mkdir()
    path.write_text(mark + '{"note": "é"}', encoding=encoding)
    connect()
    assert path.read_text(encoding=encoding).startswith(mark + '{"note": "é", "mcpServers"')


def test_a_read_only_file_is_left_alone(home):
    write_files(home, {".cursor/mcp.json": "{}"})
    (home / ".cursor/mcp.json").chmod(0o444)
    assert "read-only" in connect()[0].problems[0]
    assert bytes_under(home) == {".cursor/mcp.json": b"{}"}


@needs_links
@needs_modes
def test_links_and_modes_are_kept_and_backups_are_private(home, data_dir):
    write_files(home, {"dotfiles/claude.json": "{}"})
    (home / "dotfiles/claude.json").chmod(0o640)
    (home / ".claude.json").symlink_to("dotfiles/claude.json")
    for step, is_connected in ((connect, True), (undo, False)):
        step()
        assert (home / ".claude.json").is_symlink()
        assert ("mcpServers" in read_json(home / "dotfiles/claude.json")) == is_connected
        assert (home / "dotfiles/claude.json").stat().st_mode & 0o777 == 0o640
    assert {path.stat().st_mode & 0o077 for path in (data_dir / "setup").iterdir()} == {0}


def test_moved_homes_are_honoured_and_undone_even_without_their_variables(home, monkeypatch):
    with monkeypatch.context() as moved:
        for name, folder in {"CLAUDE_CONFIG_DIR": "a", "CODEX_HOME": "b"}.items():
            moved.setenv(name, str(home / folder))
        moved.setenv("GEMINI_CLI_HOME", str(home / "c"))
        connect("claude-code", "codex", "gemini-cli")
    assert set(bytes_under(home)) == {
        *("a/.claude.json", "a/settings.json", "b/config.toml", "b/hooks.json"),
        "c/.gemini/settings.json",
    }
    undo()
    assert bytes_under(home) == {}


@pytest.mark.parametrize(
    "folder",
    [
        "Library/Application Support/Claude",
        "AppData/Roaming/Claude",
        "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude",
    ],
)
def test_claude_desktop_is_found_in_each_of_its_places(home, folder):
    (home / folder).mkdir(parents=True)
    connect()
    assert list(bytes_under(home)) == [f"{folder}/claude_desktop_config.json"]


@not_on_windows("it links to sh")
def test_a_client_that_has_never_run_is_found_on_path(home, monkeypatch):
    assert chosen(()) == []
    (home / "codex").symlink_to(shutil.which("sh"))
    monkeypatch.setenv("PATH", str(home))
    assert [client.name for client in chosen(())] == ["codex"]
