"""R-Net as a transformers model."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput, QuestionAnsweringModelOutput

from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.guided_matching import guidance_loss
from hf_mrc.modeling.operations import OPERATIONS, Dropout
from hf_mrc.modeling.outputs import IGNORED, aligned_states, checked_labels
from hf_mrc.modeling.ragged import Sequences
from hf_mrc.modeling.reader_model import ReaderPreTrainedModel
from hf_mrc.modeling.rnet_layers import Encoder, MatchingCell, Pointer, QuestionPooling, SelfMatching
from hf_mrc.modeling.word_batch import WordBatch
from hf_mrc.modeling.word_embeddings import WordEmbeddings
from hf_mrc.modeling.word_match import WordMatch, closest_products, token_kinds


class RNetPreTrainedModel(ReaderPreTrainedModel):
    config: RNetConfig
    config_class = RNetConfig
    base_model_prefix = "rnet"

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        # Only through `nn.init`: transformers makes it skip the tensors that a checkpoint supplied.
        for name, parameter in module.named_parameters(recurse=False):
            if isinstance(module, nn.Embedding) or name == "mark":
                nn.init.normal_(parameter, std=0.5)
            elif name.startswith("bias"):
                nn.init.zeros_(parameter)
            elif parameter.dim() == 2:
                nn.init.xavier_uniform_(parameter)
            else:
                nn.init.normal_(parameter, std=len(parameter) ** -0.5)
        for buffer in module.buffers(recurse=False):
            nn.init.zeros_(buffer)


class RNetModel(RNetPreTrainedModel):
    """R-Net up to self-matching.

    `last_hidden_state` is (batch, length, 2 * hidden_size): the encoder's output at the question's
    words, the last layer's at the context's, and zeros at special tokens and padding.
    """

    _keys_to_ignore_on_load_unexpected = [r"^pooling\.", r"^pointer\."]

    def __init__(self, config: RNetConfig) -> None:
        config.check()
        super().__init__(config)
        units = config.hidden_size
        self.embeddings = WordEmbeddings(config)
        self.passage_encoder = Encoder(self.embeddings.size, config)
        self.question_encoder = None if config.share_encoder else Encoder(self.embeddings.size, config)
        if config.word_match != "none":
            size = self.embeddings.size if config.word_match == "encoder" else 2 * units
            self.word_match = WordMatch(size, config.word_similarity)
        self.matching = nn.ModuleList([MatchingCell(config), MatchingCell(config)])
        self.self_matching = SelfMatching(units) if config.self_matching else None
        self.extra_gru = nn.GRU(2 * units, units, bidirectional=True) if config.extra_bigru else None
        self.dropout = Dropout(config.dropout)
        self.embeddings.words.requires_grad_(not config.freeze_embeddings)
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings.words

    def set_input_embeddings(self, value: nn.Embedding) -> None:  # type: ignore[override]
        self.embeddings.replace_words(value)

    def read(self, batch: WordBatch) -> tuple[Tensor, Tensor, Tensor]:
        """The final states of the question's and of the passage's tokens, and gated matching's states."""
        question, passage = self._encode(batch)
        states = matched = OPERATIONS.gated_matching(self.matching, passage, question)
        if self.self_matching is not None:
            states = self.self_matching(Sequences(self.dropout(states), passage.layout))
        if self.extra_gru is not None:
            states = OPERATIONS.bigru(self.extra_gru, Sequences(self.dropout(states), passage.layout))
        return question.table, states, matched

    def _encode(self, batch: WordBatch) -> tuple[Sequences, Sequences]:
        """Encode each question, and each distinct passage once."""
        words, closest = self.embeddings(batch), None
        if self.config.word_similarity and self.config.word_match != "none":
            closest = closest_products(batch, words.detach()[:, : self.config.embedding_size])
        words, kinds = self.dropout(words), token_kinds(batch, closest)
        if self.config.word_match == "encoder":
            words, rows = self.word_match(words, batch.all_words(), kinds)
            batch = batch.with_words(rows)
        question, passage, boundary = batch.question, batch.passage, len(batch.question.words)
        distinct, passage_words, rows = passage.distinct()
        if self.question_encoder is None:
            both = question.layout.followed_by(distinct)
            both_words = both.to_device(np.concatenate([question.words, passage_words]))
            encoded = self.passage_encoder(Sequences(words, both, both_words))
            questions, passages = encoded[:boundary], encoded[boundary:]
        else:
            question_words = words.index_select(0, distinct.to_device(question.words))
            questions = self.question_encoder(Sequences(question_words, question.layout))
            passages = self.passage_encoder(Sequences(words, distinct, distinct.to_device(passage_words)))

        if self.config.word_match == "matching":
            questions, _ = self.word_match(questions, np.arange(boundary), kinds[:boundary])
            passages, rows = self.word_match(passages, rows, kinds[boundary:])
        shared = None if np.array_equal(rows, np.arange(len(passages))) else distinct.to_device(rows)
        return Sequences(questions, question.layout), Sequences(passages, passage.layout, shared)

    # Shapes depend on the data throughout, so `torch.compile` would only recompile for every batch.
    @torch.compiler.disable
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        word_identity: Tensor | None = None,
        return_dict: bool | None = None,
        **kwargs: Any,
    ) -> BaseModelOutput | tuple[Tensor, ...]:
        """Only `input_ids` is required. `token_type_ids` is accepted and unused: the split is at `[SEP]`."""
        batch = self.embeddings.split(input_ids, attention_mask, char_ids, word_identity)
        states: Any = aligned_states(*self.read(batch)[:2], batch)
        return self._as_asked(BaseModelOutput(last_hidden_state=states), return_dict)


