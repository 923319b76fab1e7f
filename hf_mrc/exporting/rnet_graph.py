"""R-Net as an ONNX graph. The numbered steps are those of `modeling_rnet.py`, to which every export is held."""

from collections.abc import Sequence
from functools import partial, reduce

import onnx
import torch
from torch import Tensor

from hf_mrc.graphs.graph import BOOL, END, FLOAT, INT64, Graph, Operand
from hf_mrc.exporting.shared_layers import Words, both_ways, reader_graph
from hf_mrc.modeling.matching_cell import MatchingCell
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering, RNetModel
from hf_mrc.modeling.operations import matching_cells
from hf_mrc.modeling.rnet_layers import Pointer, SelfMatching
from hf_mrc.modeling.word_match import KIND_FEATURES, SIMILARITY_STEPS, WHOLE_NORM, whole_scales


def rnet_graph(model: RNetForQuestionAnswering) -> onnx.ModelProto:
    return reader_graph(model.rnet.embeddings, partial(_logits, model))


def _logits(model: RNetForQuestionAnswering, graph: Graph, words: Words) -> tuple[str, str]:
    rnet, word_match = model.rnet, model.config.word_match

    # 1. Words, and 2. encoding.
    texts = words.embedded
    if word_match == "encoder":
        texts = list(map(graph.Add, texts, _marks(graph, rnet, words)))
    encoders = rnet.question_encoder or rnet.passage_encoder, rnet.passage_encoder
    texts = [
        reduce(lambda states, layer: both_ways(graph, layer, states), encoder.layers, text)
        for encoder, text in zip(encoders, texts, strict=True)
    ]
    question, passage = map(graph.Add, texts, _marks(graph, rnet, words)) if word_match == "matching" else texts

    # 3. Gated matching, and 4. self-matching.
    states = _match(graph, matching_cells(rnet.matching), passage, question)
    if rnet.self_matching is not None:
        states = _self_match(graph, rnet.self_matching, states)
    if rnet.extra_gru is not None:
        states = both_ways(graph, rnet.extra_gru, states)

    # 5. Question pooling, and 6. the pointer.
    keys = graph.MatMul(question, model.pooling.key.weight.T)
    state = _mean(graph, _scores(graph, keys, model.pooling.key.bias, model.pooling.score), question)
    return _point(graph, model.pointer, states, state)


def _marks(graph: Graph, rnet: RNetModel, words: Words) -> list[str]:
    """What `WordMatch` adds to the question's words, and to the passage's."""
    asked, read = graph.Unsqueeze(words.identities[0], [1]), words.identities[1]
    equal = graph.Cast(graph.And(graph.Equal(asked, read), graph.Cast(asked, to=BOOL)), to=FLOAT)
    kinds = [graph.Mul(graph.ReduceMax(equal, [axis], keepdims=0), 2.0) for axis in (1, 0)]
    if rnet.config.word_similarity:
        once = graph.Cast(graph.Equal(graph.ReduceSum(equal, [1], keepdims=0), 1.0), to=FLOAT)
        onces = once, graph.ReduceMax(graph.Mul(equal, graph.Unsqueeze(once, [1])), [0], keepdims=0)
        scales = graph.constant(whole_scales(rnet.embeddings.words.weight))
        left, right = (
            graph.Round(graph.Mul(vectors, graph.Gather(scales, ids)))
            for vectors, ids in zip(words.vectors, words.ids, strict=True)
        )
        products = graph.Mul(graph.Gemm(left, right, transB=1), SIMILARITY_STEPS / WHOLE_NORM**2)
        for part, axis in enumerate((1, 0)):
            steps = graph.Round(graph.ReduceMax(products, [axis], keepdims=0))
            steps = graph.Clip(steps, 0.0, float(SIMILARITY_STEPS))
            kinds[part] = graph.Sum(kinds[part], onces[part], graph.Mul(steps, 4.0))
    learned = torch.atleast_2d(rnet.word_match.mark)
    table = graph.constant(torch.tensor(KIND_FEATURES)[:, : len(learned)] @ learned)
    return [graph.Gather(table, graph.Cast(own, to=INT64)) for own in kinds]


def _scores(graph: Graph, keys: str, query: Operand, score: Operand) -> str:
    return graph.MatMul(graph.Tanh(graph.Add(keys, query)), score)


def _mean(graph: Graph, scores: str, values: str) -> str:
    return graph.MatMul(graph.Softmax(scores), values)


