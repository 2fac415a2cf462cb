import datetime
import ipaddress
import socket
import ssl

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gardener_mcp.base import listening
from gardener_mcp.errors import GardenerError, InvalidInputError
from gardener_mcp.server.network.exposure import check_exposure
from support.doors import cli
from support.network import HELLO, TRANSPORTS, Server, add_token, bearer

OTHER = "127.0.0.2"


@pytest.fixture
def other_address():
    with socket.socket() as probe:
        try:
            probe.bind((OTHER, 0))
        except OSError:
            pytest.skip(f"{OTHER} is not a loopback address on this system")
    return OTHER


def certificate(folder, address="127.0.0.1", passphrase=None):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, address)])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    lock = serialization.NoEncryption()
    if passphrase:
        lock = serialization.BestAvailableEncryption(passphrase)
    pem = serialization.Encoding.PEM
    folder.mkdir(exist_ok=True)
    (folder / "cert.pem").write_bytes(signed.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, lock)
    )
    return str(folder / "cert.pem"), str(folder / "key.pem")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "desk.test", OTHER])
def test_another_address_needs_a_name_and_encryption(host):
    with pytest.raises(InvalidInputError, match=r"--allow-host.*--tls-cert.*--behind-proxy"):
        check_exposure(host)
    with pytest.raises(InvalidInputError, match="--allow-host"):
        check_exposure(host, behind_proxy=True)
    with pytest.raises(InvalidInputError, match="--behind-proxy"):
        check_exposure(host, ["desk.test"])
    assert check_exposure(host, ["desk.test"], behind_proxy=True).url(1) == "http://desk.test:1"


@pytest.mark.parametrize(
    ("host", "name"),
    [("127.0.0.1", "127.0.0.1"), ("LocalHost", "localhost"), ("::1", "[::1]"), ("[::1]", "[::1]")],
)
def test_this_machines_own_address_needs_nothing(host, name):
    assert check_exposure(host).url(1) == f"http://{name}:1"


def test_allowed_hosts_are_matched_as_clients_spell_them():
    names = ["Desk.test, pinned.test:8443", "secure.test:443", "2001:DB8:0::7", "bücher.test"]
    exposure = check_exposure("0.0.0.0", names, behind_proxy=True)
    good = "desk.test desk.test.:9 pinned.test:8443 secure.test [2001:db8::7]:9 xn--bcher-kva.test"
    assert all(map(exposure.allows_host, good.split()))
    bad = (
        "a.desk.test desk.test.evil.test pinned.test pinned.test:9 0.0.0.0 desk.test,a desk.test:x"
    )
    assert not any(map(exposure.allows_host, ["", "a" * 99, "[:]", *bad.split()]))


def test_allowed_origins_are_matched_whole():
    exposure = check_exposure("127.0.0.1", [], ["HTTPS://App.test:443/", "moz-extension://abc"])
    for origin in ("https://app.test", "moz-extension://abc", "http://localhost:9"):
        assert exposure.allows_origin(origin, "127.0.0.1:9")
    for origin in ("http://app.test", "https://app.test:9", "app.test", "ftp://127.0.0.1:9"):
        assert not exposure.allows_origin(origin, "127.0.0.1:9")


@pytest.mark.parametrize("text", ["*", "*.test", "https://*", "https://a.test/mcp", "0.0.0.0"])
def test_wildcards_and_paths_are_refused(text):
    with pytest.raises(InvalidInputError, match="--allow-host cannot be"):
        check_exposure("127.0.0.1", allow_host=[text])
    with pytest.raises(InvalidInputError, match="--allow-origin cannot be"):
        check_exposure("127.0.0.1", allow_origin=[text])


def test_unusable_tls_files_are_explained(tmp_path):
    cert, key = certificate(tmp_path / "one")
    locked_cert, locked_key = certificate(tmp_path / "two", passphrase=b"open sesame")
    for tls_cert, tls_key, explanation in (
        (None, key, "Add --tls-cert"),
        (cert, str(tmp_path / "gone.pem"), "gone.pem cannot be read"),
        (cert, None, "does not hold its private key"),
        (locked_cert, key, "does not hold its private key"),
        (locked_cert, locked_key, "has a passphrase"),
    ):
        with pytest.raises(InvalidInputError, match=explanation):
            check_exposure("127.0.0.1", tls_cert=tls_cert, tls_key=tls_key)


@pytest.mark.slow
async def test_another_address_is_served_over_tls_with_every_guard(tmp_path, other_address):
    cert, key = certificate(tmp_path, other_address)
    secret = add_token("laptop")
    options = ("--host", OTHER, "--allow-host", OTHER, "--tls-cert", cert, "--tls-key", key)
    with Server(*options, verify=ssl.create_default_context(cafile=cert)) as server:
        assert server.url.startswith(f"https://{OTHER}:")
        for transport in TRANSPORTS:
            async with server.agent(secret, transport) as agent:
                assert "Stored" in await agent.call("put", name=transport, content="encrypted")
        with pytest.raises(httpx2.TransportError):
            server.http.get(server.url.replace("https", "http"))
        for path in ("/mcp", "/sse"):
            assert server.http.get(path).status_code == 401
            for header, status in (("Host", 421), ("Origin", 403)):
                headers = bearer(secret) | {header: "other.test"}
                assert server.http.get(path, headers=headers).status_code == status


@pytest.mark.slow
def test_behind_a_proxy_forwarded_headers_grant_nothing(other_address):
    headers = bearer(add_token("laptop"))
    with Server("--host", other_address, "--allow-host", OTHER, "--behind-proxy") as server:
        assert server.http.post("/mcp", json=HELLO, headers=headers).status_code == 200
        headers |= {"Host": "other.test", "X-Forwarded-Host": OTHER}
        assert server.http.post("/mcp", json=HELLO, headers=headers).status_code == 421


def test_serve_says_what_is_missing():
    assert "token add" in cli("serve", "--transport", "http", code=1).stderr
    assert "--transport http" in cli("serve", "--port", 9, code=2).stderr
    assert "--allow-host" in cli("serve", "--transport", "sse", "--host", OTHER, code=2).stderr


def test_a_port_in_use_is_a_clear_message():
    add_token("laptop")
    with listening.bind("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        refused = cli("serve", "--transport", "http", "--port", port, code=1)
    assert f"Port {port} on 127.0.0.1 is already in use" in refused.stderr


@pytest.mark.parametrize(("host", "port"), [("127.0.0.1", 65536), ("127.0.0.1", -1), ("a..b", 0)])
def test_what_cannot_be_bound_names_its_option(host, port):
    with pytest.raises(GardenerError, match=r"--port|--host"):
        listening.bind(host, port)