class RNetForQuestionAnswering(RNetPreTrainedModel):
    """R-Net with question pooling and the pointer network."""

    def __init__(self, config: RNetConfig) -> None:
        super().__init__(config)
        self.rnet = RNetModel(config)
        self.pooling = QuestionPooling(config.hidden_size)
        self.pointer = Pointer(config.hidden_size)
        self.dropout = Dropout(config.dropout)
        self.post_init()

    @torch.compiler.disable
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        word_identity: Tensor | None = None,
        start_positions: Tensor | None = None,
        end_positions: Tensor | None = None,
        return_dict: bool | None = None,
        **kwargs: Any,
    ) -> QuestionAnsweringModelOutput | tuple[Tensor, ...]:
        """Logits over the whole sequence, of which only the context's words and `[CLS]` are unmasked.

        A label names a context word, or `[CLS]` for a window without the answer. The loss is the batch's
        mean of the start's plus the end's negative log-likelihood. In training, `guided_matching` adds a term.
        """
        batch = self.rnet.embeddings.split(input_ids, attention_mask, char_ids, word_identity)
        logits, matched, loss = OPERATIONS.rnet_logits(self, batch), None, None
        if logits is None:
            question, passage, matched = self.rnet.read(batch)
            pooled = self.pooling(question, batch.question)
            logits = self.pointer(self.dropout(passage), batch.passage, batch.cls_positions, pooled)
        start_logits, end_logits = logits
        if start_positions is not None and end_positions is not None:
            loss = _loss(start_logits, start_positions, batch, "start_positions")
            loss = loss + _loss(end_logits, end_positions, batch, "end_positions")
            if self.config.guided_matching and self.training and matched is not None:
                loss = loss + guidance_loss(matched, batch.passage)
        output = QuestionAnsweringModelOutput(loss=loss, start_logits=start_logits, end_logits=end_logits)
        return self._as_asked(output, return_dict)


def _loss(logits: Tensor, positions: Tensor, batch: WordBatch, name: str) -> Tensor:
    labels = torch.tensor(checked_labels(positions, batch, name), device=logits.device)
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    total = nn.functional.cross_entropy(logits, labels, ignore_index=IGNORED, reduction="sum")
    return total / len(labels)
