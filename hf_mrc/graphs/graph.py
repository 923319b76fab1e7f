"""Builds an ONNX graph as ordinary Python calls: `graph.Tanh(graph.Add(a, b))`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from hf_mrc.graphs.session import Arrays, Session
from hf_mrc.modeling.shapes import Weights

OPSET, IR_VERSION = 18, 8
FLOAT, DOUBLE, INT32, INT64, BOOL, UINT8 = (
    getattr(onnx.TensorProto, name) for name in ("FLOAT", "DOUBLE", "INT32", "INT64", "BOOL", "UINT8")
)
END = 2**62  # Of a slice.

# A string names a node's result. All else becomes a constant, and None is an input that is left out.
Operand = str | np.ndarray | float | Sequence[int] | None
Signature = Mapping[str, tuple[int, Sequence[str | int]]]  # By name, a type and a shape.


class Model(NamedTuple):
    """`proto` takes the tables of words and pieces as inputs, so that they need not be copied into it."""

    proto: onnx.ModelProto
    tables: Arrays

    def session(self) -> Session:
        return Session(self.proto.SerializeToString(), self.tables)


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._tables: Arrays = {}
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

    def rows_of(self, weights: Weights, name: str, indices: str) -> str:
        """Rows of a large table, as floats."""
        self._tables[weights.prefix + name] = weights.arrays[weights.prefix + name]
        return self.Cast(self.Gather(weights.prefix + name, indices), to=FLOAT)

    def scan(self, step: Callable[..., Sequence[str]], states: Sequence[str], rows: Mapping[str, int]) -> list[str]:
        """Calls `step(*states, *one row of each)` along the first axis, in a loop of the graph.

        `rows` gives each one's type. `step` returns the next states and then its outputs, all floats. The result is
        the outputs, stacked.
        """
        outer, self._nodes, self._constants = (self._nodes, self._constants), [], []
        inputs = {next(self._names): kind for kind in [FLOAT] * len(states) + list(rows.values())}
        outputs = [self.Identity(output) for output in step(*inputs)]
        described = partial(helper.make_tensor_value_info, shape=None)
        body = helper.make_graph(
            self._nodes,
            next(self._names),
            [described(name, kind) for name, kind in inputs.items()],
            [described(name, FLOAT) for name in outputs],
            self._constants,  # ONNX Runtime packs and fuses only those of the same graph.
        )
        self._nodes, self._constants = outer
        return self.several("Scan", len(outputs), *states, *rows, body=body, num_scan_inputs=len(rows))[len(states) :]

    def model(self, inputs: Signature, outputs: Signature, results: Sequence[str]) -> Model:
        """`results` get the names of `outputs`."""
        renamed = [helper.make_node("Identity", [old], [new]) for old, new in zip(results, outputs, strict=True)]
        tables = {name: (helper.np_dtype_to_tensor_dtype(one.dtype), one.shape) for name, one in self._tables.items()}
        given, made = (
            [helper.make_tensor_value_info(name, *about) for name, about in side.items()]
            for side in ({**inputs, **tables}, outputs)
        )
        graph = helper.make_graph([*self._nodes, *renamed], "reader", given, made, self._constants)
        versions = [helper.make_opsetid("", OPSET)]
        proto = helper.make_model(graph, opset_imports=versions, ir_version=IR_VERSION, producer_name="hf-mrc")
        return Model(proto, self._tables)
