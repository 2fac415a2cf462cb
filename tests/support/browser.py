"""The viewer as tests reach it: a real server on a free port, plain HTTP, and Chromium."""

import contextlib
import html
import http.client
import json
import os
import re
import shutil
import threading
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlencode

import pytest

from gardener_mcp.base.listening import bind
from gardener_mcp.context import Caller, make_context
from gardener_mcp.web.server import HOST, make_server

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
BOUNDARY = "between-the-parts"
MULTIPART = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
# Emulating a graphics card costs CPU time on every page.
WITHOUT_GPU = ["--disable-gpu", "--disable-software-rasterizer"]
NO_BROWSER = "needs Chromium on PATH (Debian: apt-get install chromium)"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()


class Viewer(NamedTuple):
    port: int
    token: str

    @property
    def origin(self):
        return f"http://{HOST}:{self.port}"

    @property
    def cookie(self):
        return {"Cookie": f"gardener_viewer_{self.port}={self.token}"}

    def url(self, path="/", /, **parameters):
        return f"{self.origin}{path}?{urlencode(parameters)}".removesuffix("?")

    def request(self, target, method="GET", headers=None, body=None):
        connection = http.client.HTTPConnection(HOST, self.port, timeout=60)
        with contextlib.closing(connection):
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path="/", /, expect=200, **parameters):
        reply = self.request(f"{path}?{urlencode(parameters)}", headers=self.cookie)
        assert reply.status == expect, reply.text
        return reply.text

    @property
    def csrf(self):
        return re.search('name="csrf" value="(.*?)"', self.get("/edit"))[1]

    def post(self, path, /, expect=303, **fields):
        """Send a form as one of our pages does. Returns the page that the user then sees."""
        return self.send(path, FORM, urlencode({"csrf": self.csrf} | fields), expect)

    def upload(self, files, expect=303, **fields):
        """As `post`, with pairs of a file's name and its bytes."""
        fields = {"csrf": self.csrf} | fields
        parts = [(f'name="{name}"', value.encode()) for name, value in fields.items()]
        parts += [(f'name="files"; filename="{name}"', data) for name, data in files]
        body = b"".join(
            f"--{BOUNDARY}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode()
            + data
            + b"\r\n"
            for head, data in parts
        )
        return self.send("/upload", MULTIPART, body + f"--{BOUNDARY}--\r\n".encode(), expect)

    def send(self, path, headers, body, expect):
        reply = self.request(path, "POST", self.cookie | {"Origin": self.origin} | headers, body)
        assert reply.status == expect, reply.text
        if reply.status != 303:
            return reply.text
        receipt = reply.headers["set-cookie"].split(";")[0]
        cookies = {"Cookie": f"{self.cookie['Cookie']}; {receipt}"}
        return self.request(reply.headers["location"].partition("#")[0], headers=cookies).text


def words(page):
    main = page[page.index("<main") : page.index("</main>")]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", re.sub("</?mark>", "", main))).split())


def fields_of(page, action="/edit", position=0):
    """What a browser sends of a form that nobody has touched."""
    form = re.findall(rf'method="post" action="{action}".*?</form>', page, re.DOTALL)[position]
    fields = {}
    for tag in re.findall("<input[^>]*>", form):
        if " checked" in tag or not re.search('type="(radio|checkbox)"', tag):
            value = re.search(' value="(.*?)"', tag)
            fields[re.search(' name="(.*?)"', tag)[1]] = html.unescape(value[1]) if value else "on"
    if text := re.search("<textarea[^>]*>\n(.*)</textarea>", form, re.DOTALL):
        fields["text"] = re.sub("\r\n?|\n", "\r\n", html.unescape(text[1])).replace("\0", "\ufffd")
    return fields


def every_row(context):
    rows = {}
    for database in context.store.databases:
        tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND sql NOT LIKE '%VIRTUAL%'"
        for (table,) in database.rows(tables):
            rows[database.path.name, table] = database.rows(f"SELECT * FROM {table}")
    return rows


def items(page):
    links = re.findall(r'data-item href="[^"]*"[^>]*>(.*?)</a>', page, re.DOTALL)
    return [html.unescape(re.sub("<[^>]*>", "", link)) for link in links]


@contextlib.contextmanager
def running_viewer(read_only=False):
    owner = Caller(author="cli", is_owner=True)
    context, writer = make_context(owner, read_only=True), make_context(owner)
    if not read_only:
        writer.open()
    with contextlib.closing(context), contextlib.closing(writer), bind(HOST, 0) as listener:
        viewer = Viewer(listener.getsockname()[1], os.urandom(16).hex())
        server = make_server(context, *viewer, None if read_only else writer)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield viewer
        finally:
            server.should_exit = True
            thread.join()


@contextlib.asynccontextmanager
async def chromium():
    """Through the async API: the sync one leaves a loop running, which breaks async tests."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        pytest.skip(NO_BROWSER)
    api = pytest.importorskip("playwright.async_api", reason="needs the dev extra's playwright")
    async with api.async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=executable, args=WITHOUT_GPU)
        yield browser
        await browser.close()


@contextlib.asynccontextmanager
async def visiting(browser, viewer, **options):
    """A page that has used the launch address. No page may fail or load from elsewhere."""
    faults = []
    context = await browser.new_context(**options)
    context.set_default_timeout(60_000)
    page = await context.new_page()
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(viewer.origin) or faults.append(sent.url))
    await page.goto(viewer.url(token=viewer.token))
    yield page
    await context.close()
    assert faults == []


def write_conversation(path, texts, *, start=None, cwd=None):
    """A Claude Code transcript in which the user and the assistant take turns, a minute apart."""
    start = start or datetime.now(UTC) - timedelta(minutes=len(texts))
    lines = []
    for number, text in enumerate(texts):
        role = ("user", "assistant")[number % 2]
        record = {"type": role, "message": {"role": role, "content": text}}
        record |= {"uuid": f"{path.stem}-{number}", "sessionId": path.stem, "cwd": cwd and str(cwd)}
        lines.append(record | {"timestamp": (start + timedelta(minutes=number)).isoformat()})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
