"""The command devices."""

import sys

import click

from gardener_mcp.base.decoding import decode_text
from gardener_mcp.base.paths import shorten
from gardener_mcp.cli.shell import Shell, json_option, progress_bars, report, say, warn
from gardener_mcp.describe import count
from gardener_mcp.results import Round

name_option = click.option("--name", help="What the others call this device. Default: the host.")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def devices(ctx: click.Context, as_json: bool) -> None:
    """Share one memory between your machines, through a folder that you sync.

    With no command, it shows who takes part, when each was last heard, and what is missing.

    \b
    Examples:
      gardener-mcp devices init ~/Sync/gardener
      gardener-mcp devices join ~/Sync/gardener
      gardener-mcp devices
    """
    ctx.obj.sends_changes = False  # These commands run their own rounds.
    if ctx.invoked_subcommand is not None:
        return
    from gardener_mcp.devices import overview, status

    context = ctx.obj.context
    with progress_bars() as progress:
        found = status.standing(context, progress)
    if found.folder is None:
        report(found, as_json, found.problems or [overview.how_to_start(context)])
        return
    rows = status.device_lines(found, context.now())
    verdict = [*found.problems, *status.next_steps(found)] or ["Nothing is missing."]
    report(found, as_json, [f"Sharing through {shorten(found.folder)}", *rows, *verdict])


@devices.command()
@click.argument("folder")
@name_option
@click.pass_obj
def init(shell: Shell, folder: str, name: str | None) -> None:
    """Start sharing through FOLDER, and print the key.

    \b
    Examples:
      gardener-mcp devices init ~/Sync/gardener --name laptop
    """
    from gardener_mcp.devices import joining

    with progress_bars() as progress:
        done = joining.init(shell.context, folder, name, progress)
    click.echo(joining.key(shell.context))  # Not `say`, which would mask it.
    warn(
        f"This device now shares as {done.device}. On each other one, run `gardener-mcp devices "
        "join FOLDER` and give it this key.",
        "Whoever has the key and the folder can read and change your memory. Keep the key in a "
        "password manager, and never in that folder.",
        *done.notices,
        *done.problems,
    )


@devices.command()
@click.argument("folder")
@name_option
@json_option
@click.pass_obj
def join(shell: Shell, folder: str, name: str | None, as_json: bool) -> None:
    """Take part in FOLDER, and merge it with what is already here.

    It asks for the key, or reads it from standard input.

    \b
    Examples:
      gardener-mcp devices join ~/Sync/gardener --name desk
    """
    from gardener_mcp.devices import joining

    joining.check_joinable(shell.context, folder, name)
    if sys.stdin.isatty():
        secret = click.prompt("Key", hide_input=True, err=True)
    else:
        secret = decode_text(sys.stdin.buffer.read())
    with progress_bars(or_lines=True) as progress:
        done = joining.join(shell.context, folder, secret, name, progress)
    _report(done, as_json, f"Joined as {done.device}. {_summary(done)}")


@devices.command()
@json_option
@click.pass_obj
def sync(shell: Shell, as_json: bool) -> None:
    """Take in what has come and send what is new, now. The worker does this unasked.

    \b
    Examples:
      gardener-mcp devices sync
    """
    from gardener_mcp.devices import rounds

    with progress_bars() as progress:
        done = rounds.sync(shell.context, progress)
    _report(done, as_json, _summary(done))


@devices.command()
@click.pass_obj
def key(shell: Shell) -> None:
    """Print the key again.

    \b
    Examples:
      gardener-mcp devices key
    """
    from gardener_mcp.devices import joining

    click.echo(joining.key(shell.context))


@devices.command()
@click.pass_obj
def leave(shell: Shell) -> None:
    """Stop sharing, and tell the others. All data stays; the key is deleted here.

    \b
    Examples:
      gardener-mcp devices leave
    """
    from gardener_mcp.devices import joining

    with progress_bars() as progress:
        done = joining.leave(shell.context, progress)
    say("This device no longer shares. All that it holds stays, and so do its files in the folder.")
    warn(*done.notices)


def _summary(done: Round) -> str:
    taken = f"Took in {count(done.changes, 'change')}" if done.changes else "Nothing new came"
    written = f"wrote {count(done.files_written, 'file')}" if done.files_written else ""
    return f"{taken}, and this device {written or 'had nothing to send'}."


def _report(done: Round, as_json: bool, line: str) -> None:
    report(done, as_json, [line])
    warn(*done.problems)