def _match(graph: Graph, cells: Sequence[MatchingCell], passage: str, question: str) -> str:
    """Both directions step together, along a first axis of 2. As in the kernels, the gate's products come first."""
    first, units = cells[0], cells[0].gru.hidden_size

    def stacked(name: str) -> Tensor:
        """As (2, inputs, outputs). A vector has one input."""
        return torch.stack([torch.atleast_2d(cell.get_parameter(name).t()) for cell in cells])

    def backwards(states: str) -> str:
        return graph.Slice(states, [-1], [-END], [0], [-1])

    words = graph.Concat(*(graph.Unsqueeze(part, [0]) for part in (passage, backwards(passage))), axis=0)
    rows = [words, graph.MatMul(words, stacked("passage_key.weight"))]
    if first.gate is not None:
        of_word, of_context = stacked("gate.weight").chunk(2, dim=1)
        rows.append(graph.MatMul(words, of_word))
        question_gates = graph.MatMul(question, of_context)
    keys = graph.MatMul(question, stacked("question_key.weight"))

    def step(state: str, word: str, word_key: str, word_gate: str | None = None) -> list[str]:
        query = graph.Add(word_key, graph.MatMul(state, stacked("state_key.weight")))
        weights = graph.Softmax(graph.Reshape(_scores(graph, keys, query, stacked("score").mT), [2, 1, -1]))
        inputs = graph.MatMul(weights, question)
        if first.reads_passage:
            inputs = graph.Concat(word, inputs, axis=2)
        if word_gate is not None:
            inputs = graph.Mul(inputs, graph.Sigmoid(graph.Add(word_gate, graph.MatMul(weights, question_gates))))
        names = "weight_ih", "bias_ih", "weight_hh", "bias_hh"
        return [_gru_step(graph, inputs, state, *(stacked(f"gru.{name}") for name in names))] * 2

    by_step = [graph.Unsqueeze(graph.Transpose(values, perm=[1, 0, 2]), [2]) for values in rows]
    (states,) = graph.scan(step, [graph.constant(torch.zeros(2, 1, units))], dict.fromkeys(by_step, FLOAT))
    forward, backward = graph.several("Split", 2, graph.Flatten(states), axis=1, num_outputs=2)
    return graph.Concat(forward, backwards(backward), axis=1)


def _gru_step(graph: Graph, inputs: str, state: str, *weights: Tensor) -> str:
    """`weights` are the inputs' matrix and bias, and then the state's."""
    units = weights[2].shape[-2]
    (gates, new), (hidden_gates, hidden_new) = (
        graph.several("Split", 2, graph.Add(graph.MatMul(values, matrix), bias), [2 * units, units], axis=-1)
        for values, (matrix, bias) in ((inputs, weights[:2]), (state, weights[2:]))
    )
    reset, update = graph.several("Split", 2, graph.Sigmoid(graph.Add(gates, hidden_gates)), axis=-1, num_outputs=2)
    candidate = graph.Tanh(graph.Add(new, graph.Mul(reset, hidden_new)))
    return graph.Add(candidate, graph.Mul(update, graph.Sub(state, candidate)))


def _self_match(graph: Graph, layer: SelfMatching, words: str) -> str:
    """One query at a time, so that nothing is n × n × units."""
    keys, queries = (graph.MatMul(words, linear.weight.T) for linear in (layer.key, layer.query))
    (scores,) = graph.scan(lambda query: [_scores(graph, keys, query, layer.score)], [], {queries: FLOAT})
    inputs = graph.Concat(words, _mean(graph, scores, words), axis=1)
    return both_ways(graph, layer.gru, graph.Mul(graph.Sigmoid(graph.MatMul(inputs, layer.gate.weight.T)), inputs))


def _point(graph: Graph, pointer: Pointer, states: str, state: str) -> tuple[str, str]:
    keys = graph.MatMul(graph.Concat(pointer.no_answer[None], states, axis=0), pointer.key.weight.T)

    def point(state: str) -> str:
        return _scores(graph, keys, graph.MatMul(state, pointer.query.weight.T), pointer.score)

    starts = point(state)
    summary, gru = _mean(graph, graph.Slice(starts, [1], [END]), states), pointer.gru
    return starts, point(_gru_step(graph, summary, state, gru.weight_ih.T, gru.bias_ih, gru.weight_hh.T, gru.bias_hh))
