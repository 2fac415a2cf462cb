import pytest

from gardener_mcp.hook.events import Event
from gardener_mcp.hook.failures import failure_in
from support.hooks import command

CLIENTS = ["claude-code", "codex", "gemini-cli"]
REPORT = "FAILED tests/test_a.py::test_b\n1 failed, 3 passed in 0.1s"


def as_event(sent):
    return Event(sent["hook_event_name"], sent, 0)


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    ("text", "output", "status", "has_failed"),
    [
        ("make", "boom", 2, True),
        ("make", "error: only a warning", 0, False),
        ("pytest | tail", REPORT, 0, True),
        ("pytest | tail", "4 passed", 0, False),
        ("cat log | tail", REPORT, 0, False),
        ("grep -r walrus .", "", 1, False),
        ("make", "KeyboardInterrupt", 130, False),
        ("make", "", -1, False),
    ],
)
def test_each_client_says_it_in_its_own_way(home, client, text, output, status, has_failed):
    failure = failure_in(as_event(command(client, home, text, output, status)))
    assert failure == ((text, output) if has_failed else None)


@pytest.mark.parametrize(
    "change", [{"is_interrupt": True}, {"error": "Denied"}, {"tool_name": "Read"}]
)
def test_a_command_that_never_ended_has_not_failed(home, change):
    assert failure_in(as_event(command("claude-code", home) | change)) is None


def test_codexs_status_is_found_behind_a_huge_output(home):
    assert failure_in(as_event(command("codex", home, output="boom\n" * 200_000)))


def test_without_codexs_transcript_the_output_must_tell(home):
    gone = {"transcript_path": str(home / "gone")}
    assert failure_in(as_event(command("codex", home) | gone)) is None
    assert failure_in(as_event(command("codex", home, "pytest | tail", REPORT) | gone))


@pytest.mark.parametrize("client", CLIENTS)
def test_the_event_tells_the_client(home, client):
    assert as_event(command(client, home)).client == client


def test_the_text_of_a_hook_is_no_part_of_the_prompt():
    sent = {"prompt": "<hook_context>a</hook_context>\n\n<hook_context>b</hook_context>\n\ngo on"}
    assert Event("BeforeAgent", sent, 0).prompt == "go on"
