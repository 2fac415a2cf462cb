"""Editing in headless Chromium."""

import contextlib
import functools
import http.server
import threading

import pytest

from gardener_mcp.web.routes import ACTIONS
from support.browser import every_row, running_viewer, visiting, words
from support.devices import settle, sharing

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

HOSTILE = '</textarea></pre>"><script>alert(1)</script><img src=/x onerror=alert(2)>&lt;{{7*7}}'


async def press(page, name):
    async with page.expect_navigation():
        await page.get_by_role("button", name=name, exact=True).click()


async def type_keys(page, *keys):
    async with page.expect_navigation():
        for key in keys:
            await page.keyboard.press(key)


async def test_the_jobs_work_without_javascript(browser, viewer, garden, tmp_path):
    async with visiting(browser, viewer, java_script_enabled=False) as page:
        await page.get_by_role("link", name="New").click()
        await page.get_by_role("radio", name="Note").check()
        await page.get_by_role("textbox", name="Name", exact=True).fill("steps")
        await page.get_by_label("Text").fill("port 1")
        await press(page, "Save")
        await press(page, "Pin")
        await page.get_by_role("link", name="Edit").click()
        await page.get_by_label("Text").fill("port 2")
        garden.put("steps", "port 3")
        await press(page, "Save")
        assert await page.inner_text(".whole") == "port 3"
        await press(page, "Save mine")
        assert (garden.get("steps").content, garden.get("steps").pinned) == ("port 2", True)
        await page.get_by_role("link", name="Revision 3").click()
        await press(page, "Go back to this revision")
        await press(page, "Forget")
        assert garden.get("steps") is None
        await press(page, "Undo")
        assert garden.get("steps").content == "port 3"

        file = tmp_path / "Größe 1.html"
        file.write_bytes(b"<script>alert(1)</script>\r\n\xff")
        await page.goto(viewer.url("/upload"))
        await page.set_input_files("#files", file)
        await press(page, "Store")
        async with page.expect_download() as started:
            await page.get_by_role("link", name="Download").click()
        download = await started.value
        assert (await download.path()).read_bytes() == file.read_bytes()
        assert download.suggested_filename.endswith("e 1.html")


async def test_keys_and_dropping_and_an_odd_text_that_stays_as_it_is(browser, viewer, garden):
    text = f"\r\n\ttab \0\x1b\x85\r\n{HOSTILE}\r\nlone\rend\r\n"
    garden.put(HOSTILE, text, "memory", [HOSTILE, "a, b"], {"title": HOSTILE})
    async with visiting(browser, viewer) as page:
        await page.goto(viewer.url("/entry", name=HOSTILE))
        await type_keys(page, "e")
        assert await page.locator("main script, main img").count() == 0
        await page.get_by_label("Text").press("Control+End")
        await page.keyboard.type("e#gn/")
        await type_keys(page, "Control+Enter")
        entry = garden.get(HOSTILE)
        assert (entry.content, entry.meta["title"]) == (text + "e#gn/", HOSTILE)
        assert entry.tags == [HOSTILE, "a, b"]
        await type_keys(page, "#")
        assert await page.locator("main script, main img").count() == 0
        await type_keys(page, "u")
        assert garden.get(HOSTILE) == entry

        await type_keys(page, "g", "n")
        await page.get_by_label("Text").fill("half a thought")
        would_ask = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
        assert await page.evaluate(would_ask)
        await press(page, "Save")

        await page.goto(viewer.url("/upload"))
        for name in ("a.txt", '"b".txt'):
            carried = await page.evaluate_handle(
                "name => { const carried = new DataTransfer(); "
                "carried.items.add(new File([name], name)); return carried; }",
                name,
            )
            await page.dispatch_event("main", "drop", {"dataTransfer": carried})
        assert await page.locator("#chosen-files li").all_inner_texts() == ["a.txt", '"b".txt']
        await press(page, "Store")
        assert garden.get('"b".txt').content == '"b".txt'


