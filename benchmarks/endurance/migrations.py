"""Killing the migration of a format 1 store until it is through, on copy after copy."""

import collections
import contextlib
import json
import random
import shutil
import time
from pathlib import Path

import apsw

from endurance.processes import Process
from endurance.transcripts import prose
from gardener_mcp.base.upgrading import Upgrading
from gardener_mcp.context import Caller, make_context
from gardener_mcp.core import garden_over
from gardener_mcp.store.db import migration
from gardener_mcp.store.tables import ids
from gardener_mcp.store.upkeep import health, moving

FIXTURE = Path(__file__).parents[2] / "tests" / "fixtures" / "store-v1" / "data"
ENTRIES, REVISIONS = 150, 3
THREADS, TURNS = 50, 40
PASSWORD = "Plum7" + "tree42x"
TIME = "2026-01-01T00:00:00.000Z"
# A tenth of the product's, so that a small store takes many commits, as a large one does.
SECONDS_PER_COMMIT = 0.025


def opened(data_dir, upgrading=None):
    caller = Caller(author="benchmark", is_owner=True)
    return contextlib.closing(make_context(caller, data_dir=data_dir, upgrading=upgrading))


@contextlib.contextmanager
def connected(path):
    with contextlib.closing(apsw.Connection(str(path))) as connection, connection:
        yield connection


def insert(connection, table, **row):
    marks = ", ".join(f":{column}" for column in row)
    connection.execute(f"INSERT INTO {table}({', '.join(row)}) VALUES ({marks})", row)


def all_rows(path):
    """Each table's rows. The search index has its own check, as its layout follows the commits."""
    tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '*_fts*'"
    with connected(path) as connection:
        rows = {
            table: collections.Counter(connection.execute(f"SELECT * FROM {table}"))
            for (table,) in connection.execute(tables).fetchall()
        }
    words = (word for _, listed in rows.pop("lexicon") for word in listed.split())
    return rows | {"lexicon": set(words)}


class OldStore:
    """The store that release 1.0.0 wrote for the tests, with many more rows of its format.

    With a secret in it, the migration also builds the index again and rewrites the file.
    """

    def __init__(self, folder, has_secret):
        self.folder, self.has_secret = shutil.copytree(FIXTURE, folder), has_secret
        self._histories, self._turns = {}, {}
        choose = random.Random(1)
        for name, fill in (("user.db", self._add_entries), ("observed.db", self._add_turns)):
            with connected(folder / name) as connection:
                fill(connection, choose)
                connection.execute("INSERT INTO everything_fts(everything_fts) VALUES ('rebuild')")
        self._rows_before = {name: all_rows(folder / name) for name in ("user.db", "observed.db")}

        undisturbed = shutil.copytree(folder, folder.with_suffix(".migrated"))
        began = time.monotonic()
        with opened(undisturbed) as context:
            context.store.upgrade()
        self.seconds = time.monotonic() - began
        self._rows_after = {name: all_rows(undisturbed / name) for name in self._rows_before}

    def _add_entries(self, connection, choose):
        for number in range(ENTRIES):
            name, content, notes = f"old-{number}", "", []
            shared = {"name": name, "author": "codex", "created": TIME, "updated": TIME}
            for revision in range(1, REVISIONS + 1):
                content += prose(choose, 40)
                row = shared | {"revision": revision, "type": "knowledge", "content": content}
                if number % 2:
                    notes = [*notes, {"at": TIME, "author": "codex", "text": prose(choose, 20)}]
                    meta = {"status": "open", "priority": "normal", "log": notes}
                    row |= {"type": "task", "meta": json.dumps(meta)}
                insert(connection, "everything" if revision == REVISIONS else "revisions", **row)
                self._histories.setdefault(name, []).insert(0, (content, notes))

    def _add_turns(self, connection, choose):
        shared = {"source": "chats", "author": "claude-code"}
        for number in range(THREADS):
            times = {"started": TIME, "ended": TIME}
            insert(connection, "threads", session=f"old-{number}", length=TURNS, **shared, **times)
            first = ids.first_in_thread(ids.TURNS, connection.last_insert_rowid())
            for position in range(TURNS):
                name, text = f"observed/chats/{first + position:016x}", prose(choose, 80)
                self._turns[name] = text
                if self.has_secret and position == 0:
                    text += f"\nDB_PASSWORD={PASSWORD}"
                row = {"id": first + position, "name": name, "type": "observed", "content": text}
                row |= {"role": "user", "file": 1, "created": TIME, "updated": TIME}
                insert(connection, "everything", **row, **shared)

    def problems_of(self, copy):
        """What is wrong with a copy whose migration has ended."""
        problems = []
        for name, expected in self._rows_after.items():
            if all_rows(copy / name) != expected:
                problems.append(f"{name} is not as after a migration without kills")
            kept = [all_rows(path) for path in copy.glob(f"{name}.v1.bak")]
            held_secret = self.has_secret and name == "observed.db"
            if kept != ([] if held_secret else [self._rows_before[name]]):
                problems.append(f"the copy of {name} from before is wrong")
        for path in filter(Path.is_file, copy.iterdir()):
            if "-part" in path.name or PASSWORD.lower().encode() in path.read_bytes().lower():
                problems.append(f"{path.name} is a draft, or holds the secret")
        with opened(copy) as context:
            problems += [fault.problem for fault in health.check(context.store)]
            problems += self._lost_entries(context)
        return problems

    def _lost_entries(self, context):
        garden = garden_over(context)
        for name, history in self._histories.items():
            stored = [(old.content, old.meta.get("log", [])) for old in garden.history(name)]
            if stored != history:
                yield f"{name} has lost text or notes"
        turns = moving.observed_entries(context.store, set())
        first_lines = {turn.name: turn.content.partition("\n")[0] for turn, _ in turns}
        yield from (f"{name} is lost" for name, _ in self._turns.items() - first_lines.items())


def migrate(copy, log_path):
    """Upgrade a store, and log each stage as it begins."""
    migration._SECONDS_PER_COMMIT = SECONDS_PER_COMMIT
    with open(log_path, "ab", buffering=0) as log:
        upgrading = Upgrading(progress=lambda stage, *_: log.write(f"{stage}\n".encode()))
        with opened(copy, upgrading) as context:
            context.store.upgrade()
            log.write(b"done\n")


def kill_migrations(folder, kills, seed):
    """Returns the number of copies, the kills by the stage that they hit, and all problems."""
    choose = random.Random(seed)
    originals = [OldStore(folder / "secret", True), OldStore(folder / "plain", False)]
    copies, stages, problems = 0, collections.Counter(), []
    copy, log = folder / "copy", folder / "migration.log"
    while stages.total() < kills:
        original = originals[copies % len(originals)]
        shutil.copytree(original.folder, copy)
        copies += 1
        process = None
        while process is None or process.exitcode not in (0, 1):
            log.write_bytes(b"")
            process = Process(target=migrate, args=(copy, log))
            process.start()
            while not log.stat().st_size and process.is_alive():
                time.sleep(0.001)
            # Mostly soon, but at times late enough for the longest stage to end.
            life = original.seconds * choose.random() ** 3
            process.join(life if stages.total() < kills else None)
            process.kill()
            process.join()
            stage = (log.read_text(encoding="utf-8").splitlines() or ["done"])[-1]
            if stage == "done":
                break
            stages[stage.removeprefix("Upgrading ").partition(",")[0]] += 1
        found = ["the migration failed"] if process.exitcode == 1 else original.problems_of(copy)
        problems += [f"copy {copies}: {problem}" for problem in found]
        shutil.rmtree(copy)
    return copies, stages, problems
