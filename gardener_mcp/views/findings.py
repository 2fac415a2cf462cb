"""What to show of each hit of a page, for a text and for the viewer alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gardener_mcp import describe
from gardener_mcp.base import commands
from gardener_mcp.context import Context
from gardener_mcp.conversations import excerpts, lookup
from gardener_mcp.conversations.extracting import outcome_of
from gardener_mcp.conversations.remedies import Remedy, remedy_for
from gardener_mcp.conversations.tops import Tops
from gardener_mcp.conversations.values import ChangedFile
from gardener_mcp.models import CONVERSATION, USER_ROLES, Hit
from gardener_mcp.policy.secrets import mask_part
from gardener_mcp.store.retrieval import digests
from gardener_mcp.store.retrieval.conversations import Key, Stored

_FAILURES_FOLLOWED, _COMMANDS_OF_A_TURN = 3, 3
_BEST_HITS = 3
"""Those of which a turn is shown with the user's words beside it."""
_LEADING_HITS = 5
"""Those of which a brief turn is shown with the command that it announces."""
_LONGEST_ANNOUNCEMENT = 300
_FILES_NAMED, _COMMANDS_NAMED = 4, 2
# Lengths in characters.
_FILES, _COMMAND, _PROSE, _READ = 120, 140, 200, 2_000


class Header(NamedTuple):
    """The conversation that some hits are in."""

    name: str
    title: str
    best: Hit
    """Its agent, time and project stand for those of all its hits."""


class Aside(NamedTuple):
    """Something that came before or after a hit, such as what mended an error."""

    label: str
    text: str
    is_prose: bool = False


class Finding(NamedTuple):
    hit: Hit
    text: str
    header: Header | None = None
    asides: Sequence[Aside] = ()
    is_repeat: bool = False
    """Whether a better hit tells of the same change to the same file, on the same day."""


def findings(context: Context, hits: Sequence[Hit]) -> list[Finding]:
    """A finding for each hit, best first."""
    if not any(map(describe.is_in_conversation, hits)):
        return [Finding(hit, hit.snippet) for hit in hits]
    with context.store.observed.read():
        return list(map(_Reader(context, hits).finding, hits))


class _Reader:
    """Reads around the hits of one page in their order, and tells nothing twice."""

    def __init__(self, context: Context, hits: Sequence[Hit]) -> None:
        self._store = context.store
        self._on_page = {hit.name for hit in hits}
        self._leading = {hit.name for hit in hits[:_LEADING_HITS]}
        self._best_hits = {hit.name for hit in hits[:_BEST_HITS]}
        self._failures: set[tuple[Key, str, str]] = set()
        self._edits: set[object] = set()
        best: dict[Key, Hit] = {}
        for hit in filter(describe.is_in_conversation, hits):
            best.setdefault(_key(hit), hit)
        titles = lookup.titles(context, best)
        self._headers = {key: Header(key.name, title, best[key]) for key, title in titles.items()}

    def finding(self, hit: Hit) -> Finding:
        if not describe.is_in_conversation(hit):
            return Finding(hit, hit.snippet)
        header = self._headers[_key(hit)]
        if hit.meta["role"] == CONVERSATION:
            best_match = hit.snippet.removeprefix(hit.content).removeprefix(": ")
            return Finding(hit, best_match, header)
        if describe.is_turn(hit):
            asides = [*self._announced(hit), *self._users_words(hit)]
            return Finding(hit, hit.snippet, header, asides)
        if hit.meta["kind"] != "edit":
            return Finding(hit, hit.snippet, header, list(self._after_failure(hit)))
        path = Tops.of_hit(hit).relative(hit.snippet)
        edit = (
            header.name,
            path,
            describe.what_it_is(hit),
            hit.updated[:10],
            hit.device,
            hit.project,
        )
        is_repeat = edit in self._edits
        self._edits.add(edit)
        return Finding(hit, path, header, is_repeat=is_repeat)

    def _after_failure(self, hit: Hit) -> Iterator[Aside]:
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
            yield Aside("from", _command(remedy.command))
        elif remedy.error:
            yield Aside("error", _prose(remedy.error))
        if remedy.explanation and remedy.explanation.name not in self._on_page:
            self._on_page.add(remedy.explanation.name)
            yield Aside("the agent said", _prose(remedy.explanation.text), is_prose=True)
        yield Aside("then", "; ".join(_steps(remedy, hit)))

    def _announced(self, turn: Hit) -> Iterator[Aside]:
        """An agent's "Let me check the build" says little without the command that follows."""
        is_brief = len(turn.snippet) <= _LONGEST_ANNOUNCEMENT and not turn.snippet.endswith("…")
        if turn.name in self._leading and is_brief and turn.meta["role"] not in USER_ROLES:
            runs = digests.commands_after(self._store.observed, turn.name, _COMMANDS_OF_A_TURN)
            run = next((run for run in runs if not commands.only_reads_files(run.command)), None)
            if run and run.name not in self._on_page:
                yield Aside(f"ran ({outcome_of(run.meta)})", _command(run.command))

    def _users_words(self, turn: Hit) -> Iterator[Aside]:
        """What an agent proposed may have been overruled in the very next turn."""
        if turn.name in self._best_hits and turn.meta["role"] not in USER_ROLES:
            said = digests.users_turn_beside(self._store.observed, turn.name, _READ)
            if said and said.name not in self._on_page:
                self._on_page.add(said.name)
                verb = "then said" if said.came_after else "had said"
                yield Aside(f"the user {verb}", _prose(said.text), is_prose=True)


def _key(hit: Hit) -> Key:
    return Key(str(hit.source), hit.meta["session"])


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
