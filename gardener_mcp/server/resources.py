"""The brief and entries as MCP resources, with name completion, and the two prompts."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.shared.exceptions import MCPError
from mcp.types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    Completion,
    CompletionArgument,
    ResourceTemplateReference,
)

from gardener_mcp.entries import reading
from gardener_mcp.errors import GardenerError, StoreError
from gardener_mcp.server import guidance
from gardener_mcp.server.entry_tools import GET
from gardener_mcp.server.memory_tools import RECALL
from gardener_mcp.server.replies import sendable
from gardener_mcp.server.spec import Call, ToolSpec

Perform = Callable[[Callable[[Call], Any]], Awaitable[Any]]
_ENTRY = "gardener://entry/{+name}"
_MOST_COMPLETIONS = 100


def add_resources_and_prompts(server: MCPServer[None], perform: Perform) -> None:
    async def ask(work: Callable[[Call], Any]) -> Any:
        try:
            return await perform(work)
        except GardenerError as error:
            code = INTERNAL_ERROR if isinstance(error, StoreError) else INVALID_PARAMS
            raise MCPError(code=code, message=sendable(str(error))) from error

    async def reply_of(tool: ToolSpec, **arguments: str) -> str:
        return sendable(await ask(lambda call: tool.call(call, arguments)))

    @server.resource("gardener://brief", mime_type="text/plain")
    async def brief() -> str:
        """This project's open tasks, lessons and latest conversation."""
        return await reply_of(RECALL)

    @server.resource(_ENTRY, mime_type="text/plain")
    async def entry(name: str) -> str:
        """A note, memo, task, tool, document or conversation turn, by its name."""
        return await reply_of(GET, name=name)

    @server.prompt(name="catch-up")
    async def catch_up() -> str:
        """See where work on this project stands, whichever agent did it."""
        return f"{guidance.CATCH_UP}\n\n{await reply_of(RECALL)}"

    @server.prompt(name="wrap-up")
    async def wrap_up() -> str:
        """Store this session's tasks, decisions and lessons, so that any agent can continue."""
        return guidance.WRAP_UP

    @server.completion()  # type: ignore[no-untyped-call, untyped-decorator]
    async def complete(ref: object, argument: CompletionArgument, _: object) -> Completion | None:
        if not isinstance(ref, ResourceTemplateReference) or ref.uri != _ENTRY:
            return None
        prefix, most = argument.value, _MOST_COMPLETIONS
        names = await ask(lambda call: reading.names_starting(call.context, prefix, most + 1))
        return Completion(values=list(map(sendable, names[:most])), has_more=len(names) > most)
