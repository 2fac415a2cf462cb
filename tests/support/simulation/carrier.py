"""A sync program at its worst, between the machines' own copies of the shared folder."""

from support.doors import bytes_under
from support.transcripts import write

CONFLICT_NAMES = ("{} (conflicted copy).gardener", "{}.sync-conflict-20270301-ABCDEFG.gardener")


class Carrier:
    def __init__(self, machines, chance, counts):
        self.machines, self.chance, self.counts = machines, chance, counts
        self._ever = {}
        """Every file that was seen, by its path, also if its writer has deleted it since."""
        self._strays = {}
        """Conflict copies and files that came back, which have yet to reach their writer."""

    def carry_badly(self):
        """Bring one machine some of the changes to another's files, as a third may have them."""
        chance = self.chance
        writer, reader, third = chance.sample(self.machines, 3)
        there = _files(third if chance.random() < 0.2 else writer, writer)
        here, whole = _files(reader, writer), _files(writer, writer)
        self._ever |= whole
        for path in sorted(there.keys() | here.keys()):
            if there.get(path) == here.get(path):
                continue
            luck = chance.random()
            if luck < 0.25:
                self.counts["files held back"] += 1
            elif path not in there:
                (reader.folder / path).unlink()
            elif luck < 0.35 and there[path]:
                write(reader.folder / path, there[path][: chance.randrange(len(there[path]))])
                self.counts["files cut"] += 1
            else:
                write(reader.folder / path, there[path])

    def repeat_a_file(self):
        """Bring any file again, however old, under its own name or as a conflict copy."""
        if not self._ever:
            return
        path = self.chance.choice(list(self._ever))
        content = self._ever[path]
        if self.chance.random() < 0.5:
            path = self.chance.choice(CONFLICT_NAMES).format(path.removesuffix(".gardener"))
        write(self.chance.choice(self.machines).folder / path, content)
        self._strays[path] = content
        self.counts["files repeated"] += 1

    def spoil_an_original(self):
        """Delete or cut a file on the very machine that wrote it."""
        writer = self.chance.choice(self.machines)
        files = _files(writer, writer)
        if len(files) < 2:
            return  # A folder without any file counts as away, and needs its owner.
        path = self.chance.choice(sorted(files))
        if self.chance.random() < 0.5:
            (writer.folder / path).unlink()
        else:
            write(writer.folder / path, files[path][: len(files[path]) // 2])
        self.counts["files lost at their writer"] += 1

    def carry_all(self):
        """Make all copies of the folder alike. Returns whether any changed."""
        has_changed = False
        for writer in self.machines:
            for path in [path for path in self._strays if path.startswith(writer.id)]:
                write(writer.folder / path, self._strays.pop(path))
                has_changed = True
            whole = _files(writer, writer)
            for reader in self.machines:
                here = _files(reader, writer)
                has_changed |= here != whole
                for path in here.keys() - whole.keys():
                    (reader.folder / path).unlink()
                for path, content in whole.items() - here.items():
                    write(reader.folder / path, content)
        return has_changed


def _files(holder, writer):
    """What one machine has of another's files. No carrier takes a hidden draft along."""
    device = writer.id
    found = bytes_under(holder.folder / device).items()
    return {f"{device}/{name}": data for name, data in found if not name.startswith(".")}
