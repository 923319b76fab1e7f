"""The twin of the operation `rnet_logits`: the kernels called straight on NumPy views of the weights.

For one question, the modules and torch's small operations add over half to the time. The numbered steps are
those of `modeling_rnet.py`, to which the tests hold them. Nothing is kept between calls, so weights are never stale.
"""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor

from hf_mrc.errors import InputError
from hf_mrc.kernels.cpu import attention_kernel, dense_kernel, gru_kernel, matching_kernel
from hf_mrc.kernels.cpu.host_batch import HostBatch, distinct_passages, marked
from hf_mrc.kernels.cpu.linalg import Array
from hf_mrc.kernels.host_layout import HostLayout
from hf_mrc.kernels.threads import run_all, shares, thread_count
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.outputs import masked_logit
from hf_mrc.modeling.reader_inputs import ReaderInputs
from hf_mrc.modeling.word_match import KIND_FEATURES

_ROWS_WORTH_A_THREAD = 64
_MANY_ROWS = 500  # From which it pays to align a matrix, and to join weights.
_NO_MATRIX, _NO_STEPS = np.empty((0, 0), np.float32), np.empty((0, 0, 0), np.float32)  # Nothing is saved.
_FEATURES = np.array(KIND_FEATURES, np.float32)
_MASKED = masked_logit(torch.float32)


def logits(config: RNetConfig, weights: SimpleNamespace, inputs: ReaderInputs) -> tuple[Tensor, Tensor] | None:
    """None where the attention kernel would not be exact. `weights` mirrors the model's modules."""
    return _Pass(config, HostBatch(inputs)).logits(weights)


