"""From a reader's turn to a stored one: without our own output, masked, capped and placed."""

import functools
import hashlib

from gardener_mcp.base import limits
from gardener_mcp.base.framing import without_frames
from gardener_mcp.policy.checks import well_formed
from gardener_mcp.policy.secrets import mask
from gardener_mcp.projects import project_of_turn
from gardener_mcp.sources.exclusions import Exclusions
from gardener_mcp.sources.sweep import storable
from gardener_mcp.sources.transcripts import Event
from gardener_mcp.store.tables.rows import to_json
from gardener_mcp.store.tables.turns import TurnRow

_LABEL_CHARS = 200
_PATH_CHARS = 4_096
_CUT_NOTICE_CHARS = 100


class RowMaker:
    """Turns one source's turns into rows."""

    def __init__(self, source_id: str, exclusions: Exclusions) -> None:
        self._prefix = f"observed/{source_id}/"
        self._exclusions = exclusions
        self._locate = functools.lru_cache(1024)(self._located)
        self._label = functools.lru_cache(1024)(lambda text: storable(text)[:_LABEL_CHARS])
        self.families: dict[str, None] = {}
        """The kinds of secret masked so far; the caller clears it."""

    def row(self, turn: Event, fallback_time: str) -> TurnRow | None:
        """The row to store; None for a turn that is excluded, or only repeats our own output."""
        cwd, project, excluded = self._locate(turn.cwd)
        if excluded or not (text := without_frames(turn.text)):
            return None
        text, families = mask(well_formed(text))
        self.families |= dict.fromkeys(families)
        if len(text) > limits.TURN_CHARS:
            text = _capped(text)
        key = hashlib.blake2b(turn.key.encode("utf-8", "surrogatepass"), digest_size=8)
        place = {name: storable(value) for name, value in (turn.place or {}).items()}
        return TurnRow(
            self._prefix + key.hexdigest(),
            self._label(turn.role),
            text,
            self._label(turn.session),
            turn.time or fallback_time,
            cwd,
            project,
            turn.line,
            to_json({"source_ref": place}) if place else "{}",
            turn.provisional,
        )

    def _located(self, cwd: str | None) -> tuple[str | None, str | None, bool]:
        """A working folder as it is stored, its project, and whether it is excluded."""
        if not cwd:
            return None, None, False
        cwd = well_formed(cwd[:_PATH_CHARS])
        project = project_of_turn(cwd)
        return storable(cwd), project, self._exclusions.covers(cwd, project)


def _capped(text: str) -> str:
    """Cut the middle out of a long text. A paste usually has its question at one end."""
    tail = limits.TURN_CHARS // 5
    head = limits.TURN_CHARS - tail - _CUT_NOTICE_CHARS
    cut = f"\n[{len(text) - head - tail:,} characters left out; the transcript has them]\n"
    return text[:head] + cut + text[-tail:]
