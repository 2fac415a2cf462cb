"""The facts that every package repeats, read from pyproject.toml."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]

_PYTHON_CLASSIFIER = "Programming Language :: Python :: 3."
PYTHON_MINORS = sorted(
    int(classifier.removeprefix(_PYTHON_CLASSIFIER))
    for classifier in PROJECT["classifiers"]
    if classifier.startswith(_PYTHON_CLASSIFIER)
)
"""The versions of Python 3 for which the dependencies have wheels."""
