"""Three machines, their work, their carrier and their bad luck, all from one seed."""

import contextlib
import random
import secrets
import shutil
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from unittest import mock

from gardener_mcp.devices.folder import listing
from gardener_mcp.store.upkeep import health
from support import shared_work
from support.devices import Machine
from support.shared_work import clone
from support.simulation import kills
from support.simulation.carrier import Carrier
from support.simulation.ledger import WORD, Ledger, version_of, words_in
from support.simulation.work import OBSERVED, Work, history, name_of_conversation

_SKEWS = [timedelta(days=days) for days in (0, 0, 0, 0.002, -0.002, 0.3, -0.3, 400, -400)]
_MOST_TURNS_TO_REST = 12
# In a child process, since closing a database file here would drop this process's locks.
_SEARCH_BYTES = f"""
import pathlib, re, sys
for path in pathlib.Path(sys.argv[1]).glob("*/data/**/*"):
    if path.is_file():
        for word in set(re.findall(rb"{WORD}", path.read_bytes())):
            print(word.decode(), path.relative_to(sys.argv[1]).as_posix())
"""


@contextlib.contextmanager
def simulated(root, seed):
    with (
        mock.patch.object(secrets, "token_hex", kills.seeded_ids(seed)),
        kills.killer() as kill,
        contextlib.ExitStack() as stack,
    ):
        yield World(root, seed, kill, stack)


