"""The viewer in headless Chromium."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
import pytest_asyncio

from support.browser import chromium, every_row, visiting
from support.doors import as_agent
from support.work import call, index_work, write_work

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

HOSTILE = (
    '"><script>alert(1)</script><img src=/x onerror=alert(2)> [a](javascript:alert(3)) '
    "![b](https://images.invalid/b.png) </pre></title><style>*{display:none}</style>{{7*7}}"
)
ODD_NAMES = ["a/b/../c", "..", "/lead", "x#y?z=1&w", "100%25 + 5%", "缓存/Größe שלום", "a\\b  c'\""]
FAULTS_OF_ACCESS = """() => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) {
      paint.fillStyle = colour;
      paint.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((v) => v / 255)
      .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const faults = [];
  if (document.documentElement.scrollWidth > innerWidth) faults.push("scrolls sideways");
  if (document.querySelectorAll("h1").length !== 1) faults.push("not one h1");
  for (const item of document.querySelectorAll("body *:not(svg *)")) {
    if (!item.checkVisibility()) continue;
    const name = item.ariaLabel || (item.labels?.[0] ?? item).textContent.trim();
    if (item.matches("a, button, input, select") && !name) faults.push(`unnamed ${item.outerHTML}`);
    if (![...item.childNodes].some((node) => node.nodeType === 3 && node.data.trim())) continue;
    const layers = [];
    for (let at = item; at; at = at.parentElement) {
      layers.unshift(getComputedStyle(at).backgroundColor);
    }
    const ratio = luminance(layers) / luminance([getComputedStyle(item).color]);
    if (Math.max(ratio, 1 / ratio) < 4.5) faults.push(`faint ${item.outerHTML}`);
  }
  return faults;
}"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as launched:
        yield launched


def every_view(viewer, garden, home):
    work = index_work(garden, home).name
    turn, memo = garden.find("walrus")[0].name, garden.find(type="memory")[0].name
    return [
        *map(
            viewer.url,
            (
                "/",
                "/conversations",
                "/tasks",
                "/tasks/new",
                "/hints",
                "/tools",
                "/sources",
                "/devices",
                "/edit",
                "/upload",
                "/trash",
                "/nowhere",
            ),
        ),
        viewer.url("/search", q="staging"),
        viewer.url("/search", since="soon"),
        viewer.url("/activity", since="2020-01-01", until="2999-01-01"),
        *(viewer.url(path, name="deploy") for path in ("/history", "/edit")),
        *(viewer.url("/entry", name=n) for n in ("deploy", "bills", "refactor", "double", memo)),
        viewer.url("/entry", name=turn, q="walrus"),
        *(viewer.url(path, name=work) for path in ("/conversation", "/handover")),
        *(viewer.url(f"/conversation/{tab}", name=work) for tab in ("requests", "files")),
        *(viewer.url("/search", kind=kind) for kind in ("command,edit", "conversation")),
        viewer.url("/entry", name=garden.find("pytest", kind="command")[0].name),
    ]


async def focused(page):
    return await page.evaluate("document.activeElement.textContent.trim()")


async def test_the_token_leaves_the_address_bar_and_no_script_can_read_it(browser, viewer):
    async with visiting(browser, viewer) as page:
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


async def test_a_found_turn_is_in_view_and_the_keys_go_on_from_it(browser, viewer, planted):
    async with visiting(browser, viewer, viewport={"width": 1100, "height": 500}) as page:
        await page.goto(viewer.url("/search", q="walrus"))
        await page.click("[data-item]")
        await page.wait_for_url("**#focus")
        assert 50 < (await page.locator("#focus mark").bounding_box())["y"] < 450
        await page.keyboard.press("j")
        assert (await page.evaluate("document.activeElement.ariaLabel")).startswith("Turn 31,")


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


async def test_a_filter_picked_with_the_pointer_applies_at_once(browser, viewer, planted):
    async with visiting(browser, viewer) as page:
        await page.goto(viewer.url("/search", q="staging", since="7d"))
        await page.get_by_label("Kind").dispatch_event("pointerdown")
        await page.get_by_label("Kind").select_option("memory")
        await page.wait_for_url("**/search?q=staging&kind=memory&since=7d")
        assert await page.locator("[data-item]").count() == 1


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


async def test_the_theme_follows_the_system_until_one_is_chosen(browser, viewer):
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


