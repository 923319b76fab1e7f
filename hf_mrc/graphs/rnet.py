"""R-Net as an ONNX graph. The numbered steps are those of `modeling_rnet.py`, to which the tests hold it."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from hf_mrc.graphs.encoder import contextual_vectors
from hf_mrc.graphs.graph import BOOL, DOUBLE, END, FLOAT, INT64, Graph, Model, Operand
from hf_mrc.graphs.layers import Words, both_ways, reader_graph
from hf_mrc.modeling.shapes import SHORTEST_NORM, SIMILARITY_STEPS, WHOLE_NORM, EncoderShape, Weights, kind_marks


def rnet_graph(weights: Weights, config: Any, contextual: bool, rated: bool = False) -> Model:
    read, with_pieces = partial(_logits, weights, config), contextual and "rnet.contextual" in weights
    return reader_graph(weights / "rnet.embeddings", config.sep_token_id, read, with_pieces, rated and with_pieces)


def _logits(model: Weights, config: Any, graph: Graph, words: Words) -> list[str]:
    """The start's and the end's, and then the passage's `Rating` if the encoder read it."""
    rnet, added, ratings = model / "rnet", [], []
    if words.pieces:
        shape = EncoderShape(**config.contextual_shape)
        vectors, rating = contextual_vectors(graph, rnet / "contextual", shape, words.pieces)
        lengths = graph.Concat(*map(graph.Shape, words.identities), axis=0)
        added, ratings = [graph.several("Split", 2, own, lengths) for own in vectors], [rating]

    def plus(texts: list[str], others: list[str]) -> list[str]:
        return list(map(graph.Add, texts, others))

    # 1. Words, and 2. encoding.
    texts = plus(words.embedded, added[0]) if added else words.embedded
    if config.word_match == "encoder":
        texts = plus(texts, _marks(graph, rnet, config.word_similarity, words))
    encoders = "question_encoder" if "question_encoder" in rnet else "passage_encoder", "passage_encoder"
    texts = [
        reduce(lambda states, layer: both_ways(graph, layer, states), rnet.listed(f"{encoder}.layers"), text)
        for encoder, text in zip(encoders, texts, strict=True)
    ]
    if config.word_match == "matching":
        texts = plus(texts, _marks(graph, rnet, config.word_similarity, words))
    question, passage = plus(texts, added[1]) if added else texts

    # 3. Gated matching, and 4. self-matching.
    states = _match(graph, rnet.listed("matching"), passage, question)
    if added:
        states = graph.Add(states, added[2][1])
    if "self_matching" in rnet:
        states = _self_match(graph, rnet / "self_matching", states)
    if "extra_gru" in rnet:
        states = both_ways(graph, rnet / "extra_gru", states)

    # 5. Question pooling, and 6. the pointer.
    keys = graph.MatMul(question, model["pooling.key.weight"].T)
    state = _mean(graph, _scores(graph, keys, model["pooling.key.bias"], model["pooling.score"]), question)
    return [*_point(graph, model / "pointer", states, state), *ratings]


def _marks(graph: Graph, rnet: Weights, similarity: bool, words: Words) -> list[str]:
    """What `WordMatch` adds to the question's words, and to the passage's."""
    asked, read = graph.Unsqueeze(words.identities[0], [1]), words.identities[1]
    equal = graph.Cast(graph.And(graph.Equal(asked, read), graph.Cast(asked, to=BOOL)), to=FLOAT)
    kinds = [graph.Mul(graph.ReduceMax(equal, [axis], keepdims=0), 2.0) for axis in (1, 0)]
    if similarity:
        once = graph.Cast(graph.Equal(graph.ReduceSum(equal, [1], keepdims=0), 1.0), to=FLOAT)
        onces = once, graph.ReduceMax(graph.Mul(equal, graph.Unsqueeze(once, [1])), [0], keepdims=0)
        left, right = (_whole(graph, vectors) for vectors in words.vectors)
        products = graph.Mul(graph.Gemm(left, right, transB=1), SIMILARITY_STEPS / WHOLE_NORM**2)
        for part, axis in enumerate((1, 0)):
            steps = graph.Round(graph.ReduceMax(products, [axis], keepdims=0))
            steps = graph.Clip(steps, 0.0, float(SIMILARITY_STEPS))
            kinds[part] = graph.Sum(kinds[part], onces[part], graph.Mul(steps, 4.0))
    table = graph.constant(kind_marks(rnet / "word_match"))
    return [graph.Gather(table, graph.Cast(own, to=INT64)) for own in kinds]


def _whole(graph: Graph, vectors: str) -> str:
    """Whole numbers, in rows of length WHOLE_NORM."""
    shortest, wanted = (graph.Cast(float(length), to=DOUBLE) for length in (SHORTEST_NORM, WHOLE_NORM))
    lengths = graph.Max(graph.Sqrt(graph.ReduceSumSquare(graph.Cast(vectors, to=DOUBLE), [1])), shortest)
    return graph.Round(graph.Mul(vectors, graph.Cast(graph.Div(wanted, lengths), to=FLOAT)))


