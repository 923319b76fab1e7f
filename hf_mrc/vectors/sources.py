"""Word vectors from a file, a published GloVe set, or an encoder's embedding table."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging

from hf_mrc.errors import InputError
from hf_mrc.files.streams import split_member
from hf_mrc.tokenization.splitting import normalise
from hf_mrc.vectors.files import read_vector_file

GLOVE_REPOSITORY = "stanfordnlp/glove"
GLOVE_ARCHIVES = {
    **{f"glove.6B.{width}d": "glove.6B.zip" for width in (50, 100, 200, 300)},
    **{f"glove.twitter.27B.{width}d": "glove.twitter.27B.zip" for width in (25, 50, 100, 200)},
    "glove.42B.300d": "glove.42B.300d.zip",
    "glove.840B.300d": "glove.840B.300d.zip",
}
_FILE_SUFFIXES = (".txt", ".vec", ".gz", ".xz", ".zip", ".bin")
_HUB_NAME = re.compile(r"(?:\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_ENCODER_SPREAD = 0.5  # The standard deviation that reduced vectors are scaled to, about GloVe's.


@dataclass
class WordVectors:
    """What a source has to offer for one vocabulary."""

    frequent: list[str]  # The source's own words, most frequent first.
    vectors: dict[str, np.ndarray]  # For those, and for the wanted words that the source knows.
    uncased: bool = False


def published_source(source: str | os.PathLike[str] | None) -> str | None:
    """A source as a checkpoint may name it: by its name on the Hub, and never by a path."""
    if not isinstance(source, str) or os.path.exists(source) or source.endswith(_FILE_SUFFIXES):
        return None
    return source if _HUB_NAME.fullmatch(source) and not os.path.exists(Path(source).parts[0]) else None


def load_vectors(
    source: str | os.PathLike[str],
    wanted: list[str],
    size: int,
    width: int,
    is_word: Callable[[str], bool],
    pooled: bool,
) -> WordVectors:
    """Vectors for the source's first `size` entries that pass `is_word`, and for the `wanted` words that it has.

    An encoder's vectors are reduced to at most `width`. A file's keep their own. If `pooled`, a word that an encoder
    splits gets the mean of its pieces. Otherwise it is left out.
    """
    name, (path, member) = os.fspath(source), split_member(Path(source).expanduser())
    if path.is_file():
        return _from_file(path, member, wanted, size, is_word)
    if name in GLOVE_ARCHIVES:
        try:
            archive = Path(hf_hub_download(GLOVE_REPOSITORY, GLOVE_ARCHIVES[name]))
        except Exception as error:  # The client's network errors share no narrower base class.
            raise InputError(
                f"Cannot download {name} from {GLOVE_REPOSITORY} on the Hub ({_first_line(error)}). "
                "Give the path of a local copy instead."
            ) from error
        return _from_file(archive, f"{name}.txt", wanted, size, is_word)
    if name.endswith(_FILE_SUFFIXES):
        raise InputError(f"There is no word-vector file {name}.")
    return _from_encoder(name, wanted, size, width, is_word, pooled)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _from_file(
    path: Path, member: str | None, wanted: list[str], size: int, is_word: Callable[[str], bool]
) -> WordVectors:
    needed = {form for word in wanted for form in (word, word.lower())}
    found = WordVectors([], {})

    def keep(entry: str) -> bool:
        word = normalise(entry)
        return word not in found.vectors and (word in needed or (len(found.frequent) < size and is_word(word)))

    for entry, vector in read_vector_file(path, keep, member):
        found.vectors[normalise(entry)] = vector
        if len(found.frequent) < size:
            found.frequent.append(normalise(entry))
    if not found.vectors:
        raise InputError(f"{path} holds no word vectors.")
    found.uncased = all(word == word.lower() for word in found.vectors)
    return found


def _from_encoder(
    name: str, wanted: list[str], size: int, width: int, is_word: Callable[[str], bool], pooled: bool
) -> WordVectors:
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # The heads that the checkpoint has and the bare encoder lacks do not matter.
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        table = (
            AutoModel.from_pretrained(name, trust_remote_code=False)
            .get_input_embeddings()
            .weight.detach()
            .float()
            .numpy()
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name} is not a word-vector file, a GloVe name ({', '.join(GLOVE_ARCHIVES)}) or an encoder that "
            f"can be loaded: {_first_line(error)}"
        ) from error
    finally:
        logging.set_verbosity(verbosity)

    def pieces(words: list[str]) -> list[list[int]]:
        # With a space before each word, which some tokenizers make a part of it.
        return tokenizer([" " + word for word in words], add_special_tokens=False)["input_ids"] if words else []

    entries = [normalise(text.strip()) for text in tokenizer.batch_decode([[index] for index in range(len(tokenizer))])]
    whole = [word for index, (word, ids) in enumerate(zip(entries, pieces(entries), strict=True)) if ids == [index]]
    # Ids follow frequency, except that the alphabet, with every rare character, comes first.
    frequent = sorted(filter(is_word, dict.fromkeys(whole)), key=lambda word: len(word) == 1 and not word.isascii())
    uncased = pieces(["House"]) == pieces(["house"])
    words = list(dict.fromkeys(frequent[:size] + [word.lower() if uncased else word for word in wanted]))
    known = {
        word: ids for word, ids in zip(words, pieces(words), strict=True) if ids and tokenizer.unk_token_id not in ids
    }
    known = {word: ids for word, ids in known.items() if pooled or entries[ids[0]] == word}
    if not known:
        return WordVectors([], {}, uncased)
    reduced = principal_components(np.stack([table[ids].mean(0) for ids in known.values()]), width)
    return WordVectors(frequent[:size], dict(zip(known, reduced, strict=True)), uncased)


def principal_components(vectors: np.ndarray, width: int) -> np.ndarray:
    centred = vectors - vectors.mean(0)
    _, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    reduced = centred @ axes[:, ::-1][:, :width].astype(np.float32)
    return reduced * np.float32(_ENCODER_SPREAD / reduced.std())
