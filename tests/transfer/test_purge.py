import contextlib
import shutil
import subprocess
import sys

import apsw
import pytest

from gardener_mcp.context import Caller
from gardener_mcp.errors import NotFoundError, RefusedError, StoreError
from gardener_mcp.store.tables import blobs
from gardener_mcp.store.upkeep import health, rescue
from gardener_mcp.transfer import purging
from support import stores
from support.doors import RawServer, as_agent, cli, write_config
from support.files import drop
from support.stores import contents, files_holding, fill
from support.transcripts import write

WORD, STEM = "Qwyzzlefrobbing", "yzzlefrob"
DIES_BEFORE_THE_COMMIT = f"""
import os, pathlib
from gardener_mcp.store.assembly import make_store
from gardener_mcp.store.tables import blobs
store = make_store(pathlib.Path(os.environ["GARDENER_DATA"]))
with blobs.stage(store, [b"{WORD}"]) as staged, store.user.write():
    blobs.keep(store, staged, 0)
    os._exit(0)
"""


def purge(context, name=None, **selection):
    return purging.purge(context, purging.plan(context, name, **selection))


@pytest.mark.slow
def test_the_word_is_in_no_byte_while_a_server_has_the_store_open(context, home, data_dir):
    garden = fill(context, home / "in")
    before = contents(context)
    name = f"about-{WORD}"
    with RawServer() as server:
        for size in (1, 400):
            garden.absorb(write(home / f"{WORD}.txt", f"{WORD} ".encode() * size), name=name)
        garden.put(name, tags=[WORD], meta={"shelf": "seeds", "kind": WORD})
        garden.put(name, f"{WORD}\n{stores.TOOL}", "tool")
        garden.allow(name)
        assert garden.run(name, {"text": WORD}, confirm=True).ok
        garden.put(name, type="task")
        server.call("task", name=name, status="doing", note=WORD)
        garden.task("waits", "Later.", blocked_by=[name, "zone"])
        garden.task("waits", "Much later.")
        assert WORD in server.call("find", query=WORD)
        rescue.keep_aside(context.store.user)
        for copy in ("user.db.v1.bak", "user.db-wal.orphan", "staging/0-0"):
            write(data_dir / copy, WORD.encode())
        subprocess.run([sys.executable, "-c", DIES_BEFORE_THE_COMMIT], check=True)
        assert len(blobs.strays(context.store)) == 1

        said = cli("purge", name, "--yes").stdout
        assert "2 stored files and 1 logged run" in said
        assert "user.db.damaged-1" in said
        assert files_holding(data_dir, STEM) == []
        assert "Tuesdays" in server.call("get", name="deploy")
        server.call("put", name="later", content="Still writable.")
    assert garden.get("waits").meta["blocked_by"] == ["zone"]
    assert before.items() <= contents(context).items()
    assert health.check(context.store) == []


@pytest.mark.slow
def test_it_shows_what_will_go_and_asks(garden):
    garden.put("secret", WORD)
    for answer in ("n\n", ""):
        assert "  secret" in cli("purge", "secret", stdin=answer, code=1).stdout
    cli("purge", code=2)
    cli("purge", "secret", "--trash", "--yes", code=2)
    assert garden.get("secret")
    assert "Erased 1 entry" in cli("purge", "secret", stdin="y\n").stdout
    assert "nothing to erase" in cli("purge", "--trash").stdout
    assert garden.put("secret", "Anew.").revision == 1


def test_trash_and_faded_erase_only_those(context, home, data_dir):
    garden = fill(context, home / "in")
    garden.memo("The newer lesson.", replaces=garden.lesson(WORD, "Outdated.").name)
    live = {name for name, item in contents(context).items() if not item["forgotten"]}
    assert purge(context, trash=True) == 4
    assert set(contents(context)) == live
    assert purge(context, faded=True) == 1
    assert set(contents(context)) == live - {"dim"}
    for word in (STEM, "walrus", "first draft", "that has faded"):
        assert files_holding(data_dir, word) == []


def test_what_changed_after_the_question_is_spared(context, garden):
    for name in ("restored", "unseen"):
        garden.put(name, "text")
    garden.forget("restored")
    planned = purging.plan(context, trash=True)
    garden.forget("restored", undo=True)
    garden.forget("unseen")
    assert purging.purge(context, planned) == 0
    assert set(contents(context)) == {"restored", "unseen"}


def test_bytes_that_another_entry_shares_stay(context, garden, home):
    path = write(home / "a.txt", b"Shared bytes")
    garden.absorb(path, name="one")
    garden.absorb(path, name="two")
    purge(context, "one")
    assert garden.materialize("two").read_bytes() == b"Shared bytes"


def test_a_purged_shelf_leaves_no_column(context, garden, data_dir):
    garden.put("stock", "", "shelf", meta={"columns": {WORD: "text"}})
    purge(context, "stock")
    assert files_holding(data_dir, STEM) == []


