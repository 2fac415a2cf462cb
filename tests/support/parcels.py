"""Stores that hand each other parcels of written entries, with no folder between them."""

import contextlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from gardener_mcp.core import garden_over
from gardener_mcp.devices.cargoes.entries import EntriesCargo
from gardener_mcp.store.tables import ancestry, written
from gardener_mcp.store.upkeep import moving
from support.stores import opened


class Clock:
    """Each reading is a second after the last."""

    def __init__(self):
        self.moment = datetime(2027, 3, 1, tzinfo=UTC)

    def __call__(self):
        self.moment += timedelta(seconds=1)
        return self.moment


class Peer:
    def __init__(self, name, context, clock):
        self.name, self.skew = name, timedelta()
        self.context = replace(context, now=lambda: clock() + self.skew)
        self.garden = garden_over(self.context)
        self.sent = []
        self.cargo.start()

    @property
    def cargo(self):
        return EntriesCargo(self.context)

    def send(self):
        """What was unsent, as the contents of parcels."""
        before = len(self.sent)
        for parcel in self.cargo.parcels():
            self.sent.append(parcel.content)
            parcel.mark_sent()
        return self.sent[before:]

    def take(self, sender, contents):
        intakes = [self.cargo.take_in(content, sender.name) for content in contents]
        self.cargo.finish_intake()
        return intakes

    def state(self):
        """All that devices must agree on."""
        database, state = self.context.store.user, {}
        for name in moving.written_names(self.context.store):
            entry, trashed = written.latest(database, name), written.in_trash(database, name)
            heads = ancestry.standings(database, name, written.heads(database, name))
            past = {
                (item.updated, item.content, repr(item.meta.get("log")))
                for item in self.garden.history(name)
                if not item.merged
            }
            same_number = replace(entry, revision=0)
            state[name] = same_number, bool(entry.conflict), trashed and trashed[1:], heads, past
        return state


@contextlib.contextmanager
def peers(folder, *names):
    clock = Clock()
    with contextlib.ExitStack() as stack:
        yield [Peer(name, stack.enter_context(opened(folder / name)), clock) for name in names]


def exchange(*everyone):
    """Give each what the others have not sent yet."""
    for sender, contents in [(peer, peer.send()) for peer in everyone]:
        for receiver in everyone:
            if receiver is not sender:
                intakes = receiver.take(sender, contents)
                assert not any(intake.waits or intake.refused for intake in intakes)
