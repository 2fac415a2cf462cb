"""Where the server listens, and which Host and Origin headers it answers to."""

import ipaddress
import re
import ssl
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from gardener_mcp.base.paths import absolute
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.policy.checks import check_names, shown

_LOCAL_NAMES = ("127.0.0.1", "localhost", "[::1]")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_AUTHORITY = re.compile(r"(?P<name>[\w-][\w.-]*?|\[[0-9a-f:.]+\])\.?(:(?P<port>[0-9]{1,5}))?")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*")


class Authority(NamedTuple):
    """The host and port of a URL or a Host header."""

    name: str
    port: int | None

    def __str__(self) -> str:
        return self.name if self.port is None else f"{self.name}:{self.port}"


@dataclass(frozen=True)
class Exposure:
    host: str
    allowed_hosts: tuple[Authority, ...]
    """Besides this machine's own names for itself. One without a port stands for any port."""
    allowed_origins: tuple[str, ...]
    tls: ssl.SSLContext | None

    def url(self, port: int) -> str:
        name = _as_in_url(self.host)
        if name not in _LOCAL_NAMES:
            name = self.allowed_hosts[0].name
        return f"{'https' if self.tls else 'http'}://{name}:{port}"

    def allows_host(self, header: str) -> bool:
        host = _authority(header)
        if host is None:
            return False
        ports = _DEFAULT_PORTS.values() if host.port is None else [host.port]
        return host.name in _LOCAL_NAMES or any(
            Authority(host.name, port) in self.allowed_hosts for port in (None, *ports)
        )

    def allows_origin(self, header: str, host_header: str) -> bool:
        """Whether the origin is listed, or is the server's own. Another port is another site."""
        if _origin(header) in self.allowed_origins:
            return True
        scheme, _, rest = header.lower().partition("://")
        origin, host = _authority(rest), _authority(host_header)
        if scheme not in _DEFAULT_PORTS or origin is None or host is None:
            return False
        both_local = origin.name in _LOCAL_NAMES and host.name in _LOCAL_NAMES
        return origin.port == host.port and (origin.name == host.name or both_local)


def check_exposure(
    host: str,
    allow_host: Iterable[str] = (),
    allow_origin: Iterable[str] = (),
    tls_cert: str | None = None,
    tls_key: str | None = None,
    behind_proxy: bool = False,
) -> Exposure:
    """Check the options of `serve`. Beyond loopback it needs a host name and encryption."""
    hosts = tuple(map(_allowed_host, check_names(",".join(allow_host), "--allow-host")))
    origins = tuple(map(_allowed_origin, check_names(",".join(allow_origin), "--allow-origin")))
    if tls_key and not tls_cert:
        raise InvalidInputError("--tls-key needs its certificate. Add --tls-cert FILE.")
    missing = []
    if not hosts:
        missing.append("--allow-host NAME for each name that clients use for this server")
    if not tls_cert and not behind_proxy:
        missing.append(
            "either --tls-cert FILE and --tls-key FILE, or --behind-proxy if a proxy or tunnel "
            "encrypts the traffic (tokens would otherwise travel in the clear)"
        )
    if missing and _as_in_url(host) not in _LOCAL_NAMES:
        raise InvalidInputError(
            f"Listening on {shown(host)} instead of 127.0.0.1 needs {', and '.join(missing)}."
        )
    tls = _tls_context(tls_cert, tls_key) if tls_cert else None
    return Exposure(host.strip("[]"), hosts, origins, tls)


def _as_in_url(address: str) -> str:
    """A host as a URL has it: in lower case, and in brackets if it is an IPv6 address."""
    try:
        return f"[{ipaddress.IPv6Address(address.strip('[]'))}]"
    except ValueError:
        return address.lower()


def _authority(text: str) -> Authority | None:
    match = _AUTHORITY.fullmatch(text.lower())
    if match is None:
        return None
    try:
        name = _as_in_url(match["name"]).encode("idna").decode()
    except UnicodeError:
        return None
    return Authority(name, int(match["port"]) if match["port"] else None)


def _origin(text: str) -> str | None:
    """An origin as a browser sends it: in lower case, and without its scheme's default port."""
    scheme, _, rest = text.lower().partition("://")
    authority = _authority(rest)
    if authority is None or not _SCHEME.fullmatch(scheme):
        return None
    is_default = authority.port == _DEFAULT_PORTS.get(scheme)
    return f"{scheme}://{authority.name if is_default else authority}"


def _allowed_host(text: str) -> Authority:
    authority = _authority(_as_in_url(text))
    if authority is None or authority.name in ("0.0.0.0", "[::]"):
        raise InvalidInputError(
            f"--allow-host cannot be {shown(text)}. Give the name or address in the clients' URL, "
            "such as desk.example.org or 192.0.2.7:8737, with no scheme, path or wildcard."
        )
    return authority


def _allowed_origin(text: str) -> str:
    origin = _origin(text.removesuffix("/"))
    if origin is None:
        raise InvalidInputError(
            f"--allow-origin cannot be {shown(text)}. Give a scheme and a name, such as "
            "https://app.example.org, with no path or wildcard."
        )
    return origin


def _tls_context(cert: str, key: str | None) -> ssl.SSLContext:
    cert_path, key_path = absolute(cert), absolute(key or cert)

    def refuse_passphrase() -> NoReturn:
        raise InvalidInputError(
            f"The key in {key_path} has a passphrase. Give a copy without one (`openssl pkey`)."
        )

    for path in (cert_path, key_path):
        try:
            path.open("rb").close()
        except OSError as error:
            raise InvalidInputError(
                f"The TLS file {path} cannot be read: {error.strerror}. Check its path and owner."
            ) from error
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert_path, key_path, refuse_passphrase)
    except ssl.SSLError as error:
        raise InvalidInputError(
            f"{cert_path} is no PEM certificate, or {key_path} does not hold its private key. "
            "Check --tls-cert and --tls-key."
        ) from error
    return context
