import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from gardener_mcp import Gardener, InvalidInputError, NotFoundError, RefusedError
from gardener_mcp.base import atomic
from gardener_mcp.files import swapping
from gardener_mcp.files.kept import tending
from gardener_mcp.files.kept.watching import Tender
from gardener_mcp.transfer import purging
from gardener_mcp.transfer.backup import backup
from support.devices import settle, sharing
from support.doors import (
    COMMAND,
    RawServer,
    as_agent,
    bytes_under,
    cli,
    cli_json,
    wait_for,
    write_config,
)
from support.files import drop, found
from support.systems import ON_WINDOWS, needs_links, not_on_windows


@pytest.fixture(autouse=True)
def no_wait_for_editors(monkeypatch):
    monkeypatch.setattr(tending, "_SAVING_SECONDS", 0)


@pytest.fixture
def plan(garden, root):
    """The kept file of the entry `plan`."""
    garden.put("plan", "one")
    return Path(garden.materialize("plan", keep=True))


@pytest.fixture
def desk(home):
    (home / "desk").mkdir()
    return home / "desk"


def text(path):
    return path.read_text(encoding="utf-8")


def states(garden):
    return [kept.state for kept in garden.status().kept]


def actions(garden, **options):
    return [change.action for change in garden.sync(**options).changes]


def meanwhile(monkeypatch, owner, name, deed):
    """Do something just before the next call of this function."""
    original = getattr(owner, name)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, name, original)
        deed()
        return original(*arguments)

    monkeypatch.setattr(owner, name, interrupted)


def test_it_follows_its_entry_and_comes_back(garden, plan, root):
    assert (plan, states(garden), actions(garden)) == (root / ".output/plan.md", ["current"], [])
    garden.put("plan", "two")
    assert (states(garden), actions(garden, dry_run=True)) == (["behind"], ["updated"])
    assert text(plan) == "one"
    assert (garden.sync().updated, text(plan)) == (1, "two")

    shutil.rmtree(plan.parent)
    assert (states(garden), actions(garden, dry_run=True)) == (["deleted"], ["restored"])
    assert not plan.parent.exists()
    assert (garden.sync().restored, text(plan)) == (1, "two")
    assert os.listdir(plan.parent) == ["plan.md"]
    assert garden.materialize("plan", keep=True) == plan
    assert states(garden) == ["current"]


def test_closing_the_store_updates_it(plan):
    with Gardener() as other:
        other.put("plan", "two")
    assert text(plan) == "two"


def test_a_shelf_follows_its_rows(garden):
    garden.put("costs", type="shelf", meta={"columns": {"amount": "number"}})
    path = garden.materialize("costs", keep=True)
    garden.put("nails", meta={"shelf": "costs", "amount": 12})
    assert actions(garden) == ["updated"]
    assert "nails,12" in text(path)
    garden.forget("nails")
    assert actions(garden) == ["updated"]
    assert "nails" not in text(path)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["report.pdf", "report.html", "costs.xlsx"])
def test_a_rendered_file_keeps_its_format_and_its_bytes(garden, name):
    shelf = {"type": "shelf", "meta": {"columns": {"amount": "number"}}}
    garden.put(name, "# One", **(shelf if name == "costs.xlsx" else {}))
    path = garden.materialize(name, keep=True)
    first = path.read_bytes()
    garden.put(name, tags=["spring"])
    assert (path.name, actions(garden)) == (name, [])
    garden.put(name, "# Two", meta={"filename": "other.txt", "format": "md"})
    if name == "costs.xlsx":
        garden.put("nails", meta={"shelf": name, "amount": 12})
    assert actions(garden) == ["updated"]
    assert (path.read_bytes()[:4], os.listdir(path.parent)) == (first[:4], [name])


def test_a_document_stays_its_bytes_when_its_text_is_edited(garden, desk):
    original = drop(desk / "page.html", "<p>one</p>")
    garden.absorb(original)
    path = garden.materialize("page.html", keep=True)
    garden.put("page.html", "other words")
    path.unlink()
    assert (actions(garden), text(path)) == (["restored"], "<p>one</p>")


