"""The Attention-over-Attention reader as a transformers model."""

import warnings
from typing import Protocol

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput, QuestionAnsweringModelOutput

from hf_mrc.modeling.aoa_attention import Attention, attention_over_attention, attention_sum
from hf_mrc.modeling.configuration_aoa import AoAConfig
from hf_mrc.modeling.operations import Dropout, bigru, products_in_integers
from hf_mrc.modeling.outputs import aligned_states, checked_labels, gatherable, masked_logit
from hf_mrc.modeling.ragged import Sequences
from hf_mrc.modeling.reader_model import ReaderPreTrainedModel
from hf_mrc.modeling.reranked_model import RerankedModel
from hf_mrc.modeling.word_batch import WordBatch, split_batch
from hf_mrc.modeling.word_embeddings import WordEmbeddings

_EMBEDDING_RANGE = 0.05


class AoAPreTrainedModel(ReaderPreTrainedModel):
    config: AoAConfig
    config_class = AoAConfig
    base_model_prefix = "aoa"

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        # Only through `nn.init`: transformers makes it skip the tensors that a checkpoint supplied.
        for name, parameter in module.named_parameters(recurse=False):
            if isinstance(module, nn.Embedding):
                nn.init.uniform_(parameter, -_EMBEDDING_RANGE, _EMBEDDING_RANGE)
            elif name.startswith("bias"):
                nn.init.zeros_(parameter)
            elif not getattr(parameter, "_is_hf_initialized", False):  # A gate's slice would not carry that mark.
                for gate in parameter.split(module.hidden_size):
                    gate.copy_(nn.init.orthogonal_(torch.empty_like(gate, dtype=torch.float32)))
        for buffer in module.buffers(recurse=False):
            nn.init.zeros_(buffer)


class AoAModel(AoAPreTrainedModel):
    """The two encoders.

    `last_hidden_state` is (batch, length, 2 * hidden_size): the query encoder's output at the question's
    words, the document encoder's at the context's, and zeros at special tokens and padding.
    """

    def __init__(self, config: AoAConfig) -> None:
        config.check()
        super().__init__(config)
        self.embeddings = WordEmbeddings(config)
        kind = nn.GRU if config.cell == "gru" else nn.LSTM
        self.document_encoder = kind(self.embeddings.size, config.hidden_size, bidirectional=True)
        self.query_encoder = kind(self.embeddings.size, config.hidden_size, bidirectional=True)
        self.dropout = Dropout(config.dropout)
        self.embeddings.words.requires_grad_(not config.freeze_embeddings)
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings.words

    def set_input_embeddings(self, value: nn.Embedding) -> None:  # type: ignore[override]
        self.embeddings.replace_words(value)

    def read(self, batch: WordBatch) -> tuple[Tensor, Sequences, Sequences]:
        """The distinct words' vectors, and the states of the queries' and of the documents' tokens."""
        (query_rows, document_rows), asked, read = batch.parted(batch.rows), batch.question.layout, batch.passage.layout
        with products_in_integers(self.config.integer_products):
            words = self.dropout(self.embeddings(batch))  # (distinct words, size)
            query = bigru(self.query_encoder, Sequences(words.index_select(0, query_rows), asked))
            document = bigru(self.document_encoder, Sequences(words, read, document_rows))  # (tokens, 2 * units)
        return words, Sequences(query, asked), Sequences(document, read)

    # Shapes depend on the data throughout, so `torch.compile` would only recompile for every batch.
    @torch.compiler.disable
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        word_identity: Tensor | None = None,
        output_attentions: bool | None = None,
        return_dict: bool | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: object,
    ) -> BaseModelOutput | tuple[Tensor, ...]:
        """Only `input_ids` is required. `hidden_states` and `attentions` are as in `AoAForQuestionAnswering`."""
        given = input_ids, attention_mask, char_ids, word_identity, None, token_type_ids, inputs_embeds
        batch = split_batch(self.embeddings.complete(*given))
        vectors, query, document = self.read(batch)
        states = aligned_states(query.table, document.table, batch)
        hidden = attentions = None
        if self._wants("hidden_states", output_hidden_states):
            hidden = _hidden_states(vectors, query, document, batch)
        if self._wants("attentions", output_attentions):
            attentions = _aligned_attentions(attention_over_attention(document, query), self, batch)
        return self._as_asked(BaseModelOutput(states, hidden, attentions), return_dict)


