import json

import pytest
from mcp.types import INVALID_PARAMS

from support.network import tool_call


def set_level(level):
    return {"jsonrpc": "2.0", "id": 3, "method": "logging/setLevel", "params": {"level": level}}


def heard(session, *requests):
    """The log messages of these requests. The last must give one, or this would wait for good."""
    for request in requests:
        if session.post(request).status_code == 202:
            while "id" not in (event := json.loads(next(session.events))):
                yield event["params"]
    if session.path == "/mcp":
        yield json.loads(next(session.events))["params"]


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["http-session", "sse"])
def test_a_session_hears_of_its_own_calls_from_the_level_that_it_set(server, transport):
    found, missing = tool_call("find", query="guide"), tool_call("get", name="missing")
    with (
        server.session(server.secret, transport) as session,
        server.session(server.secret, transport) as other,
    ):
        (message,) = heard(session, found, missing, set_level("info"), found)
        assert message["level"] == "info"
        assert "find" in message["data"]

        (message,) = heard(session, set_level("warning"), found, missing)
        assert message["level"] == "warning"
        assert "missing" in message["data"]

        (message,) = heard(other, missing, set_level("debug"), found)
        assert message["level"] == "info"
        assert session.ask(set_level("loud"))["error"]["code"] == INVALID_PARAMS


@pytest.mark.slow
@pytest.mark.parametrize(("transport", "offered"), [("http", False), ("http-session", True)])
async def test_logging_is_offered_only_where_there_is_a_session(server, transport, offered):
    async with server.agent(server.secret, transport) as agent:
        assert (agent.client.server_capabilities.logging is not None) == offered
