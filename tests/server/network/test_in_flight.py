"""What becomes of a running call when the server stops, its token goes or its client leaves."""

import asyncio
import contextlib
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from mcp.shared.exceptions import MCPError

from support.doors import wait_for
from support.network import TRANSPORTS, Server, WaitingRun, add_token, tool_call
from support.systems import needs_signals

pytestmark = pytest.mark.slow


def is_listening(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) == 0


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@needs_signals
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
async def test_a_signal_lets_calls_finish_and_deliver_their_replies(tmp_path, garden, stop):
    secret = add_token("laptop")
    runs = {transport: WaitingRun(garden, tmp_path / transport) for transport in TRANSPORTS}
    with Server() as server:
        async with contextlib.AsyncExitStack() as stack:
            calls = {}
            for transport, run in runs.items():
                agent = await stack.enter_async_context(server.agent(secret, transport))
                if transport == TRANSPORTS[-1]:  # The others list them after their first reply.
                    await agent.client.list_tools()
                calls[transport] = asyncio.create_task(agent.call("run", **run.arguments))
                await asyncio.to_thread(run.started)
            idle = stack.enter_context(server.session(secret, "sse"))
            server.process.send_signal(stop)
            wait_for(lambda: not is_listening(server))
            server.process.terminate()  # As a launcher that passes its own signal on.
            late = idle.ask(tool_call("put", name="late", content="no"))
            assert "stopping" in late["error"]["message"]
            # One at a time, so that the last reply, on SSE, has no other call to wait behind.
            for transport, run in runs.items():
                run.let_go()
                assert f"finished {transport}" in await calls[transport]
            assert await asyncio.to_thread(server.process.wait, 45) == 0
            assert list(idle.events) == []
    assert garden.get("late") is None


@needs_signals
def test_a_second_ctrl_c_ends_the_calls_and_their_processes(tmp_path, garden):
    secret, run = add_token("laptop"), WaitingRun(garden, tmp_path / "run")
    with (
        ThreadPoolExecutor() as pool,
        Server() as server,
        server.session(secret, "http-session") as session,
    ):
        reply = pool.submit(session.ask, tool_call("run", **run.arguments))
        pid = run.started()
        server.process.send_signal(signal.SIGINT)
        wait_for(lambda: not is_listening(server))
        server.process.send_signal(signal.SIGINT)
        assert "stopping" in reply.result()["error"]["message"]
        assert server.process.wait(30) == 0
        wait_for(lambda: has_ended(pid), 30)


@needs_signals
def test_a_stalled_upload_does_not_hold_the_server_up():
    secret = add_token("laptop")
    head = f"POST /mcp HTTP/1.1\nHost: localhost\nAuthorization: Bearer {secret}\n"
    with Server() as server, socket.create_connection(("127.0.0.1", server.port), 60) as stalled:
        stalled.sendall(f"{head}Expect: 100-continue\nContent-Length: 99\n\n".encode())
        assert b" 100 " in stalled.recv(99)
        server.process.terminate()
        assert server.process.wait(30) == 0


async def test_revoking_a_token_ends_its_running_calls(tmp_path, garden):
    add_token("other")
    with Server() as server:
        for transport in TRANSPORTS:
            run = WaitingRun(garden, tmp_path / transport)
            async with server.agent(add_token("laptop"), transport) as agent:
                call = asyncio.create_task(agent.call("run", **run.arguments))
                pid = await asyncio.to_thread(run.started)
                server.revoke("laptop")
                with pytest.raises(MCPError, match=r"revoked|closed"):
                    await call
                wait_for(lambda pid=pid: has_ended(pid), 30)


async def test_a_cancelled_call_ends_its_process(tmp_path, garden):
    secret = add_token("laptop")
    with Server() as server:
        for transport in TRANSPORTS:
            run = WaitingRun(garden, tmp_path / transport)
            async with server.agent(secret, transport) as agent:
                call = asyncio.create_task(agent.call("run", **run.arguments))
                pid = await asyncio.to_thread(run.started)
                call.cancel()
                await asyncio.to_thread(wait_for, lambda pid=pid: has_ended(pid), 30)
                assert "Brief" in await agent.call("recall")


def test_a_client_that_drops_its_sse_stream_ends_its_calls(tmp_path, garden):
    secret, run = add_token("laptop"), WaitingRun(garden, tmp_path / "run")
    with Server() as server:
        with server.session(secret, "sse") as session:
            session.post(tool_call("run", **run.arguments))
            pid = run.started()
        wait_for(lambda: has_ended(pid), 30)
        assert session.post(tool_call("find")).status_code == 404
