"""The command move-project."""

import click

from gardener_mcp import projects
from gardener_mcp.cli.shell import Shell, say
from gardener_mcp.describe import count


@click.command("move-project")
@click.argument("old")
@click.argument("new")
@click.pass_obj
def move_project(shell: Shell, old: str, new: str) -> None:
    """Follow a repository that was renamed or moved.

    All entries and conversations of the project OLD then belong to NEW.

    \b
    Examples:
      gardener-mcp move-project ~/code/shop ~/code/store
    """
    target, written, observed = projects.move(shell.unopened, old, new)
    moved = f"{count(written, 'entry', 'entries')} and {observed:,} observed"
    say(f"Moved {moved} to {projects.label(target)}.")
