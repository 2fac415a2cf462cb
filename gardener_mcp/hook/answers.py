"""The answers that need the store."""

import contextlib
import sys
from collections.abc import Callable, Collection
from typing import Self

from gardener_mcp.base.upgrading import Upgrading
from gardener_mcp.context import Caller, make_context
from gardener_mcp.errors import GardenerError
from gardener_mcp.hints.telling import Listener
from gardener_mcp.hints.values import Hint
from gardener_mcp.hook.events import Event
from gardener_mcp.policy.secrets import mask
from gardener_mcp.projects import working_in

_LOCK_SECONDS = 0.1
"""Long enough for another process to commit, and too short for the user to notice."""


class Answers:
    """The texts for one event. Each is empty if there is nothing to say, or it has been said."""

    def __init__(self, event: Event, data_dir: str | None) -> None:
        caller = Caller(author="cli", is_owner=True, session=event.session or None)
        self._event = event
        self._context = make_context(
            working_in(caller, event.text("cwd")),
            data_dir=data_dir,
            upgrading=Upgrading(is_allowed=False),
            patience=_LOCK_SECONDS,
        )
        self._listener = Listener(self._context, event.client)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._context.close()

    def brief_at_start(self, project: str | None) -> str:
        from gardener_mcp.views import brief

        source = self._event.text("source")
        if not self._context.store.exists:
            return brief.without_a_store(self._context)
        try:
            self._catch_up()
            make = brief.after_compaction if source == "compact" else brief.brief
            text = make(self._context, project)
        except GardenerError as error:
            # A client shows this only on request, and the doctor reports it.
            sys.stderr.write(f"gardener-mcp has no brief: {mask(str(error)).text}\n")
            return ""
        if self._event.is_trial or self._context.store.is_upgrading:
            return text
        return text if self._listener.hears_at_start(source, text) else ""

    def brief_at_prompt(self) -> str:
        from gardener_mcp.views.brief import brief

        if not self._context.store.exists or self._context.store.is_upgrading:
            return ""
        self._catch_up()
        text = brief(self._context)
        is_resumed = self._event.is_first_after_resume()
        return text if self._listener.hears_at_prompt(text, is_resumed=is_resumed) else ""

    def hint_for_prompt(self) -> str:
        def find_hint(already_told: Collection[str]) -> Hint | None:
            from gardener_mcp.hints.prompts import hint_for_prompt

            # It reads no source: the brief did at the start, and the worker has since.
            transcript = self._event.text("transcript_path")
            return hint_for_prompt(self._context, self._event.prompt, already_told, transcript)

        return self._hint("prompt", find_hint)

    def hint_for_error(self, command: str, output: str) -> str:
        def find_hint(already_told: Collection[str]) -> Hint | None:
            from gardener_mcp.hints.errors import hint_for_error

            self._catch_up()  # Another agent may have mended it a moment ago.
            return hint_for_error(self._context, command, output, already_told)

        return self._hint("error", find_hint)

    def _hint(self, occasion: str, find_hint: Callable[[Collection[str]], Hint | None]) -> str:
        with contextlib.suppress(GardenerError):
            config = self._context.config()
            is_on = config.hooks_prompt if occasion == "prompt" else config.hooks_error
            if is_on and self._context.store.exists:
                hint = find_hint(self._listener.already_told())
                if hint and self._listener.hears(occasion, hint):
                    return hint.text
        return ""

    def _catch_up(self) -> None:
        from gardener_mcp.sources.refresh import catch_up

        catch_up(self._context)
