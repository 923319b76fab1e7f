"""The bookkeeping before R-Net's layers, for inference: the twins of `word_batch.py` and `word_match.py`.

Tokens lie end to end, those of all the questions first. `lengths` has the questions' and then the passages'.
"""

import numpy as np
from numba import njit

from hf_mrc.errors import InputError
from hf_mrc.kernels.cpu.checks import expect, expect_rows, expect_shape, expect_spans
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.kernels.cpu.linalg import (
    ROWS,
    Array,
    copy_row,
    empty,
    matmul,
    pack_transposed,
    prefetch_row,
    routine,
    scratch,
)
from hf_mrc.kernels.cpu.simd import LANES, load, rounded, store
from hf_mrc.modeling.shapes import SHORTEST_NORM, SIMILARITY_STEPS, WHOLE_NORM

_MIXER = 0x1E3779B97F4A7C15  # Any large odd number, for hashing.


@Kernel
def split(real: Array, separators: Array, lengths: Array, cls_places: Array, places: Array) -> int:
    """Writes each token's place in the flattened input, and returns their count."""
    batch, length = real.shape
    expect_shape(separators, (batch, length))
    expect_shape(lengths, (2 * batch,))
    expect_shape(cls_places, (batch,))
    expect_shape(places, (batch * (length + 1),))

    count = 0
    for part in range(2 * batch):
        sequence, is_passage = part % batch, part >= batch
        before, cls, separator = count, -1, -1
        for at in range(length):
            if real[sequence, at]:
                cls = at if cls < 0 else cls
                if separators[sequence, at]:
                    separator = at if separator < 0 else separator
                elif at != cls and is_passage == (separator >= 0):
                    places[count] = sequence * length + at
                    count += 1
        if separator < 0:
            raise InputError("a sequence without a separator")
        if count == before:  # An empty part is read as the special token before it.
            places[count] = sequence * length + (separator if is_passage else cls)
            count += 1
        lengths[part], cls_places[sequence] = count - before, sequence * length + cls
    return count


@Kernel
def distinct(ids: Array, spellings: Array, rows: Array, firsts: Array) -> int:
    """Writes each token's row among the distinct words, and each of those's first token. Returns their count."""
    tokens, width = spellings.shape
    expect_shape(ids, (tokens,))
    expect_shape(rows, (tokens,))
    expect_shape(firsts, (tokens,))

    slots, count = np.full(2 * tokens, -1), 0
    for token in range(tokens):
        key = ids[token]
        for at in range(width):
            key = key * _MIXER + spellings[token, at]
        slot = ((key * _MIXER) >> 32) % len(slots)
        while slots[slot] >= 0:
            other = firsts[slots[slot]]
            same = ids[other] == ids[token]
            for at in range(width):
                same &= spellings[other, at] == spellings[token, at]
            if same:
                break
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, token
            count += 1
        rows[token] = slots[slot]
    return count


@Kernel
def spell(spellings: Array, lengths: Array, letters: Array) -> int:
    """Writes the words' bytes end to end, and returns their count. A word without any is one padding byte."""
    words, width = spellings.shape
    expect_shape(lengths, (words,))
    expect_shape(letters, (words * width,))

    count = 0
    for word in range(words):
        length = 0
        for at in range(width):
            length += spellings[word, at] != 0
        lengths[word] = min(max(length, 1), width)
        for at in range(lengths[word]):
            letters[count + at] = spellings[word, at]
        count += lengths[word]
    return count


@Kernel
def join(table: Array, ids: Array, starts: Array, lengths: Array, states: Array, out: Array) -> None:
    """Writes each word's vector, and beside it the two final states of a BiGRU over its bytes."""
    words, width, units = len(out), table.shape[1], states.shape[1] // 2
    expect(table, table.shape)
    expect_rows(ids, words, len(table))
    expect_spans(starts, lengths, words, len(states), len(states))
    expect(states, (len(states), 2 * units))
    expect(out, (words, width + 2 * units))

    for word in range(words):
        prefetch_row(table, ids[min(word + 4, words - 1)])
        copy_row(out, word, table, ids[word])
        for j in range(0, units, LANES):
            store(out, (word, width + j), load(states, (starts[word] + lengths[word] - 1, j)))
        for j in range(units, 2 * units, LANES):
            store(out, (word, width + j), load(states, (starts[word], j)))


@njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, fastmath={"reassoc"})
def _squared_length(vectors: Array, row: int) -> float:
    """In float64, where the order of the sum hardly matters, so that LLVM may use vectors."""
    total = 0.0
    for j in range(vectors.shape[1]):
        total += np.float64(vectors[row, j]) * vectors[row, j]
    return total


@routine
def _whole_vectors(vectors: Array) -> Array:
    whole = empty(len(vectors), vectors.shape[1])
    for row in range(len(vectors)):
        total = _squared_length(vectors, row)
        scale = np.float32(WHOLE_NORM / max(np.sqrt(total), SHORTEST_NORM))
        for j in range(0, vectors.shape[1], LANES):
            store(whole, (row, j), rounded(load(vectors, (row, j)) * scale))
    return whole


@routine
def _closest(whole: Array, asked: Array, read: Array, for_asked: Array, for_read: Array) -> None:
    """Raises each word's entry to its highest product with a word of the other text."""
    question, block, products = empty(len(asked), whole.shape[1]), scratch(whole.shape[1]), scratch(len(asked))
    for word in range(len(asked)):
        copy_row(question, word, whole, asked[word])
    packed = pack_transposed(question)
    for first in range(0, len(read), ROWS):
        count = min(ROWS, len(read) - first)
        for row in range(count):
            copy_row(block, row, whole, read[first + row])
        matmul(products, block, packed, count)
        for row in range(count):
            for word in range(len(asked)):
                product = products[row, word]
                for_asked[word] = product if product > for_asked[word] else for_asked[word]
                for_read[first + row] = product if product > for_read[first + row] else for_read[first + row]


@Kernel
def token_kinds(starts: Array, lengths: Array, identities: Array, rows: Array, vectors: Array, kinds: Array) -> None:
    """Where the distinct words' `vectors` have no columns, a kind tells only of the match."""
    tokens, batch, similarity = len(kinds), len(lengths) // 2, vectors.shape[1] > 0
    expect_spans(starts, lengths, 2 * batch, tokens, tokens)
    expect_shape(identities, (tokens,))
    expect_rows(rows, tokens, len(vectors))
    expect(vectors, vectors.shape)

    whole, closest = _whole_vectors(vectors), np.zeros(tokens, np.float32)
    for token in range(tokens):
        kinds[token] = 0
    for sequence in range(batch):
        first, start = starts[sequence], starts[batch + sequence]
        last, stop = first + lengths[sequence], start + lengths[batch + sequence]
        for asked in range(first, last):
            matches, match = 0, 0
            for read in range(start, stop if identities[asked] else start):
                if identities[read] == identities[asked]:
                    matches, match = matches + 1, read
                    kinds[asked] = kinds[read] = 2
            if similarity and matches == 1:
                kinds[asked] = kinds[match] = 3
        if similarity:
            _closest(whole, rows[first:last], rows[start:stop], closest[first:last], closest[start:stop])
    for token in range(tokens):
        kinds[token] += 4 * int(min(np.rint(closest[token] * (SIMILARITY_STEPS / WHOLE_NORM**2)), SIMILARITY_STEPS))


@Kernel
def mark(table: Array, rows: Array, kinds: Array, marks: Array, marked: Array, marked_rows: Array) -> int:
    """Writes a row for each pair of row and kind that occurs, and each token's. Returns the count of pairs."""
    tokens, width = marked.shape
    expect(table, (len(table), width))
    expect_rows(rows, tokens, len(table))
    expect_rows(kinds, tokens, len(marks))
    expect(marks, (len(marks), width))
    expect(marked, (tokens, width))
    expect_shape(marked_rows, (tokens,))

    found, count = np.full(len(table) * len(marks), -1), 0
    for token in range(tokens):
        row, kind = rows[token], kinds[token]
        if found[row * len(marks) + kind] < 0:
            for j in range(0, width, LANES):
                store(marked, (count, j), load(table, (row, j)) + load(marks, (kind, j)))
            found[row * len(marks) + kind] = count
            count += 1
        marked_rows[token] = found[row * len(marks) + kind]
    return count
