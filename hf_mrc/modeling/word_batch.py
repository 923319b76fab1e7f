"""From a reader's inputs to its questions, its passages, and their distinct words."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hf_mrc.modeling.operations import distinct_rows
from hf_mrc.modeling.ragged import Ragged, true_places, unpadded
from hf_mrc.modeling.reader_inputs import ReaderInputs


class Part:
    """The questions, or the passages, of a batch, with their tokens end to end."""

    def __init__(self, mask: Tensor, identities: Tensor) -> None:
        self.mask = mask  # (batch, length): where the part lies in the input
        self.layout = Ragged(mask.sum(1))
        self.places = true_places(mask)  # (tokens,): indices into the flattened input
        self.owners = self.places // mask.size(1)  # (tokens,): each token's sequence
        self.identities = identities.flatten().index_select(0, self.places)  # (tokens,)

    def aligned(self, values: Tensor, filler: float = 0.0) -> Tensor:
        """From (tokens, ...) to the input's (batch, length, ...)."""
        flat = values.new_full((self.mask.numel(), *values.shape[1:]), filler)
        return flat.index_copy_(0, self.places, values).view(*self.mask.shape, *values.shape[1:])


@dataclass
class WordBatch:
    word_ids: Tensor  # (distinct words,)
    spellings: Tensor  # (distinct words, bytes)
    rows: Tensor  # (tokens,): the distinct word of each of the questions' tokens, and then of the passages'
    question: Part
    passage: Part
    at_cls: Tensor  # (batch, length)
    vectors: Tensor | None = None  # (tokens, size), from `inputs_embeds`. Every token is then a distinct word.

    def parted(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """The questions' share of something in the order of `rows`, and the rest."""
        boundary = self.question.places.size(0)
        return values[:boundary], values[boundary:]

    def equal_words(self) -> Tensor:
        """Which words of a question equal which of its passage: (batch, question words, passage words)."""
        (asked, asked_real), (read, read_real) = (p.layout.pad(p.identities) for p in (self.question, self.passage))
        return (asked[:, :, None] == read[:, None]) & (asked_real & (asked != 0))[:, :, None] & read_real[:, None]

    def by_token(self, for_questions: Tensor, for_passages: Tensor) -> Tensor:
        """From (batch, question words) and (batch, passage words) to the order of `rows`."""
        asked, read = self.question.layout.grid()[1], self.passage.layout.grid()[1]
        return torch.cat([unpadded(for_questions, asked), unpadded(for_passages, read)])


def split_batch(inputs: ReaderInputs) -> WordBatch:
    at_cls, in_question, in_passage = inputs.locate()
    question, passage = Part(in_question, inputs.identities), Part(in_passage, inputs.identities)
    tokens = torch.cat([inputs.ids[:, :, None].long(), inputs.spellings.long()], dim=2).flatten(0, 1)
    places = torch.cat([question.places, passage.places])
    if inputs.vectors is None:
        (words, rows), vectors = distinct_rows(tokens.index_select(0, places)), None
    else:
        words, rows = tokens.index_select(0, places), torch.arange(places.size(0), device=places.device)
        vectors = inputs.vectors.flatten(0, 1).index_select(0, places)
    return WordBatch(words[:, 0], words[:, 1:], rows, question, passage, at_cls, vectors)


def distinct_sequences(layout: Ragged, rows: Tensor) -> tuple[Ragged, Tensor, Tensor | None]:
    """The layout and the `rows` of the distinct sequences, and each token's place among their tokens if any repeat."""
    padded, real = layout.pad(rows)
    distinct, copies = distinct_rows(padded.masked_fill(~real, -1))
    if not torch.jit.is_tracing() and len(distinct) == len(copies):
        return layout, rows, None
    kept = Ragged((distinct >= 0).sum(1))
    return kept, unpadded(distinct, distinct >= 0), unpadded(kept.grid()[0][copies], real)
