"""Gives a reader of Wikipedia the words of everyday text, a second table that knows synonyms, and line breaks."""

import copy
import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, zip_longest

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

import hf_mrc
from hf_mrc.tokenization.splitting import BREAK_WORDS
from hf_mrc.training.building import store_spellings
from hf_mrc.vectors.sources import principal_components
from hf_mrc.vectors.vocabulary import MIN_COUNT, vectors_among

SENTENCE_ENCODER = "sentence-transformers/all-mpnet-base-v2"
WEB_VOCABULARY = "FacebookAI/roberta-base"  # Its whole words are the common ones of the web, the commonest first.
WORDS = 36_000
WIDTH = 128
_BATCH = 512


def grow(
    model: hf_mrc.RNetForQuestionAnswering, tokenizer: hf_mrc.GloveCharTokenizer, texts: Iterable[str]
) -> tuple[hf_mrc.RNetForQuestionAnswering, hf_mrc.GloveCharTokenizer]:
    """The new columns enter the encoder with weights of zero, so the reader starts from what it knew."""
    vocab, old = tokenizer.get_vocab(), model.get_input_embeddings().weight.detach().numpy()
    added = _new_words(vocab, texts)[: WORDS - len(vocab) - len(BREAK_WORDS)]
    added, rows = vectors_among(dict.fromkeys(added, 1), tokenizer, old, model.config.vector_source)
    breaks = [word for word in BREAK_WORDS if word not in vocab]
    words = [*sorted(vocab, key=vocab.__getitem__), *added, *breaks]
    first = np.vstack([old, rows, np.zeros((len(breaks), old.shape[1]))])
    second = principal_components(_encode(words), WIDTH)
    second *= np.linalg.norm(first) / np.linalg.norm(second)  # So that both count alike in `word_similarity`.
    table = np.hstack([first, second])
    table[tokenizer.all_special_ids] = 0
    marks = np.random.default_rng(0).normal(0, table.std(), (len(BREAK_WORDS), table.shape[1]))
    table[[words.index(word) for word in BREAK_WORDS]] = marks

    config = copy.deepcopy(model.config)
    config.vocab_size, config.embedding_size = table.shape
    grown, weights = hf_mrc.RNetForQuestionAnswering(config), model.state_dict()
    for name, weight in grown.state_dict().items():
        if name.endswith("embeddings.words.weight"):
            weight.copy_(torch.from_numpy(table).half())  # As it will be stored.
        elif weight.shape == weights[name].shape:
            weight.copy_(weights[name])
        elif weight.is_floating_point():  # It reads a word's vector, followed by its spelling.
            vector, spelling = weights[name].tensor_split([old.shape[1]], dim=1)
            weight.copy_(torch.cat([vector, torch.zeros(len(weight), WIDTH), spelling], dim=1))
    splitter = hf_mrc.GloveCharTokenizer({word: at for at, word in enumerate(words)}, "lines", stems=True)
    store_spellings(grown, splitter)
    return grown, splitter


def _new_words(known: dict[str, int], texts: Iterable[str]) -> list[str]:
    """In turn from the web's and from the texts'. Only words in lower case, which leaves names out."""
    pieces = AutoTokenizer.from_pretrained(WEB_VOCABULARY).get_vocab()
    web = [piece[1:] for piece in sorted(pieces, key=pieces.__getitem__) if re.fullmatch("Ġ[a-z]{4,}", piece)]
    counts = Counter(chain.from_iterable(re.findall(r"\b[a-z]{3,}\b", text) for text in texts))
    seen = [word for word, count in counts.most_common() if count >= MIN_COUNT and word not in known]
    whole = [word for word in web if word in counts and word not in known]  # The rest are mostly halves of words.
    return [word for word in dict.fromkeys(chain.from_iterable(zip_longest(whole, seen))) if word]


@torch.inference_mode()
def _encode(words: list[str]) -> np.ndarray:
    """Each word as a sentence of its own."""
    encoder = AutoModel.from_pretrained(SENTENCE_ENCODER)
    pieces = AutoTokenizer.from_pretrained(SENTENCE_ENCODER)(words)["input_ids"]
    lengths, vectors = np.array([len(ids) for ids in pieces]), torch.empty(len(words), encoder.config.hidden_size)
    for length in np.unique(lengths):
        for batch in torch.from_numpy(np.flatnonzero(lengths == length)).split(_BATCH):
            vectors[batch] = encoder(torch.tensor([pieces[at] for at in batch])).last_hidden_state.mean(1)
    return torch.nn.functional.normalize(vectors).numpy()
