import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.doors import as_agent, cli_json
from support.transcripts import write

PATH_TOOLS = ("file-info", "text-stats", "folder-scanner")


@pytest.fixture
def run(garden):
    with as_agent() as agent:

        def run_as_agent(name, **arguments):
            garden.allow(name)
            return agent.run(name, arguments, confirm=True)

        yield run_as_agent


def test_file_info_and_text_stats(run, home):
    path = write(home / "gardener" / "a.txt", "grüne Soße\r\nzwei\r\n".encode("utf-16"))
    assert run("file-info", path="~/gardener/a.txt").result["size"] == path.stat().st_size
    assert run("text-stats", path="a.txt").result == {"characters": 16, "words": 3, "lines": 2}
    assert run("text-stats", text="one two").result["words"] == 2
    assert "needs a path" in run("file-info").error


def test_folder_scanner_leaves_out_what_may_not_be_read(run, home):
    for name in ("a.md", "sub/b.MD", ".env", ".ssh/config"):
        write(home / "gardener" / name, b"12345")
    (home / "gardener" / "link.md").symlink_to(write(home / "outside.md", b"private"))
    result = run("folder-scanner", path="~/gardener").result
    assert (result["files"], result["size"], result["suffixes"]) == (2, 10, {".md": 2})


@pytest.mark.slow
@pytest.mark.parametrize("tool", PATH_TOOLS)
def test_an_agents_paths_obey_read_roots_and_the_never_index_list(run, home, tool):
    write(home / "private" / "diary.txt", b"text")
    write(home / "gardener" / ".SSH" / "config", b"text")
    (home / "gardener" / "link").symlink_to(home / "private")
    for path in ("~/private", "~/gardener/../private", "~/gardener/link", "~/gardener-not"):
        assert "outside read_roots" in run(tool, path=path).error
    assert "never-index" in run(tool, path="~/gardener/.SSH/config").error


def test_the_owners_paths_are_relative_to_the_working_folder(garden, home):
    write(home / "anywhere.txt", b"12345")
    garden.allow("file-info")
    ran = cli_json("run", "file-info", "--input", '{"path": "anywhere.txt"}', "--confirm")
    assert ran["result"]["size"] == 5


def test_shell(run):
    result = run("shell", command="echo hello&& exit 3")
    assert (result.output.strip(), result.result) == ("hello", {"exit_code": 3})


@pytest.mark.slow
def test_http_fetch_takes_only_http(run, home):
    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/" else 302)
            self.send_header("Content-Type", "text/plain; charset=latin-1")
            self.send_header("Location", f"ftp://127.0.0.1:{server.server_port}/")
            self.end_headers()
            self.wfile.write("café".encode("latin-1"))

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        try:
            assert run("http-fetch", url=address).result["text"] == "café"
            assert "unknown url type: ftp" in run("http-fetch", url=f"{address}moved").error
        finally:
            server.shutdown()
    assert "must start with http" in run("http-fetch", url=write(home / "a", b"").as_uri()).error
