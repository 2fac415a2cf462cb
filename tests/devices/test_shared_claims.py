"""A claim from another device is advice."""

import json
from datetime import timedelta

import pytest

from gardener_mcp import tasks
from gardener_mcp.devices.cargoes.claims import ClaimsCargo
from gardener_mcp.entries import claims
from gardener_mcp.store.tables.tombstones import of_name
from gardener_mcp.transfer import purging
from support.browser import running_viewer, words
from support.clones import clone
from support.devices import settle, sharing
from support.doors import agent_in_memory, bytes_under
from support.sessions import Session


@pytest.fixture
def pair(tmp_path):
    with sharing(tmp_path.resolve(), "laptop", "desk") as made:
        yield made


def standing(machine, name="round-prices"):
    return tasks.summary(machine.context, machine.garden.get(name))


def claim(machine, agent="codex", **traits):
    return machine.agent(agent, holder=agent, **traits).task("round-prices", "Do", status="doing")


@pytest.mark.slow
async def test_every_view_names_the_holders_device(pair):
    laptop, desk = pair
    claim(laptop)
    settle(*pair)
    assert "held by codex on laptop" in desk.garden.brief()
    with desk.at_home():
        assert "held by codex on laptop" in desk.cli("tasks").stdout
        async with agent_in_memory() as agent:
            assert "held by codex on laptop" in await agent.call("task")
            assert "held by codex on laptop" in await agent.call("get", name="round-prices")
        with running_viewer() as viewer:
            assert "held by codex on laptop" in words(viewer.get("/tasks"))


def test_a_claim_that_comes_back_after_a_kill_is_still_this_devices(pair):
    laptop, _ = pair
    claim(laptop)
    [parcel] = ClaimsCargo(laptop.context).parcels()
    ClaimsCargo(laptop.context).take_in(parcel.content, "laptop")
    assert list(ClaimsCargo(laptop.context).parcels()) == []
    laptop.context.store.presence.close()
    assert standing(laptop) == "doing, claim by codex lapsed, ready"


def test_the_owner_ends_a_claim_from_any_device(pair):
    laptop, desk = pair
    claim(laptop)
    settle(*pair)
    desk.garden.task_status("round-prices", "doing")
    settle(*pair)
    assert list(map(standing, pair)) == ["doing", "doing"]


def test_it_refuses_no_write_and_a_take_over_shows_on_the_first_device(pair):
    laptop, desk = pair
    claim(laptop)
    settle(*pair)
    assert "Taken over from codex on laptop." in claim(desk, "gemini").notices
    settle(*pair)
    assert standing(laptop) == "doing, held by gemini on desk"
    done = laptop.agent(holder="codex").task_status("round-prices", "open")
    assert "Taken over from gemini on desk." in done.notices
    settle(*pair)
    assert not any(claims.last_claim(each.context, "round-prices").expires for each in pair)


def test_of_two_claims_at_once_both_devices_show_the_same(pair):
    laptop, desk = pair
    laptop.garden.task("round-prices", "Do")
    settle(*pair)
    claim(desk, "gemini")
    laptop.skew = timedelta(minutes=1)
    claim(laptop)
    settle(*pair)
    assert list(map(standing, pair)) == ["doing, held by codex", "doing, held by codex on laptop"]


@pytest.mark.parametrize("days_ahead", [0, 400, -400])
def test_it_lapses_whatever_the_holders_clock_says(pair, days_ahead):
    laptop, desk = pair
    laptop.skew = timedelta(days=days_ahead)
    claim(laptop)
    settle(*pair)
    assert ("held" in standing(desk)) == (days_ahead >= 0)
    desk.skew = claims.LEASE + timedelta(minutes=1)
    desk.sync()
    assert standing(desk) == "doing, claim by codex on laptop lapsed, ready"


def test_it_lapses_when_its_holders_process_ends(pair):
    laptop, desk = pair
    claim(laptop)
    settle(*pair)
    laptop.context.store.presence.close()
    settle(*pair)
    assert standing(desk) == "doing, claim by codex on laptop lapsed, ready"


def test_a_busy_holder_writes_twice_an_hour_and_an_idle_one_never(pair):
    laptop, desk = pair
    claim(laptop)
    settle(*pair)
    agent, written = laptop.agent(holder="codex")._context, []
    for is_busy in [True] * 18 + [False] * 18:
        laptop.skew = desk.skew = laptop.skew + timedelta(minutes=10)
        if is_busy:
            claims.renew(agent)
        written.append(laptop.sync().files_written)
        desk.sync()
        assert "held" in standing(desk) or not is_busy
    assert (sum(written[:18]), sum(written[18:])) == (6, 0)
    assert "lapsed" in standing(desk)


@pytest.mark.parametrize("session", ["first", None])
def test_a_hand_over_by_task_leads_to_the_holders_conversation(pair, session):
    laptop, desk = pair
    for machine, name, request in ((laptop, "first", "walrus"), (desk, "other", "heron")):
        with machine.at_home():
            minutes = 9 if machine is laptop else 1
            Session(name, machine.home, minutes_ago=minutes).asks(f"Mind the {request}")
            machine.garden.observe_source_add("claude-code")
            machine.garden.observe_sources()
    claim(laptop, "claude-code", session=session)
    settle(*pair)
    assert "walrus" in desk.garden.handover(task="round-prices").text
    claim(desk)
    assert "walrus" in desk.agent(holder="codex").handover(task="round-prices").text


def test_a_purged_name_leaves_no_trace_and_can_be_claimed_again(pair):
    laptop, desk = pair
    claim(laptop)
    claim(laptop, session="again")
    settle(*pair)
    purging.purge(desk.context, purging.plan(desk.context, "round-prices"))
    settle(*pair)
    stores = [data for each in pair for data in bytes_under(each.data_dir).values()]
    assert not any(b"round-prices" in data for data in (*stores, laptop.decrypted_folder()))
    claim(laptop, "gemini")
    settle(*pair)
    assert standing(desk) == "doing, held by gemini on laptop"


def test_claims_and_weights_of_an_excluded_project_leave_the_folder(pair):
    laptop, _ = pair
    shop = clone(laptop.home / "shop")
    claim(laptop, project=str(shop))
    names = ("round-prices", laptop.garden.memo("walrus", project=shop).name)

    def are_in_the_folder():
        settle(*pair)
        return [of_name(name).encode() in laptop.decrypted_folder() for name in names]

    assert all(are_in_the_folder())
    laptop.configure(f"exclude_projects = {json.dumps([str(shop)])}")
    assert not any(are_in_the_folder())
    laptop.configure("")
    assert all(are_in_the_folder())
