"""The hint for a user's prompt: where to look, and what the asking conversation knows already."""

from collections.abc import Collection
from typing import NamedTuple

from gardener_mcp.context import Context
from gardener_mcp.entries import pins
from gardener_mcp.hints import judging, topic
from gardener_mcp.hints.values import Hint
from gardener_mcp.models import CONVERSATION, MEMORY_TYPES, Entry
from gardener_mcp.search.match import candidates, scope
from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.parse import speakers
from gardener_mcp.search.rank import order, relevance, signals
from gardener_mcp.store.retrieval import thread_facts
from gardener_mcp.store.retrieval.conversations import Key, Stored
from gardener_mcp.store.retrieval.parts import Kind, Part
from gardener_mcp.store.retrieval.selection import Favoured, Selection
from gardener_mcp.store.tables import ids

_NOTE_TYPES = ("knowledge", *MEMORY_TYPES)


class _Search(NamedTuple):
    context: Context
    plan: Plan
    favoured: Favoured
    asking: Stored | None
    """The conversation that sent the prompt, if some of it is indexed."""

    def scored(self, rows: list[Candidate]) -> list[Candidate]:
        relevance.score_text(rows, self.plan, self.context.now())
        signals.apply(rows, self.plan, self.favoured)
        return rows

    def gathered(self, part: Part) -> list[Candidate]:
        return candidates.gather([part], self.plan, self.favoured).candidates


def hint_for_prompt(
    context: Context, prompt: str, already_told: Collection[str], transcript: str = ""
) -> Hint | None:
    """What is stored that surely answers a prompt, unless the conversation has been told of it.

    `transcript` is the path of the asking conversation's file, by which its forks are known.
    """
    query = topic.query_of(context, prompt)
    if query is None:
        return None
    store, session = context.store, context.caller.session
    files = [store.user, store.observed]
    with scope.snapshot(files):
        agents = speakers.mark_agents(query, scope.transcript_formats(context))
        plan = topic.plan_for(query, files)
        if not judging.may_be_answered(plan):
            return None
        key = thread_facts.key_of_session(store, session) if session else None
        favoured = signals.favoured_by(query, None, agents)
        search = _Search(context, plan, favoured, Stored(store, key) if key else None)
        if note := _sure_note(search):
            return _of_note(search, note, already_told)
        if found := _sure_conversation(search, prompt):
            return _of_conversation(search, *found, already_told, transcript)
    return None


def _sure_note(search: _Search) -> Candidate | None:
    """The note of this project, or global one from a trusted writer, that answers the query."""
    context, project = search.context, search.context.caller.project
    selection = Selection(
        types=_NOTE_TYPES,
        narrowed=True,
        project=project,
        faded=False,
        least_reach=pins.reach_needed(project),
    )
    notes = search.gathered(Part(Kind.WRITTEN, context.store.user, selection, context.stamp()))
    return judging.sure_note(order.in_order(search.scored(notes)), search.plan)


def _sure_conversation(search: _Search, prompt: str) -> tuple[Key, Candidate] | None:
    """The other conversation of this project that answers the query, and its best row."""
    context, plan, store = search.context, search.plan, search.context.store
    place = context.caller.project or context.caller.folder
    if place is None or _is_an_order_in_mid_work(search):
        return None
    rows = search.gathered(Part(Kind.CONVERSATIONS, store.observed, Selection(place=place)))
    keys = thread_facts.keys_of(store, {ids.thread_of(row.facts.id) for row in rows})
    key_of = {row: keys[ids.thread_of(row.facts.id)] for row in rows}
    own = {row for row in rows if key_of[row].session == context.caller.session}
    rows = search.scored([row for row in rows if not (row in own and _is_the_prompt(row, prompt))])

    best_by_session: dict[str, Candidate] = {}
    for row in sorted(rows, key=lambda row: (row.score, row.facts.updated), reverse=True):
        best_by_session.setdefault(key_of[row].session, row)
    if not best_by_session:
        return None
    # The asking conversation is a rival like any other: what it holds, the agent knows.
    best, *others = best_by_session.values()
    rivals = [row for row in others if row in own or not _is_the_same_error(row, best)]
    if best in own or not judging.leads(best, rivals):
        return None
    is_sure = judging.holds_the_answer(best, rows, plan, thread_facts.rows_in(store, place))
    return (key_of[best], best) if is_sure else None


def _is_an_order_in_mid_work(search: _Search) -> bool:
    """Whether the prompt asks nothing and follows a reply. It is then about the work at hand."""
    query, asking = search.plan.query, search.asking
    if query.is_question or query.is_paste or asking is None:
        return False
    return bool(asking.last(ids.TURNS, 1, by_user=False))


def _is_the_prompt(row: Candidate, prompt: str) -> bool:
    """Whether a row of the asking conversation is this prompt, or a title that was made of one."""
    is_copy = row.is_by_user and row.facts.opening.strip() in prompt
    return is_copy or row.facts.kind == CONVERSATION


def _is_the_same_error(row: Candidate, other: Candidate) -> bool:
    """An error that was met twice is no less sure for that."""
    return row.facts.kind == other.facts.kind == "error" and row.worth == other.worth


def _of_note(search: _Search, note: Candidate, already_told: Collection[str]) -> Hint | None:
    from gardener_mcp.hints import prompt_texts

    entry = _loaded(search, note)
    is_in_the_brief = entry.pinned
    if is_in_the_brief or entry.name in already_told or _is_own_writing(search.asking, entry):
        return None
    return prompt_texts.of_note(entry, search.plan)


def _is_own_writing(asking: Stored | None, note: Entry) -> bool:
    """Whether the asking conversation's client wrote a note since it began."""
    from gardener_mcp.conversations.lookup import transcript_author

    client = transcript_author(note.author)
    threads = asking.threads if asking else []
    return any(thread.author == client and thread.started <= note.updated for thread in threads)


def _of_conversation(
    search: _Search, key: Key, row: Candidate, already_told: Collection[str], transcript: str
) -> Hint | None:
    from gardener_mcp.hints import forks, prompt_texts

    entry = _loaded(search, row)
    if key.name in already_told or entry.name in already_told:
        return None
    path = entry.meta["source_ref"]["path"] or ""
    if not entry.device and forks.share_their_start(transcript, path):
        return None
    return prompt_texts.of_conversation(search.context, key, entry, search.plan)


def _loaded(search: _Search, row: Candidate) -> Entry:
    """A row's entry. Its content is not masked yet."""
    return scope.load(search.context, [scope.Found(row.part, row.facts.id)])[0]
