"""Actions and headings through purge, export, import, backup and repair."""

import pytest

from gardener_mcp import Gardener
from gardener_mcp.core import garden_over
from gardener_mcp.store.upkeep import health
from gardener_mcp.transfer.backup import backup
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from support import release_1, stores
from support.doors import cli, repository, write_config
from support.stores import contents, files_holding
from support.transcripts import write
from support.worklog import JOB, JOBS_TURNS, Worklog, actions, lines_of, purge, story

both_formats = pytest.mark.parametrize("markdown", [False, True], ids=["jsonl", "markdown"])


@pytest.fixture
def log(garden, home):
    log = Worklog(home / "chats", repository(home / "shop")).job()
    stores.index_chats(garden, home / "chats")
    return log


@pytest.fixture
def other(tmp_path):
    with stores.opened(tmp_path / "other") as context:
        yield context


@pytest.mark.parametrize("by", ["name", "trash", "source"])
def test_a_purged_conversation_leaves_no_byte_and_never_returns(garden, log, data_dir, by):
    log.call("Bash", command="make narwhal")
    garden.observe_sources()
    if by == "trash":
        garden.forget(log.session)
    target = {"name": [log.session], "trash": ["--trash"], "source": ["--source", "chats"]}[by]
    said = cli("purge", *target, "--yes").stdout
    assert "4 observed entries and 6 actions" in said
    assert "Erased 4 entries and 6 actions" in said
    for _ in range(2):
        for word in ("round the totals", "walrus", "narwhal", "quokka", "limit reached", "depend"):
            assert files_holding(data_dir, word) == []
        log.plan({"Round the totals": "completed"})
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
    log.call("Bash", command="make narwhal")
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
    shop, log.cwd = log.cwd, repository(home / "library")
    log.say("Mend the library first.")
    log.run("make library", description="Build it")
    log.cwd = shop
    log.say("Back to the shop.")
    log.call("AskUserQuestion", questions=[{"question": "Round half up?"}])
    garden.observe_sources()
    written = export(context, "out", markdown=markdown, observed=True)
    read = import_path(other, "out")
    assert (written.observed, written.actions, written.trash) == (6, 6, 0)
    assert (read.added, read.actions, read.skipped) == (6, 6, [])

    copy = garden_over(other)
    assert copy.handover(log.session) == garden.handover(log.session)
    [job] = copy.conversations()
    assert (job.title, job.branch, job.ending) == ("Quokka ledger", "csv", "asking")
    assert contents(other) == contents(context)
    again = import_path(other, "out")
    assert (again.added, again.actions, again.unchanged) == (0, 0, 6)
    assert stores.index_chats(copy, home / "chats").indexed == 0
    assert story(copy) == story(garden)
    assert health.check(other.store) == []


def test_a_later_export_brings_a_conversation_up_to_date(garden, context, other, log):
    call = log.call("Bash", command="pytest")
    garden.observe_sources()
    export(context, "early", observed=True)
    log.result(call)
    log.plan({"Write the exporter": "completed", "Round the totals": "completed"})
    log.reply("All done.")
    garden.observe_sources()
    export(context, "late", observed=True)
    for name in ("early", "late", "early"):
        import_path(other, name)
    handover = garden_over(other).handover(log.session)
    assert handover == garden.handover(log.session)
    assert handover.conversation.ending == "finished"
    assert [step.state for step in handover.steps] == ["done", "done"]


@both_formats
def test_what_is_forgotten_travels_and_can_be_restored(garden, context, other, log, markdown):
    action = garden.forget(actions(garden)["pip install pandas"].name).name
    export(context, "part", markdown=markdown, observed=True)
    garden.forget(log.session)
    assert export(context, "whole", markdown=markdown, observed=True).trash == 4

    import_path(other, "whole")
    copy = garden_over(other)
    assert copy.conversations() == []
    copy.forget(log.session, undo=True)
    assert story(copy) == lines_of(JOB[:4] + JOB[5:])
    assert copy.conversations()[0].title == "Quokka ledger"
    with stores.opened(other.store.data_dir.with_name("third")) as third:
        import_path(third, "part")
        garden_over(third).forget(action, undo=True)
        assert story(garden_over(third)) == lines_of(JOB)


def test_an_import_forgets_no_conversation_that_is_live_here(garden, context, other, log, home):
    copy = garden_over(other)
    stores.index_chats(copy, home / "chats")
    garden.forget(log.session)
    export(context, "out", observed=True)
    import_path(other, "out")
    log.say("Go on.")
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


def test_an_export_of_release_1_imports_and_gains_the_rest(context, other, home):
    log = Worklog(home / "chats", repository(home / "shop")).job()
    old = release_1.Release(home / "release-1")
    old.cli("observe-source", "add", "chats", "agent_transcripts", f"path={home / 'chats'}")
    old.cli("export", home / "out", "--observed")
    report = import_path(other, "out")
    assert (report.added, report.actions, report.skipped) == (3, 0, [])
    copy = garden_over(other)
    assert copy.handover(log.session).last_words.text == JOB[8]
    assert stores.index_chats(copy, home / "chats").indexed == 1
    assert story(copy) == lines_of(JOB)


def test_a_backup_hands_over_the_same(garden, context, log, home):
    assert backup(context, "copy").observed == 4
    with Gardener(data_dir=home / "copy") as copy:
        assert copy.handover(log.session) == garden.handover(log.session)


def test_a_backup_keeps_actions_out_if_its_store_does(garden, context, log, home):
    write_config("[conversations]\nactions = false")
    backup(context, "copy")
    settings = (home / "copy" / "config.toml").read_text(encoding="utf-8")
    assert settings.strip() == "[conversations]\nactions = false"


@pytest.mark.parametrize("damaged", ["everything_fts_data", "source_states"])
def test_a_repair_keeps_actions_and_headings(garden, context, log, data_dir, damaged):
    log.path.unlink()
    garden.observe_sources()
    name = garden.forget(actions(garden)["export.py"].name).name
    before = garden.handover(log.session)
    garden.close()
    path = data_dir / "observed.db"
    stores.garble_page(path, stores.pages_of(path, damaged, "leaf")[0])
    [done] = health.repair(context.store)
    assert done.startswith("Rescued 4 entries" if damaged == "source_states" else "Rebuilt")
    assert garden.handover(log.session) == before
    assert garden.find("Quokka", kind="conversation")[0].name == before.conversation.name
    assert garden.find("pandas")[0].meta["kind"] == "command"
    garden.forget(name, undo=True)
    assert story(garden) == lines_of(JOB)
    assert health.check(context.store) == []
