"""What counts as part of an excluded project."""

import hashlib
import json
import shutil
from datetime import UTC, datetime

import pytest

from gardener_mcp import Gardener
from gardener_mcp.base.folder_slug import slug_of
from gardener_mcp.base.paths import comparable
from gardener_mcp.exclusions import decision
from gardener_mcp.transfer.backup import backup
from gardener_mcp.transfer.importing import import_path
from support import release_1
from support.doors import checkout, git, repository, write_config
from support.excluding import claude_folder, exclude, exported, say, shown, work
from support.sessions import Session, index
from support.stores import files_holding
from support.systems import CAN_MAKE_LINKS, NO_LINKS, link_if_possible, not_on_windows
from support.transcripts import append, jsonl, run_sql, write
from support.worklog import purge


@pytest.fixture
def secret(home):
    return repository(home / "secret")


def make_alias(kind, path, target):
    if kind == "worktree":
        git(target, "worktree", "add", "-q", "--detach", path)
    elif CAN_MAKE_LINKS:
        path.symlink_to(target, target_is_directory=True)
    else:
        pytest.skip(NO_LINKS)
    return path


def remove_alias(path, target):
    path.unlink() if path.is_symlink() else git(target, "worktree", "remove", "--force", path)


@pytest.mark.parametrize("kind", ["worktree", "link"])
@pytest.mark.parametrize("is_excluded_first", [True, False])
def test_it_stays_excluded_once_the_way_to_it_is_removed(
    garden, home, secret, data_dir, kind, is_excluded_first
):
    side = make_alias(kind, home / "side", secret)
    session = work(side, "quokka")
    work(checkout(home / "secret-santa"), "walrus")
    exclude(*[secret] * is_excluded_first)
    index(garden)
    remove_alias(side, secret)
    exclude(secret)
    say(session, "narwhal")
    work(side, "wombat")
    words = "quokka", "narwhal", "wombat", "walrus"
    assert shown(index(garden), *words) == ["walrus"]

    backup(garden._context, home / "copy")
    garden.close()
    (home / "copy" / "observed.db").unlink()
    with Gardener(data_dir=home / "copy") as restored:
        assert shown(index(restored), *words) == ["walrus"]
    exclude()
    assert shown(index(garden), *words) == list(words)
    assert {hit.project for hit in garden.find("wombat")} == {str(secret)}


@pytest.mark.parametrize("removal", ["deleted", "removed after a search", "removed after a pass"])
def test_a_worktree_that_is_gone_before_its_first_index(garden, home, secret, removal):
    if removal == "removed after a pass":
        exclude(secret)
        index(garden)
    side = make_alias("worktree", home / "side", secret)
    exclude(secret)
    if removal == "deleted":
        shutil.rmtree(side)
    else:
        garden.find("anything") if "search" in removal else index(garden)
        remove_alias(side, secret)
    garden.close()
    work(side / "src", "quokka")
    work(home / "side-show", "walrus")
    with Gardener() as restarted:
        assert shown(index(restarted), "quokka", "walrus") == ["walrus"]


def rollout(home, word, cwd, url):
    time = datetime.now(UTC).isoformat()
    header = {"id": word[::-1], "timestamp": time, "cwd": str(cwd), "git": {"repository_url": url}}
    prompt = {"type": "user_message", "message": f"Look after the {word}."}
    records = [("session_meta", header), ("event_msg", prompt)]
    lines = ({"timestamp": time, "type": kind, "payload": payload} for kind, payload in records)
    return write(home / ".codex" / "sessions" / f"rollout-{word[::-1]}.jsonl", jsonl(*lines))


