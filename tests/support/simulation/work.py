"""The random things that an owner and their agents do on one machine."""

import contextlib
import itertools
import zlib
from datetime import timedelta

from gardener_mcp import ConflictError, InvalidInputError, NotFoundError
from gardener_mcp.store.db.identity import conversation_name
from support.shared_work import read, session
from support.simulation.ledger import words_in
from support.transcripts import write
from support.worklog import purge

NOTES = [f"note-{number}" for number in range(6)]
TASKS = [f"task-{number}" for number in range(4)]
FILES = ["minutes.md", "agenda.md"]
OBSERVED = "observed/"
PARTS = ["turn", "command"]


def history(machine, name):
    with contextlib.suppress(NotFoundError):
        return machine.garden.history(name)
    return []


def name_of_conversation(session):
    return conversation_name("claude-code", session)


class Work:
    """Few names are used, so that the machines often change one entry without knowing."""

    def __init__(self, ledger, chance, counts):
        self.ledger, self.chance, self.counts = ledger, chance, counts
        self._numbers = itertools.count()
        self._whole_words = {}
        self.excluding = []
        """The machines that keep the project out at present."""
        self._sessions = {}
        self._purged_sessions = set()

    def weights(self):
        """Each kind of work, and how often it is done."""
        return {
            self.put: 8,
            self.append: 12,
            self.change_fields: 5,
            self.change_task: 12,
            self.memo: 1,
            self.recall: 1,
            self.absorb: 1,
            self.forget: 3,
            self.restore: 3,
            self.purge: 1.5,
            self.talk: 4,
            self.forget_talk: 1.5,
            self.purge_talk: 0.7,
            self.empty_trash: 0.3,
        }

    def word(self):
        """A new word, whose end stays whole in the search index, and is like no other's.

        The index leaves out what a word shares with the one before. And the remains of a word on a
        free page, partly overwritten, must not spell another.
        """
        number = next(self._numbers)
        end = f"zq{zlib.crc32(str(number).encode()):010}"
        self._whole_words[end] = f"w{number}{end}"
        return self._whole_words[end]

    def _write(self, machine, name, kind, call):
        word, before = self.word(), history(machine, name)
        was_live = machine.garden.get(name) is not None
        self.ledger.note_write(call(word), kind, words_in(word)[0], before, was_live)
        self.counts["writes"] += 1

    def _project(self, machine):
        return self.chance.choice([None, machine.clone])

    def put(self, machine):
        name, project = self.chance.choice(NOTES), self._project(machine)
        self._write(machine, name, "text", lambda w: machine.garden.put(name, w, project=project))

    def append(self, machine):
        name = self.chance.choice(NOTES + self._live(machine, TASKS))
        self._write(machine, name, "append", lambda w: machine.garden.put(name, w, append=True))

    def change_fields(self, machine):
        name, key = self.chance.choice(NOTES), self.chance.choice(["tags", "colour", "size"])

        def change(word):
            if key == "tags":
                entry = machine.garden.get(name)
                return machine.garden.put(name, tags=[*(entry.tags[-2:] if entry else ()), word])
            return machine.garden.put(name, meta={key: word}, pinned=self.chance.random() < 0.3)

        self._write(machine, name, "fields", change)

    def change_task(self, machine):
        name, live = self.chance.choice(TASKS), self._live(machine, TASKS)
        task, choose = machine.garden.task, self.chance.choice
        if name not in live or self.chance.random() < 0.1:
            self._write(machine, name, "text", lambda word: task(name, word))
            return
        change = choose(
            [
                {},
                {"status": choose(["open", "doing", "done", "cancelled"]), "take_over": True},
                {"priority": choose(["low", "high"])},
                {"blocked_by": [choose(live)]},
            ]
        )
        # A task may not come to wait for itself, nor start while it waits.
        with contextlib.suppress(InvalidInputError, ConflictError):
            self._write(machine, name, "note", lambda word: task(name, note=word, **change))

    def memo(self, machine):
        word = self.word()
        memos = [name for name in self.ledger.writes if name.startswith("memo/")]
        outdated = self._live(machine, memos[-1:] if self.chance.random() < 0.5 else [])
        entry = machine.agent().memo(f"Remember the orchard {word}", replaces=outdated)
        for name in outdated:
            self.ledger.note_forget(name, history(machine, name), undo=False)
        self.ledger.note_write(entry, "text", words_in(word)[0], [], was_live=False)
        self.counts["writes"] += 1

    def recall(self, machine):
        machine.garden.recall("orchard", limit=2)

    def absorb(self, machine):
        name = self.chance.choice(FILES)

        def absorb(word):
            return machine.garden.absorb(write(machine.home / name, word.encode()), name=name)

        self._write(machine, name, "text", absorb)

    def _live(self, machine, names):
        return [name for name in names if machine.garden.get(name)]

    def _any_name(self):
        names = self.chance.choice([NOTES, NOTES, TASKS, FILES, list(self.ledger.writes) or NOTES])
        return self.chance.choice(names)

    def forget(self, machine):
        for name in self._live(machine, [self._any_name()]):
            machine.garden.forget(name)
            self.ledger.note_forget(name, history(machine, name), undo=False)
            self.counts["forgets"] += 1

    def restore(self, machine):
        if trash := machine.garden.trash():
            self.bring_back(machine, self.chance.choice(trash).name)

    def bring_back(self, machine, name):
        # A turn of a forgotten conversation is refused, as is a task that would wait for itself.
        with contextlib.suppress(ConflictError, InvalidInputError):
            machine.garden.forget(name, undo=True)
            if not name.startswith(OBSERVED):
                self.ledger.note_forget(name, history(machine, name), undo=True)
            self.counts["restores"] += 1

    def purge(self, machine):
        name = self._any_name()
        if before := history(machine, name):
            purge(machine.context, name)
            self.ledger.note_purge(name, before)
            self.counts["purges"] += 1

    def talk(self, machine):
        """Go on with this machine's conversation, or start another."""
        going = self._sessions.get(machine.name)
        if not going or going.name in self._purged_sessions or self.chance.random() < 0.1:
            name = f"talk-{len(self.ledger.turns)}"
            now = machine.now() + timedelta(minutes=30)
            going = self._sessions[machine.name] = session(machine, machine.clone, name, now=now)
        for step in self.chance.choices([going.asks, going.says, going.runs], k=3):
            word = self.word()
            step(f"make {word}")
            self.ledger.turns[going.name] += words_in(word)
            self.counts["turns and commands"] += 1
        read(machine)

    def _any_part(self, machine):
        """The name of a conversation or of a row of one, and its session and word if it is here."""
        talks = [word for words in self.ledger.turns.values() for word in words]
        for word in self.chance.sample(talks[-60:], min(1, len(talks))):
            for hit in machine.garden.find(self._whole_words[word], kind=PARTS):
                if word in hit.content:
                    yield hit, word

    def forget_talk(self, machine):
        for hit, _ in self._any_part(machine):
            machine.garden.forget(self.chance.choice([hit.name, hit.meta["session"]]))
            self.counts["forgets"] += 1

    def purge_talk(self, machine):
        for hit, word in self._any_part(machine):
            if self.chance.random() < 0.7:
                purge(machine.context, hit.name)
                self.ledger.note_purged_turns([word])
            else:
                purge(machine.context, hit.meta["session"])
                self._note_purged_session(hit.meta["session"])
            self.counts["purges"] += 1

    def _note_purged_session(self, session):
        self.ledger.note_purged_turns(self.ledger.turns[session])
        self._purged_sessions.add(session)

    def empty_trash(self, machine):
        if machine in self.excluding:
            return  # That would also erase what is set aside, some of it here alone.
        sessions = {name_of_conversation(session): session for session in self.ledger.turns}
        for item in machine.garden.trash():
            if item.name in sessions:
                self._note_purged_session(sessions[item.name])
            elif item.name.startswith(OBSERVED):
                self.ledger.note_purged_turns(words_in(item.excerpt))
            else:
                self.ledger.note_purge(item.name, history(machine, item.name))
            self.counts["purges"] += 1
        purge(machine.context, trash=True)
