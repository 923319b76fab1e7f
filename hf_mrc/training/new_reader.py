"""Makes a new model and its tokenizer."""

import copy
import os
from typing import cast

import numpy as np
import torch
from transformers import PreTrainedModel

from hf_mrc.answering.tasks import task_of
from hf_mrc.data.examples import load_examples
from hf_mrc.data.names import are_public
from hf_mrc.data.sources import Source
from hf_mrc.errors import InputError
from hf_mrc.hub.code import READERS
from hf_mrc.hub.record import note_words
from hf_mrc.modeling.configuration_aoa import AoAConfig
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering
from hf_mrc.modeling.word_embeddings import WordEmbeddings
from hf_mrc.tokenization.tokenization_glove_char import SPECIAL_TOKENS, GloveCharTokenizer
from hf_mrc.training.contextual import copy_bert, load_bert
from hf_mrc.training.matching_start import start_matching
from hf_mrc.training.tasks import training_for
from hf_mrc.vectors.sources import published_source
from hf_mrc.vectors.vocabulary import choose_new_words, choose_vocabulary


def build_reader(
    config: RNetConfig | AoAConfig, examples: Source, vectors: str | os.PathLike[str] | None = None
) -> tuple[PreTrainedModel, GloveCharTokenizer]:
    """An untrained model and its tokenizer, with the vocabulary and the vectors in place.

    Args:
        config: `vocab_size` is the most entries to keep. The model gets a copy with the true sizes.
        examples: The training data, whose frequent words join the vocabulary unless they could be private.
        vectors: A GloVe, word2vec or fastText text file (plain, gzipped or in a zip archive), a name such
            as `glove.840B.300d`, or an encoder such as `google-bert/bert-base-uncased`, whose table is
            reduced to `config.embedding_size`. Without it, vectors start at random and are trained.
    """
    if type(config) not in READERS:
        raise InputError(f"build_reader takes an RNetConfig or an AoAConfig, not a {type(config).__name__}.")
    config, task = copy.deepcopy(config), training_for(config)
    config.check()
    encoder = None
    if isinstance(config, RNetConfig):
        encoder, config.contextual_encoder, config.contextual_shape = config.contextual_encoder, None, None
    special = len(SPECIAL_TOKENS)
    if config.vocab_size <= special:
        raise InputError(f"vocab_size must be more than the {special} special tokens, not {config.vocab_size}.")
    splitting, blank, examples = task_of(config).splitting, task.blank, load_examples(examples)
    documents, public = task.documents(examples), are_public(examples.names)
    size = config.vocab_size - special - bool(blank)
    words, table = choose_vocabulary(documents, splitting, vectors, size, config.embedding_size, public)
    if not public:
        note_words(config, len(words), from_source=vectors is not None)
    if blank:  # It gets a vector of its own, which no source has.
        kept = [index for index, word in enumerate(words) if word != blank]
        words = [blank] + [words[index] for index in kept]
        if table is not None:
            table = np.vstack([torch.randn(1, table.shape[1]).numpy() * table.std(), table[kept]])
    tokenizer = GloveCharTokenizer(words, splitting, config.max_word_bytes, blank=blank)

    config.vocab_size = special + len(words)
    for name in ("pad_token_id", "unk_token_id", "sep_token_id"):
        setattr(config, name, getattr(tokenizer, name))
    if table is None:
        config.freeze_embeddings = False
    else:
        config.embedding_size = table.shape[1]
    config.vector_source = published_source(vectors)
    model = READERS[type(config)][1](config)

    with torch.no_grad():
        _embeddings(model).words.weight[:special] = 0
        if table is not None:
            _embeddings(model).words.weight[special:] = torch.from_numpy(table)
    if getattr(config, "guided_matching", False):
        start_matching(model.rnet)
    store_spellings(model, tokenizer)
    return (model, tokenizer) if encoder is None else with_encoder(model, tokenizer, encoder)


def with_encoder(
    model: PreTrainedModel, tokenizer: GloveCharTokenizer, source: str | None
) -> tuple[PreTrainedModel, GloveCharTokenizer]:
    """Copies of an R-Net and its tokenizer with this contextual encoder in place of their own, or with none.

    Until it is trained, the copy gives the answers that the model gives without an encoder.
    """
    bert, pieces, shape = (None, None, None) if source is None else load_bert(source)
    config = copy.deepcopy(model.config)
    config.contextual_encoder, config.contextual_shape = published_source(source), shape and shape._asdict()
    joined, tokenizer = RNetForQuestionAnswering(cast(RNetConfig, config)), tokenizer.changed(pieces=pieces)
    of_an_encoder = "rnet.contextual.", "rnet.embeddings.pieces"
    kept = {name: weight for name, weight in model.state_dict().items() if not name.startswith(of_an_encoder)}
    joined.load_state_dict(kept, strict=False)
    if joined.rnet.contextual is not None:
        copy_bert(bert, joined.rnet.contextual.encoder)
    store_spellings(joined, tokenizer)
    return joined, tokenizer


def add_frequent_words(
    model: PreTrainedModel, tokenizer: GloveCharTokenizer, examples: Source, vectors: str | None
) -> GloveCharTokenizer:
    """Give the model the examples' frequent new words, and return a tokenizer that has them. Old ids stay."""
    if vectors is None and model.config.freeze_embeddings:
        return tokenizer  # A new word could never differ from the unknown one.
    table = _embeddings(model).words.weight.detach().cpu()[: len(tokenizer)]
    examples = load_examples(examples)
    documents, public = training_for(model.config).documents(examples), are_public(examples.names)
    words, rows = choose_new_words(documents, tokenizer, table.numpy(), vectors, public)
    if not words:
        return tokenizer
    if not public:
        note_words(model.config, len(words), from_source=vectors is not None)
    vocab = tokenizer.get_vocab() | {word: index for index, word in enumerate(words, start=len(tokenizer))}
    grown = tokenizer.changed(vocab=vocab)
    use_vocabulary(model, torch.cat([table, torch.from_numpy(rows).to(table)]), grown)
    return grown


def use_vocabulary(model: PreTrainedModel, table: torch.Tensor, tokenizer: GloveCharTokenizer) -> None:
    """`table` has a vector for each of the tokenizer's words."""
    frozen, padding = model.config.freeze_embeddings, model.config.pad_token_id
    words = torch.nn.Embedding.from_pretrained(table.to(model.device), freeze=frozen, padding_idx=padding)
    model.set_input_embeddings(words)
    model.config.vocab_size = len(table)
    store_spellings(model, tokenizer)


def _embeddings(model: PreTrainedModel) -> WordEmbeddings:
    return cast(WordEmbeddings, model.base_model.embeddings)


def store_spellings(model: PreTrainedModel, tokenizer: GloveCharTokenizer) -> None:
    words = [word for word in tokenizer.get_vocab() if word not in SPECIAL_TOKENS.values()]
    entries = tokenizer.unpack_words(tokenizer.encode_words(words))
    identities = np.unique(entries["word_identity"], return_inverse=True)[1] + 1
    embeddings, ids = _embeddings(model), torch.from_numpy(entries["input_ids"])
    embeddings.spellings[ids] = torch.from_numpy(entries["char_ids"]).to(embeddings.spellings)
    embeddings.identities[ids] = torch.from_numpy(identities).to(embeddings.identities)
    if embeddings.pieces is not None:
        embeddings.pieces[ids] = torch.from_numpy(entries["piece_ids"]).to(embeddings.pieces)
