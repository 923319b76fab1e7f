"""Answers from a reader's arrays: with ONNX Runtime at first, and with the kernels once the work repays them."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hf_mrc.engines.engine import Engine, Rated
from hf_mrc.engines.onnx_engine import OnnxEngine
from hf_mrc.engines.weights_file import WeightsFile
from hf_mrc.graphs.session import Arrays, Session
from hf_mrc.kernels import backend_for, is_chosen
from hf_mrc.kernels.threads import run_side_by_side
from hf_mrc.modeling.shapes import Weights

if TYPE_CHECKING:
    from hf_mrc.engines.kernel_engine import KernelEngine
    from hf_mrc.reranking.reranker import Reranker

# After so many tokens, a process has lost about the time that it takes to load compiled kernels, and to compile them.
TOKENS_TO_LOAD, TOKENS_TO_COMPILE = 10_000, 250_000


class CpuEngine(Engine):
    """With `loads_at_once`, compiled kernels serve from the first token, so that scores do not shift later."""

    tokens_read = 0  # In this process, as the kernels are compiled for all of it.

    def __init__(
        self,
        weights: Weights,
        config: Any,
        reranker: "Reranker | None" = None,
        loads_at_once: bool = False,
        file: WeightsFile | None = None,
    ) -> None:
        self.weights, self.config, self._reranker = weights, config, reranker
        self._file = file
        self._onnx = OnnxEngine(config, partial(_open_session, weights, config))
        self._kernels: KernelEngine | None = None
        self._lock, self._tokens_to_load = threading.Lock(), 0 if loads_at_once else TOKENS_TO_LOAD

    def logits(self, inputs: Arrays, contextual: bool) -> np.ndarray:
        return self._read(inputs, contextual).logits

    @property
    def rates_passages(self) -> bool:
        head = self.weights.arrays.get("rnet.contextual.encoder.relevance.weight")
        return head is not None and bool(head.any())

    def rated_logits(self, inputs: Arrays) -> Rated:
        return self._read(inputs, True)

    def _read(self, inputs: Arrays, contextual: bool) -> Rated:
        return self.read_with_kernels(inputs, contextual) or self._onnx.read(self._with_own_words(inputs), contextual)

    def _with_own_words(self, inputs: Arrays) -> Arrays:
        """The batch with a table of its words alone, so that a short job keeps the large one out of memory."""
        if self._file is None:
            return inputs
        table = f"{self.config.model_type}.embeddings.words.weight"
        ids = np.union1d(np.arange(self.config.sep_token_id + 1), inputs["input_ids"])  # `[SEP]` keeps its id.
        return inputs | {"input_ids": ids.searchsorted(inputs["input_ids"]), table: self._file.rows(table, ids)}

    def read_with_kernels(self, inputs: Arrays, contextual: bool) -> Rated | None:
        """None where the kernels are turned off, not yet worth their start, or not exact."""
        if self.config.model_type != "rnet" or not backend_for("rnet_logits", "cpu"):
            return None
        if not may_compile() and CpuEngine.tokens_read < self._tokens_to_load:
            return None
        from hf_mrc.engines.kernel_engine import KernelEngine
        from hf_mrc.kernels.cpu.compiling import NotCached, only_cached

        try:
            with nullcontext() if may_compile() else only_cached():
                with self._lock:
                    self._kernels = self._kernels or KernelEngine(self.weights, self.config)
                return self._kernels.read(inputs, contextual)
        except NotCached:
            self._tokens_to_load = TOKENS_TO_COMPILE
            return None

    def run_batches(self, calls: Sequence[Callable[[], None]], tokens: int) -> None:
        run_reader_batches(calls, tokens)

    def reranker(self) -> "Reranker | None":
        return self._reranker

    def fingerprint(self) -> str:
        return self._file.fingerprint if self._file else ""


def run_reader_batches(calls: Sequence[Callable[[], None]], tokens: int) -> None:
    """An RNN's operations are too small to share well, so each thread takes whole batches."""
    CpuEngine.tokens_read += tokens
    run_side_by_side(calls)


def may_compile() -> bool:
    return is_chosen() or CpuEngine.tokens_read >= TOKENS_TO_COMPILE


def _open_session(weights: Weights, config: Any, contextual: bool) -> Session:
    from hf_mrc.graphs.readers import graph_of

    return graph_of(weights, config, contextual, rated=True).session()
