"""The command setup."""

import sys

import click

from gardener_mcp.cli.shell import Shell, yes_option
from gardener_mcp.clients.catalogue import CLIENT_NAMES, known_clients


@click.command()
@click.option(
    "--client",
    "names",
    metavar="NAME",
    multiple=True,
    type=click.Choice(CLIENT_NAMES, case_sensitive=False),
    help=f"Only this client, even if it is not installed yet: {', '.join(CLIENT_NAMES)}.",
)
@click.option("--dry-run", is_flag=True, help="Show the plan and change nothing.")
@click.option("--undo", is_flag=True, help="Disconnect the clients. Your entries stay.")
@yes_option
@click.pass_obj
def setup(shell: Shell, names: tuple[str, ...], dry_run: bool, undo: bool, yes: bool) -> None:
    """Connect your AI agents and index their conversations.

    It shows its plan and asks first, backs up each file that it edits, and is safe to repeat.

    \b
    Examples:
      gardener-mcp setup
      gardener-mcp setup --client codex --yes
      gardener-mcp setup --undo
    """
    from gardener_mcp.cli import setup_steps

    clients = [client for client in known_clients() if client.name in (names or CLIENT_NAMES)]
    run = setup_steps.disconnect if undo else setup_steps.connect
    if not run(shell, clients, setup_steps.Options(named=bool(names), dry_run=dry_run, yes=yes)):
        sys.exit(1)
