"""Work from another device names it, and is carried on in this device's own clone."""

import json
import shutil
import subprocess
from datetime import timedelta

import pytest

from gardener_mcp import projects
from gardener_mcp.clients import continuing
from gardener_mcp.context import Caller
from gardener_mcp.conversations.tops import Tops
from gardener_mcp.core import garden_over
from gardener_mcp.errors import NotFoundError
from gardener_mcp.views import detail, hits
from support import hooks
from support.browser import running_viewer, words
from support.devices import machines
from support.shared_work import NAME, SESSION, cargo, clone, deliver, job, outbox, read, session
from support.transcripts import append, jsonl


@pytest.fixture
def pair(tmp_path):
    with machines(tmp_path, "laptop", "desk") as made:
        for machine in made:
            cargo(machine).start()
        yield made


def share(laptop, desk):
    read(laptop)
    deliver(desk, outbox(laptop))


def context_in(machine, folder, **traits):
    caller = Caller(**{"author": "owner", "is_owner": True} | traits)
    return projects.settled(machine.context.acting_as(projects.working_in(caller, str(folder))))


def garden_in(machine, folder, **traits):
    return garden_over(context_in(machine, folder, **traits))


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    command = ["git", "-C", str(folder), *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def test_a_hand_over_in_a_clone_at_another_path(pair):
    laptop, desk = pair
    there, here = clone(laptop), clone(desk, "code/store")
    job(session(laptop, there)).runs(f"cd {there} && pytest {there / 'tests'}", "1 failed", 1)
    share(laptop, desk)
    state = garden_in(desk, here).handover()
    conversation = state.conversation
    assert (conversation.device, conversation.folder) == ("laptop", str(here))
    assert conversation.project == str(here)
    assert [file.path for file in state.files] == ["src/export.py"]
    assert state.failing[0].text == "pytest tests"
    assert "By claude-code on laptop" in state.text
    assert "Any uncommitted changes are on laptop" in state.text
    assert str(there) not in state.text
    brief = str(garden_in(desk, here).brief())
    assert "claude-code on laptop" in brief
    assert "uncommitted changes are on laptop" in brief
    assert "uncommitted" not in garden_in(laptop, there).handover().text


def test_paths_of_a_deleted_worktree_are_shown_from_its_own_top(pair):
    laptop, desk = pair
    there, here = clone(laptop), clone(desk, "store")
    worktree = there / ".claude" / "worktrees" / "csv"
    work = session(laptop, worktree)
    places = {"worktreePath": str(worktree), "originalCwd": str(there)}
    record = {"type": "worktree-state", "sessionId": SESSION, "worktreeSession": places}
    append(work.path, jsonl(record))
    job(work)
    share(laptop, desk)
    state = garden_in(desk, here).handover()
    assert [file.path for file in state.files] == ["src/export.py"]
    assert state.conversation.folder == str(here)


def test_hits_lists_and_get_name_the_device(pair):
    laptop, desk = pair
    here = clone(desk, "code/store")
    work = job(session(laptop, clone(laptop)))
    share(laptop, desk)
    context = context_in(desk, here)
    found = garden_over(context).find("export.py", kind="edit")
    [block] = hits.blocks(context, found)
    assert "| claude-code on laptop |" in block.heading
    assert block.heading.endswith("store")
    assert block.lines[0].endswith("file changed: src/export.py")
    header = "\n".join(detail.header_lines(context, desk.garden.get(found[0].name)))
    assert f"from: {work.path} on laptop" in header
    assert desk.garden.get(NAME).device == "laptop"
    assert "claude-code on laptop" in desk.cli("conversations").stdout
    [listed] = json.loads(desk.cli("conversations", "--json").stdout)
    assert listed["device"] == "laptop"
    assert json.loads(desk.cli("find", "walrus", "--json").stdout)[0]["device"] == "laptop"


def test_hints_name_the_device_and_leave_out_its_paths(pair):
    laptop, desk = pair
    there, here = clone(laptop), clone(desk, "code/store")
    work = session(laptop, there).asks("Why is the walrus invoice rounding a cent off?")
    work.runs(hooks.COMMAND_THAT_FAILS, hooks.ERROR, 1).edits("src/orm.py")
    work.runs(f"cd {there} && {hooks.REMEDY}").runs(hooks.COMMAND_THAT_FAILS)
    work.says("The walrus invoice rounding was off because of floats, so it uses cents now.")
    share(laptop, desk)
    with desk.at_home():
        on_error = hooks.hook(hooks.command("claude-code", here))
        question = "Why was the walrus invoice rounding off?"
        on_prompt = hooks.hook(hooks.prompt("claude-code", here, question, session="other"))
    assert "by claude-code on laptop" in on_error
    assert "Then it edited: src/orm.py" in on_error
    assert f"Then it ran: {hooks.REMEDY}" in on_error
    assert "(claude-code on laptop, " in on_prompt


def test_the_viewer_names_the_device(pair):
    laptop, desk = pair
    job(session(laptop, clone(laptop)))
    share(laptop, desk)
    with desk.at_home(), running_viewer() as viewer:
        assert "from laptop" in words(viewer.get("/conversations"))
        assert "from laptop" in words(viewer.get("/conversation", name=NAME))
        assert "from laptop" in words(viewer.get("/search", q="walrus"))


def test_the_work_on_this_clones_branch_comes_first(pair):
    laptop, desk = pair
    there, here = clone(laptop), clone(desk, "store", branch="csv")
    job(session(laptop, there, branch="csv", minutes_ago=90))
    job(session(laptop, there, "later", branch="pdf"))
    share(laptop, desk)
    state = garden_in(desk, here).handover()
    assert state.conversation.name == NAME
    other = garden_in(desk, here).handover(state.others[0].name)
    assert "On this device: This clone is on branch csv, and has no pdf." in other.text


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_it_tells_of_the_commit_that_this_clone_lacks(pair):
    laptop, desk = pair
    there, here = clone(laptop), desk.home / "store"
    git(desk.home, "clone", "-q", str(there), str(here))
    git(here, "remote", "set-url", "origin", "https://example.invalid/acme/shop.git")
    git(there, "commit", "--allow-empty", "-m", "Exporter")
    commit = git(there, "rev-parse", "HEAD")
    job(session(laptop, there, minutes_ago=0))
    share(laptop, desk)
    [lacks] = garden_in(desk, here).handover().since
    assert lacks.startswith(f"It was at commit {commit[:8]}, which this clone lacks")
    git(here, "fetch", "-q", str(there), "main")
    [differs] = garden_in(desk, here).handover().since
    assert f"this clone is at {git(here, 'rev-parse', 'HEAD')[:8]}" in differs
    git(here, "merge", "-q", "--ff-only", "FETCH_HEAD")
    assert garden_in(desk, here).handover().since == ()


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        (r"C:\Users\Ann\shop\Src\Export.py", "Src/Export.py"),
        ("c:/users/ann/shop/Src/Export.py", "Src/Export.py"),
        (r"src\export.py", "src/export.py"),
        (r"C:\Users\Ann\shop2\export.py", r"C:\Users\Ann\shop2\export.py"),
    ],
)
def test_paths_of_windows_make_sense_on_any_system(path, shown):
    tops = Tops(None, [r"C:\Users\Ann\shop"])
    assert tops.relative(path) == shown
    command = r'cd "C:\Users\Ann\shop" && pytest C:/Users/Ann/shop/tests/a.py'
    assert tops.cut_others_from(command) == "pytest tests/a.py"


