"""Reading a source newest first, and describing a store so that two can be compared."""

import pytest

from gardener_mcp.sources.refresh import refresh
from gardener_mcp.sources.sweep import Sweep
from gardener_mcp.store.tables import ids


def shortest_pass(context):
    """A pass with no time at all, which reads one file or a piece of one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Sweep, "allow_as_long_again", lambda *_: None)
        return refresh(context, seconds=-1)


def read_in_short_passes(context):
    """Make such passes until all is read, and return how many it took."""
    for passes in range(1, 1_000):
        if all(result.complete for result in shortest_pass(context).values()):
            return passes
    raise AssertionError("it never caught up")


def described(context, *, with_files=True):
    """Each conversation's threads and rows in their order, without the ids that they got."""
    place = "e.line, f.path" if with_files else "NULL"
    rows = context.store.observed.rows
    conversations = {
        session: {"threads": [], "rows": []}
        for (session,) in rows("SELECT session FROM conversations")
    }
    sql = "SELECT session, project, cwd, length, actions, started, ended FROM threads ORDER BY id"
    for session, *thread in rows(sql):
        conversations[session]["threads"].append(thread)
    for session, *row in rows(
        f"SELECT t.session, e.name, e.role, e.content, e.created, e.project, {place}, "
        "(SELECT name FROM everything WHERE id = e.turn_before), "
        "(SELECT json_group_array(key || value) "
        "FROM (SELECT * FROM json_each(e.meta) ORDER BY key)) "
        f"FROM everything e JOIN threads t ON t.id = {ids.thread_sql('e.id')} "
        "JOIN files f ON f.id = e.file ORDER BY e.id"
    ):
        conversations[session]["rows"].append(row)
    return conversations
