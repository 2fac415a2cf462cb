"""The command `hook`, and `brief --hook`. Whatever happens, it ends soon, and with status 0."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gardener_mcp.errors import GardenerError
from gardener_mcp.hook.events import (
    COMMAND_EVENTS,
    GEMINI_CLI,
    PROMPT_EVENTS,
    SESSION_START,
    Event,
    read_event,
)

if TYPE_CHECKING:
    from gardener_mcp.views.volunteering import Volunteer

_BRIEF_SECONDS, _HINT_SECONDS = 8, 3
_LOCK_SECONDS = 0.1
"""Long enough for another process to commit, and too short for the user to notice."""


def run_hook(
    event_name: str | None = None, data_dir: str | None = None, project: str | None = None
) -> None:
    """Answer the event on stdin, if there is something to say."""
    with _silently():
        event = read_event(event_name)
        may_get_brief = event.name in (SESSION_START, "BeforeAgent") or event.is_trial
        watchdog = threading.Timer(
            _BRIEF_SECONDS if may_get_brief else _HINT_SECONDS, os._exit, (0,)
        )
        watchdog.daemon = True
        watchdog.start()
        text = _text_for(event, data_dir, project)
        watchdog.cancel()
        if text:
            # Not through sys.stdout, whose failure to flush would change the exit status.
            with open(sys.stdout.fileno(), "wb", closefd=False) as output:
                output.write(event.answer(text))


@contextlib.contextmanager
def _silently() -> Iterator[None]:
    """A failure in this block costs only its result. Gemini CLI would show stderr to the user."""
    try:
        yield
    except (Exception, KeyboardInterrupt):
        if os.environ.get("GARDENER_DEBUG"):
            sys.excepthook(*sys.exc_info())


def _text_for(event: Event, data_dir: str | None, project: str | None) -> str:
    if event.name == SESSION_START or event.is_trial:
        return _at_start(event, data_dir, project)
    if event.name in PROMPT_EVENTS:
        return _at_prompt(event, data_dir)
    if event.name in COMMAND_EVENTS:
        return _after_command(event, data_dir)
    return ""


def _at_start(event: Event, data_dir: str | None, project: str | None) -> str:
    source, is_geminis = event.text("source"), event.client == GEMINI_CLI
    if is_geminis and source == "resume":
        return ""  # Given a text now, it would lose the prompt with which it is resumed.
    from gardener_mcp.policy.secrets import mask

    try:
        with _volunteer(event, data_dir, takes_in=not event.is_trial) as volunteer:
            brief = volunteer.brief_at_start(source, project)
            # Not after /clear, where Gemini CLI takes the text and shows it to no model.
            if brief and is_geminis and source != "clear":
                with _silently():
                    volunteer.skip_brief_at_first_prompt()
            return brief
    except GardenerError as error:
        # A client shows this only on request, and the doctor reports it.
        sys.stderr.write(f"gardener-mcp has no brief: {mask(str(error)).text}\n")
        return ""


def _at_prompt(event: Event, data_dir: str | None) -> str:
    from gardener_mcp.hints.small_talk import is_small_talk

    is_geminis = event.client == GEMINI_CLI
    # While it was away, another agent may have carried the work on.
    is_resumed = is_geminis and event.is_first_after_resume()
    wants_brief = is_resumed or (is_geminis and _awaits_brief(event, data_dir))
    wants_hint = not is_small_talk(event.prompt)
    if not (wants_brief or wants_hint):
        return ""
    with _volunteer(event, data_dir, takes_in=wants_brief) as volunteer:
        texts = [volunteer.brief_at_prompt(is_resumed=is_resumed)] if wants_brief else []
        if wants_hint:
            # The brief counts as given now, so it must not be lost with the hint.
            with _silently():
                texts.append(volunteer.hint_for_prompt(event.prompt, event.text("transcript_path")))
    return "\n".join(filter(None, texts))


def _after_command(event: Event, data_dir: str | None) -> str:
    from gardener_mcp.hook.failures import failure_in

    if (failure := failure_in(event)) is None:
        return ""
    with _volunteer(event, data_dir) as volunteer:
        return volunteer.hint_for_error(failure.command, failure.output)


@contextlib.contextmanager
def _volunteer(
    event: Event, data_dir: str | None, *, takes_in: bool = False
) -> Iterator["Volunteer"]:
    """The way to the store, which neither upgrades it nor waits for it.

    With `takes_in`, it first takes in what other devices have sent.
    """
    from gardener_mcp.base.upgrading import Upgrading
    from gardener_mcp.context import Caller, make_context
    from gardener_mcp.projects import settled, working_in
    from gardener_mcp.views.volunteering import Volunteer

    caller = Caller(author="cli", is_owner=True, session=event.session or None)
    context = make_context(
        working_in(caller, event.text("cwd")),
        data_dir=data_dir,
        upgrading=Upgrading(is_allowed=False),
        patience=_LOCK_SECONDS,
    )
    with contextlib.closing(context):
        context = settled(context)
        if takes_in:
            from gardener_mcp.background.catching_up import take_in_arrivals

            context = take_in_arrivals(context)
        yield Volunteer(context, event.client, event.time)


def _awaits_brief(event: Event, data_dir: str | None) -> bool:
    from gardener_mcp.base.paths import find_places
    from gardener_mcp.hints.telling import awaits_brief

    return awaits_brief(find_places(data_dir=data_dir).data_dir, event.session)