@pytest.mark.parametrize("is_excluded_first", [True, False])
def test_codex_names_the_remote_of_a_worktree_that_nobody_saw(
    garden, home, data_dir, is_excluded_first
):
    secret = repository(home / "clients" / "acme" / "ledger")
    git(secret, "remote", "add", "origin", "git@forge.invalid:Acme/ledger.git")
    path = rollout(home, "quokka", home / "gone", "https://ada:hunter2x@forge.invalid/acme/ledger")
    rollout(home, "walrus", home / "other", "https://forge.invalid/acme/ledger-docs.git")
    exclude(*[home / "clients"] * is_excluded_first)
    garden.observe_source_add("codex")
    garden.observe_sources()
    path.unlink()
    exclude(home / "clients")
    assert shown(garden, "quokka", "walrus") == ["walrus"]
    assert files_holding(data_dir, "hunter2x") == []


def test_claude_code_names_the_repository_of_a_worktree_that_nobody_saw(garden, home, secret):
    exclude(secret)
    session = work(home / "gone", "quokka")
    state = {"originalCwd": str(secret), "worktreePath": str(home / "gone")}
    append(session.path, jsonl({"type": "worktree-state", "worktreeSession": state}))
    assert shown(index(garden), "quokka") == []


@pytest.mark.parametrize("kind", ["worktree", "link"])
@pytest.mark.parametrize("successor", ["repository", "folder", "worktree"])
def test_another_project_may_take_over_the_path(garden, home, secret, kind, successor):
    exclude(secret)
    side = make_alias(kind, home / "side", secret)
    work(side, "quokka")
    index(garden)
    work(side, "narwhal")
    remove_alias(side, secret)
    if successor == "worktree":
        make_alias(successor, side, repository(home / "shop"))
    else:
        repository(side) if successor == "repository" else side.mkdir()
    work(side, "walrus")
    assert shown(index(garden), "quokka", "narwhal", "walrus") == ["walrus"]
    exclude()
    assert shown(index(garden), "quokka", "walrus") == ["quokka", "walrus"]
    exclude(secret)
    assert shown(garden, "quokka", "narwhal", "walrus") == ["walrus"]


def test_an_excluded_subfolder_is_excluded_in_every_worktree(garden, home, secret):
    side = make_alias("worktree", home / "side", secret)
    exclude(secret / "hr")
    work(side / "hr", "quokka")
    work(side, "walrus")
    assert shown(index(garden), "quokka", "walrus") == ["walrus"]


def test_the_config_may_name_a_link_that_is_later_removed(garden, home):
    (home / "diary").mkdir()
    exclude(make_alias("link", home / "link", home / "diary"))
    work(home / "diary", "quokka")
    index(garden)
    (home / "link").unlink()
    with Gardener() as restarted:
        work(home / "diary", "narwhal")
        assert shown(index(restarted), "quokka", "narwhal") == []


@pytest.mark.parametrize(
    "ignores_case", [True, pytest.param(False, marks=not_on_windows("Windows paths ignore case"))]
)
def test_letter_case_counts_where_the_file_system_says_so(garden, home, monkeypatch, ignores_case):
    (home / "Probe").mkdir()
    gone = comparable(str(home / "Probe" / "gone"))
    assert decision._ignores_case(gone) == (home / "pROBE").exists()
    monkeypatch.setattr(decision, "_ignores_case", lambda _: ignores_case)
    exclude(home / "Büro")
    work(home / "BU\u0308RO" / "pay", "quokka")
    assert shown(index(garden), "quokka") == ([] if ignores_case else ["quokka"])


def test_windows_paths_are_judged_by_their_text(garden):
    exclude(r"C:\Work\Secret", r"\\nas.invalid\team\hr")
    folders = {
        "quokka": r"c:\work\secret\src",
        "narwhal": r"\\?\C:\Work\Secret",
        "wombat": "C:/Work/shop/../Secret/",
        "numbat": r"\\?\UNC\NAS.invalid\team\HR\pay",
        "walrus": r"C:\Work\Secret-Santa",
    }
    for word, folder in folders.items():
        work(folder, word)
    assert shown(index(garden), *folders) == ["walrus"]


