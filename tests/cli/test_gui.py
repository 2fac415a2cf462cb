import signal
import sys

import pytest

from gardener_mcp.base.listening import bind
from gardener_mcp.web import server
from support.browser import FORM
from support.doors import cli, wait_for
from support.gui import launched
from support.systems import needs_signals


@needs_signals
@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stdout_is_one_address_and_a_signal_ends_it_quietly(stop, home):
    browser = home / "browser"
    browser.write_text('#!/bin/sh\necho noise\necho "$1" > opened\n', encoding="utf-8")
    browser.chmod(0o700)
    with launched(env={"BROWSER": str(browser)}) as (process, viewer):
        assert "Nothing is planted yet" in viewer.get("/")
        opened = home / "opened"
        address = wait_for(lambda: opened.exists() and opened.read_text(encoding="utf-8"))
        assert address.strip() == viewer.url(token=viewer.token)
        process.send_signal(stop)
        rest, errors = process.communicate(timeout=60)
    assert (process.returncode, rest) == (0, "")
    assert len(errors.splitlines()) == 1


def test_a_port_in_use_is_a_clear_message():
    with bind("127.0.0.1", 0) as taken:
        done = cli("gui", "--no-browser", "--port", taken.getsockname()[1], code=1)
    assert "already in use" in done.stderr
    assert done.stdout == ""


def test_without_a_port_a_taken_usual_one_gives_way(monkeypatch):
    with bind("127.0.0.1", 0) as taken:
        monkeypatch.setattr(server, "USUAL_PORT", taken.getsockname()[1])
        with server._listener(None) as other:
            assert other.getsockname()[1] != server.USUAL_PORT


def test_a_store_that_cannot_be_opened_is_reported_before_any_address(data_dir):
    data_dir.mkdir()
    (data_dir / "user.db").write_bytes(b"not a database" * 100)
    done = cli("gui", "--no-browser", "--port", 0, code=1)
    assert "user.db" in done.stderr
    assert done.stdout == ""


def test_the_viewer_runs_without_mcp():
    program = "import sys; sys.modules['mcp'] = None; import gardener_mcp.cli.main as m; m.main()"
    with launched("--no-browser", command=[sys.executable, "-c", program]) as (_, viewer):
        assert "gardener-guide" in viewer.get("/search", q="guide")


@pytest.mark.slow
def test_it_edits_from_an_empty_home_on_unless_it_is_read_only():
    with launched("--no-browser") as (_, viewer):
        assert "A walrus." in viewer.post("/edit", type="knowledge", name="first", text="A walrus.")
    with launched("--no-browser", "--read-only") as (_, viewer):
        viewer.send("/forget", FORM, "name=first", expect=405)
        assert "A walrus." in viewer.get("/entry", name="first")