def test_nothing_is_rendered_for_an_entry_that_has_not_changed(garden, plan, monkeypatch):
    garden.put("edited", "one")
    drop(garden.materialize("edited", keep=True), "mine")
    garden.put("edited", "two")
    garden.sync()
    garden.put("unrelated", "three")
    monkeypatch.setattr(tending, "file_of", None)
    assert (actions(garden), states(garden)) == (["skipped"], ["differs", "current"])


def test_a_change_that_leaves_the_bytes_leaves_the_file(garden, plan):
    before = plan.stat()
    garden.put("plan", tags=["spring"])
    assert (actions(garden), states(garden)) == ([], ["current"])
    assert os.path.samestat(before, plan.stat())


def test_an_update_keeps_the_files_mode(garden, plan):
    mode = 0o444 if ON_WINDOWS else 0o400  # Windows knows only read-only or not.
    plan.chmod(mode)
    garden.put("plan", "two")
    garden.sync()
    assert (text(plan), plan.stat().st_mode & 0o777) == ("two", mode)


def test_an_edited_file_stays_until_it_is_deleted(garden, plan):
    drop(plan, "eno")
    [kept] = garden.status().kept
    assert (kept.state, kept.path) == ("differs", str(plan))
    assert "delete the file" in kept.advice
    garden.put("plan", "two")
    assert actions(garden, dry_run=True) == actions(garden) == ["skipped"]
    assert "differs" in garden.materialize("plan", keep=True).notices[0]
    assert text(plan) == "eno"
    plan.unlink()
    assert (actions(garden), text(plan)) == (["restored"], "two")


@pytest.mark.parametrize("saved", ["one", "mine"], ids=["undone", "put into the entry"])
def test_it_follows_again_once_the_edit_is_settled(garden, plan, saved):
    drop(plan, "mine")
    garden.put("plan", "mine" if saved == "mine" else "two")
    garden.sync()
    drop(plan, saved)
    garden.put("plan", "three")
    assert (actions(garden), text(plan)) == (["updated"], "three")


def save_by_renaming(path):
    drop(path.with_name("new"), "mine").replace(path)


@pytest.mark.parametrize("save", [lambda path: drop(path, "mine"), save_by_renaming])
@pytest.mark.parametrize(
    "moment", [(tending, "write_draft"), (swapping, "replace_file"), (swapping, "create_from")]
)
def test_an_edit_during_an_update_wins(garden, plan, monkeypatch, moment, save):
    garden.put("plan", "two")
    meanwhile(monkeypatch, *moment, lambda: save(plan))
    assert actions(garden) == actions(garden) == ["skipped"]
    assert (text(plan), states(garden)) == ("mine", ["differs"])
    assert os.listdir(plan.parent) == ["plan.md"]


def test_a_file_that_is_open_for_writing_waits(garden, plan):
    garden.put("plan", "two")
    with plan.open("ab"):
        assert (actions(garden), text(plan)) == (["skipped"], "one")
    assert (actions(garden), text(plan)) == (["updated"], "two")


@pytest.mark.skipif(not ON_WINDOWS, reason="other systems move a file that is open")
def test_a_file_that_a_reader_holds_says_what_to_close(garden, plan, monkeypatch):
    monkeypatch.setattr(atomic, "_PATIENCE_SECONDS", 0.05)
    garden.put("plan", "two")
    with plan.open("rb"):
        assert (actions(garden), text(plan)) == (["failed"], "one")
        assert "Close it there" in garden.status().kept[0].advice
    assert (actions(garden), os.listdir(plan.parent)) == (["updated"], ["plan.md"])


@not_on_windows("an open file cannot be moved")
def test_a_writer_that_opens_it_at_the_last_moment_keeps_its_file(garden, plan, monkeypatch):
    garden.put("plan", "two")
    opened = []
    meanwhile(monkeypatch, swapping, "replace_file", lambda: opened.append(plan.open("ab")))
    garden.sync()
    with opened[0] as file:
        file.write(b" more")
    assert text(plan) == "one more"


