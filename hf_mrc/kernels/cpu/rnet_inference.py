"""The twin of the operation `rnet_logits`: the kernels called straight on NumPy views of the weights.

For one question, the modules and torch's small operations add over half to the time. The numbered steps are
those of `modeling_rnet.py`, to which the tests hold them. Nothing is kept between calls, so weights are never stale.
"""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor, nn

from hf_mrc.errors import InputError
from hf_mrc.kernels.cpu import attention_kernel, dense_kernel, gru_kernel, matching_kernel
from hf_mrc.kernels.cpu.host_batch import HostBatch, distinct_passages
from hf_mrc.kernels.cpu.linalg import Array
from hf_mrc.kernels.host_layout import HostLayout, distinct_values
from hf_mrc.kernels.threads import run_all, scan_shares, shares, thread_count
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering
from hf_mrc.modeling.outputs import masked_logit
from hf_mrc.modeling.reader_inputs import ReaderInputs
from hf_mrc.modeling.word_match import KIND_COUNT, KIND_FEATURES, SHORTEST_NORM, SIMILARITY_STEPS, WHOLE_NORM

_ROWS_WORTH_A_THREAD = 64
_ROWS_WORTH_ALIGNING = 500
_NO_MATRIX, _NO_STEPS = np.empty((0, 0), np.float32), np.empty((0, 0, 0), np.float32)  # Nothing is saved.
_FEATURES = np.array(KIND_FEATURES, np.float32)


def logits(
    model: RNetForQuestionAnswering, weights: SimpleNamespace, inputs: ReaderInputs
) -> tuple[Tensor, Tensor] | None:
    """None where the attention kernel would not be exact. `weights` mirrors the model's modules."""
    rnet, batch = weights.rnet, HostBatch(inputs)
    layout = batch.passage.layout

    # 1. Words, and 2. encoding.
    questions, passages, rows = _encode(rnet, model.config, _embed(rnet.embeddings, batch), batch)

    # 3. Gated matching.
    width = questions.shape[1]
    joined = _empty(len(rows), 2 * width)  # Matching's output, and beside it the context from self-matching.
    states = joined[:, :width]
    _match(rnet.matching, passages, rows, layout, questions, batch.question.layout, states)

    # 4. Self-matching.
    if layer := getattr(rnet, "self_matching", None):
        queries, keys = _linear(states, layer.query.weight), _linear(states, layer.key.weight)
        if not all(max(part.max(), -part.min()) <= attention_kernel.LIMIT for part in (queries, keys)):
            return None
        arguments = (queries, keys, layer.score, states, joined[:, width:], _NO_MATRIX)
        run_all([attention_kernel.forward.bind(*share, *arguments) for share in shares(layout)])
        states = _bigru(layer.gru, _linear(joined, layer.gate.weight, gate=True), layout)
    if extra := getattr(rnet, "extra_gru", None):
        states = _bigru(extra, states, layout)

    # 5. Question pooling, and 6. the pointer.
    pooling = weights.pooling
    queries = np.tile(pooling.key.bias, (len(layout), 1))
    _, pooled = _pool(batch.question.layout, queries, _linear(questions, pooling.key.weight), pooling.score, questions)
    return _point(weights.pointer, model.pointer.gru, states, pooled, batch)


def _embed(embeddings: SimpleNamespace, batch: HostBatch) -> Array:
    vectors = embeddings.words.weight[batch.word_ids]
    if not hasattr(embeddings, "characters"):
        return vectors
    layout, used, rows = batch.spelled()
    forward, backward = _halves(_bigru(embeddings.character_gru, embeddings.characters.weight[used], layout, rows))
    return np.concatenate([vectors, forward[layout.starts + layout.lengths - 1], backward[layout.starts]], axis=1)


