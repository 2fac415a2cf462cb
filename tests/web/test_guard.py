import pytest

from gardener_mcp.errors import RefusedError
from gardener_mcp.web.app import viewer_app
from gardener_mcp.web.routes import VIEWS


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