@pytest.mark.parametrize("is_excluded_first", [True, False])
def test_the_memory_and_rules_of_an_excluded_project(garden, home, secret, is_excluded_first):
    side = make_alias("worktree", home / "side", secret)
    gemini = home / ".gemini" / "tmp"
    checkout(home / "secret-santa")
    work(home / "secret-sauce", "pepper")
    work(secret, "salt")
    folders = {
        "quokka": claude_folder(secret),
        "narwhal": claude_folder(side),
        "wombat": claude_folder(str(secret).upper()),
        "numbat": claude_folder(secret / ".claude" / "worktrees" / "gone"),
        "bilby": gemini / "short",
        "dingo": gemini / "listed",
        "quoll": gemini / hashlib.sha256(bytes(secret)).hexdigest(),
        "walrus": claude_folder(home / "secret-santa"),
        "manatee": claude_folder(home / "secret-sauce"),
        "dugong": gemini / "secret",
    }
    for word, folder in folders.items():
        write(folder / "memory" / "MEMORY.md", word.encode())
    write(gemini / "short" / ".project_root", bytes(side))
    write(gemini / "secret" / ".project_root", bytes(home / "other" / "secret"))
    write(
        gemini.parent / "projects.json", json.dumps({"projects": {str(secret): "listed"}}).encode()
    )
    write(secret / "CLAUDE.md", b"echidna")
    exclude(*[secret] * is_excluded_first)
    garden.observe_source_add("claude-code")
    garden.observe_source_add("gemini-cli")
    garden.observe_sources()
    exclude(secret)
    for _ in range(2):
        assert shown(garden, *folders, "echidna") == ["walrus", "manatee", "dugong"]
        garden.observe_sources()
    exclude()
    assert shown(index(garden), *folders, "echidna") == [*folders, "echidna"]


@pytest.mark.parametrize("is_excluded_first", [True, False])
def test_notes_tables_and_the_garden_do_not_reach_in(garden, home, data_dir, is_excluded_first):
    secret = home / "notes" / "secret"
    write(secret / "plan.md", b"quokka")
    write(home / "notes" / "secret-santa.md", b"walrus")
    link_if_possible(home / "notes" / "link.md", write(secret / "plan.txt", b"narwhal"))
    write(home / "gardener" / "hr" / "pay.md", b"wombat")
    link_if_possible(home / "gardener" / "link.md", write(secret / "more.txt", b"numbat"))
    run_sql(secret / "app.db", "CREATE TABLE t(text); INSERT INTO t VALUES ('bilby')")
    roots = 'read_roots = ["~"]\n'
    both = 'exclude_projects = ["~/notes/secret", "~/gardener/hr"]'
    write_config(roots + both * is_excluded_first)
    garden.observe_source_add("notes", "markdown_dir", path="~/notes", patterns="**/*.md")
    table = {"db_path": str(secret / "app.db"), "table": "t", "columns": {"content": "text"}}
    garden.observe_source_add("rows", "sqlite_table", **table)
    behind_links = ["narwhal", "numbat"] if CAN_MAKE_LINKS else []
    words = ["quokka", "wombat", "bilby", *behind_links, "walrus"]
    garden.observe_sources()
    garden.observe()
    assert shown(garden, *words) == (["walrus"] if is_excluded_first else words)
    (home / "notes" / "link.md").unlink(missing_ok=True)
    write_config(roots + both)
    assert shown(garden, *words) == ["walrus"]
    purge(garden._context, trash=True)
    garden.observe_sources()
    garden.observe()
    assert [word for word in words if files_holding(data_dir, word)] == ["walrus"]
    write_config(roots)
    garden.observe_sources()
    garden.observe()
    assert shown(garden, *words) == [word for word in words if word != "narwhal"]