def test_an_editor_gets_the_time_to_fill_the_gap(garden, plan, monkeypatch):
    def finish_saving(seconds):
        assert seconds > 30
        with plan.open("x", encoding="utf-8") as file:
            file.write("mine")

    monkeypatch.setattr(tending, "_SAVING_SECONDS", 60)
    monkeypatch.setattr(tending.time, "sleep", finish_saving)
    plan.unlink()
    assert (actions(garden), text(plan)) == ([], "mine")


DIE_AFTER = """
import os, sys
from gardener_mcp import Gardener
from gardener_mcp.files import swapping
from gardener_mcp.files.kept import tending
module, name = globals()[sys.argv[1]], sys.argv[2]
step = getattr(module, name)
setattr(module, name, lambda *arguments: (step(*arguments), os._exit(9)))
Gardener().sync()
"""


@pytest.mark.slow
@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize(
    "step", ["tending write_draft", "swapping replace_file", "swapping create_from"]
)
def test_a_kill_neither_loses_an_edit_nor_passes_for_one(garden, plan, step, is_edited):
    garden.put("plan", "two")
    assert subprocess.run([sys.executable, "-c", DIE_AFTER, *step.split()]).returncode == 9
    if is_edited:
        drop(plan, "mine")
    garden.put("plan", "three")
    garden.sync()
    assert (text(plan), *states(garden)) == (
        ("mine", "differs") if is_edited else ("three", "current")
    )
    assert os.listdir(plan.parent) == ["plan.md"]


@pytest.mark.slow
def test_an_edit_that_was_aside_at_a_kill_is_put_back(garden, plan):
    garden.put("plan", "two")
    subprocess.run([sys.executable, "-c", DIE_AFTER, "swapping", "replace_file"])
    drop(next(plan.parent.glob(".*.old")), "mine")
    garden.sync()
    assert (text(plan), os.listdir(plan.parent)) == ("mine", ["plan.md"])


@needs_links
@pytest.mark.parametrize("kind", ["file", "nothing", "folder"])
def test_links_are_neither_followed_nor_replaced(garden, plan, desk, kind):
    if kind != "nothing":
        drop(desk / "plan.md", "one")
    plan.unlink()
    link, target = (plan.parent, desk) if kind == "folder" else (plan, desk / "plan.md")
    if kind == "folder":
        link.rmdir()
    link.symlink_to(target)
    garden.put("plan", "two")
    assert (actions(garden), states(garden)) == (["skipped"], ["blocked"])
    assert link.is_symlink()
    assert list(map(text, desk.iterdir())) == ([] if kind == "nothing" else ["one"])


def test_a_missing_folder_is_reported_and_not_made(garden, desk, home):
    garden.put("plan", "one")
    path = garden.materialize("plan", desk, keep=True)
    desk.rename(home / "unplugged")
    garden.put("plan", "two")
    assert (actions(garden), states(garden)) == (["skipped"], ["unreachable"])
    assert not desk.exists()
    (home / "unplugged").rename(desk)
    assert (actions(garden), text(path)) == (["updated"], "two")


def test_an_empty_mount_point_is_not_written_to(garden, desk, monkeypatch):
    garden.put("plan", "one")
    with monkeypatch.context() as mounted:
        mounted.setattr(os.path, "ismount", lambda path: path == desk)
        garden.materialize("plan", desk, keep=True).unlink()
    assert (actions(garden), states(garden), os.listdir(desk)) == (["skipped"], ["unreachable"], [])


def test_a_failure_stops_no_other_file(garden, plan):
    garden.put("a-note", "one")
    note = garden.materialize("a-note", keep=True)
    garden.put("a-note", type="shelf", meta={"columns": {"amount": "number"}})
    garden.put("plan", "two")
    assert (actions(garden), text(note), text(plan)) == (["failed", "updated"], "one", "two")
    failed = garden.status().kept[0]
    assert (failed.state, "another kind of file" in failed.advice) == ("failed", True)
    garden.put("a-note", "mended", "knowledge")
    assert (actions(garden), states(garden)) == (["updated"], ["current", "current"])


