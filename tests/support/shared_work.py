"""Agents at work on several machines, and parcels that are handed over one by one."""

from gardener_mcp.devices.cargoes.conversations import ConversationsCargo
from gardener_mcp.entries.reading import conversation_named
from gardener_mcp.store.db.identity import conversation_name
from gardener_mcp.store.tables import ids
from support.doors import repository
from support.sessions import Session, index

SESSION = "11111111-2222-3333-4444-555555555555"
NAME = conversation_name("claude-code", SESSION)


def clone(machine, path="shop", branch="main", remote="shop"):
    folder = machine.home / path
    repository(folder, branch)
    with (folder / ".git" / "config").open("a", encoding="utf-8") as config:
        config.write(f'[remote "origin"]\n\turl = https://example.invalid/acme/{remote}.git\n')
    return folder


def session(machine, folder, name=SESSION, **traits):
    return Session(name, folder, chats=machine.home / ".claude" / "projects" / "p", **traits)


def read(*machines):
    for machine in machines:
        with machine.at_home():
            index(machine.garden)


def job(work):
    """A request, a plan, an edit, a correction and a failing check. It ends on a limit."""
    work.asks("Add a CSV export to the shop.").plans(done=["Exporter"], pending=["Round totals"])
    work.says("I will start with the exporter.").edits("src/export.py")
    work.is_corrected("No new dependencies, please.")
    work.runs("pytest tests/test_walrus.py", "AssertionError: 0.30000000000000004 != 0.3", 1)
    return work.says("The totals are off, so rounding is next.").hits_limit()


def state(machine, name=NAME):
    """A conversation's live rows in their order, and its heading. None if it has no live row."""
    stored = conversation_named(machine.context, name)
    if stored is None or stored.last_row() is None:
        return None
    rows = [*stored.first(ids.TURNS, 10_000), *stored.first(ids.ACTIONS, 10_000)]
    told = [
        (row.name, row.text, {key: value for key, value in row.meta.items() if key != "cwd"})
        for row in sorted(rows, key=lambda row: row.order)
    ]
    return told, stored.heading()


def texts(machine, name=NAME):
    return [text for _, text, _ in state(machine, name)[0]]


def cargo(machine):
    return ConversationsCargo(machine.context)


def outbox(machine):
    """The machine's unsent parcels, which then count as sent."""
    parcels = list(cargo(machine).parcels())
    for parcel in parcels:
        parcel.mark_sent()
    return [parcel.content for parcel in parcels]


def deliver(machine, parcels, sender="laptop"):
    intakes = [cargo(machine).take_in(parcel, sender) for parcel in parcels]
    cargo(machine).finish_intake()
    return intakes


def stored_bytes(machine):
    return b"".join(path.read_bytes() for path in machine.data_dir.glob("*.db*"))
