"""The facade that Python programs, the CLI and the MCP server all call. It only delegates.

A method imports its feature when it is called, so that a command loads only what it uses.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, Self

from gardener_mcp import projects
from gardener_mcp.base.paths import PathLike
from gardener_mcp.context import Caller, Context, make_context
from gardener_mcp.conversations import searching, whole
from gardener_mcp.core.devices import DeviceMethods
from gardener_mcp.core.files import FileMethods
from gardener_mcp.entries import reading
from gardener_mcp.files import kept
from gardener_mcp.models import Entry, Hits
from gardener_mcp.policy.checks import Names, check_choice, check_flag
from gardener_mcp.search.parse.filters import Filters
from gardener_mcp.sources import notices
from gardener_mcp.sources.search_notice import with_notice

if TYPE_CHECKING:
    from gardener_mcp.conversations.values import Conversations, Handover
    from gardener_mcp.results import (
        Consolidation,
        ForgottenEntry,
        GivenHint,
        RunResult,
        Status,
    )


class Gardener(FileMethods, DeviceMethods):
    """The store, as its owner. Safe to share between threads; close it, or use `with`.

    Writes are global unless `project` is given. Every failure is a `GardenerError`.
    """

    def __init__(self, home: PathLike | None = None, data_dir: PathLike | None = None) -> None:
        self._context = make_context(Caller(author="python", is_owner=True), home, data_dir)
        self._context.open()

    @classmethod
    def _over(cls, context: Context) -> Self:
        """A facade for another door, which knows its caller and opens the store on first use."""
        garden = cls.__new__(cls)
        garden._context = context
        return garden

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Update the kept files whose entries were changed here, and close the store."""
        try:
            kept.follow_writes(self._context)
        finally:
            self._context.close()

    def find(
        self,
        query: str | None = None,
        type: Names | None = None,
        limit: int = 10,
        with_snippets: bool = True,
        source: Names | None = None,
        *,
        project: PathLike | None = None,
        tags: Names | None = None,
        since: str | None = None,
        until: str | None = None,
        offset: int = 0,
        kind: Names | None = None,
        conversation: str | None = None,
    ) -> Hits:
        """Search everything; with no query, list newest first. Hits always have snippets."""
        filters: dict[str, Any] = {"type": type, "source": source, "project": project}
        filters |= {"tags": tags, "since": since, "until": until, "conversation": conversation}
        context = self._context.holding_sources()
        hits = searching.find_of_kind(context, query, kind, limit, offset, filters)
        return with_notice(context, hits, Filters(kind=kind, **filters), offset)

    def get(self, name: str, revision: int | None = None) -> Entry | None:
        """The entry, or one of its revisions; None for an unknown name."""
        entry = whole.get(self._context, name, revision)
        if entry and entry.conflict:
            return entry.noting(entry.conflict)
        return entry and notices.with_source_notice(self._context, entry)

    def put(
        self,
        name: str,
        content: str | None = None,
        type: str | None = None,
        tags: Names | None = None,
        meta: Mapping[str, Any] | None = None,
        pinned: bool | None = None,
        target: str = "auto",
        *,
        project: PathLike | None = None,
        append: bool = False,
        if_revision: int | None = None,
    ) -> Entry:
        """Create an entry, or change the fields given. `meta` merges; None deletes a key."""
        from gardener_mcp.entries import writing

        check_choice(target, "target", ("auto", "user"))  # The prototype's; both mean user.db.
        options: dict[str, Any] = {"project": project, "append": append, "if_revision": if_revision}
        return writing.put(self._context, name, content, type, tags, meta, pinned, **options)

    def forget(self, name: str, undo: bool = False) -> Entry:
        """Move an entry to the trash, or with `undo` bring it back."""
        from gardener_mcp.entries import trash

        return (trash.restore if check_flag(undo, "undo") else trash.forget)(self._context, name)

    def trash(self, limit: int | None = None) -> list[ForgottenEntry]:
        """What was forgotten, latest first. `forget` with `undo` brings an entry back."""
        from gardener_mcp.entries import trash

        return trash.listing(self._context, limit)

    def history(self, name: str) -> list[Entry]:
        """Every revision, newest first."""
        return reading.history(self._context, name)

    def revert(self, name: str, revision: int) -> Entry:
        """Make an earlier revision current again, as a new revision."""
        from gardener_mcp.entries import writing

        return writing.revert(self._context, name, revision)

    def memo(
        self,
        text: str,
        tags: Names | None = None,
        *,
        kind: str = "memo",
        title: str | None = None,
        severity: str | None = None,
        pinned: bool | None = None,
        project: PathLike | None = None,
        replaces: Names | None = None,
    ) -> Entry:
        """Remember something under a generated name. An exact repeat is not stored twice."""
        from gardener_mcp import memory

        options: dict[str, Any] = {"title": title, "severity": severity, "tags": tags}
        options |= {"pinned": pinned, "project": project, "replaces": replaces}
        return memory.remember(self._context, text, kind, **options)

    def lesson(
        self,
        title: str,
        content: str = "",
        severity: str | None = None,
        tags: Names | None = None,
        **options: Any,
    ) -> Entry:
        """A memo of kind lesson, by default of medium severity. Takes `memo`'s options."""
        return self.memo(content, tags, kind="lesson", title=title, severity=severity, **options)

    def session_end(self, summary: str, **options: Any) -> Entry:
        """A session report; at most once a day it also consolidates. Takes `memo`'s options."""
        return self.memo(summary, kind="session", **options)

    def recall(self, query: str, limit: int = 5, *, project: PathLike | None = None) -> Hits:
        """Search memos, lessons and session reports, and strengthen those returned."""
        from gardener_mcp import memory

        context = self._context.holding_sources()
        hits = memory.recall(context, query, limit, project=project)
        return hits.noting(*notices.on_everything(context, is_empty=not hits or hits.is_absent))

    def consolidate(self) -> Consolidation:
        """Let unpinned memories lose weight. Nothing is deleted."""
        from gardener_mcp import memory

        return memory.consolidate(self._context)

    def brief(self, project: PathLike | None = None) -> str:
        """Tasks, memories and the latest conversation of a project, in 2,000 characters."""
        from gardener_mcp.views import brief

        return brief.brief(self._context, project)

    def hints(self, limit: int = 20) -> list[GivenHint]:
        """What the hooks told agents that had not asked, the latest first."""
        from gardener_mcp.hints.history import given_hints

        return given_hints(self._context, limit)

    def handover(
        self,
        conversation: str | None = None,
        *,
        query: str | None = None,
        client: str | None = None,
        task: str | None = None,
        project: PathLike | None = None,
    ) -> Handover:
        """Where a conversation's work stands; by default, that of this folder's unfinished work."""
        from gardener_mcp.views.carrying_on import handover

        context = self._context
        if context.caller.is_owner and context.caller.folder is None:
            context = projects.settled(context.acting_as(projects.working_in(context.caller)))
        return handover(
            context, conversation, query=query, client=client, task=task, project=project
        )

    def conversations(
        self,
        *,
        project: PathLike | None = None,
        client: str | None = None,
        since: str | None = None,
        until: str | None = None,
        limit: int = 20,
        offset: int = 0,
    ) -> Conversations:
        """The conversations of all agents that ended last."""
        from gardener_mcp.views.carrying_on import conversations

        options: dict[str, Any] = {"project": project, "client": client}
        options |= {"since": since, "until": until, "limit": limit, "offset": offset}
        return conversations(self._context, **options)

    def task(
        self,
        name: str,
        content: str | None = None,
        priority: str | None = None,
        due: str | date | None = None,
        tags: Names | None = None,
        *,
        status: str | None = None,
        blocked_by: Names | None = None,
        note: str | None = None,
        take_over: bool = False,
        project: PathLike | None = None,
    ) -> Entry:
        """Create a task, or change the fields given. An empty string clears a field."""
        from gardener_mcp import tasks

        options: dict[str, Any] = {"status": status, "blocked_by": blocked_by, "note": note}
        options |= {"take_over": take_over, "project": project}
        return tasks.save(self._context, name, content, priority, due, tags, **options)

    def tasks(
        self,
        status: Names | None = None,
        *,
        project: PathLike | None = None,
        priority: str | None = None,
        tags: Names | None = None,
    ) -> list[Entry]:
        """Tasks by priority and due date, finished ones last."""
        from gardener_mcp import tasks

        return tasks.listing(self._context, status, project=project, priority=priority, tags=tags)

    def task_status(self, name: str, status: str, *, note: str | None = None) -> Entry:
        """Change the status of an existing task."""
        from gardener_mcp import tasks

        return tasks.set_status(self._context, name, status, note)

    def task_done(self, name: str, *, note: str | None = None) -> Entry:
        """Finish an existing task."""
        return self.task_status(name, "done", note=note)

    def run(
        self, name: str, input: Mapping[str, Any] | None = None, confirm: bool = False
    ) -> RunResult:
        """Run an approved tool. A refusal raises; a tool that fails gives `ok` false."""
        from gardener_mcp.run.gate import run

        return run(self._context, name, input, confirm=confirm)

    def allow(self, name: str, digest: str | None = None) -> Entry:
        """Approve a tool as it is now; with `digest` ("sha256:..."), only if it has that hash."""
        from gardener_mcp.run.approvals import allow

        return allow(self._context, name, digest)

    def deny(self, name: str) -> bool:
        """Withdraw a tool's approval; False if it had none."""
        from gardener_mcp.run.approvals import deny

        return deny(self._context, name)

    def status(self) -> Status:
        """Where the store is, what it holds and what needs attention."""
        from gardener_mcp.devices.status import status

        return status(self._context)


def garden_over(context: Context) -> Gardener:
    """The facade for a door's own caller."""
    return Gardener._over(context)
