"""A page of hits as text, for MCP and the command line alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gardener_mcp import describe
from gardener_mcp.base import commands
from gardener_mcp.base.paths import is_same_path
from gardener_mcp.context import Context
from gardener_mcp.conversations import excerpts, lookup
from gardener_mcp.conversations.extracting import outcome_of
from gardener_mcp.conversations.remedies import Remedy, remedy_for
from gardener_mcp.conversations.tops import Tops
from gardener_mcp.conversations.values import ChangedFile
from gardener_mcp.describe import clip, minute
from gardener_mcp.models import CONVERSATION, USER_ROLES, Entry, Hit, Hits
from gardener_mcp.policy.secrets import mask_part
from gardener_mcp.projects import label
from gardener_mcp.search.page import missing_notice
from gardener_mcp.store.retrieval import digests
from gardener_mcp.store.retrieval.conversations import Key, Stored

NEAREST = 3
"""How many hits are offered for a topic that is not stored."""
_FAILURES_FOLLOWED, _COMMANDS_OF_A_TURN = 3, 3
_BEST_HITS = 3
"""Those of which a turn is shown with the user's words beside it."""
_LEADING_HITS = 5
"""Those of which a brief turn is shown with the command that it announces."""
_LONGEST_ANNOUNCEMENT = 300
_FILES_NAMED, _COMMANDS_NAMED = 4, 2
# Lengths in characters.
_TITLE, _PROJECT, _FILES, _COMMAND, _PROSE = 60, 200, 120, 140, 200
_WHOLE_MEMORY, _READ = 900, 2_000


class Block(NamedTuple):
    """The lines of one hit. Stored text starts no line, so it cannot pass for a heading."""

    heading: str
    """All hits of a conversation have the same."""
    lines: list[str]


def blocks(context: Context, hits: Sequence[Hit]) -> list[Block]:
    """A block for each hit, best first."""
    if not any(map(describe.is_in_conversation, hits)):
        return [entry_block(hit, hit.snippet) for hit in hits]
    with context.store.observed.read():
        return list(map(_Writer(context, hits).block, hits))


def entry_block(entry: Entry, text: str) -> Block:
    """The block of a hit that stands by itself."""
    return Block(f"{entry.name} | {describe.origin(entry)}", [f"  {text}"] if text else [])


def memory_block(hit: Hit) -> Block:
    """A memory is shown whole, unless it is long."""
    if hit.is_masked_late:
        return entry_block(hit, f"{hit.snippet} [get has all of this long text]")
    text = describe.titled(hit)
    if len(text) <= _WHOLE_MEMORY:
        return entry_block(hit, clip(text, _WHOLE_MEMORY))
    return entry_block(hit, f"{hit.snippet} [get has all {len(hit.content):,} characters]")


def grouped(page: Sequence[Block]) -> list[Block]:
    """Each heading once, where its best hit stands, with the lines of all its hits."""
    groups: dict[str, list[str]] = {}
    for heading, lines in page:
        groups.setdefault(heading, []).extend(lines)
    return [Block(*group) for group in groups.items()]


def offered(hits: Hits) -> Sequence[Hit]:
    """The hits that are worth showing."""
    return hits[:NEAREST] if hits.is_absent else hits


def denial(hits: Hits, *, is_filtered: bool, offset: int = 0) -> str:
    """The opening of a reply that does not have what was asked for; otherwise nothing."""
    if offset and not hits:
        return "No hits. That was the last page."
    topic = " on this topic" if hits else ""
    if is_filtered:
        advice = "Try other or fewer words, or drop a filter."
        return _denial(hits, f"No hits{topic} with these filters.", advice)
    return _denial(hits, f"No hits{topic}.", "Try other or fewer words.")


def memory_denial(hits: Hits) -> str:
    """As `denial`, for a search of the memories alone."""
    return _denial(hits, "No memory matches.", "")


def _denial(hits: Hits, opening: str, advice: str) -> str:
    if not is_denied(hits):
        return ""
    missing = missing_notice(hits.missing) if hits.missing else ""
    closing = "These are only the nearest:" if hits else advice
    return " ".join(sentence for sentence in (opening, missing, closing) if sentence)


def is_denied(hits: Hits) -> bool:
    return hits.is_absent or not hits


def notices(hits: Hits) -> list[str]:
    """What the search has to say, without what `denial` says."""
    said = missing_notice(hits.missing) if is_denied(hits) else None
    return [notice for notice in hits.notices if notice != said]


