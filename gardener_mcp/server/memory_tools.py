"""The tools memo, recall and task."""

from typing import Any

from gardener_mcp import memory, tasks
from gardener_mcp.base.framing import frame
from gardener_mcp.describe import clip, count, titled
from gardener_mcp.entries import fading
from gardener_mcp.entries.task_rules import PRIORITIES, STATUSES, UNFINISHED
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import Entry
from gardener_mcp.projects import label
from gardener_mcp.server import replies
from gardener_mcp.server.entry_tools import NEW_TAGS, PROJECT, PROJECT_FILTER, TAGS
from gardener_mcp.server.spec import Argument, Call, ToolSpec
from gardener_mcp.views import hits as hit_views

_MOST_TASKS = 200
_TASK_FILTERS = ("status", "priority", "tags", "project")


def _memo(call: Call, **arguments: Any) -> str:
    entry = call.garden.memo(**arguments)
    may_read = "read" in call.context.caller.scopes
    close = memory.close_entries(call.context, entry) if may_read else []
    if not close:
        return replies.written(entry)
    return replies.lines(
        replies.written(entry),
        "Close entries exist. If one is now outdated, repeat this memo with replaces=its name.",
        replies.hits([hit_views.entry_block(item, clip(titled(item), 200)) for item in close])[0],
    )


def _recall(call: Call, query: str = "", limit: int = 5, project: str | None = None) -> str:
    if isinstance(query, str) and not query.strip():
        return call.garden.brief(project)
    hits = call.garden.recall(query, limit, project=project)
    pointer = None
    if memory.is_stored_elsewhere(call.context, query, project):
        pointer = "find has more on this, in notes, tasks or past conversations."
    notices = replies.notices(hit_views.notices(hits))
    denial = hit_views.memory_denial(hits)
    if not hits:
        return replies.lines(denial, pointer or "Try other words.", notices)
    blocks = list(map(hit_views.memory_block, hit_views.offered(hits)))
    framed, shown = replies.hits(blocks, reserved=len(denial) + len(notices))
    has_more = not denial and (hits.more or shown < len(hits))
    more = "More memories match: use find, type memory." if has_more else None
    return replies.lines(denial, framed, more, pointer, notices)


def _task(call: Call, name: str = "", **fields: Any) -> str:
    if name == "":
        return _task_list(call, fields)
    entry = call.garden.task(name, **fields)
    return replies.lines(replies.written(entry), f"Task: {tasks.summary(call.context, entry)}.")


def _task_list(call: Call, fields: dict[str, Any]) -> str:
    filters = {key: value for key, value in fields.items() if value}
    if stray := [key for key in filters if key not in _TASK_FILTERS]:
        raise InvalidInputError(
            f"{stray[0]} needs a task name. Give a short one, such as fix-login-timeout."
        )
    found = call.garden.tasks(**{"status": UNFINISHED, **filters})
    if not found:
        which = "No task matches" if filters else "There are no unfinished tasks"
        return f"{which}. Give a name and content to create one."
    blocks = replies.fitting([_task_block(call, task) for task in found[:_MOST_TASKS]])
    closing = f"{count(len(found), 'task')}, by priority and due date."
    if len(blocks) < len(found):
        closing += (
            f" {len(blocks)} shown: narrow by status, priority, tags or project, or use find."
        )
    return replies.lines(frame("\n".join(blocks)), closing)


def _task_block(call: Call, task: Entry) -> str:
    facts = [tasks.summary(call.context, task), f"by {task.author}", task.updated[:10]]
    heading = " | ".join([task.name, *facts, label(task.project)])
    return replies.lines(heading, task.content and f"  {clip(task.content, 160)}")


MEMO = ToolSpec(
    name="memo",
    description=(
        "Remember for later sessions and other agents: a decision, preference or fact (memo), "
        "what a mistake taught (lesson), or, when you stop, what was done and is next (session). "
        "It must stand alone."
    ),
    arguments={
        "text": Argument("string"),
        "kind": Argument("string", "Default memo", tuple(memory.KINDS)),
        "title": Argument("string"),
        "severity": Argument("string", "Of a lesson", tuple(fading.SEVERITIES)),
        "tags": TAGS,
        "pinned": Argument("boolean", "Never fades; in every brief"),
        "project": PROJECT,
        "replaces": Argument("string", "Name of the outdated memo"),
    },
    required=("text",),
    handler=_memo,
    scope="write",
)

RECALL = ToolSpec(
    name="recall",
    description=(
        "Call with no query when you start, for this project's brief: open tasks, lessons and "
        "where the last agent stopped. A query searches memos, lessons and session reports."
    ),
    arguments={
        "query": Argument("string"),
        "limit": Argument("integer", "Default 5"),
        "project": PROJECT_FILTER,
    },
    handler=_recall,
    scope="read",
)

TASK = ToolSpec(
    name="task",
    description=(
        "Tasks shared by all agents. No name lists unfinished ones (status, priority, tags and "
        "project filter). A name creates or updates one. Claim it with status doing before you "
        "start; leave a note when you stop."
    ),
    arguments={
        "name": Argument("string"),
        "content": Argument("string", "What to do", takes_empty=True),
        "status": Argument("string", choices=STATUSES),
        "priority": Argument("string", choices=PRIORITIES),
        "due": Argument("string", 'ISO date; "" clears', takes_empty=True),
        "blocked_by": Argument("array", "Task names", takes_empty=True),
        "note": Argument("string", "Added to its log"),
        "take_over": Argument("boolean", "Claim it from another agent"),
        "tags": NEW_TAGS,
        "project": PROJECT,
    },
    handler=_task,
    scope="write",
    only_reads=lambda arguments: not arguments.get("name"),
)
