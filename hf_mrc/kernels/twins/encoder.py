"""The twin of the operation `frozen_states`: the contextual encoder in ONNX Runtime, one sequence at a time."""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from hf_mrc.graphs.encoder import states_graph
from hf_mrc.graphs.session import Session
from hf_mrc.kernels.threads import run_all
from hf_mrc.modeling.frozen_encoder import FrozenEncoder, FrozenStates
from hf_mrc.modeling.shapes import Weights
from hf_mrc.modeling.word_batch import WordBatch

_sessions: "WeakKeyDictionary[FrozenEncoder, tuple[object, Session]]" = WeakKeyDictionary()


def frozen_states(encoder: FrozenEncoder, batch: WordBatch, piece_ids: Tensor) -> FrozenStates:
    session, shape = _session_of(encoder), encoder.shape
    pieces = piece_ids.flatten(0, 1)[torch.cat([batch.question.places, batch.passage.places])].int().numpy()
    layers = np.empty((shape.layers, len(pieces), shape.width), np.float32)
    features = np.empty((len(pieces), shape.features), np.float32)
    lengths = torch.cat([batch.question.layout.lengths, batch.passage.layout.lengths])
    parts = [slice(stop - size, stop) for size, stop in zip(lengths.tolist(), lengths.cumsum(0).tolist(), strict=True)]

    def read(question: slice, passage: slice) -> None:
        own_layers, own_features = session({"question": pieces[question], "passage": pieces[passage]})
        asked = question.stop - question.start
        layers[:, question], layers[:, passage] = own_layers[:, :asked], own_layers[:, asked:]
        features[question], features[passage] = own_features[:asked], own_features[asked:]

    run_all(partial(read, *pair) for pair in zip(parts, parts[len(parts) // 2 :], strict=False))
    return FrozenStates(torch.from_numpy(layers), torch.from_numpy(features))


def _session_of(encoder: FrozenEncoder) -> Session:
    """Kept until a weight is replaced or written to, as by `load_state_dict`."""
    buffers = dict(encoder.named_buffers())
    state = [(one.data_ptr(), one.is_inference() or one._version) for one in buffers.values()]
    if encoder not in _sessions or _sessions[encoder][0] != state:
        weights = Weights({name: one.numpy() for name, one in buffers.items()})
        _sessions[encoder] = state, states_graph(weights, encoder.shape).session()
    return _sessions[encoder][1]
