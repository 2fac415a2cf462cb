from urllib.parse import urlencode

import pytest

from gardener_mcp.errors import RefusedError
from gardener_mcp.web.app import viewer_app
from gardener_mcp.web.routes import ACTIONS, VIEWS
from support.browser import BOUNDARY, FORM, MULTIPART, every_row, running_viewer, words


def test_the_launch_token_becomes_a_cookie_and_leaves_the_address(viewer):
    reply = viewer.request(f"/search?q=a+b&token={viewer.token}")
    assert (reply.status, reply.headers["location"]) == (303, f"{viewer.origin}/search?q=a+b")
    cookie, *attributes = reply.headers["set-cookie"].split("; ")
    assert cookie == f"gardener_viewer_{viewer.port}={viewer.token}"
    assert {"HttpOnly", "SameSite=strict"} <= set(attributes)
    assert viewer.token not in viewer.get("/")
    assert viewer.request(f"//other/?token={viewer.token}").headers["location"] == (
        f"{viewer.origin}/other/"
    )


def test_no_view_opens_without_the_token(viewer, garden):
    garden.put("plans", "private words")
    wrong = [
        {},
        {"Cookie": f"gardener_viewer_{viewer.port}=wröng"},
        {"Cookie": f"gardener_viewer_{viewer.port + 1}={viewer.token}"},
    ]
    for path in [*VIEWS, "/unknown", "/static/../entry"]:
        for headers in wrong:
            for token in ("", "&token=", "&token=%C3%BC", f"&token={viewer.token[:-1]}"):
                reply = viewer.request(f"{path}?name=plans{token}", headers=headers)
                assert reply.status == 403
                assert "gardener-mcp gui" in reply.text
                assert "private" not in reply.text
                assert "set-cookie" not in reply.headers


def test_a_link_from_another_site_gets_a_way_on_that_stays_here(viewer):
    reply = viewer.request("//other/page?q=x", headers={"Sec-Fetch-Site": "cross-site"})
    assert reply.status == 403
    assert 'href="/other/page?q=x"' in reply.text


def test_a_foreign_host_or_origin_is_refused_even_with_the_token(viewer):
    for header, value in [
        ("Host", f"elsewhere.invalid:{viewer.port}"),
        ("Host", f"127.0.0.1.elsewhere.invalid:{viewer.port}"),
        ("Host", "127.0.0.1"),
        ("Host", ""),
        ("Origin", "http://elsewhere.invalid"),
        ("Origin", f"http://127.0.0.1:{viewer.port + 1}"),
    ]:
        for target in ("/", f"/?token={viewer.token}", "/static/viewer.css"):
            assert viewer.request(target, headers=viewer.cookie | {header: value}).status == 403
    local = viewer.cookie | {"Host": f"localhost:{viewer.port}"}
    assert viewer.request("/", headers=local).status == 200


def test_only_get_and_head_are_taken(viewer):
    for method in ("POST", "PUT", "PATCH", "DELETE", "OPTIONS"):
        reply = viewer.request("/entry?name=x", method, viewer.cookie)
        assert (reply.status, reply.headers["allow"]) == (405, "GET, HEAD")
    head = viewer.request("/", "HEAD", viewer.cookie)
    assert (head.status, head.text) == (200, "")


def test_every_response_carries_the_policy(viewer):
    replies = [viewer.request(path, headers=viewer.cookie) for path in ("/", "/x", "/entry")]
    replies += [viewer.request(path) for path in ("/", "/static/viewer.js")]
    replies += [viewer.request(f"/?token={viewer.token}"), viewer.request("/", "POST")]
    assert [reply.status for reply in replies] == [200, 404, 400, 403, 200, 303, 405]
    for reply in replies:
        policy = reply.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert reply.headers["referrer-policy"] == "same-origin"
        assert reply.headers["x-content-type-options"] == "nosniff"
        assert reply.headers["cache-control"] == "no-store"


def test_a_writable_store_is_refused(context):
    with pytest.raises(RefusedError, match="read-only"):
        viewer_app(context, 1, "token")


