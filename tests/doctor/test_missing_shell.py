import pytest

from gardener_mcp.clients import hooks
from support.clients import cli_here

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_clients")]


def test_a_missing_shell_is_named_and_stops_no_other_check(monkeypatch):
    cli_here("setup", "--client", "claude-code", "--yes")
    monkeypatch.setattr(hooks, "shell_arguments", lambda line: ["no-such-shell", line])
    report = cli_here("doctor").stdout
    assert report.count("no-such-shell was not found") == 1
    assert "could not be completed" not in report
