"""One account of a source's health, at every door, for each cause, and with no false alarm."""

import gzip
import json
import os
import re
import shutil
import time
from types import SimpleNamespace

import pytest

from gardener_mcp import Gardener, NotFoundError, StoreError
from gardener_mcp.base import limits
from gardener_mcp.base.user_folders import application_folders
from gardener_mcp.sources import backlog, liveness, notices, refresh
from gardener_mcp.sources.presets import PRESET_NAMES
from gardener_mcp.store.tables import sources, turns
from support.clients import cli_here
from support.doors import RawServer, agent_in_memory, as_agent, cli, wait_for, write_config
from support.excluding import claude_folder, exclude, work
from support.processes import workers_of
from support.systems import needs_links
from support.transcripts import append, claude, install_sample_agents, jsonl, run_sql, write

OPENING = "The index is incomplete or behind."
SESSION = "0badcafe-0000-4000-8000-000000000001"
NEW_FILES = {
    "claude-code": f".claude/projects/p/{SESSION}.jsonl",
    "codex": f".codex/sessions/2027/01/01/rollout-2027-01-01T09-00-00-{SESSION}.jsonl",
    "gemini-cli": ".gemini/tmp/p/chats/session-2027-01-01T09-00-0badcafe.jsonl",
    "antigravity": f".gemini/antigravity/brain/{SESSION}/.system_generated/logs/transcript.jsonl",
    "kimi": f".kimi-code/sessions/wd_p/session_{SESSION}/agents/main/wire.jsonl",
    "cursor": f".cursor/projects/p/agent-transcripts/{SESSION}/{SESSION}.jsonl",
    "copilot": f".copilot/session-state/{SESSION}/events.jsonl",
}
NEW_SHAPE = jsonl(
    {"kind": "utterance", "speaker": "human", "words": "Where is the walrus?"},
    {"kind": "utterance", "speaker": "model", "words": "On the ice floe."},
)


@pytest.fixture(autouse=True)
def no_trust(monkeypatch):
    """These tests change things faster than replies look again."""
    monkeypatch.setattr(notices, "_TRUSTED_SECONDS", 0)
    monkeypatch.setattr(notices, "_TRUST_PER_SECOND_SPENT", 0)


@pytest.fixture
def chat(garden, home):
    path = home / ".claude" / "projects" / "p" / "a.jsonl"
    write(path, jsonl(claude(1, "Plant pears"), claude(2, "They are planted", "assistant")))
    garden.observe_source_add("claude-code")
    garden.observe_sources()
    return path


def troubles(garden, source="claude-code"):
    return garden.observe_source_list()[source].troubles


def causes(garden, source="claude-code"):
    return [trouble.cause for trouble in troubles(garden, source)]


def after_a_pass(garden, source="claude-code"):
    garden.observe_sources()
    return causes(garden, source)


def line(value):
    found = [notice for notice in value.notices if notice.startswith("The index ")]
    assert len(found) <= 1
    assert "\n" not in "".join(found)
    return "".join(found)


def grow(context, path, content):
    """Append, as if some time after the last pass."""
    time_of_pass = time.time() - 5
    for source in context.sources():
        backlog.mark(context.store, source, "read", time_of_pass)
    append(path, content)


def test_the_samples_of_all_clients_are_healthy(garden, home):
    install_sample_agents(home)
    for path in home.rglob("*"):
        os.utime(path)
    for name in PRESET_NAMES:
        garden.observe_source_add(name)
    garden.observe_sources()
    assert {name: troubles(garden, name) for name in PRESET_NAMES} == dict.fromkeys(
        PRESET_NAMES, ()
    )
    assert not line(garden.find("nothing like this"))


def test_a_client_that_has_not_run_yet_is_healthy(garden):
    garden.observe_source_add("codex")
    assert after_a_pass(garden, "codex") == []


