"""A model that reads a question beside a text and says how well it answers. Needs the extra."""

import functools
from pathlib import Path

from gardener_mcp.base.atomic import write_atomically
from gardener_mcp.errors import ConfigError
from gardener_mcp.search.semantic import model
from gardener_mcp.search.semantic.network import Network
from gardener_mcp.store.db.failures import translated

_WEIGHTS, _TOKENIZER = "reranker.onnx", "reranker-tokenizer.json"


def install(name: str, folder: Path) -> None:
    """Fetch a cross-encoder, and put it into the folder once it is converted and has run."""
    config, tokenizer, published = model.locate_reranker(name)
    try:
        from gardener_mcp.search.semantic import conversion

        weights = conversion.to_onnx(config, published)
        Network(weights, tokenizer).run(("A question", "An answer"))
    except Exception as error:  # The libraries' errors have no common base.
        raise ConfigError(
            f"{name} does not run as a reranker ({model.reason_of(error)}); "
            f"choose another with --reranker, such as {model.DEFAULT_RERANKER}"
        ) from error
    with translated(folder):
        write_atomically(folder / _TOKENIZER, Path(tokenizer).read_bytes())
        write_atomically(folder / _WEIGHTS, weights)


def remove(folder: Path) -> None:
    with translated(folder):
        for file in (_WEIGHTS, _TOKENIZER):
            (folder / file).unlink(missing_ok=True)


def load(folder: Path) -> Network:
    """The reranker that is installed in this folder."""
    try:
        return _load(folder, (folder / _WEIGHTS).stat().st_mtime_ns)
    except Exception as error:
        raise ConfigError(f"the reranker cannot be read; run {model.ENABLE} again") from error


@functools.lru_cache(maxsize=1)
def _load(folder: Path, changed: int) -> Network:
    """`changed` makes a running server notice another reranker."""
    return Network(str(folder / _WEIGHTS), str(folder / _TOKENIZER))
