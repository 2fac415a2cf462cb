import pytest

from gardener_mcp.background import office
from gardener_mcp.store.upkeep import health
from support.doors import RawServer, cli, cli_json, wait_for, write_config
from support.processes import workers_of
from support.tools import wait_until_gone
from support.transcripts import append, claude, jsonl, write

pytestmark = pytest.mark.slow


def workers(server):
    return [worker.pid for worker in workers_of(server)]


def finds(server, word):
    return wait_for(lambda: "observed/" in server.call("find", query=word))


def test_a_running_server_indexes_without_being_asked(garden, home):
    chat = home / ".claude" / "projects" / "p" / "a.jsonl"
    with RawServer() as server:
        garden.observe_source_add("claude-code")
        wait_for(lambda: garden.observe_source_list()["claude-code"].refreshed)
        write(chat, jsonl(claude(1, "walrus")))
        assert finds(server, "walrus")
        append(chat, jsonl(claude(2, "penguin")))
        assert finds(server, "penguin")
        write(home / ".claude" / "projects" / "new" / "b.jsonl", jsonl(claude(3, "albatross")))
        assert finds(server, "albatross")
        write(home / ".claude" / "CLAUDE.md", b"narwhal")
        assert finds(server, "narwhal")


def test_a_servers_very_first_search_has_what_was_just_said(garden, context, home):
    chat = write(home / ".claude" / "projects" / "p" / "a.jsonl", jsonl(claude(1, "walrus")))
    garden.observe_source_add("claude-code")
    garden.observe_sources()
    append(chat, jsonl(claude(2, "penguin")))
    office.appoint(context.places.data_dir)  # It never starts, and keeps others out for now.
    with RawServer() as server:
        assert "penguin" in server.call("find", query="penguin")


def test_one_server_indexes_and_another_takes_over(garden, home):
    chat = write(home / ".claude" / "projects" / "p" / "a.jsonl", jsonl(claude(1, "walrus")))
    garden.observe_source_add("claude-code")
    with RawServer() as first, RawServer() as second:
        assert finds(second, "walrus")
        [host] = [server for server in (first, second) if workers(server)]
        survivor, orphans = (second if host is first else first), workers(host)
        host.process.kill()
        wait_until_gone(orphans)
        append(chat, jsonl(claude(2, "penguin")))
        assert finds(survivor, "penguin")


def test_closing_stdin_while_indexing_leaves_no_process_and_a_whole_store(garden, context, home):
    records = (claude(number, f"word{number} " * 20) for number in range(60_000))
    write(home / ".claude" / "projects" / "p" / "a.jsonl", jsonl(*records))
    garden.observe_source_add("claude-code")
    with RawServer() as server:
        assert "incomplete" in server.call("find", query="word1")
        wait_for(lambda: garden.observe_source_list()["claude-code"].entries)
        children = workers(server)
        server.process.stdin.close()
        assert server.process.wait(30) == 0
        wait_until_gone(children)
    assert health.check(context.store) == []
    garden.observe_sources()
    assert garden.observe_source_list()["claude-code"].entries == 60_000


def test_with_no_server_a_search_catches_up_or_says_that_it_is_behind(garden, context, home):
    chat = write(home / ".claude" / "projects" / "p" / "a.jsonl", jsonl(claude(1, "walrus")))
    garden.observe_source_add("claude-code")
    with context.store.lock("source-claude-code").holding():
        assert "incomplete or behind" in cli("find", "walrus").stderr
    assert len(wait_for(lambda: cli_json("find", "walrus"))) == 1
    append(chat, jsonl(claude(2, "penguin")))
    assert len(wait_for(lambda: cli_json("find", "penguin"))) == 1


def test_a_running_server_follows_a_change_to_the_config(garden, home):
    shop = home / "shop"
    chat = jsonl(claude(1, "walrus") | {"cwd": str(shop)})
    write(home / ".claude" / "projects" / "p" / "a.jsonl", chat)
    garden.observe_source_add("claude-code")
    with RawServer():
        wait_for(lambda: garden.find("walrus"))
        write_config(f"exclude_projects = ['{shop}']")
        assert wait_for(lambda: not garden.find("walrus"))


def test_a_running_server_updates_a_note_that_changed_while_it_was_forgotten(garden, home):
    note = write(home / "notes" / "a.md", b"walrus")
    garden.observe_source_add("notes", "markdown_dir", path=str(note.parent))
    garden.observe_sources()
    garden.forget("observed/notes/a.md")
    write(note, b"narwhal")
    write(home / "notes" / "b.md", b"penguin")
    with RawServer():
        wait_for(lambda: garden.find("penguin"))
        garden.forget("observed/notes/a.md", undo=True)
        assert wait_for(lambda: garden.find("narwhal"))