def test_sessions_that_are_empty_by_design_are_no_fault(garden, chat, home):
    write_config(f"exclude_projects = ['{home / 'secret'}']")
    talk = [
        claude(number, "Some long words", role)
        for number, role in enumerate(("user", "assistant") * 3, 10)
    ]
    refused = claude(21, "You have hit your limit", "assistant", isApiErrorMessage=True)
    sessions = {
        "empty": [],
        "closed": [
            {"type": "file-history-snapshot", "snapshot": {}},
            *[{"type": "bookkeeping-of-next-year", "sessionId": "closed"}] * 20,
            claude(3, "Caveat: The messages below were made by commands", isMeta=True),
            claude(4, "<command-name>/exit</command-name>"),
            claude(5, "<local-command-stdout>See you soon</local-command-stdout>"),
        ],
        "titles": [{"type": "summary", "summary": "Pears are planted"}] * 9,
        "subagent": [record | {"isSidechain": True} for record in talk],
        "excluded": [record | {"cwd": str(home / "secret")} for record in talk],
        "observer": [claude(6, "Hello memory agent, you observe."), *talk],
        "unanswered": [claude(20, "Are you there?"), refused] * 4,
        "recap": [*talk, {"type": "recap-of-next-year", "text": "You planted pears"}],
    }
    for name, records in sessions.items():
        write(chat.with_name(f"{name}.jsonl"), jsonl(*records))
    write(chat.with_name("being-written.jsonl"), b'{"type": "user", "message": "half a li')
    write(chat.with_name("a.jsonl.bak"), jsonl(*talk))
    write(chat.parent / "a" / "subagents" / "agent-1.jsonl", jsonl(*talk))
    assert after_a_pass(garden) == []


def test_an_agent_that_works_without_a_word_is_no_fault_beside_new_bookkeeping(garden, chat):
    records = [claude(10, "Plant the orchard")]
    for number in range(11, 19):
        step = claude(number, role="assistant")
        edit = {"file_path": f"/orchard/{number}.py", "content": ""}
        step["message"]["content"] = [
            {"type": "tool_use", "id": f"toolu_{number:024}", "name": "Write", "input": edit}
        ]
        result = claude(number + 10)
        result["message"]["content"] = [
            {"type": "tool_result", "tool_use_id": f"toolu_{number:024}", "content": "Written"}
        ]
        records += [step, {"type": "step-of-next-year", "label": "Write a file"}, result]
    write(chat.with_name("b.jsonl"), jsonl(*records))
    assert after_a_pass(garden) == []
    assert len(garden.find(kind="edit")) > 1


def test_replies_in_new_records_that_name_no_speaker_are_noticed(garden, chat):
    for number in range(10, 15):
        reply = {"type": "answer-of-next-year", "text": "They are planted"}
        append(chat.with_name("b.jsonl"), jsonl(claude(number), reply))
    garden.observe_sources()
    assert "none of the agent's words" in troubles(garden)[0].text


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *(("claude-code", kind) for kind in ("call-started", "tools-used", "cost-state")),
        *(("codex", kind) for kind in ("additional_tools", "token_usage_record")),
    ],
)
def test_the_bookkeeping_of_todays_clients_is_known(garden, home, name, kind):
    write(home / NEW_FILES[name], jsonl(*[{"type": kind, "about": "Read a file"}] * 8))
    garden.observe_source_add(name)
    assert after_a_pass(garden, name) == []


@pytest.mark.parametrize("name", NEW_FILES)
def test_new_files_in_an_unknown_shape_are_a_fault_until_they_are_gone(garden, home, name):
    install_sample_agents(home)
    garden.observe_source_add(name)
    path = write(home / NEW_FILES[name], NEW_SHAPE)
    garden.observe_sources()
    [trouble] = troubles(garden, name)
    assert (trouble.cause, trouble.level) == ("unknown_shape", "fault")
    assert "1 transcript in an unknown shape gave no turns" in trouble.text
    assert "Upgrade gardener-mcp" in trouble.remedy
    assert path.name in trouble.details[0]
    assert f"{name}: {trouble.text} {trouble.remedy}" in line(garden.find())
    path.unlink()
    assert after_a_pass(garden, name) == []
    assert not line(garden.find("walrus"))


