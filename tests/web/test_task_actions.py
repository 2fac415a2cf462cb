"""Working on tasks in the viewer."""

import re

import pytest

from support.browser import items, running_viewer, words
from support.doors import as_agent, checkout, cli_json


def claim_shown(viewer, name):
    return re.search('name="claim" value="(.*?)"', viewer.get("/entry", name=name))[1]


def test_a_task_is_created_with_all_its_fields(viewer, garden, home):
    shop = checkout(home / "shop")
    garden.task("order", project=shop)
    fields = {"project": "~/shop", "priority": "high", "due": "2030-05-06", "blocked_by": "order"}
    page = viewer.post("/tasks/new", name="ship", text="Ship it.\r\nSoon.", **fields)
    assert "waits for order" in words(page)
    task = garden.get("ship")
    assert (task.content, task.project, task.author) == ("Ship it.\nSoon.", str(shop), "viewer")
    assert task.meta == {"status": "open", "priority": "high", "due": "2030-05-06"} | {
        "blocked_by": ["order"]
    }


def test_a_task_without_a_name_gets_a_free_one_from_its_words(viewer, garden):
    secret = "ghp_" + "a1B2c3" * 6
    for text in ("Renew the TLS certificate, by May.", "Renew the TLS certificate by June", "?!"):
        viewer.post("/tasks/new", text=text)
    garden.forget("task")
    viewer.post("/tasks/new", text="…")
    assert "A secret was masked" in viewer.post("/tasks/new", text=f"Revoke {secret}")
    assert [task.name for task in garden.tasks()] == [
        "renew-the-tls-certificate-by",
        "renew-the-tls-certificate-by-2",
        "task-2",
        "revoke-ghp-redacted",
    ]


def test_a_mistake_in_a_new_task_is_named_and_the_form_keeps_all(viewer, garden):
    garden.task("taken", "The first.")
    for status, message, fields in [
        (409, "is taken", {"name": "taken"}),
        (400, "due cannot be 'soon'", {"due": "soon"}),
        (400, "which is no task", {"blocked_by": "nothing"}),
        (400, "no known project", {"project": "nowhere"}),
    ]:
        page = viewer.post("/tasks/new", expect=status, text="Typed <b>", priority="low", **fields)
        assert message in words(page)
        assert "Typed &lt;b&gt;</textarea>" in page
        assert "<option selected>low" in page
        assert f'value="{next(iter(fields.values()))}"' in page
    assert "no text and no name" in viewer.post("/tasks/new", expect=400, text=" ")
    assert [task.content for task in garden.tasks()] == ["The first."]


def test_a_move_from_the_board_returns_to_that_board(viewer, planted):
    board = {"on_board": "yes", "priority": "critical"}
    page = viewer.post("/tasks/move", name="renew-cert", status="doing", **board)
    assert items(page) == ["renew-cert"]
    assert "renew-cert is doing now. Only agents hold claims" in words(page)
    with as_agent("cursor") as agent:
        assert "You hold this task" in agent.task_status("ship", "doing").notices[0]
    assert "not a task" in viewer.post("/tasks/move", expect=409, name="deploy", status="done")
    viewer.post("/tasks/move", expect=404, name="nope", status="done")
    viewer.post("/tasks/move", expect=400, name="renew-cert", status="later")


def test_a_move_ends_only_a_claim_that_the_page_showed(viewer, planted):
    assert "Moving it ends the claim of codex" in words(viewer.get("/tasks"))
    refusal = viewer.post("/tasks/move", expect=409, name="refactor", status="open")
    assert "codex has claimed 'refactor' since you last looked" in words(refusal)
    assert planted.get("refactor").meta["status"] == "doing"
    claim = claim_shown(viewer, "refactor")
    page = words(viewer.post("/tasks/move", name="refactor", status="open", claim=claim))
    assert "Taken over from codex." in page
    assert "held by" not in page


def test_notes_and_fields_leave_the_claim_and_other_changes_alone(viewer, planted):
    planted.task("refactor", due="2030-01-01T09:00")
    assert 'type="text" value="2030-01-01T09:00"' in viewer.get("/entry", name="refactor")
    viewer.post("/tasks/change", name="refactor", priority="high", old_priority="normal")
    page = words(viewer.post("/tasks/note", name="refactor", text="Mind the **tests**."))
    assert "high due 1 Jan 2030 held by codex" in page
    assert "viewer just now Mind the tests ." in page
    viewer.post("/tasks/change", name="refactor", old_due="2030-01-01T09:00", blocked_by="ship")
    meta = planted.get("refactor").meta
    assert ("due" in meta, meta["blocked_by"]) == (False, ["ship"])
    assert "Nothing was changed" in viewer.post("/tasks/change", name="refactor")
    assert "cycle" in viewer.post("/tasks/change", expect=400, name="ship", blocked_by="refactor")
    assert "note is empty" in viewer.post("/tasks/note", expect=400, name="refactor", text=" ")
    planted.forget("ship")
    assert "Too late" in viewer.post("/tasks/note", expect=404, name="ship", text="Too late")


@pytest.mark.slow
def test_lapsed_overdue_and_ready_are_marked_wherever_a_task_is_shown(viewer, planted):
    with as_agent("cursor") as agent:
        agent.task("left", status="doing")
        agent.task("left-waiting", status="doing", blocked_by="ship")
    marks = {
        "renew-cert": ["overdue since", "ready"],
        "refactor": ["held by codex"],
        "ship": [],
        "left": ["claim by cursor lapsed", "ready"],
        "left-waiting": ["claim by cursor lapsed"],
    }
    pattern = "overdue since|held by codex|claim by cursor lapsed|ready"
    cards = viewer.get("/tasks").split('<li class="card')[1:]
    assert {items(card)[0]: re.findall(pattern, card) for card in cards} == marks
    assert {n: re.findall(pattern, words(viewer.get("/entry", name=n))) for n in marks} == marks
    keys = ("holder", "lapsed", "ready", "overdue", "waiting_for")
    assert {task["name"]: tuple(task[key] for key in keys) for task in cli_json("tasks")} == {
        "renew-cert": (None, False, True, True, []),
        "refactor": ("codex", False, False, False, []),
        "ship": (None, False, False, False, ["renew-cert"]),
        "left": (None, True, True, False, []),
        "left-waiting": (None, True, False, False, ["ship"]),
    }


def test_a_viewer_that_only_reads_offers_none_of_it(planted):
    with running_viewer(read_only=True) as viewer:
        page = viewer.get("/tasks") + viewer.get("/entry", name="refactor")
        assert "only reads" in viewer.get("/tasks/new", expect=404)
    assert "/tasks/" not in page
    assert page.count("held by codex") == 2
