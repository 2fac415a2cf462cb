"""The entry point. A command's module is imported only when that command is used."""

import contextlib
import os
import sys
from importlib import import_module

import click

from gardener_mcp.base import garbage
from gardener_mcp.cli import language
from gardener_mcp.cli.shell import Shell, warn
from gardener_mcp.cli.upgrading import for_a_server
from gardener_mcp.errors import GardenerError, InvalidInputError
from gardener_mcp.version import __version__

# Section of the help, then the module that defines each command.
SECTIONS = {
    "Get started": {"setup": "setup", "doctor": "doctor", "status": "status", "gui": "gui"},
    "Carry on": dict.fromkeys(("handover", "continue", "conversations"), "conversations")
    | {"devices": "devices"},
    "Search and write": dict.fromkeys(
        ("find", "get", "put", "history", "forget", "trash"), "entries"
    ),
    "Memory": dict.fromkeys(("memo", "lesson", "session-end", "recall", "consolidate"), "memory")
    | dict.fromkeys(("brief", "hints", "hook"), "brief"),
    "Tasks": dict.fromkeys(("task", "tasks", "done"), "tasks"),
    "Sources and files": {"observe-source": "sources", "semantic": "semantic"}
    | dict.fromkeys(("absorb", "materialize", "unkeep", "observe", "sync", "watch"), "files"),
    "Tools": dict.fromkeys(("run", "allow", "deny"), "tools"),
    "Serving": {"serve": "serve", "token": "access"},
    "Your data": dict.fromkeys(("backup", "export", "import", "purge"), "transfer")
    | {"move-project": "projects"},
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class _Commands(click.Group):
    """The group of all commands, which imports each on demand and lists them by section."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"{__package__}.{_MODULES[cmd_name]}")
        commands = (item for item in vars(module).values() if isinstance(item, click.Command))
        return language.localised(next(item for item in commands if item.name == cmd_name))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            rows = [(f"{item.name:14}", item.get_short_help_str(120)) for item in commands]
            with formatter.section(language.translate(title)):
                formatter.write_dl(rows)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option("--data-dir", metavar="DIR", help="The store's folder. Default: GARDENER_DATA.")
@click.version_option(__version__, prog_name="gardener-mcp", message="%(prog)s %(version)s")
@click.pass_context
def cli(ctx: click.Context, data_dir: str | None) -> None:
    """One local, searchable memory for all your AI agents.

    With no command, it serves MCP over stdio.

    \b
    Examples:
      gardener-mcp setup
      gardener-mcp memo "Staging runs on port 6432"
      gardener-mcp find which port does staging use
    """
    ctx.obj = shell = Shell(data_dir)
    ctx.call_on_close(shell.close)
    if ctx.invoked_subcommand is None:
        if sys.stdin.isatty():
            warn("Serving MCP over stdio; stop with Ctrl-C. For commands, see --help.")
        with garbage.loading():
            from gardener_mcp.server.stdio import serve_stdio

        serve_stdio(shell.open(upgrading=for_a_server()))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        language.localised(cli).main(prog_name="gardener-mcp", windows_expand_args=False)
    except GardenerError as error:
        warn(f"Error: {error}")
        sys.exit(2 if isinstance(error, InvalidInputError) else 1)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        warn(f"Error: {error.strerror or error}{where}. Check the path and its permissions.")
        sys.exit(1)
    except Exception as error:
        if os.environ.get("GARDENER_DEBUG"):
            raise
        warn(
            f"Error: unexpected {error!r}. Run `gardener-mcp doctor`; GARDENER_DEBUG=1 shows more."
        )
        sys.exit(1)
