"""What both readers' graphs share: the loop over a batch, word vectors and recurrent layers.

Inside that loop there is one question and one passage, as (words, features), so nothing is padded or masked.
"""

from collections.abc import Callable
from typing import NamedTuple

import onnx
import torch
from torch import Tensor, nn

from hf_mrc.graphs.graph import BOOL, END, FLOAT, INT32, INT64, UINT8, Graph
from hf_mrc.modeling.outputs import masked_logit
from hf_mrc.modeling.word_embeddings import WordEmbeddings

MASKED = masked_logit(torch.float32)
# For each of ONNX's gates, its place among torch's.
_GATES = {"GRU": [1, 0, 2], "LSTM": [0, 3, 1, 2]}


class Words(NamedTuple):
    """Each has a row for every word, and comes as a pair: the question's, and the passage's."""

    ids: list[str]
    identities: list[str]
    vectors: list[str]  # From the table.
    embedded: list[str]  # Joined with the reading of the bytes.


def reader_graph(embeddings: WordEmbeddings, read: Callable[[Graph, Words], tuple[str, str]]) -> onnx.ModelProto:
    """`read` gives the start and the end logits of "no answer", followed by those of the passage's words."""
    graph, table = Graph(), embeddings.words.weight.detach()
    stored = graph.constant(table.half() if torch.equal(table.half().float(), table) else table)

    def sequence(ids: str, mask: str, spellings: str, identities: str) -> list[str]:
        real = graph.Cast(mask, to=BOOL)
        separators = graph.And(graph.Equal(ids, embeddings.config.sep_token_id), real)
        after_question = graph.Greater(graph.CumSum(graph.Cast(separators, to=INT64), 0), 0)
        before, passage = (
            graph.Squeeze(graph.NonZero(graph.And(real, part)), [0])
            for part in (graph.Not(after_question), graph.And(after_question, graph.Not(separators)))
        )
        cls, question = graph.Slice(before, [0], [1]), graph.Slice(before, [1], [END])

        def parted(values: str) -> list[str]:
            return [graph.Gather(values, places) for places in (question, passage)]

        vectors = embedded = graph.Cast(graph.Gather(stored, ids), to=FLOAT)
        if embeddings.config.use_characters:
            embedded = graph.Concat(vectors, _read_bytes(graph, embeddings, spellings), axis=1)
        logits = read(graph, Words(*map(parted, (ids, identities, vectors, embedded))))
        masked, places = graph.Expand(MASKED, graph.Shape(ids)), graph.Concat(cls, passage, axis=0)
        return [graph.ScatterElements(masked, places, values) for values in logits]

    axes = "batch", "length"
    inputs = {
        "input_ids": (INT64, axes),
        "attention_mask": (INT64, axes),
        "char_ids": (UINT8, (*axes, "bytes")),
        "word_identity": (INT64, axes),
    }
    results = graph.scan(sequence, [], {name: kind for name, (kind, _) in inputs.items()})
    return graph.model(inputs, dict.fromkeys(("start_logits", "end_logits"), (FLOAT, axes)), results)


def _read_bytes(graph: Graph, embeddings: WordEmbeddings, spellings: str) -> str:
    numbers = graph.Cast(spellings, to=INT32)
    lengths = graph.Max(
        graph.ReduceSum(graph.Cast(graph.Cast(numbers, to=BOOL), to=INT32), [1], keepdims=0), torch.tensor(1).int()
    )
    steps = graph.Gather(embeddings.characters.weight, graph.Transpose(numbers))  # (bytes, words, features)
    _, final = _recurrent(graph, embeddings.character_gru, steps, lengths)
    return graph.Flatten(graph.Transpose(final, perm=[1, 0, 2]))


def both_ways(graph: Graph, layer: nn.Module, words: str) -> str:
    """A bidirectional GRU or LSTM."""
    states, _ = _recurrent(graph, layer, graph.Unsqueeze(words, [1]), None)
    return graph.Flatten(states)


def _recurrent(graph: Graph, layer: nn.Module, steps: str, lengths: str | None) -> list[str]:
    """All the states as (steps, 2, sequences, units), and the final ones."""
    assert isinstance(layer, nn.RNNBase)
    order = _GATES[layer.mode]

    def stacked(name: str) -> Tensor:
        both = torch.stack([getattr(layer, name + suffix) for suffix in ("_l0", "_l0_reverse")])
        return both.unflatten(1, (len(order), -1))[:, order].flatten(1, 2)

    weights = stacked("weight_ih"), stacked("weight_hh"), torch.cat([stacked("bias_ih"), stacked("bias_hh")], dim=1)
    settings = {"hidden_size": layer.hidden_size, "direction": "bidirectional"}
    settings |= {"linear_before_reset": 1} if layer.mode == "GRU" else {}
    return graph.several(layer.mode, 2, steps, *weights, lengths, **settings)
