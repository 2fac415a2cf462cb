"""The bytes of absorbed files, on their way between devices."""

import json
import random

import pytest

from gardener_mcp import InvalidInputError, NotFoundError
from gardener_mcp.base import limits
from gardener_mcp.devices.cargoes.files import FilesCargo
from gardener_mcp.store.tables.blobs import CHUNK_BYTES
from gardener_mcp.store.upkeep import health
from gardener_mcp.transfer import purging
from gardener_mcp.transfer.backup import backup
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from gardener_mcp.views.detail import header_lines
from support.clones import clone
from support.devices import settle, sharing
from support.doors import bytes_under

LARGE = b"\0" + random.Random(1).randbytes(2 * CHUNK_BYTES + 99)


@pytest.fixture
def pair(tmp_path):
    with sharing(tmp_path.resolve(), "laptop", "desk") as made:
        yield made


def absorb(machine, data, name="scan", filename="scan.bin", **options):
    (machine.home / filename).write_bytes(data)
    return machine.garden.absorb(machine.home / filename, name=name, move=True, **options)


def held_back(machine):
    """The parcels of files that a machine has to send. Its rounds then send only the entries."""
    parcels = list(FilesCargo(machine.context).parcels())
    for parcel in parcels:
        parcel.mark_sent()
    return [parcel.content for parcel in parcels]


def purge(machine, name):
    purging.purge(machine.context, purging.plan(machine.context, name))


def holds(machine, data):
    return any(data in content for content in bytes_under(machine.data_dir).values())


@pytest.mark.parametrize("data", [b"", b"walrus", LARGE[:CHUNK_BYTES], LARGE], ids=len)
@pytest.mark.parametrize("inline_mb", [0, 50])
def test_bytes_arrive_exactly_and_travel_once(pair, data, inline_mb):
    laptop, desk = pair
    for machine in pair:
        machine.configure(f"[files]\ninline_mb = {inline_mb}")
    absorb(laptop, data)
    settle(*pair)
    assert desk.garden.materialize("scan", desk.home / "out").read_bytes() == data
    absorb(desk, data, name="copy")
    assert held_back(laptop) == held_back(desk) == []


def test_pieces_wait_for_their_entry_and_come_in_any_order(pair):
    laptop, desk = pair
    absorb(laptop, LARGE)
    pieces, cargo = held_back(laptop), FilesCargo(desk.context)
    assert all(len(piece) < CHUNK_BYTES + 1_000 for piece in pieces)
    assert cargo.take_in(pieces[0], "laptop").waits
    assert not holds(desk, LARGE[100:200])
    settle(*pair)
    assert [cargo.take_in(pieces[n], "laptop").changes for n in (2, 0, 0, 1, 2)] == [0, 0, 0, 1, 0]
    assert desk.garden.materialize("scan", desk.home / "out").read_bytes() == LARGE


def test_wrong_bytes_are_refused_and_the_right_ones_still_come(pair):
    laptop, desk = pair
    absorb(laptop, b"walrus")
    [piece], cargo = held_back(laptop), FilesCargo(desk.context)
    settle(*pair)
    assert cargo.take_in(piece.replace(b"walrus", b"herons"), "laptop").refused
    for broken in (piece[:-1], b"walrus"):
        with pytest.raises(InvalidInputError, match="parcel of files"):
            cargo.take_in(broken, "laptop")
    assert cargo.take_in(piece, "laptop").changes == 1


@pytest.mark.parametrize("purger", [0, 1])
def test_purged_bytes_are_in_no_store_and_no_file(pair, purger):
    absorb(pair[0], LARGE)
    settle(*pair)
    assert LARGE[100:200] in pair[0].decrypted_folder()
    purge(pair[purger], "scan")
    settle(*pair)
    assert LARGE[100:200] not in pair[0].decrypted_folder()
    assert not any(holds(machine, LARGE[100:200]) for machine in pair)


def test_a_purge_erases_the_pieces_of_a_file_that_is_not_whole(pair):
    laptop, desk = pair
    absorb(laptop, LARGE)
    pieces = held_back(laptop)
    settle(*pair)
    FilesCargo(desk.context).take_in(pieces[0], "laptop")
    assert holds(desk, LARGE[100:130])
    purge(laptop, "scan")
    settle(*pair)
    FilesCargo(desk.context).take_in(pieces[0], "laptop")
    assert not holds(desk, LARGE[100:130])


def test_an_excluded_projects_bytes_leave_the_folder_and_are_not_waited_for(pair):
    laptop, desk = pair
    shop, own = clone(laptop.home / "shop"), clone(desk.home / "shop")
    desk.configure(f"exclude_projects = {json.dumps([str(own)])}")
    absorb(laptop, b"\0walrus", project=shop)
    settle(*pair)
    assert not holds(desk, b"\0walrus")
    assert not desk.sync().problems
    assert b"\0walrus" in laptop.decrypted_folder()
    laptop.configure(f"exclude_projects = {json.dumps([str(shop)])}")
    absorb(laptop, b"\0heron", name="other", project=shop)
    settle(*pair)
    assert not any(data in laptop.decrypted_folder() for data in (b"\0walrus", b"\0heron"))


@pytest.mark.parametrize("is_too_large", [True, False])
def test_a_file_that_is_not_here_has_its_text_and_is_no_damage(pair, monkeypatch, is_too_large):
    laptop, desk = pair
    if is_too_large:
        monkeypatch.setattr(limits, "SHARED_FILE_BYTES", 5)
    absorb(laptop, b"The walrus report", filename="report.md")
    absorb(laptop, b"\0\1\2\3\4\5\6", name="binary")
    assert len(held_back(laptop)) == (0 if is_too_large else 2)
    settle(*pair)
    desk.garden.put("scan", tags=["seen"])
    why = "do not travel" if is_too_large else "has not arrived"
    told = "\n".join(header_lines(desk.context, desk.garden.get("scan")))
    written = desk.garden.materialize("scan", desk.home / "out")
    assert written.read_bytes() == b"The walrus report"
    assert all("is on laptop" in text and why in text for text in (told, written.notices[-1]))
    with pytest.raises(NotFoundError, match="is on laptop"):
        desk.garden.materialize("binary", desk.home / "out")
    assert health._blob_faults(desk.context.store) == []
    assert backup(desk.context, desk.home / "backup").problems == []
    assert export(desk.context, desk.home / "all.jsonl").problems == []
    again = import_path(desk.context, desk.home / "all.jsonl")
    assert (again.unchanged, again.skipped) == (2, [])
    report = export(desk.context, desk.home / "all", markdown=True)
    assert (report.problems, report.files_elsewhere) == ([], 2)
