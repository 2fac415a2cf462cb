"""Actions and headings through purge, export, import, backup and repair."""

import shutil
from pathlib import Path

import pytest

from gardener_mcp import Gardener
from gardener_mcp.core import garden_over
from gardener_mcp.store.upkeep import health
from gardener_mcp.transfer.backup import backup
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from support import release_1, stores
from support.doors import cli, cli_json, repository, write_config
from support.stores import contents, files_holding
from support.transcripts import write
from support.worklog import JOB, JOBS_TURNS, Worklog, actions, lines_of, purge, story

both_formats = pytest.mark.parametrize("markdown", [False, True], ids=["jsonl", "markdown"])


@pytest.fixture
def log(garden, home):
    log = Worklog(repository(home / "shop")).job()
    stores.index_chats(garden, home / "chats")
    return log


@pytest.fixture
def other(tmp_path):
    with stores.opened(tmp_path / "other") as context:
        yield context


@pytest.mark.slow
@pytest.mark.parametrize("by", ["name", "trash", "source"])
def test_a_purged_conversation_leaves_no_byte_and_never_returns(garden, log, data_dir, by):
    log.starts("Bash", command="make narwhal")
    garden.observe_sources()
    if by == "trash":
        garden.forget(log.name)
    target = {"name": [log.name], "trash": ["--trash"], "source": ["--source", "chats"]}[by]
    said = cli("purge", *target, "--yes").stdout
    assert "4 observed entries and 6 actions" in said
    assert "Erased 4 entries and 6 actions" in said
    for _ in range(2):
        for word in ("round the totals", "walrus", "narwhal", "quokka", "resets 7pm", "depend"):
            assert files_holding(data_dir, word) == []
        log.plans(done=["Round the totals"])
        log.path.write_bytes(b"\n" + log.path.read_bytes())
        garden.observe_sources()
    assert garden.conversations() == []


@pytest.mark.parametrize(
    ("word", "texts"),
    [("round the totals", [JOB[1]]), ("walrus", JOB[6:8]), ("narwhal", ["make narwhal"])],
    ids=["a plan", "a failed command, which its error quotes", "a running command"],
)
def test_a_purged_action_leaves_no_byte_and_never_returns(
    garden, context, log, data_dir, word, texts
):
    log.starts("Bash", command="make narwhal")
    garden.observe_sources()
    purge(context, actions(garden)[texts[0]].name)
    left = [text for text in [*JOB, "make narwhal"] if text not in texts]
    for _ in range(2):
        assert files_holding(data_dir, word) == []
        assert story(garden) == lines_of(left)
        log.read_again(garden)
    assert health.check(context.store) == []


@both_formats
def test_an_import_hands_over_the_same(garden, context, other, log, home, markdown):
    shop, log.folder = log.folder, repository(home / "library")
    log.asks("Mend the library first.")
    log.starts("Bash", command="make library", description="Build it").returns()
    log.folder = shop
    log.asks("Back to the shop.")
    log.starts("AskUserQuestion", questions=[{"question": "Round half up?"}])
    garden.observe_sources()
    written = export(context, "out", markdown=markdown, observed=True)
    read = import_path(other, "out")
    assert (written.observed, written.actions, written.trash) == (6, 6, 0)
    assert (read.added, read.actions, read.skipped) == (6, 6, [])

    copy = garden_over(other)
    assert copy.handover(log.name) == garden.handover(log.name)
    [job] = copy.conversations()
    assert (job.title, job.branch, job.ending) == ("Quokka ledger", "csv", "asking")
    assert contents(other) == contents(context)
    again = import_path(other, "out")
    assert (again.added, again.actions, again.unchanged) == (0, 0, 6)
    assert stores.index_chats(copy, home / "chats").indexed == 0
    assert story(copy) == story(garden)
    assert health.check(other.store) == []


def test_a_later_export_brings_a_conversation_up_to_date(garden, context, other, log):
    log.starts("Bash", command="pytest")
    garden.observe_sources()
    export(context, "early", observed=True)
    log.returns()
    log.plans(done=["Write the exporter", "Round the totals"])
    log.says("All done.")
    garden.observe_sources()
    export(context, "late", observed=True)
    for name in ("early", "late", "early"):
        import_path(other, name)
    handover = garden_over(other).handover(log.name)
    assert handover == garden.handover(log.name)
    assert handover.conversation.ending == "finished"
    assert [step.state for step in handover.steps] == ["done", "done"]


