"""Which models the owner chose, and where their files are."""

import json
import os
import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from gardener_mcp.base.paths import absolute
from gardener_mcp.errors import ConfigError, InvalidInputError, SourceError
from gardener_mcp.policy.checks import shown

DEFAULT = "Xenova/all-MiniLM-L6-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
NO_RERANKER = "none"
SETTINGS = "model.json"
ENABLE = "`gardener-mcp semantic enable`"

_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_RERANKER_FILES = ("config.json", _TOKENIZER, "model.safetensors")
_REASON_CHARS = 200


class Model(NamedTuple):
    """An embedding model, with the paths of its two files."""

    name: str
    weights: str
    tokenizer: str
    baseline: float = 0.0
    """The similarity that it gives unrelated texts."""
    edition: str = ""
    """Changes whenever the vectors are made anew."""
    reranker: str | None = None
    """The reranker's name; empty if the owner wants none, and None if that is still open."""

    @property
    def names(self) -> str:
        return f"{self.name} and the reranker {self.reranker}" if self.reranker else self.name

    @property
    def is_present(self) -> bool:
        return os.path.isfile(self.weights) and os.path.isfile(self.tokenizer)


def folder_of(data_dir: Path) -> Path:
    """The folder that holds the choice of model and the vectors."""
    return data_dir / "semantic"


def missing_extra() -> str | None:
    """What to tell the user if the `semantic` extra is not installed."""
    if all(find_spec(name) for name in ("numpy", "onnxruntime", "tokenizers")):
        return None
    return 'the extra is not installed; run `pipx install --force ".[semantic]"` in your clone'


def chosen(data_dir: Path) -> Model | None:
    """The model in use, None while search by meaning is off; ConfigError if it cannot run."""
    path = folder_of(data_dir) / SETTINGS
    try:
        model = Model(**json.loads(path.read_text(encoding="utf-8")))
        is_present = model.is_present
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, TypeError):
        raise ConfigError(f"{path} cannot be read; run {ENABLE} again") from None
    if problem := missing_extra():
        raise ConfigError(problem)
    if not is_present:
        raise ConfigError(f"the files of {model.name} are gone; run {ENABLE} again")
    return model


def locate(name: str) -> Model:
    """The model in this folder, or else the one with this name on the Hugging Face hub."""
    folder = absolute(name)
    if folder.is_dir():
        weights = next((folder / file for file in _WEIGHTS if (folder / file).is_file()), None)
        if weights is None or not (folder / _TOKENIZER).is_file():
            raise InvalidInputError(
                f"{folder} holds no model. It needs {_TOKENIZER} and one of {', '.join(_WEIGHTS)}."
            )
        return Model(str(folder), str(weights), str(folder / _TOKENIZER))
    _check_hub_name(name, DEFAULT)
    tokenizer = _download(name, [_TOKENIZER])
    return Model(name, _download(name, _WEIGHTS), tokenizer)


def locate_reranker(name: str) -> list[str]:
    """The configuration, tokenizer and weights of the cross-encoder in a folder or on the hub."""
    folder = absolute(name)
    if not folder.is_dir():
        _check_hub_name(name, DEFAULT_RERANKER)
        return [_download(name, [file], "--reranker") for file in _RERANKER_FILES]
    if not all((folder / file).is_file() for file in _RERANKER_FILES):
        raise InvalidInputError(
            f"{folder} holds no reranker. It needs {', '.join(_RERANKER_FILES)}."
        )
    return [str(folder / file) for file in _RERANKER_FILES]


def reason_of(error: Exception | None) -> str:
    """The first line of a library's error, to quote in one of ours."""
    return str(error).strip().partition("\n")[0][:_REASON_CHARS]


def _check_hub_name(name: str, example: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise InvalidInputError(
            f"{shown(name)} is neither a folder nor the name of a model, such as {example}."
        )


def _download(name: str, choices: Sequence[str], option: str = "--model") -> str:
    """Download the first of these files that the model has, and return its path."""
    from huggingface_hub import hf_hub_download

    failure = None
    for file in choices:
        try:
            return str(hf_hub_download(name, file))
        except Exception as error:  # The hub's client raises its HTTP library's errors too.
            failure = failure or error
    raise SourceError(
        f"{name} could not be downloaded ({reason_of(failure)}). Check the name and the network, "
        f"or name a folder that holds the model with {option}."
    ) from failure
