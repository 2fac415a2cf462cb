"""Takes docs/viewer.png from invented work. In `tests`, run `python -m support.picture`."""

import asyncio
import random
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from support.browser import chromium, running_viewer, visiting
from support.clones import clone
from support.devices import sharing
from support.sessions import Session
from support.transcripts import jsonl, write

PICTURE = Path(__file__).resolve().parents[2] / "docs" / "viewer.png"
HOUR, DAY = 60, 24 * 60


def project(machine, name):
    folder = machine.home / name
    return folder if folder.exists() else clone(folder, f"https://example.com/acme/{name}.git")


def claude(machine, name, folder, minutes_ago, branch="main"):
    chats = machine.home / ".claude" / "projects" / "p"
    folder = project(machine, folder)
    return Session(name, folder, minutes_ago=minutes_ago, branch=branch, chats=chats)


def codex(machine, name, folder, minutes_ago, texts, ending="task_complete"):
    """A session of Codex, in which the user and the agent take turns."""
    head = {"id": name, "cwd": str(project(machine, folder)), "git": {"branch": "main"}}
    records = [("session_meta", head), ("event_msg", {"type": "task_started"})]
    for number, text in enumerate(texts):
        role, kind = (("user", "input_text"), ("assistant", "output_text"))[number % 2]
        message = {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}
        event = {"type": ("user_message", "agent_message")[number % 2], "message": text}
        records += [("response_item", message), ("event_msg", event)]
    records += [("event_msg", {"type": ending, "reason": "interrupted"})] if ending else []
    start = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    lines = (
        {"timestamp": (start + timedelta(seconds=n)).isoformat(), "type": kind, "payload": payload}
        for n, (kind, payload) in enumerate(records)
    )
    write(machine.home / ".codex" / "sessions" / f"rollout-{name}.jsonl", jsonl(*lines))


def earlier_weeks(desk):
    chance = random.Random(4)
    for day in range(2, 30):
        folder = chance.choice(("shop", "billing-api") if day < 9 else ("docs-site", "dotfiles"))
        if chance.random() < 0.8:
            claude(desk, f"earlier-{day}", folder, day * DAY).chats(chance.randint(10, 90))
        if chance.random() < 0.6:
            texts = [f"Step {number} of day {day}." for number in range(2 * chance.randint(4, 30))]
            codex(desk, f"earlier-{day}", folder, day * DAY + HOUR, texts)


def latest_work(laptop, desk):
    coupons = claude(desk, "coupons", "shop", 14, "coupons")
    coupons.asks("Let the checkout accept coupons").edits("cart/coupons.py").says("That is in.")
    coupons.asks("Percent coupons must apply before tax, and never to shipping.")
    coupons.plans(["Parse codes", "Apply fixed sums"], ["Round percent discounts"], ["Document"])
    coupons.edits("cart/totals.py").runs("pytest tests/test_totals.py", "AssertionError", 1)
    coupons.hits_limit()
    texts = ["Find out why the product page is slow", "The gallery loads every size at once."]
    codex(desk, "gallery", "shop", 3 * HOUR, texts, "turn_aborted")

    invoices = claude(laptop, "invoices", "billing-api", 2 * HOUR, "credit-notes")
    invoices.asks("Add credit notes to the invoice export").edits("export/credit.py")
    invoices.says("They are exported.").asks("Old invoices need them too, back to January.")
    invoices.plans(["Export credit notes"], ["Backfill since January"]).edits("export/backfill.py")
    options = [{"label": "Keep them"}, {"label": "Renumber"}]
    question = "Should backfilled notes keep their old numbers?"
    invoices.starts("AskUserQuestion", questions=[{"question": question, "options": options}])

    texts = ["Move the nightly backup to the new bucket", "It is moved, and a restore passed."]
    codex(desk, "backup", "infra", 5 * HOUR, texts)
    field = claude(desk, "offline", "field-app", 20 * HOUR, "upload-queue")
    field.asks("Queue uploads while the phone is offline")
    field.plans(["Store the queue"], ["Retry with back-off"], ["Show a badge"]).edits("queue.kt")
    field.is_interrupted()


def tasks_and_memories(desk):
    garden, today = desk.garden, datetime.now(UTC).date()
    shop, billing, infra = (str(project(desk, name)) for name in ("shop", "billing-api", "infra"))
    desk.skew = -timedelta(hours=6)
    garden.task("renew-cert", "Renew it.", "high", today - timedelta(2), project=infra)
    garden.task("drop-old-bucket", "Drop it.", due=today + timedelta(9), project=infra)
    garden.task("vat-report", "File it.", "high", project=billing)
    garden.task("ship-2.4", "Ship it.", status="blocked", blocked_by="vat-report", project=billing)
    garden.put("deploy", "Tag a release, and the pipeline does the rest.", project=infra)
    desk.agent("codex", project=infra).memo("Backups go to the bucket acme-nightly at 02:00.")
    desk.skew = -timedelta(minutes=40)
    agent = desk.agent("claude-code", project=shop)
    agent.task("coupons", "Let the checkout accept coupons.", status="doing")
    agent.memo("Prices are whole cents. Round once, after all discounts.")
    desk.skew = timedelta()


async def take():
    with running_viewer() as viewer:
        size = {"viewport": {"width": 1240, "height": 900}, "device_scale_factor": 1.5}
        async with chromium() as browser, visiting(browser, viewer, **size) as page:
            chart = await page.locator(".activity").bounding_box()
            await page.set_viewport_size(
                {"width": 1240, "height": int(chart["y"] + chart["height"]) + 24}
            )
            await page.screenshot(path=PICTURE)


def main():
    with (
        tempfile.TemporaryDirectory() as root,
        sharing(Path(root).resolve(), "laptop", "desk") as (laptop, desk),
    ):
        earlier_weeks(desk)
        latest_work(laptop, desk)
        for machine, sources in ((laptop, ["claude-code"]), (desk, ["claude-code", "codex"])):
            with machine.at_home():
                for source in sources:
                    machine.garden.observe_source_add(source)
                machine.garden.observe_sources()
        with desk.at_home():
            tasks_and_memories(desk)
            for machine in (desk, laptop, desk):
                machine.sync()
            asyncio.run(take())


if __name__ == "__main__":
    main()
