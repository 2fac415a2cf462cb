"""Which folders on two devices are one project."""

import itertools
import json
import shutil

import pytest

from gardener_mcp import projects
from gardener_mcp.base.checkouts import remote_name
from gardener_mcp.devices.projects import ProjectMark, Projects
from support.clones import SHOP, clone, set_remote
from support.devices import machines
from support.doors import git

FORK = "https://example.com/ada/shop.git"
ORDERS = list(itertools.permutations(range(3)))
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


@pytest.fixture
def pair(tmp_path):
    with machines(tmp_path.resolve(), "laptop", "desk") as made:
        yield made


def mark_of(machine, project):
    sent = Projects(machine.context).mark_of(str(project)).model_dump_json()
    return ProjectMark.model_validate_json(sent)


def store(machine, name, mark):
    """Store an entry as if it had arrived with this mark, and return its project."""
    project = Projects(machine.context).project_for(mark)
    machine.garden.put(name, "walrus")
    sql = "UPDATE everything SET project = ? WHERE name = ?"
    machine.context.store.user.execute(sql, (project, name))
    return project


def names_in(machine, project):
    return sorted(hit.name for hit in machine.garden.find("walrus", project=project))


@pytest.mark.parametrize(
    "spellings",
    [
        (
            "git@github.com:Acme/Shop.git",
            "https://ada:pw@GitHub.com/acme/shop/",
            "ssh://git@ssh.github.com:443/acme/shop.git",
            "git://www.github.com/acme/shop",
        ),
        ("git@ssh.dev.azure.com:v3/acme/web/shop", "https://acme@dev.azure.com/acme/web/_git/shop"),
    ],
)
def test_all_addresses_of_a_repository_have_one_name(spellings):
    [name] = set(map(remote_name, spellings))
    assert name.endswith("/shop")
    assert "@" not in name


@pytest.mark.parametrize(
    "url", ["/srv/shop.git", "../shop", "repos/shop", "file:///srv/shop", "C:\\shop", "D:/shop"]
)
def test_a_folder_is_no_remote(url):
    assert remote_name(url) is None


@needs_git
@pytest.mark.parametrize(
    ("there", "here", "do_meet"),
    [
        ((SHOP, 0), ("git@example.com:Acme/shop", 1), True),
        ((None, 0), (None, 0), True),
        ((SHOP, 0), ("/mnt/stick/shop", 0), True),
        (("../shop", 0), (SHOP, 0), True),
        ((SHOP, 0), (FORK, 0), False),
        (("../shop", 0), ("../shop", 1), False),
    ],
)
@pytest.mark.parametrize("is_known_before", [True, False])
def test_clones_meet_by_remote_or_else_first_commit(pair, there, here, do_meet, is_known_before):
    laptop, desk = pair
    mark = mark_of(laptop, clone(laptop.home / "shop", *there))
    own = clone(desk.home / "code" / "web", *here)
    if is_known_before:
        desk.garden.put("own", "heron", project=own)
    assert (store(desk, "plan", mark) == str(own)) == (do_meet and is_known_before)
    assert names_in(desk, own) == (["plan"] if do_meet else [])
    assert (desk.garden.get("plan").project == str(own)) == do_meet


def test_another_repository_at_the_same_path_does_not_meet(pair):
    laptop, desk = pair
    mark = mark_of(laptop, path := clone(laptop.home / "shop"))
    set_remote(path, FORK)
    desk.garden.put("own", "heron", project=path)
    assert store(desk, "plan", mark) == "remote:example.com/acme/shop"
    assert names_in(desk, path) == []


@needs_git
@pytest.mark.parametrize("order", ORDERS)
def test_a_clone_without_a_remote_does_not_join_two_forks(pair, order):
    laptop, desk = pair
    remotes = (SHOP, FORK, None)
    marks = [mark_of(laptop, clone(laptop.home / str(n), url)) for n, url in enumerate(remotes)]
    for number in (*order, *order):
        store(desk, f"note-{number}", marks[number])
    assert desk.garden.get("note-0").project == "remote:example.com/acme/shop"
    assert desk.garden.get("note-1").project == "remote:example.com/ada/shop"


@needs_git
@pytest.mark.parametrize("order", ORDERS)
def test_a_folder_stays_one_project_as_it_gets_a_commit_and_a_remote(pair, order):
    laptop, desk = pair
    (path := laptop.home / "web").mkdir()
    marks = [mark_of(laptop, path), mark_of(laptop, clone(path, None))]
    set_remote(path, SHOP)
    marks.append(mark_of(laptop, path))
    for number in order:
        store(desk, f"note-{number}", marks[number])
    everything = ["note-0", "note-1", "note-2"]
    assert names_in(desk, "shop") == names_in(desk, "web") == everything
    assert names_in(desk, clone(desk.home / "shop", history=5)) == everything


@needs_git
def test_a_shallow_clone_has_no_first_commit_until_it_is_deepened(pair):
    laptop, desk = pair
    whole = clone(laptop.home / "shop", None)
    git(whole, "commit", "--allow-empty", "-m", "More")
    git(desk.home, "clone", "--depth=1", whole.as_uri(), "shop")
    store(desk, "plan", mark_of(laptop, whole))
    assert mark_of(desk, desk.home / "shop").root is None
    git(desk.home / "shop", "fetch", "--unshallow")
    assert names_in(desk, desk.home / "shop") == ["plan"]