@pytest.mark.parametrize("name", NEW_FILES)
def test_an_update_that_only_renames_the_field_of_the_text_is_noticed(garden, home, name):
    install_sample_agents(home)
    for path in home.rglob("*.jsonl"):
        text = path.read_text(encoding="utf-8")
        for field in ("content", "text", "message", "user_input"):
            text = text.replace(f'"{field}":', f'"new_{field}":')
        path.write_text(text, encoding="utf-8")
    garden.observe_source_add(name)
    assert after_a_pass(garden, name) == ["unknown_shape"]


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("opencode", "ALTER TABLE part RENAME TO piece"),
        ("opencode", """UPDATE message SET data = replace(data, '"role"', '"speaker"')"""),
        ("cursor", "ALTER TABLE cursorDiskKV RENAME TO chats"),
        ("cursor", """UPDATE cursorDiskKV SET value = replace(value, '"text"', '"words"')"""),
    ],
)
def test_a_database_in_an_unknown_shape(garden, home, name, script):
    install_sample_agents(home)
    run_sql(next(home.rglob("opencode-v1.db" if name == "opencode" else "state.vscdb")), script)
    garden.observe_source_add(name)
    assert after_a_pass(garden, name) == ["unknown_shape"]


@pytest.mark.parametrize(
    "content",
    [b"\x08\x96\x01\x12\xff\xfe" * 50, b"user: plant pears\nagent: they are planted\n"],
    ids=["binary", "text"],
)
def test_a_file_that_is_no_json_any_more(garden, chat, content):
    write(chat.with_name("b.jsonl"), content)
    assert after_a_pass(garden) == ["unknown_shape"]


def test_a_file_whose_lines_are_mostly_skipped(garden, chat):
    for number in range(10, 14):
        append(
            chat,
            b"\x1e lost words\n" * 3
            + jsonl(claude(number, role=("user", "assistant")[number % 2])),
        )
    assert after_a_pass(garden) == ["unknown_shape"]
    assert "broken lines" in troubles(garden)[0].text


def test_a_known_file_that_grows_and_gives_nothing(garden, chat):
    for _ in range(2):
        append(chat, NEW_SHAPE)
        garden.observe_sources()
    assert "no turns from the latest lines" in troubles(garden)[0].text
    append(chat, jsonl(claude(3), claude(4, role="assistant")))
    assert after_a_pass(garden) == []


@pytest.mark.parametrize(("lost", "words"), [("user", "user's"), ("assistant", "agent's")])
def test_a_file_that_gives_only_one_side(garden, chat, lost, words):
    records = [
        claude(number, role=role) for number, role in enumerate(("user", "assistant") * 2, 10)
    ]
    for record in records:
        if record["type"] == lost:
            record["message"]["content"] = [{"type": "prose", "prose": "Some words"}]
    write(chat.with_name("b.jsonl"), jsonl(*records))
    garden.observe_sources()
    assert f"none of the {words} words" in troubles(garden)[0].text


def test_an_excluded_projects_odd_files_are_neither_a_fault_nor_named(garden, chat, home):
    (home / "takeover").mkdir()
    folder = chat.parent.with_name(re.sub(r"[^a-zA-Z0-9]", "-", str(home / "takeover")))
    write(folder / "b.jsonl", NEW_SHAPE)
    write(folder / "c.ndjson", NEW_SHAPE)
    assert after_a_pass(garden) == ["unknown_shape", "unknown_files"]
    write_config(f"exclude_projects = ['{home / 'takeover'}']")
    assert causes(garden) == []
    assert "takeover" not in cli_here("status").stdout


def test_an_old_odd_file_is_told_only_where_nothing_is_found(garden, chat):
    os.utime(write(chat.with_name("b.jsonl"), NEW_SHAPE), (1e9, 1e9))
    garden.observe_sources()
    assert [trouble.level for trouble in troubles(garden)] == ["note"]
    assert not line(garden.find("pears"))
    assert "unknown shape" in line(garden.find("walrus"))


@pytest.mark.parametrize("name", NEW_FILES)
@pytest.mark.parametrize(("suffix", "pack"), [(".ndjson", bytes), (".jsonl.gz", gzip.compress)])
def test_new_files_that_the_patterns_miss(garden, home, name, suffix, pack):
    install_sample_agents(home)
    garden.observe_source_add(name)
    garden.observe_sources()
    path = write((home / NEW_FILES[name]).with_suffix(suffix), pack(NEW_SHAPE))
    assert after_a_pass(garden, name) == ["unknown_files"]
    assert "1 new file may hold conversations" in line(garden.find())
    path.unlink()
    assert causes(garden, name) == []
    assert not line(garden.find())


def test_transcripts_that_a_client_has_moved_within_its_folder(garden, chat, home):
    (home / ".claude" / "projects").rename(home / ".claude" / "threads")
    assert after_a_pass(garden) == ["unknown_files", "unreachable"]


