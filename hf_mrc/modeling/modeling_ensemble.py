"""Several readers of one kind, whose probabilities are averaged."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import QuestionAnsweringModelOutput

from hf_mrc.errors import InputError
from hf_mrc.modeling.aoa_attention import attention_sum
from hf_mrc.modeling.configuration_ensemble import ReaderEnsembleConfig
from hf_mrc.modeling.modeling_aoa import AoAForQuestionAnswering
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering
from hf_mrc.modeling.outputs import masked_logit
from hf_mrc.modeling.reranked_model import RerankedModel
from hf_mrc.modeling.word_batch import split_batch
from hf_mrc.modeling.word_embeddings import WordEmbeddings

_MEMBER_CLASSES: dict[str, Any] = {"rnet": RNetForQuestionAnswering, "aoa": AoAForQuestionAnswering}


class ReaderEnsemble(RerankedModel):
    """It only answers. Its members are trained apart."""

    config: ReaderEnsembleConfig
    config_class = ReaderEnsembleConfig

    def __init__(self, config: ReaderEnsembleConfig) -> None:
        config.check()
        if not config.members:
            raise InputError("An ensemble needs members. Make one with hf_mrc.ensemble.")
        super().__init__(config)
        reader = _MEMBER_CLASSES[config.reader_type]
        self.members = nn.ModuleList(reader(reader.config_class.from_dict(one)) for one in config.members)
        self.post_init()

    @property
    def embeddings(self) -> WordEmbeddings:
        """The first member's."""
        return self.members[0].base_model.embeddings  # type: ignore[return-value, union-attr]

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings.words

    @torch.compiler.disable
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        char_ids: Tensor | None = None,
        word_identity: Tensor | None = None,
        return_dict: bool | None = None,
        piece_ids: Tensor | None = None,
        **kwargs: object,
    ) -> QuestionAnsweringModelOutput | tuple[Tensor, ...]:
        """The logarithms of the members' mean probabilities, laid out as a member's logits are."""
        if self.training and kwargs.get("start_positions") is not None:
            raise InputError("An ensemble cannot be trained. Train its members, and join them again.")
        inputs = input_ids, attention_mask, token_type_ids, char_ids, word_identity
        outputs = (member(*inputs, piece_ids=piece_ids, return_dict=False) for member in self.members)
        each = torch.stack([torch.stack(output[:2]) for output in outputs])
        masked = masked_logit(each.dtype)
        starts, ends = (each.log_softmax(-1).logsumexp(0) - math.log(len(each))).clamp(min=masked)
        if self.config.reader_type == "aoa":  # Each member puts a word's probability at an occurrence of its own.
            passage = split_batch(self.embeddings.complete(input_ids, attention_mask, char_ids, word_identity)).passage
            words, most_attended = attention_sum(starts.flatten()[passage.places], passage)
            starts = passage.aligned(words.masked_fill(~most_attended, masked), masked)
            ends = starts.clone()
        return self._as_asked(QuestionAnsweringModelOutput(None, starts, ends), return_dict)