class World:
    def __init__(self, root, seed, kill, stack):
        self.root, self._kill, self._stack = root, kill, stack
        self.chance, self.counts, self.ledger = random.Random(seed), Counter(), Ledger()
        self._time = datetime(2027, 3, 1, tzinfo=UTC)
        self._away = []
        self.machines = [self._new_machine(name) for name in ("laptop", "desk", "attic")]
        self.carrier = Carrier(self.machines, self.chance, self.counts)
        self.work = Work(self.ledger, self.chance, self.counts)
        first, *others = self.machines
        self._key = first.init()
        for machine in others:
            self._join(machine)

    def _new_machine(self, name):
        machine = Machine(self.root, name, self.root / name / "shared")
        machine.clock = lambda: self._time
        machine.clone = clone(machine, f"{name}-code/shop")
        return self._stack.enter_context(contextlib.closing(machine))

    def _join(self, machine):
        shutil.copytree(self.machines[0].folder, machine.folder)
        return machine.join(self._key)

    def run(self, steps):
        carrier = self.carrier
        weights = self.work.weights() | {
            self._round: 11,
            self._round_amid_work: 3,
            self._hurried_round: 2,
            self._killed_round: 3,
            self._set_clock: 1,
            self._leave: 0.3,
            self._lose_index: 0.3,
            self._switch_exclusion: 0.5,
            lambda _: carrier.carry_badly(): 28,
            lambda _: carrier.repeat_a_file(): 2,
            lambda _: carrier.spoil_an_original(): 0.3,
        }
        for step in self.chance.choices(list(weights), list(weights.values()), k=steps):
            self._take(step, self.chance.choice(self.machines))

    def _take(self, step, machine):
        # The odd milliseconds keep two steps from having one time, whatever the clocks say.
        self._time += timedelta(minutes=self.chance.randrange(30), milliseconds=1)
        with machine.at_home():
            step(machine)

    def _round(self, machine):
        if machine in self._away:
            self._away.remove(machine)
            machine.join(self._key)
        else:
            machine.garden.devices_sync()
        self.counts["rounds"] += 1

    def _round_amid_work(self, machine):
        """Work goes on between two files of a round, and while one is being written."""
        weights, put_file = self.work.weights(), listing.put_file

        def work(*_):
            self._take(self.chance.choices(list(weights), list(weights.values()))[0], machine)

        if machine not in self._away:
            with mock.patch.object(listing, "put_file", lambda *a: work() or put_file(*a)):
                machine.sync(progress=lambda *_: self.chance.random() < 0.2 and work())
            self.counts["rounds amid work"] += 1

    def _hurried_round(self, machine):
        if machine not in self._away:
            self.counts["rounds out of time"] += not machine.sync(seconds=0).is_complete

    def _killed_round(self, machine):
        if machine not in self._away:
            self.counts["rounds killed"] += self._kill(machine, int(300 ** self.chance.random()))

    def _leave(self, machine):
        """Stop sharing until this machine's next round."""
        if machine not in self._away:
            machine.garden.devices_leave()
            self._away.append(machine)
            self.counts["leaves"] += 1

    def _lose_index(self, machine):
        """A forgotten turn is not read again, so only the folder can bring it back."""
        if machine in self._away or machine in self.work.excluding:
            return
        machine.sync()
        machine.close()
        (machine.data_dir / "observed.db").unlink()
        self.counts["indexes lost"] += 1

    def _switch_exclusion(self, machine):
        if machine in self.work.excluding:
            self.work.excluding.remove(machine)
            machine.configure("")
        else:
            self.work.excluding.append(machine)
            machine.configure(f"exclude_projects = ['{machine.clone}']")
            self.counts["exclusions"] += 1

    def _set_clock(self, machine):
        machine.skew = self.chance.choice(_SKEWS)
        self.counts["clocks set"] += 1

    def come_to_rest(self):
        """Let the carrier do its job, until no round changes the folder."""
        for machine in list(self.work.excluding):
            self._switch_exclusion(machine)
        self.carrier.carry_all()
        for machine in self.machines:
            with machine.at_home():
                self._round(machine)
        for _ in range(_MOST_TURNS_TO_REST):
            rounds = [machine.sync() for machine in self.machines]
            if not self.carrier.carry_all() and not any(done.changes for done in rounds):
                return
        raise AssertionError("The devices do not come to rest.")

    def check(self):
        self.come_to_rest()
        self._check_machines(self.machines)

    def check_at_the_end(self):
        """Bring back what is forgotten of conversations, and have a new machine join."""
        self.check()
        first = self.machines[0]
        for _ in ("whole conversations", "their parts"):
            for item in first.garden.trash():
                if item.name.startswith(OBSERVED):
                    self.work.bring_back(first, item.name)
        self.come_to_rest()
        self.come_to_rest()  # Only now is read what was said in a forgotten conversation.
        newcomer = self._new_machine("spare")
        self._join(newcomer)
        self._check_machines([*self.machines, newcomer])
        for session in self.ledger.turns:
            stored = words_in([text for _, text, _ in _talk(first, session)])
            written = self.ledger.kept_turns(session)
            assert stored == written, f"{session} has {stored}, and not {written}"
        for machine in self.machines:
            assert health.check(machine.context.store) == []

    def _check_machines(self, machines):
        for machine in machines:
            for name in list(self.ledger.writes):
                is_live = machine.garden.get(name) is not None
                self.ledger.check_entry(name, history(machine, name), is_live)
        first, *others = map(self._state, machines)
        for machine, state in zip(machines[1:], others, strict=True):
            for key, value in first.items():
                assert state[key] == value, f"{key} differs on {machine.name}: {state[key]} {value}"
        self._check_bytes()
        for machine in machines:
            with machine.at_home():
                devices = machine.garden.devices()
            assert (devices.problems, devices.notices) == ((), ()), devices

    def _state(self, machine):
        """All that machines must agree on. Revision numbers and paths are each one's own."""
        garden = machine.garden
        state = {session: _talk(machine, session) for session in self.ledger.turns}
        state["the trash"] = sorted((x.name, x.forgotten, x.forgotten_by) for x in garden.trash())
        for name in self.ledger.writes:
            state[name] = [
                (
                    version_of(entry),
                    dict(entry.meta),
                    entry.created,
                    bool(entry.conflict),
                    entry.project and entry.project.endswith("shop"),
                )
                for entry in history(machine, name)[:1]
            ]
        return state

    def _check_bytes(self):
        kept, purged = self.ledger.words()
        command = [sys.executable, "-S", "-c", _SEARCH_BYTES, str(self.root)]
        lines = subprocess.run(command, capture_output=True, check=True, text=True).stdout
        found = [line.split(" ", 1) for line in lines.splitlines()]
        for machine in self.machines:
            place = f"the folder of {machine.name}"
            found += [(word, place) for word in set(words_in(machine.decrypted_folder()))]
        left = [(word, place) for word, place in found if word in purged]
        assert not left, f"Purged text is left: {left}"
        assert not kept or any(word in kept for word, _ in found), "The search finds nothing."


def _talk(machine, session):
    """The name, text and meta of a conversation's live turns and commands, in their order."""
    found = shared_work.state(machine, name_of_conversation(session))
    return found[0] if found else []
