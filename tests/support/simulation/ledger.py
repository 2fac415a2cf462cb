"""What was acknowledged on any machine, and what must follow from it on all.

It restates the rules of docs/reference/devices.md, and imports nothing of the product. Each text
that is written holds a word of its own, by which it is counted, and looked for after a purge.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

WORD = r"zq\d{10}"
_UNSTABLE = ("weight", "faded", "blocked_by", "replaces")
"""Keys of `meta` that time, or the purge of another entry, changes without a revision."""


def words_in(value):
    return re.findall(WORD, repr(value))


def version_of(entry):
    meta = {key: value for key, value in entry.meta.items() if key not in _UNSTABLE}
    fields = entry.type, entry.content, tuple(entry.tags), entry.pinned, entry.attachment
    return entry.updated, entry.author, *fields, meta


@dataclass(eq=False)
class Write:
    kind: str
    """`text` replaces the text, `append` and `note` add, and `fields` does neither."""
    word: str
    version: tuple
    seen: frozenset
    """The writes that its machine had of this entry."""
    starts_over: bool
    """Whether it found no live entry, and so kept nothing of what it had seen."""
    was_forgotten: bool = False
    was_restored: bool = False

    @property
    def origins(self):
        """The writes that made the entries which this one goes on from."""
        return {write for write in self.seen if not write.seen} or {self}


class Ledger:
    def __init__(self):
        self.writes = defaultdict(list)
        self.turns = defaultdict(list)
        """The words of each conversation, in their order."""
        self._purged_origins = set()
        self._purged_turns = set()

    def among(self, name, history):
        """The writes that a history shows. No two revisions of an entry are made at one time."""
        times = {entry.updated for entry in history}
        return frozenset(write for write in self.writes[name] if write.version[0] in times)

    def note_write(self, entry, kind, word, history, was_live):
        seen = self.among(entry.name, history)
        if history and entry.revision == history[0].revision:
            return  # Nothing differed.
        self.writes[entry.name].append(Write(kind, word, version_of(entry), seen, not was_live))

    def note_forget(self, name, history, undo):
        for write in self.among(name, history):
            write.was_restored |= undo
            write.was_forgotten |= not undo

    def note_purge(self, name, history):
        self._purged_origins |= {write for write in self.among(name, history) if not write.seen}

    def note_purged_turns(self, words):
        self._purged_turns.update(words)

    def kept(self, name):
        return [w for w in self.writes[name] if w.origins.isdisjoint(self._purged_origins)]

    def kept_turns(self, session):
        return [word for word in self.turns[session] if word not in self._purged_turns]

    def words(self):
        """Those that must be on every machine, and those that may be on none."""
        written = {write.word for writes in self.writes.values() for write in writes}
        kept = {write.word for name in self.writes for write in self.kept(name)}
        kept |= {word for session in self.turns for word in self.kept_turns(session)}
        return kept, (written - kept) | self._purged_turns

    def check_entry(self, name, history, is_live):
        kept = self.kept(name)
        versions = [version_of(entry) for entry in history if not entry.merged]
        for write in kept:
            assert write.version in versions, f"{name} lost a write: {write.version}"
        assert len(versions) == len(kept), f"{name} has a revision twice, or a purged one"
        if kept:
            _check_shown(name, kept, history[0])
            _check_trash(name, kept, is_live)


def _unseen_by(writes, others):
    return [write for write in writes if not any(write in other.seen for other in others)]


def _check_shown(name, writes, latest):
    shown = Counter(words_in([latest.content, latest.meta.get("log")]))
    assert set(shown.values()) <= {1}, f"{name} has an append or a note twice: {shown}"
    new_starts = [write for write in writes if write.starts_over]
    texts = [write for write in writes if write.kind == "text"]
    appends = [write for write in writes if write.kind == "append" and not write.starts_over]
    notes = [write for write in writes if write.kind == "note" and not write.starts_over]
    for write in _unseen_by(appends, texts + new_starts) + _unseen_by(notes, new_starts):
        assert write.word in shown, f"{name} does not show the {write.kind} {write.word}"
    showing = [write for write in texts if write.word in shown]
    assert showing == _unseen_by(showing, texts), f"{name} shows a text that was replaced"
    rivals = _unseen_by(texts, texts + new_starts)
    if all(write.kind == "text" for write in new_starts):
        assert len(showing) == 1, f"{name} shows {len(showing)} of {len(rivals)} texts"


def _check_trash(name, writes, is_live):
    """Where forgets and restores crossed, it is enough that all machines agree."""
    latest = _unseen_by(writes, writes)
    if not all(write.was_forgotten for write in latest):
        assert is_live, f"{name} is in the trash with an edit that nobody forgot"
    elif not any(write.was_restored for write in latest):
        assert not is_live, f"{name} was forgotten, and is live"
