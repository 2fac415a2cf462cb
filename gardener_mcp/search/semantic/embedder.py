"""Text as unit vectors, by a local ONNX model. Import it only when the extra is installed."""

import functools
import itertools
import os
import re

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from gardener_mcp.errors import ConfigError
from gardener_mcp.search.semantic.model import reason_of

_PASSAGE_CHARS, _OVERLAP_CHARS = 800, 100
# A model's tokenizer cuts a text into pieces, and puts a marker at each end.
_MOST_PIECES = 256
_MARKERS = 2
_PIECES_A_WORD, _BYTES_A_PIECE = 1.5, 3.3
"""In a language that the model does not know, a word has more pieces, and they are shorter."""
_MOST_THREADS = 4
_LOG_FATAL_ONLY = 4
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


class Embedder:
    """A loaded model."""

    def __init__(self, weights: str, tokenizer_file: str) -> None:
        # Set before the import, which would otherwise store a device id and start an uploader.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        half_of_the_cores = (os.cpu_count() or 1) // 2
        options.intra_op_num_threads = max(1, min(_MOST_THREADS, half_of_the_cores))
        options.log_severity_level = _LOG_FATAL_ONLY
        try:
            tokenizer = Tokenizer.from_file(tokenizer_file)
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_PIECES)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._inputs = [item.name for item in self._session.get_inputs()]
            self.embed(_UNRELATED[0])  # A model may load, and still not run.
        except Exception as error:  # The errors of onnxruntime have no common base.
            raise ConfigError(
                f"{weights} does not run as an embedding model ({reason_of(error)}); "
                "choose another with `gardener-mcp semantic enable --model`"
            ) from error

    def embed(self, text: str) -> NDArray[np.float32]:
        """The vector of one text. In a batch, a quantised model lets texts sway each other."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        batch, *_ = self._session.run(None, {name: feed[name] for name in self._inputs})
        states = batch[0]
        # Most models give a vector for each piece, and some one for the whole text.
        vector = states.mean(axis=0) if states.ndim == 2 else states
        return np.asarray(vector / (np.linalg.norm(vector) or 1), dtype=np.float32)

    def knows_language_of(self, text: str) -> bool:
        """Whether the model knows a text's words, and not only splinters of them."""
        words = re.findall(r"[^\W\d_]+", text)
        pieces = len(self._tokenizer.encode(" ".join(words)).ids) - _MARKERS
        size = len("".join(words).encode())
        return pieces <= _PIECES_A_WORD * len(words) or size > _BYTES_A_PIECE * pieces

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
