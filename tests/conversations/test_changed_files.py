"""A file is the same in every worktree and on every device, and no other of its name."""

import shutil

import pytest

from gardener_mcp.conversations import changed_files, listing
from gardener_mcp.store.retrieval import edits
from support.devices import machines
from support.doors import checkout
from support.sessions import Session, index
from support.shared_work import cargo, clone, deliver, outbox, read, session
from support.transcripts import append, jsonl


def changers(context, file, **filters):
    return {found.session for found in listing.latest(context, file=str(file), **filters)}


def worktree(main, top):
    state = main / ".git" / "worktrees" / top.name
    state.mkdir(parents=True)
    top.mkdir(parents=True)
    (state / "HEAD").write_text("ref: refs/heads/side\n", encoding="utf-8")
    (state / "gitdir").write_text(f"{top / '.git'}\n", encoding="utf-8")
    (top / ".git").write_text(f"gitdir: {state}\n", encoding="utf-8")
    return top


def edit(name, folder, path):
    return Session(name, folder).asks("Change it").starts("Edit", file_path=str(path)).returns()


def test_a_path_leads_to_its_changes_in_every_checkout_and_to_no_namesake(garden, context, home):
    shop, blog = home / "shop", home / "blog"
    for project in (shop, blog):
        checkout(project)
        (project / "src").mkdir()
    beside, inside = worktree(shop, home / "side"), worktree(shop, shop / "trees" / "inner")
    same = {
        "main": (shop, shop / "src/cart.py"),
        "relative": (shop / "src", "cart.py"),
        "upwards": (shop / "src", "../src/./cart.py"),
        "beside": (beside, beside / "src/cart.py"),
        "inside": (inside, inside / "src/cart.py"),
        "from-the-blog": (blog, shop / "src/cart.py"),
    }
    others = {
        "top": (shop, shop / "cart.py"),
        "deeper": (shop, shop / "old/src/cart.py"),
        "blog": (blog, blog / "src/cart.py"),
        "loose": (home, home / "src/cart.py"),
    }
    for name, place in (same | others).items():
        edit(name, *place)
    index(garden)
    for path in (shop / "src/cart.py", beside / "src/cart.py", "~/shop/src/cart.py"):
        assert changers(context, path) == set(same)
    assert changers(context, "src/cart.py", project=blog) == {"blog"}
    assert changers(context, shop / "nothing.py") == set()
    for gone in (beside, inside):
        shutil.rmtree(gone)
    for name in same | others:
        [changes] = changed_files.of_conversation(context, name)
        assert changers(context, changes.file.path) == (set(same) if name in same else {name})
    garden.forget(changed_files.of_conversation(context, "main")[0].last_edit)
    assert changers(context, shop / "src/cart.py") == set(same) - {"main"}


@pytest.mark.parametrize("top", ["C:\\work\\shop", "/elsewhere/shop"])
def test_a_project_that_is_not_here_is_known_by_its_text(garden, context, top):
    slash = "\\" if "\\" in top else "/"
    edit("absolute", top, slash.join([top, "src", "cart.py"]))
    edit("relative", top, "src/cart.py")
    edit("other", top, slash.join([top, "cart.py"]))
    index(garden)
    [changes] = changed_files.of_conversation(context, "absolute")
    assert changes.file.label == "src/cart.py"
    assert changers(context, changes.file.path) == {"absolute", "relative"}


def test_a_worktree_that_only_a_transcript_tells_of_has_the_same_files(garden, context, home):
    shop, side = home / "gone" / "shop", home / "gone" / "side"
    edit("main", shop, shop / "src/cart.py")
    index(garden)
    assert changers(context, shop / "src/cart.py") == {"main"}
    work = Session("side", side)
    places = {"worktreePath": str(side), "originalCwd": str(shop)}
    record = {"type": "worktree-state", "sessionId": "side", "worktreeSession": places}
    append(work.path, jsonl(record))
    work.asks("Change it").folder = side / "src"
    work.edits("cart.py")
    index(garden)
    for top in (shop, side):
        assert changers(context, top / "src/cart.py") == {"main", "side"}


@pytest.mark.parametrize("has_clone", [True, False])
def test_a_path_leads_to_its_changes_on_another_device(tmp_path, has_clone):
    with machines(tmp_path, "laptop", "desk") as (laptop, desk):
        for machine in (laptop, desk):
            cargo(machine).start()
        there = clone(laptop)
        side = worktree(there, laptop.home / "side")
        session(laptop, there, "there").asks("One").edits("src/cart.py")
        session(laptop, side, "side").asks("Two").starts("Edit", file_path="src/cart.py").returns()
        session(laptop, there, "namesake").asks("Three").edits("cart.py")
        if has_clone:
            session(desk, clone(desk, "code/store"), "here").asks("Four").edits("src/cart.py")
        read(laptop, desk)
        deliver(desk, outbox(laptop))
        [changes] = changed_files.of_conversation(desk.context, "there")
        assert changes.file.label == "src/cart.py"
        expected = {"there", "side", *(["here"] if has_clone else [])}
        assert changers(desk.context, changes.file.path) == expected


def test_each_file_is_listed_once_with_what_became_of_it(garden, context, home):
    checkout(home / "shop")
    work = Session("job", home / "shop").asks("Build it")
    work.starts("Write", file_path="new.py").returns(type="create").edits("old.py", "new.py")
    index(garden)
    found = changed_files.of_conversation(context, "job")
    listed = [(changes.file.label, changes.change, changes.edits) for changes in found]
    assert listed == [("new.py", "made", 2), ("old.py", "changed", 1)]


def test_a_file_is_looked_up_in_its_index(garden, context, home):
    edit("job", home, "cart.py")
    index(garden)
    statements = []
    with context.store.observed.read() as connection:
        connection.exec_trace = lambda _, sql, values: statements.append((sql, values)) or True
        assert edits.threads_by_edit(context.store, "cart.py")
        connection.exec_trace = None
        [(sql, values)] = [each for each in statements if "DISTINCT" in each[0]]
        plan = connection.execute(f"EXPLAIN QUERY PLAN {sql}", values).fetchall()
    assert "SEARCH e USING INDEX edits_by_file_name" in str(plan)
