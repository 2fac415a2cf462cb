"""Reads the manual, and writes its generated pages. Run it after changing a command or a tool."""

import re
from pathlib import Path

import click

from gardener_mcp.cli.language import paragraphs
from gardener_mcp.cli.main import SECTIONS, cli
from gardener_mcp.server.app import TOOLS

ROOT = Path(__file__).resolve().parents[2]
GENERATED = "<!-- Written from the code by tests/support/reference.py. -->"

CLI_OPENING = """\
# Command line

`gardener-mcp [--data-dir DIR] COMMAND`. With no command, it serves MCP over stdio.

Data goes to standard output; notices and errors go to standard error. The exit code is 0 on
success, also with no hits or with reported skips, 1 on failure and 2 on misuse. Put `--` before
text that starts with a hyphen."""

TOOLS_OPENING = """\
# MCP tools

The descriptions are the ones that a model sees. Replies are text. Unknown arguments are refused.
Lists and objects may also be sent as JSON text, and a list of names separated by commas.

An empty value (`""`, `[]`, `{}`, false or 0) clears its field, or means what it says, as in
`pinned=false` and `context=0`. But some models fill in every argument. So if a call has more than
two empty values, or one that can mean nothing, such as `status=""`, all of them are ignored, and
the reply names them. `if_revision=0` always counts.

Besides tools, the server has the resources `gardener://brief` and `gardener://entry/{+name}`, with
completion of names, and the prompts `catch-up` and `wrap-up`."""


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language):
    """A page's fenced blocks of this language. There must be one."""
    found = re.findall(rf"^```{language}\n(.*?)^```", read(name), re.M | re.S)
    assert found
    return found


def commands(names=None):
    """Each command and subcommand, with its full name."""
    context = click.Context(cli)
    for name in names or cli.list_commands(context):
        command = cli.get_command(context, name)
        yield name, command
        for subcommand in getattr(command, "commands", {}).values():
            yield f"{name} {subcommand.name}", subcommand


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


def command_blocks(name, command):
    context = click.Context(command)
    yield f"### `{' '.join([name, *command.collect_usage_pieces(context)[1:]])}`"
    texts = paragraphs(command.help)
    yield " ".join(" ".join(text for text in texts if text[0] != "\b").split())
    options = [param for param in command.params if isinstance(param, click.Option)]
    records = filter(None, (option.get_help_record(context) for option in options))
    if rows := [[f"`{flags}`", text] for flags, text in records]:
        yield table(["Option", "Meaning"], rows)
    examples = [line.strip() for text in texts if text[0] == "\b" for line in text.split("\n")[2:]]
    if examples and not isinstance(command, click.Group):
        yield "\n".join(["```sh", *examples, "```"])


def cli_page():
    parts = [GENERATED, CLI_OPENING]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}")
        parts += [block for pair in commands(names) for block in command_blocks(*pair)]
    return "\n\n".join(parts) + "\n"


def tools_page():
    parts = [GENERATED, TOOLS_OPENING]
    for tool in TOOLS:
        rows = [
            [
                f"`{name}`" + (" (required)" if name in tool.required else ""),
                ", ".join(argument.choices) or argument.type,
                argument.description.replace("*", "\\*"),
            ]
            for name, argument in tool.arguments.items()
        ]
        parts += [
            f"## `{tool.name}`",
            tool.description,
            table(["Argument", "Takes", "Note"], rows),
        ]
    return "\n\n".join(parts) + "\n"


PAGES = {"cli.md": cli_page, "tools.md": tools_page}

if __name__ == "__main__":
    for file_name, page in PAGES.items():
        (ROOT / "docs" / "reference" / file_name).write_text(page(), encoding="utf-8", newline="\n")