def _encode(rnet: SimpleNamespace, config: RNetConfig, words: Array, batch: HostBatch) -> tuple[Array, Array, Array]:
    """The questions' tokens, a table for the passages, and each passage token's row in it."""

    def mark(table: Array, rows: Array, kinds: Array) -> tuple[Array, Array]:
        pairs, rows = distinct_values(KIND_COUNT * rows + kinds)
        return table[pairs // KIND_COUNT] + marks[pairs % KIND_COUNT], rows

    def encode(encoder: SimpleNamespace, layout: HostLayout, rows: Array | None) -> Array:
        states = words
        for layer in vars(encoder.layers).values():
            states, rows = _bigru(layer, states, layout, rows), None
        return states

    asked, question_rows, passage_rows = batch.question.layout, batch.question.rows, batch.passage.rows
    boundary, word_match = len(question_rows), config.word_match
    if word_match != "none":
        learned = np.atleast_2d(rnet.word_match.mark)
        marks, kinds = (_FEATURES[:, : len(learned), None] * learned).sum(1), batch.matches(config.word_similarity)
        if config.word_similarity:
            kinds += 4 * _similarity_steps(words[:, : config.embedding_size], batch)
    if word_match == "encoder":
        words, rows = mark(words, np.concatenate([question_rows, passage_rows]), kinds)
        question_rows, passage_rows = rows[:boundary], rows[boundary:]
    distinct, passage_rows, rows = distinct_passages(batch.passage.layout, passage_rows)
    if hasattr(rnet, "question_encoder"):
        questions = encode(rnet.question_encoder, asked, question_rows)
        passages = encode(rnet.passage_encoder, distinct, passage_rows)
    else:
        both = HostLayout(np.concatenate([asked.lengths, distinct.lengths]))
        encoded = encode(rnet.passage_encoder, both, np.concatenate([question_rows, passage_rows]))
        questions, passages = encoded[:boundary], encoded[boundary:]
    if word_match == "matching":
        questions += marks[kinds[:boundary]]
        passages, rows = mark(passages, rows, kinds[boundary:])
    return questions, passages, rows


def _similarity_steps(vectors: Array, batch: HostBatch) -> Array:
    scales = WHOLE_NORM / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)), SHORTEST_NORM)
    whole, question, passage = np.rint(vectors * scales.astype(np.float32)[:, None]), batch.question, batch.passage
    bounds = np.array([question.layout.starts, question.layout.lengths, passage.layout.starts, passage.layout.lengths])
    products = [
        _linear(whole[passage.rows[start : start + length]], whole[question.rows[first : first + count]])
        for first, count, start, length in bounds.T.tolist()
    ]
    closest = np.concatenate([one.max(axis) for axis in (0, 1) for one in products])
    steps = np.fmax(np.rint(closest * (SIMILARITY_STEPS / WHOLE_NORM**2)), 0)  # A NaN becomes 0.
    return np.minimum(steps, SIMILARITY_STEPS).astype(np.int64)


def _match(
    cells: SimpleNamespace,
    words: Array,
    rows: Array,
    layout: HostLayout,
    questions: Array,
    asked: HostLayout,
    out: Array,
) -> None:
    width, calls = words.shape[1], []
    no_weights = _empty(0, asked.lengths.max())
    for cell, reverse, half in zip(vars(cells).values(), (False, True), _halves(out), strict=True):
        gates, values = _empty(len(words), 0), questions
        if hasattr(cell, "gate"):
            gates = _linear(words, cell.gate.weight[:, :width])
            values = np.concatenate([questions, _linear(questions, cell.gate.weight[:, width:])], axis=1)
        arguments = (
            *(reverse, asked.starts, asked.lengths, rows),
            words[:, : cell.gru.weight_ih.shape[1] - width],
            _linear(words, cell.passage_key.weight),
            gates,
            _linear(questions, cell.question_key.weight),
            values,
            cell.score,
            cell.gru.weight_ih,
            np.concatenate([cell.gru.weight_hh, cell.state_key.weight]),
            np.array([cell.gru.bias_ih, cell.gru.bias_hh]),
            *(half, _NO_STEPS, _NO_MATRIX, no_weights, _NO_MATRIX, _NO_MATRIX),
        )
        calls += [matching_kernel.forward.bind(*share, *arguments) for share in scan_shares(layout)]
    run_all(calls)


