"""The Attention-over-Attention reader as one would first write it: padded batches, `nn.GRU` and masks."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import QuestionAnsweringModelOutput


class PaddedBiGRU(nn.Module):
    """Two GRUs on a padded batch. On a CPU, the backward pass of a packed one is many times slower."""

    def __init__(self, source: nn.GRU) -> None:
        super().__init__()
        self.directions = nn.ModuleList(
            nn.GRU(source.input_size, source.hidden_size, batch_first=True) for _ in range(2)
        )
        nn.utils.vector_to_parameters(nn.utils.parameters_to_vector(source.parameters()).detach(), self.parameters())

    def forward(self, inputs: Tensor, real: Tensor) -> Tensor:
        places = torch.arange(real.shape[1], device=real.device)
        mirror = torch.where(real, real.sum(1, keepdim=True) - 1 - places, places)[:, :, None]
        backward = self.directions[1](inputs.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        return torch.cat([self.directions[0](inputs)[0], backward], dim=2)


class TextbookAoA(nn.Module):
    """With a copy of an `AoAForQuestionAnswering`'s weights. It computes the training loss alone."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        reader, self.config = copy.deepcopy(model.aoa), model.config
        self.words, self.dropout = reader.embeddings.words, nn.Dropout(self.config.dropout)
        self.document_encoder, self.query_encoder = map(PaddedBiGRU, (reader.document_encoder, reader.query_encoder))

    def encode(self, encoder: PaddedBiGRU, rows: list[Tensor]) -> tuple[Tensor, Tensor]:
        lengths, padded = torch.tensor([len(row) for row in rows]), pad_sequence(rows, batch_first=True)
        real = (torch.arange(padded.shape[1]) < lengths[:, None]).to(padded.device)
        return encoder(self.dropout(self.words(padded)), real), real

    def forward(self, input_ids: Tensor, word_identity: Tensor, start_positions: Tensor, **_: Any) -> Any:
        ends = (input_ids == self.config.sep_token_id).nonzero()[:, 1].view(-1, 2).tolist()
        queries = [row[1:middle] for row, (middle, _) in zip(input_ids, ends, strict=True)]
        documents, identities = (
            [row[middle + 1 : end] for row, (middle, end) in zip(values, ends, strict=True)]
            for values in (input_ids, word_identity)
        )
        query, in_query = self.encode(self.query_encoder, queries)
        document, in_document = self.encode(self.document_encoder, documents)
        match = document @ query.mT
        alpha = match.masked_fill(~in_document[:, :, None], -torch.inf).softmax(1)
        rows = match.masked_fill(~in_query[:, None], -torch.inf).softmax(2)
        beta = (rows * in_document[:, :, None]).sum(1) / in_document.sum(1, keepdim=True)
        attended = (alpha @ beta[:, :, None]).squeeze(2)
        is_answer = pad_sequence(identities, batch_first=True) == word_identity.gather(1, start_positions[:, None])
        loss = -(attended * is_answer).sum(1).log().mean()
        return QuestionAnsweringModelOutput(loss=loss + self.config.embedding_l2 * self.words.weight.square().sum())
