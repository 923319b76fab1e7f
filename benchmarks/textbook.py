"""R-Net as most people write it: padded batches, `nn.GRU`, a Python loop and broadcast attention.

The tests check the package's equations against this file, and the benchmarks measure speed against it.
It shares no code with the package, and it stays as it is.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from transformers import PreTrainedModel
from transformers.modeling_outputs import QuestionAnsweringModelOutput


def run_gru(gru: nn.GRU, inputs: Tensor, mask: Tensor) -> Tensor:
    packed = pack_padded_sequence(inputs, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
    return pad_packed_sequence(gru(packed)[0], batch_first=True, total_length=inputs.shape[1])[0]


def softmax(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.masked_fill(~mask, -torch.inf).softmax(-1)


def reverse(inputs: Tensor, mask: Tensor) -> Tensor:
    """Reverse the real words of each sequence, and leave its padding at the end."""
    index = (mask.sum(1, keepdim=True) - 1 - torch.arange(mask.shape[1], device=mask.device)) % mask.shape[1]
    return inputs.gather(1, index[..., None].expand_as(inputs))


class Matching(nn.Module):
    def __init__(self, units: int, form: str) -> None:
        super().__init__()
        self.form = form
        size = 2 * units if form == "context" else 4 * units
        self.w1, self.w2 = (nn.Linear(2 * units, units, bias=False) for _ in range(2))
        self.w3 = nn.Linear(units, units, bias=False)
        self.v = nn.Parameter(torch.zeros(units))
        self.wg = nn.Linear(size, size, bias=False) if form == "gated" else None
        self.cell = nn.GRUCell(size, units)

    def forward(self, passage: Tensor, question: Tensor, question_mask: Tensor) -> Tensor:
        question_keys = self.w1(question)
        state, states = passage.new_zeros(len(passage), len(self.v)), []
        for word in passage.unbind(1):
            scores = torch.tanh(question_keys + (self.w2(word) + self.w3(state))[:, None]) @ self.v
            context = (softmax(scores, question_mask)[:, None] @ question).squeeze(1)
            inputs = context if self.form == "context" else torch.cat([word, context], -1)
            if self.wg is not None:
                inputs = torch.sigmoid(self.wg(inputs)) * inputs
            state = self.cell(inputs, state)
            states.append(state)
        return torch.stack(states, 1)


class TextbookRNet(PreTrainedModel):
    """Has the inputs and outputs of `RNetForQuestionAnswering`, and takes the weights of one."""

    def __init__(self, model: Any) -> None:
        config = model.config
        super().__init__(config)
        units, size = config.hidden_size, config.embedding_size
        self.words = nn.Embedding(config.vocab_size, size).requires_grad_(not config.freeze_embeddings)
        if config.use_characters:
            self.characters = nn.Embedding(256, config.char_embedding_size)
            self.character_gru = nn.GRU(config.char_embedding_size, config.char_hidden_size, bidirectional=True)
            size += 2 * config.char_hidden_size
        layers = config.num_encoder_layers
        self.passage_encoder, self.question_encoder = (
            nn.GRU(size, units, layers, bidirectional=True, dropout=config.dropout if layers > 1 else 0)
            for _ in range(2)
        )
        if config.share_encoder:
            self.question_encoder = self.passage_encoder
        if config.word_match != "none":
            self.mark = nn.Parameter(torch.zeros(size if config.word_match == "encoder" else 2 * units))
        self.matching = nn.ModuleList(Matching(units, config.matching_input) for _ in range(2))
        if config.self_matching:
            self.w4, self.w5 = (nn.Linear(2 * units, units, bias=False) for _ in range(2))
            self.self_v = nn.Parameter(torch.zeros(units))
            self.self_gate = nn.Linear(4 * units, 4 * units, bias=False)
            self.self_gru = nn.GRU(4 * units, units, bidirectional=True)
        if config.extra_bigru:
            self.extra_gru = nn.GRU(2 * units, units, bidirectional=True)
        self.w6 = nn.Linear(2 * units, units)  # Its bias is W7 V_r.
        self.w8, self.w9 = (nn.Linear(2 * units, units, bias=False) for _ in range(2))
        self.pooling_v, self.pointer_v = (nn.Parameter(torch.zeros(units)) for _ in range(2))
        self.pointer_cell = nn.GRUCell(2 * units, 2 * units)
        self.no_answer = nn.Parameter(torch.zeros(2 * units))
        self.dropout = nn.Dropout(config.dropout)

        self.to(model.device, model.dtype).train(model.training)
        with torch.no_grad():
            for name, parameter in self.named_parameters():
                parameter.copy_(model.get_parameter(package_name(name)))

    def embed(self, ids: Tensor, characters: Tensor) -> Tensor:
        vectors = self.words(ids)
        if self.config.use_characters:
            flat = characters.flatten(0, 1).long()
            lengths = (flat != 0).sum(1).clamp(min=1).cpu()
            packed = pack_padded_sequence(self.characters(flat), lengths, batch_first=True, enforce_sorted=False)
            forward, backward = self.character_gru(packed)[1]
            vectors = torch.cat([vectors, torch.cat([forward, backward], -1).view(*ids.shape, -1)], -1)
        return self.dropout(vectors)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        char_ids: Tensor,
        word_identity: Tensor,
        start_positions: Tensor | None = None,
        end_positions: Tensor | None = None,
        **kwargs: Any,
    ) -> QuestionAnsweringModelOutput:
        config = self.config
        splits, lengths = (input_ids == config.sep_token_id).int().argmax(1).tolist(), attention_mask.sum(1).tolist()

        def question_of(values: Tensor) -> Tensor:
            return pad_sequence([row[1:at] for row, at in zip(values, splits, strict=True)], batch_first=True)

        def passage_of(values: Tensor) -> Tensor:
            rows = zip(values, splits, lengths, strict=True)
            return pad_sequence([row[at + 1 : length - 1] for row, at, length in rows], batch_first=True)

        question_mask, passage_mask = question_of(attention_mask).bool(), passage_of(attention_mask).bool()
        question = self.embed(question_of(input_ids), question_of(char_ids))
        passage = self.embed(passage_of(input_ids), passage_of(char_ids))

        def marked(question: Tensor, passage: Tensor) -> tuple[Tensor, Tensor]:
            equal = question_of(word_identity)[:, :, None] == passage_of(word_identity)[:, None]
            return question + equal.any(2)[..., None] * self.mark, passage + equal.any(1)[..., None] * self.mark

        if config.word_match == "encoder":
            question, passage = marked(question, passage)
        question = self.dropout(run_gru(self.question_encoder, question, question_mask))
        passage = self.dropout(run_gru(self.passage_encoder, passage, passage_mask))
        if config.word_match == "matching":
            question, passage = marked(question, passage)

        forward = self.matching[0](passage, question, question_mask)
        backward = reverse(self.matching[1](reverse(passage, passage_mask), question, question_mask), passage_mask)
        passage = self.dropout(torch.cat([forward, backward], -1))

        if config.self_matching:
            scores = torch.tanh(self.w4(passage)[:, None] + self.w5(passage)[:, :, None]) @ self.self_v
            inputs = torch.cat([passage, softmax(scores, passage_mask[:, None]) @ passage], -1)
            passage = self.dropout(run_gru(self.self_gru, torch.sigmoid(self.self_gate(inputs)) * inputs, passage_mask))
        if config.extra_bigru:
            passage = self.dropout(run_gru(self.extra_gru, passage, passage_mask))

        weights = softmax(torch.tanh(self.w6(question)) @ self.pooling_v, question_mask)
        state = (weights[:, None] @ question).squeeze(1)
        keys, logits = self.w8(passage), []
        for step in range(2):
            scores = torch.tanh(keys + self.w9(state)[:, None]) @ self.pointer_v
            whole = scores.new_full(input_ids.shape, torch.finfo(scores.dtype).min / 2)
            whole[:, 0] = torch.tanh(self.w8(self.no_answer) + self.w9(state)) @ self.pointer_v
            for row, (at, length) in enumerate(zip(splits, lengths, strict=True)):
                whole[row, at + 1 : length - 1] = scores[row, : length - at - 2]
            logits.append(whole)
            if step == 0:
                state = self.pointer_cell((softmax(scores, passage_mask)[:, None] @ passage).squeeze(1), state)

        loss: Any = None
        if start_positions is not None and end_positions is not None:
            loss = nn.functional.cross_entropy(logits[0], start_positions)
            loss = loss + nn.functional.cross_entropy(logits[1], end_positions)
        return QuestionAnsweringModelOutput(loss=loss, start_logits=logits[0], end_logits=logits[1])


_NAMES = {
    "words": "rnet.embeddings.words",
    "characters": "rnet.embeddings.characters",
    "character_gru": "rnet.embeddings.character_gru",
    "mark": "rnet.word_match.mark",
    "matching": "rnet.matching",
    "w1": "question_key",
    "w2": "passage_key",
    "w3": "state_key",
    "v": "score",
    "wg": "gate",
    "cell": "gru",
    "w4": "rnet.self_matching.key",
    "w5": "rnet.self_matching.query",
    "self_v": "rnet.self_matching.score",
    "self_gate": "rnet.self_matching.gate",
    "self_gru": "rnet.self_matching.gru",
    "extra_gru": "rnet.extra_gru",
    "w6": "pooling.key",
    "pooling_v": "pooling.score",
    "w8": "pointer.key",
    "w9": "pointer.query",
    "pointer_v": "pointer.score",
    "pointer_cell": "pointer.gru",
    "no_answer": "pointer.no_answer",
}


def package_name(name: str) -> str:
    """What `RNetForQuestionAnswering` calls one of this model's parameters."""
    module, _, weight = name.partition(".")
    if module.endswith("_encoder"):
        kind, _, layer = weight.rpartition("_l")
        number, _, direction = layer.partition("_")
        return f"rnet.{module}.layers.{number}.{kind}_l0{'_' + direction if direction else ''}"
    return ".".join(_NAMES.get(part, part) for part in name.split("."))