def _scores(graph: Graph, keys: str, query: Operand, score: Operand) -> str:
    return graph.MatMul(graph.Tanh(graph.Add(keys, query)), score)


def _mean(graph: Graph, scores: str, values: str) -> str:
    return graph.MatMul(graph.Softmax(scores), values)


def _match(graph: Graph, cells: Sequence[Weights], passage: str, question: str) -> str:
    """Both directions step together, along a first axis of 2. As in the kernels, the gate's products come first."""
    units, input_size = cells[0]["state_key.weight"].shape[0], cells[0]["gru.weight_ih"].shape[1]

    def stacked(name: str) -> np.ndarray:
        """As (2, inputs, outputs). A vector has one input."""
        return np.stack([np.atleast_2d(cell[name].T) for cell in cells])

    def backwards(states: str) -> str:
        return graph.Slice(states, [-1], [-END], [0], [-1])

    words = graph.Concat(*(graph.Unsqueeze(part, [0]) for part in (passage, backwards(passage))), axis=0)
    rows = [words, graph.MatMul(words, stacked("passage_key.weight"))]
    if "gate" in cells[0]:
        of_word, of_context = np.split(stacked("gate.weight"), 2, axis=1)
        rows.append(graph.MatMul(words, of_word))
        question_gates = graph.MatMul(question, of_context)
    keys = graph.MatMul(question, stacked("question_key.weight"))

    def step(state: str, word: str, word_key: str, word_gate: str | None = None) -> list[str]:
        query = graph.Add(word_key, graph.MatMul(state, stacked("state_key.weight")))
        weights = graph.Softmax(graph.Reshape(_scores(graph, keys, query, stacked("score").mT), [2, 1, -1]))
        inputs = graph.MatMul(weights, question)
        if input_size == 4 * units:  # Else it reads the context alone.
            inputs = graph.Concat(word, inputs, axis=2)
        if word_gate is not None:
            inputs = graph.Mul(inputs, graph.Sigmoid(graph.Add(word_gate, graph.MatMul(weights, question_gates))))
        names = "weight_ih", "bias_ih", "weight_hh", "bias_hh"
        state = _gru_step(graph, inputs, state, *(stacked(f"gru.{name}") for name in names))
        return [state, state]  # For the next step, and as this one's output.

    by_step = [graph.Unsqueeze(graph.Transpose(values, perm=[1, 0, 2]), [2]) for values in rows]
    (states,) = graph.scan(step, [graph.constant(np.zeros((2, 1, units)))], dict.fromkeys(by_step, FLOAT))
    forward, backward = graph.several("Split", 2, graph.Flatten(states), axis=1, num_outputs=2)
    return graph.Concat(forward, backwards(backward), axis=1)


def _gru_step(graph: Graph, inputs: str, state: str, *weights: np.ndarray) -> str:
    """`weights` are the inputs' matrix and bias, and then the state's."""
    units = weights[2].shape[-2]
    (gates, new), (hidden_gates, hidden_new) = (
        graph.several("Split", 2, graph.Add(graph.MatMul(values, matrix), bias), [2 * units, units], axis=-1)
        for values, (matrix, bias) in ((inputs, weights[:2]), (state, weights[2:]))
    )
    reset, update = graph.several("Split", 2, graph.Sigmoid(graph.Add(gates, hidden_gates)), axis=-1, num_outputs=2)
    candidate = graph.Tanh(graph.Add(new, graph.Mul(reset, hidden_new)))
    return graph.Add(candidate, graph.Mul(update, graph.Sub(state, candidate)))


def _self_match(graph: Graph, layer: Weights, words: str) -> str:
    """One query at a time, so that nothing is n × n × units."""
    keys, queries = (graph.MatMul(words, layer[f"{name}.weight"].T) for name in ("key", "query"))
    (scores,) = graph.scan(lambda query: [_scores(graph, keys, query, layer["score"])], [], {queries: FLOAT})
    inputs = graph.Concat(words, _mean(graph, scores, words), axis=1)
    return both_ways(
        graph, layer / "gru", graph.Mul(graph.Sigmoid(graph.MatMul(inputs, layer["gate.weight"].T)), inputs)
    )


def _point(graph: Graph, pointer: Weights, states: str, state: str) -> tuple[str, str]:
    keys = graph.MatMul(graph.Concat(pointer["no_answer"][None], states, axis=0), pointer["key.weight"].T)

    def point(state: str) -> str:
        return _scores(graph, keys, graph.MatMul(state, pointer["query.weight"].T), pointer["score"])

    starts = point(state)
    summary, gru = _mean(graph, graph.Slice(starts, [1], [END]), states), pointer / "gru"
    weights = gru["weight_ih"].T, gru["bias_ih"], gru["weight_hh"].T, gru["bias_hh"]
    return starts, point(_gru_step(graph, summary, state, *weights))