@both_formats
def test_what_is_forgotten_travels_and_can_be_restored(garden, context, other, log, markdown):
    action = garden.forget(actions(garden)["pip install x"].name).name
    export(context, "part", markdown=markdown, observed=True)
    garden.forget(log.name)
    assert export(context, "whole", markdown=markdown, observed=True).trash == 4

    import_path(other, "whole")
    copy = garden_over(other)
    assert copy.conversations() == []
    copy.forget(log.name, undo=True)
    assert story(copy) == lines_of(JOB[:4] + JOB[5:])
    assert copy.conversations()[0].title == "Quokka ledger"
    with stores.opened(other.store.data_dir.with_name("third")) as third:
        import_path(third, "part")
        garden_over(third).forget(action, undo=True)
        assert story(garden_over(third)) == lines_of(JOB)


def test_what_is_excluded_does_not_leave_with_a_forgotten_conversation(garden, context, log, home):
    log.folder = home / "garden"
    log.asks("Feed the seal.")
    write_config('exclude_projects = ["~/shop"]')
    garden.observe_sources()
    garden.forget(log.name)
    assert export(context, "out", observed=True).trash == 1
    text = (home / "out").read_text(encoding="utf-8")
    assert [word for word in ("seal", "CSV", "walrus", "Quokka") if word in text] == ["seal"]


def test_an_import_forgets_no_conversation_that_is_live_here(garden, context, other, log, home):
    copy = garden_over(other)
    stores.index_chats(copy, home / "chats")
    garden.forget(log.name)
    export(context, "out", observed=True)
    import_path(other, "out")
    log.asks("Go on.")
    copy.observe_sources()
    assert story(copy) == [*lines_of(JOB), "Go on."]


@pytest.mark.parametrize(
    ("setting", "turns"),
    [("[conversations]\nactions = false", JOBS_TURNS), ('exclude_projects = ["~/shop"]', [])],
)
def test_an_import_keeps_to_the_settings_here(context, log, home, setting, turns):
    export(context, "out", observed=True)
    write(home / "strict" / "config.toml", setting.encode())
    with stores.opened(home / "strict") as strict:
        assert import_path(strict, "out").skipped[-1].startswith("5 actions that")
    assert files_holding(home / "strict", "walrus") == []
    assert bool(files_holding(home / "strict", "quokka")) == bool(turns)
    with Gardener(data_dir=home / "strict") as strict:
        assert [hit.content for hit in strict.find(type="observed")] == turns[::-1]


def test_an_error_without_its_command_is_skipped(context, other, log, home):
    export(context, "out", observed=True)
    write(home / "out", (home / "out").read_bytes().replace(b'"command":', b'"cause":'))
    [skipped] = import_path(other, "out").skipped
    assert "needs meta.command" in skipped
    assert story(garden_over(other)) == lines_of(JOB[:7] + JOB[8:])


def test_an_export_of_release_1_imports_and_gains_the_rest(context, other, home):
    log = Worklog(repository(home / "shop")).job()
    old = release_1.Release(home / "release-1")
    old.cli("observe-source", "add", "chats", "agent_transcripts", f"path={home / 'chats'}")
    old.cli("export", home / "out", "--observed")
    report = import_path(other, "out")
    assert (report.added, report.actions, report.skipped) == (3, 0, [])
    copy = garden_over(other)
    assert copy.handover(log.name).last_words.text == JOB[8]
    assert stores.index_chats(copy, home / "chats").indexed == 1
    assert story(copy) == lines_of(JOB)


def test_a_backup_hands_over_the_same(garden, context, log, home):
    assert backup(context, "copy").observed == 4
    with Gardener(data_dir=home / "copy") as copy:
        assert copy.handover(log.name) == garden.handover(log.name)


def test_a_restored_backup_keeps_actions_out(context, log, home, monkeypatch):
    write_config("[conversations]\nactions = false")
    backup(context, "copy")
    monkeypatch.delenv("GARDENER_DATA")
    data_dir = Path(cli_json("status")["data_dir"])
    shutil.rmtree(data_dir, ignore_errors=True)
    shutil.copytree(home / "copy", data_dir)
    with Gardener() as restored:
        restored.observe_sources()
        assert story(restored) == JOBS_TURNS


@pytest.mark.parametrize("damaged", ["everything_fts_data", "source_states"])
def test_a_repair_keeps_actions_and_headings(garden, context, log, data_dir, damaged):
    log.path.unlink()
    garden.observe_sources()
    name = garden.forget(actions(garden)["export.py"].name).name
    before = garden.handover(log.name)
    garden.close()
    path = data_dir / "observed.db"
    stores.garble_page(path, stores.pages_of(path, damaged, "leaf")[0])
    [done] = health.repair(context.store)
    assert done.startswith("Rescued 4 entries" if damaged == "source_states" else "Rebuilt")
    assert garden.handover(log.name) == before
    assert garden.find("Quokka", kind="conversation")[0].name == before.conversation.name
    assert garden.find("pip")[0].meta["kind"] == "command"
    garden.forget(name, undo=True)
    assert story(garden) == lines_of(JOB)
    assert health.check(context.store) == []
