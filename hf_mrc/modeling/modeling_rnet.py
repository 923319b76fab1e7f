"""R-Net as a transformers model. `RNetModel.steps` and `RNetForQuestionAnswering.point` are the paper's steps."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput, QuestionAnsweringModelOutput

from hf_mrc.errors import InputError
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.frozen_encoder import FrozenStates, frozen_states
from hf_mrc.modeling.guided_matching import guidance_loss
from hf_mrc.modeling.operations import Dropout, Operation, bigru, products_in_integers
from hf_mrc.modeling.outputs import IGNORED, aligned_states, checked_labels, gatherable
from hf_mrc.modeling.ragged import Ragged, Sequences
from hf_mrc.modeling.reader_inputs import ReaderInputs
from hf_mrc.modeling.reader_model import ReaderPreTrainedModel
from hf_mrc.modeling.rnet_layers import (
    ContextualVectors,
    Encoder,
    GatedMatching,
    Pointer,
    QuestionPooling,
    SelfMatching,
)
from hf_mrc.modeling.shapes import RATING_FEATURES, EncoderShape
from hf_mrc.modeling.word_batch import WordBatch, distinct_sequences, split_batch
from hf_mrc.modeling.word_embeddings import WordEmbeddings
from hf_mrc.modeling.word_match import WordMatch, token_kinds


@dataclass
class RNetReading:
    """The states of a batch's tokens, end to end. Each is (tokens, 2 * units)."""

    batch: WordBatch
    question: Tensor  # uQ
    matched: Tensor  # vP
    passage: Tensor  # hP
    attentions: tuple[Tensor, ...] | None
    words: Tensor  # The encoder's input is `words[rows]`, for the questions and then the passages.
    rows: Tensor
    layers: list[Sequences]  # The passages after the encoder, and after each later layer.

    def hidden_states(self) -> tuple[Tensor, ...]:
        """Each as (batch, length, width). The question's words stay as the encoder left them."""
        pairs = [self.batch.parted(self.words[self.rows]), *((self.question, one.expand()) for one in self.layers)]
        return tuple(aligned_states(*pair, self.batch) for pair in pairs)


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
            elif name.startswith("bias") or name == "mixes":
                nn.init.zeros_(parameter)
            elif parameter.dim() == 2:
                nn.init.xavier_uniform_(parameter)
            else:
                nn.init.normal_(parameter, std=len(parameter) ** -0.5)
        for buffer in module.buffers(recurse=False):
            nn.init.zeros_(buffer)
        if isinstance(module, ContextualVectors):  # So that the encoder changes nothing until it is learned from.
            for parameter in module.projections.parameters():
                nn.init.zeros_(parameter)