@pytest.mark.parametrize("is_excluded_first", [True, False])
def test_a_chat_without_a_folder_is_judged_by_its_clients_name_for_it(
    garden, home, is_excluded_first
):
    for word, name in (("quokka", "Gone_Away"), ("walrus", "gone-for-good")):
        folder = home / ".cursor" / "projects" / slug_of(str(home / name)) / "agent-transcripts"
        turn = {"role": "user", "message": {"content": [{"type": "text", "text": f"A {word}."}]}}
        write(folder / f"{len(name)}.jsonl", jsonl(turn))
    exclude(*[home / "Gone_Away"] * is_excluded_first)
    garden.observe_source_add("cursor")
    garden.observe_sources()
    exclude(home / "Gone_Away")
    assert shown(garden, "quokka", "walrus") == ["walrus"]


def test_names_in_another_script_are_told_apart_by_their_length(garden, home):
    exclude(home / "秘密")
    for word, folder in (("quokka", home / "秘密"), ("walrus", home / "店"), ("otter", home)):
        write(claude_folder(folder) / "memory" / "MEMORY.md", word.encode())
    assert shown(index(garden), "quokka", "walrus", "otter") == ["walrus", "otter"]


def wander(home):
    """A conversation in the shop that reaches into the secret folder, and goes there once."""
    shop, secret = home / "shop", home / "top secret"
    session = Session("wander", shop).asks("Tidy the walrus.")
    session.edits(secret / "quokka.py", "../top secret/narwhal.py", "../top secrets/manatee.py")
    session.runs("python ~/top\\ secret/pay.py", "KeyError: wombat", 1)
    session.runs(f'grep numbat "{secret}"').runs("grep 'top secret' dugong.txt")
    session.folder = secret
    session.asks("Raise the bilby's pay.")
    session.folder = shop
    session.record("user", "Summary: the dingo is paid.", isCompactSummary=True)
    append(session.path, jsonl({"type": "ai-title", "aiTitle": "quoll", "sessionId": "wander"}))
    return session.says("Done.")


@pytest.mark.parametrize("way", ["excluded first", "excluded later", "imported"])
def test_titles_summaries_and_actions_that_tell_of_it_stay_out(garden, home, data_dir, way):
    session = wander(home)
    if way == "imported":
        with Gardener(data_dir=home / "elsewhere") as other:
            exported(index(other))
    elif way == "excluded later":
        index(garden)
    exclude(home / "top secret")
    if way == "imported":
        import_path(garden._context, home / "latest.jsonl")
    elif way == "excluded first":
        index(garden)
    kept = ["walrus", "manatee", "dugong"]
    words = ["quokka", "narwhal", "wombat", "numbat", "bilby", "dingo", "quoll", *kept]
    assert shown(garden, *words) == kept
    purge(garden._context, trash=True)
    session.asks("And the otter.")
    if way != "imported":
        assert shown(index(garden), "otter") == ["otter"]
    assert [word for word in words if files_holding(data_dir, word)] == kept


@pytest.mark.slow
def test_an_upgrade_lets_nothing_in_that_release_1_kept_out(home, secret, tmp_path):
    side = make_alias("worktree", home / "side", secret)
    other = repository(home / "other")
    its_side = make_alias("worktree", home / "other-side", other)
    work(side, "quokka")
    chat = work(its_side, "walrus").path
    shutil.copy(chat, chat.with_name("copy.jsonl"))  # It gives no rows either.
    write(claude_folder(side) / "memory" / "MEMORY.md", b"Mind the narwhal.")
    exclude(secret)
    release_1.Release(tmp_path / "release-1").cli("observe-source", "add", "claude-code")
    remove_alias(side, secret)
    remove_alias(its_side, other)
    with Gardener() as garden:
        garden.observe_sources()
        assert shown(garden, "quokka", "narwhal", "walrus") == ["walrus"]
        exclude()
        garden.observe_sources()
        assert shown(garden, "quokka", "narwhal") == ["quokka", "narwhal"]