# With these fields, a form that got through would change the planted store.
FIELDS = {"name": "deploy", "text": "changed", "revision": 2, "chosen": 1, "pinned": False}


def test_every_action_needs_the_key_the_form_token_and_our_origin(viewer, planted, context):
    origin, signed = {"Origin": viewer.origin}, FIELDS | {"csrf": viewer.csrf}
    with running_viewer() as other_launch:
        old_token = other_launch.csrf
    foreign = ("null", f"http://127.0.0.1:{viewer.port + 1}", f"https://127.0.0.1:{viewer.port}")
    attempts = [
        (origin, signed),
        (origin | {"Cookie": f"gardener_viewer_{viewer.port}=wrong"}, signed),
        (viewer.cookie, signed),
        *((viewer.cookie | {"Origin": other}, signed) for other in foreign),
        (viewer.cookie | origin, FIELDS),
        *((viewer.cookie | origin, FIELDS | {"csrf": wrong}) for wrong in ("", "ü", old_token)),
    ]
    before = every_row(context)
    for path in ACTIONS:
        for headers, fields in attempts:
            reply = viewer.request(path, "POST", headers | FORM, urlencode(fields))
            assert reply.status == 403, (path, headers, fields)
    assert every_row(context) == before
    viewer.post("/edit", **signed)
    assert planted.get("deploy").content == "changed"


def test_a_form_from_an_earlier_launch_gives_the_text_back(viewer):
    assert ">\nmy words</textarea>" in viewer.post("/edit", expect=403, csrf="old", text="my words")


def test_no_get_writes(viewer, planted, context):
    planted.forget("bills")
    before, csrf = every_row(context), viewer.csrf
    for path in {*ACTIONS, *VIEWS}:
        for name in ("deploy", "bills"):
            target = f"{path}?{urlencode(FIELDS | {'name': name, 'csrf': csrf})}"
            reply = viewer.request(target, headers=viewer.cookie | {"Origin": viewer.origin})
            assert reply.status in (200, 400, 404), target
    assert every_row(context) == before


def test_a_read_only_viewer_has_no_form_and_takes_no_post(planted, context):
    planted.forget("bills")
    before = every_row(context)
    with running_viewer(read_only=True) as viewer:
        for path in VIEWS:
            for query in ("", "name=deploy", "name=deploy&revision=1", "name=bills", "name=ship"):
                page = viewer.request(f"{path}?{query}", headers=viewer.cookie).text
                for sign in ('method="post"', 'href="/edit', 'href="/download', "<textarea"):
                    assert sign not in page, (path, query)
        for path in ("/edit", "/upload", "/download"):
            assert "--read-only" in viewer.get(path, name="deploy", expect=404)
        for path in ACTIONS:
            viewer.send(path, FORM, urlencode(FIELDS), expect=405)
    assert every_row(context) == before


@pytest.mark.parametrize(
    ("headers", "body", "said"),
    [
        (MULTIPART, "no parts", "could not be read"),
        (MULTIPART, f"--{BOUNDARY}\r\n\r\nnameless\r\n--{BOUNDARY}--\r\n", "must be provided"),
        ({"Content-Type": "multipart/form-data"}, "", "Missing boundary"),
        (FORM, "a=1&" * 200, "Too many fields"),
        (FORM, "text=" + "x" * 5_000, "exceeded maximum size"),
        (FORM, "csrf={csrf}&revision=soon", "revision is wrong"),
        (FORM, "csrf={csrf}&name=%FF&revision=-1", "revision is wrong"),
    ],
    ids=["not parts", "nameless", "no boundary", "many", "large", "no number", "negative"],
)
def test_a_malformed_or_oversized_body_gets_a_clear_answer(
    viewer, monkeypatch, headers, body, said
):
    monkeypatch.setattr("gardener_mcp.web.app._FIELD_BYTES", 4_096)
    assert said in words(viewer.send("/edit", headers, body.format(csrf=viewer.csrf), expect=400))
