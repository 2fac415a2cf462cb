import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gardener_mcp.render.document import from_markdown
from gardener_mcp.render.webpage import html_of, ready_page
from support.browser import chromium

ACTIVE = [
    "<script>document.title = 'ran'; fetch('URL')</script>",
    "<img src='URL' onerror='document.title = `ran`'>",
    "<p onclick='go()'>a</p>",
    "<a href='javascript:go()'>a</a>",
    "<style>@import 'URL';</style>",
    "<style>body { background: u\\72l(URL) }</style>",
    "<p style='background: u&#114;l(URL)'>a</p>",
    "<LINK rel='preconnect' href='URL'>",
    "<iframe src='URL'></iframe>",
    "<object data='URL'></object>",
    "<meta/http-equiv='refresh' content='0; URL'>",
]


def page(text, title="Title"):
    return html_of(from_markdown(text, title)).data.decode()


def test_markdown_becomes_one_page_with_a_policy():
    html = page("# A <b>\n\n- [x] done\n\n1. one\n\n| k |\n|--:|\n| v |\n\n```\n<i>\n```")
    assert html.index("default-src 'none'") < html.index("<title>A &lt;b&gt;</title>")
    for part in ('<li data-task="done">done', 'data-marker="1."', ">v</td>", "&lt;i&gt;\n</code>"):
        assert part in html


def test_a_text_without_a_heading_gets_the_title_and_keeps_its_front_matter():
    html = page("---\nauthor: Ann\n---\ntext", "</title>")
    assert html.count("</title>") == 1
    assert ">&lt;/title&gt;</h1>\n<pre><code>author: Ann\n</code></pre>" in html


def test_a_link_leads_to_a_heading_that_is_there():
    html = page("[a](#2-costs--fees) [b](#gone)\n\n## 2. Costs & fees")
    assert '<a href="#2-costs--fees">a</a> <a>b</a>' in html
    assert '<h2 id="2-costs--fees"' in html


def test_an_image_becomes_a_link():
    html = page("![plan](https://a.example/p.png) [![badge](https://b.example)](https://c.example)")
    assert '<a href="https://a.example/p.png">Image: plan</a>' in html
    assert '<a href="https://c.example">Image: badge</a>' in html


@pytest.mark.parametrize(
    "text",
    [
        "<h1>Größe</h1>\n<p>a &amp; <a href='https://example.org'>b</a></p>\n",
        '<!DOCTYPE html>\r\n<html lang="de"><meta charset="utf-8"><style>p { margin: 0 }</style>Hi',
    ],
)
def test_passive_html_is_written_as_it_is(text):
    assert ready_page(text) == (text.encode(), ())


@pytest.mark.parametrize("part", ACTIVE)
def test_other_html_is_put_under_the_policy_or_shown_as_text(part):
    data, notices = ready_page(f"<html>{part}</html>")
    assert data.index(b"default-src 'none'") < data.index(b"<html>")
    assert "exact source" in notices[0]
    assert ready_page(part) is None
    assert part.replace("<", "&lt;")[:8] in page(part)


@pytest.mark.slow
async def test_in_a_browser_no_page_runs_a_script_or_opens_a_connection(tmp_path):
    connections = []

    class Listener(BaseHTTPRequestHandler):
        def handle(self):
            connections.append(self.client_address)

    with ThreadingHTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        parts = "\n".join(ACTIVE).replace("URL", url)
        whole = f"<!doctype html><title>still</title><h1>Shown</h1>{parts}"
        files = [page(f"# still\n\n![a]({url})\n\n{parts}").encode(), ready_page(whole).data]
        try:
            async with chromium() as browser:
                tab = await browser.new_page()
                for number, data in enumerate(files):
                    path = tmp_path / f"{number}.html"
                    path.write_bytes(data)
                    await tab.goto(path.as_uri(), wait_until="networkidle")
                    assert (await tab.title(), tab.url, connections) == ("still", path.as_uri(), [])
                # Unguarded, the same text does call.
                (tmp_path / "bare.html").write_text(whole, encoding="utf-8")
                async with tab.expect_event("requestfailed"):
                    await tab.goto((tmp_path / "bare.html").as_uri(), wait_until="commit")
                assert connections
        finally:
            server.shutdown()
