"""The language of the help: German if GARDENER_LANG says so, else English."""

import functools
import inspect
import os
from pathlib import Path
from typing import TypeVar

import click

_C = TypeVar("_C", bound=click.Command)


def is_german() -> bool:
    return os.environ.get("GARDENER_LANG", "").strip().lower() == "de"


@functools.cache
def catalogue() -> dict[str, str]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name("help_de.toml").read_text(encoding="utf-8"))


def translate(text: str) -> str:
    return catalogue().get(" ".join(text.split()), text) if is_german() else text


def paragraphs(help_text: str) -> list[str]:
    return inspect.cleandoc(help_text).split("\n\n")


def localised(command: _C) -> _C:
    """Translate a command's help in place, paragraph by paragraph; examples stay as they are."""
    if not is_german():
        return command
    for module in (click.core, click.decorators, click.formatting):
        vars(module)["_"] = translate  # Click's own headings go through this gettext hook.
    text = "\n\n".join(map(translate, paragraphs(command.help or "")))
    command.help = text.replace("Examples:", translate("Examples:"))
    for parameter in command.params:
        if isinstance(parameter, click.Option) and parameter.help:
            parameter.help = translate(parameter.help)
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            localised(subcommand)
    return command
