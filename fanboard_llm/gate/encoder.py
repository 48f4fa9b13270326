"""The base model's layers, with the trained changes merged in, as an 8-bit graph for ONNX Runtime.

It is built at start, so that the repository need hold only the changes. training/network.py is the same in
torch.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from fanboard_llm.gate import base

Array = NDArray[np.float32]
Pretrained = Callable[[str], Array]

_RUNTIME = "com.microsoft"
_HEAD_WIDTH = base.WIDTH // base.HEADS
_SCALE = 1 / math.sqrt(3 * _HEAD_WIDTH)
_LARGEST_WEIGHT = 63
"""Not 127: without VNNI, an x86 processor adds pairs of products in 16 bits, and would overflow."""


class Encoder:
    """One note at a time, since notes that were rounded to 8 bits together would sway each other."""

    def __init__(self, pretrained: Pretrained, trained: Mapping[str, Array]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every length of note.
        graph = _Graph(pretrained, trained).serialised()
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, embedded: Array) -> Array:
        buckets = base.buckets(len(embedded))
        reach = buckets.max()
        index = np.broadcast_to(buckets + reach, (1, base.HEADS, *buckets.shape))
        near = {"nearest": np.array([base.REACH - reach]), "farthest": np.array([base.REACH + reach + 1])}
        inputs = {"embedded": embedded[None], "by_query": index.copy(), "by_key": index.mT.copy(), **near}
        return np.asarray(self._session.run(None, inputs)[0][0])


def normalised(x: Array, pretrained: Pretrained, name: str) -> Array:
    standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + base.EPSILON)
    return np.asarray(
        standard * pretrained(f"{name}.LayerNorm.weight") + pretrained(f"{name}.LayerNorm.bias")
    )


class _Graph:
    def __init__(self, pretrained: Pretrained, trained: Mapping[str, Array]) -> None:
        self._pretrained, self._trained = pretrained, trained
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._distances = normalised(
            pretrained("deberta.encoder.rel_embeddings.weight"), pretrained, "deberta.encoder"
        )

    def serialised(self) -> bytes:
        x = "embedded"
        for number in range(base.LAYERS):
            x = self._layer(x, f"deberta.encoder.layer.{number}", f"layers.{number}")
        tokens, pairs = (1, "tokens", base.WIDTH), (1, base.HEADS, "tokens", "tokens")
        inputs = [
            helper.make_tensor_value_info("embedded", TensorProto.FLOAT, tokens),
            *(
                helper.make_tensor_value_info(name, TensorProto.INT64, pairs)
                for name in ("by_query", "by_key")
            ),
            *(
                helper.make_tensor_value_info(name, TensorProto.INT64, [1])
                for name in ("nearest", "farthest")
            ),
        ]
        output = helper.make_tensor_value_info(x, TensorProto.FLOAT, tokens)
        graph = helper.make_graph(self._nodes, "gate", inputs, [output], self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString())

    def _layer(self, x: str, name: str, ours: str) -> str:
        attended = self._attention(
            x, [f"{name}.attention.self.{p}_proj" for p in ("query", "key", "value")], ours
        )
        mixed = self._linear(attended, f"{ours}.mix", f"{name}.attention.output.dense")
        x = self._added(x, mixed, f"{name}.attention.output")
        wide = self._node(
            "Gelu", self._linear(x, f"{ours}.widen", f"{name}.intermediate.dense"), domain=_RUNTIME
        )
        return self._added(x, self._linear(wide, f"{ours}.narrow", f"{name}.output.dense"), f"{name}.output")

    def _attention(self, x: str, projections: list[str], ours: str) -> str:
        """DeBERTa's: two tokens are scored by their contents, and by each content with their distance."""
        node = self._node
        split = node(
            "Reshape",
            self._linear(x, f"{ours}.attend", *projections),
            np.array([-1, 3, base.HEADS, _HEAD_WIDTH]),
        )
        parts = node("Transpose", split, perm=[1, 2, 0, 3])
        query, key, value = (node("Gather", parts, np.array([part])) for part in range(3))
        scores = node("FusedMatMul", query, key, domain=_RUNTIME, transB=1, alpha=_SCALE)
        scores = node("Add", scores, self._by_distance(query, projections[1], "by_query"))
        by_key = node("Transpose", self._by_distance(key, projections[0], "by_key"), perm=[0, 1, 3, 2])
        attended = node("MatMul", node("Softmax", node("Add", scores, by_key)), value)
        return node("Reshape", node("Transpose", attended, perm=[0, 2, 1, 3]), np.array([1, -1, base.WIDTH]))

    def _by_distance(self, content: str, projection: str, index: str) -> str:
        table = self._distances @ self._pretrained(f"{projection}.weight").T + self._pretrained(
            f"{projection}.bias"
        )
        by_head = (table * _SCALE).reshape(2 * base.REACH, base.HEADS, -1).transpose(1, 2, 0)
        near = self._node("Slice", by_head, "nearest", "farthest", np.array([2]))
        return self._node("GatherElements", self._node("MatMul", content, near), index, axis=3)

    def _linear(self, x: str, ours: str, *names: str) -> str:
        weight, bias = (
            np.concatenate([self._pretrained(f"{n}.{part}") for n in names]) for part in ("weight", "bias")
        )
        weight += self._trained[f"{ours}.up"] @ self._trained[f"{ours}.down"]
        steps = np.abs(weight).max(1) / _LARGEST_WEIGHT
        rounded = np.rint(weight.T / steps).astype(np.int8)
        return self._node("DynamicQuantizeMatMul", x, rounded, steps, "", bias, domain=_RUNTIME)

    def _added(self, x: str, change: str, name: str) -> str:
        scale, shift = (self._pretrained(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return self._node(
            "LayerNormalization", self._node("Add", x, change), scale, shift, epsilon=base.EPSILON
        )

    def _node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """An input is the name of another node's output, or a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self._nodes.append(helper.make_node(operator, names, [f"value{len(self._nodes)}"], **attributes))
        return str(self._nodes[-1].output[0])

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)
