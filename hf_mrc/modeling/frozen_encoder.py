"""A BERT that is never trained, with its matrices stored as 8-bit integers. It reads question and passage together."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hf_mrc.modeling.operations import Operation
from hf_mrc.modeling.ragged import true_places
from hf_mrc.modeling.shapes import COSINE_SCALE, RELEVANCE_SCALE, EncoderShape
from hf_mrc.modeling.word_batch import Part, WordBatch


class FrozenStates(NamedTuple):
    """For the tokens of a batch, in the order of its `rows`."""

    layers: Tensor  # (layers, tokens, width): the states of each word's first piece
    # (tokens, 2 * layers + 1): in each layer, the best and then the mean cosine with the other text's words; and
    # the passage's relevance.
    features: Tensor


class Int8Linear(nn.Module):
    weight: Tensor
    scale: Tensor
    bias: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(outputs, inputs, dtype=torch.int8))
        self.register_buffer("scale", torch.zeros(outputs))
        self.register_buffer("bias", torch.zeros(outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs, self.weight * self.scale[:, None], self.bias)


class FrozenNorm(nn.Module):
    weight: Tensor
    bias: Tensor

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.size, self.epsilon = (shape.width,), shape.epsilon
        self.register_buffer("weight", torch.zeros(shape.width))
        self.register_buffer("bias", torch.zeros(shape.width))

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.layer_norm(inputs, self.size, self.weight, self.bias, self.epsilon)


class FrozenLayer(nn.Module):
    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.attention = Int8Linear(shape.width, 3 * shape.width)  # Queries, keys and values.
        self.attention_out = Int8Linear(shape.width, shape.width)
        self.attention_norm = FrozenNorm(shape)
        self.inner = Int8Linear(shape.width, shape.inner_width)
        self.out = Int8Linear(shape.inner_width, shape.width)
        self.out_norm = FrozenNorm(shape)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        queries, keys, values = self.attention(states).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, real[:, None, None])
        states = self.attention_norm(states + self.attention_out(attended.transpose(1, 2).flatten(2)))
        return self.out_norm(states + self.out(nn.functional.gelu(self.inner(states))))


class FrozenEncoder(nn.Module):
    """Its weights are buffers, so no optimizer finds them. `relevance` is zero unless its source ranks passages."""

    pieces: Tensor
    piece_scales: Tensor
    positions: Tensor
    types: Tensor

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.shape = shape
        self.register_buffer("pieces", torch.zeros(shape.pieces, shape.width, dtype=torch.int8))
        self.register_buffer("piece_scales", torch.zeros(shape.pieces, 1))
        self.register_buffer("positions", torch.zeros(shape.positions, shape.width))
        self.register_buffer("types", torch.zeros(2, shape.width))
        self.norm = FrozenNorm(shape)
        self.layers = nn.ModuleList(FrozenLayer(shape) for _ in range(shape.layers))
        self.pooler = Int8Linear(shape.width, shape.width)
        self.relevance = Int8Linear(shape.width, 1)

    def forward(self, batch: WordBatch, piece_ids: Tensor) -> FrozenStates:
        rows = _lay_out(_Pieces.of(batch.question, piece_ids), _Pieces.of(batch.passage, piece_ids), self.shape)
        states = self.pieces[rows.ids] * self.piece_scales[rows.ids] + self.types[rows.types]
        states, layers = self.norm(states + self.positions[: rows.ids.size(1)]), []
        for layer in self.layers:
            states = layer(states, rows.real)
            layers.append(states.flatten(0, 1).index_select(0, rows.places))
        scores = self.relevance(self.pooler(states[:, 0]).tanh())[:, 0]
        relevance = scores[rows.firsts].scatter_reduce(0, rows.owners, scores, "amax")  # Of the best chunk.
        owners = torch.cat([batch.question.owners, batch.passage.owners])
        best, mean = zip(*(_cosines(batch, words) for words in layers), strict=True)
        cosines = COSINE_SCALE * (torch.stack([*best, *mean], dim=1) - 0.5)
        return FrozenStates(torch.stack(layers), torch.cat([cosines, RELEVANCE_SCALE * relevance[owners, None]], dim=1))


@Operation
def frozen_states(encoder: FrozenEncoder, batch: WordBatch, piece_ids: Tensor) -> FrozenStates:
    return encoder(batch, piece_ids)


class _Pieces(NamedTuple):
    """Those of a batch's questions, or of its passages, end to end."""

    ids: Tensor  # (pieces,)
    counts: Tensor  # (batch,)
    starts: Tensor  # (batch,)
    owners: Tensor  # (tokens,): each word's sequence
    firsts: Tensor  # (tokens,): its first piece within that sequence or, for a word without one, the next piece

    @classmethod
    def of(cls, part: Part, piece_ids: Tensor) -> "_Pieces":
        words = piece_ids.flatten(0, 1).index_select(0, part.places).long()
        sizes = (words != 0).sum(1)
        counts = torch.zeros_like(part.layout.lengths).scatter_add(0, part.owners, sizes)
        starts = counts.cumsum(0) - counts
        ids = words.flatten()[true_places(words != 0)] - 1
        return cls(ids, counts, starts, part.owners, sizes.cumsum(0) - sizes - starts[part.owners])