class RNetModel(RNetPreTrainedModel):
    """R-Net up to self-matching.

    `last_hidden_state` is (batch, length, 2 * hidden_size): the encoder's output at the question's
    words, the last layer's at the context's, and zeros at special tokens and padding.
    """

    _keys_to_ignore_on_load_unexpected = [r"^pooling\.", r"^pointer\."]

    def __init__(self, config: RNetConfig) -> None:
        config.check()
        if config.contextual_encoder and not config.contextual_shape:
            raise InputError("A model with a contextual_encoder is made by hf_mrc.build_reader, which copies it in.")
        super().__init__(config)
        units = config.hidden_size
        self.embeddings = WordEmbeddings(config)
        self.passage_encoder = Encoder(self.embeddings.size, config)
        self.question_encoder = None if config.share_encoder else Encoder(self.embeddings.size, config)
        if config.word_match != "none":
            size = self.embeddings.size if config.word_match == "encoder" else 2 * units
            self.word_match = WordMatch(size, config.word_similarity)
        self.contextual = None
        if config.contextual_shape is not None:
            sizes = self.embeddings.size, 2 * units, 2 * units  # For the words, their encoding and their match.
            self.contextual = ContextualVectors(EncoderShape(**config.contextual_shape), sizes, config.dropout)
        self.matching = GatedMatching.of(config)
        self.self_matching = SelfMatching(units) if config.self_matching else None
        self.extra_gru = nn.GRU(2 * units, units, bidirectional=True) if config.extra_bigru else None
        self.dropout = Dropout(config.dropout)
        self.embeddings.words.requires_grad_(not config.freeze_embeddings)
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings.words

    def set_input_embeddings(self, value: nn.Embedding) -> None:  # type: ignore[override]
        self.embeddings.replace_words(value)

    def read(self, inputs: ReaderInputs, with_attentions: bool = False) -> RNetReading:
        batch, frozen = split_batch(inputs), None
        if self.contextual is not None and inputs.pieces is not None:
            frozen = frozen_states(self.contextual.encoder, batch, inputs.pieces)
        with products_in_integers(self.config.integer_products):
            return self.steps(batch, frozen, with_attentions)

    def ratings(self, input_ids: Tensor, piece_ids: Tensor, **others: Tensor) -> Tensor:
        """How well each passage suits its question to the contextual encoder, as (batch, 2)."""
        assert self.contextual is not None
        batch = split_batch(self.embeddings.complete(input_ids, others.get("attention_mask"), None, None, piece_ids))
        features = frozen_states(self.contextual.encoder, batch, piece_ids).features
        asked = batch.parted(features)[0].split(batch.question.layout.lengths.tolist())
        means = torch.stack([one.mean(0) for one in asked])
        return torch.stack([means[:, column] / scale for column, scale in RATING_FEATURES.items()], dim=1)

    def steps(self, batch: WordBatch, frozen: FrozenStates | None, with_attentions: bool = False) -> RNetReading:
        config, layout = self.config, batch.passage.layout
        added = None if self.contextual is None or frozen is None else self.contextual(frozen)

        # 1. Words. Each distinct word is computed once, and `rows` has every token's place among them.
        words, rows = self.embeddings(batch), batch.rows  # (distinct words, size), (tokens,)
        if config.word_match != "none":
            kinds = token_kinds(batch, words.detach()[:, : config.embedding_size] if config.word_similarity else None)
        words = self.dropout(words)
        if config.word_match == "encoder":
            words, rows = self.word_match(words, rows, kinds)
        if added:
            words, rows = words.index_select(0, rows) + added[0], torch.arange(rows.size(0), device=rows.device)

        # 2. Encoding: uQ and uP. From here on, states are (tokens, 2 * units).
        question, passage = self._encode(words, rows, batch)
        if config.word_match == "matching":
            question, passage = map(self._marked, (question, passage), batch.parted(kinds))
        if added:
            question, passage = map(_plus, (question, passage), batch.parted(added[1]))

        # 3. Gated matching: vP, the passage as seen from the question.
        matched = self.matching(passage, question)
        states, attentions = matched, []
        if with_attentions:
            weights, gates = self.matching.attention(passage, question, matched, batch.passage)
            weights, gates = (batch.passage.aligned(values).transpose(1, 2) for values in (weights, gates))
            attentions = [gatherable(weights, self, batch), gates]
        if added:
            states = states + batch.parted(added[2])[1]
        layers = [passage, Sequences(states, layout)]

        # 4. Self-matching: hP, in which each word has seen the whole passage.
        if self.self_matching is not None:
            states = self.dropout(states)
            if with_attentions:
                attentions.append(batch.passage.aligned(self.self_matching.attention(states, batch.passage)))
            states = self.self_matching(states, layout)
            layers.append(Sequences(states, layout))
        if self.extra_gru is not None:
            states = bigru(self.extra_gru, Sequences(self.dropout(states), layout))
            layers.append(Sequences(states, layout))
        return RNetReading(batch, question.expand(), matched, states, tuple(attentions) or None, words, rows, layers)

    def _encode(self, words: Tensor, rows: Tensor, batch: WordBatch) -> tuple[Sequences, Sequences]:
        """Encode each question, and each distinct passage once."""
        asked, (question_rows, passage_rows) = batch.question.layout, batch.parted(rows)
        distinct, passage_rows, places = distinct_sequences(batch.passage.layout, passage_rows)
        if self.question_encoder is None:
            both = Ragged(torch.cat([asked.lengths, distinct.lengths]))
            encoded = self.passage_encoder(Sequences(words, both, torch.cat([question_rows, passage_rows])))
            questions, passages = batch.parted(encoded)
        else:
            questions = self.question_encoder(Sequences(words.index_select(0, question_rows), asked))
            passages = self.passage_encoder(Sequences(words, distinct, passage_rows))
        return Sequences(questions, asked), Sequences(passages, batch.passage.layout, places)

    def _marked(self, states: Sequences, kinds: Tensor) -> Sequences:
        rows = torch.arange(kinds.size(0), device=kinds.device) if states.rows is None else states.rows
        table, rows = self.word_match(states.table, rows, kinds)
        return Sequences(table, states.layout, rows)

    # Shapes depend on the data throughout, so `torch.compile` would only recompile for every batch.
    @torch.compiler.disable
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        word_identity: Tensor | None = None,
        return_dict: bool | None = None,
        output_attentions: bool | None = None,
        piece_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: object,
    ) -> BaseModelOutput | tuple[Tensor, ...]:
        """Only `input_ids` is required. The split is at `[SEP]`, so `token_type_ids` serves only with `inputs_embeds`.

        `hidden_states` and `attentions` are as in `RNetForQuestionAnswering`.
        """
        inputs = self.embeddings.complete(
            input_ids, attention_mask, char_ids, word_identity, piece_ids, token_type_ids, inputs_embeds
        )
        reading = self.read(inputs, self._wants("attentions", output_attentions))
        states = aligned_states(reading.question, reading.passage, reading.batch)
        hidden = reading.hidden_states() if self._wants("hidden_states", output_hidden_states) else None
        return self._as_asked(BaseModelOutput(states, hidden, reading.attentions), return_dict)


