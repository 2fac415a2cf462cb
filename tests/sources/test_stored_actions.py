"""Actions and headings in the index: their order, their updates, and what keeps them out."""

import pytest

from gardener_mcp import NotFoundError
from gardener_mcp.policy.secrets import REDACTED
from gardener_mcp.sources import transcript_reading
from gardener_mcp.store.upkeep import health
from support.doors import repository, write_config
from support.stores import files_holding, index_chats, name_of
from support.transcripts import write
from support.worklog import JOB, JOBS_TURNS, Worklog, actions, lines_of, story

NO_ACTIONS = "[conversations]\nactions = false"


@pytest.fixture
def log(garden, home):
    log = Worklog(repository(home / "shop"))
    index_chats(garden, home / "chats")
    return log


@pytest.fixture(params=["in one batch", "row by row"])
def batches(request, monkeypatch):
    if request.param == "row by row":
        monkeypatch.setattr(transcript_reading, "_BATCH_CHARS", 0)


def test_a_job_is_stored_in_its_order_and_counted_by_its_turns(garden, log, batches):
    log.job()
    assert garden.observe_sources()["chats"].indexed == 4
    assert garden.observe_source_list()["chats"].entries == 4
    [job] = garden.conversations()
    assert (job.title, job.branch, job.ending) == ("Quokka ledger", "csv", "limit")
    assert (job.turns, job.actions) == (4, 5)
    assert story(garden) == lines_of(JOB)
    assert log.read_again(garden).indexed == 0
    assert (garden.conversations(), story(garden)) == ([job], lines_of(JOB))


def test_a_result_that_comes_in_a_later_pass_updates_its_command(garden, context, log):
    log.asks("Run the tests.")
    log.starts("Bash", command="pytest -x", description="Check the walrus")
    garden.observe_sources()
    running = actions(garden)["pytest -x"]
    assert running.meta["outcome"] == "running"
    log.returns("Exit code 2\nImportError: no module", failed=True)
    assert garden.observe_sources()["chats"].indexed == 0
    for _ in range(2):
        [ended] = garden.find("walrus")
        assert (ended.name, ended.revision, ended.created) == (running.name, 1, running.created)
        assert (ended.meta["outcome"], ended.meta["exit_status"]) == ("failed", 2)
        assert story(garden) == ["Run the tests.", "pytest -x", "ImportError: no module"]
        log.read_again(garden)
    assert health.check(context.store) == []


def without_lines(log, *words):
    """Take the lines that hold these words out of the file, and return it as it was."""
    whole = log.path.read_bytes()
    kept = (line for line in whole.splitlines(True) if not any(word in line for word in words))
    write(log.path, b"".join(kept))
    return whole


def test_turns_that_were_missing_take_their_places(garden, context, log, batches):
    whole = without_lines(log.job(), b"I will start")
    garden.observe_sources()
    names = {hit.content: hit.name for hit in garden.find(source="chats")}
    forgotten = garden.forget(names[JOB[5]]).name
    write(log.path, whole)
    assert garden.observe_sources()["chats"].indexed == 1
    assert story(garden) == lines_of(JOB[:5] + JOB[6:])
    assert garden.handover(log.name).last_words.text == JOB[8]
    garden.forget(forgotten, undo=True)
    assert story(garden) == lines_of(JOB)
    assert {text: name_of(garden, f'"{text}"') for text in names} == names
    assert health.check(context.store) == []


def test_actions_that_a_reading_does_not_meet_follow_their_turns(garden, log):
    whole = without_lines(log.job(), b"I will start")
    garden.observe_sources()
    write(log.path, whole)
    without_lines(log, b"test_walrus")
    garden.observe_sources()
    assert story(garden) == lines_of(JOB)


def test_an_action_follows_a_turn_that_was_in_the_trash_when_it_came(garden, log):
    log.asks("Look at the logs.")
    log.asks("The walrus is the cause.")
    garden.observe_sources()
    name = garden.forget(name_of(garden, "walrus")).name
    log.runs("make clean")
    garden.observe_sources()
    garden.forget(name, undo=True)
    assert story(garden) == ["Look at the logs.", "The walrus is the cause.", "make clean"]


