"""Runs an R-Net on the CPU kernels, and its contextual encoder in ONNX Runtime. Importing this imports Numba."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from hf_mrc.engines.engine import Rated
from hf_mrc.graphs.session import Arrays, Session
from hf_mrc.kernels.cpu import rnet_inference
from hf_mrc.kernels.cpu.host_batch import HostBatch
from hf_mrc.kernels.cpu.memory import keep_a_batch_of_memory
from hf_mrc.kernels.cpu.rnet_weights import PackedRNet
from hf_mrc.kernels.threads import run_all, thread_count
from hf_mrc.modeling.shapes import EncoderShape, Weights


class KernelEngine:
    def __init__(self, weights: Weights, config: Any) -> None:
        self._weights, self._config, self._packed = weights, config, PackedRNet(weights, config)
        keep_a_batch_of_memory()

    def read(self, inputs: Arrays, contextual: bool) -> Rated | None:
        """None for a batch on which the attention kernel would not be exact. Each thread takes some of its rows."""
        size = len(inputs["input_ids"])
        if size == 1 or (count := min(thread_count(), size)) == 1:
            return self._read(inputs, contextual)
        found: list[Rated | None] = [None] * count

        def read(part: int) -> None:
            rows = slice(size * part // count, size * (part + 1) // count)
            found[part] = self._read({name: values[rows] for name, values in inputs.items()}, contextual)

        run_all(partial(read, part) for part in range(count))
        if None in found:
            return None
        logits, ratings = zip(*filter(None, found), strict=True)
        return Rated(np.concatenate(logits, axis=1), None if ratings[0] is None else np.concatenate(ratings))

    def _read(self, inputs: Arrays, contextual: bool) -> Rated | None:
        batch, added, ratings = HostBatch(inputs, self._config.sep_token_id), None, None
        if contextual and "piece_ids" in inputs:
            added, ratings = self._contextual_vectors(batch, inputs["piece_ids"])
        logits = rnet_inference.logits(self._packed, batch, added)
        return None if logits is None else Rated(logits, ratings)

    @cached_property
    def _encoder(self) -> Session:
        from hf_mrc.graphs.encoder import vectors_graph

        return vectors_graph(self._weights / "rnet.contextual", EncoderShape(**self._config.contextual_shape)).session()

    def _contextual_vectors(self, batch: HostBatch, piece_ids: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """What `ContextualVectors` gives, for the tokens in the batch's order, and each passage's rating."""
        parts = np.split(batch.by_token(piece_ids).astype(np.int32, copy=False), batch.lengths.cumsum()[:-1])
        found = [self._encoder({"question": parts[at], "passage": parts[batch.size + at]}) for at in range(batch.size)]
        asked, (*steps, ratings) = batch.lengths[: batch.size].tolist(), zip(*found, strict=True)
        vectors = [
            np.concatenate([*(own[:n] for own, n in pairs), *(own[n:] for own, n in pairs)])
            for pairs in (list(zip(step, asked, strict=True)) for step in steps)
        ]
        return vectors, np.array(ratings)
