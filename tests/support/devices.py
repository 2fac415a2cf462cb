"""Machines with their own homes, data folders and clocks, which share through one folder."""

import contextlib
import os
from datetime import UTC, datetime, timedelta
from unittest import mock

from gardener_mcp.context import Caller, Context, make_context
from gardener_mcp.core import garden_over
from gardener_mcp.devices import membership, rounds
from gardener_mcp.devices.folder import envelope, listing
from support import doors


class Machine:
    """One device, under `root/name`. Add to `skew` to put its clock wrong.

    `folder` is where it sees the shared folder. Machines with the same one need no carrier.
    """

    def __init__(self, root, name, folder=None):
        self.name = name
        self.home = root / name
        self.home.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.home / "data"
        self.folder = folder or root / "shared"
        self.clock = lambda: datetime.now(UTC)
        self.skew = timedelta()
        owner = Caller(author="owner", is_owner=True)
        with self.at_home():
            plain = make_context(owner, self.home / "gardener", self.data_dir)
        self.context = Context(plain.places, plain.store, owner, plain.exclusions, self.now)
        self.garden = garden_over(self.context)

    def now(self):
        return self.clock() + self.skew

    def agent(self, name="codex", **traits):
        """The facade as an agent on this machine has it."""
        return garden_over(self.context.acting_as(Caller(author=name, is_owner=False, **traits)))

    @property
    def environment(self):
        home = str(self.home)
        return {"HOME": home, "USERPROFILE": home, "GARDENER_DATA": str(self.data_dir)}

    def at_home(self):
        """In this block, `~` is this machine's."""
        return mock.patch.dict(os.environ, self.environment)

    def cli(self, *arguments, **options):
        with self.at_home():
            return doors.cli(*arguments, **options)

    def configure(self, text):
        self.data_dir.mkdir(exist_ok=True)
        self.context.places.config.write_text(text, encoding="utf-8")

    def init(self):
        """Start sharing, and return the key."""
        with self.at_home():
            return self.garden.devices_init(self.folder, self.name)

    def join(self, key):
        with self.at_home():
            return self.garden.devices_join(self.folder, key, self.name)

    def sync(self, **options):
        with self.at_home():
            return rounds.run_round(self.context, **options)

    @property
    def id(self):
        return membership.latest(self.data_dir).id

    def files(self, writer=None):
        """The files in this machine's folder that it wrote, or another did, by their numbers."""
        paths = (self.folder / (writer or self).id).glob(f"*{listing.SUFFIX}")
        return sorted(paths, key=lambda path: int(path.name.partition("-")[0]))

    def letters(self):
        """Every file in this machine's folder, decrypted."""
        key = membership.read_key(self.data_dir)
        paths = sorted(listing.list_files(self.folder).signatures)
        return [envelope.unseal(self.folder / path, key) for path in paths]

    def decrypted_folder(self):
        """The bytes of all parcels in this machine's folder."""
        return b"\n".join(item.content for letter in self.letters() for item in letter.parcels)

    def close(self):
        self.context.close()


@contextlib.contextmanager
def machines(root, *names):
    """Machines that do not share yet."""
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(contextlib.closing(Machine(root, name))) for name in names]


@contextlib.contextmanager
def sharing(root, *names):
    """Machines that share through `root/shared`, and have all heard each other."""
    with machines(root, *names) as made:
        connect(*made)
        yield made


def connect(first, *others):
    key = first.init()
    for machine in others:
        machine.join(key)
    settle(first, *others)


def settle(*machines, most_turns=6):
    """Run rounds on all in turn, until none takes in or writes anything."""
    for _ in range(most_turns):
        done = [machine.sync() for machine in machines]
        if not any(item.files_read or item.files_written for item in done):
            return
    raise AssertionError("The devices do not come to rest.")
