"""A graph in ONNX Runtime."""

import os

import numpy as np

Arrays = dict[str, np.ndarray]


class Session:
    """`model` is a file or its bytes. `tables` are inputs that a run need not give, and are read in place.

    `matrices` are the numbers of initializers that the model only declares.
    """

    def __init__(
        self,
        model: bytes | os.PathLike[str],
        tables: Arrays | None = None,
        threads: int = 1,
        matrices: Arrays | None = None,
    ) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read as it starts, and else it reports to its makers.
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False  # Lengths vary, so it would only hold the activations' memory twice.
        if matrices:
            values = [onnxruntime.OrtValue.ortvalue_from_numpy(one) for one in matrices.values()]
            options.add_external_initializers(list(matrices), values)
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._tables, self._names = tables or {}, [one.name for one in self._session.get_inputs()]

    def __call__(self, inputs: Arrays) -> list[np.ndarray]:
        given = self._tables | inputs
        return self._session.run(None, {name: given[name] for name in self._names})
