"""Text as unit vectors, by a local ONNX model. Import it only when the extra is installed."""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from gardener_mcp.errors import ConfigError
from gardener_mcp.search.semantic.model import reason_of
from gardener_mcp.search.semantic.network import Network

_PASSAGE_CHARS, _OVERLAP_CHARS = 800, 100
_LARGEST_BYTE = np.iinfo(np.int8).max
_NEARLY_ZERO = 1e-9
_UNRELATED = (
    "The train to the coast leaves at noon.",
    "Whisk the eggs before adding flour.",
    "Interest rates rose again last quarter.",
    "The compiler rejects unused variables.",
    "Her knee healed slowly after the operation.",
    "Owls hunt mice in the dark.",
)


class Embedder(Network):
    """A loaded embedding model."""

    def __init__(self, weights: str, tokenizer_file: str) -> None:
        try:
            super().__init__(weights, tokenizer_file)
            self.embed(_UNRELATED[0])  # A model may load, and still not run.
        except Exception as error:  # The errors of onnxruntime have no common base.
            raise ConfigError(
                f"{weights} does not run as an embedding model ({reason_of(error)}); "
                "choose another with `gardener-mcp semantic enable --model`"
            ) from error

    def embed(self, text: str) -> NDArray[np.float32]:
        """The vector of one text."""
        states = self.run(text)
        # Most models give a vector for each piece, and some one for the whole text.
        vector = states.mean(axis=0) if states.ndim == 2 else states
        return np.asarray(vector / (np.linalg.norm(vector) or 1), dtype=np.float32)

    def passages(self, title: str, text: str) -> bytes:
        """A vector for each passage of a text, at one signed byte for each dimension."""
        starts = range(0, max(1, len(text) - _OVERLAP_CHARS), _PASSAGE_CHARS - _OVERLAP_CHARS)
        passages = [text[start : start + _PASSAGE_CHARS] for start in starts]
        vectors = np.stack([self.embed(f"{passage}\n{title}".strip()) for passage in passages])
        largest = np.abs(vectors).max(axis=1, keepdims=True)
        scales = _LARGEST_BYTE / np.maximum(largest, _NEARLY_ZERO)
        return bytes(np.rint(vectors * scales).astype(np.int8).tobytes())

    def baseline(self) -> float:
        """The mean cosine that the model gives unrelated texts."""
        pairs = itertools.combinations(map(self.embed, _UNRELATED), 2)
        return float(np.mean([first @ second for first, second in pairs]))


load = functools.lru_cache(maxsize=1)(Embedder)