def _point(
    pointer: SimpleNamespace, gru: nn.GRUCell, states: Array, state: Array, batch: HostBatch
) -> tuple[Tensor, Tensor]:
    layout, mask = batch.passage.layout, batch.passage.mask
    keys, no_answer_key = _linear(states, pointer.key.weight), (pointer.key.weight * pointer.no_answer).sum(1)
    real = np.arange(layout.lengths.max()) < layout.lengths[:, None]

    def step(state: Array) -> tuple[Tensor, Array]:
        queries = _linear(state, pointer.query.weight)
        scores, summary = _pool(layout, queries, keys, pointer.score, states)
        result = np.full(mask.shape, masked_logit(torch.float32), np.float32)
        result[mask] = scores[real]
        result[np.arange(len(mask)), batch.cls_positions] = (np.tanh(no_answer_key + queries) * pointer.score).sum(1)
        return torch.from_numpy(result), summary

    start_logits, summary = step(state)
    return start_logits, step(gru(torch.from_numpy(summary), torch.from_numpy(state)).numpy())[0]


def _bigru(gru: SimpleNamespace, table: Array, layout: HostLayout, rows: Array | None = None) -> Array:
    rows = np.arange(len(table)) if rows is None else rows
    out, calls = _empty(len(rows), 2 * gru.weight_hh_l0.shape[1]), []
    for suffix, half in zip(("_l0", "_l0_reverse"), _halves(out), strict=True):
        weight_ih, weight_hh, *biases = (
            getattr(gru, name + suffix) for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        arguments = (suffix != "_l0", _linear(table, weight_ih), rows, weight_hh, np.array(biases), half, _NO_STEPS)
        calls += [gru_kernel.forward.bind(*share, *arguments) for share in scan_shares(layout)]
    run_all(calls)
    return out


def _linear(inputs: Array, weight: Array, gate: bool = False) -> Array:
    if inputs.shape[1] != weight.shape[1]:  # The kernel refuses this too, in its own terms.
        raise InputError(f"A layer that takes {weight.shape[1]} features was given {inputs.shape[1]}.")
    out, parts = _empty(len(inputs), len(weight)), min(thread_count(), len(inputs) // _ROWS_WORTH_A_THREAD)
    if parts <= 1:
        dense_kernel.linear.bind(inputs, weight, gate, out)()
    else:
        bounds = pairwise(len(inputs) * part // parts for part in range(parts + 1))
        run_all([dense_kernel.linear.bind(inputs[a:b], weight, gate, out[a:b]) for a, b in bounds])
    return out


def _pool(layout: HostLayout, queries: Array, keys: Array, score: Array, values: Array) -> tuple[Array, Array]:
    scores, pooled = _empty(len(layout), layout.lengths.max()), _empty(len(layout), values.shape[1])
    dense_kernel.pool.bind(layout.starts, layout.lengths, queries, keys, score, values, scores, pooled)()
    return scores, pooled


def _empty(rows: int, columns: int) -> Array:
    """A matrix. A large one starts on a cache line, so that vectors do not span two."""
    if rows < _ROWS_WORTH_ALIGNING:
        return np.empty((rows, columns), np.float32)
    memory = np.empty(rows * columns + 16, np.float32)
    skip = -memory.__array_interface__["data"][0] % 64 // 4
    return memory[skip : skip + rows * columns].reshape(rows, columns)


def _halves(matrix: Array) -> tuple[Array, Array]:
    return matrix[:, : matrix.shape[1] // 2], matrix[:, matrix.shape[1] // 2 :]
