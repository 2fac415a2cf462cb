"""The script that a tool runs in.

The job arrives as a line on stdin. The pipe stays open, and its end means that the parent died.
"""

import inspect
import json
import os
import shutil
import sys
import traceback
import types
from pathlib import Path
from typing import Any

# `python -I` hides a package that was installed with `pip install --user`.
sys.path.append(str(Path(__file__).parents[2]))

from gardener_mcp.base.paths import is_unnamed_share
from gardener_mcp.base.processes import kill_group, lead_group, take_stdin, wait_for_end
from gardener_mcp.policy.never_index import forbidden_part, is_within


def _die_with_parent(lifeline: int, folder: str, group: int) -> None:
    wait_for_end(lifeline)
    shutil.rmtree(folder, ignore_errors=True)
    kill_group(group)


def _toolkit(job: dict[str, Any]) -> types.ModuleType:
    """The `gardener_tool` module, through which a tool keeps to the caller's read permissions."""

    def readable_path(path: object) -> Path:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise ValueError('the input needs a path, such as {"path": "~/gardener/notes.md"}')
        full = os.path.abspath(os.path.join(job["base"] or job["garden"], os.path.expanduser(path)))
        if job["roots"] is not None:
            may_look = not is_unnamed_share(full, job["roots"])
            if may_look and (part := forbidden_part(full, job["own_paths"])):
                raise PermissionError(f"{full} is never read: {part} is on the never-index list")
            if not is_within(full, job["roots"]):
                raise PermissionError(
                    f"{full} is outside read_roots ({', '.join(job['roots'])}); "
                    "the owner can add its folder in config.toml"
                )
        return Path(full)

    def read_text(path: object) -> str:
        from gardener_mcp.base.decoding import decode_text

        return decode_text(readable_path(path).read_bytes())

    module = types.ModuleType("gardener_tool")
    vars(module).update(readable_path=readable_path, read_text=read_text)
    return module


def _execute(script: Path, arguments: dict[str, Any]) -> str:
    """Call the script's `execute`, and return its result or its error as JSON."""
    try:
        module = sys.modules["tool"] = types.ModuleType("tool")
        module.__file__ = str(script)
        exec(compile(script.read_bytes(), script, "exec"), vars(module))
        result = module.execute(arguments)
        if inspect.iscoroutine(result):
            import asyncio

            result = asyncio.run(result)
        return json.dumps({"result": result}, ensure_ascii=False, allow_nan=False, default=str)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(script)]
        where = f" (line {lines[-1]} of its code)" if lines else ""
        return json.dumps({"error": f"{type(error).__name__}: {error}{where}"})


def main(folder: str) -> None:
    lead_group()
    job = json.loads(sys.stdin.buffer.readline())
    watch = (take_stdin(), folder, os.getpid())
    # A thread cannot act while the tool holds the GIL, so a process watches, or Windows itself.
    if sys.platform != "win32" and os.fork() == 0:
        _die_with_parent(*watch)
        os._exit(0)
    sys.modules["gardener_tool"] = _toolkit(job)
    script = Path(folder, "tool.py")
    script.write_bytes(job["code"].encode())
    answer = _execute(script, job["input"])
    Path(folder, "answer.json").write_text(answer, encoding="utf-8", errors="replace")
    os._exit(0)  # Threads that the tool left behind must not keep it running.


if __name__ == "__main__":
    main(sys.argv[1])