def test_waiting_work_keeps_its_mark_and_a_folder_that_is_gone_does_too(pair):
    laptop, desk = pair
    mark = mark_of(laptop, path := clone(laptop.home / "shop"))
    assert mark_of(desk, store(desk, "plan", mark)) == mark
    shutil.rmtree(path)
    assert mark_of(laptop, path) == mark
    assert Projects(laptop.context).project_for(mark) == str(path)


def test_two_plain_folders_meet_once_the_owner_moves_one_to_the_other(pair):
    laptop, desk = pair
    for machine in pair:
        (machine.home / "notes").mkdir()
    mark = mark_of(laptop, laptop.home / "notes")
    label = store(desk, "plan", mark)
    assert label == f"elsewhere:{mark.id[:8]}/notes"
    projects.move(desk.context, label, desk.home / "notes")
    assert store(desk, "later", mark) == str(desk.home / "notes")
    assert mark_of(desk, desk.home / "notes") == mark_of(desk, desk.home / "notes") == mark
    assert store(laptop, "reply", mark) == str(laptop.home / "notes")


def test_a_store_that_remembers_a_folder_follows_it_to_another_path(pair):
    laptop, _ = pair
    laptop.garden.put("plan", "walrus", project=(old := clone(laptop.home / "shop")))
    mark = mark_of(laptop, old)
    new = old.rename(laptop.home / "web")
    assert names_in(laptop, new) == ["plan"]
    assert projects.move(laptop.context, old, new) == (str(new), 0, 0)
    assert store(laptop, "reply", mark) == str(new)


@pytest.mark.parametrize("target", ["blog", "global"])
def test_a_move_is_not_undone(pair, target):
    laptop, desk = pair
    own, blog = clone(desk.home / "shop"), clone(desk.home / "blog", "example.com:blog", 1)
    desk.garden.put("own", "heron", project=own)
    store(desk, "plan", mark_of(laptop, clone(laptop.home / "shop")))
    moved_to, *_ = projects.move(desk.context, own, blog if target == "blog" else target)
    assert desk.garden.put("new", "heron", project=own).project == str(own)
    assert store(desk, "later", mark_of(laptop, clone(laptop.home / "second"))) == moved_to
    assert desk.garden.get("plan").project == moved_to


def test_work_is_found_from_either_of_two_clones_and_follows_when_one_goes(pair):
    laptop, desk = pair
    first, second = clone(desk.home / "first"), clone(desk.home / "second")
    desk.garden.put("own", "walrus", project=second)
    assert names_in(desk, first) == []
    store(desk, "plan", mark_of(laptop, clone(laptop.home / "shop")))
    assert names_in(desk, first) == names_in(desk, second) == ["own", "plan"]
    shutil.rmtree(second)
    assert names_in(desk, first) == ["own", "plan"]
    assert desk.garden.get("plan").project == str(first)


@needs_git
def test_a_further_clones_path_may_become_another_repository(pair):
    laptop, desk = pair
    first, second = clone(desk.home / "first"), clone(desk.home / "second")
    store(desk, "plan", mark_of(laptop, clone(laptop.home / "shop")))
    assert names_in(desk, first) == names_in(desk, second) == ["plan"]
    shutil.rmtree(second)
    clone(second, "example.com:blog", 1)
    desk.garden.put("post", "walrus", project=second)
    assert (names_in(desk, first), names_in(desk, second)) == (["plan"], ["post"])


@needs_git
def test_a_working_folder_keeps_its_place_in_the_checkout_and_never_leaves_it(pair):
    laptop, desk = pair
    shop, own = clone(laptop.home / "shop"), clone(desk.home / "shop")
    git(shop, "worktree", "add", laptop.home / "fix")
    (laptop.home / "fix" / "src").mkdir()
    desk.garden.put("own", "heron", project=own)
    within = Projects(laptop.context).folder_within(str(shop), str(laptop.home / "fix" / "src"))
    here, mark = Projects(desk.context), mark_of(laptop, shop)
    assert here.folder_for(mark, within) == here.folder_for(mark, "/../src") == str(own / "src")


@needs_git
@pytest.mark.parametrize("remote", [SHOP, None])
def test_an_excluded_clone_keeps_out_its_repository_whenever_it_is_seen(pair, remote):
    laptop, desk = pair
    mark = mark_of(laptop, clone(laptop.home / "shop", remote))
    other = mark_of(laptop, clone(laptop.home / "blog", "example.com:blog", 1))
    desk.configure(f"exclude_projects = {json.dumps([str(desk.home / 'private')])}")
    label, before = store(desk, "plan", mark), Projects(desk.context).exclusions_mark()
    assert not Projects(desk.context).keeps_out(mark)
    clone(desk.home / "private" / "shop", remote)
    after = Projects(desk.context)
    assert (after.keeps_out(mark), after.is_excluded(label)) == (True, True)
    assert not after.keeps_out(other)
    assert after.exclusions_mark() != before


def test_a_credential_in_a_remote_does_not_travel(pair):
    laptop, _ = pair
    shop = clone(laptop.home / "shop", "https://ada:walrus@example.com/acme/shop")
    assert mark_of(laptop, shop).remote == "example.com/acme/shop"