class _Rows(NamedTuple):
    """The encoder's input: `[CLS] question [SEP] chunk [SEP]` for each chunk of each passage."""

    ids: Tensor  # (rows, length), as are the next two
    types: Tensor
    real: Tensor
    owners: Tensor  # (rows,): each row's sequence
    firsts: Tensor  # (batch,): each sequence's first row
    places: Tensor  # (tokens,): each word's index into the flattened rows


def _lay_out(question: _Pieces, passage: _Pieces, shape: EncoderShape) -> _Rows:
    """A passage that does not fit is cut into chunks of one size, the last of which ends with it."""
    asked = question.counts.clamp(max=shape.most_question_pieces)
    chunks = _divided_up(passage.counts, shape.positions - 3 - asked).clamp(min=1)
    size, firsts = _divided_up(passage.counts, chunks), chunks.cumsum(0) - chunks
    owners = torch.repeat_interleave(chunks)
    numbers = torch.arange(owners.size(0), device=owners.device) - firsts[owners]
    starts = torch.minimum(numbers * size[owners], (passage.counts - size)[owners])

    at = torch.arange((asked + size).max() + 3, device=owners.device)[None]  # type: ignore[call-overload]
    head = asked[owners, None] + 2
    end = head + size[owners, None]
    table = torch.cat([question.ids.new_tensor([shape.cls_id, shape.sep_id]), question.ids, passage.ids])
    in_question = 2 + question.starts[owners, None] + at - 1
    in_passage = 2 + question.ids.size(0) + (passage.starts[owners] + starts)[:, None] + at - head
    sources = torch.where(at < head - 1, in_question * (at > 0), torch.where((at >= head) & (at < end), in_passage, 1))

    own, length = passage.owners, at.size(1)
    row = firsts[own] + torch.minimum(passage.firsts // size[own].clamp(min=1), chunks[own] - 1)
    places = [
        firsts[question.owners] * length + 1 + torch.minimum(question.firsts, asked[question.owners]),
        row * length + asked[own] + 2 + passage.firsts - starts[row],
    ]
    return _Rows(table[sources], (at >= head).long(), at <= end, owners, firsts, torch.cat(places))


def _divided_up(counts: Tensor, parts: Tensor) -> Tensor:
    return (counts + parts - 1) // parts


def _cosines(batch: WordBatch, words: Tensor) -> tuple[Tensor, Tensor]:
    """Each token's best and mean cosine with the words of the other text. Padding repeats a real word."""
    questions, passages = batch.parted(nn.functional.normalize(words, dim=1))
    (asked, asked_real), (read, read_real) = batch.question.layout.pad(questions), batch.passage.layout.pad(passages)
    cosines = asked @ read.transpose(1, 2)  # (batch, question words, passage words)
    for_questions = (cosines * read_real[:, None]).sum(2) / batch.passage.layout.lengths[:, None]
    for_passages = (cosines * asked_real[:, :, None]).sum(1) / batch.question.layout.lengths[:, None]
    return batch.by_token(cosines.amax(2), cosines.amax(1)), batch.by_token(for_questions, for_passages)
