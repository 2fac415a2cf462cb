"""Questions about the user's own entries that the index answers without a ranked search."""

from collections.abc import Collection, Iterator

from gardener_mcp.context import Context
from gardener_mcp.models import Entry
from gardener_mcp.search.match import scope
from gardener_mcp.search.parse.filters import Filters
from gardener_mcp.search.parse.query import parse
from gardener_mcp.search.parse.spellings import Use
from gardener_mcp.store.index import tokenizing
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.parts import Kind, Part
from gardener_mcp.store.retrieval.patterns import Demand, Pattern
from gardener_mcp.store.retrieval.selection import Favoured
from gardener_mcp.store.tables import written


def are_words_stored(context: Context, text: str, filters: Filters, least_share: float = 0) -> bool:
    """Whether the selected entries hold one of a query's words, and at least this share of them.

    Shipped entries do not count.
    """
    query = parse(text, context.now())
    required = [[form.pattern for form in term.forms] for term in query.terms if term.required]
    demands = [
        Demand([patterns, *required], query.negated_patterns())
        for term in query.terms
        if not (term.vague or term.hint)
        and (patterns := [form.pattern for form in term.forms if form.use is Use.FULL])
    ]
    selection = scope.selection_of(context, filters)
    all_files = next(scope.file_choices(context, selection))
    files = [file for file in all_files if file is not context.store.shipped]
    with scope.snapshot(files):
        parts = scope.parts_of(context, files, selection)
        stored = 0
        for demand in demands:
            stored += any(matching.matching_ids(part, demand, most=1) for part in parts)
            if stored and stored >= least_share * len(demands):
                return True
    return False


def sharing_words(
    context: Context, words: Collection[str], least_share: float, filters: Filters, most: int
) -> list[Entry]:
    """The written entries that best match the words of a stored one, which may be among them.

    An entry with `least_share` of their letters must hold one of the rarer words, so the common
    ones, which are slow to score, are not looked for.
    """
    user = context.store.user
    part = Part(Kind.WRITTEN, user, scope.selection_of(context, filters))
    patterns = {word: Pattern(tuple(tokenizing.split(tokenizing.prepared(word)))) for word in words}
    with user.read():
        rows = dict(zip(words, matching.counts(user, list(patterns.values())), strict=True))
        rarest = _leading(sorted(words, key=rows.__getitem__), least_share)
        needed = [patterns[word] for word in rarest if rows[word] > 1]
        if not needed:
            return []
        best = matching.best(part, Demand([needed]), Favoured(), most)
        ids = [row_id for row_id, _, _ in best]
        entries = written.by_ids(user, ids)
    return [entries[row_id] for row_id in ids]


def _leading(words: list[str], share: float) -> Iterator[str]:
    """The first words, until those that are left have less than this share of all letters."""
    left = total = sum(map(len, words))
    for word in words:
        if left < share * total:
            return
        yield word
        left -= len(word)
