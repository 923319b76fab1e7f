"""The whole of R-Net on one thread: the kernels called straight from NumPy.

For one question, the modules and torch's small operations would take longer than the kernels. The numbered steps are
those of `modeling_rnet.py`, to which the tests hold them.
"""

import numpy as np

from hf_mrc.kernels.cpu import rnet_kernel, word_kernel
from hf_mrc.kernels.cpu.host_batch import HostBatch, distinct_passages
from hf_mrc.kernels.cpu.linalg import Array
from hf_mrc.kernels.cpu.rnet_weights import BiGRU, Encoder, PackedRNet
from hf_mrc.modeling.shapes import MASKED_LOGIT


def logits(weights: PackedRNet, batch: HostBatch, added: list[Array] | None) -> Array | None:
    """The start's and the end's, as (2, batch, length). None where the attention kernel would not be exact.

    `added` is what `ContextualVectors` gives, or None for a reading without the contextual encoder.
    """
    lengths, boundary = batch.lengths, batch.boundary

    # 1. Words.
    if spelling := weights.spelling:
        spelled = rnet_kernel.bigru(batch.sizes, weights.characters, batch.letters, *spelling.recurrence)
        words = word_kernel.join(weights.words, batch.word_ids, batch.sizes, spelled)
    else:
        words = weights.words.take(batch.word_ids, 0)

    # 2. Encoding.
    questions, passages, rows = _encode(weights, batch, words, added[0] if added else None)
    if added:
        questions, passages = questions + added[1][:boundary], passages.take(rows, 0) + added[1][boundary:]
        rows = np.arange(len(rows))

    # 3. Gated matching.
    states = rnet_kernel.match(lengths, questions, passages, rows, *weights.matching)
    if added:
        states += added[2][boundary:]

    # 4. Self-matching.
    if layer := weights.self_matching:
        inputs = rnet_kernel.self_match(lengths, states, *layer.attention)
        if not len(inputs):
            return None
        states = rnet_kernel.bigru(lengths[batch.size :], inputs, np.arange(len(inputs)), *layer.gru.recurrence)
    if weights.extra_gru:
        states = _layer(weights.extra_gru, lengths[batch.size :], states)

    # 5. Question pooling, and 6. the pointer.
    out = np.full((2, *batch.shape), MASKED_LOGIT, np.float32)
    rnet_kernel.point(lengths, batch.places, questions, states, *weights.pointer, out.reshape(2, -1))
    return out


def _encode(weights: PackedRNet, batch: HostBatch, words: Array, added: Array | None) -> tuple[Array, Array, Array]:
    """The questions' tokens, a table for the passages, and each passage token's row in it."""
    boundary, lengths, word_rows = batch.boundary, batch.lengths, batch.rows
    if weights.word_match != "none":
        kinds = word_kernel.token_kinds(lengths, batch.identities, word_rows, words[:, : weights.compared])
    if added is not None:
        words, word_rows = words.take(word_rows, 0) + added, np.arange(len(word_rows))

    def project(encoder: Encoder, table: Array, rows: Array) -> tuple[Array, Array]:
        inputs = encoder.first.project(table)
        if encoder.marks is None:
            return inputs, rows
        return word_kernel.mark(inputs, rows, kinds[: len(rows)], encoder.marks)

    def read(encoder: Encoder, lengths: Array, inputs: Array, rows: Array) -> Array:
        states = rnet_kernel.bigru(lengths, inputs, rows, *encoder.first.recurrence)
        for gru in encoder.others:
            states = _layer(gru, lengths, states)
        return states

    inputs, input_rows = project(weights.passage_encoder, words, word_rows)
    if distinct := distinct_passages(lengths[batch.size :], input_rows[boundary:]):
        lengths = np.concatenate([lengths[: batch.size], distinct[0]])
        input_rows = np.concatenate([input_rows[:boundary], distinct[1]])
    if own := weights.question_encoder:
        asked = project(own, words.take(word_rows[:boundary], 0), np.arange(boundary))
        questions = read(own, lengths[: batch.size], *asked)
        passages = read(weights.passage_encoder, lengths[batch.size :], inputs, input_rows[boundary:])
    else:
        encoded = read(weights.passage_encoder, lengths, inputs, input_rows)
        questions, passages = encoded[:boundary], encoded[boundary:]
    rows = distinct[2] if distinct else np.arange(len(passages))
    if weights.word_match == "matching":
        questions += weights.marks[kinds[:boundary]]
        passages, rows = word_kernel.mark(passages, rows, kinds[boundary:], weights.marks)
    return questions, passages, rows


def _layer(gru: BiGRU, lengths: Array, inputs: Array) -> Array:
    return rnet_kernel.bigru(lengths, gru.project(inputs), np.arange(len(inputs)), *gru.recurrence)