def busy(laptop, hours_ahead):
    """A conversation in mid-task, on a machine whose clock is wrong by so much."""
    laptop.skew = timedelta(hours=hours_ahead)
    work = session(laptop, clone(laptop), minutes_ago=-60 * hours_ahead)
    return work.asks("Add an export.").starts("Bash", command="pytest")


def ending(desk):
    return desk.garden.conversations()[0].ending


@pytest.mark.parametrize("hours_ahead", [0, 3])
def test_work_is_active_while_it_is_heard_of_and_then_cut_for_good(pair, hours_ahead):
    laptop, desk = pair
    busy(laptop, hours_ahead)
    share(laptop, desk)
    assert ending(desk) == "active"
    for later in (timedelta(minutes=5), timedelta(hours=3)):
        desk.skew = later
        assert ending(desk) == "cut"


def test_work_that_arrives_the_next_morning_is_cut(pair):
    laptop, desk = pair
    work = busy(laptop, 0)
    desk.skew = timedelta(hours=12)
    share(laptop, desk)
    work.returns("1 failed").starts("Bash", command="pytest -x")
    share(laptop, desk)
    assert ending(desk) == "cut"


def test_work_under_a_slow_clock_is_active_once_it_is_seen_to_go_on(pair):
    laptop, desk = pair
    work = busy(laptop, -3)
    share(laptop, desk)
    for machine in pair:
        machine.skew += timedelta(seconds=20)
    work.returns("1 failed").starts("Bash", command="pytest -x")
    share(laptop, desk)
    assert ending(desk) == "active"


def test_the_same_client_here_does_not_take_it_for_its_own_conversation(pair):
    laptop, desk = pair
    here, connected = clone(desk, "store"), desk.context.stamp()
    busy(laptop, 0)
    share(laptop, desk)
    agent = garden_in(desk, here, author="claude-code", is_owner=False, connected=connected)
    assert agent.handover().conversation.name == NAME


def plan(desk, folder):
    context = context_in(desk, folder)
    with desk.at_home():
        state = garden_over(context).handover(NAME)
        return continuing.plan(context, continuing.starter_of("claude"), state)


def test_continue_starts_anew_in_the_clone_here(pair):
    laptop, desk = pair
    (subfolder := clone(laptop) / "only" / "there").mkdir(parents=True)
    job(session(laptop, subfolder))
    share(laptop, desk)
    with pytest.raises(NotFoundError, match=r"ran on laptop, in .*acme/shop\. .*Clone it"):
        plan(desk, desk.home)
    here = clone(desk, "store")
    start = plan(desk, here)
    assert start.folder == str(here)
    assert "--resume" not in start.arguments
    assert "Add a CSV export" in "".join(start.files.values())


def test_continue_never_goes_to_another_devices_folder(pair, monkeypatch):
    laptop, desk = pair
    job(session(laptop, laptop.home))
    share(laptop, desk)
    monkeypatch.chdir(desk.home)
    assert plan(desk, desk.home).folder == str(desk.home)
