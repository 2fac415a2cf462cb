"""The core against a model that is a few dictionaries."""

import contextlib
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from gardener_mcp.core import garden_over
from gardener_mcp.errors import ConflictError, NotFoundError
from gardener_mcp.store.upkeep import health
from gardener_mcp.transfer import purging
from gardener_mcp.transfer.backup import backup
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from support.stores import opened

pytestmark = pytest.mark.slow

NAMES = ("plan", "Plan", "a/ü")
WORDS = ("quokka", "zebu", "narwhal")
names = st.sampled_from(NAMES)
texts = st.lists(st.sampled_from((*WORDS, "\r\n", "---")), min_size=1, max_size=2).map(" ".join)
patches = st.dictionaries(st.sampled_from("xy"), st.sampled_from([None, 2, [3]]), max_size=2)


class Version(NamedTuple):
    content: str = ""
    tags: tuple = ()
    meta: tuple = ()
    pinned: bool = False

    @classmethod
    def of(cls, entry):
        return cls(
            entry.content, tuple(entry.tags), tuple(sorted(entry.meta.items())), entry.pinned
        )


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cleanup = contextlib.ExitStack()
        self.folder = Path(tempfile.mkdtemp(dir=Path.home()))
        self.cleanup.callback(shutil.rmtree, self.folder)
        self.places = (self.folder / str(number) for number in range(1000))
        self.move_to(next(self.places))
        self.versions = {}
        self.forgotten = set()
        self.exported = None

    def move_to(self, data_dir):
        self.context = self.cleanup.enter_context(opened(data_dir))
        self.garden = garden_over(self.context)
        self.context.store.user.open()

    def teardown(self):
        with self.cleanup:
            assert health.check(self.context.store) == []

    def live(self, name):
        return None if name in self.forgotten else self.versions.get(name, [None])[-1]

    def written(self, name, version):
        if version != self.live(name):
            self.versions.setdefault(name, []).append(version)
            self.forgotten.discard(name)

    @rule(
        name=names,
        content=st.none() | texts,
        tags=st.sampled_from([None, (), ("t",)]),
        meta=patches,
        pinned=st.none() | st.booleans(),
    )
    def put(self, name, content, tags, meta, pinned):
        self.garden.put(name, content, tags=tags, meta=meta, pinned=pinned)
        base = self.live(name) or Version()
        merged = sorted(item for item in (dict(base.meta) | meta).items() if item[1] is not None)
        given = {"content": content, "tags": tags, "pinned": pinned, "meta": tuple(merged)}
        self.written(name, base._replace(**{k: v for k, v in given.items() if v is not None}))

    @rule(name=names, word=st.sampled_from(WORDS), revision=st.integers(0, 2))
    def append_if_unchanged(self, name, word, revision):
        is_stale = revision != (len(self.versions[name]) if self.live(name) else 0)
        with pytest.raises(ConflictError) if is_stale else contextlib.nullcontext():
            self.garden.put(name, f"\n{word}", append=True, if_revision=revision)
        if not is_stale:
            base = self.live(name) or Version()
            self.written(name, base._replace(content=f"{base.content}\n{word}"))

    @rule(name=names, undo=st.booleans())
    def forget(self, name, undo):
        is_possible = name in self.forgotten if undo else self.live(name) is not None
        with contextlib.nullcontext() if is_possible else pytest.raises(NotFoundError):
            self.garden.forget(name, undo)
        if is_possible:
            self.forgotten ^= {name}

    @rule(name=names, revision=st.integers(1, 3))
    def revert(self, name, revision):
        if revision <= len(self.versions.get(name, ())):
            self.garden.revert(name, revision)
            self.written(name, self.versions[name][revision - 1])

    @rule(name=st.none() | names)
    def purge(self, name):
        if name is None or name in self.versions:
            purging.purge(self.context, purging.plan(self.context, name, trash=name is None))
            for gone in [name] if name else list(self.forgotten):
                del self.versions[gone]
                self.forgotten.discard(gone)
                self.exported = None

    @rule(way=st.sampled_from(["backup", "jsonl", "markdown"]))
    def move_house(self, way):
        path = next(self.places)
        if way == "backup":
            backup(self.context, path)
            self.move_to(path)
        else:
            export(self.context, path, markdown=way == "markdown")
            self.move_to(next(self.places))
            import_path(self.context, path)
            self.exported = path

    @rule()
    def an_old_export_changes_nothing(self):
        if self.exported:
            report = import_path(self.context, self.exported)
            assert (report.added, report.updated, report.skipped) == (0, 0, [])

    @invariant()
    def entries_and_histories_agree(self):
        for name in NAMES:
            entry = self.garden.get(name)
            assert (entry and Version.of(entry)) == self.live(name)
            if name in self.versions:
                history = self.garden.history(name)[::-1]
                numbered = [(item.revision, Version.of(item)) for item in history]
                assert numbered == list(enumerate(self.versions[name], 1))

    @invariant()
    def search_finds_exactly_the_live_entries(self):
        for word in WORDS:
            holders = {name for name in NAMES if word in (self.live(name) or Version()).content}
            assert {hit.name for hit in self.garden.find(f'"{word}"')} == holders


def test_the_core_agrees_with_the_model():
    run_state_machine_as_test(
        Machine,
        settings=settings(
            max_examples=15,
            stateful_step_count=25,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
