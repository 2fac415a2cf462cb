"""What only a browser shows of searching and reading: Back, and the direction of text."""

import re

import pytest
import pytest_asyncio

from support.browser import chromium, visiting, write_conversation

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

# For each text, whether its characters stand from left to right on the screen.
READS_LEFT_TO_RIGHT = """(texts) => texts.map((text) => {
  const nodes = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (nodes.nextNode() && !nodes.currentNode.data.includes(text));
  const start = nodes.currentNode.data.indexOf(text);
  const lefts = [...text].map((_, at) => {
    const range = new Range();
    range.setStart(nodes.currentNode, start + at);
    range.setEnd(nodes.currentNode, start + at + 1);
    return range.getBoundingClientRect().left;
  });
  return lefts.every((left, at) => !at || left > lefts[at - 1]);
})"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as launched:
        yield launched


@pytest.mark.parametrize("has_script", [True, False])
async def test_after_back_the_boxes_show_the_filters_of_the_list(
    browser, viewer, planted, has_script
):
    async def state():
        boxes = [await page.get_by_label(name).input_value() for name in ("Kind", "Until")]
        return *boxes, await page.locator("[data-item]").count()

    async with visiting(browser, viewer, java_script_enabled=has_script) as page:
        await page.goto(viewer.url("/search", q="staging"))
        wide = await state()
        await page.get_by_label("Kind").select_option(label="Memories")
        await page.get_by_label("Until").fill("2999-01-01")
        await page.get_by_role("button", name="Search").click()
        await page.wait_for_url(re.compile("kind=memory"))
        await page.click("[data-item]")
        await page.wait_for_url(re.compile("/entry"))
        await page.go_back()
        assert await state() == ("memory", "2999-01-01", 1)
        await page.go_back()
        assert await state() == wide


async def test_code_reads_left_to_right_in_arabic_and_hebrew(browser, viewer, garden, home):
    turn = "הרץ `./run()` עם --force walrus\n\nمرحبا /usr/bin/ ثم\n\n```\n$ make();\n```\n\nDone!"
    write_conversation(home / "chats" / "one.jsonl", ["Hello", turn])
    garden.observe_source_add("chats", "agent_transcripts", path="~/chats/*.jsonl")
    garden.observe_sources()
    async with visiting(browser, viewer) as page:
        await page.goto(viewer.url("/search", q="walrus"))
        inline = ["./run()", "--force", "/usr/bin/"]
        assert await page.evaluate(READS_LEFT_TO_RIGHT, [*inline, "הרץ"]) == [True] * 3 + [False]
        await page.click("[data-item]")
        await page.wait_for_url(re.compile("/entry"))
        texts = [*inline, "$ make();", "Done!", "הרץ"]
        assert await page.evaluate(READS_LEFT_TO_RIGHT, texts) == [True] * 5 + [False]
