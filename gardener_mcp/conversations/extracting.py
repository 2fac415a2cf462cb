"""Reading where a conversation's work stands. It reads only the ends, however long that is."""

import bisect
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from gardener_mcp.base import checkouts, commands
from gardener_mcp.base.paths import is_share
from gardener_mcp.conversations import elsewhere
from gardener_mcp.conversations.lookup import (
    REACTIONS,
    first_request,
    has_words,
    only_requests,
    only_says_go_on,
)
from gardener_mcp.conversations.tops import Tops
from gardener_mcp.conversations.values import (
    OUTCOMES,
    ChangedFile,
    Command,
    Conversation,
    Handover,
    Happening,
    Step,
    Words,
)
from gardener_mcp.describe import clip, count
from gardener_mcp.models import STEP_MARKS, USER_ROLES, StepState
from gardener_mcp.policy.secrets import mask_observed
from gardener_mcp.store.retrieval.conversations import Row, Stored
from gardener_mcp.store.tables import ids

FULL_REQUEST_WORDS = 8
"""A shorter request, such as "yes, do that", seldom says by itself what is wanted."""
_LAST_REQUESTS, _LAST_REACTIONS, _LAST_PLANS = 12, 20, 20
_LAST_EDITS, _LAST_COMMANDS = 200, 80
_RECENT_ACTIONS = 10
"""A failure further back, or before the last two requests, matters only if it was a check."""
_START = (0, 0)
"""The order of what comes before all turns."""
_TURNS_AT_THE_END, _ACTIONS_AT_THE_END = 5, 16
_MARK_CHARS = len("[x]")
_SHORT_COMMIT_CHARS = 8
_GIT_TEXT_CHARS = 100


def extract(conversation: Conversation, stored: Stored) -> Handover:
    """All of a hand-over but its text."""
    tops = Tops.of(conversation, stored)
    edits = stored.last_actions("edit", _LAST_EDITS)
    runs = stored.last_actions("command", _LAST_COMMANDS)
    notable = stored.last_notable(ids.ACTIONS, _LAST_PLANS)
    plans = [row for row in notable if row.meta["kind"] == "plan"]
    last_words = _last(stored.last(ids.TURNS, 1, by_user=False))
    summary = _last([row for row in notable if row.meta["kind"] == "summary"])
    steps = _last([row for row in plans if not row.meta.get("proposed")])
    listed_steps = steps_in(steps.text if steps else "")
    latest_turns = stored.last(ids.TURNS, _LAST_REQUESTS + _LAST_REACTIONS, by_user=True)
    # After "continue", the request before it is still the one that is being worked on.
    latest_requests = [
        turn for turn in only_requests(latest_turns) if not only_says_go_on(turn.text)
    ]
    asked = latest_requests[-1].order if latest_requests else _START
    asked_before = latest_requests[-2].order if len(latest_requests) > 1 else _START
    requests = list(_requests(stored, latest_requests))
    # An agent that finished has dealt with its slips, though perhaps not with a failing check.
    slips_since = last_words.order if last_words and conversation.ending == "finished" else _START
    failing = _failing(stored, runs, edits, max(asked_before, slips_since), tops)
    if requests and last_words and last_words.order < asked:
        requests[-1] = replace(requests[-1], after=last_words.text)
    return Handover(
        conversation=conversation,
        requests=tuple(requests),
        corrections=tuple(_reactions(stored)),
        proposal=_proposal(_last([row for row in plans if row.meta.get("proposed")])),
        steps=tuple(step for step in listed_steps if step.state != "dropped"),
        steps_are_older=_is_older(steps, _last(latest_requests)),
        files=tuple(_files(edits, tops)),
        failing=tuple(sorted(failing, key=_has_passed_since)),
        commands=tuple(_commands_that_matter(runs, edits, tops)),
        summary=_words(summary) if summary else None,
        last_words=_words(last_words) if last_words else None,
        end=tuple(_end(stored, asked, tops)),
        since=tuple(_changes_since(conversation, stored)),
    )


def _last(rows: list[Row]) -> Row | None:
    return rows[-1] if rows else None


def _is_older(plan: Row | None, request: Row | None) -> bool:
    """Whether a plan was last updated before a request. It keeps its place when it is updated."""
    if plan is None or request is None or plan.order > request.order:
        return False
    return "as_of" in plan.meta and str(plan.meta["as_of"]) < request.time


