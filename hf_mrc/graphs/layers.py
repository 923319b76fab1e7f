"""What both readers' graphs share: the loop over a batch, word vectors and recurrent layers.

Inside that loop there is one question and one passage, as (words, features), so nothing is padded or masked.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hf_mrc.graphs.graph import BOOL, END, FLOAT, INT32, INT64, UINT8, Graph, Model
from hf_mrc.modeling.shapes import MASKED_LOGIT, Weights

# By the number of gates: ONNX's operator, and for each of its gates, the place among torch's.
_CELLS = {3: ("GRU", [1, 0, 2]), 4: ("LSTM", [0, 3, 1, 2])}


class Words(NamedTuple):
    """Each has a row for every word, and comes as a pair: the question's, and the passage's."""

    identities: list[str]
    vectors: list[str]  # From the table.
    embedded: list[str]  # Joined with the reading of the bytes.
    pieces: list[str]  # Empty for a reading without the contextual encoder.


def reader_graph(
    embeddings: Weights,
    sep_id: int,
    read: Callable[[Graph, Words], Sequence[str]],
    with_pieces: bool = False,
    rated: bool = False,
) -> Model:
    """`read` gives the start and the end logits of "no answer", followed by those of the passage's words.

    If `rated`, its third result, the passage's `Rating`, is an output too.
    """
    graph = Graph()

    def sequence(ids: str, mask: str, spellings: str, identities: str, pieces: str | None = None) -> list[str]:
        real = graph.Cast(mask, to=BOOL)
        separators = graph.And(graph.Equal(ids, sep_id), real)
        after_question = graph.Greater(graph.CumSum(graph.Cast(separators, to=INT64), 0), 0)
        before, passage = (
            graph.Squeeze(graph.NonZero(graph.And(real, part)), [0])
            for part in (graph.Not(after_question), graph.And(after_question, graph.Not(separators)))
        )
        cls, question = graph.Slice(before, [0], [1]), graph.Slice(before, [1], [END])

        def parted(values: str | None) -> list[str]:
            return [graph.Gather(values, places) for places in (question, passage) if values]

        vectors = embedded = graph.rows_of(embeddings, "words.weight", ids)
        if "characters" in embeddings:
            embedded = graph.Concat(vectors, _read_bytes(graph, embeddings, spellings), axis=1)
        start, end, *rating = read(graph, Words(*map(parted, (identities, vectors, embedded, pieces))))
        masked, places = graph.Expand(MASKED_LOGIT, graph.Shape(ids)), graph.Concat(cls, passage, axis=0)
        logits = [graph.ScatterElements(masked, places, values) for values in (start, end)]
        return [*logits, *rating] if rated else logits

    axes = "batch", "length"
    inputs = {
        "input_ids": (INT64, axes),
        "attention_mask": (INT64, axes),
        "char_ids": (UINT8, (*axes, "bytes")),
        "word_identity": (INT64, axes),
    }
    if with_pieces:
        inputs["piece_ids"] = (INT32, (*axes, "pieces"))
    results = graph.scan(sequence, [], {name: kind for name, (kind, _) in inputs.items()})
    outputs = dict.fromkeys(("start_logits", "end_logits"), (FLOAT, axes))
    return graph.model(inputs, {**outputs, "ratings": (FLOAT, ("batch", 2))} if rated else outputs, results)


def _read_bytes(graph: Graph, embeddings: Weights, spellings: str) -> str:
    """Each distinct spelling is read once."""
    distinct, _, places = graph.several("Unique", 3, graph.Cast(spellings, to=INT64), axis=0)
    counts = graph.ReduceSum(graph.Cast(graph.Cast(distinct, to=BOOL), to=INT32), [1], keepdims=0)
    steps = graph.Gather(embeddings["characters.weight"], graph.Transpose(distinct))  # (bytes, words, features)
    _, final = _recurrent(graph, embeddings / "character_gru", steps, graph.Max(counts, np.array(1, np.int32)))
    return graph.Gather(graph.Flatten(graph.Transpose(final, perm=[1, 0, 2])), places)


def both_ways(graph: Graph, layer: Weights, words: str) -> str:
    """A bidirectional GRU or LSTM."""
    states, _ = _recurrent(graph, layer, graph.Unsqueeze(words, [1]), None)
    return graph.Flatten(states)


def _recurrent(graph: Graph, layer: Weights, steps: str, lengths: str | None) -> list[str]:
    """All the states as (steps, 2, sequences, units), and the final ones."""
    rows, units = layer["weight_hh_l0"].shape
    operator, order = _CELLS[rows // units]

    def stacked(name: str) -> np.ndarray:
        both = np.stack([layer[name + suffix] for suffix in ("_l0", "_l0_reverse")])
        return both.reshape(2, len(order), -1)[:, order].reshape(both.shape)

    weights = stacked("weight_ih"), stacked("weight_hh"), np.hstack([stacked("bias_ih"), stacked("bias_hh")])
    settings = {"hidden_size": units, "direction": "bidirectional"}
    if operator == "GRU":
        settings["linear_before_reset"] = 1
    return graph.several(operator, 2, steps, *weights, lengths, **settings)
