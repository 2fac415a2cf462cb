"""The command token."""

import click

from gardener_mcp import access
from gardener_mcp.cli.shell import Shell, json_option, report, say, warn
from gardener_mcp.context import SCOPES
from gardener_mcp.describe import minute


@click.group()
def token() -> None:
    """Make, list and revoke the tokens that network clients need.

    \b
    Examples:
      gardener-mcp token add laptop --scope read,write,observed
      gardener-mcp token revoke laptop
    """


@token.command()
@click.argument("name")
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    metavar=",".join(SCOPES),
    help="What it may do. Default: read,write. Indexed conversations and notes need observed.",
)
@click.pass_obj
def add(shell: Shell, name: str, scopes: tuple[str, ...]) -> None:
    """Print a new token, once. NAME is the author of what it writes.

    \b
    Examples:
      gardener-mcp token add laptop --scope read,write,observed
      gardener-mcp token add dashboard --scope read
    """
    made, secret = access.add(shell.unopened, name, ",".join(scopes or access.DEFAULT_SCOPES))
    click.echo(secret)  # Not `say`, which would mask it.
    warn(f"Made the token {made.name} ({', '.join(made.scopes)}). It is shown only this once.")
    if "observed" not in made.scopes:
        warn("Without the observed scope, it does not see indexed conversations and notes.")
    if "read" not in made.scopes:
        warn("Without the read scope, it cannot search or read anything.")


@token.command("list")
@json_option
@click.pass_obj
def list_tokens(shell: Shell, as_json: bool) -> None:
    """Show each token's name, date and scopes.

    \b
    Examples:
      gardener-mcp token list
    """
    found = access.listing(shell.unopened)
    width = max((len(item.name) for item in found), default=0)
    lines = [
        f"{item.name:{width}}  {minute(item.created)}  {','.join(item.scopes)}" for item in found
    ]
    data = [{"name": item.name, "scopes": item.scopes, "created": item.created} for item in found]
    report(data, as_json, lines or ["No tokens yet. `gardener-mcp token add NAME` makes one."])


@token.command()
@click.argument("name")
@click.pass_obj
def revoke(shell: Shell, name: str) -> None:
    """End a token at once, also on running servers.

    \b
    Examples:
      gardener-mcp token revoke laptop
    """
    say(f"Revoked {access.revoke(shell.unopened, name).name}. What it wrote stays.")
