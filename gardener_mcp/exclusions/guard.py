"""The guard of `observed.db`: no transaction there sees a row that the config excludes now.

The file carries the mark of the exclusions that were applied to it. Each transaction compares that
with the config's. If they differ, the excluded rows are moved to the trash first, so that no query
has to know of exclusions. A process that cannot write does that in a private copy.
"""

import contextlib
import copy
import os
import re
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gardener_mcp.base.checkouts import main_folder
from gardener_mcp.base.paths import Places, comparable
from gardener_mcp.config import config_files, load_config
from gardener_mcp.errors import ConfigError, RefusedError, StoreError
from gardener_mcp.exclusions.decision import Exclusions
from gardener_mcp.exclusions.ledger import Ledger, Settings
from gardener_mcp.exclusions.whereabouts import ever, folders_on
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables.observed import EXCLUSIONS_MARK

_PATIENCE_SECONDS = 0.5
_COPY_SECONDS = 60
"""How long a private copy stands in, before a new one is made."""
_LISTED = r"(?im)^[^#\n]*exclu[^=:\n]*[=:]((?:#.*|[^\]=])*)"
_ITEM = r"""#.*|([^\s"',\[#][^"',\n]*)"""


class _Loaded(NamedTuple):
    config: list[bytes]
    exclusions: Exclusions
    is_known: bool = True
    """False if the config is broken, and no record tells what it excluded before."""


class _Copy(NamedTuple):
    database: Database
    mark: str
    made: float


class _ThreadState(threading.local):
    is_guarding = False


