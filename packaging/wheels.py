"""Check that Windows and macOS can install all dependencies from wheels, with no compiler.

It asks the package index through uv, and installs nothing. Exits 1 if the base install lacks a
wheel. The optional extra is only reported.
"""

import os
import shutil
import subprocess
import sys

from project import PYTHON_MINORS, ROOT

# Each with the oldest Python 3 to try. PyYAML has no wheel for 3.11 on Windows on Arm.
PLATFORMS = {
    "x86_64-pc-windows-msvc": PYTHON_MINORS[0],
    "aarch64-pc-windows-msvc": max(PYTHON_MINORS[0], 12),
    "x86_64-apple-darwin": PYTHON_MINORS[0],
    "aarch64-apple-darwin": PYTHON_MINORS[0],
}
_MACOS = "14.0"


def resolve(platform: str, minor: int, *options: str) -> subprocess.CompletedProcess[str]:
    command = ["uv", "pip", "compile", "--quiet", "--no-header", "--no-annotate"]
    command += ["--python-platform", platform, "--python-version", f"3.{minor}"]
    return subprocess.run(
        [*command, *options, ROOT / "pyproject.toml"],
        env={"MACOSX_DEPLOYMENT_TARGET": _MACOS, **os.environ},
        capture_output=True,
        encoding="utf-8",
    )


def problem_with(platform: str, minor: int, *options: str) -> str | None:
    """Why an install would need a compiler, or fail; None if it would not."""
    from_wheels = resolve(platform, minor, "--only-binary", ":all:", *options)
    if from_wheels.returncode != 0:
        return " ".join(from_wheels.stderr.split())[:240]
    # Left to itself, an installer takes the newest release even if only an older one has a wheel.
    freely = resolve(platform, minor, *options)
    unbuilt = set(freely.stdout.split()) - set(from_wheels.stdout.split())
    return f"no wheel for {', '.join(sorted(unbuilt))}" if unbuilt else None


def main() -> None:
    if shutil.which("uv") is None:
        sys.exit("uv is not on PATH. Install it with `pipx install uv`.")
    has_failed = False
    for platform, oldest in PLATFORMS.items():
        for minor in (oldest, PYTHON_MINORS[-1]):
            base = problem_with(platform, minor)
            semantic = problem_with(platform, minor, "--extra", "semantic")
            print(f"{platform:24} 3.{minor}  base: {base or 'ok'}  semantic: {semantic or 'ok'}")
            has_failed |= base is not None
    sys.exit(1 if has_failed else 0)


if __name__ == "__main__":
    main()
