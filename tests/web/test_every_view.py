"""What must hold in every view, in headless Chromium. A new view is checked without being named."""

import pytest

from gardener_mcp.web.routes import VIEWS
from support import hooks
from support.browser import every_row, visiting
from support.doors import as_agent, checkout
from support.work import call, index_work, write_work

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

HOSTILE = (
    '"><script>alert(1)</script><img src=x onerror=alert(2)> [a](javascript:alert(3)) '
    "![b](https://images.invalid/b.png) </pre></title><style>*{display:none}</style>{{7*7}}"
)
SHORT = '"><img src=x onerror=alert(1)>'
TEXT_AND_LIVE_ELEMENTS = """(html) => {
  const page = new DOMParser().parseFromString(html, "text/html");
  const live = "script:not([src]), style, [style], [onerror], main img, [href^='javascript' i]";
  const found = [...page.querySelectorAll(`body script, ${live}`)];
  return [page.querySelector("main").textContent, found.map((item) => item.outerHTML)];
}"""
ALWAYS = {"since": "2020-01-01", "until": "2999-01-01"}
FAULTS_OF_ACCESS = """() => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const known = {};
  const luminance = (colours) => (known[colours] ??= measure(colours));
  const measure = (colours) => {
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


def addresses(viewer, parameters):
    """Each view's address, once for each set of parameters that it has here, or else bare.

    A download is no page; test_files.py shows that a browser only saves it.
    """
    paths = [path for path in VIEWS if path != "/download"]
    return [viewer.url(path, **given) for path in paths for given in parameters.get(path, [{}])]


def of_conversation(name):
    paths = ("/conversation", "/conversation/requests", "/conversation/files", "/handover")
    return {path: [{"name": name}] for path in paths}


@pytest.fixture
def hostile(garden, home):
    """A store with markup in every place that takes a user's text."""
    with as_agent(SHORT, project=f"/{SHORT}") as agent:
        agent.put(HOSTILE, "first", tags=[SHORT], meta={SHORT: HOSTILE})
        agent.put(HOSTILE, HOSTILE)
        agent.task(f"task {SHORT}", HOSTILE, status="doing", note=HOSTILE)
        agent.put("tool", f"{HOSTILE}\n```python\ndef execute(input): return input\n```", "tool")
        agent.put("shelf", "", "shelf", meta={"columns": {SHORT: "text"}})
        agent.put(f"row {SHORT}", "", meta={"shelf": "shelf", SHORT: HOSTILE})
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
    write_work(home / "chat.jsonl", steps, cwd=f"/{SHORT}", gitBranch=SHORT)
    garden.observe_source_add("chats", "agent_transcripts", path="~/chat.jsonl")
    garden.observe_sources()
    garden.forget(garden.put(f"gone {SHORT}", HOSTILE).name)
    garden.devices_init(home / SHORT, "laptop")
    garden.observe_source_add("odd", "agent_transcripts", path=f"~/{SHORT}/*.jsonl")
    shop = checkout(home / "shop")
    garden.lesson(hooks.ERROR, SHORT, project=shop)
    hooks.hook(hooks.command("codex", shop))
    return garden


async def test_stored_text_stays_text_in_every_view(browser, viewer, hostile):
    kinds = ("command", "error", "edit", "plan", "conversation")
    names = [HOSTILE, f"task {SHORT}", "tool", "shelf", hostile.find(source="chats")[0].name]
    names += [hostile.find(kind=kind)[0].name for kind in kinds]
    parameters = of_conversation(names[-1]) | {
        "/activity": [ALWAYS],
        "/conversations": [{}, {"file": HOSTILE}],
        "/edit": [{}, {"name": HOSTILE}],
        "/entry": [{"name": name, "q": "alert img"} for name in (*names, f"unknown {HOSTILE}")],
        "/history": [{"name": HOSTILE}],
        "/search": [
            *({"q": "alert", "kind": kind} for kind in kinds),
            {"q": HOSTILE},
            dict.fromkeys(("type", "since", "tags"), HOSTILE),
        ],
    }
    async with visiting(browser, viewer) as page:
        for url in addresses(viewer, parameters):
            html = viewer.request(url.removeprefix(viewer.origin), headers=viewer.cookie).text
            text, live = await page.evaluate(TEXT_AND_LIVE_ELEMENTS, html)
            assert "<img src=x" in text, f"Give {url} something to show in the fixture `hostile`."
            assert live == [], url
        # Loading a page costs far more than parsing it. `visiting` watches these three run.
        for name in (HOSTILE, names[-1]):
            await page.goto(viewer.url("/entry", name=name, q="alert img"))
        await page.goto(viewer.url("/search", q="alert"))


async def test_every_view_fits_is_labelled_has_contrast_and_changes_no_row(
    browser, viewer, planted, context, home
):
    planted.put("deploy", f"\n{'wide' * 90}\n\n{'| cell ' * 30}|\n{'|---' * 30}|", append=True)
    planted.task("long" * 70, "word" * 90)
    planted.forget(planted.put("gone" * 70, "word" * 90).name)
    work = index_work(planted, home).name
    found = [planted.find(type="memory"), planted.find("pytest", kind="command")]
    names = ["deploy", "bills", "refactor", "double", *(hits[0].name for hits in found)]
    turn = {"name": planted.find("walrus")[0].name, "q": "walrus"}
    parameters = of_conversation(work) | {
        "/activity": [ALWAYS],
        "/edit": [{}, {"name": "deploy"}],
        "/entry": [turn, *({"name": name} for name in names)],
        "/history": [{"name": "deploy"}],
        "/search": [{"q": "staging"}, {"kind": "command,edit"}, {"kind": "conversation"}],
    }
    forgotten = planted.forget(planted.find("number 2", source="chats")[0].name).name
    statuses = dict.fromkeys(addresses(viewer, parameters), 200) | {
        viewer.url("/search", since="soon"): 400,
        viewer.url("/entry", name=forgotten): 404,
        viewer.url("/nowhere"): 404,
    }
    before, looks = every_row(context), [("light", 1280), ("dark", 320)]
    async with visiting(browser, viewer) as page:
        for url, status in statuses.items():
            assert (await page.goto(url)).status == status, url
            for scheme, width in looks:
                await page.emulate_media(color_scheme=scheme)
                await page.set_viewport_size({"width": width, "height": 800})
                assert await page.evaluate(FAULTS_OF_ACCESS) == [], (url, scheme)
            looks.reverse()  # The next page loads in the look that is set.
    assert before["user.db", "everything"]
    assert every_row(context) == before
