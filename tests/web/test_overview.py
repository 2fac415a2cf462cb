"""The overview's projects, and where the bars of its chart lead."""

import html
import random
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from gardener_mcp.core import garden_over
from gardener_mcp.views.project_work import latest_first, work_in
from support.browser import items, running_viewer, words
from support.devices import sharing
from support.doors import as_agent, checkout, repository, write_config
from support.sessions import Session, index
from support.two_desks import clone_on, session_on

DAY = 24 * 60


def panels(page):
    """The markup of each project's panel, by the project's name and in the page's order."""
    pattern = r'<section class="panel project" aria-label="(.*?)">(.*?)</section>'
    return {name: f"<main>{body}</main>" for name, body in re.findall(pattern, page, re.DOTALL)}


def opened(viewer, page, start):
    """The page behind each link whose address starts like this."""
    links = re.findall(f'href="({re.escape(start)}[^"#]*)', page)
    replies = [viewer.request(html.unescape(link), headers=viewer.cookie) for link in links]
    assert {reply.status for reply in replies} == {200}
    return [reply.text for reply in replies]


def test_each_of_three_projects_shows_where_its_work_stands(viewer, garden, context, home):
    shop, blog, shed = (checkout(home / name) for name in ("shop", "blog", "shed"))
    work = Session("coupons", shop, minutes_ago=60, branch="coupons").asks("Accept coupons now")
    work.says("Done.").asks("Apply them before tax").plans(["Parse"], ["Round"], ["Document"])
    work.edits("cart.py").runs("pytest cart", "AssertionError", 1).hits_limit()
    Session("quick", shop, minutes_ago=50).asks("What time is it?").says("Noon.")
    Session("slow", shop, minutes_ago=90).asks("Why is it slow?").is_interrupted()
    Session("given-up", shop, minutes_ago=9 * DAY).asks("Try the old way").is_interrupted()
    Session("post", blog, minutes_ago=0).asks("Write the launch post").starts("Bash", command="ls")
    Session("roof", shed, minutes_ago=DAY).asks("Mend the shed's roof").says("It is mended.")
    index(garden)
    earlier = garden_over(replace(context, now=lambda: datetime.now(UTC) - timedelta(2)))
    earlier.task("paint", "Paint it.", due="2020-01-02", project=shed)
    earlier.task("swept", status="done", project=shed)

    shown = panels(viewer.get("/"))
    assert list(shown) == ["blog", "shop", "shed"]
    assert "Write the launch post active claude-code" in words(shown["blog"])
    assert items(shown["shop"]) == ["Accept coupons now", "Why is it slow?"]
    for fact in (
        "claude-code on coupons",
        "You asked Apply them before tax",
        "Next step Round · 1 of 3 done",
        "Failing pytest cart",
        "Stopped You've hit your limit",
        "Why is it slow? claude-code interrupted",
    ):
        assert fact in words(shown["shop"])
    assert "finished claude-code on main" in words(shown["shed"])
    assert "It said It is mended." in words(shown["shed"])
    assert words(shown["shed"]).endswith("Tasks paint overdue since 2 Jan 2020 ready")
    for folder in (shop, blog, shed):
        [handover] = opened(viewer, shown[folder.name], "/handover")
        assert garden.handover(project=folder).conversation.name in handover


def test_work_outside_projects_has_its_place_and_excluded_work_none(viewer, garden, home):
    Session("trip", home, minutes_ago=60).asks("Plan the summer trip").says("By train?")
    Session("dear", checkout(home / "diary")).asks("Dear me, what a day").says("Go on.")
    Session("work", checkout(home / "shop")).asks("Accept coupons now").edits("cart.py")
    index(garden).task("dentist", project="global")
    write_config('exclude_projects = ["~/diary"]')
    index(garden)
    page = viewer.get("/")
    assert list(panels(page)) == ["Outside any project", "shop"]
    assert items(panels(page)["Outside any project"]) == ["Plan the summer trip", "dentist"]
    assert "diary" not in page


def test_many_projects_are_each_one_click_away(viewer, garden, home):
    for number in range(14):
        folder = checkout(home / f"p{number}")
        Session(f"s{number}", folder, minutes_ago=10 + number).asks(f"Do job number {number}")
    for number in range(5):
        garden.task(f"chore-{number}", project=home / "p0")
    index(garden)
    page = viewer.get("/")
    assert list(panels(page)) == ["p0", "p1", "p2", "p3"]
    assert "2 more tasks" in words(page)
    assert "2 earlier projects" in words(page)
    alone = [panels(each) for each in opened(viewer, page, "/?project=")]
    assert [list(each) for each in alone] == [[f"p{number}"] for number in range(14)]
    assert len(items(alone[0]["p0"])) == 6
    assert "no known project" in viewer.get("/", project="nope", expect=400)