def _words(row: Row) -> Words:
    return Words(name=row.name, time=row.time, text=row.text, occasion=row.meta.get("occasion"))


def _requests(stored: Stored, latest: list[Row]) -> Iterator[Words]:
    """The goal, the first full request, and the latest ones, each with how it was answered."""
    goal = first_request(stored)
    if goal is None:
        return
    opening = only_requests(stored.first(ids.TURNS, _LAST_REQUESTS, by_user=True))
    first_full = [turn for turn in opening if _is_full(turn)][:1]
    last_full = [turn for turn in latest if _is_full(turn)][-1:]
    chosen = {turn.id: turn for turn in (*first_full, *last_full, *latest[-_LAST_REQUESTS:])}
    turns = [goal, *(turn for _, turn in sorted(chosen.items()) if turn.id > goal.id)]
    for turn in turns:
        later = (other for other in (*opening, *latest) if other.id > turn.id)
        following = next(later, None)
        yield replace(
            _words(turn),
            after="" if turn is goal or _is_full(turn) else _agents_words_before(stored, turn),
            reply=_agents_words_before(stored, following) if following else "",
        )


def _is_full(turn: Row) -> bool:
    return has_words(turn.text, FULL_REQUEST_WORDS)


def _agents_words_before(stored: Stored, turn: Row) -> str:
    before, _ = stored.around(turn.id, 1, 0)
    return before[0].text if before and before[0].role not in USER_ROLES else ""


def _reactions(stored: Stored) -> Iterator[Words]:
    for turn in stored.last_notable(ids.TURNS, _LAST_REACTIONS):
        if turn.meta.get("occasion") in REACTIONS:
            yield replace(_words(turn), after=turn.meta.get("question", ""))


def _proposal(plan: Row | None) -> Words | None:
    if plan is None:
        return None
    verdict = "proposed"
    if "approved" in plan.meta:
        verdict = "approved" if plan.meta["approved"] else "rejected"
    return replace(_words(plan), occasion=verdict)


def steps_in(plan: str) -> Iterator[Step]:
    """The steps in the text of a plan that is a list."""
    states = {mark: cast(StepState, state) for state, mark in STEP_MARKS.items()}
    for line in plan.splitlines():
        mark, text = line[:_MARK_CHARS], line[_MARK_CHARS + 1 :]
        if mark in states:
            yield Step(text, states[mark])


def _files(edits: list[Row], tops: Tops) -> Iterator[ChangedFile]:
    """Each file once, the latest first. One that it made and then changed counts as made."""
    made = {tops.relative(edit.text) for edit in edits if edit.meta.get("change") == "made"}
    seen = set()
    for edit in reversed(edits):
        path, change = tops.relative(edit.text), edit.meta.get("change", "changed")
        if path not in seen:
            seen.add(path)
            yield ChangedFile(path, "made" if path in made and change == "changed" else change)


def outcome_of(meta: dict[str, object]) -> str:
    """How a command went, as one of `OUTCOMES`. An imported one may say anything."""
    outcome = str(meta.get("outcome") or ("ok" if "exit_status" in meta else "unknown"))
    return outcome if outcome in OUTCOMES else "unknown"


def _latest_runs(runs: list[Row]) -> list[Row]:
    """Each distinct command's last run that came to an end, in their order."""
    by_command: dict[str, list[Row]] = {}
    for run in runs:
        if outcome_of(run.meta) in ("ok", "failed", "unknown"):
            command = commands.essence(run.text)
            earlier = by_command.get(command, [])
            elsewhere = [row for row in earlier if commands.differ_in_folder(row.text, run.text)]
            by_command[command] = [*elsewhere, run]
    return sorted((run for same in by_command.values() for run in same), key=lambda run: run.id)