@pytest.mark.parametrize("name", PRESET_NAMES)
def test_a_clients_folder_that_is_moved_is_found_and_clears_when_it_is_back(garden, home, name):
    install_sample_agents(home)
    for other in (".kimi", application_folders("Cursor")[0], ".gemini/antigravity-cli"):
        shutil.rmtree(home / other)
    root = garden.observe_source_add(name).options["root"]
    garden.observe_sources()
    os.rename(root, f"{root}.old")
    [trouble] = troubles(garden, name)
    assert (trouble.cause, trouble.level) == ("moved", "fault")
    assert f"{os.path.basename(root)}.old now" in trouble.text
    assert after_a_pass(garden, name) == ["moved"]
    os.rename(f"{root}.old", root)
    assert {trouble.level for trouble in troubles(garden, name)} <= {"note"}
    assert after_a_pass(garden, name) == []


def test_the_next_step_for_a_moved_folder_mends_it(garden, chat, home, monkeypatch):
    (home / "disk").mkdir()
    (home / ".claude").rename(home / "disk" / "claude")
    assert after_a_pass(garden) == ["unreachable"]
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "disk" / "claude"))
    assert troubles(garden)[0].remedy == "Run `gardener-mcp observe-source add claude-code`."
    cli_here("observe-source", "add", "claude-code")
    assert causes(garden) == []


@needs_links
def test_a_folder_or_a_file_that_cannot_be_read(garden, chat):
    chat.parent.with_name("loop").symlink_to("loop")
    garden.observe_source_add("loop", "agent_transcripts", path=str(chat.parent.parent / "l*"))
    write(chat.with_name("b.jsonl"), b"PK\x03\x04 half an archive")
    assert after_a_pass(garden, "loop") == ["unreadable"]
    assert causes(garden) == ["skipped"]
    assert "b.jsonl" in troubles(garden)[0].details[0]


def test_a_first_index_says_how_much_is_left(garden, context, home):
    for number in range(3):
        write(home / ".claude" / "projects" / "p" / f"{number}.jsonl", jsonl(claude(number)))
    garden.observe_source_add("claude-code")
    assert causes(garden) == ["first_index"]
    state = sources.State(
        behind=True, behind_since="2026-03-01T09:00:00Z", files_left=2, bytes_left=31e5
    )
    sources.save_state(context.store, "claude-code", state)
    assert "(2 files of 3.1 MB to read, since 2026-03-01 09:00Z)" in line(garden.find())
    assert after_a_pass(garden) == []


def test_with_no_worker_changed_files_are_told(garden, context, chat, home):
    note = write(home / "notes" / "a.md", b"A note.")
    garden.observe_source_add("notes", "markdown_dir", path="~/notes")
    garden.observe_sources()
    assert not line(garden.find("walrus"))
    grow(context, chat, jsonl(claude(3, "walrus")))
    append(note, b" More.")
    assert causes(garden) == causes(garden, "notes") == ["no_worker"]
    assert "1 file of 0.1 MB to read" in line(garden.find("walrus"))
    assert after_a_pass(garden) == []
    assert not line(garden.find("walrus"))


def test_changes_in_an_excluded_project_leave_nothing_behind(garden, chat, home):
    secret = home / "notes" / "secret"
    note = write(secret / "a.md", b"A note.")
    its_chat = work(secret, "quokka").path
    exclude(secret)
    garden.observe_source_add("notes", "markdown_dir", path="~/notes", patterns="**/*.md")
    garden.observe_sources()
    for path in (its_chat, note):
        os.utime(path, (time.time(), time.time()))
    assert causes(garden) == causes(garden, "notes") == []
    os.utime(chat, (time.time(), time.time()))
    assert "1 file of" in troubles(garden)[0].text


def test_an_unreadable_file_is_no_trouble_once_it_is_excluded(garden, chat, home):
    note = write(home / "notes" / "secret" / "quokka.md", b"")
    os.truncate(note, 2 * limits.CONTENT_CHARS + 1)
    garden.observe_source_add("notes", "markdown_dir", path="~/notes", patterns="**/*.md")
    write(claude_folder(note.parent) / "quokka.jsonl", b"PK\x03\x04 half an archive")
    assert after_a_pass(garden, "notes") == causes(garden) == ["skipped"]
    exclude(note.parent)
    for _ in ("before a pass", "after one"):
        assert causes(garden, "notes") == causes(garden) == []
        assert "quokka" not in repr(garden.status())
        garden.observe_sources()


