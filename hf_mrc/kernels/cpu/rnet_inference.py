"""R-Net's logits without autograd: the kernels called straight on NumPy views of the weights.

For one question, the modules and torch's operations cost more than the arithmetic. This file repeats
the order of `modeling_rnet.py` without them. Nothing is kept between calls, so weights are never stale.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hf_mrc.errors import InputError
from hf_mrc.kernels.cpu import attention_kernel, dense_kernel, gru_kernel, matching_kernel
from hf_mrc.kernels.cpu.linalg import Array
from hf_mrc.kernels.threads import run_all, scan_shares, shares, thread_count
from hf_mrc.modeling.outputs import masked_logit
from hf_mrc.modeling.ragged import Ragged
from hf_mrc.modeling.word_batch import WordBatch
from hf_mrc.modeling.word_embeddings import spell
from hf_mrc.modeling.word_match import KIND_FEATURES, SHORTEST, UNIT, marked_rows, marks_by_kind, token_kinds

_ROWS_WORTH_A_THREAD = 64
_ROWS_WORTH_ALIGNING = 500
_NO_MATRIX, _NO_STEPS = np.empty((0, 0), np.float32), np.empty((0, 0, 0), np.float32)  # Nothing is saved.


def logits(model: Any, weights: Any, batch: WordBatch) -> tuple[Tensor, Tensor] | None:
    """None where the attention kernel would not be exact. `weights` mirrors the model's modules."""
    rnet, layout = weights.rnet, batch.passage.layout
    questions, passages, rows = _encode(rnet, model.config, _embed(rnet.embeddings, batch), batch)
    width = questions.shape[1]
    joined = _empty(len(rows), 2 * width)  # Matching's output, and beside it the context from self-matching.
    states = joined[:, :width]
    _match(rnet.matching, passages, rows, layout, questions, batch.question.layout, states)
    if layer := getattr(rnet, "self_matching", None):
        queries, keys = _linear(states, layer.query.weight), _linear(states, layer.key.weight)
        if not all(max(part.max(), -part.min()) <= attention_kernel.LIMIT for part in (queries, keys)):
            return None
        arguments = (queries, keys, layer.score, states, joined[:, width:], _NO_MATRIX)
        run_all([attention_kernel.forward.bind(*share, *arguments) for share in shares(layout)])
        states = _bigru(layer.gru, _linear(joined, layer.gate.weight, gate=True), layout)
    if extra := getattr(rnet, "extra_gru", None):
        states = _bigru(extra, states, layout)
    pooling = weights.pooling
    queries = np.tile(pooling.key.bias, (len(layout), 1))
    _, pooled = _pool(batch.question.layout, queries, _linear(questions, pooling.key.weight), pooling.score, questions)
    return _point(weights.pointer, model.pointer.gru, states, pooled, batch)


def _embed(embeddings: Any, batch: WordBatch) -> Array:
    vectors = embeddings.words.weight[batch.word_ids]
    if not hasattr(embeddings, "characters"):
        return vectors
    layout, used, rows, final = spell(batch)
    states = _bigru(embeddings.character_gru, embeddings.characters.weight[used], layout, rows)
    return np.concatenate([vectors, states.reshape(2 * len(states), -1)[final].reshape(len(vectors), -1)], axis=1)


def _encode(rnet: Any, config: Any, words: Array, batch: WordBatch) -> tuple[Array, Array, Array]:
    """The questions' tokens, a table for the passages, and each passage token's row in it."""

    def mark(table: Array, rows: Array, kinds: Array) -> tuple[Array, Array]:
        sources, kinds, rows = marked_rows(rows, kinds)
        return table[sources] + marks[kinds], rows

    def encode(encoder: Any, layout: Ragged, rows: Any) -> Array:
        states = words
        for layer in vars(encoder.layers).values():
            states, rows = _bigru(layer, states, layout, rows), None
        return states

    boundary, word_match = len(batch.question.words), config.word_match
    if word_match != "none":
        marks = marks_by_kind(rnet.word_match.mark, KIND_FEATURES)
        kinds = token_kinds(
            batch, _closest(words[:, : config.embedding_size], batch) if config.word_similarity else None
        )
    if word_match == "encoder":
        words, rows = mark(words, batch.all_words(), kinds)
        batch = batch.with_words(rows)
    distinct, passage_words, rows = batch.passage.distinct()
    if hasattr(rnet, "question_encoder"):
        questions = encode(rnet.question_encoder, batch.question.layout, batch.question.words)
        passages = encode(rnet.passage_encoder, distinct, passage_words)
    else:
        both = batch.question.layout.followed_by(distinct)
        encoded = encode(rnet.passage_encoder, both, np.concatenate([batch.question.words, passage_words]))
        questions, passages = encoded[:boundary], encoded[boundary:]
    if word_match == "matching":
        questions += marks[kinds[:boundary]]
        passages, rows = mark(passages, rows, kinds[boundary:])
    return questions, passages, rows


def _closest(vectors: Array, batch: WordBatch) -> Array:
    scales = UNIT / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)), SHORTEST)
    whole, question, passage = np.rint(vectors * scales.astype(np.float32)[:, None]), batch.question, batch.passage
    bounds = np.array([question.layout.starts, question.layout.lengths, passage.layout.starts, passage.layout.lengths])
    products = [
        _linear(whole[passage.words[start : start + length]], whole[question.words[first : first + count]])
        for first, count, start, length in bounds.T.tolist()
    ]
    return np.concatenate([one.max(axis) for axis in (0, 1) for one in products])


def _match(cells: Any, words: Array, rows: Array, layout: Ragged, questions: Array, asked: Ragged, out: Array) -> None:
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


def _point(pointer: Any, gru: Any, states: Array, state: Array, batch: WordBatch) -> tuple[Tensor, Tensor]:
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


def _bigru(gru: Any, table: Array, layout: Ragged, rows: Array | None = None) -> Array:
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
    if inputs.shape[1] != weight.shape[1]:  # The kernels do not check, and every layer's input comes through here.
        raise InputError(f"A layer that takes {weight.shape[1]} features was given {inputs.shape[1]}.")
    out, parts = _empty(len(inputs), len(weight)), min(thread_count(), len(inputs) // _ROWS_WORTH_A_THREAD)
    if parts <= 1:
        dense_kernel.linear.bind(inputs, weight, gate, out)()
    else:
        bounds = pairwise(len(inputs) * part // parts for part in range(parts + 1))
        run_all([dense_kernel.linear.bind(inputs[a:b], weight, gate, out[a:b]) for a, b in bounds])
    return out


def _pool(layout: Ragged, queries: Array, keys: Array, score: Array, values: Array) -> tuple[Array, Array]:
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
