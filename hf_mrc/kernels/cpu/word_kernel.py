"""The bookkeeping before R-Net's layers, for inference: the twins of `word_batch.py` and `word_match.py`.

Tokens lie end to end, those of all the questions first. `lengths` has the questions' and then the passages'.
"""

import numpy as np
from numba import njit

from hf_mrc.errors import InputError
from hf_mrc.kernels.cpu.checks import expect, expect_rows, expect_shape, starts_of
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.kernels.cpu.linalg import (
    PANEL,
    ROWS,
    Array,
    copy_row,
    empty,
    matmul,
    pack_transposed,
    padded,
    prefetch_row,
    routine,
    scratch,
    whole_vectors,
)
from hf_mrc.kernels.cpu.simd import (
    LANES,
    helper,
    lane_max,
    load,
    load_whole,
    maximum,
    prefetch,
    rounded,
    splat,
    store,
    store_whole,
)
from hf_mrc.modeling.shapes import SHORTEST_NORM, SIMILARITY_STEPS, WHOLE_NORM

_MIXER = 0x1E3779B97F4A7C15  # Any large odd number, for hashing.


@Kernel
def split(ids: Array, real: Array, separator_id: int) -> tuple[Array, Array]:
    """The `lengths`, and the places in the flattened input: of each token, and then of each sequence's [CLS]."""
    batch, length = ids.shape
    expect_shape(real, (batch, length))

    lengths, places = np.empty(2 * batch, np.int64), np.empty(batch * (length + 2), np.int64)
    count, cls_places = 0, np.empty(batch, np.int64)
    for part in range(2 * batch):
        sequence, is_passage = part % batch, part >= batch
        before, cls, separator = count, -1, -1
        for at in range(length):
            if real[sequence, at]:
                cls = at if cls < 0 else cls
                if ids[sequence, at] == separator_id:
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
    for sequence in range(batch):
        places[count + sequence] = cls_places[sequence]
    return lengths, places[: count + batch]


@Kernel
def distinct(places: Array, ids: Array, spellings: Array) -> tuple[Array, Array, Array, Array]:
    """Each token's row among the distinct words. Then their ids, their counts of bytes, and those bytes end to end.

    A word without any is one padding byte.
    """
    tokens, width = len(places), spellings.shape[1]
    expect_shape(spellings, (len(ids), max(width, 1)))
    expect_rows(places, tokens, len(ids))

    rows, firsts, word_ids, sizes = np.empty((4, tokens), np.int64)
    slots, letters, count, spelled = np.full(2 * tokens, -1), np.empty(tokens * width, np.int64), 0, 0
    for token, place in enumerate(places):
        key, size = ids[place], 0
        for at in range(width):
            key, size = key * _MIXER + spellings[place, at], size + (spellings[place, at] != 0)
        slot = ((key * _MIXER) >> 32) % len(slots)
        while slots[slot] >= 0:
            other = firsts[slots[slot]]
            same = ids[other] == ids[place]
            for at in range(width):
                same &= spellings[other, at] == spellings[place, at]
            if same:
                break
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot], firsts[count], word_ids[count], sizes[count] = count, place, ids[place], max(size, 1)
            for at in range(sizes[count]):
                letters[spelled + at] = spellings[place, at]
            count, spelled = count + 1, spelled + sizes[count]
        rows[token] = slots[slot]
    return rows, word_ids[:count], sizes[:count], letters[:spelled]


@Kernel
def join(table: Array, ids: Array, sizes: Array, states: Array) -> Array:
    """Each word's vector, and beside it the two final states of a BiGRU over its bytes."""
    words, width, units = len(sizes), table.shape[1], states.shape[1] // 2
    expect(table, table.shape)
    expect_rows(ids, words, len(table))
    expect(states, (len(states), 2 * units))

    out = empty(words, width + 2 * units)
    for word, start in enumerate(starts_of(sizes, len(states))):
        prefetch_row(table, ids[min(word + 4, words - 1)])
        copy_row(out, word, table, ids[word])
        for j in range(0, units, LANES):
            store(out, (word, width + j), load(states, (start + sizes[word] - 1, j)))
        for j in range(units, 2 * units, LANES):
            store(out, (word, width + j), load(states, (start, j)))
    return out


@njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, fastmath={"reassoc"})
def _squared_length(vectors: Array, row: int) -> float:
    """In float64, where the order of the sum hardly matters, so that LLVM may use vectors on contiguous rows."""
    total = 0.0
    for j in range(vectors.shape[1]):
        total += np.float64(vectors[row, j]) * vectors[row, j]
    return total


