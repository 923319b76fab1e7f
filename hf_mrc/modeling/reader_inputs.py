"""A reader's inputs, `[CLS] question [SEP] passage [SEP]`, and the checks on them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hf_mrc.errors import InputError
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.modeling.shapes import BYTE_VALUES


@dataclass
class ReaderInputs:
    """All are (batch, length), and `spellings` has a further axis. Padding may be on either side."""

    ids: Tensor
    real: Tensor  # False at padding.
    separators: Tensor  # True at `[SEP]`.
    spellings: Tensor
    identities: Tensor  # Equal for the equal words of a sequence. 0 matches nothing.
    pieces: Tensor | None = None  # With a further axis. None for a reading without the contextual encoder.
    vectors: Tensor | None = None  # With a further axis. They stand for the word table's rows of `ids`.

    def locate(self) -> tuple[Tensor, Tensor, Tensor]:
        """The masks of `[CLS]`, of the question and of the passage."""
        separators_so_far = self.separators.long().cumsum(1)
        at_cls = self.real & (self.real.long().cumsum(1) == 1)
        in_question = self.real & (separators_so_far == 0) & ~at_cls
        in_passage = self.real & (separators_so_far > 0) & ~self.separators
        # An empty part is read as the special token before it, so that no layer meets an empty sequence.
        in_question = in_question | (at_cls & ~in_question.any(1, keepdim=True))
        in_passage = in_passage | (self.separators & (separators_so_far == 1) & ~in_passage.any(1, keepdim=True))
        return at_cls, in_question, in_passage


def check_reader_inputs(
    input_ids: Tensor,
    attention_mask: Tensor | None,
    char_ids: Tensor | None,
    word_identity: Tensor | None,
    piece_ids: Tensor | None,
    vocab_size: int,
    piece_count: int,
) -> None:
    if input_ids.dim() != 2 or input_ids.numel() == 0:
        raise InputError(f"input_ids must have the shape (batch, length), not {tuple(input_ids.shape)}.")
    others = {"attention_mask": attention_mask, "word_identity": word_identity, "char_ids": char_ids}
    others["piece_ids"] = piece_ids
    for name, values in others.items():
        if values is not None and (shape := values.shape[: -1 if name.endswith("_ids") else None]) != input_ids.shape:
            raise InputError(f"{name} covers {tuple(shape)} tokens, but input_ids has {tuple(input_ids.shape)}.")
    if input_ids.dtype not in (torch.int64, torch.int32):
        raise InputError(f"input_ids must be int64 or int32, not {input_ids.dtype}.")
    if (stray := _stray_index(input_ids, vocab_size)) is not None:
        raise InputError(
            f"Word id {stray} is outside the model's {vocab_size} words. "
            "Use the model's own tokenizer, and call resize_token_embeddings after adding words to it."
        )
    if char_ids is not None and char_ids.shape[-1] == 0:
        raise InputError("char_ids has a width of 0. Give each token at least one byte, or leave char_ids out.")
    if char_ids is not None and (stray := _stray_index(char_ids, BYTE_VALUES)) is not None:
        raise InputError(f"char_ids holds {stray}, which is not from 0 to 255. Use the model's own tokenizer.")
    if piece_ids is not None and (stray := _stray_index(piece_ids, piece_count + 1)) is not None:
        raise InputError(f"piece_ids holds {stray}, and the encoder has {piece_count}. Use the model's own tokenizer.")


def ids_from_types(token_type_ids: Tensor, attention_mask: Tensor | None, config: ReaderConfig) -> Tensor:
    """For a call without `input_ids`: `[SEP]` at the last token of each type, and unknown words elsewhere."""
    real = torch.ones_like(token_type_ids).bool() if attention_mask is None else attention_mask.bool()
    ids = torch.full_like(token_type_ids, config.unk_token_id, dtype=torch.int64)
    for part in (real & (token_type_ids == 0), real & (token_type_ids != 0)):
        ids = ids.masked_fill(part & (part.cumsum(1) == part.sum(1, keepdim=True)), config.sep_token_id)
    return ids


def _stray_index(indices: Tensor, count: int) -> float | None:
    lowest, highest = (extreme.item() for extreme in torch.aminmax(indices))
    return lowest if not lowest >= 0 else highest if highest >= count else None
