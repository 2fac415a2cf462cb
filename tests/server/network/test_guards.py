import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from gardener_mcp import access
from gardener_mcp.server.network.guards import BODY_BYTES, OPEN_REQUESTS
from support.doors import wait_for
from support.network import HELLO, TRANSPORTS, Server, add_token, bearer, tool_call

every_route = pytest.mark.parametrize(
    "route",
    ["POST /mcp", "GET /mcp", "DELETE /mcp", "GET /sse", "POST /messages/", "GET /elsewhere"],
)
both_sessions = pytest.mark.parametrize("transport", ["http-session", "sse"])


def answer(server, route, headers):
    """The status and, for a refusal, its message."""
    method, path = route.split()
    body = HELLO if method == "POST" else None
    with server.http.stream(method, path, json=body, headers=headers) as response:
        if response.is_success:
            return response.status_code, ""
        return response.status_code, json.loads(response.read())["error"]["message"]


@every_route
def test_a_request_without_a_valid_token_is_refused(server, route):
    for headers in ({}, {"Authorization": "Bearer"}, {"Authorization": f"Basic {server.secret}"}):
        status, message = answer(server, route, headers)
        assert (status, "Authorization: Bearer" in message) == (401, True)
    for wrong in (server.secret[:-1], server.secret.swapcase()):
        assert answer(server, route, bearer(wrong))[0] == 401
    assert answer(server, f"{route}?access_token={server.secret}", {})[0] == 401
    assert server.secret[5:-1] not in server.log


def test_a_401_names_the_scheme_and_bytes_that_are_no_text_get_one(server):
    refused = server.http.get("/sse", headers={b"Authorization": b"Bearer \xff\xfe"})
    assert refused.status_code == 401
    assert refused.headers["WWW-Authenticate"].startswith("Bearer")


@every_route
def test_a_revoked_token_is_refused(server, route):
    headers = bearer(server.add_token("short-lived"))
    assert answer(server, "POST /mcp", headers)[0] == 200
    server.revoke("short-lived")
    status, message = answer(server, route, headers)
    assert (status, "revoked" in message) == (401, True)


@every_route
@pytest.mark.parametrize("host", ["other.test", "localhost.other.test", "desk.test@other.test"])
def test_a_foreign_host_is_refused(server, route, host):
    status, message = answer(server, route, bearer(server.secret) | {"Host": host})
    assert (status, "--allow-host" in message) == (421, True)


@every_route
@pytest.mark.parametrize("origin", ["https://other.test", "null", "http://localhost:1", ""])
def test_a_foreign_origin_is_refused(server, route, origin):
    status, message = answer(server, route, bearer(server.secret) | {"Origin": origin})
    assert (status, "--allow-origin" in message) == (403, True)


@pytest.mark.parametrize("route", ["POST /mcp", "GET /sse"])
def test_own_and_allowed_names_are_let_in(server, route):
    for headers in (
        {"Host": "localhost:2222"},
        {"Host": "Desk.Test"},
        {"Origin": server.url},
        {"Origin": "https://app.test"},
    ):
        assert answer(server, route, bearer(server.secret) | headers)[0] == 200


def test_a_request_without_a_host_is_refused(server):
    with socket.create_connection(("127.0.0.1", server.port), 60) as connection:
        connection.sendall(f"GET /sse HTTP/1.0\nAuthorization: Bearer {server.secret}\n\n".encode())
        assert connection.recv(12).endswith(b"421")


def test_only_an_allowed_origin_passes_a_browsers_preflight(server):
    asks = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    allowed = server.http.options("/mcp", headers=asks | {"Origin": "https://app.test"})
    assert allowed.headers["Access-Control-Allow-Origin"] == "https://app.test"
    assert allowed.headers["Access-Control-Allow-Headers"] == "authorization"
    foreign = server.http.options("/mcp", headers=asks | {"Origin": "https://other.test"})
    assert foreign.status_code == 403
    assert "Access-Control-Allow-Origin" not in foreign.headers


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_missing_scope_is_refused(server, transport):
    reader = server.add_token(f"reader-{transport}", "read")
    writer = server.add_token(f"writer-{transport}", "write")
    async with server.agent(writer, transport) as agent:
        await agent.call("put", name=transport, content="as it was")
        for tool, arguments in (("find", {}), ("get", {"name": transport}), ("recall", {})):
            assert "`read` scope" in await agent.refused(tool, **arguments)
        assert "`read` scope" in await agent.refused("task")
    async with server.agent(reader, transport) as agent:
        for scope, tool, arguments in (
            ("write", "put", {"name": transport, "content": "changed"}),
            ("write", "memo", {"text": "no"}),
            ("write", "task", {"name": "no"}),
            ("write", "forget", {"name": transport}),
            ("write", "file", {"action": "materialize", "name": transport}),
            ("observed", "find", {"type": "observed"}),
            ("sources", "observe-source", {"action": "list"}),
            ("run", "run", {"name": "text-stats", "confirm": True}),
        ):
            assert f"`{scope}` scope" in await agent.refused(tool, **arguments)
        assert "as it was" in await agent.call("get", name=transport)


