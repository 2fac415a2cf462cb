"""The tools that reach outside the store, and so depend on the owner: run and observe-source."""

from typing import Any

from gardener_mcp import describe
from gardener_mcp.base import limits
from gardener_mcp.base.framing import frame
from gardener_mcp.errors import GardenerError, InvalidInputError
from gardener_mcp.policy.checks import check_choice
from gardener_mcp.server import replies
from gardener_mcp.server.spec import Argument, Call, ToolSpec
from gardener_mcp.sources import refresh, registry

_ACTIONS = ("list", "add", "remove", "refresh")
_REFRESH_SECONDS = 8
_RUN_CHARS = limits.REPLY_CHARS - 1_000
_AROUND_REPORT_CHARS = replies.NOTICE_CHARS + 100  # The notices, and the line "Added ID."


def _run(call: Call, name: str, input: dict[str, Any] | None = None, confirm: bool = False) -> str:
    from gardener_mcp.run.gate import run

    result = run(call.context, name, input, confirm=confirm, cancelled=call.cancelled)
    value = None if result.result is None else describe.compact_json(result.result)
    text = replies.lines(result.error or value, result.output and f"printed:\n{result.output}")
    is_cut = len(text) > _RUN_CHARS
    reply = replies.lines(
        f"{result.name} {'ran' if result.ok else 'failed'} in {result.seconds:g} s.",
        text and frame(describe.without_middle(text, _RUN_CHARS)),
        f"Cut: {len(text):,} characters in all. Ask the tool for less." if is_cut else None,
        replies.notices(result.notices),
    )
    if not result.ok:
        raise GardenerError(reply)
    return reply


def _observe_source(
    call: Call,
    action: str,
    id: str | None = None,
    kind: str | None = None,
    options: dict[str, Any] | None = None,
) -> str:
    call.context.require_observed()  # Its replies name indexed files.
    action = check_choice(action, "action", _ACTIONS)
    if action == "list":
        sources = call.garden.observe_source_list().values()
        blocks = ["\n".join(describe.source_lines(source)) for source in sources]
        blocks += _devices(call)
        return _report(blocks) if blocks else "There are no sources. Add one with action add."
    if action == "refresh":
        return _refreshed(call, id or None)
    if not id:
        raise InvalidInputError(f"{action} needs the source's id, such as my-notes.")
    if action == "remove":
        removed = call.garden.observe_source_remove(id)
        return f"Removed the source {id}. {replies.notices(removed.notices)}"
    source = registry.add(call.context, id, kind, options)
    if source.waiting:
        return (
            f"Added {id}, but it reads outside read_roots, so nothing is indexed until the owner "
            f"approves it. Ask the user to run `gardener-mcp observe-source approve {id}`."
        )
    outcome = _refreshed(call, id)
    notices = replies.notices([*source.notices, *registry.emptiness_notices(call.context, id)])
    return replies.lines(f"Added {id}.", outcome, notices)


def _devices(call: Call) -> list[str]:
    """The other machines, which are sources of work too."""
    if not call.context.places.shares:
        return []
    from gardener_mcp.devices.status import device_lines, standing

    found = standing(call.context)
    rows = device_lines(found, call.context.now())
    return ["\n".join(["Devices:", *rows, *found.notices, *found.problems])]


def _refreshed(call: Call, source_id: str | None) -> str:
    """Refresh sources for a limited time. The background worker finishes the rest."""
    results = refresh.refresh(call.context, source_id, seconds=_REFRESH_SECONDS).values()
    blocks = ["\n".join(describe.refresh_lines(result)) for result in results]
    return _report(blocks) if blocks else "There are no sources to refresh."


def _report(blocks: list[str]) -> str:
    shown = replies.fitting(blocks, reserved=_AROUND_REPORT_CHARS)
    rest = "More are shown by `gardener-mcp observe-source list`." if shown != blocks else None
    return replies.lines(frame("\n".join(shown)), rest)


RUN = ToolSpec(
    name="run",
    description=(
        "Run a stored tool (find with type tool; get shows its input) on the user's machine. "
        "Needs the owner's approval of its exact code, and confirm."
    ),
    arguments={
        "name": Argument("string"),
        "input": Argument("object"),
        "confirm": Argument("boolean", "True only if the user wants this run"),
    },
    required=("name",),
    handler=_run,
    scope="run",
    removes=True,
)

OBSERVE_SOURCE = ToolSpec(
    name="observe-source",
    description=(
        "Manage the folders, tables and agent transcripts that find indexes, read-only. "
        "They refresh by themselves. To add an agent's history, give only its id: claude-code, "
        "codex, gemini-cli, cursor... Paths outside the allowed folders wait for the owner."
    ),
    arguments={
        "action": Argument("string", choices=_ACTIONS),
        "id": Argument("string"),
        "kind": Argument(
            "string",
            choices=("markdown_dir", "remember_files", "sqlite_table", "agent_transcripts"),
        ),
        "options": Argument(
            "object", 'E.g. {"path":"~/notes","patterns":"**/*.md"}; get gardener-sources for all'
        ),
    },
    required=("action",),
    handler=_observe_source,
    scope="sources",
    removes=True,
)
