"""Text as unit vectors, by a local ONNX model. Import it only when the extra is installed."""

import functools
import itertools
import os
import re

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from gardener_mcp.errors import ConfigError

PASSAGE_CHARS = 800
_MOST_TOKENS = 256
_MARKERS = 2
_PIECES_A_WORD, _BYTES_A_PIECE = 1.5, 3.3
_UNRELATED = (
    "The train to the coast leaves at noon.",
    "Whisk the eggs before adding flour.",
    "Interest rates rose again last quarter.",
    "The compiler rejects unused variables.",
    "Her knee healed slowly after the operation.",
    "Owls hunt mice in the dark.",
)


class Embedder:
    def __init__(self, weights: str, tokenizer_file: str) -> None:
        # Set before the import, which would otherwise store a device id and start an uploader.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = max(1, min(4, (os.cpu_count() or 1) // 2))
        options.log_severity_level = 4
        try:
            tokenizer = Tokenizer.from_file(tokenizer_file)
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._inputs = [item.name for item in self._session.get_inputs()]
            self.dimensions = len(self.embed(_UNRELATED[0]))
        except Exception as error:  # The errors of onnxruntime have no common base.
            reason = str(error).partition("\n")[0][:200]
            raise ConfigError(
                f"{weights} does not run as an embedding model ({reason}); "
                "choose another with `gardener-mcp semantic enable --model`"
            ) from error

    def embed(self, text: str) -> NDArray[np.float32]:
        """One text at a time: in a batch, a quantised model's result depends on the others."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        vector = states.mean(axis=0) if states.ndim == 2 else states
        return np.asarray(vector / (np.linalg.norm(vector) or 1), dtype=np.float32)

    def reads(self, text: str) -> bool:
        """False for a language whose words the model knows only in splinters."""
        words = re.findall(r"[^\W\d_]+", text)
        pieces = len(self._tokenizer.encode(" ".join(words)).ids) - _MARKERS
        letters = len("".join(words).encode())
        return pieces <= _PIECES_A_WORD * len(words) or letters > _BYTES_A_PIECE * pieces

    def passages(self, title: str, text: str) -> bytes:
        """A vector for each passage of a text, at one signed byte for each dimension."""
        step = PASSAGE_CHARS * 7 // 8
        starts = range(0, max(1, len(text) - (PASSAGE_CHARS - step)), step)
        parts = (f"{text[start : start + PASSAGE_CHARS]}\n{title}".strip() for start in starts)
        vectors = np.stack([self.embed(part) for part in parts])
        scales = 127 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9)
        return bytes(np.rint(vectors * scales).astype(np.int8).tobytes())

    def baseline(self) -> float:
        pairs = itertools.combinations(map(self.embed, _UNRELATED), 2)
        return float(np.mean([first @ second for first, second in pairs]))


load = functools.lru_cache(maxsize=1)(Embedder)