def test_a_taken_name_gets_a_number_even_while_its_file_is_deleted(garden, plan):
    plan.unlink()
    garden.put("other", "two", meta={"filename": "plan.md"})
    assert garden.materialize("other", keep=True).name == "plan-2.md"
    assert garden.materialize("other", keep=True).name == "plan-2.md"
    assert (actions(garden), text(plan)) == (["restored"], "one")


def test_unkeep_leaves_the_file(garden, plan, desk):
    second = garden.materialize("plan", desk, keep=True)
    assert garden.unkeep("plan", desk) == [second]
    assert garden.unkeep("plan") == [plan]
    garden.put("plan", "two")
    assert (actions(garden), states(garden), text(plan), text(second)) == ([], [], "one", "one")
    with pytest.raises(NotFoundError, match="status"):
        garden.unkeep("plan")


def test_an_agent_changes_the_text_but_not_the_keeping(garden, plan, desk):
    outside = garden.materialize("plan", desk, keep=True)
    assert "Any agent" in outside.notices[0]
    with as_agent() as agent:
        with pytest.raises(RefusedError):
            agent.materialize("plan", desk, keep=True)
        assert agent.materialize("plan", keep=True) == plan
        with pytest.raises(RefusedError, match="unkeep"):
            agent.unkeep("plan")
        agent.put("plan", "two", meta={"filename": "../run.html", "format": "sh"})
        assert [change.path for change in agent.sync().changes] == [".output/plan.md"]
        own = agent.materialize("plan", keep=True)
        assert agent.unkeep("plan") == [own]
    assert (text(outside), os.listdir(desk)) == ("two", ["plan.md"])
    assert states(garden) == ["current", "current"]


def test_what_cannot_be_kept(garden, owner, root):
    drop(root / "seeds.md", "beans")
    garden.sync()
    with pytest.raises(InvalidInputError, match="source of its own"):
        garden.materialize("observed/garden/seeds.md", root, keep=True)
    garden.put("config.toml", "")
    for folder in (owner.places.config.parent, owner.places.data_dir / "blobs"):
        with pytest.raises(RefusedError, match="own files"):
            garden.materialize("config.toml", folder, keep=True)
    assert states(garden) == []


def test_a_forgotten_entrys_file_waits_for_its_return(garden, plan):
    garden.forget("plan")
    assert (actions(garden), states(garden), text(plan)) == ([], ["forgotten"], "one")
    plan.unlink()
    assert (actions(garden), plan.exists()) == ([], False)
    garden.forget("plan", undo=True)
    assert (actions(garden), text(plan)) == (["restored"], "one")


@pytest.mark.parametrize("folder", [".output", "documents"])
def test_a_purge_names_the_file_and_keeps_no_name(garden, owner, root, folder):
    garden.put("quokka", "one")
    path = garden.materialize("quokka", root / folder, keep=True)
    planned = purging.plan(owner, "quokka")
    assert any("quokka.md, which is no longer kept" in x for x in purging.describe(owner, planned))
    purging.purge(owner, planned)
    garden.sync()
    assert b"quokka" not in bytes_under(owner.places.data_dir)
    garden.put("quokka", "two")
    assert (garden.sync().updated, states(garden), text(path)) == (0, [], "one")


@pytest.mark.slow
def test_another_device_changes_and_purges_it_but_knows_nothing_of_the_file(tmp_path):
    with sharing(tmp_path, "laptop", "desk") as (laptop, desk):
        laptop.garden.put("quokka", "one")
        path = laptop.garden.materialize("quokka", tmp_path / "wombat", keep=True)
        settle(laptop, desk)
        assert (states(desk.garden), b"wombat" in desk.decrypted_folder()) == ([], False)
        desk.garden.put("quokka", "two")
        settle(laptop, desk)
        assert (actions(laptop.garden), text(path)) == (["updated"], "two")

        purging.purge(desk.context, purging.plan(desk.context, "quokka"))
        settle(laptop, desk)
        assert states(laptop.garden) == []
        assert b"quokka" not in bytes_under(laptop.data_dir)
        [problem] = laptop.garden.status().problems
        assert "quokka.md was kept" in problem
        path.unlink()
        assert laptop.garden.status().problems == ()