def test_with_no_worker_a_changed_table_and_a_changed_rule_file_are_told(garden, chat, home):
    run_sql(home / "wiki.db", "CREATE TABLE page(text); INSERT INTO page VALUES ('pears')")
    garden.observe_source_add(
        "wiki", "sqlite_table", db_path="~/wiki.db", table="page", columns={"content": "text"}
    )
    assert after_a_pass(garden, "wiki") == causes(garden) == []
    run_sql(home / "wiki.db", "INSERT INTO page VALUES ('walrus')")
    write(home / ".claude" / "CLAUDE.md", b"Answer briefly.")
    for path in (home / "wiki.db", home / ".claude" / "CLAUDE.md"):
        os.utime(path, (time.time(), time.time()))  # The file system's own clock is coarser.
    assert causes(garden, "wiki") == causes(garden) == ["no_worker"]
    assert after_a_pass(garden, "wiki") == causes(garden) == []


@pytest.mark.parametrize("state", ["stalled", "failing"])
def test_a_worker_in_trouble(garden, context, chat, monkeypatch, state):
    worker = liveness.Liveness(state, "2026-03-01T09:00:00Z", "It met a wall.")
    monkeypatch.setattr(liveness, "worker_liveness", lambda _: worker)
    assert not line(garden.find("walrus"))
    assert troubles(garden)[0].details == ("It met a wall.",)
    grow(context, chat, jsonl(claude(3, "walrus")))
    assert f"the worker has been {state} since 2026-03-01 09:00Z" in line(garden.find("walrus"))


@pytest.mark.slow
def test_a_real_worker_that_is_stopped_is_told_before_it_counts_as_stalled(
    garden, context, chat, monkeypatch
):
    with RawServer() as server:
        append(chat, jsonl(claude(4, "penguin")))
        wait_for(lambda: garden.find("penguin") and not causes(garden))
        [worker] = workers_of(server)
        worker.suspend()
        try:
            monkeypatch.setattr(liveness, "BEAT_SECONDS", 0.05)
            grow(context, chat, jsonl(claude(3, "walrus")))
            wait_for(lambda: "the worker has not answered" in line(garden.find("walrus")))
        finally:
            worker.resume()
        wait_for(lambda: garden.find("walrus") and not causes(garden))


@pytest.mark.parametrize("state", ["absent", "running"])
def test_a_full_disk(garden, context, chat, monkeypatch, state):
    monkeypatch.setattr(liveness, "worker_liveness", lambda _: liveness.Liveness(state))
    grow(context, chat, jsonl(claude(3, "walrus")))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=4096))
    assert causes(garden) == ["disk_full"]
    assert "is full. Free some space." in line(garden.find("walrus"))


def test_a_pass_that_could_not_write(garden, context, chat, monkeypatch):
    def refuse(*_):
        raise StoreError("The quota is used up. Raise it.")

    grow(context, chat, jsonl(claude(3, "walrus")))
    with monkeypatch.context() as patch:
        patch.setattr(turns, "write_batches", refuse)
        refresh.catch_up(garden._context)
    assert "Raise it." in line(garden.find("walrus"))
    assert after_a_pass(garden) == []


def test_a_damaged_index_is_told_once(garden, chat, data_dir):
    garden.close()
    (data_dir / "observed.db").write_bytes(b"not a database" * 100)
    with Gardener() as again:
        assert " ".join(again.find("pears").notices).count("doctor --repair") == 1
        assert "The index cannot be read" in again.brief()
        assert "doctor --repair" in again.brief()


def test_a_broken_config_stops_conversations_until_it_is_mended(garden, chat):
    write_config("mode = \n")
    assert after_a_pass(garden) == ["broken_config"]
    assert "line 1" in troubles(garden)[0].details[0]
    assert "while the config is broken" in line(garden.find("pears"))
    write_config("")
    assert {trouble.level for trouble in troubles(garden)} <= {"note"}
    assert after_a_pass(garden) == []


def test_a_backup_says_that_it_reads_no_sources(chat, home):
    cli_here("backup", home / "copy")
    with Gardener(data_dir=home / "copy") as copy:
        assert causes(copy) == ["backup"]
        assert "This is a backup" in line(copy.find("pears"))


