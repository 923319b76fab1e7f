"""The whole of R-Net: the kernels called straight from NumPy.

For one question, the modules and torch's small operations would take longer than the kernels. The numbered steps are
those of `modeling_rnet.py`, to which the tests hold them.
"""

import numpy as np

from hf_mrc.kernels.cpu import attention_kernel, dense_kernel, gru_kernel, matching_kernel
from hf_mrc.kernels.cpu.host_batch import HostBatch, distinct_passages, marked
from hf_mrc.kernels.cpu.linalg import Array
from hf_mrc.kernels.cpu.packed import empty
from hf_mrc.kernels.cpu.rnet_weights import BiGRU, Encoder, PackedRNet
from hf_mrc.kernels.host_layout import HostLayout
from hf_mrc.kernels.threads import run_all, shares, thread_count
from hf_mrc.modeling.shapes import MASKED_LOGIT

_NO_MATRIX, _NO_STEPS = np.empty((0, 0), np.float32), np.empty((0, 0, 0), np.float32)  # Nothing is saved.


def logits(weights: PackedRNet, batch: HostBatch, added: list[Array] | None) -> Array | None:
    """The start's and the end's, as (2, batch, length). None where the attention kernel would not be exact.

    `added` is what `ContextualVectors` gives, or None for a reading without the contextual encoder.
    """
    return _Pass(weights, batch).logits(added)


