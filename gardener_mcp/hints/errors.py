"""The hint for a command that failed: this error was met before, and what was done about it."""

from collections.abc import Collection, Iterator
from pathlib import PureWindowsPath
from typing import NamedTuple

from gardener_mcp.base import commands, limits
from gardener_mcp.base.framing import FRAME_CHARS, frame
from gardener_mcp.context import Context
from gardener_mcp.conversations import excerpts
from gardener_mcp.conversations.phrases import ago
from gardener_mcp.conversations.remedies import Remedy, remedy_for
from gardener_mcp.conversations.tops import Tops
from gardener_mcp.conversations.values import ChangedFile
from gardener_mcp.describe import clip, on_device, titled
from gardener_mcp.entries import pins
from gardener_mcp.hints.complaints import (
    Complaint,
    complaints_in,
    is_about,
    is_subject_of,
    shared,
    stands_alone,
)
from gardener_mcp.hints.values import Hint
from gardener_mcp.models import Entry
from gardener_mcp.policy.secrets import mask, mask_observed, mask_part
from gardener_mcp.sources.transcripts.command_output import error_in, is_our_own
from gardener_mcp.store.retrieval import past_errors
from gardener_mcp.store.retrieval.conversations import Stored
from gardener_mcp.store.retrieval.past_errors import PastError

_COMPLAINTS_SEARCHED = 3
_MOST_ERRORS, _MOST_FOLLOWED, _MOST_MEMORIES = 200, 20, 20
_FILES_NAMED, _COMMANDS_NAMED = 4, 3
_MOST_CHANGES = 8
"""After more files and commands than this, nobody can tell which was the remedy."""
_READ_CHARS = 4_000
_LINE_CHARS = (400, 300, 220, 160, 120, 90, 60, 30)
"""For each quoted part. The first with which the hint fits is taken."""
_WAYS_ROUND = frozenset(("--no-verify", "--force", "--force-with-lease", "--insecure", "||"))


class _Failure(NamedTuple):
    command: str
    error: str


def hint_for_error(
    context: Context, command: str, output: str, already_told: Collection[str]
) -> Hint | None:
    """What mended the same error before, and a lesson on it. None unless there is one of them."""
    if is_our_own(command):
        return None
    # Cut and masked as the earlier errors were when they were stored.
    failure = _Failure(command, mask_observed(error_in(command, output)).text)
    complaints = complaints_in(failure.error)
    memories = _memories_on(context, complaints)
    with context.store.observed.read():
        earlier = _same_errors(context, command, complaints)
        is_news = all(error.name not in already_told for error in earlier)
        mended = _latest_mended(context, failure, earlier) if is_news else None
    memory = memories[0] if memories and memories[0].name not in already_told else None
    if not (mended or memory):
        return None
    names = [*([mended[0].name] if mended else []), *([memory.name] if memory else [])]
    for chars in _LINE_CHARS:
        lines = [*(_remedy_lines(context, *mended, chars) if mended else ())]
        lines += [_memory_line(memory, chars)] if memory else []
        text = mask("\n".join([*lines, "gardener's get reads a name in full."])).text
        if len(text) <= limits.HINT_CHARS - FRAME_CHARS:
            return Hint(frame(text), tuple(names), tuple(names))
    return None


def _same_errors(context: Context, command: str, complaints: list[Complaint]) -> list[PastError]:
    """The earlier occurrences of an error in other conversations, the latest first."""
    caller = context.caller
    if not (place := caller.project or caller.folder):
        return []
    found: set[PastError] = set()
    for complaint in _most_telling(complaints):
        found.update(
            past_errors.errors_with(
                context.store, complaint.telling, place, caller.session, _MOST_ERRORS
            )
        )
    same = (error for error in found if _is_same(command, complaints, error))
    return sorted(same, key=lambda error: (error.time, error.name), reverse=True)


def _most_telling(complaints: list[Complaint]) -> list[Complaint]:
    telling = [complaint for complaint in complaints if complaint.telling]
    return sorted(telling, key=lambda complaint: -len(complaint.telling))[:_COMPLAINTS_SEARCHED]


