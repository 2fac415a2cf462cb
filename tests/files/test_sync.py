import hashlib
import os
import shutil
import sys
import threading

import pytest

from gardener_mcp import Gardener
from gardener_mcp.base.paths import shorten
from gardener_mcp.context import Caller
from gardener_mcp.entries.reading import get
from gardener_mcp.entries.trash import forget
from gardener_mcp.errors import ConfigError, ConflictError, InvalidInputError, SourceError
from gardener_mcp.files import originals
from gardener_mcp.files.materialize import materialize
from gardener_mcp.files.sync import observe, sync
from support.doors import write_config
from support.files import drop, found
from support.made_up_secrets import github_token
from support.systems import needs_links, needs_named_pipes


def files_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def skipped(report):
    return {c.path: " ".join(c.notices) for c in report.changes if c.action == "skipped"}


def test_the_first_sync_makes_the_garden_and_a_dry_run_does_not(owner, home):
    sync(owner, dry_run=True)
    assert os.listdir(home) == []
    sync(owner)
    assert sorted(os.listdir(home / "gardener")) == [".absorber", ".output", "documents"]


def test_same_names_and_legacy_encodings_all_survive_the_mailbox(owner, mailbox):
    samples = {
        "invoice.txt": ("plumber", b"Invoice from the plumber"),
        "invoice-2.txt": ("electrician", b"Invoice from the electrician"),
        "march/invoice.txt": ("roofer", b"Invoice from the roofer"),
        "PRICES.CSV": ("Kürbis", "Ware;Preis\r\nKürbis;3,50 €\r\n".encode("cp1252")),
        "letter.txt": ("крыши", "Ремонт крыши\r\n".encode("utf-16")),
    }
    for name, (_, data) in samples.items():
        drop(mailbox / name.replace("-2", ""), data)
        assert sync(owner).absorbed == 1
    assert os.listdir(mailbox) == []
    for name, (word, data) in samples.items():
        assert found(owner, word) == [name]
        assert materialize(owner, name).read_bytes() == data


@pytest.mark.parametrize(
    ("mode", "is_owner", "left", "absorbed", "observed"),
    [
        ("selective", True, ["documents/b.txt"], 1, 1),
        ("always_absorb", True, [], 2, 0),
        ("always_absorb", False, ["documents/b.txt"], 1, 1),
        ("observe_only", True, [".absorber/a.txt", "documents/b.txt"], 0, 1),
    ],
)
def test_modes(owner, agent, root, mode, is_owner, left, absorbed, observed):
    write_config(f'mode = "{mode}"')
    drop(root / ".absorber" / "a.txt", "apples")
    drop(root / "documents" / "b.txt", "beans")
    caller = owner if is_owner else agent

    planned = sync(caller, dry_run=True)
    assert (planned.absorbed, planned.observed) == (absorbed, observed)
    assert len(files_in(root)) == 2
    assert found(owner, "apples") + found(owner, "beans") == []

    report = sync(caller)
    assert (report.mode, report.absorbed, report.observed) == (mode, absorbed, observed)
    assert files_in(root) == left
    assert len(found(owner, "beans")) == 1


def test_mailbox_files_belong_to_no_project(owner, home, mailbox):
    drop(mailbox / "a.txt", "apples")
    sync(owner.acting_as(Caller(author="agent", is_owner=False, project=str(home))))
    assert get(owner, "a.txt").project is None


def test_edits_moves_and_deletions_carry_over(owner, root):
    path = drop(root / "notes" / "plan.md", "plant tulips")
    sync(owner)
    assert get(owner, "observed/garden/notes/plan.md").meta["source_ref"] == {"path": str(path)}
    assert (sync(owner).observed, sync(owner).unchanged) == (0, 1)

    drop(path, "plant onions")
    sync(owner)
    assert (found(owner, "tulips"), len(found(owner, "onions"))) == ([], 1)

    path.parent.rename(root / "old")
    assert sync(owner, dry_run=True).removed == sync(owner).removed == 1
    assert found(owner, "onions") == ["observed/garden/old/plan.md"]

    shutil.rmtree(root / "old")
    sync(owner)
    assert found(owner, "onions") == []


