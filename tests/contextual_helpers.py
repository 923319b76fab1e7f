"""A tiny R-Net with a contextual encoder."""

import tempfile
from functools import cache

import torch
from transformers import BertConfig, BertForSequenceClassification

from tests.helpers import tiny_bert, tiny_reader

POSITIONS = 32


@cache
def _bert_folder():
    folder, (small, tokenizer) = tempfile.TemporaryDirectory(), tiny_bert()
    sizes = {"num_hidden_layers": 2, "max_position_embeddings": POSITIONS, "num_labels": 1, "initializer_range": 0.2}
    BertForSequenceClassification(BertConfig(**small.config.to_diff_dict() | sizes)).save_pretrained(folder.name)
    tokenizer.save_pretrained(folder.name)
    return folder


def saved_bert():
    return _bert_folder().name


def contextual_reader(**settings):
    model, tokenizer = tiny_reader(contextual_encoder=saved_bert(), **settings)
    for parameter in model.rnet.contextual.parameters():  # They start at zero, which would hide the encoder.
        torch.nn.init.normal_(parameter, std=0.3)
    return model, tokenizer