class Guard:
    """Follows the config for one store. Safe to share between threads."""

    def __init__(self, places: Places, store: Store) -> None:
        self._places, self._store = places, store
        self._files = list(map(str, config_files(places)))
        self._ledger = Ledger(places.data_dir)
        self._loaded: _Loaded | None = None
        self._copy: _Copy | None = None
        self._admitting: list[str] = []
        """The mark with which each writer that is under way began."""
        self._thread = _ThreadState()
        self._loading = threading.RLock()
        store.observed.guard = self

    def current(self) -> Exclusions:
        """The exclusions as the config has them at this moment."""
        return self._follow_config().exclusions

    def surveyed(self) -> Exclusions:
        """As `current`, after a new look at the excluded folders, which may have got a clone."""
        return self._follow_config(afresh=True).exclusions

    def repositories(self) -> list[Path]:
        """The git folders of the repositories that are excluded as a whole."""
        exclusions = self.current()
        surveys = filter(None, map(self._ledger.surveys.get, exclusions.folders))
        found = sorted({Path(git) for survey in surveys for git in survey.repositories})
        return [git for git in found if exclusions.covers(str(main_folder(git)))]

    @contextlib.contextmanager
    def admitting(self) -> Iterator[Exclusions]:
        """The exclusions for a pass or an import. If they change, its rows are judged again."""
        exclusions = self._follow_config(afresh=True).exclusions
        if self._ledger.has_news(exclusions.settings) and self._store.observed.path.exists():
            self._try_to_write(_PATIENCE_SECONDS)
        mark = exclusions.mark
        self._admitting.append(mark)
        try:
            yield exclusions
        finally:
            self._admitting.remove(mark)

    def worktree_lists(self) -> list[str]:
        """The folders that change when an excluded repository gets a worktree."""
        surveys = filter(None, map(self._ledger.surveys.get, self.current().folders))
        return [os.path.join(git, "worktrees") for each in surveys for git in each.repositories]

    def hidden(self) -> set[str]:
        """The names of the excluded rows in the trash, whether or not they were forgotten too."""
        from gardener_mcp.exclusions.stored_rows import excluded_in_trash

        with self._store.observed.read():
            return excluded_in_trash(self._store, self.current())

    def forget_unused_paths(self) -> None:
        """After a purge: keep only the paths that an exclusion or a stored row still needs."""
        from gardener_mcp.store.upkeep.setting_aside import stored_paths

        with self._store.observed.write(), self._loading:
            exclusions, ledger = self._follow_config(afresh=True).exclusions, self._ledger
            known = ledger.whereabouts
            places = (
                place for path, _ in stored_paths(self._store) for place in known.places(path, ever)
            )
            needed = {*exclusions.paths, *(path for each in places for path in folders_on(each))}
            known.replace({path: each for path, each in known.timelines.items() if path in needed})
            surveys = ledger.surveys.items()
            ledger.surveys = {path: each for path, each in surveys if path in exclusions.folders}
            if ledger.path.exists():
                ledger.save(exclusions.settings)

    def before_read(self) -> Database | None:
        """Have the exclusions applied. Returns the copy to read instead, if the file lacks them."""
        if self._thread.is_guarding:
            return None
        self._thread.is_guarding = True
        try:
            is_applied = self._is_applied() or self._is_applied(afresh=True)
            if is_applied or self._try_to_write(0 if self._copy else _PATIENCE_SECONDS):
                self._copy = None
                return None
            return self._private_copy()
        finally:
            self._thread.is_guarding = False

    def within_write(self, *, is_ending: bool) -> None:
        """Apply the exclusions and save what was learned, at the start or the end of a write."""
        exclusions = self.current()
        is_overtaken = is_ending and any(mark != exclusions.mark for mark in self._admitting)
        if is_overtaken or self._ledger.has_news(exclusions.settings) or not self._is_applied():
            with self._loading:
                if not self._is_applied(afresh=True) or is_overtaken:
                    _apply(self._store, self.current())
                    self._erase_hints()
                if self._ledger.has_news(settings := self.current().settings):
                    self._ledger.save(settings)

    def _erase_hints(self) -> None:
        """Past hints may quote what is excluded now. If they cannot be erased, they are hidden."""
        from gardener_mcp.store import hint_record

        with contextlib.suppress(StoreError):
            hint_record.erase_texts(self._places.data_dir)

    def _is_applied(self, *, afresh: bool = False) -> bool:
        loaded = self._follow_config(afresh=afresh)
        applied = self._store.observed.get_property(EXCLUSIONS_MARK) or ""
        return applied == loaded.exclusions.mark or not loaded.is_known

    def _try_to_write(self, patience: float) -> bool:
        """An empty write, which applies the exclusions as each one does."""
        with contextlib.suppress(RefusedError, StoreError):
            with self._store.observed.waiting_at_most(patience), self._store.observed.write():
                pass
            return True
        return False

    def _private_copy(self) -> Database:
        with self._loading:
            exclusions, made = self.current(), self._copy
            is_fresh = made and time.monotonic() - made.made < _COPY_SECONDS
            if not (made and is_fresh and made.mark == exclusions.mark):
                from gardener_mcp.store.db.private_copy import PrivateCopy

                private = copy.copy(self._store)
                private.observed = PrivateCopy(self._store.observed)
                _apply(private, exclusions)
                made = self._copy = _Copy(private.observed, exclusions.mark, time.monotonic())
            return made.database

    def _follow_config(self, *, afresh: bool = False) -> _Loaded:
        """Compare the config's bytes, since two quick edits can leave the same time and size."""
        config, loaded = list(map(_bytes_of, self._files)), self._loaded
        if afresh or loaded is None or loaded.config != config:
            with self._loading:
                loaded = self._loaded = self._load(config)
        return loaded

    def _load(self, config: list[bytes]) -> _Loaded:
        ledger, is_known = self._ledger, True
        ledger.load()
        settings = ledger.applied
        # A config that never spoke of exclusions is not parsed, which spares a command an import.
        is_relevant = any(settings) or any(
            b"exclu" in text or b"actions" in text for text in config
        )
        # `--data-dir` also changes where the config is looked for, and that lets nothing in.
        is_elsewhere = settings.config not in self._files and os.path.exists(settings.config)
        if is_relevant and (any(config) or not is_elsewhere):
            try:
                parsed = load_config(self._places)
                folders = tuple(sorted(set(map(str, parsed.exclude_projects))))
                settings = Settings(folders, not parsed.conversations_actions)
                if any(settings):
                    settings = settings._replace(config=self._files[0])
            except ConfigError as error:
                _refuse_if_more_is_meant(config, settings, error)
                is_known = any(settings)
        for folder in settings.folders:
            ledger.survey(folder)
        surveys = filter(None, map(ledger.surveys.get, settings.folders))
        places = [place for survey in surveys for place in survey.places]
        return _Loaded(config, Exclusions(settings, places, ledger.whereabouts), is_known)


def _apply(store: Store, exclusions: Exclusions) -> None:
    from gardener_mcp.exclusions.stored_rows import apply

    apply(store, exclusions)


def _bytes_of(path: str) -> bytes:
    """A config's text, such that its ASCII can be searched whatever the encoding."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().replace(b"\0", b"")
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError:
        return b"exclude_projects = unknown"


def _refuse_if_more_is_meant(config: list[bytes], applied: Settings, error: ConfigError) -> None:
    """A broken config keeps the last exclusions, unless it seems to name a further folder."""
    text = b"\n".join(config).decode(errors="replace")
    items = (item for listed in re.findall(_LISTED, text) for item in re.findall(_ITEM, listed))
    meant = {comparable(os.path.expanduser(item.strip())) for item in items if item}
    if meant.difference(map(comparable, applied.folders)):
        raise StoreError(
            f"Conversations and indexed notes are withheld, as the config may exclude some. {error}"
        ) from error