class _Writer:
    """Writes the blocks of one page in their order, and says nothing twice."""

    def __init__(self, context: Context, hits: Sequence[Hit]) -> None:
        self._store = context.store
        self._on_page = {hit.name for hit in hits}
        self._leading = {hit.name for hit in hits[:_LEADING_HITS]}
        self._best: dict[Key, Hit] = {}
        for hit in filter(describe.is_in_conversation, hits):
            self._best.setdefault(_key(hit), hit)
        projects = {hit.project for hit in hits}
        self._projects = {project: clip(label(project), _PROJECT) for project in projects}
        titles = lookup.titles(context, self._best)
        self._headers = {key: self._header(key, title) for key, title in titles.items()}
        self._said: set[tuple[str, str]] = set()
        self._best_hits = {hit.name for hit in hits[:_BEST_HITS]}
        self._failures: set[tuple[Key, str, str]] = set()

    def block(self, hit: Hit) -> Block:
        if not describe.is_in_conversation(hit):
            return entry_block(hit, hit.snippet)
        header = self._headers[_key(hit)]
        if hit.meta["role"] == CONVERSATION:
            return Block(header, list(_about_the_whole(hit)))
        is_edit = hit.meta.get("kind") == "edit"
        text = Tops.of_hit(hit).relative(hit.snippet) if is_edit else hit.snippet
        said = f"{self._label(hit)}: {text}"
        if is_edit and (header, said) in self._said:
            return Block(header, [])
        self._said.add((header, said))
        if describe.is_turn(hit):
            further = [*self._announced(hit), *self._users_words(hit)]
        else:
            further = list(self._after_failure(hit))
        line = f"  {hit.name} | {said}"
        return Block(header, [line, *(f"    {each}" for each in further)])

    def _header(self, key: Key, title: str) -> str:
        best = self._best[key]
        agent = best.author + describe.on_device(best.device)
        facts = [key.name, f'"{clip(title, _TITLE)}"', agent, minute(best.updated)]
        gone = ["gone from its source"] if best.meta.get("gone") else []
        return " | ".join([*facts, self._projects[best.project], *gone])

    def _label(self, hit: Hit) -> str:
        """What a hit is, with what sets it apart from its header."""
        best = self._best[_key(hit)]
        facts = [describe.what_it_is(hit).removesuffix(" turn")]
        if hit.updated[:10] != best.updated[:10]:
            facts.append(hit.updated[:10])
        if hit.device != best.device:
            facts.append(describe.on_device(hit.device).strip() or "on this device")
        if not is_same_path(hit.project, best.project):
            facts.append(self._projects[hit.project])
        return " | ".join(facts)

    def _after_failure(self, hit: Hit) -> Iterator[str]:
        has_failed = hit.meta["kind"] == "error" or hit.meta.get("outcome") == "failed"
        if not has_failed or len(self._failures) >= _FAILURES_FOLLOWED:
            return
        key = _key(hit)
        remedy = remedy_for(Stored(self._store, key), hit.name)
        # A failed command and its error may both be hits.
        if remedy is None or (key, remedy.command, remedy.error) in self._failures:
            return
        self._failures.add((key, remedy.command, remedy.error))
        if hit.meta["kind"] == "error":
            yield f"from: {_command(remedy.command)}"
        elif remedy.error:
            yield f"error: {_prose(remedy.error)}"
        if remedy.explanation and remedy.explanation.name not in self._on_page:
            self._on_page.add(remedy.explanation.name)
            yield f"the agent said: {_prose(remedy.explanation.text)}"
        yield f"then: {'; '.join(_steps(remedy, hit))}"

    def _announced(self, turn: Hit) -> Iterator[str]:
        """An agent's "Let me check the build" says little without the command that follows."""
        is_brief = len(turn.snippet) <= _LONGEST_ANNOUNCEMENT and not turn.snippet.endswith("…")
        if turn.name in self._leading and is_brief and turn.meta["role"] not in USER_ROLES:
            runs = digests.commands_after(self._store.observed, turn.name, _COMMANDS_OF_A_TURN)
            run = next((run for run in runs if not commands.only_reads_files(run.command)), None)
            if run and run.name not in self._on_page:
                yield f"ran ({outcome_of(run.meta)}): {_command(run.command)}"

    def _users_words(self, turn: Hit) -> Iterator[str]:
        """What an agent proposed may have been overruled in the very next turn."""
        if turn.name in self._best_hits and turn.meta["role"] not in USER_ROLES:
            said = digests.users_turn_beside(self._store.observed, turn.name, _READ)
            if said and said.name not in self._on_page:
                self._on_page.add(said.name)
                verb = "then said" if said.came_after else "had said"
                yield f"the user {verb}: {_prose(said.text)}"


def _key(hit: Hit) -> Key:
    return Key(str(hit.source), hit.meta["session"])


def _about_the_whole(conversation: Hit) -> Iterator[str]:
    """How a conversation ended, and its best match if that is not its title."""
    match = conversation.snippet.removeprefix(conversation.content).removeprefix(": ")
    if "turns" in conversation.meta:
        turns = describe.count(conversation.meta["turns"], "turn")
        yield f"  {describe.what_it_is(conversation)}, {turns}{match and f': {match}'}"


def _steps(remedy: Remedy, hit: Hit) -> Iterator[str]:
    if remedy.files:
        tops = Tops.of_hit(hit)
        files = [ChangedFile(tops.relative(path), "changed") for path in remedy.files]
        yield f"edited {excerpts.file_list(files, _FILES_NAMED, _FILES)}"
    yield from (f"ran {_command(command)}" for command in remedy.commands[-_COMMANDS_NAMED:])
    if remedy.passed_as is None:
        yield "it was not seen to pass in this conversation"
    elif commands.essence(remedy.passed_as) == commands.essence(remedy.command):
        yield "it passed"
    else:
        yield f"it passed as {_command(remedy.passed_as)}"


def _command(text: str) -> str:
    return excerpts.command(mask_part(text, 0, _READ), _COMMAND)


def _prose(text: str) -> str:
    return excerpts.line(mask_part(text, 0, _READ), _PROSE)
