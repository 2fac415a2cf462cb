"""The program `gardener-mcp`, and `python -m gardener_mcp`."""

from gardener_mcp.base import garbage


def main() -> None:
    garbage.collect_seldom()  # Before the imports, which gain most from it.
    from gardener_mcp.cli.main import main as run_command

    run_command()


if __name__ == "__main__":
    main()
