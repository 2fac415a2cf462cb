"""The command status."""

import click

from gardener_mcp.base.paths import shorten
from gardener_mcp.cli.shell import Shell, json_option, report
from gardener_mcp.describe import count, source_lines
from gardener_mcp.projects import label


@click.command()
@json_option
@click.pass_obj
def status(shell: Shell, as_json: bool) -> None:
    """Show where the store is, what it holds and how its sources, files and devices stand.

    \b
    Examples:
      gardener-mcp status
    """
    shell.sends_changes = False  # It only looks, though it records what it sees in the folder.
    state = shell.garden.status()
    counts = ", ".join(f"{number:,} {kind}" for kind, number in state.entries.items() if number)
    if state.conversations:
        counts += f"; {count(state.conversations, 'conversation')}"
    facts = {
        "Version": state.version,
        "Data": f"{shorten(state.data_dir)} ({state.disk_bytes / 1e6:,.1f} MB)",
        "Config": shorten(state.config),
        "Garden": shorten(state.home),
        "Project": label(state.project),
        "Entries": f"{counts or 'none'}; {state.trash:,} in the trash",
        "Approved": ", ".join(state.allowed_tools) or "no tools",
        "Semantic": state.semantic,
        "Sources": len(state.sources) or "none; `gardener-mcp setup` adds your agents",
    }
    lines = [f"{title:9} {value}" for title, value in facts.items()]
    lines += [f"  {line}" for source in state.sources for line in source_lines(source)]
    if state.kept:
        lines.append(f"{'Kept':9} {count(len(state.kept), 'file')}")
    for kept in state.kept:
        lines.append(f"  {shorten(kept.path)} ({kept.name}): {kept.state}")
        lines += [f"    → {kept.advice}"] if kept.advice else []
    if found := state.devices:
        from gardener_mcp.devices.status import device_lines, next_steps

        lines.append(f"{'Devices':9} {len(found.devices)}, through {shorten(str(found.folder))}")
        lines += device_lines(found, shell.context.now())
        lines += [f"  {line}" for line in (*found.notices, *next_steps(found))]
    report(state, as_json, [*lines, *(f"Problem: {problem}" for problem in state.problems)])
