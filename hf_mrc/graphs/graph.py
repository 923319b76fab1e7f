"""Builds an ONNX graph as ordinary Python calls: `graph.Tanh(graph.Add(a, b))`."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count

import numpy as np
import onnx
from onnx import helper, numpy_helper

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read as it starts, and else it reports to its makers.
import onnxruntime  # noqa: E402

OPSET, IR_VERSION = 18, 8
FLOAT, INT32, INT64, BOOL, UINT8 = (
    getattr(onnx.TensorProto, name) for name in ("FLOAT", "INT32", "INT64", "BOOL", "UINT8")
)
END = 2**62  # Of a slice.

# A string names a node's result. All else becomes a constant, and None is an input that is left out.
Operand = str | np.ndarray | float | Sequence[int] | None
Signature = Mapping[str, tuple[int, Sequence[str | int]]]  # By name, a type and a shape.


class Weights:
    """A checkpoint's arrays by their names in torch. `weights / "pointer"` is those of one module."""

    def __init__(self, arrays: Mapping[str, np.ndarray], prefix: str = "") -> None:
        self._arrays, self._prefix = arrays, prefix

    def __truediv__(self, module: str) -> "Weights":
        return Weights(self._arrays, f"{self._prefix}{module}.")

    def __getitem__(self, name: str) -> np.ndarray:
        array = self.stored(name)
        return array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array

    def stored(self, name: str) -> np.ndarray:
        return self._arrays[self._prefix + name]


def open_session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._names = map("v{}".format, count())

    def __getattr__(self, operator: str) -> Callable[..., str]:
        """Any standard operator with one result."""
        return partial(self._one, operator)

    def _one(self, operator: str, *inputs: Operand, **attributes: object) -> str:
        return self.several(operator, 1, *inputs, **attributes)[0]

    def several(self, operator: str, results: int, *inputs: Operand, **attributes: object) -> list[str]:
        outputs = [next(self._names) for _ in range(results)]
        node = helper.make_node(operator, list(map(self.constant, inputs)), outputs)
        node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
        self._nodes.append(node)
        return outputs

    def constant(self, value: Operand) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return name

    def scan(self, step: Callable[..., Sequence[str]], states: Sequence[str], rows: Mapping[str, int]) -> list[str]:
        """Calls `step(*states, *one row of each)` along the first axis, in a loop of the graph.

        `rows` gives each one's type. `step` returns the next states and then its outputs, all floats. The result is
        the outputs, stacked.
        """
        outer, self._nodes = self._nodes, []
        inputs = {next(self._names): kind for kind in [FLOAT] * len(states) + list(rows.values())}
        outputs = [self.Identity(output) for output in step(*inputs)]
        described = partial(helper.make_tensor_value_info, shape=None)
        body = helper.make_graph(
            self._nodes,
            next(self._names),
            [described(name, kind) for name, kind in inputs.items()],
            [described(name, FLOAT) for name in outputs],
        )
        self._nodes = outer
        return self.several("Scan", len(outputs), *states, *rows, body=body, num_scan_inputs=len(rows))[len(states) :]

    def model(self, inputs: Signature, outputs: Signature, results: Sequence[str]) -> onnx.ModelProto:
        """`results` get the names of `outputs`."""
        renamed = [helper.make_node("Identity", [old], [new]) for old, new in zip(results, outputs, strict=True)]
        given, made = (
            [helper.make_tensor_value_info(name, *about) for name, about in side.items()] for side in (inputs, outputs)
        )
        graph = helper.make_graph([*self._nodes, *renamed], "reader", given, made, self._constants)
        versions = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=versions, ir_version=IR_VERSION, producer_name="hf-mrc")
