"""The tool handover."""

from typing import Any

from gardener_mcp.background.catching_up import catch_up
from gardener_mcp.errors import NotFoundError
from gardener_mcp.server import replies
from gardener_mcp.server.spec import Argument, Call, ToolSpec


def _handover(call: Call, **arguments: Any) -> str:
    # After /clear, the old conversation would pass for the caller's until the new one is indexed.
    call = Call(catch_up(call.context), call.cancelled)
    try:
        state = call.garden.handover(**arguments)
    except NotFoundError as error:
        if arguments.get("conversation") or arguments.get("task"):
            raise
        return str(error)  # That there is no earlier work is an answer, not a failure.
    return replies.lines(state.text, replies.notices(state.notices))


HANDOVER = ToolSpec(
    name="handover",
    description=(
        "Carry on work that any agent left: its goal, the user's corrections, plan, changed "
        "files, what fails and last words. Call it when asked to continue. No argument takes "
        "this folder's unfinished work."
    ),
    arguments={
        "conversation": Argument("string", "Its name, a turn's, or a session id"),
        "query": Argument("string", "What it was about"),
        "client": Argument("string", "e.g. codex"),
        "task": Argument("string", "A task that it claimed"),
        "project": Argument("string"),
    },
    handler=_handover,
    scope="read",
)