class RNetForQuestionAnswering(RNetPreTrainedModel):
    """R-Net with question pooling and the pointer network."""

    def __init__(self, config: RNetConfig) -> None:
        super().__init__(config)
        self.rnet = RNetModel(config)
        self.pooling = QuestionPooling(config.hidden_size)
        self.pointer = Pointer(config.hidden_size)
        self.dropout = Dropout(config.dropout)
        self.post_init()

    def point(self, reading: RNetReading) -> tuple[Tensor, Tensor]:
        batch = reading.batch

        # 5. Question pooling: the pointer's first state.
        state = self.pooling(reading.question, batch.question.layout)  # (batch, 2 * units)

        # 6. The pointer: the start logits, and then the end logits.
        return self.pointer(self.dropout(reading.passage), state, batch.passage, batch.at_cls)  # (batch, length) each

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
        return_dict: bool | None = None,
        output_attentions: bool | None = None,
        piece_ids: Tensor | None = None,
        contextual: bool = True,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: object,
    ) -> QuestionAnsweringModelOutput | tuple[Tensor, ...]:
        """Logits over the whole sequence, of which only the context's words and `[CLS]` are unmasked.

        A label names a context word, or `[CLS]` for a window without the answer. The loss is the batch's
        mean of the start's plus the end's negative log-likelihood. In training, `guided_matching` adds a term.
        `contextual=False` leaves out the contextual encoder, if there is one.

        `hidden_states` are the encoder's input, its output, and the output of each later layer.

        `attentions` are gated matching's weights as (batch, 2 directions, length, question words), the mean of its
        gate (1 without a gate) as (batch, 2 directions, length) and, with that layer, self-matching's weights as
        (batch, length, length). All are 0 outside the context.
        """
        inputs = self.rnet.embeddings.complete(
            input_ids, attention_mask, char_ids, word_identity, piece_ids, token_type_ids, inputs_embeds
        )
        if not contextual:
            inputs.pieces = None
        with_attentions = self._wants("attentions", output_attentions)
        with_states = self._wants("hidden_states", output_hidden_states)
        # Where nothing but the logits of word ids is wanted, one kernel may compute them.
        by_layers = with_attentions or with_states or self.training or inputs_embeds is not None
        reading = self.rnet.read(inputs, with_attentions) if by_layers else None
        start_logits, end_logits = rnet_logits(self, inputs) if reading is None else self.point(reading)

        loss = None
        if start_positions is not None and end_positions is not None:
            at_cls, _, in_passage = inputs.locate()
            starts = checked_labels(start_positions, at_cls | in_passage, "start_positions")
            ends = checked_labels(end_positions, at_cls | in_passage, "end_positions")
            loss = _pointer_loss(start_logits, starts) + _pointer_loss(end_logits, ends)
            if self.training and inputs.pieces is not None and self.config.contextual_below < 1:
                first_starts, first_ends = self.point(self.rnet.read(replace(inputs, pieces=None)))
                loss = (loss + _pointer_loss(first_starts, starts) + _pointer_loss(first_ends, ends)) / 2
            if self.config.guided_matching and self.training and reading is not None:
                loss = loss + guidance_loss(reading.matched, reading.batch)
        attentions = None if reading is None else reading.attentions
        hidden = reading.hidden_states() if reading is not None and with_states else None
        output = QuestionAnsweringModelOutput(loss, start_logits, end_logits, hidden, attentions)
        return self._as_asked(output, return_dict)


@Operation
def rnet_logits(model: RNetForQuestionAnswering, inputs: ReaderInputs) -> tuple[Tensor, Tensor]:
    """The whole model as one operation, whose twin spares a lone question the cost of the modules."""
    return model.point(model.rnet.read(inputs))


def _plus(states: Sequences, added: Tensor) -> Sequences:
    return Sequences(states.expand() + added, states.layout)


def _pointer_loss(logits: Tensor, labels: Tensor) -> Tensor:
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    return nn.functional.cross_entropy(logits, labels, ignore_index=IGNORED, reduction="sum") / labels.size(0)