@both_sessions
def test_a_session_belongs_to_the_token_that_opened_it(server, transport):
    other = server.add_token(f"other-{transport}")
    write = tool_call("put", name="borrowed", content="no")
    with server.session(server.secret, transport) as session:
        assert session.post(write, bearer(other)).status_code == 404
        assert session.post(write, {"Authorization": ""}).status_code == 401
        assert session.ask(tool_call("get", name="borrowed"))["result"]["isError"]


@both_sessions
def test_revoking_ends_a_session_and_its_stream_and_no_other(server, transport):
    with (
        server.session(server.add_token("leaving"), transport) as session,
        server.session(server.secret, transport) as bystander,
    ):
        server.revoke("leaving")
        assert session.post(tool_call("find")).status_code == 401
        assert list(session.events) == []
        successor = bearer(server.add_token("leaving"))
        assert session.post(tool_call("find"), successor).status_code == 404
        assert not bystander.ask(tool_call("find"))["result"]["isError"]
    server.revoke("leaving")


def test_nobody_gets_in_while_the_token_file_is_damaged(server):
    path = server.data_dir / access.FILE_NAME
    intact = path.read_bytes()
    path.write_bytes(b"{")
    try:
        assert answer(server, "POST /mcp", bearer(server.secret))[0] == 503
    finally:
        path.write_bytes(intact)
    assert answer(server, "POST /mcp", bearer(server.secret))[0] == 200


@both_sessions
def test_a_body_past_the_limit_is_refused_whether_or_not_it_says_its_size(server, transport):
    with server.session(server.secret, transport) as session:
        declared = session.post(tool_call("put", name="large", content="x" * BODY_BYTES))
        assert (declared.status_code, "4 MiB" in declared.text) == (413, True)
        chunks = (b" " * (BODY_BYTES // 4) for _ in range(5))
        chunked = server.http.post(session.path, content=chunks, headers=session.headers)
        assert chunked.status_code == 413
        fitting = tool_call("put", name=f"large-{transport}", content=" " * (BODY_BYTES - 200))
        assert not session.ask(fitting)["result"]["isError"]


@both_sessions
@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b'{"id": 1}', b"[" * 5_000])
def test_a_malformed_body_leaves_the_session_working(server, transport, body):
    with server.session(server.secret, transport) as session:
        headers = session.headers | {"Content-Type": "application/json"}
        assert server.http.post(session.path, content=body, headers=headers).status_code == 400
        assert not session.ask(tool_call("recall"))["result"]["isError"]
    assert "Traceback" not in server.log


@pytest.mark.parametrize(
    "rest",
    [
        "Content-Length: 99\n\n{",
        "Content-Length: many\n\n",
        "Transfer-Encoding: chunked\n\nnonsense\n",
        "Connection: Upgrade\nUpgrade: websocket\n\n",
    ],
)
def test_broken_http_leaves_no_traceback(server, rest):
    head = f"POST /mcp HTTP/1.1\nHost: localhost\nAuthorization: Bearer {server.secret}\n"
    with socket.create_connection(("127.0.0.1", server.port), 60) as connection:
        connection.sendall((head + rest).replace("\n", "\r\n").encode())
        connection.shutdown(socket.SHUT_WR)
        assert b" 200 " not in connection.recv(99)
    assert answer(server, "POST /mcp", bearer(server.secret))[0] == 200
    assert "Traceback" not in server.log


def test_a_wrong_path_or_method_names_the_endpoints(server):
    for route, status in (("GET /", 404), ("POST /sse", 405), ("PUT /mcp", 405)):
        found, message = answer(server, route, bearer(server.secret))
        assert (found, "Use /mcp" in message) == (status, True)
    assert server.http.head("/sse", headers=bearer(server.secret)).status_code == 405
    assert answer(server, "POST /mcp/", bearer(server.secret))[0] == 200


def test_a_token_has_only_so_many_requests_open(server):
    headers = bearer(server.add_token("hoarder"))
    with ExitStack() as stack:
        for _ in range(OPEN_REQUESTS):
            connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
            stack.enter_context(closing(connection)).request("GET", "/sse", headers=headers)
            assert stack.enter_context(connection.getresponse()).status == 200
        assert answer(server, "POST /mcp", headers)[0] == 429
        assert answer(server, "POST /mcp", bearer(server.secret))[0] == 200
    wait_for(lambda: answer(server, "POST /mcp", headers)[0] == 200)


@pytest.mark.slow
def test_a_flood_is_refused_and_other_tokens_go_on():
    flooding, calm = bearer(add_token("flooding")), bearer(add_token("calm"))
    with Server("--rate-limit", 1) as server, ThreadPoolExecutor(30) as pool:
        replies = list(
            pool.map(lambda _: server.http.post("/mcp", json=HELLO, headers=flooding), range(30))
        )
        assert answer(server, "POST /mcp", calm)[0] == 200
    assert {reply.status_code for reply in replies} == {200, 429}
    assert all("Retry-After" in reply.headers for reply in replies if reply.status_code == 429)
