"""What release 1.0.0 indexed gains actions and hidden turns, and loses its secrets."""

import itertools
import json
import shutil
import subprocess
import sys

import pytest

from gardener_mcp import Gardener
from gardener_mcp.core import garden_over
from gardener_mcp.store.upkeep import health
from support import release_1, stores
from support.doors import bytes_under, cli, repository
from support.made_up_secrets import filler
from support.stores import files_holding
from support.transcripts import SAMPLES, copy_sample_home, database_of, write
from support.worklog import JOB, Worklog, lines_of, story

pytestmark = pytest.mark.slow

SECRETS = [filler(20, seed=seed) for seed in range(4)]
INDEX_AND_FORGET = """
import json, sys
from gardener_mcp import Gardener
with Gardener() as garden:
    garden.observe_source_add("chats", "agent_transcripts", path="~/chats")
    garden.observe_source_add("notes", "markdown_dir", path="~/chats")
    garden.observe_sources()
    garden.forget(garden.find("forgettable")[0].name)
    for hit in garden.find(source="chats", limit=50):
        print(hit.name, hit.content)
"""
INDEX_ALL = """
import json, sys
from gardener_mcp import Gardener
with Gardener(data_dir=sys.argv[2]) as garden:
    for number, (path, format) in enumerate(json.loads(sys.argv[1])):
        garden.observe_source_add(f"s{number}", "agent_transcripts", path=path, format=format)
    garden.observe_sources()
"""


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return release_1.Release(tmp_path_factory.mktemp("release-1"))


def test_it_gains_what_the_transcripts_hold_and_keeps_the_rest(old, context, home, data_dir):
    log = Worklog(repository(home / "shop")).job()
    shop, log.folder = log.folder, repository(home / "library")
    log.asks("A forgettable remark.")
    log.asks("Look at the library.")
    log.runs("make library")
    log.folder = shop
    log.says("Back in the shop.")
    gone = Worklog(shop, "gone", minutes_ago=20)
    gone.asks("This transcript will be deleted.")
    listed = old.python("-c", INDEX_AND_FORGET).stdout.splitlines()
    gone.path.unlink()

    garden = garden_over(context)
    assert garden.observe_sources()["chats"].indexed == 1
    turns = garden.find(source="chats", limit=50)
    assert [f"{hit.name} {hit.content}" for hit in turns if hit.content != JOB[5]] == listed
    later = ["Look at the library.", "make library", "Back in the shop."]
    assert story(garden) == [*lines_of(JOB), *later]
    assert story(garden, "gone") == ["This transcript will be deleted."]
    assert [hit.content for hit in turns if hit.meta.get("gone")] == story(garden, "gone")
    handover = garden.handover(log.name)
    assert (handover.conversation.title, handover.last_words.text) == ("Quokka ledger", later[-1])

    garden.forget(garden.trash()[0].name, undo=True)
    assert story(garden) == [*lines_of(JOB), "A forgettable remark.", *later]
    assert health.check(context.store) == []
    assert (data_dir / "observed.db.v1.bak").exists()
    assert health.masked_by_upgrade(context.store) == []


def test_in_every_format_it_ends_with_the_rows_of_a_new_store(old, home):
    """No turn is renamed or doubled."""
    copy_sample_home(home)
    cases = json.loads((SAMPLES / "expected.json").read_bytes())
    paths = (home / case["path"] for case in cases)
    sources = [
        (str(database_of(path) if path.suffix == ".sql" else path), case["format"])
        for path, case in zip(paths, cases, strict=True)
    ]
    old.python("-c", INDEX_ALL, json.dumps(sources), "upgraded")
    subprocess.run([sys.executable, "-c", INDEX_ALL, json.dumps(sources), "new"], check=True)

    def stories(data_dir):
        with Gardener(data_dir=data_dir) as garden:
            garden.observe_sources()
            return {item.name: story(garden, item.name) for item in garden.conversations(limit=99)}

    upgraded = stories("upgraded")
    assert len(upgraded) >= len(cases)
    assert upgraded == stories("new")
    names = "SELECT name FROM everything ORDER BY name"
    assert stores.query(home / "upgraded" / "observed.db", names) == stores.query(
        home / "new" / "observed.db", names
    )


@pytest.fixture
def with_secrets(old, home, data_dir):
    """A store of 1.0.0 with secrets in a turn, a forgotten turn and a note."""
    log = Worklog(home)
    log.asks(f"The walrus needs DB_PASSWORD={SECRETS[0]}")
    log.asks(f"A forgettable one: sshpass -p {SECRETS[1]} ssh box")
    note = f"---\ntags: DB_PASSWORD={SECRETS[2]}\n---\nA seal: mysql --password={SECRETS[3]}"
    write(home / "chats" / "seal.md", note.encode())
    old.python("-c", INDEX_AND_FORGET)
    log.path.unlink()  # So reading it again mends nothing.
    assert all(files_holding(data_dir, secret.lower()) for secret in SECRETS)


def assert_masked_and_whole(data_dir):
    with stores.opened(data_dir) as context:
        garden = garden_over(context)
        assert garden.find("walrus")[0].content == "The walrus needs DB_PASSWORD=***REDACTED***"
        assert garden.find("seal")[0].content.endswith("--password=***REDACTED***")
        assert garden.trash()[0].excerpt.endswith("***REDACTED*** ssh box")
        assert health.check(context.store) == []
        assert "secrets in 3 of" in health.masked_by_upgrade(context.store)[0][0]


def secrets_in(folder):
    everything = b"".join(bytes_under(folder).values()).lower()
    return [secret for secret in SECRETS if secret.lower().encode() in everything]


def test_secrets_that_it_indexed_leave_every_byte_and_the_owner_is_told(with_secrets, data_dir):
    with Gardener() as garden:
        garden.status()
        assert not any(files_holding(data_dir, secret.lower()) for secret in SECRETS)
    assert_masked_and_whole(data_dir)
    assert "kept no copy" in " ".join(cli("doctor").stdout.split())
    (data_dir / "user.db.v1.bak").unlink()
    assert "kept no copy" not in " ".join(cli("doctor").stdout.split())


def test_a_command_says_that_it_deletes_the_copy(with_secrets):
    assert "the copy from before, which holds them too" in cli("find", "walrus").stderr


def test_a_kill_at_any_statement_loses_nothing_and_leaves_no_secret(
    with_secrets, home, data_dir, monkeypatch
):
    """What a kill leaves behind is the files of that moment, so each such state is tried."""
    with stores.opened(data_dir) as context:
        context.store.user.open()
        states = stores.states_during_upgrade(context.store, monkeypatch)
    has_copy = ("observed.db.v1.bak" in state for state in states)
    assert [has for has, _ in itertools.groupby(has_copy)] == [False, True, False]
    for state in states:
        for name, content in state.items():
            write(home / "killed" / name, content)
        assert_masked_and_whole(home / "killed")
        assert secrets_in(home / "killed") == []
        shutil.rmtree(home / "killed")


def test_a_file_that_is_too_damaged_to_upgrade_is_rescued_masked(with_secrets, context, data_dir):
    path = data_dir / "observed.db"
    stores.garble_page(path, stores.pages_of(path, "properties", "leaf")[0])
    assert health.repair(context.store)[0].startswith("Rescued 2 entries")
    assert garden_over(context).find("walrus")[0].content.endswith("***REDACTED***")
    for secret in SECRETS:
        assert "observed.db" not in files_holding(data_dir, secret.lower())
    assert health.check(context.store) == []