def test_purged_observed_entries_stay_gone(context, garden, home, data_dir):
    path = stores.conversation(home / "chats", ["Before.", "After.", f"It is {WORD}."])
    stores.index_chats(garden, home / "chats")
    write(home / "gardener" / "documents" / f"{WORD}.md", WORD.encode())
    garden.observe()
    purge(context, garden.find(WORD, source="chats")[0].name)
    purge(context, source="garden")
    assert files_holding(data_dir, STEM) == []

    shutil.copy(path, home / "chats" / "fork.jsonl")
    garden.observe_sources()
    garden.observe()
    assert files_holding(data_dir, STEM) == []
    left = [(item["meta"]["role"], item["content"]) for item in contents(context).values()]
    assert left == [("user", "Before."), ("assistant", "After."), ("conversation", "")]


def test_purging_a_source_ends_it(context, garden, home, data_dir):
    stores.conversation(home / WORD, [WORD, f"Again {WORD}"], session=WORD, cwd=f"/srv/{WORD}")
    stores.index_chats(garden, home / WORD)
    stores.conversation(home / "more", ["Another source."])
    stores.index_chats(garden, home / "more", "chats-2")
    garden.forget(stores.name_of(garden, f"Again {WORD}"))

    assert purge(context, source="chats") == 2
    assert list(garden.observe_sources()) == ["chats-2"]
    assert files_holding(data_dir, STEM) == []
    assert garden.find("Another source", source="chats-2")
    assert health.check(context.store) == []


def test_a_purge_that_a_reader_holds_up_says_so_and_a_repeat_finishes(context, garden, data_dir):
    garden.put("secret", WORD)
    with contextlib.closing(apsw.Connection(str(data_dir / "user.db"))) as reader:
        reader.execute("BEGIN; SELECT count(*) FROM everything").fetchall()
        with pytest.raises(StoreError, match=r"did not finish.*same purge again"):
            purging.purge(context, purging.plan(context, "secret"), patience=0)
        assert files_holding(data_dir, STEM)
    assert "purge did not finish" in health.check(context.store)[0].problem
    assert "this one finishes it" in cli("purge", "secret", "--yes").stdout
    assert files_holding(data_dir, STEM) == []
    assert health.check(context.store) == []


def test_a_purged_tool_loses_its_approval(context, garden):
    garden.put("count", stores.TOOL, "tool")
    garden.allow("count")
    garden.forget("count")
    purge(context, trash=True)
    with as_agent() as agent, pytest.raises(RefusedError, match="allow"):
        agent.run(agent.put("count", stores.TOOL, "tool").name, confirm=True)


def test_notes_can_be_purged_while_other_parts_are_broken(context, garden, data_dir):
    garden.forget(garden.put("secret", WORD).name)
    write(data_dir / "observed.db", b"junk" * 2000)
    write_config("broken = ")
    assert "not erased" in cli("purge", "--trash", "--yes").stdout
    assert files_holding(data_dir, STEM) == []


def test_refusals(context, garden):
    with pytest.raises(NotFoundError, match="Use find"):
        purge(context, "unknown")
    with pytest.raises(NotFoundError, match="no source"):
        purge(context, source="unknown")
    with pytest.raises(RefusedError, match="ships with"):
        purge(context, "shell")
    agent = context.acting_as(Caller(author="agent", is_owner=False))
    with pytest.raises(RefusedError, match="Only the owner"):
        purging.purge(agent, purging.plan(context, garden.put("mine", "text").name))


def test_a_document_that_was_observed_before_leaves_no_word(context, garden, home, data_dir):
    path = drop(home / "gardener" / "documents" / "diary.md", WORD)
    drop(home / "gardener" / "documents" / "other.md", "Tulips")
    garden.sync()
    path.rename(home / "gardener" / ".absorber" / path.name)
    garden.sync()
    assert purge(context, "diary.md") == 1
    assert files_holding(data_dir, STEM) == []
    assert garden.find("tulips")


def test_the_question_names_other_copies_of_a_file(context, garden, home):
    path = drop(home / "gardener" / "diary.md", WORD)
    garden.observe()
    garden.absorb(path, name="one")
    garden.absorb(path, name="two")
    said = purging.describe(context, purging.plan(context, "one"))
    assert "The same file stays in two, observed/garden/diary.md. Purge that too." in said
    for name in ("one", "two", "observed/garden/diary.md"):
        garden.forget(name)
    assert purging.plan(context, trash=True).notices == ()


def test_the_question_tells_excluded_turns_from_forgotten_ones(context, garden, home, data_dir):
    stores.conversation(home / "chats", [WORD], session="private", cwd=str(home / "private"))
    stores.conversation(home / "chats", ["A walrus.", "A seal."], first=10)
    stores.index_chats(garden, home / "chats")
    garden.forget(stores.name_of(garden, "walrus"))
    write_config('exclude_projects = ["~/private"]')
    garden.observe_sources()
    said = cli("purge", "--trash", "--yes").stdout
    assert "2 observed entries" in said
    assert "1 entry that nobody forgot" in said
    assert files_holding(data_dir, STEM) == []


def test_emptying_the_trash_erases_what_a_deleted_file_left_behind(garden, home, data_dir):
    path = drop(home / "gardener" / "diary.md", WORD)
    garden.sync()
    path.unlink()
    garden.sync()
    assert "have left the garden" in cli("purge", "--trash", "--yes").stdout
    assert files_holding(data_dir, STEM) == []
    assert "nothing to erase" in cli("purge", "--trash").stdout
