"""The model that a run begins with: a new one, or a checkpoint with the data's frequent words."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

from huggingface_hub.errors import StrictDataclassError
from transformers import PreTrainedModel

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.data.schema import Examples
from hf_mrc.errors import InputError
from hf_mrc.modeling.configuration_aoa import AoAConfig
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer
from hf_mrc.training.new_reader import add_frequent_words, build_reader, with_encoder
from hf_mrc.training.run.settings import CONFIGS
from hf_mrc.vectors.sources import published_source


class ModelAndTokenizer(NamedTuple):
    model: PreTrainedModel
    tokenizer: GloveCharTokenizer


def build(architecture: str, fields: Mapping[str, Any], examples: Examples, vectors: str | None) -> ModelAndTokenizer:
    try:
        config = cast(RNetConfig | AoAConfig, CONFIGS[architecture](**fields))
    except StrictDataclassError as error:
        raise InputError(str(error)) from error
    return ModelAndTokenizer(*build_reader(config, examples, None if vectors == "none" else vectors))


def load(name: str, architecture: str, changes: Mapping[str, object], note: Callable[[str], None]) -> ModelAndTokenizer:
    def report(unused: list[str]) -> None:
        layers = dict.fromkeys(weight.rpartition(".")[0] for weight in unused)
        note(f"with these settings, {len(unused)} weights of {name} are dropped, those of {', '.join(layers)}.")

    changes = {field: value for field, value in changes.items() if field != "contextual_encoder"}
    model, tokenizer = load_checkpoint(name, on_unused=report, **changes)
    if model.config.model_type != architecture:
        raise InputError(f"{name} is a {model.config.model_type} model, not an {architecture}.")
    return ModelAndTokenizer(model, cast(GloveCharTokenizer, tokenizer))  # Loading has refused any other class.


def with_encoder_settings(reader: ModelAndTokenizer, changes: Mapping[str, Any]) -> ModelAndTokenizer:
    """A fine-tuned model reads everything with its encoder, since from few rows it learns more that way."""
    config = reader.model.config
    if isinstance(config, RNetConfig):
        config.contextual_below = changes.get("contextual_below", 1.0)
        if "contextual_encoder" in changes and changes["contextual_encoder"] != (config.contextual_encoder or False):
            return ModelAndTokenizer(*with_encoder(*reader, changes["contextual_encoder"]))
    return reader


def with_frequent_words(
    reader: ModelAndTokenizer, examples: Examples, vectors: str | None, note: Callable[[str], None]
) -> ModelAndTokenizer:
    if vectors == "none":
        reader.model.config.vector_source = published_source(reader.model.config.vector_source)
        return reader
    model, tokenizer = reader
    try:
        grown = add_frequent_words(model, tokenizer, examples, vectors)
    except InputError as error:
        raise InputError(
            f"{error} Name the model's vectors with --vectors, or add no words with --vectors none."
        ) from error
    model.config.vector_source = published_source(vectors)
    note(f"added {len(grown) - len(tokenizer)} frequent words of the training data to the vocabulary.")
    return ModelAndTokenizer(model, grown)