@pytest.fixture
def ailing(garden, chat, home):
    """Claude Code writes an unknown shape, Codex is healthy, and a folder of notes is gone."""
    write(chat.with_name("b.jsonl"), NEW_SHAPE)
    (home / "notes").mkdir()
    garden.observe_source_add("notes", "markdown_dir", path="~/notes")
    garden.observe_source_add("codex")
    garden.observe_sources()
    (home / "notes").rmdir()
    return troubles(garden)[0]


def test_a_reply_tells_only_of_the_sources_that_it_reaches(garden, ailing):
    assert "Also notes (unreachable)" in line(garden.find("pears"))
    assert "claude-code" not in line(garden.find("pears", source="notes"))
    assert "notes" not in line(garden.find("pears", kind="turn"))
    assert "notes" not in line(garden.find("pears", conversation="garden"))
    assert "notes" not in line(garden.conversations())
    assert ailing.text in line(garden.conversations(client="claude"))
    assert not line(garden.find("pears", source="codex"))
    assert not line(garden.find("pears", type="memory"))
    assert not line(garden.conversations(client="codex"))
    assert not garden.get(garden.find("pears")[0].name).notices
    with as_agent(scopes=frozenset({"read"})) as agent:
        assert not line(agent.find("pears"))
        assert not line(agent.recall("pears"))
        assert OPENING not in agent.brief()


def test_python_tells_it(garden, ailing):
    name = garden.conversations()[0].name
    for value in (garden.recall("pears"), garden.handover(name), garden.get(name)):
        assert ailing.text in line(value)
    with pytest.raises(NotFoundError, match="unknown shape"):
        garden.handover(query="walrus")


def test_the_command_line_tells_it(garden, ailing, no_clients):
    name = garden.conversations()[0].name
    for command in (
        "find x",
        "recall x",
        "brief",
        "conversations",
        f"handover {name}",
        f"get {name}",
    ):
        done = (cli if command.startswith("get") else cli_here)(*command.split())
        assert (done.stdout + done.stderr).count(f"{ailing.text} {ailing.remedy}") == 1, command
    status = cli_here("status").stdout
    assert ailing.text in status
    assert ailing.remedy in status
    assert "0 entries, healthy" in status
    listed = json.loads(cli_here("status", "--json").stdout)["sources"]
    assert listed[0]["troubles"][0]["cause"] == "unknown_shape"
    findings = json.loads(cli_here("doctor", "--json", code=1).stdout)["findings"]
    [finding] = [item for item in findings if ailing.text in item["text"]]
    assert (finding["level"], finding["remedy"]) == ("fault", ailing.remedy)


async def test_mcp_tells_it(garden, ailing):
    name = garden.conversations()[0].name
    async with agent_in_memory() as agent:
        for tool, arguments in (
            ("find", {"query": "pears"}),
            ("find", {"query": "walrus"}),
            ("recall", {"query": "walrus"}),
            ("recall", {}),
            ("handover", {}),
            ("handover", {"query": "walrus"}),
            ("get", {"name": name}),
        ):
            assert (await agent.call(tool, **arguments)).count(ailing.text) == 1, tool


def test_many_ailing_sources_take_one_line_and_fit_a_full_brief(garden, home):
    for number in range(30):
        garden.task(f"task-{number}", "Prune the pear trees. " * 10)
        garden.observe_source_add(f"{'chats' * 10}-{number}", "agent_transcripts", path=str(home))
    assert "and 25 more; see `gardener-mcp status`" in line(garden.find("pears"))
    brief = garden.brief()
    assert len(brief) <= limits.BRIEF_CHARS
    assert "`gardener-mcp status` has the next step." in brief


def test_a_healthy_search_reads_the_sources_once_and_not_the_disk(garden, chat, monkeypatch):
    monkeypatch.setattr(notices, "_TRUSTED_SECONDS", 600)
    garden.find("pears")
    statements = []
    with garden._context.store.user.connection() as connection:
        connection.exec_trace = lambda _, sql, __: statements.append(sql) or True
    monkeypatch.setattr(notices.health, "Examination", None)
    assert garden.find("who planted pears", source="claude-code")
    assert sum("FROM sources" in sql for sql in statements) == 1
