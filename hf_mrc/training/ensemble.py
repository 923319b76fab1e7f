"""Joins trained readers into one checkpoint."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.errors import InputError
from hf_mrc.hub.record import take_over
from hf_mrc.modeling.configuration_ensemble import ReaderEnsembleConfig
from hf_mrc.modeling.modeling_ensemble import ReaderEnsemble
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer
from hf_mrc.training.new_reader import use_vocabulary
from hf_mrc.vectors.sources import published_source
from hf_mrc.writing import new_folder, whole_folder

_Name = str | os.PathLike[str]
_RULES = ("splitting", "max_word_bytes", "split_pattern", "blank", "stems")
_SPECIAL_IDS = ("pad_token_id", "unk_token_id", "cls_token_id", "sep_token_id")


def ensemble(members: Sequence[_Name], output: _Name) -> Path:
    """Writes a checkpoint that answers with its members' mean probabilities, and returns its path.

    Args:
        members: Two or more folders, Hub names or bundled names: all R-Nets, or all AoA readers. Their sizes and
            vocabularies may differ. The ensemble gets the first re-ranker among them.
        output: Must be new or empty.
    """
    if not isinstance(members, list | tuple) or not all(isinstance(one, str | os.PathLike) for one in members):
        raise InputError("An ensemble's members must be a list of models' folders or names. Save the models first.")
    if len(members) < 2:
        raise InputError(f"An ensemble needs two members or more, not {len(members)}.")
    path = new_folder(output)
    readers: list[Any] = [load_checkpoint(name) for name in members]
    _check_fit(members, readers)
    models, tokenizer = [model for model, _ in readers], _shared_tokenizer([own for _, own in readers])
    reranker = next((model._reranker for model in models if getattr(model.config, "has_reranker", False)), None)
    config = ReaderEnsembleConfig()
    for model, own in readers:
        rows = torch.tensor(own.convert_tokens_to_ids(tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))))
        use_vocabulary(model, model.get_input_embeddings().weight.detach()[rows], tokenizer)
        take_over(config, model.config)
    config.members = [_settings(model.config.to_diff_dict()) for model in models]
    if config.reader_type == "rnet":
        config.trained_no_answer = all(model.config.trained_no_answer for model in models)
        config.max_answer_len = max(model.config.max_answer_len for model in models)
    joined = ReaderEnsemble(config)
    joined.members.load_state_dict(torch.nn.ModuleList(models).state_dict())
    joined._use_reranker(reranker)
    with whole_folder(path) as staged:
        joined.save_pretrained(staged)
        tokenizer.save_pretrained(staged)
    return path


def _check_fit(names: Sequence[_Name], readers: list[Any]) -> None:
    first, (first_model, first_tokenizer) = names[0], readers[0]
    for name, (model, tokenizer) in zip(names, readers, strict=True):
        kind = model.config.model_type
        if kind not in ("rnet", "aoa"):
            raise InputError(f"{name} is a {kind} model. An ensemble's members are single R-Nets or AoA readers.")
        if kind != first_model.config.model_type:
            raise InputError(f"{name} is an {kind} model, and {first} is an {first_model.config.model_type} model.")
        if added := [token.content for token in tokenizer.added_tokens_decoder.values() if not token.special]:
            raise InputError(f"{name} cannot be a member: add_tokens changed how it splits text, as at {added[0]!r}.")
        for rule in _RULES + _SPECIAL_IDS:
            if getattr(tokenizer, rule) != getattr(first_tokenizer, rule):
                raise InputError(f"{name} and {first} read text differently: their tokenizers differ in `{rule}`.")
    pieces = [tokenizer.pieces for _, tokenizer in readers if tokenizer.pieces]
    if any(own != pieces[0] for own in pieces):
        raise InputError("The members' contextual encoders have different vocabularies.")


def _shared_tokenizer(tokenizers: list[GloveCharTokenizer]) -> GloveCharTokenizer:
    """With every member's words. The first member's ids stay."""
    words = (word for one in tokenizers for word in one.convert_ids_to_tokens(list(range(len(one)))))
    vocab = {word: index for index, word in enumerate(dict.fromkeys(words))}
    return tokenizers[0].changed(vocab=vocab, pieces=next((one.pieces for one in tokenizers if one.pieces), None))


def _settings(config: dict[str, Any]) -> dict[str, Any]:
    """Without what only a whole checkpoint has, or the path of its vectors."""
    config["vector_source"] = published_source(config.get("vector_source"))
    dropped = ("architectures", "dtype", "has_reranker", "training_record", "transformers_version", "_name_or_path")
    return {name: value for name, value in config.items() if name not in dropped}