def _is_same(command: str, complaints: list[Complaint], earlier: PastError) -> bool:
    both = shared(complaints, complaints_in(earlier.text))
    is_about_both = is_about(both, command) and is_about(both, earlier.command)
    return bool(both) and (
        stands_alone(both) or is_about_both or _is_like(command, earlier.command)
    )


def _is_like(command: str, earlier: str) -> bool:
    is_same = commands.essence(command).startswith(commands.essence(earlier))
    return is_same or commands.is_variant(command, earlier)


def _latest_mended(
    context: Context, failure: _Failure, errors: list[PastError]
) -> tuple[PastError, Remedy] | None:
    """The latest of these errors after which something was changed and its command passed."""
    for error in errors[:_MOST_FOLLOWED]:
        remedy = remedy_for(Stored(context.store, error.conversation), error.name)
        if remedy and _may_help(remedy, failure):
            return error, remedy
    return None


def _may_help(remedy: Remedy, failure: _Failure) -> bool:
    if remedy.passed_as is None or len(remedy.files) + len(remedy.commands) > _MOST_CHANGES:
        return False
    if not _passed_unchanged(remedy):
        # Another way to run that command is no help with this one, and a way round is no remedy.
        new_words = set(remedy.passed_as.split()) - set(remedy.command.split())
        is_way_round = not new_words.isdisjoint(_WAYS_ROUND)
        return not is_way_round and _is_like(failure.command, remedy.command)
    # A linter says the same of many files, and the edit of one does nothing for the next.
    names = (PureWindowsPath(path).name for path in remedy.files)  # It takes both slashes.
    has_useful_edit = any(name in failure.error or name not in remedy.error for name in names)
    return has_useful_edit or bool(remedy.commands)


def _passed_unchanged(remedy: Remedy) -> bool:
    """Whether the command that failed passed as it was, if only as part of a chain."""
    failed, passed = (
        set(map(commands.essence, commands.parts(command)))
        for command in (remedy.command, remedy.passed_as or "")
    )
    return failed <= passed


def _memories_on(context: Context, complaints: list[Complaint]) -> list[Entry]:
    """The lessons and memos that quote or describe this error, the best first."""
    searched = _most_telling(complaints)
    if not searched:
        return []
    words = {word for complaint in searched for word in complaint.telling}
    found = past_errors.memories_with(context.store, words, context.caller.project, _MOST_MEMORIES)
    needed = pins.reach_needed(context.caller.project)
    return [
        entry
        for entry in found
        if (entry.project or pins.stored_reach(context, entry) >= needed)
        and any(is_subject_of(each, titled(entry)[:_READ_CHARS]) for each in searched)
    ]


def _remedy_lines(context: Context, error: PastError, remedy: Remedy, chars: int) -> Iterator[str]:
    """Stored text starts no line, so it cannot pass for ours."""

    tops = Tops(context.caller.project or context.caller.folder, [error.top] if error.top else [])

    def command(text: str) -> str:
        return excerpts.command(mask_part(tops.cut_others_from(text), 0, _READ_CHARS), chars // 2)

    when = ago(error.time, context.now())
    agent = clip(error.author, 40) + on_device(error.device)
    yield f"This error was met before, by {agent}, {when}: {error.name}"
    yield f"It came from: {command(remedy.command)}"
    if remedy.explanation and remedy.is_explained_first and chars > _LINE_CHARS[-2]:
        said = excerpts.line(mask_part(remedy.explanation.text, 0, _READ_CHARS), chars // 2)
        yield f"The agent said: {said}"
    if remedy.files:
        files = [ChangedFile(tops.relative(mask(path).text), "changed") for path in remedy.files]
        yield f"Then it edited: {clip(excerpts.file_list(files, _FILES_NAMED, chars), chars)}"
    yield from (f"Then it ran: {command(text)}" for text in remedy.commands[-_COMMANDS_NAMED:])
    if _passed_unchanged(remedy):
        yield "After that, the command passed."
    else:
        yield f"It passed as: {command(remedy.passed_as or '')}"


def _memory_line(entry: Entry, chars: int) -> str:
    kind = "lesson" if entry.type == "lesson" else "memo"
    text = clip(mask_part(titled(entry), 0, _READ_CHARS), chars * 3 // 2)
    return f"A {kind} on this error, {entry.name}: {text}"
