"""Cuts a context into overlapping windows, and joins windows into a model's batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hf_mrc.answering.options import Options
from hf_mrc.errors import InputError
from hf_mrc.tokenization.text_encoder import TextEncoder, Tokens

DEFAULT_SEQ_LEN = 384
DEFAULT_STRIDE = 128


@dataclass
class Window:
    """A question with the context's tokens from `start` up to `stop`."""

    question: np.ndarray
    context: Tokens
    start: int
    stop: int
    shift: int  # Context token t is at position t + shift of the model's input.
    length: int
    cls_position: int


def make_windows(encoder: TextEncoder, question: Tokens, context: Tokens, options: Options) -> list[Window]:
    """Windows that together hold every token of the context, each sharing `doc_stride` with the next."""
    limit = encoder.tokenizer.model_max_length
    max_seq_len = options.max_seq_len or min(DEFAULT_SEQ_LEN, limit)
    if max_seq_len > limit:
        raise InputError(f"max_seq_len={max_seq_len} is more than the {limit} tokens that this model reads.")
    asked = question.rows[: options.max_question_len]
    around = len(asked) + encoder.special_count
    room = max_seq_len - around
    stride = min(DEFAULT_STRIDE, max(room, 0) // 2) if options.doc_stride is None else options.doc_stride
    if len(context) > room and stride >= room:
        raise InputError(
            f"max_seq_len={max_seq_len} leaves {max(room, 0)} tokens for the context beside a question of "
            f"{len(asked)}, which must be more than doc_stride={stride}. Raise max_seq_len, or lower doc_stride "
            "or max_question_len."
        )
    before, between, _ = map(len, encoder.special_ids)
    position = before + len(asked) + between if encoder.question_first else before
    windows = []
    for start in range(0, len(context) - stride, room - stride) if len(context) > room else [0]:
        stop = min(start + room, len(context))
        length = around + stop - start
        windows.append(
            Window(asked, context, start, stop, position - start, length, length - 1 if encoder.cls_last else 0)
        )
    return windows


def collate(encoder: TextEncoder, windows: Sequence[Window]) -> dict[str, np.ndarray]:
    """Model inputs, padded on the right."""
    lengths = np.array([window.length for window in windows])
    rows = np.zeros((len(windows), lengths.max(), windows[0].context.rows.shape[1]), np.int64)
    rows[..., 0] = encoder.pad_id
    types = np.zeros(rows.shape[:2], np.int64)
    before, between, after = encoder.special_ids
    for index, window in enumerate(windows):
        texts = window.question, window.context.rows[window.start : window.stop]
        first, second = texts if encoder.question_first else texts[::-1]
        row = rows[index]
        middle = len(before) + len(first)
        end = middle + len(between) + len(second)
        row[: len(before), 0] = before
        row[len(before) : middle] = first
        row[middle : middle + len(between), 0] = between
        row[middle + len(between) : end] = second
        row[end : window.length, 0] = after
        if encoder.uses_types:
            special, (one, two) = encoder.special_types, encoder.text_types
            parts = special[0], np.full(len(first), one), special[1], np.full(len(second), two), special[2]
            types[index, : window.length] = np.concatenate(parts)
    inputs = encoder.unpack(rows)
    inputs["attention_mask"] = (np.arange(rows.shape[1]) < lengths[:, None]).astype(np.int64)
    if encoder.uses_types:
        inputs["token_type_ids"] = types
    return {name: np.ascontiguousarray(values) for name, values in inputs.items()}
