"""The command serve."""

import logging
from typing import Any

import click
from click.core import ParameterSource

from gardener_mcp.base import garbage
from gardener_mcp.cli.shell import Shell, say, warn
from gardener_mcp.cli.upgrading import for_a_server
from gardener_mcp.context import Context
from gardener_mcp.errors import InvalidInputError, RefusedError


@click.command()
@click.option(
    "--transport",
    type=click.Choice(["stdio", "http", "sse"], case_sensitive=False),
    default="stdio",
    help="Default: stdio. http and sse both serve /mcp and /sse, on one port.",
)
@click.option("--read-only", is_flag=True, help="Offer only the reading tools, and index nothing.")
@click.option(
    "--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen. Default: 127.0.0.1."
)
@click.option(
    "--port", type=int, default=8737, metavar="N", help="Default: 8737. 0 picks a free one."
)
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="A name that clients use for this server."
)
@click.option(
    "--allow-origin", multiple=True, metavar="URL", help="A web page's origin that may call it."
)
@click.option("--tls-cert", metavar="FILE", help="Serve HTTPS with this PEM certificate chain.")
@click.option("--tls-key", metavar="FILE", help="Its private key, if that is a file of its own.")
@click.option("--behind-proxy", is_flag=True, help="A proxy or tunnel encrypts the traffic.")
@click.option(
    "--rate-limit",
    type=click.IntRange(1, 1_000_000),
    default=500,
    metavar="N",
    help="Requests a second for each token. Default: 500.",
)
@click.pass_obj
def serve(shell: Shell, /, transport: str, read_only: bool, **options: Any) -> None:
    """Serve MCP over stdio, or over the network to clients with a token.

    An address other than 127.0.0.1 needs --allow-host, and either --tls-cert or --behind-proxy.

    \b
    Examples:
      gardener-mcp serve --read-only
      gardener-mcp serve --transport http
      gardener-mcp serve --transport http --host 100.64.0.7 --allow-host desk --behind-proxy
    """
    context = shell.open(read_only=read_only, upgrading=for_a_server())
    if transport != "stdio":
        _serve_network(context, transport, **options)
        return
    for name in options:
        if click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT:
            flag = f"--{name.replace('_', '-')}"
            raise InvalidInputError(f"{flag} is for the network. Add --transport http.")
    with garbage.loading():
        from gardener_mcp.server.stdio import serve_stdio

    serve_stdio(context)


def _serve_network(
    context: Context, transport: str, port: int, rate_limit: int, **options: Any
) -> None:
    from gardener_mcp import access
    from gardener_mcp.base import listening
    from gardener_mcp.server.network.exposure import check_exposure

    exposure = check_exposure(**options)
    if not access.listing(context):
        raise RefusedError(
            "Every network client needs a token, and there is none yet. Make one with "
            "`gardener-mcp token add NAME --scope read,write,observed`, then serve again."
        )
    with listening.bind(exposure.host, port) as listener:
        with garbage.loading():
            from gardener_mcp.server.network.serving import serve_network

        base = exposure.url(listener.getsockname()[1])

        def announce() -> None:
            mode = " read-only" if context.read_only else ""
            warn(f"Serving{mode}: Streamable HTTP at {base}/mcp, SSE at {base}/sse. Ctrl-C stops.")
            say(f"{base}/{'sse' if transport == 'sse' else 'mcp'}")

        logging.basicConfig(format="%(asctime)s %(message)s", handlers=[_MaskedLog()])
        serve_network(context, listener, exposure, rate_limit, announce)


class _MaskedLog(logging.Handler):
    """Prints log lines masked, because they quote what clients sent."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            warn(self.format(record))
        except OSError:
            self.handleError(record)
