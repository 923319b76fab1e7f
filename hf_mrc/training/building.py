"""Makes a new model and its tokenizer."""

import copy
import os

import numpy as np
import torch

from hf_mrc.data.examples import Source, load_examples
from hf_mrc.errors import InputError
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering
from hf_mrc.tokenization.tokenization_glove_char import SPECIAL_TOKENS, GloveCharTokenizer
from hf_mrc.tokenization.vocabulary import choose_vocabulary


def build_reader(
    config: RNetConfig, examples: Source, vectors: str | os.PathLike[str] | None = None
) -> tuple[RNetForQuestionAnswering, GloveCharTokenizer]:
    """An untrained model and its tokenizer, with the vocabulary and the vectors in place.

    Args:
        config: `vocab_size` is the most entries to keep. The model gets a copy with the true sizes.
        examples: The training data, whose frequent words join the vocabulary.
        vectors: A GloVe, word2vec or fastText text file (plain, gzipped or in a zip archive), a name such
            as `glove.840B.300d`, or an encoder such as `google-bert/bert-base-uncased`, whose table is
            reduced to `config.embedding_size`. Without it, vectors start at random and are trained.
    """
    config = copy.deepcopy(config)
    config.check()
    special = len(SPECIAL_TOKENS)
    if config.vocab_size <= special:
        raise InputError(f"vocab_size must be more than the {special} special tokens, not {config.vocab_size}.")
    texts = dict.fromkeys(text for row in load_examples(examples) for text in (row["context"], row["question"]))
    words, table = choose_vocabulary(texts, "spans", vectors, config.vocab_size - special, config.embedding_size)
    tokenizer = GloveCharTokenizer(words, max_word_bytes=config.max_word_bytes)

    config.vocab_size = special + len(words)
    for name in ("pad_token_id", "unk_token_id", "sep_token_id"):
        setattr(config, name, getattr(tokenizer, name))
    if table is None:
        config.freeze_embeddings = False
    else:
        config.embedding_size = table.shape[1]
    model = RNetForQuestionAnswering(config)

    embeddings = model.rnet.embeddings
    entries = tokenizer.unpack_words(tokenizer.encode_words(words))
    with torch.no_grad():
        embeddings.words.weight[:special] = 0
        if table is not None:
            embeddings.words.weight[special:] = torch.from_numpy(table)
        embeddings.spellings[special:] = torch.from_numpy(entries["char_ids"])
        embeddings.identities[special:] = torch.from_numpy(
            np.unique(entries["word_identity"], return_inverse=True)[1] + 1
        )
    return model, tokenizer
