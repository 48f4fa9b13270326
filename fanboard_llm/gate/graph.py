"""Building a small graph for ONNX Runtime, with its linear maps in 8 bits."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

Array = NDArray[np.float32]
Compiled = Callable[..., list[Array]]
"""It takes the graph's inputs by name."""

RUNTIME = "com.microsoft"

_LARGEST_WEIGHT = 63
"""Not 127: without VNNI, an x86 processor adds pairs of products in 16 bits, and would overflow."""
_TINY = np.array(1e-20, np.float32)


class Graph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """An input is the name of the graph's input or of another node's output, or a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self._nodes.append(helper.make_node(operator, names, [f"value{len(self._nodes)}"], **attributes))
        return str(self._nodes[-1].output[0])

    def linear(self, x: str, weight: Array) -> str:
        """The base model has a few huge weights and activations, which would round the others to nothing.

        So each token has a scale of its own, and so has each row and each column of the weights.
        """
        columns = np.abs(weight).max(0)
        even = weight / columns
        steps = np.abs(even).max(1) / _LARGEST_WEIGHT
        even /= steps[:, None]
        rounded = np.rint(even, out=even).astype(np.int8).T
        x = self.node("Mul", x, columns)
        scale = self.node("Add", self.node("ReduceMax", self.node("Abs", x), axes=[-1]), _TINY)
        product = self.node(
            "DynamicQuantizeMatMul", self.node("Div", x, scale), rounded, steps, domain=RUNTIME
        )
        return self.node("Mul", product, scale)

    def compiled(self, outputs: list[str], **inputs: type[np.generic]) -> Compiled:
        """It runs on the thread that calls it."""
        given = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), None)
            for name, kind in inputs.items()
        ]
        made = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "gate", given, made, self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every length of note.
        options.enable_cpu_mem_arena = False  # Each of many graphs would keep its own.
        model = helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return lambda **values: session.run(None, values)

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)
