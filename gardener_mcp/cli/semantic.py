"""The command semantic."""

import click

from gardener_mcp.cli.shell import Shell, progress_bars, say
from gardener_mcp.search import semantic
from gardener_mcp.search.semantic.model import DEFAULT_RERANKER


@click.group("semantic")
def semantic_group() -> None:
    """Turn search by meaning on or off.

    \b
    Examples:
      gardener-mcp semantic enable
      gardener-mcp semantic disable
    """


@semantic_group.command()
@click.option("--model", metavar="NAME|DIR", help="An ONNX model on the hub, or in a folder.")
@click.option(
    "--reranker", metavar="NAME|DIR|none", help="A cross-encoder on the hub, or in a folder."
)
@click.pass_obj
def enable(shell: Shell, model: str | None, reranker: str | None) -> None:
    """Fetch two small local models and embed what is stored.

    New entries then follow by themselves. If it is interrupted, run it again to go on.

    \b
    Examples:
      gardener-mcp semantic enable
      gardener-mcp semantic enable --model ~/models/all-MiniLM-L6-v2
    """
    with progress_bars() as progress:
        chosen, count = semantic.enable(
            shell.context, model, lambda done, total: progress("Embedding", done, total), reranker
        )
    say(f"Search by meaning is on, with {chosen.names}. Entries embedded now: {count:,}.")
    if chosen.reranker is None:
        say(f"No reranker was fetched. Add one with --reranker {DEFAULT_RERANKER}.")


@semantic_group.command()
@click.pass_obj
def disable(shell: Shell) -> None:
    """Go back to keywords alone and delete the vectors.

    \b
    Examples:
      gardener-mcp semantic disable
    """
    semantic.disable(shell.context)
    say("Search by meaning is off.")