def test_a_plan_from_before_the_latest_request_is_not_the_next_step(context, garden, home):
    shop = checkout(home / "shop")
    work = Session("work", shop).asks("Accept coupons now").plans(pending=["Round"])
    index(garden)
    assert work_in(context, str(shop)).next_step == "Round"
    work.says("Planned.").asks("Drop that, and mend the login")
    index(garden)
    now = work_in(context, str(shop))
    assert (now.request, now.answer, now.next_step) == ("Drop that, and mend the login", "", "")


def test_the_conversation_is_the_one_that_a_handover_takes(context, garden, home):
    chance = random.Random(1)
    folders = [repository(home / f"p{number}", "main") for number in range(8)]
    for number, folder in enumerate(folders * 5):
        age, branch = chance.choice((1, 3, 20)) * DAY + number, chance.choice(("main", "other"))
        work = Session(f"s{number}", folder, minutes_ago=age, branch=branch).asks("Do the job now")
        work.edits(*chance.choice(([], ["a.py"], ["b.py"])))
        work.says("Done.") if chance.random() < 0.5 else work.is_interrupted()
    index(garden)
    shown = [work_in(context, str(folder)).conversation for folder in folders]
    assert shown == [garden.handover(project=folder).conversation for folder in folders]
    assert shown != [garden.conversations(project=folder)[0] for folder in folders]


def test_a_wrong_clock_keeps_no_project_at_the_top(context, garden, home):
    for name, minutes_ago in (("future", -900 * DAY), ("past", DAY)):
        Session(name, checkout(home / name), minutes_ago=minutes_ago).asks("Do the job now")
    index(garden)
    assert [item.path for item in latest_first(context)] == [
        f"{home / n}" for n in ("past", "future")
    ]


def test_work_from_another_device_names_it(tmp_path):
    with sharing(tmp_path, "laptop", "desk") as (laptop, desk):
        session_on(laptop, clone_on(laptop, "shop")).hits_limit()
        with laptop.at_home():
            laptop.garden.observe_sources()
        laptop.sync()
        desk.sync()
        with desk.at_home(), running_viewer() as viewer:
            [panel] = panels(viewer.get("/")).values()
    assert "claude-code from laptop" in words(panel)


def test_a_bar_leads_to_that_agents_entries_of_that_period(viewer, garden, context, home):
    Session("today", home, minutes_ago=0).asks("Count the walruses").says("Nine.")
    Session("before", home, minutes_ago=5 * DAY).asks("Count the otters")
    index(garden)
    with as_agent("claude-code-mcp-client") as agent:
        agent.put("tally", "Nine walruses.")
    with as_agent("codex") as agent:
        agent.put("overwritten", "By codex.")
        agent.put("forgotten", "By codex too.")
    garden.put("overwritten", "By the owner.")
    garden.forget("forgotten")
    chart = re.sub("<table>.*</table>", "", viewer.get("/"), flags=re.DOTALL)
    lists = opened(viewer, chart, "/activity")
    assert [sorted(items(page)) for page in lists] == [
        ["Count the otters"],
        ["Count the walruses", "tally"],
        ["forgotten", "overwritten"],
        ["overwritten"],
    ]
    assert "2 turns 1 write" in words(lists[1])
    assert all("By codex" in page for page in opened(viewer, lists[2], "/entry"))
    assert any("Nine." in page for page in opened(viewer, lists[1], "/entry"))


def test_the_bar_of_several_agents_lists_them_all(viewer):
    for number in range(9):
        with as_agent(f"agent, number {number}") as agent:
            agent.put(f"note-{number}", "Hello.")
    shared_row = opened(viewer, viewer.get("/", by="months"), "/activity")[-1]
    assert sorted(items(shared_row)) == ["note-7", "note-8"]


def test_a_period_is_paged_and_its_mistakes_are_named(viewer, garden):
    for number in range(26):
        garden.put(f"note-{number}", "Hello.")
    period = {"since": "2020-01-01", "until": "2999-12-31"}
    assert [len(items(viewer.get("/activity", **period, page=n))) for n in (1, 2)] == [25, 1]
    assert "past the end" in viewer.get("/activity", **period, page=3)
    assert "Nothing was said" in viewer.get("/activity", **period, agent="nobody")
    for day in ("", "soon", "9999-12-31", "0001-01-01"):
        assert "Give a day" in viewer.get("/activity", since=day, until=day, expect=400)
