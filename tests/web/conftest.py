import pytest
import pytest_asyncio

from support.browser import chromium, running_viewer, write_conversation
from support.doors import as_agent, checkout

TOOL = "Doubles a number.\n\n```python\ndef execute(input):\n    return input['n'] * 2\n```\n"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as launched:
        yield launched


@pytest.fixture
def viewer(home):
    with running_viewer() as running:
        yield running


@pytest.fixture
def planted(garden, home):
    """A store with something for every view."""
    shop = home / "shop"
    checkout(shop)
    garden.put("deploy", "# Steps\n\nStaging is on port **5433**.", tags="ops", project=shop)
    garden.put("deploy", "# Steps\n\nStaging is on port **6432**.", pinned=True)
    garden.memo("Staging restarts every night.")
    garden.put("bills", "What we pay.", "shelf", meta={"columns": {"amount": "number"}})
    for name, amount in (("rent", 900), ("power", 80.5), ("water", None)):
        garden.put(name, "A bill.", meta={"shelf": "bills", "amount": amount})
    garden.task("renew-cert", "Renew it.", "critical", "2020-01-02", project=shop)
    garden.task("ship", "Ship it.", status="blocked", blocked_by="renew-cert")
    garden.put("double", TOOL, "tool")
    garden.allow("double")
    garden.run("double", {"n": 21}, confirm=True)
    texts = [f"Message number {number}." for number in range(1, 61)]
    texts[29] = "The staging walrus was the cause."
    write_conversation(home / "chats" / "one.jsonl", texts, cwd=shop)
    garden.observe_source_add("chats", "agent_transcripts", path="~/chats/*.jsonl")
    garden.observe_sources()
    with as_agent("codex") as agent:
        agent.task("refactor", "Split it up.", status="doing", note="Half way there.")
        yield garden
