"""The command `hook`, and `brief --hook`. Whatever happens, it ends soon, and with status 0."""

import os
import sys
import threading

from gardener_mcp.hook.events import (
    COMMAND_EVENTS,
    GEMINI_CLI,
    PROMPT_EVENTS,
    SESSION_START,
    Event,
    read_event,
)

_BRIEF_SECONDS = 8
_HINT_SECONDS = 3


def run_hook(
    event_name: str | None = None, data_dir: str | None = None, project: str | None = None
) -> None:
    """Answer the event on stdin, if there is something to say."""
    try:
        event = read_event(event_name)
        seconds = _BRIEF_SECONDS if event.name == SESSION_START or event.is_trial else _HINT_SECONDS
        watchdog = threading.Timer(seconds, os._exit, (0,))
        watchdog.daemon = True
        watchdog.start()
        text = _text_for(event, data_dir, project)
        watchdog.cancel()
        if text:
            # Not through sys.stdout, whose failure to flush would change the exit status.
            with open(sys.stdout.fileno(), "wb", closefd=False) as output:
                output.write(event.answer(text))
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
    # Gemini CLI would record our text and the first prompt as one message, and a resume drops that.
    if event.client == GEMINI_CLI and not event.is_trial:
        return ""
    from gardener_mcp.hook.answers import Answers

    with Answers(event, data_dir) as answers:
        return answers.brief_at_start(project)


def _at_prompt(event: Event, data_dir: str | None) -> str:
    from gardener_mcp.hints.small_talk import is_small_talk

    wants_brief = event.client == GEMINI_CLI and _awaits_brief(event, data_dir)
    wants_hint = not is_small_talk(event.prompt)
    if not (wants_brief or wants_hint):
        return ""
    from gardener_mcp.hook.answers import Answers

    with Answers(event, data_dir) as answers:
        brief = answers.brief_at_prompt() if wants_brief else ""
        hint = answers.hint_for_prompt() if wants_hint else ""
    return f"{brief}\n{hint}".strip()


def _after_command(event: Event, data_dir: str | None) -> str:
    from gardener_mcp.hook.failures import failure_in

    if (failure := failure_in(event)) is None:
        return ""
    from gardener_mcp.hook.answers import Answers

    with Answers(event, data_dir) as answers:
        return answers.hint_for_error(failure.command, failure.output)


def _awaits_brief(event: Event, data_dir: str | None) -> bool:
    if event.is_first_after_resume():  # Another agent may have carried the work on meanwhile.
        return True
    from gardener_mcp.base.paths import find_places
    from gardener_mcp.hints.telling import awaits_brief

    return awaits_brief(find_places(data_dir=data_dir).data_dir, event.session)