class AoAForQuestionAnswering(AoAPreTrainedModel, RerankedModel):
    """The encoders with attention over attention and the attention sum, and the re-ranker's file if there is one."""

    def __init__(self, config: AoAConfig) -> None:
        super().__init__(config)
        self.aoa = AoAModel(config)
        self.post_init()

    @torch.compiler.disable
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        word_identity: Tensor | None = None,
        start_positions: Tensor | None = None,
        end_positions: Tensor | None = None,
        output_attentions: bool | None = None,
        return_dict: bool | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: object,
    ) -> QuestionAnsweringModelOutput | tuple[Tensor, ...]:
        """Both logits hold log P(word) at each word's most attended occurrence, and are masked elsewhere.

        `start_positions` names any occurrence of the answer, and `end_positions` is unused. The loss is the
        batch's mean of -log P(answer), to which a label at `[CLS]` adds nothing.

        `hidden_states` are the encoders' input and output.
        `attentions` are α as (batch, length, query words), β as (batch, query words) and s as (batch, length).
        """
        given = input_ids, attention_mask, char_ids, word_identity, None, token_type_ids, inputs_embeds
        batch = split_batch(self.aoa.embeddings.complete(*given))
        vectors, query, document = self.aoa.read(batch)
        attention = attention_over_attention(document, query)
        words, most_attended = attention_sum(attention.attended, batch.passage)
        masked = masked_logit(words.dtype)
        logits = batch.passage.aligned(words.masked_fill(~most_attended, masked), masked)
        loss = None if start_positions is None else self._loss(words, start_positions, batch)
        hidden = attentions = None
        if self._wants("hidden_states", output_hidden_states):
            hidden = _hidden_states(vectors, query, document, batch)
        if self._wants("attentions", output_attentions):
            attentions = _aligned_attentions(attention, self, batch)
        output = QuestionAnsweringModelOutput(loss, logits, logits.clone(), hidden, attentions)
        return self._as_asked(output, return_dict)

    def _loss(self, words: Tensor, positions: Tensor, batch: WordBatch) -> Tensor:
        passage = batch.passage
        labels = checked_labels(positions, passage.mask | batch.at_cls, "start_positions")
        is_label = passage.places - passage.owners * passage.mask.size(1) == labels[passage.owners]  # (tokens,)
        loss = -words.masked_fill(~is_label, 0).sum() / labels.size(0)
        if not (self.training and torch.is_grad_enabled()):
            return loss
        if self._reranker is not None:
            if self.config.has_reranker:  # The replicas of `nn.DataParallel` share only the config with their model.
                warnings.warn(
                    "Training drops the re-ranker, which was tuned to the old weights. Fit it again.", stacklevel=2
                )
            self._use_reranker(None)
        table = self.aoa.embeddings.words.weight
        if self.config.embedding_l2 and table.requires_grad:
            loss = loss + _Penalty.apply(table, self.config.embedding_l2)
        return loss


class _PenaltyContext(Protocol):
    saved_tensors: tuple[Tensor, ...]
    strength: float

    def save_for_backward(self, *tensors: Tensor) -> None: ...


class _Penalty(torch.autograd.Function):
    """`strength * table.square().sum()`, in one pass over the table each way instead of five in all."""

    @staticmethod
    def forward(ctx: _PenaltyContext, table: Tensor, strength: float) -> Tensor:
        ctx.save_for_backward(table)
        ctx.strength = strength
        return strength * torch.linalg.vector_norm(table, dim=1).float().square().sum()

    @staticmethod
    def backward(ctx: _PenaltyContext, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.saved_tensors[0] * (2 * ctx.strength * gradient), None


def _hidden_states(vectors: Tensor, query: Sequences, document: Sequences, batch: WordBatch) -> tuple[Tensor, Tensor]:
    return aligned_states(*batch.parted(vectors[batch.rows]), batch), aligned_states(query.table, document.table, batch)


def _aligned_attentions(attention: Attention, model: nn.Module, batch: WordBatch) -> tuple[Tensor, Tensor, Tensor]:
    alpha, attended = (batch.passage.aligned(logs.exp()) for logs in (attention.alpha, attention.attended))
    return gatherable(alpha, model, batch), gatherable(attention.beta.exp(), model, batch), attended
