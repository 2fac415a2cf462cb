"""`find`: the one way in."""

import re
from dataclasses import replace

from gardener_mcp import limits
from gardener_mcp.context import Context
from gardener_mcp.models import Hit, Hits
from gardener_mcp.policy.checks import check_number, check_text
from gardener_mcp.search.filters import select
from gardener_mcp.search.snippets import snippet
from gardener_mcp.store import matching, observed, written
from gardener_mcp.store.selection import newest, shadowed_names

_STOP = frozenset(
    ["a", "an", "the", "is", "are", "do", "did", "we", "how", "what", "of", "to", "in", "for"]
)


def find(
    context: Context,
    query: str | None = None,
    *,
    type: object = None,
    source: object = None,
    project: object = None,
    tags: object = None,
    since: object = None,
    until: object = None,
    limit: int = 10,
    offset: int = 0,
    faded: bool | None = None,
) -> Hits:
    text = check_text("" if query is None else query, "query", limits.QUERY_CHARS).strip()
    end = check_number(limit, "limit", 1, limits.HITS) + check_number(offset, "offset", 0)
    selection = select(
        context,
        types=type,
        source=source,
        project=project,
        tags=tags,
        since=since,
        until=until,
        faded=faded,
    )
    store = context.store
    shipped = replace(selection, hidden_names=shadowed_names(store.user, store.shipped))
    files = [(store.user, selection), (store.shipped, shipped)]
    if context.caller.sees_observed and "observed" in (selection.types or ["observed"]):
        files.append((store.observed, selection))
    words = re.findall(r"\w+", text.lower())
    match = " OR ".join(f'"{word}"' for word in [w for w in words if w not in _STOP] or words)
    found: list[tuple[bool, str, float, int, int]] = []
    for number, (database, rows) in enumerate(files):
        own = database is not store.shipped
        if not text:
            found += [(own, time, 0, id_, number) for time, id_ in newest(database, rows, end + 1)]
        elif match:
            best = matching.best(database, match, rows, end + 1)
            found += [(own, "", score, id_, number) for score, id_ in best]
    hits = []
    for _, _, score, id_, number in sorted(found, reverse=True)[offset:end]:
        database = files[number][0]
        entries = observed.by_ids(store, [id_]) if number == 2 else written.by_ids(database, [id_])
        hits += [Hit.of(entry, snippet(entry.content, text), score) for entry in entries.values()]
    return Hits(hits, more=len(found) > end)
