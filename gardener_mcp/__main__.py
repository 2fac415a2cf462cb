"""The program `gardener-mcp`, and `python -m gardener_mcp`."""

import sys

from gardener_mcp.base import garbage

# The lines that clients run, each with the event that it stands for. They go round click.
_HOOK_LINES = {("hook",): None, ("brief", "--hook"): "SessionStart"}


def main() -> None:
    garbage.collect_seldom()  # Before the imports, which gain most from it.
    if (arguments := tuple(sys.argv[1:])) in _HOOK_LINES:
        from gardener_mcp.hook.running import run_hook

        run_hook(_HOOK_LINES[arguments])
    else:
        from gardener_mcp.cli.main import main as run_command

        run_command()


if __name__ == "__main__":
    main()
