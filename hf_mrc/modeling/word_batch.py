"""From `[CLS] question [SEP] passage [SEP]` to distinct words, questions and passages.

This is integer bookkeeping, done on the host with one transfer for each input.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from hf_mrc.errors import InputError
from hf_mrc.modeling.ragged import Ragged, distinct_rows


@dataclass
class Part:
    """The questions, or the passages, of a batch."""

    layout: Ragged
    mask: np.ndarray  # (batch, length): where the part lies in the input
    words: np.ndarray  # (tokens,): each token's row among the batch's distinct words
    matched: np.ndarray  # (tokens,): whether the word occurs in the other part too
    identities: np.ndarray  # (tokens,): equal for the equal words of a sequence, or 0

    def places(self) -> Tensor:
        """Each token's index in the flattened (batch * length) input."""
        return self.layout.to_device(np.flatnonzero(self.mask))

    def distinct(self) -> tuple[Ragged, np.ndarray, np.ndarray]:
        """The layout and the words of the distinct sequences, and each token's place among their tokens."""
        seen: dict[bytes, int] = {}
        bounds = zip(self.layout.starts.tolist(), self.layout.lengths.tolist(), strict=True)
        copies = np.array([seen.setdefault(self.words[at : at + n].tobytes(), len(seen)) for at, n in bounds])
        if len(seen) == len(copies):
            return self.layout, self.words, np.arange(len(self.words))
        kept = np.unique(copies, return_index=True)[1]
        layout = Ragged(self.layout.lengths[kept], self.layout.device)
        return layout, self.words[self.layout.tokens_of(kept)], layout.tokens_of(copies)


@dataclass
class WordBatch:
    word_ids: np.ndarray  # (distinct words,)
    spellings: np.ndarray  # (distinct words, bytes)
    question: Part
    passage: Part
    cls_positions: np.ndarray  # (batch,)

    def all_words(self) -> np.ndarray:
        """`words`, for the questions' tokens and then the passages'."""
        return np.concatenate([self.question.words, self.passage.words])

    def with_words(self, words: np.ndarray) -> "WordBatch":
        """A copy whose tokens, in the order of `all_words`, have other rows."""
        question, passage = np.split(words, [len(self.question.words)])
        return replace(
            self, question=replace(self.question, words=question), passage=replace(self.passage, words=passage)
        )


def split_batch(
    input_ids: Tensor, attention_mask: Tensor, char_ids: Tensor, word_identity: Tensor, sep_token_id: int
) -> WordBatch:
    """Split at `[SEP]`. Padding may be on either side. A `word_identity` of 0 matches nothing."""
    shapes = {"attention_mask": attention_mask.shape, "word_identity": word_identity.shape}
    for name, shape in {**shapes, "char_ids": char_ids.shape[:-1]}.items():
        if shape != input_ids.shape:
            raise InputError(f"{name} covers {tuple(shape)} tokens, but input_ids has {tuple(input_ids.shape)}.")
    ids, identity = input_ids.cpu().numpy(), word_identity.cpu().numpy()
    real = attention_mask.bool().cpu().numpy()
    separators = (ids == sep_token_id) & real
    if not separators.any(1).all():
        raise InputError(
            "Each sequence must be `[CLS] question [SEP] context [SEP]`, but one has no [SEP]. "
            "Use the model's own tokenizer, with its special tokens."
        )
    batch = np.arange(len(ids))
    cls_positions, first_separators = real.argmax(1), separators.argmax(1)
    after_question = np.arange(ids.shape[1]) >= first_separators[:, None]
    in_question, in_passage = real & ~after_question, real & after_question & ~separators
    in_question[batch, cls_positions] = False
    # An empty part is read as the special token before it, so that no layer meets an empty sequence.
    in_question[batch, cls_positions] = ~in_question.any(1)
    in_passage[batch, first_separators] = ~in_passage.any(1)

    columns = np.flatnonzero(in_question.any(0))
    question_identity = np.where(in_question, identity, 0)[:, columns]
    equal = question_identity[:, :, None] == identity[:, None]  # (batch, question, length)
    equal &= (in_passage & (identity != 0))[:, None]
    matched = equal.any(1)
    matched[:, columns] |= equal.any(2)

    used = in_question | in_passage
    used_ids, spellings = ids[used], char_ids.to(torch.uint8).cpu().numpy()[used]
    first, inverse = distinct_rows(np.hstack([used_ids[:, None].view(np.uint8), spellings]))
    words = np.zeros(ids.shape, np.int64)
    words[used] = inverse
    question, passage = (
        Part(Ragged(mask.sum(1), input_ids.device), mask, words[mask], matched[mask], identity[mask])
        for mask in (in_question, in_passage)
    )
    return WordBatch(used_ids[first], spellings[first], question, passage, cls_positions)