@pytest.mark.parametrize("folder", ["documents", ".absorber"])
@pytest.mark.parametrize("mode", ["selective", "always_absorb"])
def test_the_garden_leaves_a_kept_file_alone(garden, owner, root, mode, folder):
    write_config(f'mode = "{mode}"')
    garden.put("plan", "tulips")
    path = garden.materialize("plan", root / folder, keep=True)
    assert (actions(garden), path.exists(), found(owner, "tulips")) == ([], True, ["plan"])


def test_a_source_indexes_it_once(garden, desk):
    garden.put("plan", "one")
    garden.materialize("plan", desk, keep=True)
    garden.observe_source_add("desk", "markdown_dir", path=str(desk))
    rounds = [(garden.observe_sources()["desk"].indexed, actions(garden)) for _ in range(2)]
    assert rounds == [(1, []), (0, [])]


def test_it_moves_with_the_garden(plan, root, home):
    root.rename(home / "moved")
    with Gardener(home / "moved") as moved:
        moved.put("plan", "two")
    assert (text(home / "moved/.output/plan.md"), root.exists()) == ("two", False)


def test_a_backup_keeps_only_what_is_in_output_and_only_once_restored(garden, owner, plan, desk):
    garden.materialize("plan", desk, keep=True)
    copy = desk / "backup"
    assert "--keep" in backup(owner, copy).notices[0]
    garden.put("plan", "newer")
    garden.sync()
    plan.unlink()
    with Gardener(data_dir=copy) as old:
        assert (actions(old), plan.exists()) == ([], False)
        garden.sync()
        (copy / "backup.json").unlink()
        old.put("plan", "older")
        assert (actions(old), states(old), text(plan)) == (["skipped"], ["differs"], "newer")


def test_an_idle_step_reads_no_database_and_makes_no_garden(owner, plan, root, monkeypatch):
    tender = Tender(owner, threading.Event())
    shutil.rmtree(root)
    for _ in range(3):
        tender.step()
    assert not root.exists()
    monkeypatch.setattr(owner.store.user, "rows", None)
    assert tender.step() is None


@pytest.mark.slow
def test_the_command_line(home):
    cli("put", "plan", "one")
    path = Path(cli_json("materialize", "plan", "--keep", "--dest", home / "wombat"))
    cli("put", "plan", "two")
    assert text(path) == "two"
    drop(path, "mine")
    assert "differs from its entry" in cli("put", "plan", "three").stderr
    assert "plan.md (plan): differs" in cli("status").stdout
    assert cli_json("status")["kept"][0]["state"] == "differs"
    cli("export", home / "all.jsonl")
    assert "wombat" not in text(home / "all.jsonl") + json.dumps(cli_json("get", "plan"))
    assert "no longer kept" in cli("unkeep", "plan").stdout


@pytest.mark.slow
@pytest.mark.parametrize("command", [["watch"], ["gui", "--no-browser", "--port", "0"]])
def test_the_commands_that_stay_do_it_unasked(garden, plan, command):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*COMMAND, *command], **quiet) as process:
        try:
            garden.put("plan", "two")
            wait_for(lambda: states(garden) == ["current"])
        finally:
            process.kill()
    assert text(plan) == "two"


@pytest.mark.slow
def test_a_servers_worker_does_it_unasked(root):
    path = root / ".output" / "plan.md"
    with RawServer() as server:
        server.call("put", name="plan", content="one")
        assert "Keeping" in server.call("file", action="materialize", name="plan", keep=True)
        shutil.rmtree(path.parent)
        wait_for(path.exists)
        server.call("put", name="plan", content="three")
        wait_for(lambda: [path.stat().st_size for path in path.parent.glob("plan.md")] == [5])
        assert "takes no keep" in server.call("file", action="sync", keep=True)
        assert "no longer kept" in server.call("file", action="unkeep", name="plan")
