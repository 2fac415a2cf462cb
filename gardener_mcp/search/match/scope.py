"""Where a search looks: the parts of the store that its caller and its filters allow."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gardener_mcp import projects
from gardener_mcp.context import Context
from gardener_mcp.entries.reading import require_conversation
from gardener_mcp.models import GARDEN_SOURCE, TYPES, Entry
from gardener_mcp.policy.checks import check_text
from gardener_mcp.search.parse.filters import Filters, is_given, select
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.retrieval.parts import Kind, Part, shadowed_names
from gardener_mcp.store.retrieval.selection import Selection
from gardener_mcp.store.tables import observed, written

_SHIPPED_TYPES = frozenset({"knowledge", "tool"})


@dataclass(frozen=True)
class Found:
    """A hit whose entry is not loaded yet."""

    part: Part
    id: int
    score: float = 0.0


def selection_of(context: Context, filters: Filters) -> Selection:
    """Check a caller's filters against its scopes, and against the store's sources and projects."""
    if filters.ask_for_observed():
        context.require_observed()
    known_sources: set[str] = set()
    if is_given(filters.source):
        known_sources = {*context.sources(), GARDEN_SOURCE}
    project = projects.resolve(context, filters.project) if is_given(filters.project) else None
    selection = select(filters, known_sources, project, context.now())
    if not is_given(filters.conversation):
        return selection
    stored = require_conversation(context, check_text(filters.conversation, "conversation"))
    return selection._replace(threads=tuple(thread.id for thread in stored.threads))


def transcript_formats(context: Context) -> dict[str, object]:
    """The format of each transcript source that the caller may see, by the source's id."""
    if not context.caller.sees_observed:
        return {}
    return {
        source.id: source.options.get("format")
        for source in context.sources().values()
        if source.kind == "agent_transcripts"
    }


def file_choices(context: Context, selection: Selection) -> Iterator[list[Database]]:
    """All files that may hold a hit; then fewer, to try when one of them cannot be read."""
    store = context.store
    types = set(selection.types or TYPES)
    files = []
    # Only observed entries have a source, and only written ones fade.
    is_only_observed = selection.sources or selection.kinds or selection.threads
    if not is_only_observed and types != {"observed"}:
        files.append(store.user)
        if not selection.faded and types & _SHIPPED_TYPES:
            files.append(store.shipped)
    if context.caller.sees_observed and not selection.faded and "observed" in types:
        files.append(store.observed)
    yield files
    if store.user in files:
        for broken in ({store.observed}, {store.shipped}, {store.observed, store.shipped}):
            if broken.issubset(files):
                yield [file for file in files if file not in broken]


@contextlib.contextmanager
def snapshot(files: Sequence[Database]) -> Iterator[None]:
    """Hold one transaction on each file for a whole search, so that its steps agree."""
    with contextlib.ExitStack() as stack:
        for file in files:
            stack.enter_context(file.read())
        yield


def parts_of(context: Context, files: Sequence[Database], selection: Selection) -> list[Part]:
    """The parts of these files, without those that are plainly empty."""
    store = context.store
    parts = []
    if store.user in files:
        parts.append(Part(Kind.WRITTEN, store.user, selection, context.stamp()))
    if store.observed in files:
        if not selection.kinds and not selection.threads:
            parts.append(Part(Kind.OBSERVED_NOTES, store.observed, selection))
        parts.append(Part(Kind.CONVERSATIONS, store.observed, selection))
    if store.shipped in files:
        visible = selection._replace(hidden_names=shadowed_names(store.user, store.shipped))
        parts.append(Part(Kind.SHIPPED, store.shipped, visible))
    return [part for part in parts if part.may_have_rows()]


def load(context: Context, page: Sequence[Found]) -> list[Entry]:
    """The whole entry of each hit. Its content is not masked yet, since that may take long."""
    entries = {}
    for file in {found.part.database for found in page}:
        ids = [found.id for found in page if found.part.database is file]
        if file is context.store.observed:
            entries[file] = observed.by_ids(context.store, ids, raw_content=True)
        else:
            entries[file] = written.by_ids(file, ids, raw_content=True)
    return [entries[found.part.database][found.id] for found in page]
