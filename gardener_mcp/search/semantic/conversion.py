"""Turns a BERT cross-encoder, as its makers publish it, into an ONNX model with 8-bit weights.

This spares the extra PyTorch, and only `semantic enable` imports it.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
from numpy.typing import NDArray
from safetensors.numpy import load_file

_LARGEST_WEIGHT = 63
"""Larger products overflow on processors that have AVX2 and no VNNI."""
_MODEL = """
<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
reranker (int64[1, n] input_ids, int64[1, n] attention_mask, int64[1, n] token_type_ids)
    => (float[1, 1] {output}) {{ {steps} }}
"""


def to_onnx(config_file: str, weights_file: str) -> bytes:
    """The model that gives one score for a pair of texts. ValueError for another architecture."""
    config = json.loads(Path(config_file).read_text(encoding="utf-8"))
    weights = load_file(weights_file)
    is_bert = (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
    if not is_bert or len(weights.get("classifier.weight", ())) != 1:
        raise ValueError("it is not a BERT cross-encoder with one score")

    graph = _Graph(weights, config["layer_norm_eps"])
    states = graph.embeddings()
    for layer in range(config["num_hidden_layers"]):
        states = graph.layer(f"bert.encoder.layer.{layer}", states, config["num_attention_heads"])
    first_piece = graph.step("Gather<axis=1>", states, graph.constant(np.array(0, np.int64)))
    pooled = graph.step("Tanh", graph.linear("bert.pooler.dense", first_piece))
    return graph.serialised(graph.linear("classifier", pooled))


class _Graph:
    """An ONNX graph in the making. Methods take and return the names of its values."""

    def __init__(self, weights: dict[str, NDArray[Any]], epsilon: float) -> None:
        self._weights, self._epsilon = weights, epsilon
        self._constants: list[onnx.TensorProto] = []
        self._steps: list[str] = []

    def constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(onnx.numpy_helper.from_array(array, name))
        return name

    def step(self, operator: str, *inputs: str) -> str:
        name = f"value{len(self._steps)}"
        self._steps.append(f"{name} = {operator}({', '.join(inputs)})")
        return name

    def embeddings(self) -> str:
        one = self.constant(np.array(1, np.int64))
        positions = self.step("CumSum<exclusive=1>", "attention_mask", one)
        pieces = self.step(
            "Add", self._look_up("word", "input_ids"), self._look_up("token_type", "token_type_ids")
        )
        return self._add_and_norm("bert.embeddings", pieces, self._look_up("position", positions))

    def layer(self, name: str, states: str, heads: int) -> str:
        roles = ("query", "key", "value")
        projections = [self.linear(f"{name}.attention.self.{role}", states) for role in roles]
        attended = self.step(f"com.microsoft.MultiHeadAttention<num_heads={heads}>", *projections)
        attended = self.linear(f"{name}.attention.output.dense", attended)
        states = self._add_and_norm(f"{name}.attention.output", attended, states)
        wide = self.step("com.microsoft.Gelu", self.linear(f"{name}.intermediate.dense", states))
        narrow = self.linear(f"{name}.output.dense", wide)
        return self._add_and_norm(f"{name}.output", narrow, states)

    def linear(self, name: str, states: str) -> str:
        """A dense layer, with a byte for each weight and a scale for each column."""
        matrix = self._floats(f"{name}.weight").T
        scales = np.abs(matrix).max(axis=0) / np.float32(_LARGEST_WEIGHT)
        rounded = np.rint(matrix / scales).astype(np.int8)
        zeros = np.zeros(len(scales), np.int8)
        constants = map(self.constant, (rounded, scales, zeros, self._floats(f"{name}.bias")))
        return self.step("com.microsoft.DynamicQuantizeMatMul", states, *constants)

    def serialised(self, output: str) -> bytes:
        model = onnx.parser.parse_model(_MODEL.format(output=output, steps="\n".join(self._steps)))
        model.graph.initializer.extend(self._constants)
        return bytes(model.SerializeToString())

    def _look_up(self, table: str, indexes: str) -> str:
        halves = self._weights[f"bert.embeddings.{table}_embeddings.weight"].astype(np.float16)
        rows = self.step("Gather", self.constant(halves), indexes)
        return self.step(f"Cast<to={onnx.TensorProto.FLOAT}>", rows)

    def _add_and_norm(self, name: str, first: str, second: str) -> str:
        scale, bias = (self._floats(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        operator = f"com.microsoft.SkipLayerNormalization<epsilon={self._epsilon:e}>"
        return self.step(operator, first, second, self.constant(scale), self.constant(bias))

    def _floats(self, name: str) -> NDArray[np.float32]:
        return self._weights[name].astype(np.float32)
