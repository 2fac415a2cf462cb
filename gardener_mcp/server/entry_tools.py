"""The tools find, get, put and forget."""

from typing import Any

from gardener_mcp.conversations import whole
from gardener_mcp.describe import count
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import KINDS, TYPES, WRITTEN_TYPES
from gardener_mcp.policy.checks import check_number
from gardener_mcp.projects import label
from gardener_mcp.server import replies
from gardener_mcp.server.spec import Argument, Call, ToolSpec
from gardener_mcp.sources.notices import with_source_notice
from gardener_mcp.views import hits as hit_views

TAGS = Argument("array")
NEW_TAGS = Argument("array", takes_empty=True)
PROJECT = Argument("string", 'Repository path or "global"; default: current')
PROJECT_FILTER = Argument("string", "Only this repository and global")


def _find(call: Call, query: str | None = None, offset: int = 0, **arguments: Any) -> str:
    hits = call.garden.find(query, offset=offset, **arguments)
    is_filtered = any(value for name, value in arguments.items() if name != "limit")
    denial = hit_views.denial(hits, is_filtered=is_filtered, offset=offset)
    notices = replies.notices(hit_views.notices(hits))
    if not hits:
        return replies.lines(denial, notices)
    blocks = hit_views.blocks(call.context, hit_views.offered(hits))
    framed, shown = replies.hits(blocks, reserved=len(denial) + len(notices))
    closing = "" if denial else f"{count(shown, 'hit')}. "
    closing += "Read one whole with get."
    if hits.more or shown < len(hits):
        closing += f" More with offset={offset + shown}."
    return replies.lines(denial, framed, closing, notices)


def _get(
    call: Call, name: str, offset: int = 0, revision: int | None = None, context: int = 2
) -> str:
    check_number(offset, "offset", 0)
    entry = with_source_notice(call.context, whole.require(call.context, name, revision))
    current = call.garden.get(name) if revision else entry
    is_current = current is not None and current.revision == entry.revision
    page = replies.entry_page(call.context, entry, offset, context, is_current=is_current)
    if is_current:
        return page
    now = f"The current revision is {current.revision}" if current else "The entry is in the trash"
    return f"{page}\n{now}. To go back to this text, put it again."


def _put(call: Call, **arguments: Any) -> str:
    entry = call.garden.put(**arguments)
    if entry.type != "tool":
        return replies.written(entry)
    from gardener_mcp.run.approvals import Approval, approval_of, code_of

    try:
        code_of(entry)
    except InvalidInputError as error:
        return replies.written(entry.noting(str(error)))
    if approval_of(call.context, entry) is not Approval.APPROVED:
        entry = entry.noting("It can run once the owner approves it with `gardener-mcp allow`.")
    return replies.written(entry)


def _forget(call: Call, name: str, undo: bool = False) -> str:
    entry = call.garden.forget(name, undo)
    if undo:
        return f"Restored {entry.name}."
    moved = f"Moved {entry.name} ({label(entry.project)}) to the trash; undo=true brings it back."
    return replies.lines(moved, replies.notices(entry.notices))


FIND = ToolSpec(
    name="find",
    description=(
        "Search the user's notes, memories, tasks, files, tools and past conversations with any "
        "AI agent. Use it before asking the user to repeat something, or when earlier work may "
        'matter. Takes a question or keywords, "phrase", -word, prefix*. '
        "No query lists newest first."
    ),
    arguments={
        "query": Argument("string"),
        "type": Argument("string", "observed = conversations and indexed notes", TYPES),
        "kind": Argument("string", "Part of conversations", KINDS),
        "conversation": Argument("string", "Only in this one"),
        "source": Argument("string", "E.g. codex"),
        "project": PROJECT_FILTER,
        "tags": TAGS,
        "since": Argument("string", "ISO date or time, today, yesterday, 7d"),
        "until": Argument("string"),
        "limit": Argument("integer", "Default 10, up to 100"),
        "offset": Argument("integer"),
    },
    handler=_find,
    scope="read",
)

GET = ToolSpec(
    name="get",
    description=(
        "Read an entry or conversation by name. A turn or action comes with the turns around "
        "it, a task with its notes and hand-over."
    ),
    arguments={
        "name": Argument("string"),
        "offset": Argument("integer", "Character to continue from"),
        "revision": Argument("integer", "An earlier revision"),
        "context": Argument("integer", "Turns on each side, default 2", takes_empty=True),
    },
    required=("name",),
    handler=_get,
    scope="read",
)

PUT = ToolSpec(
    name="put",
    description=(
        "Create or update a named entry: reference text, a how-to or a tool. Changes only the "
        "fields given; keeps the old revision. For a quick fact, use memo."
    ),
    arguments={
        "name": Argument("string", "E.g. deploy-steps"),
        "content": Argument("string", "Markdown", takes_empty=True),
        "type": Argument("string", "Default knowledge", WRITTEN_TYPES),
        "tags": NEW_TAGS,
        "meta": Argument("object", "Merged by key; null deletes one"),
        "pinned": Argument("boolean", "Show in every brief", takes_empty=True),
        "project": PROJECT,
        "append": Argument("boolean", "Add content at the end"),
        "if_revision": Argument("integer", "Refuse if it has changed since"),
    },
    required=("name",),
    handler=_put,
    scope="write",
)

FORGET = ToolSpec(
    name="forget",
    description="Move an entry to the trash; undo brings it back.",
    arguments={"name": Argument("string"), "undo": Argument("boolean")},
    required=("name",),
    handler=_forget,
    scope="write",
    removes=True,
    is_idempotent=True,
)