@routine
def _scales(vectors: Array) -> Array:
    """What brings each row to the length WHOLE_NORM."""
    scales, own = np.empty(len(vectors), np.float32), empty(1, vectors.shape[1])
    for row in range(len(vectors)):
        copy_row(own, 0, vectors, row)
        scales[row] = WHOLE_NORM / max(np.sqrt(_squared_length(own, 0)), SHORTEST_NORM)
    return scales


@helper
def _copy_whole(target: Array, row: int, vectors: Array, scales: Array, words: Array, at: int) -> None:
    """The vector of `words[at]`, in whole numbers."""
    word, later = words[at], words[min(at + ROWS, len(words) - 1)]
    for j in range(0, vectors.shape[1], LANES):
        store_whole(target, (row, j), rounded(load(vectors, (word, j)) * scales[word]))
        prefetch(vectors, (later, j))


@routine
def _closest(vectors: Array, scales: Array, asked: Array, read: Array, for_asked: Array, for_read: Array) -> None:
    """Each word's highest product with a word of the other text, and at least 0."""
    question = padded(whole_vectors(len(asked)), vectors.shape[1])  # Whole squares are much quicker to transpose.
    block, products = scratch(vectors.shape[1]), scratch(len(asked))
    highest = padded(1, len(asked))
    for word in range(len(asked)):
        _copy_whole(question, word, vectors, scales, asked, word)
    packed = pack_transposed(question)[:, :PANEL]
    for first in range(0, len(read), ROWS):
        count = min(ROWS, len(read) - first)
        for row in range(count):
            _copy_whole(block, row, vectors, scales, read, first + row)
        matmul(products, block, packed, count)
        for row in range(count):
            best = splat(0)
            for word in range(0, len(asked), LANES):
                product = load(products, (row, word))
                best = maximum(product, best)
                store_whole(highest, (0, word), maximum(product, load_whole(highest, (0, word))))
            for_read[first + row] = lane_max(best)
    for word in range(len(asked)):
        for_asked[word] = highest[0, word]


@Kernel
def token_kinds(lengths: Array, identities: Array, rows: Array, vectors: Array) -> Array:
    """Where the distinct words' `vectors` have no columns, a kind tells only of the match."""
    tokens, batch, similarity = len(rows), len(lengths) // 2, vectors.shape[1] > 0
    expect_shape(identities, (tokens,))
    expect_rows(rows, tokens, len(vectors))
    expect(vectors, vectors.shape)

    starts, kinds = starts_of(lengths, tokens), np.zeros(tokens, np.int64)
    scales, closest = _scales(vectors), np.zeros(tokens, np.float32)
    words, for_words = np.empty(tokens, np.int64), np.empty(tokens, np.float32)  # A passage's, each once.
    places, count = np.full(len(vectors), -1), 0  # A word's last place among those.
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
            before = count
            for word in rows[start:stop]:
                if places[word] < before:
                    places[word], words[count], count = count, word, count + 1
            _closest(vectors, scales, rows[first:last], words[before:count], closest[first:last], for_words[before:])
            for read in range(start, stop):
                closest[read] = for_words[places[rows[read]]]
    for token in range(tokens):
        kinds[token] += 4 * int(min(np.rint(closest[token] * (SIMILARITY_STEPS / WHOLE_NORM**2)), SIMILARITY_STEPS))
    return kinds


@Kernel
def mark(table: Array, rows: Array, kinds: Array, marks: Array) -> tuple[Array, Array]:
    """The twin of `WordMatch`: a row for each pair of row and kind that occurs, and each token's."""
    tokens, width = len(rows), table.shape[1]
    expect(table, (len(table), width))
    expect_rows(rows, tokens, len(table))
    expect_rows(kinds, tokens, len(marks))
    expect(marks, (len(marks), width))

    marked, marked_rows = empty(tokens, width), np.empty(tokens, np.int64)
    found, count = np.full(len(table) * len(marks), -1), 0
    for token in range(tokens):
        row, kind = rows[token], kinds[token]
        if found[row * len(marks) + kind] < 0:
            for j in range(0, width, LANES):
                store(marked, (count, j), load(table, (row, j)) + load(marks, (kind, j)))
            found[row * len(marks) + kind] = count
            count += 1
        marked_rows[token] = found[row * len(marks) + kind]
    return marked[:count], marked_rows
