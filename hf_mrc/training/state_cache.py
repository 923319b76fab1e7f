"""Keeps a contextual encoder's states from epoch to epoch. It is frozen, and costs more than the rest of a step."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch import Tensor

from hf_mrc.modeling.frozen_encoder import FrozenEncoder, FrozenStates, frozen_states
from hf_mrc.modeling.word_batch import Part, WordBatch

MOST_BYTES = 2**30  # About 230,000 tokens of the default reader. Later windows are computed each time.

Twin = Callable[[FrozenEncoder, WordBatch, Tensor], FrozenStates | None]


@contextmanager
def remembered_states() -> Iterator[None]:
    """Only the CPU's twin is remembered, since its states do not depend on a window's neighbours in a batch."""
    twin = frozen_states.twin
    frozen_states.twin = twin and _Cache(twin)
    try:
        yield
    finally:
        frozen_states.twin = twin


class _Cache:
    """States are rounded to float16 whether or not they are kept, so that a resumed run takes the same steps."""

    def __init__(self, twin: Twin) -> None:
        self._twin, self._room, self._thread = twin, MOST_BYTES, threading.get_ident()
        self._equal: dict[FrozenEncoder, bool] = {}  # To the first one, which computes for all that are.
        self._kept: dict[tuple[bytes, ...], list[FrozenStates]] = {}  # The question's and the passage's.

    def __call__(self, encoder: FrozenEncoder, batch: WordBatch, piece_ids: Tensor) -> FrozenStates | None:
        if threading.get_ident() != self._thread or piece_ids.device.type != "cpu" or not self._is_first(encoder):
            return self._twin(encoder, batch, piece_ids)
        parts = batch.question, batch.passage
        keys = [
            tuple(pieces[part.mask[at]].numpy().tobytes() for part in parts)
            for at, pieces in enumerate(piece_ids.int())
        ]
        found = {key: self._kept[key] for key in keys if key in self._kept}
        if missing := {key: at for at, key in enumerate(keys) if key not in found}:
            computed = self._compute(batch, piece_ids, torch.tensor(list(missing.values())))
            if computed is None:
                return None
            for key, states in zip(missing, computed, strict=True):
                found[key], size = states, sum(one.layers.nbytes + one.features.nbytes for one in states)
                if size <= self._room:
                    self._kept[key], self._room = states, self._room - size
        layers, features = zip(*(found[key][side] for side in (0, 1) for key in keys), strict=True)
        return FrozenStates(torch.cat(layers, dim=1).float(), torch.cat(features))

    def _is_first(self, encoder: FrozenEncoder) -> bool:
        """Or a copy of it, as the starting model's is of the trained one's."""
        if encoder not in self._equal:
            first = next(iter(self._equal), encoder)
            self._equal[encoder] = encoder.shape == first.shape and all(
                one.dtype == other.dtype and torch.equal(one, other)
                for one, other in zip(encoder.buffers(), first.buffers(), strict=True)
            )
        return self._equal[encoder]

    def _compute(self, batch: WordBatch, piece_ids: Tensor, rows: Tensor) -> list[list[FrozenStates]] | None:
        """The encoder reads only where the words lie, and not what else a batch holds."""
        question, passage = (Part(part.mask[rows], part.mask[rows]) for part in (batch.question, batch.passage))
        states = self._twin(
            next(iter(self._equal)), replace(batch, question=question, passage=passage), piece_ids[rows]
        )
        if states is None:
            return None
        lengths = torch.cat([question.layout.lengths, passage.layout.lengths]).tolist()
        pairs = zip(states.layers.split(lengths, dim=1), states.features.split(lengths), strict=True)
        own = [FrozenStates(layers.half(), features.clone()) for layers, features in pairs]
        return [own[at :: len(rows)] for at in range(len(rows))]