async def test_a_tasks_life_without_javascript(browser, viewer, garden):
    async with visiting(browser, viewer, java_script_enabled=False) as page:
        await page.goto(viewer.url("/tasks"))
        await page.get_by_role("link", name="New task").click()
        await page.get_by_label("What is to be done").fill("Water the beans")
        await page.get_by_label("Due").fill("2030-05-06")
        await page.get_by_role("button", name="Create the task").click()
        await page.get_by_role("button", name="waiting").click()
        await page.get_by_text("is waiting now").wait_for()
        await page.get_by_text("Priority, due date").click()
        await page.get_by_label("Priority").select_option("high")
        await page.get_by_label("Due").fill("")
        await page.get_by_role("button", name="Save").click()
        await page.get_by_text("Saved.").wait_for()
        await page.get_by_label("A note for").fill("Rain is coming.")
        await page.get_by_role("button", name="Add the note").click()
        await page.get_by_text("The note is added").wait_for()
        await page.get_by_role("link", name="Tasks").click()
        await page.locator(".move summary").press("Enter")
        await page.get_by_role("button", name="done").press("Enter")
        await page.get_by_text("water-the-beans is done now").wait_for()
        await page.goto(viewer.url("/"))
        await page.locator(".strip a").click()
        await page.get_by_text("task, 5 writes").wait_for()
    meta = dict(garden.get("water-the-beans").meta)
    assert [note["text"] for note in meta.pop("log")] == ["Rain is coming."]
    assert meta == {"status": "done", "priority": "high"}


async def test_a_conflict_is_found_on_the_overview_and_settled(browser, tmp_path, monkeypatch):
    with sharing(tmp_path, "laptop", "desk") as (laptop, desk):
        desk.garden.put(HOSTILE, "port 2")
        laptop.garden.put(HOSTILE, HOSTILE)
        settle(laptop, desk)
        monkeypatch.setenv("GARDENER_DATA", str(desk.data_dir))
        with running_viewer() as viewer:
            assert "in conflict" in words(viewer.get("/search", q="alert"))
            async with visiting(browser, viewer, java_script_enabled=False) as page:
                await page.locator(".notice a").click()
                await page.get_by_text("Shown now").wait_for()
                assert await page.locator(".whole").all_inner_texts() == [HOSTILE, "port 2"]
                assert await page.locator("main script, main img").count() == 0
                await press(page, "Keep the one from this device")
            assert "conflict" not in words(viewer.get("/"))
        settle(laptop, desk)
        entry = laptop.garden.get(HOSTILE)
    assert (entry.content, entry.conflict) == ("port 2", None)


@contextlib.contextmanager
def another_site(folder):
    """A page on another port, to which a browser counts the viewer's cookie as its own site's."""
    (folder / "index.html").write_text("<form method=post></form>", encoding="utf-8")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.05,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
            thread.join()


async def test_a_page_on_another_port_can_change_nothing(
    browser, viewer, garden, context, tmp_path
):
    garden.put("plans", "mine")
    before = every_row(context)
    # It is even given the form's token, which it could not read.
    fields = {"csrf": viewer.csrf, "name": "plans", "text": "theirs", "revision": "1"}
    fetch = """([url, fields, referrerPolicy]) => fetch(url, { method: "POST", mode: "no-cors",
      credentials: "include", referrerPolicy, body: new URLSearchParams(fields) })
      .catch(() => {})"""
    submit = """([url, fields]) => {
      const form = Object.assign(document.forms[0], { action: url });
      for (const [name, value] of Object.entries(fields))
        form.append(Object.assign(document.createElement("input"), { name, value }));
      form.submit();
    }"""
    read = "url => fetch(url, { credentials: 'include' }).then((r) => r.text(), () => 'refused')"
    async with visiting(browser, viewer) as own_page:
        with another_site(tmp_path) as address:
            page = await own_page.context.new_page()
            await page.goto(address)
            assert await page.evaluate(read, viewer.url("/edit")) == "refused"
            for path in ACTIONS:
                for policy in ("unsafe-url", "no-referrer"):
                    await page.evaluate(fetch, [viewer.url(path), fields, policy])
            async with page.expect_navigation() as navigation:
                await page.evaluate(submit, [viewer.url("/edit"), fields])
            response = await navigation.value
            assert viewer.token in await response.request.header_value("cookie")
            assert response.status == 403
    assert every_row(context) == before
