"""In any order of events, no excluded word gets out, and no other word is lost.

GARDENER_TEST_EXAMPLES=500 makes it a long run.
"""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from gardener_mcp import Gardener
from gardener_mcp.transfer.backup import backup
from gardener_mcp.transfer.importing import import_path
from support.doors import checkout
from support.excluding import claude_folder, exclude, exported, replies, work
from support.sessions import index
from support.stores import files_holding
from support.systems import CAN_MAKE_LINKS
from support.transcripts import write
from support.worklog import purge

SECRET, OTHER = "secret", "secret-santa"
SLOT_NAMES = "left", "right"
ALIASES = ["worktree", "link"] if CAN_MAKE_LINKS else ["worktree"]
SLOTS = st.sampled_from(SLOT_NAMES)
SECRET_START = "quokka"


@dataclass(eq=False)
class Tenant:
    """What a path is for a while."""

    path: Path
    project: str
    kind: str
    is_known: bool = False
    """Whether the store had a chance to learn it. Without one, the manual promises nothing."""


@dataclass
class Word:
    text: str
    tenant: Tenant
    is_read: bool = False
    is_purged: bool = False


class Life(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(dir=os.getcwd()))
        self.home, self.data = self.root / "home", self.root / "data"
        self.patch = pytest.MonkeyPatch()
        for name, value in (
            ("HOME", self.home),
            ("USERPROFILE", self.home),
            ("GARDENER_DATA", self.data),
        ):
            self.patch.setenv(name, str(value))
        self.tenants = {
            name: Tenant(checkout(self.home / name), name, "main", True) for name in (SECRET, OTHER)
        }
        self.past: list[Tenant] = []
        self.words: list[Word] = []
        self.is_excluded = False
        self.exports: list[Path] = []
        self.garden = index(Gardener())

    def teardown(self):
        try:
            self.index()
            for slot in SLOT_NAMES:
                self.remove(slot, is_pruned=True)
            self.set_exclusion(True)
            self.purge()
            self.restart(is_index_lost=True)
            self.index()
        finally:
            self.garden.close()
            self.patch.undo()
            shutil.rmtree(self.root)

    @initialize(is_excluded=st.booleans(), kind=st.sampled_from(ALIASES))
    def begin(self, is_excluded, kind):
        self.set_exclusion(is_excluded)
        self.occupy(SLOT_NAMES[0], SECRET, kind, is_indexed=True)

    @rule(
        slot=SLOTS,
        project=st.sampled_from([SECRET, OTHER]),
        kind=st.sampled_from([*ALIASES, "own"]),
        is_indexed=st.booleans(),
    )
    def occupy(self, slot, project, kind, is_indexed):
        self.remove(slot, is_pruned=True)
        path, main = self.home / slot, self.home / project
        if kind == "worktree":
            own = main / ".git" / "worktrees" / slot
            write(own / "gitdir", bytes(path / ".git"))
            write(path / ".git", b"gitdir: " + bytes(own))
        elif kind == "link":
            path.symlink_to(main, target_is_directory=True)
        else:
            project = checkout(path).name
        self.tenants[slot] = Tenant(path, project, kind)
        self.past.append(self.tenants[slot])
        self.work(slot)
        if is_indexed:
            self.index()

    @rule(slot=SLOTS, is_pruned=st.booleans())
    def remove(self, slot, is_pruned):
        if tenant := self.tenants.pop(slot, None):
            tenant.path.unlink() if tenant.kind == "link" else shutil.rmtree(tenant.path)
        for project in (SECRET, OTHER) if is_pruned else ():
            shutil.rmtree(self.home / project / ".git" / "worktrees" / slot, ignore_errors=True)

    @rule(slot=SLOTS | st.sampled_from([SECRET, OTHER]))
    def work(self, slot):
        if tenant := self.tenants.get(slot):
            word = self.new_word(tenant)
            work(tenant.path, word)

    @rule(project=st.sampled_from([SECRET, OTHER]))
    def write_memory(self, project):
        word = self.new_word(self.tenants[project])
        name = f"{len(self.words)}.md"
        write(claude_folder(self.home / project) / "memory" / name, word.encode())

    def new_word(self, tenant):
        start = SECRET_START if tenant.project == SECRET else "walrus"
        self.words.append(Word(f"{start}{len(self.words)}x", tenant))
        return self.words[-1].text

    @rule(is_excluded=st.booleans())
    def set_exclusion(self, is_excluded):
        self.is_excluded = is_excluded
        exclude(*[self.home / SECRET] * is_excluded)
        self.check(exported(self.garden))

    @rule()
    def index(self):
        index(self.garden)
        for word in self.words:
            word.tenant.is_known |= not word.is_read and word.tenant in self.tenants.values()
            is_kept_out = self.is_excluded and word.tenant.project == SECRET
            word.is_read |= not is_kept_out
        self.check(replies(self.garden))

    @rule(is_index_lost=st.booleans())
    def restart(self, is_index_lost):
        self.garden.close()
        if is_index_lost:
            (self.data / "observed.db").unlink(missing_ok=True)
            for word in self.words:
                word.is_read = False
                # Of a repository that had a path before any link did, only its turns told.
                word.tenant.is_known &= word.tenant.kind != "own"
        self.garden = Gardener()

    @rule()
    def export(self):
        text = exported(self.garden)
        self.check(text)
        self.exports.append(write(self.root / f"{len(self.exports)}.jsonl", text.encode()))

    @precondition(lambda self: self.exports)
    @rule(choice=st.integers(0, 5))
    def import_an_earlier_export(self, choice):
        import_path(self.garden._context, self.exports[choice % len(self.exports)])
        self.check(exported(self.garden))

    @rule(is_restored=st.booleans())
    def back_up(self, is_restored):
        copy = Path(tempfile.mkdtemp(dir=self.root))
        assert backup(self.garden._context, copy).problems == []
        self.check_bytes(copy)
        if is_restored:
            self.garden.close()
            shutil.rmtree(self.data)
            copy.rename(self.data)
            self.garden = Gardener()
            for word in self.words:
                word.is_read &= not (self.is_excluded and word.tenant.project == SECRET)
            self.check(exported(self.garden))

    @rule()
    def purge(self):
        purge(self.garden._context, trash=True)
        for word in self.words:
            word.is_purged |= self.is_excluded and word.tenant.project == SECRET
        self.check_bytes(self.data)
        self.check(exported(self.garden))

    def barred(self):
        secret = (word for word in self.words if word.tenant.project == SECRET)
        return [word.text for word in secret if self.is_excluded and word.tenant.is_known]

    def is_owed(self, word):
        tenant = word.tenant
        if not word.is_read or word.is_purged or (self.is_excluded and tenant.project == SECRET):
            return False
        neighbours = (other for other in self.past if other.path == tenant.path)
        return tenant.is_known or all(other.project != SECRET for other in neighbours)

    def check(self, text):
        assert [word for word in self.barred() if word in text] == []
        assert [word for word in self.words if self.is_owed(word) and word.text not in text] == []

    def check_bytes(self, folder):
        barred = self.barred()
        # One search for their common start answers for all, unless some are beyond knowing.
        if barred and files_holding(folder, SECRET_START):
            assert [word for word in barred if files_holding(folder, word)] == []


TestLife = pytest.mark.slow(Life.TestCase)
TestLife.settings = settings(
    max_examples=int(os.environ.get("GARDENER_TEST_EXAMPLES", "15")),
    stateful_step_count=20,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
