"""An ONNX model with its tokenizer. Import it only when the extra is installed."""

import os
import re

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

# A model's tokenizer cuts a text into pieces, and puts a marker at each end.
_MOST_PIECES = 256
_MARKERS = 2
_PIECES_A_WORD, _BYTES_A_PIECE = 1.5, 3.3
"""In a language that the model does not know, a word has more pieces, and they are shorter."""
_MOST_THREADS = 4
_LOG_FATAL_ONLY = 4


class Network:
    """A loaded model. The errors of onnxruntime that it raises have no common base."""

    def __init__(self, weights: str | bytes, tokenizer_file: str) -> None:
        # Set before the import, which would otherwise store a device id and start an uploader.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        half_of_the_cores = (os.cpu_count() or 1) // 2
        options.intra_op_num_threads = max(1, min(_MOST_THREADS, half_of_the_cores))
        options.log_severity_level = _LOG_FATAL_ONLY
        tokenizer = Tokenizer.from_file(tokenizer_file)
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_PIECES)
        self._tokenizer = tokenizer.compile()
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [item.name for item in self._session.get_inputs()]

    def run(self, text: str | tuple[str, str]) -> NDArray[np.float32]:
        """The output for one text or pair. In a batch, a quantised model lets texts sway others."""
        encoding = self._tokenizer.encode(text)
        ids = np.array([encoding.ids], dtype=np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.array([encoding.type_ids], dtype=np.int64),
        }
        batch, *_ = self._session.run(None, {name: feed[name] for name in self._inputs})
        return np.asarray(batch[0], dtype=np.float32)

    def knows_language_of(self, text: str) -> bool:
        """Whether the model knows a text's words, and not only splinters of them."""
        words = re.findall(r"[^\W\d_]+", text)
        pieces = len(self._tokenizer.encode(" ".join(words)).ids) - _MARKERS
        size = len("".join(words).encode())
        return pieces <= _PIECES_A_WORD * len(words) or size > _BYTES_A_PIECE * pieces
