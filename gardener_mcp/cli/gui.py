"""The command gui."""

import subprocess
import sys

import click

from gardener_mcp.cli.shell import Shell, warn


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port on 127.0.0.1. Default: 8377, or any free one if that is taken.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--read-only", is_flag=True, help="Show the store, and take no edits.")
@click.pass_obj
def gui(shell: Shell, port: int | None, no_browser: bool, read_only: bool) -> None:
    """Follow your agents' work and edit their memory, in a web page.

    \b
    Examples:
      gardener-mcp gui
      gardener-mcp gui --port 9000 --no-browser --read-only
    """
    from gardener_mcp.web.server import serve_viewer

    def announce(url: str) -> None:
        click.echo(url)  # Not `say`, which could mask the launch token.
        reach = "is read-only" if read_only else "can edit the store"
        warn(f"The viewer {reach}, and this address is its key. Stop it with Ctrl-C.")
        if not no_browser:
            _open_browser(url)

    if not read_only:
        shell.take_in_arrivals()
    writer = None if read_only else shell.context
    serve_viewer(shell.open(read_only=True), port, announce, writer)


def _open_browser(url: str) -> None:
    """Open it from a process of its own, since a browser may block, print, or die of our Ctrl-C."""
    subprocess.Popen(
        [sys.executable, "-I", "-m", "webbrowser", "-t", url],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
