import json
import os

import pytest

from support.doors import RawServer, agent_in_memory, write_config
from support.tools import HANGING, approved, pids_in, wait_until_gone

pytestmark = pytest.mark.slow


def run(garden, body, **arguments):
    return garden.run(approved(garden, body), arguments, confirm=True)


def test_result_and_prints_come_back_apart(garden):
    result = run(garden, "print('größe')\nreturn {'twice': input['n'] * 2}", n=21)
    assert (result.ok, result.result, result.output.strip()) == (True, {"twice": 42}, "größe")


def test_the_code_is_the_block_that_defines_execute(garden):
    content = (
        "---\r\ntitle: x\r\n---\r\n```python\r\nraise SystemExit('usage example')\r\n```\r\n"
        "````Python\r\nasync def execute(input):\r\n    return '''\r\n```\r\n'''\r\n````\r\n"
    )
    garden.put("fenced", content, type="tool")
    garden.allow("fenced")
    assert garden.run("fenced", confirm=True).result == "\n```\n"


def test_the_environment_is_minimal_and_the_workspace_fresh_and_removed(garden, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "private")
    body = "import os, sys\nreturn [dict(os.environ), os.getcwd(), os.listdir(), sys.stdin.read()]"
    environment, workspace, files, stdin = run(garden, body).result
    assert not [name for name in environment if name.startswith(("SOME_", "GARDENER_"))]
    assert (files, stdin) == ([], "")
    assert not os.path.exists(workspace)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("raise ValueError('no good')", "ValueError: no good (line 2"),
        ("return (", "SyntaxError"),
        ("import os; os._exit(3)", "exited with code 3"),
        ("while True: print('x' * 9999)", "output passed 1,000,000 bytes"),
        ("return 'x' * 2_000_000", "output passed 1,000,000 bytes"),
        ("return float('nan')", "not JSON compliant"),
    ],
)
def test_a_failing_tool_is_reported(garden, body, message):
    result = run(garden, body)
    assert not result.ok
    assert message in result.error


def test_a_time_out_ends_the_whole_group(garden, home):
    write_config("[run]\ntimeout = 6")
    assert "timed out after 6 s" in run(garden, HANGING, pids=str(home / "pids")).error
    wait_until_gone(pids_in(home / "pids"))


def test_what_a_finished_tool_left_running_is_ended(garden, home):
    assert run(garden, HANGING, pids=str(home / "pids"), seconds=0).ok
    wait_until_gone(pids_in(home / "pids"))


@pytest.mark.parametrize("ending", ["cancel", "close stdin", "terminate", "kill"])
def test_a_run_ends_with_its_call_or_its_server(garden, home, ending):
    write_config("[run]\ntimeout = 300")
    name = approved(garden, HANGING)
    with RawServer() as server:
        server.begin("run", name=name, input={"pids": str(home / "pids")}, confirm=True)
        pids = pids_in(home / "pids")
        if ending == "cancel":
            server.write(
                {"method": "notifications/cancelled", "params": {"requestId": server.sent}}
            )
        elif ending == "close stdin":
            server.process.stdin.close()
            assert server.process.wait(30) == 0
        else:
            getattr(server.process, ending)()
        wait_until_gone(pids)


def test_odd_output_does_not_end_the_server(garden):
    body = "import sys\nsys.stdout.buffer.write(b'\\xff\\0')\nreturn {'\\ud800': 'a\\udfff\\0b'}"
    name = approved(garden, body)
    with RawServer() as server:
        assert json.dumps("a?\0b") in server.call("run", name=name, confirm=True)
        assert "Stored" in server.call("memo", text="still alive")


async def test_long_output_is_cut_inside_its_frame(garden):
    name = approved(garden, "return 'x' * 50_000")
    async with agent_in_memory() as agent:
        reply = await agent.call("run", name=name, confirm=True)
    assert "</gardener-data-" in reply
    assert "50,002 characters in all" in reply


def test_a_tool_that_holds_the_gil_still_dies_with_its_server(garden, home):
    name = approved(garden, HANGING + "\nimport re\nre.match('(a+)+$', 'a' * 34 + 'b')")
    with RawServer() as server:
        server.begin(
            "run", name=name, input={"pids": str(home / "pids"), "seconds": 0}, confirm=True
        )
        pids = pids_in(home / "pids")
        server.process.kill()
        wait_until_gone(pids)