@pytest.mark.parametrize("is_followed", [False, True], ids=["read at the end", "read as it grows"])
def test_a_session_that_moves_away_and_back_is_one_conversation(garden, log, home, is_followed):
    shop, expected = log.folder, []
    folders = [shop, shop / "src", repository(home / "library"), home / "scratch", shop]
    for number, folder in enumerate(folders):
        folder.mkdir(exist_ok=True)
        log.folder = folder
        log.asks(f"Request {number}")
        log.runs(f"make step{number}")
        log.says(f"Reply {number}")
        expected += [f"Request {number}", f"make step{number}", f"Reply {number}"]
        if is_followed:
            garden.observe_sources()
    for _ in range(2):
        garden.observe_sources()
        [conversation] = garden.conversations()
        assert (conversation.project, conversation.turns) == (str(shop), 10)
        assert story(garden) == expected
        assert garden.handover(log.name).last_words.text == "Reply 4"
        assert actions(garden)["make step2"].project == str(home / "library")
        log.read_again(garden)


def test_with_actions_off_no_byte_of_one_is_kept(garden, log, data_dir):
    write_config(NO_ACTIONS)
    log.job()
    log.starts("Bash", command="make narwhal")
    log.starts("AskUserQuestion", questions=[{"question": "Which format?"}])
    garden.observe_sources()
    assert story(garden) == JOBS_TURNS
    assert garden.conversations()[0].title == "Quokka ledger"
    for word in ("round the totals", "pip install", "walrus", "narwhal", "export.py", "assertion"):
        assert files_holding(data_dir, word) == []
    log.returns(answers={"Which format?": "Semicolons"})
    garden.observe_sources()
    assert garden.find("Semicolons")[0].meta["occasion"] == "answer"


def test_actions_follow_the_setting_either_way(garden, log):
    write_config(NO_ACTIONS)
    log.job()
    garden.observe_sources()
    write_config("")
    garden.observe_sources()
    assert story(garden) == lines_of(JOB)
    garden.forget(actions(garden)["export.py"].name)
    write_config(NO_ACTIONS)
    garden.observe_sources()
    assert (story(garden), actions(garden)) == (JOBS_TURNS, {})
    log.path.unlink()
    write_config("")
    garden.observe_sources()
    assert story(garden) == lines_of(JOB[:3] + JOB[4:])


def test_an_excluded_project_leaves_no_byte(garden, log, data_dir):
    write_config('exclude_projects = ["~/shop"]')
    log.job()
    log.starts("Bash", command="make narwhal")
    garden.observe_sources()
    log.is_titled("Wombat ledger")
    garden.observe_sources()
    assert garden.conversations() == []
    for word in ("round the totals", "walrus", "narwhal", "quokka", "wombat", "resets 7pm"):
        assert files_holding(data_dir, word) == []


def test_a_project_that_is_excluded_later_takes_its_actions_and_title_along(garden, log):
    log.job()
    garden.observe_sources()
    [before] = garden.conversations()
    write_config('exclude_projects = ["~/shop"]')
    garden.observe_sources()
    assert (garden.conversations(), actions(garden), garden.trash()) == ([], {}, [])
    assert not garden.find("Quokka", kind="conversation")
    assert garden.get(before.name) is None
    with pytest.raises(NotFoundError):
        garden.handover(before.name)
    write_config("")
    garden.observe_sources()
    assert (garden.conversations(), story(garden)) == ([before], lines_of(JOB))


def test_a_title_may_tell_of_an_excluded_folder_and_so_stays_out(garden, log, home, data_dir):
    write_config('exclude_projects = ["~/payroll"]')
    shop, log.folder = log.folder, home / "payroll"
    log.asks("Raise the quokka's salary.")
    garden.observe_sources()
    log.folder = shop
    log.asks("Now tidy the shop.")
    log.is_titled("Quokka salary")
    garden.observe_sources()
    [conversation] = garden.conversations()
    assert (conversation.title, conversation.branch) == ("Now tidy the shop.", "csv")
    assert files_holding(data_dir, "quokka") == []


@pytest.mark.parametrize(
    "output",
    [
        "Refused with DB_PASSWORD=hunter2x",
        "DB_PASSWORD=hunter2x refused".ljust(600, "."),
        "Refused\n\nwith DB_PASSWORD=hunter2x",
        "".join(f"step {number}\n" for number in range(200)) + "error: DB_PASSWORD=hunter2x",
    ],
    ids=["whole", "longer once masked", "tidied", "cut"],
)
def test_an_error_is_masked_and_capped_whether_or_not_it_is_kept_whole(
    garden, context, log, output
):
    log.asks("Deploy it.")
    log.starts("Bash", command="API_TOKEN=hunter2x deploy")
    log.returns(f"Exit code 1\n{output}", failed=True)
    garden.observe_sources()
    [error] = garden.find(kind="error")
    assert f"DB_PASSWORD={REDACTED}" in error.content
    assert len(error.content) <= 600
    assert files_holding(context.store.data_dir, "hunter2x") == []
