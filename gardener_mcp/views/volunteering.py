"""What a conversation is told without asking: the brief, and hints.

A client waits for each of these, so a method loads its feature only when it is called.
"""

from collections.abc import Callable, Collection

from gardener_mcp.context import Context
from gardener_mcp.hints.telling import Listener
from gardener_mcp.hints.values import Hint


class Volunteer:
    """The texts for one event. Each is empty if there is nothing to say, or it has been said.

    It never creates a store.
    """

    def __init__(self, context: Context, client: str, asked_at: float) -> None:
        self._context, self._store = context, context.store
        self._listener = Listener(context, client, asked_at)

    def brief_at_start(self, source: str, project: str | None) -> str:
        """`source` is the client's word for the kind of start, such as resume or compact."""
        from gardener_mcp.views import brief

        if not self._store.exists:
            return brief.without_a_store(self._context)
        self._catch_up()
        make = brief.after_compaction if source == "compact" else brief.brief
        text = make(self._context, project)
        is_new = self._store.is_upgrading or self._listener.hears_at_start(source)
        return text if is_new else ""

    def skip_brief_at_first_prompt(self) -> None:
        """For a conversation that had it at its start, though its client has both hooks."""
        if self._store.exists and not self._store.is_upgrading and self._context.caller.session:
            self._listener.hears_at_prompt(is_resumed=False)

    def brief_at_prompt(self, *, is_resumed: bool) -> str:
        from gardener_mcp.views.brief import brief

        if not self._store.exists or self._store.is_upgrading:
            return ""
        self._catch_up()
        text = brief(self._context)
        return text if self._listener.hears_at_prompt(is_resumed=is_resumed) else ""

    def hint_for_prompt(self, prompt: str, transcript: str) -> str:
        if not (self._store.exists and self._context.config().hooks_prompt):
            return ""
        from gardener_mcp.hints.prompts import hint_for_prompt

        # No source is read here: the brief did that at the start, and the worker has since.
        return self._told(
            "prompt", lambda told: hint_for_prompt(self._context, prompt, told, transcript)
        )

    def hint_for_error(self, command: str, output: str) -> str:
        if not (self._store.exists and self._context.config().hooks_error):
            return ""
        from gardener_mcp.hints.errors import hint_for_error

        self._catch_up()  # Another agent may have mended it a moment ago.
        return self._told(
            "error", lambda told: hint_for_error(self._context, command, output, told)
        )

    def _told(self, occasion: str, find: Callable[[Collection[str]], Hint | None]) -> str:
        hint = find(self._listener.already_told())
        return hint.text if hint and self._listener.hears(occasion, hint) else ""

    def _catch_up(self) -> None:
        from gardener_mcp.sources.refresh import catch_up

        catch_up(self._context)
