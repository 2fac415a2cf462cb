"""The way in: the text of any file, or the reason why it has none."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

from gardener_mcp.extract.formats import Format, detect_format
from gardener_mcp.extract.readers import read_text
from gardener_mcp.extract.result import OUT_OF_MEMORY, Extracted, Limits, UnreadableError

_DEFAULT_LIMITS = Limits()


def extract_text(
    path: Path, filename: str | None = None, limits: Limits = _DEFAULT_LIMITS
) -> Extracted:
    """Read the file at `path`, which users know as `filename`.

    Only `OSError` is raised; whatever is wrong with the content becomes the result's `problem`.
    Anything that needs a parser is read in a child process, so that a hostile or broken
    document can cost no more than `limits`.
    """
    filename = filename or path.name
    try:
        with path.open("rb") as stream:
            if detect_format(stream, filename) is Format.PLAIN:
                return read_text(stream, filename, limits)
        return _read_in_child(path, filename, limits)
    except UnreadableError as error:
        return error.as_result()


def _read_in_child(path: Path, filename: str, limits: Limits) -> Extracted:
    request = json.dumps([str(path), filename, asdict(limits)])
    # The child leaves when this pipe closes, which it also does if we are killed.
    child_end, our_end = os.pipe()
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", "gardener_mcp.extract.child", request],
            stdin=child_end,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=limits.seconds,
            check=True,
        )
        return Extracted(*json.loads(child.stdout))
    except subprocess.TimeoutExpired:
        raise UnreadableError(f"reading it took more than {limits.seconds:g} seconds") from None
    except (subprocess.CalledProcessError, ValueError):
        # The layout's library ends the process when memory runs out.
        if limits.layout_bytes:
            return _read_in_child(path, filename, replace(limits, layout_bytes=0))
        raise UnreadableError(OUT_OF_MEMORY) from None
    finally:
        os.close(child_end)
        os.close(our_end)