async def test_every_name_has_an_address(browser, viewer, garden):
    for number, name in enumerate(ODD_NAMES):
        garden.put(name, f"Text {number}")
    async with visiting(browser, viewer) as page:
        await page.goto(viewer.url("/search", type="knowledge"))
        links = await page.eval_on_selector_all("[data-item]", "all => all.map(a => a.href)")
        for number, name in enumerate(ODD_NAMES):
            await page.goto(links[len(ODD_NAMES) - 1 - number])
            assert await page.inner_text(".prose") == f"Text {number}"
            history = await page.get_by_role("link", name="History").get_attribute("href")
            assert parse_qs(urlsplit(history).query) == {"name": [name]}


async def test_stored_text_stays_text_in_every_view(browser, viewer, garden, home):
    short = '"><img src=/x onerror=alert(1)>'
    with as_agent(short, project=f"/{short}") as agent:
        agent.put(HOSTILE, "first", tags=[short], meta={short: HOSTILE})
        agent.put(HOSTILE, HOSTILE)
        agent.task(f"task {short}", HOSTILE, status="doing", note=HOSTILE)
        agent.put("tool", f"{HOSTILE}\n```python\ndef execute(input): return input\n```", "tool")
        agent.put("shelf", "", "shelf", meta={"columns": {short: "text"}})
        agent.put(f"row {short}", "", meta={"shelf": "shelf", short: HOSTILE})
    garden.allow("tool")
    garden.run("tool", {"text": HOSTILE}, confirm=True)
    failure = f"Exit code 1\n{HOSTILE}"
    steps = [
        ("user", HOSTILE, {}),
        *call("Bash", failure, failed=True, command=HOSTILE, description=HOSTILE),
        *call("Edit", file_path=HOSTILE),
        *call("ExitPlanMode", plan=HOSTILE),
        ("assistant", HOSTILE, {}),
        ("assistant", HOSTILE, {"isApiErrorMessage": True}),
    ]
    write_work(home / "chat.jsonl", steps, cwd=f"/{short}", gitBranch=short)
    garden.observe_source_add("chats", "agent_transcripts", path="~/chat.jsonl")
    garden.observe_sources()
    names = [HOSTILE, f"task {short}", "tool", "shelf", garden.find(source="chats")[0].name]
    kinds = ("command", "error", "edit", "plan", "conversation")
    names += [garden.find(kind=kind)[0].name for kind in kinds]
    async with visiting(browser, viewer) as page:
        for url in [
            *map(viewer.url, ("/", "/conversations", "/tasks", "/tools")),
            *(viewer.url("/entry", name=name, q="alert img") for name in names),
            *(viewer.url("/search", q="alert", kind=kind) for kind in kinds),
            viewer.url("/handover", name=names[-1]),
            *(viewer.url(f"/conversation/{tab}", name=names[-1]) for tab in ("requests", "files")),
            viewer.url("/conversations", file=HOSTILE),
            *(viewer.url(path, name=HOSTILE) for path in ("/history", "/edit")),
            viewer.url("/entry", name=f"unknown {HOSTILE}"),
            viewer.url("/search", q=HOSTILE),
            viewer.url("/search", type=HOSTILE, since=HOSTILE, tags=HOSTILE),
        ]:
            await page.goto(url)
            assert "<img src=/x" in await page.text_content("main"), url
            live = "body script, style, [style], [onerror], main img, [href^='javascript' i]"
            assert await page.locator(live).count() == 0, url


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 320)])
async def test_every_view_fits_is_labelled_has_contrast_and_changes_no_row(
    browser, viewer, planted, context, home, scheme, width
):
    planted.put("deploy", f"\n{'wide' * 90}\n\n{'| cell ' * 30}|\n{'|---' * 30}|", append=True)
    planted.task("long" * 70, "word" * 90)
    planted.forget(planted.put("gone" * 70, "word" * 90).name)
    views, before = every_view(viewer, planted, home), every_row(context)
    size = {"width": width, "height": 800}
    async with visiting(browser, viewer, color_scheme=scheme, viewport=size) as page:
        for url in views:
            assert (await page.goto(url)).status < 500
            assert await page.evaluate(FAULTS_OF_ACCESS) == [], url
    assert before["user.db", "everything"]
    assert every_row(context) == before