def _failing(
    stored: Stored, runs: list[Row], edits: list[Row], since: tuple[int, int], tops: Tops
) -> Iterator[Command]:
    """The commands whose last run failed, the latest first, each without its earlier tries."""
    latest = sorted([*runs, *edits], key=lambda row: row.id)[-_RECENT_ACTIONS:]
    recent = {row.id for row in latest if row.order > since}
    failed = [run for run in _latest_runs(runs) if outcome_of(run.meta) == "failed"]
    failures = sum(outcome_of(run.meta) == "failed" for run in runs)
    errors = stored.last_actions("error", failures) if failed else []
    given: list[Row] = []
    for run in reversed(failed):
        is_earlier_try = any(commands.is_variant(later.text, run.text) for later in given)
        if is_earlier_try or not (run.id in recent or commands.is_check(run.text)):
            continue
        given.append(run)
        its_errors = (row.text for row in errors if row.id > run.id and row.is_error_of(run.text))
        yield replace(
            _command(run, edits, tops),
            # Word for word, since it is what a successor runs again.
            text=tops.cut_others_from(run.text),
            error=tops.cut_from(next(its_errors, "")),
            passed_as=tops.cut_from(_passed_as(run, runs)),
        )


def _passed_as(failed: Row, runs: list[Row]) -> str:
    """The later commands that passed and resemble it, if there is one for each of its parts."""
    since = [run.text for run in runs if run.id > failed.id and outcome_of(run.meta) == "ok"]
    passed = [later for later in since if not commands.differ_in_folder(later, failed.text)]
    variants = [
        next((later for later in passed if commands.stands_for(later, part)), "")
        for part in commands.parts(failed.text)
    ]
    return "; ".join(dict.fromkeys(variants)) if all(variants) else ""


def _has_passed_since(command: Command) -> bool:
    return bool(command.passed_as)


def _commands_that_matter(runs: list[Row], edits: list[Row], tops: Tops) -> Iterator[Command]:
    for run in _latest_runs(runs):
        matters = commands.is_check(run.text) or commands.has_lasting_effect(run.text)
        if matters and outcome_of(run.meta) != "failed":
            yield _command(run, edits, tops)


def _command(run: Row, edits: list[Row], tops: Tops) -> Command:
    exit_status = run.meta.get("exit_status")
    return Command(
        text=tops.cut_from(run.text),
        outcome=outcome_of(run.meta),
        exit_status=exit_status if isinstance(exit_status, int) else None,
        edits_since=len(edits) - bisect.bisect(edits, run.id, key=lambda edit: edit.id),
    )


def _end(stored: Stored, asked: tuple[int, int], tops: Tops) -> Iterator[Happening]:
    """The last turns after a request, with the commands and edits between them, without gaps."""
    turns = stored.last(ids.TURNS, _TURNS_AT_THE_END)
    actions = stored.last(ids.ACTIONS, _ACTIONS_AT_THE_END)
    first_turn = turns[0].order if turns else _START
    rows = [row for row in (*turns, *actions) if row.order >= first_turn and row.order > asked]
    previous = None
    for row in sorted(rows, key=lambda row: row.order):
        happening = _happening(row, tops)
        if happening and happening != previous:
            yield happening
            previous = happening


def _happening(row: Row, tops: Tops) -> Happening | None:
    match row.meta.get("kind"):
        case None:
            return Happening("user" if row.role in USER_ROLES else "agent", row.text)
        case "command":
            text, purpose = tops.cut_from(row.text), row.meta.get("purpose", "")
            return Happening("command", text, outcome_of(row.meta), purpose)
        case "edit":
            return Happening("edit", tops.relative(row.text), row.meta.get("change", "changed"))
    return None


def _changes_since(conversation: Conversation, stored: Stored) -> Iterator[str]:
    """How its folder differs now from what the conversation knew."""
    if conversation.device:
        yield from elsewhere.differences(conversation, stored.sighting().head)
        return
    folder = conversation.folder
    if folder and not is_share(folder) and not os.path.isdir(folder):
        yield "Its folder is not on this machine, or is gone."
    checkout = checkouts.checkout_of(folder) if folder else None
    if checkout is None:
        return
    branch = checkouts.branch_of(checkout)
    if branch and conversation.branch not in (None, branch):
        yield f"The checkout is on branch {_from_git(branch)} now."
    # A commit of its own may follow its last record by a moment, and the log has whole seconds.
    moves = [move for move in checkouts.latest_moves(checkout) if move.time > conversation.ended]
    if moves:
        latest = f"{moves[-1].commit[:_SHORT_COMMIT_CHARS]} ({_from_git(moves[-1].message)})"
        yield f"HEAD has moved {count(len(moves), 'time')}, and is at {latest}."


def _from_git(text: str) -> str:
    """A text from git's files, which unlike a transcript's has not been masked yet."""
    return clip(mask_observed(text).text, _GIT_TEXT_CHARS)
