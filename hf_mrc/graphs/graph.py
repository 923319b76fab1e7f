"""Builds an ONNX graph as ordinary Python calls: `graph.Tanh(graph.Add(a, b))`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from hf_mrc.graphs.session import Arrays, Session
from hf_mrc.modeling.shapes import Weights


def _onnx_messages() -> Any:
    """The protobuf classes alone. `import onnx` loads ml_dtypes, which takes as long as all the rest of a command."""
    package: Any = find_spec("onnx")
    spec: Any = PathFinder.find_spec("onnx.onnx_ml_pb2", package.submodule_search_locations)
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


onnx = _onnx_messages()
OPSET, IR_VERSION = 18, 8
FLOAT, DOUBLE, INT32, INT64, BOOL, UINT8 = (
    getattr(onnx.TensorProto, name) for name in ("FLOAT", "DOUBLE", "INT32", "INT64", "BOOL", "UINT8")
)
END = 2**62  # Of a slice.
_LARGE = 2**12  # A constant with so many numbers is one of a model's `matrices`.

# A string names a node's result. All else becomes a constant, and None is an input that is left out.
Operand = str | np.ndarray | float | Sequence[int] | None
Signature = Mapping[str, tuple[int, Sequence[str | int]]]  # By name, a type and a shape.
Fields = dict[str, Any]  # Of a protobuf message. A message would be copied into each one around it.


class Model(NamedTuple):
    """The large arrays stay out of `proto`, since building, saving and parsing it would each copy them.

    It takes the `tables` as inputs. It only names the `matrices`, which whoever uses it must add as initializers.
    """

    proto: Any  # An `onnx.ModelProto`.
    tables: Arrays
    matrices: Arrays

    def session(self) -> Session:
        declared = [external_tensor(name, matrix, "memory") for name, matrix in self.matrices.items()]
        added = onnx.ModelProto(graph={"initializer": declared})  # Messages that are joined get merged.
        return Session(self.proto.SerializeToString() + added.SerializeToString(), self.tables, matrices=self.matrices)


def external_tensor(name: str, array: np.ndarray, file: str, offset: int = 0) -> Fields:
    """An initializer whose numbers lie outside the model."""
    place = {"location": file, "offset": offset, "length": array.nbytes}
    entries = [{"key": key, "value": str(value)} for key, value in place.items()]
    return _tensor(name, array) | {"data_location": "EXTERNAL", "external_data": entries}


class Graph:
    def __init__(self) -> None:
        self._nodes: list[Fields] = []
        self._constants: list[Fields] = []
        self._tables: Arrays = {}
        self._matrices: Arrays = {}
        self._names = map("v{}".format, count())

    def __getattr__(self, operator: str) -> Callable[..., str]:
        """Any standard operator with one result."""
        return partial(self._one, operator)

    def _one(self, operator: str, *inputs: Operand, **attributes: object) -> str:
        return self.several(operator, 1, *inputs, **attributes)[0]

    def several(self, operator: str, results: int, *inputs: Operand, **attributes: object) -> list[str]:
        outputs = [next(self._names) for _ in range(results)]
        settings = [_attribute(name, value) for name, value in attributes.items()]
        operands = list(map(self.constant, inputs))
        self._nodes.append({"op_type": operator, "input": operands, "output": outputs, "attribute": settings})
        return outputs

    def constant(self, value: Operand) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        name = next(self._names)
        if array.size >= _LARGE:
            self._matrices[name] = np.ascontiguousarray(array)
        else:
            self._constants.append(_tensor(name, array) | {"raw_data": array.tobytes()})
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
        body = {
            "name": next(self._names),
            "node": self._nodes,
            "input": [_described(name, kind) for name, kind in inputs.items()],
            "output": [_described(name, FLOAT) for name in outputs],
            "initializer": self._constants,  # ONNX Runtime fuses only those of the same graph.
        }
        self._nodes, self._constants = outer
        return self.several("Scan", len(outputs), *states, *rows, body=body, num_scan_inputs=len(rows))[len(states) :]

    def model(self, inputs: Signature, outputs: Signature, results: Sequence[str]) -> Model:
        """`results` get the names of `outputs`."""
        pairs = zip(results, outputs, strict=True)
        renamed = [{"op_type": "Identity", "input": [old], "output": [new]} for old, new in pairs]
        tables = {name: (_element_type(one), (name, *one.shape[1:])) for name, one in self._tables.items()}
        graph = {
            "name": "reader",
            "node": [*self._nodes, *renamed],
            "input": [_described(name, *about) for name, about in {**inputs, **tables}.items()],
            "output": [_described(name, *about) for name, about in outputs.items()],
            "initializer": self._constants,
        }
        versions = [{"domain": "", "version": OPSET}]
        proto = onnx.ModelProto(graph=graph, opset_import=versions, ir_version=IR_VERSION, producer_name="hf-mrc")
        self._nodes, self._constants = [], []
        return Model(proto, self._tables, self._matrices)


def _element_type(array: np.ndarray) -> int:
    return FLOAT if array.dtype == np.float32 else getattr(onnx.TensorProto, array.dtype.name.upper())


def _tensor(name: str, array: np.ndarray) -> Fields:
    return {"name": name, "data_type": _element_type(array), "dims": array.shape}


def _attribute(name: str, value: object) -> Fields:
    kinds = {
        int: ("INT", "i"),
        float: ("FLOAT", "f"),
        str: ("STRING", "s"),
        list: ("INTS", "ints"),
        dict: ("GRAPH", "g"),
    }
    kind, field = kinds[type(value)]
    return {"name": name, "type": kind, field: value.encode() if isinstance(value, str) else value}


def _described(name: str, kind: int, shape: Sequence[str | int] | None = None) -> Fields:
    tensor: Fields = {"elem_type": kind}
    if shape is not None:
        tensor["shape"] = {"dim": [{"dim_param" if isinstance(size, str) else "dim_value": size} for size in shape]}
    return {"name": name, "type": {"tensor_type": tensor}}
