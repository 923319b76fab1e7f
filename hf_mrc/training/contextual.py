"""Reads a BERT, and copies it into a contextual encoder."""

import json
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from hf_mrc.errors import InputError
from hf_mrc.modeling.frozen_encoder import FrozenEncoder
from hf_mrc.modeling.shapes import EncoderShape

# Matrices take 7 bits, since a processor without VNNI sums two products in 16 bits, where 8 would overflow.
_MATRIX_STEPS, _TABLE_STEPS = 63, 127
_NORMALIZER = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
_LAYER = {
    "attention": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention_out": ("attention.output.dense",),
    "inner": ("intermediate.dense",),
    "out": ("output.dense",),
}


def load_bert(source: str) -> tuple[Any, dict[str, Any], EncoderShape]:
    """The model, the tokenizer's `pieces`, and the sizes."""
    try:
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        if config.model_type != "bert" or config.hidden_act != "gelu" or config.type_vocab_size < 2:
            raise ValueError(f"it must be a BERT with GELU and two token types, as MiniLM is, not {config.model_type}")
        ranks = "BertForSequenceClassification" in (config.architectures or ()) and config.num_labels == 1
        bert = (AutoModelForSequenceClassification if ranks else AutoModel).from_pretrained(source, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        backend = json.loads(tokenizer.backend_tokenizer.to_str())
        if backend["model"]["type"] != "WordPiece" or (backend["normalizer"] or {}).get("type") != "BertNormalizer":
            raise ValueError("its tokenizer must be BERT's WordPiece")
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"{source} cannot be the contextual encoder: {cause}.") from error
    vocabulary = backend["model"]["vocab"]
    pieces = {
        "normalizer": {name: backend["normalizer"][name] for name in _NORMALIZER},
        "unknown": backend["model"]["unk_token"],
        "vocabulary": "\n".join(sorted(vocabulary, key=vocabulary.get)),
    }
    shape = EncoderShape(
        pieces=config.vocab_size,
        positions=config.max_position_embeddings,
        width=config.hidden_size,
        inner_width=config.intermediate_size,
        layers=config.num_hidden_layers,
        heads=config.num_attention_heads,
        epsilon=config.layer_norm_eps,
        cls_id=tokenizer.cls_token_id,
        sep_id=tokenizer.sep_token_id,
    )
    return bert, pieces, shape


@torch.no_grad()
def copy_bert(source: Any, encoder: FrozenEncoder) -> None:
    """Floats are rounded to float16, so that a checkpoint in that type holds the encoder that was trained with."""
    bert, weights = source.base_model, {}

    def linear(name: str, *layers: nn.Linear) -> None:
        weights[f"{name}.weight"], scales = _rounded(torch.cat([layer.weight for layer in layers]), _MATRIX_STEPS)
        weights[f"{name}.scale"], weights[f"{name}.bias"] = scales[:, 0], torch.cat([layer.bias for layer in layers])

    def norm(name: str, layer: nn.LayerNorm) -> None:
        weights[f"{name}.weight"], weights[f"{name}.bias"] = layer.weight, layer.bias

    weights["pieces"], weights["piece_scales"] = _rounded(bert.embeddings.word_embeddings.weight, _TABLE_STEPS)
    weights["positions"] = bert.embeddings.position_embeddings.weight
    weights["types"] = bert.embeddings.token_type_embeddings.weight[:2]
    norm("norm", bert.embeddings.LayerNorm)
    for number, layer in enumerate(bert.encoder.layer):
        for name, parts in _LAYER.items():
            linear(f"layers.{number}.{name}", *map(layer.get_submodule, parts))
        norm(f"layers.{number}.attention_norm", layer.attention.output.LayerNorm)
        norm(f"layers.{number}.out_norm", layer.output.LayerNorm)
    if source is not bert:
        linear("pooler", bert.pooler.dense)
        linear("relevance", source.classifier)
    encoder.load_state_dict({name: one.half() for name, one in weights.items()}, strict=False)


def _rounded(matrix: Tensor, steps: int) -> tuple[Tensor, Tensor]:
    """Whole numbers up to `steps`, and each row's scale."""
    scales = (matrix.abs().amax(1, keepdim=True) / steps).clamp(min=1e-7).half().float()
    return (matrix / scales).round().clamp(-steps, steps), scales
