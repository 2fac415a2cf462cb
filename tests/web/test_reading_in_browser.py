"""Searching and reading in headless Chromium."""

import html
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from support.browser import visiting, words, write_conversation
from support.work import index_work

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

ODD_NAMES = ["a/b/../c", "..", "/lead", "x#y?z=1&w", "100%25 + 5%", "缓存/Größe שלום", "a\\b  c'\""]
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


async def focused(page):
    return await page.evaluate("document.activeElement.textContent.trim()")


async def narrow_and_go_back(page, viewer):
    """After Back, the boxes must show the filters of the list."""

    async def state():
        boxes = [await page.get_by_label(name).input_value() for name in ("Kind", "Until")]
        return *boxes, await page.locator("[data-item]").count()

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


async def test_the_browser_keeps_the_theme_and_a_token_that_no_script_can_read(browser, viewer):
    async def is_dark(page):
        colour = await page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    async with visiting(browser, viewer, color_scheme="dark") as page:
        assert await is_dark(page)
        await page.keyboard.press("t")
        await page.reload()
        assert not await is_dark(page)
        await page.get_by_label("Switch between light and dark").click()
        await page.emulate_media(color_scheme="light")
        assert not await is_dark(page)

        assert page.url == f"{viewer.origin}/"
        assert await page.evaluate("document.cookie") == ""
        await page.reload()
        assert await page.inner_text("h1") == "Where the work stands"
        await page.context.clear_cookies()
        await page.reload()
        assert "gardener-mcp gui" in await page.inner_text("main")


async def test_searching_and_reading_by_keyboard(browser, viewer, planted):
    async with visiting(browser, viewer) as page:
        await page.keyboard.press("/")
        await page.keyboard.type("staging jk?")
        assert await page.input_value("[type=search]") == "staging jk?"
        await page.fill("[type=search]", "staging")
        await page.keyboard.press("Enter")
        await page.wait_for_url("**/search?q=staging")
        titles = await page.locator("[data-item]").all_inner_texts()
        for key, position in zip("jjjk", (0, 1, 2, 1), strict=True):
            await page.keyboard.press(key)
            assert await focused(page) == titles[position]
        outline = "getComputedStyle(document.activeElement, '::after').outlineStyle"
        assert await page.evaluate(outline) == "solid"
        await page.keyboard.press("Enter")
        await page.wait_for_url(re.compile("/entry"))
        assert await page.inner_text(".prose mark") == "Staging"

        await page.keyboard.press("?")
        assert await page.get_by_role("dialog", name="Keyboard shortcuts").is_visible()
        await page.keyboard.press("Escape")
        await page.keyboard.type("gf")
        await page.wait_for_url("**/search")
        await page.keyboard.press("n")
        await page.wait_for_url("**/search?page=2")

        # A found turn is in view, and the keys go on from it.
        await page.set_viewport_size({"width": 1100, "height": 500})
        await page.goto(viewer.url("/search", q="walrus"))
        await page.click("[data-item]")
        await page.wait_for_url("**#focus")
        assert 50 < (await page.locator("#focus mark").bounding_box())["y"] < 450
        await page.keyboard.press("j")
        assert (await page.evaluate("document.activeElement.ariaLabel")).startswith("Turn 31,")

        # The end is the next stop after the tabs, and from there the margin leads back.
        await page.get_by_role("link", name="Hand-over").focus()
        for key in ("Tab", "Tab", "Enter"):
            await page.keyboard.press(key)
        await page.wait_for_url("**#end")
        start = await page.locator("aside").get_by_role("link", name="Start").bounding_box()
        assert start["y"] >= (await page.locator("body > header").bounding_box())["height"]


async def test_the_work_is_unfolded_by_key_and_its_hand_over_copied(browser, viewer, garden, home):
    work = index_work(garden, home)
    clipboard = ["clipboard-read", "clipboard-write"]
    async with visiting(browser, viewer, permissions=clipboard) as page:
        await page.goto(viewer.url("/conversation", name=work.name))
        assert not await page.get_by_text("KeyError").is_visible()
        for key in ("j", "j", "j", "j", "Enter"):
            await page.keyboard.press(key)
        assert await page.get_by_text("KeyError").is_visible()
        await page.get_by_role("link", name="Hand-over").click()
        for label, text in (
            ("Copy the hand-over", garden.handover(work.name).text),
            ("Copy for Codex", f"gardener-mcp continue codex {work.name}"),
        ):
            button = await page.get_by_role("button", name=label).element_handle()
            await button.click()
            await button.wait_for_selector("text=Copied")
            copied = await page.evaluate("navigator.clipboard.readText()")
            assert copied.splitlines() == text.splitlines()


async def test_a_filter_picked_with_the_pointer_applies_at_once_and_back_undoes_one(
    browser, viewer, planted
):
    async with visiting(browser, viewer) as page:
        await page.goto(viewer.url("/search", q="staging", since="7d"))
        await page.get_by_label("Kind").dispatch_event("pointerdown")
        await page.get_by_label("Kind").select_option("memory")
        await page.wait_for_url("**/search?q=staging&kind=memory&since=7d")
        assert await page.locator("[data-item]").count() == 1
        await narrow_and_go_back(page, viewer)


async def test_it_works_without_javascript(browser, viewer, planted):
    async with visiting(browser, viewer, java_script_enabled=False) as page:
        assert not await page.get_by_label("Keyboard shortcuts").first.is_visible()
        await page.get_by_label("Search everything").fill("staging")
        await page.keyboard.press("Enter")
        await page.get_by_label("Source").select_option("chats")
        await page.get_by_role("button", name="Search").click()
        await page.wait_for_url(re.compile("source=chats"))
        await page.get_by_role("link", name="walrus").click()
        await page.get_by_role("link", name="Read on").click()
        await page.get_by_text("End of the conversation").wait_for()
        assert "Message number 60." in await page.inner_text("article")
        await narrow_and_go_back(page, viewer)


async def test_every_name_has_an_address(browser, viewer, garden):
    for number, name in enumerate(ODD_NAMES):
        garden.put(name, f"Text {number}")
    async with visiting(browser, viewer) as page:
        await page.goto(viewer.url("/search", type="knowledge"))
        links = await page.eval_on_selector_all("[data-item]", "all => all.map(a => a.href)")
    # The links are as the browser resolved them, dots and slashes included.
    for number, name in enumerate(ODD_NAMES):
        link = links[len(ODD_NAMES) - 1 - number].partition("#")[0]
        shown = viewer.request(link.removeprefix(viewer.origin), headers=viewer.cookie).text
        assert f"Text {number}" in words(shown)
        history = html.unescape(re.search(r'href="(/history[^"]*)', shown)[1])
        assert parse_qs(urlsplit(history).query) == {"name": [name]}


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