class _Pass:
    def __init__(self, weights: PackedRNet, batch: HostBatch) -> None:
        self.weights, self.batch, self.integers, self.threads = weights, batch, weights.integers, thread_count()

    def logits(self, added: list[Array] | None) -> Array | None:
        layout, boundary = self.batch.passages, self.batch.boundary

        # 1. Words, and 2. encoding.
        questions, passages, rows = self.encode(self.embed(), added[0] if added else None)
        if added:
            questions, passages = questions + added[1][:boundary], passages.take(rows, 0) + added[1][boundary:]
            rows = np.arange(len(rows))

        # 3. Gated matching.
        width = questions.shape[1]
        joined = empty(len(rows), 2 * width)  # Matching's output, and beside it the context from self-matching.
        states = joined[:, :width]
        self.match(passages, rows, questions, states)
        if added:
            states += added[2][boundary:]

        # 4. Self-matching.
        if layer := self.weights.self_matching:
            both = layer.queries_and_keys(states)
            if not max(both.max(), -both.min()) <= attention_kernel.LIMIT:
                return None
            arguments = (*_halves(both), layer.score, states, joined[:, width:], _NO_MATRIX, self.integers)
            run_all([attention_kernel.forward.ready(*share, *arguments) for share in shares(layout, self.threads)])
            states = self.scan(layer.gru, layer.gru.project(layer.gate(joined, gate=True)), layout)
        if extra := self.weights.extra_gru:
            states = self.scan(extra, extra.project(states), layout)

        # 5. Question pooling, and 6. the pointer.
        pointer = self.weights.pointer
        queries, keys = pointer.pooling_query.repeat(len(layout), 0), pointer.pooling_key(questions)
        return self.point(states, _pool(self.batch.questions, queries, keys, pointer.pooling_score, questions)[1])

    def embed(self) -> Array:
        if not self.weights.spelling:
            return self.weights.words.take(self.batch.word_ids, 0)
        layout, rows = self.batch.spelled()
        states = self.scan(self.weights.spelling, self.weights.characters, layout, rows)
        return self.batch.joined(self.weights.words, layout, states)

    def encode(self, words: Array, added: Array | None) -> tuple[Array, Array, Array]:
        """The questions' tokens, a table for the passages, and each passage token's row in it."""
        weights, batch, boundary = self.weights, self.batch, self.batch.boundary
        if weights.word_match != "none":
            kinds = batch.kinds(words[:, : weights.words.shape[1] if weights.similarity else 0])
        word_rows = batch.rows
        if added is not None:
            words, word_rows = words.take(word_rows, 0) + added, np.arange(len(word_rows))

        def project(encoder: Encoder, table: Array, rows: Array) -> tuple[Array, Array]:
            inputs = encoder.layers[0].project(table)
            return (inputs, rows) if encoder.marks is None else marked(inputs, rows, kinds[: len(rows)], encoder.marks)

        def read(encoder: Encoder, inputs: Array, rows: Array, layout: HostLayout) -> Array:
            states = self.scan(encoder.layers[0], inputs, layout, rows)
            for layer in encoder.layers[1:]:
                states = self.scan(layer, layer.project(states), layout)
            return states

        inputs, all_rows = project(weights.passage_encoder, words, word_rows)
        distinct, passage_rows, rows = distinct_passages(batch.passages, all_rows[boundary:])
        if own := weights.question_encoder:
            asked = project(own, words.take(word_rows[:boundary], 0), np.arange(boundary))
            questions = read(own, *asked, batch.questions)
            passages = read(weights.passage_encoder, inputs, passage_rows, distinct)
        else:
            both = batch.both
            if distinct is not batch.passages:
                both = HostLayout(np.concatenate([batch.questions.lengths, distinct.lengths]))
                all_rows = np.concatenate([all_rows[:boundary], passage_rows])
            encoded = read(weights.passage_encoder, inputs, all_rows, both)
            questions, passages = encoded[:boundary], encoded[boundary:]
        if weights.word_match == "matching":
            questions += weights.marks[kinds[:boundary]]
            passages, rows = marked(passages, rows, kinds[boundary:], weights.marks)
        return questions, passages, rows

    def match(self, words: Array, rows: Array, questions: Array, out: Array) -> None:
        layer, asked, calls = self.weights.matching, self.batch.questions, []
        units, own_shares = layer.units, self.scan_shares(self.batch.passages)
        width = questions.shape[1] + layer.of_questions.width // 2 - units
        unsaved = _NO_STEPS, _NO_MATRIX, empty(0, len(questions)), _NO_MATRIX, empty(0, layer.inputs)
        halves = _halves(layer.of_words(words)), _halves(layer.of_questions(questions)), _halves(out)
        for reverse, cell, of_words, of_questions, half in zip((False, True), layer.directions, *halves, strict=True):
            arguments = (
                *(reverse, asked.starts, asked.lengths, rows),
                words[:, : layer.inputs - words.shape[1]],
                *(of_words[:, :units], of_words[:, units:], of_questions[:, :units]),
                np.concatenate([questions, of_questions[:, units:]], axis=1, out=empty(len(questions), width)),
                *(*cell, half, *unsaved, self.integers),
            )
            calls += [matching_kernel.forward.ready(*share, *arguments) for share in own_shares]
        run_all(calls)

    def point(self, states: Array, state: Array) -> Array:
        pointer, batch, layout = self.weights.pointer, self.batch, self.batch.passages
        keys, out = pointer.key(states), np.full((2, *batch.shape), MASKED_LOGIT, np.float32)
        places = batch.places[batch.boundary :]

        def step(own: Array) -> Array:
            queries = pointer.query(state)
            scores, summary = _pool(layout, queries, keys, pointer.score, states)
            own.put(places, scores)
            own.put(batch.cls_places, (np.tanh(pointer.no_answer_key + queries) * pointer.score).sum(1))
            return summary

        gru_kernel.cell(pointer.of_inputs(step(out[0])), pointer.of_state(state), pointer.biases, state)
        step(out[1])
        return out

    def scan(self, gru: BiGRU, inputs: Array, layout: HostLayout, rows: Array | None = None) -> Array:
        """A BiGRU's states, from a table of its projected inputs."""
        rows, own_shares = np.arange(len(inputs)) if rows is None else rows, self.scan_shares(layout)
        out, calls = empty(len(rows), 2 * gru.units), []
        for reverse, cell, own, half in zip((False, True), gru.directions, _halves(inputs), _halves(out), strict=True):
            arguments = (reverse, own, rows, *cell, half, _NO_STEPS, self.integers)
            calls += [gru_kernel.forward.ready(*share, *arguments) for share in own_shares]
        run_all(calls)
        return out

    def scan_shares(self, layout: HostLayout) -> list[tuple[Array, ...]]:
        """The two directions of a scan already fill two threads."""
        return shares(layout, (self.threads + 1) // 2)


def _pool(layout: HostLayout, queries: Array, keys: Array, score: Array, values: Array) -> tuple[Array, Array]:
    scores, pooled = np.empty(len(keys), np.float32), empty(len(layout), values.shape[1])
    dense_kernel.pool(layout.starts, layout.lengths, queries, keys, score, values, scores, pooled)
    return scores, pooled


def _halves(matrix: Array) -> tuple[Array, Array]:
    return matrix[:, : matrix.shape[1] // 2], matrix[:, matrix.shape[1] // 2 :]
