"""Install outside the checkout, from a wheel and from a git URL, and use each copy over MCP."""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters

CHECKOUT = Path(__file__).resolve().parents[1]


def run(*command, **options):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)


async def use(command, home):
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    (home / "gardener").mkdir(parents=True)
    (home / "gardener" / "five.txt").write_bytes(b"12345")
    for arguments in (["allow", "file-info", "--yes"], ["--help"], ["doctor"]):
        run(command, *arguments, env=environment | {"GARDENER_LANG": "de"}, cwd=home)
    async with Client(StdioServerParameters(command=command, env=environment, cwd=home)) as client:
        assert len((await client.list_tools()).tools) == 11
        call = {"name": "file-info", "input": {"path": "~/gardener/five.txt"}, "confirm": True}
        reply = (await client.call_tool("run", call)).content[0].text
        assert '"size": 5' in reply, reply


def main():
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run(sys.executable, "-m", "build", "--quiet", "--outdir", scratch, CHECKOUT)
        sources = {"wheel": next(scratch.glob("*.whl")), "git": f"git+{CHECKOUT.as_uri()}"}
        for name, source in sources.items():
            programs = scratch / name / "bin"
            # A pip of its own, and bytecode for all that is never imported, would double the time.
            run(sys.executable, "-m", "venv", "--without-pip", scratch / name)
            pip = sys.executable, "-m", "pip", "--python", programs / "python"
            run(*pip, "install", "--quiet", "--no-compile", source, cwd=scratch)
            asyncio.run(use(str(programs / "gardener-mcp"), scratch / f"home-{name}"))
            print(f"The copy installed from {name} serves its tools and runs file-info.")


if __name__ == "__main__":
    main()