def test_a_garden_that_has_gone_is_an_error_not_a_deletion(owner, home, root):
    drop(root / "plan.md", "tulips")
    sync(owner)
    root.rename(home / "unmounted")
    for operation in (sync, observe):
        with pytest.raises(SourceError, match="is not there"):
            operation(owner)
    assert len(found(owner, "tulips")) == 1


def test_a_forgotten_file_stays_gone_and_untouched(owner, root):
    path = drop(root / "diary.md", "private thoughts")
    forget(owner, observe(owner)[0].name)
    drop(path, "more private thoughts")
    assert sync(owner).observed == 0
    write_config('mode = "always_absorb"')
    assert "forgotten" in skipped(sync(owner))["diary.md"]
    assert found(owner, "thoughts") == []
    assert path.exists()


def test_observe_absorbs_nothing_and_keeps_to_its_folder(owner, home, root):
    drop(root / ".absorber" / "a.txt", "apples")
    drop(root / "one" / "b.txt", "beans")
    drop(root / "one-more" / "c.txt", "carrots")
    assert sorted(entry.content for entry in observe(owner)) == ["beans", "carrots"]
    assert [entry.content for entry in observe(owner, "~/gardener/one")] == ["beans"]
    assert len(found(owner, "carrots")) == 1
    assert len(files_in(root)) == 3
    for outside in (home, root / ".absorber"):
        with pytest.raises(InvalidInputError, match="folder of the garden"):
            observe(owner, outside)


def test_secrets_litter_and_downloads_are_left_alone(owner, root):
    write_config('mode = "always_absorb"')
    reported = [".absorber/.env", ".absorber/id_rsa", ".absorber/a.pdf.part", "Server.PEM"]
    silent = [".output/a.md", "venv/a.md", ".git/config", "~$a.docx", ".absorber/.DS_Store"]
    for name in (*reported, *silent, ".absorber/credentials/a.txt"):
        drop(root / name, "untouchable")
    drop(root / ".absorber" / "a.pdf", "")
    before = files_in(root)
    report = sync(owner)
    assert skipped(report).keys() == {*reported, ".absorber/a.pdf", ".absorber/credentials"}
    assert files_in(root) == before
    assert found(owner, "untouchable") == []


def test_an_observed_secret_is_in_no_byte_of_the_store(owner, root, data_dir):
    token = github_token()
    drop(root / f"{token}.md", f"deploy with {token}")
    assert token not in repr(sync(owner))
    assert len(found(owner, "deploy with")) == 1
    owner.store.close()
    assert not any(token.encode() in (data_dir / name).read_bytes() for name in files_in(data_dir))


@needs_links
@needs_named_pipes
def test_links_and_pipes_do_not_lead_out_of_the_garden(owner, home, root, mailbox):
    private = drop(home / "taxes" / "return.txt", "private")
    for folder in (root, mailbox):
        (folder / "file.txt").symlink_to(private)
        (folder / "folder").symlink_to(private.parent)
        (folder / "dangling").symlink_to(home / "nothing")
        os.mkfifo(folder / "pipe")
    assert sync(owner).skipped == 8

    shutil.rmtree(mailbox)
    mailbox.symlink_to(private.parent)
    reason = skipped(sync(owner))[".absorber/return.txt"]
    assert f"read_roots ({shorten(root)})" in reason
    assert found(owner, "private") == []
    assert private.exists()


