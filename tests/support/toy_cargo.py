"""A cargo of plain words, for testing the folder and the round apart from what really travels.

"a>b" is a word that builds on "a". "!a" purges "a". "?a" is refused.
"""

import json
from functools import partial

from gardener_mcp.devices import cargoes
from gardener_mcp.devices.cargo import Intake, Parcel
from gardener_mcp.errors import InvalidInputError

offers = []
"""The data folder and the content of each parcel that a toy cargo was offered."""


class Words:
    def __init__(self, context, name="words", database="user"):
        self.name = name
        self.database = getattr(context.store, database)
        if not self.database.rows("SELECT 1 FROM sqlite_schema WHERE name = ?", (name,)):
            self.database.execute(f"CREATE TABLE {name}(word PRIMARY KEY, unsent, sender)")

    def add(self, *words):
        for word in words:
            self._store(word, unsent=True, sender=None)

    def all(self):
        return sorted(self.senders())

    def senders(self):
        return dict(self.database.rows(f"SELECT word, sender FROM {self.name}"))

    def _store(self, word, unsent, sender):
        with self.database.write():
            is_new = word not in self.senders() and f"!{word}" not in self.senders()
            if is_new:
                sql = f"INSERT INTO {self.name} VALUES (?, ?, ?)"
                self.database.execute(sql, (word, unsent, sender))
            if word.startswith("!"):
                self.database.execute(f"DELETE FROM {self.name} WHERE word = ?", (word[1:],))
            if not unsent:
                self._mark_sent(word)
        return is_new

    def _mark_sent(self, word):
        self.database.execute(f"UPDATE {self.name} SET unsent = 0 WHERE word = ?", (word,))

    def start(self):
        self.database.execute(f"UPDATE {self.name} SET unsent = 1")

    def stop(self):
        pass

    def parcels(self):
        for (word,) in self.database.rows(f"SELECT word FROM {self.name} WHERE unsent"):
            yield Parcel(json.dumps(word).encode(), partial(self._mark_sent, word))

    def take_in(self, content, sender):
        offers.append((self.database.path.parent, content))
        word = _word_in(content)
        if word.startswith("?"):
            return Intake(refused=("a word in doubt.",))
        if ">" in word and word.rpartition(">")[0] not in self.senders():
            return Intake(waits=True)
        return Intake(changes=self._store(word, unsent=False, sender=sender))

    def finish_intake(self):
        pass

    def sifted(self, content):
        return None if self.holds_purged(content) else content

    def holds_purged(self, content):
        return f"!{_word_in(content)}" in self.senders()

    def erasure_mark(self):
        return str(sum(word.startswith("!") for word in self.senders()))


def _word_in(content):
    try:
        return json.loads(content)
    except ValueError as error:
        raise InvalidInputError(f"{content} is no word.") from error


def toys(context):
    return [Words(context), Words(context, "talk", "observed")]


def carry_only_toys(monkeypatch):
    monkeypatch.setattr(cargoes, "all_cargoes", toys)
    offers.clear()


def words(machine):
    return toys(machine.context)[0]


def talk(machine):
    return toys(machine.context)[1]


def say(machine, *new):
    """Send each word in a file of its own."""
    for word in new:
        words(machine).add(word)
        machine.sync()


def offered_to(machine):
    return [json.loads(content) for folder, content in offers if folder == machine.data_dir]


def in_folder(machine):
    """Each word as often as the folder holds it."""
    parcels = (parcel for letter in machine.letters() for parcel in letter.parcels)
    return sorted(json.loads(parcel.content) for parcel in parcels)
