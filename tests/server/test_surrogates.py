"""A text that ends in half an emoji is stored, through every transport."""

import json

import pytest

from gardener_mcp.server.surrogates import mended
from support.doors import RawServer
from support.network import Server, add_token, tool_call

SENT, STORED = "Ship on Friday 🌱 \\ud83d \ud83d", "Ship on Friday 🌱 \\ud83d \ufffd"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SENT, STORED),
        ("\udf31 starts with the other half", "\ufffd starts with the other half"),
        ("\ud83c🌱\udf31", "\ufffd🌱\ufffd"),
        ("\\\ud83c", "\\\ufffd"),
        ("\ud55c is Korean", "\ud55c is Korean"),
    ],
)
def test_only_lone_halves_are_replaced(text, expected):
    assert json.loads(mended(json.dumps(text).encode())) == expected


@pytest.mark.slow
def test_over_stdio(garden):
    long = "🌱" * 5_000 + "\ud83c"
    with RawServer() as server:
        assert server.call("memo", text=SENT).startswith("Stored")
        assert server.call("put", name="long", content=long).startswith("Stored")
    assert [hit.content for hit in garden.recall("Friday")] == [STORED]
    assert garden.get("long").content == long[:-1] + "\ufffd"


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["http", "sse"])
def test_over_the_network(garden, transport):
    secret = add_token("phone")
    with Server() as server, server.session(secret, transport) as session:
        headers = session.headers | {"Content-Type": "application/json"}
        body = json.dumps(tool_call("memo", text=SENT))
        response = session.http.post(session.path, content=body, headers=headers)
        assert "Stored" in (next(session.events) if transport == "sse" else response.text)
    assert [hit.content for hit in garden.recall("Friday")] == [STORED]