class _Pass:
    def __init__(self, config: RNetConfig, batch: HostBatch) -> None:
        self.config, self.batch, self.integers, self.threads = config, batch, config.integer_products, thread_count()

    def logits(self, weights: SimpleNamespace) -> tuple[Tensor, Tensor] | None:
        rnet, layout, linear = weights.rnet, self.batch.passages, self.linear

        # 1. Words, and 2. encoding.
        questions, passages, rows = self.encode(rnet, self.embed(rnet.embeddings))

        # 3. Gated matching.
        width = questions.shape[1]
        joined = _empty(len(rows), 2 * width)  # Matching's output, and beside it the context from self-matching.
        states = joined[:, :width]
        self.match(rnet.matching, passages, rows, questions, states)

        # 4. Self-matching.
        if layer := getattr(rnet, "self_matching", None):
            both = linear(states, layer.query.weight, layer.key.weight)
            if not max(both.max(), -both.min()) <= attention_kernel.LIMIT:
                return None
            arguments = (*_halves(both), layer.score, states, joined[:, width:], _NO_MATRIX, self.integers)
            run_all([attention_kernel.forward.ready(*share, *arguments) for share in shares(layout, self.threads)])
            states = self.bigru(layer.gru, linear(joined, layer.gate.weight, gate=True), layout)
        if extra := getattr(rnet, "extra_gru", None):
            states = self.bigru(extra, states, layout)

        # 5. Question pooling, and 6. the pointer.
        pooling = weights.pooling
        queries = pooling.key.bias[None].repeat(len(layout), 0)
        _, state = _pool(self.batch.questions, queries, linear(questions, pooling.key.weight), pooling.score, questions)
        return self.point(weights.pointer, states, state)

    def embed(self, embeddings: SimpleNamespace) -> Array:
        vectors = embeddings.words.weight.take(self.batch.word_ids, 0)
        if not hasattr(embeddings, "characters"):
            return vectors
        layout, rows = self.batch.spelled()
        table = embeddings.characters.weight[: rows.max() + 1]
        forward, backward = _halves(self.bigru(embeddings.character_gru, table, layout, rows))
        return np.concatenate([vectors, forward[layout.starts + layout.lengths - 1], backward[layout.starts]], axis=1)

    def encode(self, rnet: SimpleNamespace, words: Array) -> tuple[Array, Array, Array]:
        """The questions' tokens, a table for the passages, and each passage token's row in it."""

        def read(encoder: SimpleNamespace, table: Array, layout: HostLayout, rows: Array | None) -> Array:
            for layer in vars(encoder.layers).values():
                table, rows = self.bigru(layer, table, layout, rows), None
            return table

        config, batch = self.config, self.batch
        rows, boundary, word_match = batch.rows, batch.boundary, config.word_match
        if word_match != "none":
            learned = np.atleast_2d(rnet.word_match.mark)
            marks = np.einsum("kf,fs->ks", _FEATURES[:, : len(learned)], learned)
            kinds = batch.kinds(words[:, : config.embedding_size if config.word_similarity else 0])
        if word_match == "encoder":
            words, rows = marked(words, rows, kinds, marks)
        question_rows = rows[:boundary]
        distinct, passage_rows, rows = distinct_passages(batch.passages, rows[boundary:])
        if hasattr(rnet, "question_encoder"):
            questions = read(rnet.question_encoder, words.take(question_rows, 0), batch.questions, None)
            passages = read(rnet.passage_encoder, words, distinct, passage_rows)
        else:
            both = HostLayout(np.concatenate([batch.questions.lengths, distinct.lengths]))
            encoded = read(rnet.passage_encoder, words, both, np.concatenate([question_rows, passage_rows]))
            questions, passages = encoded[:boundary], encoded[boundary:]
        if word_match == "matching":
            questions += marks[kinds[:boundary]]
            passages, rows = marked(passages, rows, kinds[boundary:], marks)
        return questions, passages, rows

    def match(self, cells: SimpleNamespace, words: Array, rows: Array, questions: Array, out: Array) -> None:
        width, asked, linear, calls = words.shape[1], self.batch.questions, self.linear, []
        no_weights, own_shares = _empty(0, asked.lengths.max()), self.scan_shares(self.batch.passages)
        for cell, reverse, half in zip(vars(cells).values(), (False, True), _halves(out), strict=True):
            units, gate = len(cell.score), cell.gate.weight if hasattr(cell, "gate") else _empty(0, 2 * width)
            of_words = linear(words, cell.passage_key.weight, gate[:, :width])
            of_questions = linear(questions, cell.question_key.weight, gate[:, width:])
            arguments = (
                *(reverse, asked.starts, asked.lengths, rows),
                words[:, : cell.gru.weight_ih.shape[1] - width],
                *(of_words[:, :units], of_words[:, units:], of_questions[:, :units]),
                np.concatenate([questions, of_questions[:, units:]], axis=1),
                cell.score,
                cell.gru.weight_ih,
                np.concatenate([cell.gru.weight_hh, cell.state_key.weight]),
                np.array([cell.gru.bias_ih, cell.gru.bias_hh]),
                *(half, _NO_STEPS, _NO_MATRIX, no_weights, _NO_MATRIX, _NO_MATRIX, self.integers),
            )
            calls += [matching_kernel.forward.ready(*share, *arguments) for share in own_shares]
        run_all(calls)

    def point(self, pointer: SimpleNamespace, states: Array, state: Array) -> tuple[Tensor, Tensor]:
        batch, layout, linear, gru = self.batch, self.batch.passages, self.linear, pointer.gru
        keys, no_answer_key = linear(states, pointer.key.weight), (pointer.key.weight * pointer.no_answer).sum(1)
        real, sequences = np.arange(layout.lengths.max()) < layout.lengths[:, None], np.arange(len(layout))

        def step(state: Array) -> tuple[Tensor, Array]:
            queries = linear(state, pointer.query.weight)
            scores, summary = _pool(layout, queries, keys, pointer.score, states)
            result = np.full(batch.shape, _MASKED, np.float32)
            result.put(batch.places[batch.boundary :], scores[real])
            result[sequences, batch.cls_positions] = (np.tanh(no_answer_key + queries) * pointer.score).sum(1)
            return torch.from_numpy(result), summary

        start_logits, summary = step(state)
        inputs, hidden = linear(summary, gru.weight_ih), linear(state, gru.weight_hh)
        gru_kernel.cell(inputs, hidden, np.array([gru.bias_ih, gru.bias_hh]), state)
        return start_logits, step(state)[0]

    def bigru(self, gru: SimpleNamespace, table: Array, layout: HostLayout, rows: Array | None = None) -> Array:
        rows, own_shares = np.arange(len(table)) if rows is None else rows, self.scan_shares(layout)
        out, calls = _empty(len(rows), 2 * gru.weight_hh_l0.shape[1]), []
        inputs = _halves(self.linear(table, gru.weight_ih_l0, gru.weight_ih_l0_reverse))
        directions = (
            (False, gru.weight_hh_l0, gru.bias_ih_l0, gru.bias_hh_l0),
            (True, gru.weight_hh_l0_reverse, gru.bias_ih_l0_reverse, gru.bias_hh_l0_reverse),
        )
        for (reverse, weight, *biases), own_inputs, half in zip(directions, inputs, _halves(out), strict=True):
            arguments = (reverse, own_inputs, rows, weight, np.array(biases), half, _NO_STEPS)
            calls += [gru_kernel.forward.ready(*share, *arguments, self.integers) for share in own_shares]
        run_all(calls)
        return out

    def scan_shares(self, layout: HostLayout) -> list[tuple[Array, ...]]:
        """The two directions of a scan already fill two threads."""
        return shares(layout, (self.threads + 1) // 2)

    def linear(self, inputs: Array, *weights: Array, gate: bool = False) -> Array:
        """The products with each weight, side by side."""
        if inputs.shape[1] != weights[0].shape[1]:  # The kernel refuses this too, in its own terms.
            raise InputError(f"A layer that takes {weights[0].shape[1]} features was given {inputs.shape[1]}.")
        out, first = _empty(len(inputs), sum(map(len, weights))), 0
        parts = min(self.threads, len(inputs) // _ROWS_WORTH_A_THREAD)
        for weight in [np.concatenate(weights)] if len(inputs) >= _MANY_ROWS else weights:
            own, first = out[:, first : first + len(weight)], first + len(weight)
            if parts <= 1:
                dense_kernel.linear(inputs, weight, gate, self.integers, own)
            else:
                bounds = pairwise(len(inputs) * part // parts for part in range(parts + 1))
                run_all(
                    [dense_kernel.linear.ready(inputs[a:b], weight, gate, self.integers, own[a:b]) for a, b in bounds]
                )
        return out


def _pool(layout: HostLayout, queries: Array, keys: Array, score: Array, values: Array) -> tuple[Array, Array]:
    scores, pooled = _empty(len(layout), layout.lengths.max()), _empty(len(layout), values.shape[1])
    dense_kernel.pool(layout.starts, layout.lengths, queries, keys, score, values, scores, pooled)
    return scores, pooled


def _empty(rows: int, columns: int) -> Array:
    """A matrix. A large one starts on a cache line, so that vectors do not span two."""
    if rows < _MANY_ROWS:
        return np.empty((rows, columns), np.float32)
    memory = np.empty(rows * columns + 16, np.float32)
    skip = -memory.__array_interface__["data"][0] % 64 // 4
    return memory[skip : skip + rows * columns].reshape(rows, columns)


def _halves(matrix: Array) -> tuple[Array, Array]:
    return matrix[:, : matrix.shape[1] // 2], matrix[:, matrix.shape[1] // 2 :]