@needs_links
def test_the_garden_itself_may_be_a_link(agent, home):
    drop(home / "cloud" / ".absorber" / "a.txt", "apples")
    drop(home / "cloud" / "b.txt", "beans")
    (home / "gardener").symlink_to(home / "cloud")
    report = sync(agent)
    assert (report.absorbed, report.observed, report.skipped) == (1, 1, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_names_that_read_alike_stay_apart(owner, root):
    raws = ["é.md".encode(), "e\u0301.md".encode(), b"\xe9.md", b"a\n.md", b"a_.md", b"a_.md "]
    for number, raw in enumerate(raws):
        drop(root / os.fsdecode(raw), str(number))
    contents = [get(owner, entry.name).content for entry in observe(owner)]
    assert sorted(contents) == list("012345")
    assert sync(owner).unchanged == 6


def test_a_secret_in_a_cloud_garden_raises_one_alert(owner, root, data_dir, monkeypatch):
    monkeypatch.setenv("GARDENER_CLOUD_ROOT", str(root))
    for name in ("a.md", ".absorber/b.md"):
        drop(root / name, f"deploy with {github_token()}")
    assert ["left this machine" in str(change) for change in sync(owner).changes] == [True, True]
    drop(root / "a.md", f"still deploy with {github_token()}")
    sync(owner)
    assert (data_dir / "cloud-alerts.txt").read_bytes().count(b"\n") == 2


def test_a_sync_that_runs_out_of_time_says_so_and_drops_nothing(owner, root):
    for name in "abc":
        drop(root / f"{name}.md", name)
    stop = threading.Event()
    first = sync(owner, stop=stop, progress=lambda *_: stop.set())
    assert (first.observed, first.complete) == (1, False)
    second = sync(owner)
    assert (second.observed, second.unchanged, second.complete) == (2, 1, True)


def test_our_own_files_inside_the_garden_are_left_alone(root, monkeypatch):
    config = drop(root / "settings.toml", 'mode = "always_absorb"')
    monkeypatch.setenv("GARDENER_CONFIG", str(config))
    with Gardener(data_dir=root / "store") as garden:
        garden.put("note", "text")
        report = garden.sync()
    assert (report.absorbed, report.observed, list(skipped(report))) == (0, 0, ["settings.toml"])


def test_what_cannot_be_read_or_removed_is_reported_and_not_lost(owner, root, mailbox):
    folder = drop(root / "closed" / "plan.md", "tulips").parent
    sync(owner)
    unreadable, stuck = drop(mailbox / "a.txt", "apples"), drop(mailbox / "ro" / "b.txt", "beans")
    for path, mode in ((folder, 0), (unreadable, 0), (stuck.parent, 0o500)):
        path.chmod(mode)
    try:
        if os.access(unreadable, os.R_OK):
            pytest.skip("permissions do not bind this user")
        report = sync(owner)
    finally:
        for path in (folder, stuck.parent):
            path.chmod(0o700)
    assert (report.failed, report.removed, list(skipped(report))) == (2, 0, ["closed"])
    assert files_in(mailbox) == ["a.txt", "ro/b.txt"]
    assert len(found(owner, "tulips")) == 1


def test_a_broken_config_stops_a_sync(owner, mailbox):
    write_config('mode = "observe-only"')
    path = drop(mailbox / "a.txt", "apples")
    with pytest.raises(ConfigError):
        sync(owner)
    assert path.exists()


def test_one_failure_does_not_stop_the_others(owner, mailbox):
    drop(mailbox / "a-large.bin", os.urandom(3 << 20))
    drop(mailbox / "b-small.txt", "beans")
    with owner.store.user.connection() as connection:
        connection.pragma("max_page_count", connection.pragma("page_count") + 100)
    report = sync(owner)
    assert (report.failed, report.absorbed) == (1, 1)
    assert files_in(mailbox) == ["a-large.bin"]


@pytest.mark.slow
def test_a_file_that_was_just_saved_is_absorbed_by_the_same_sync(owner, mailbox):
    (mailbox / "a.txt").write_bytes(b"fresh")
    assert sync(owner).absorbed == 1


def test_an_original_that_changed_since_it_was_copied_is_not_removed(home):
    path = drop(home / "a.txt", "newer")
    with pytest.raises(ConflictError, match="still being written"):
        originals.remove_original(path, hashlib.sha256(b"older").hexdigest())
    assert files_in(home) == ["a.txt"]


def test_only_the_owner_is_told_that_a_file_stays_out_because_it_was_forgotten(owner, agent, root):
    drop(root / "diary.md", "private thoughts")
    forget(owner, observe(owner)[0].name)
    assert "forgotten" in skipped(sync(owner))["diary.md"]
    assert sync(agent).changes == ()
