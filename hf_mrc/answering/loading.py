"""Loads a checkpoint whole or not at all."""

import os
from collections.abc import Callable
from typing import Any

from transformers import AutoModelForQuestionAnswering, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging

from hf_mrc.answering.text_encoding import TextEncoder
from hf_mrc.checkpoint import refuse_damaged_files
from hf_mrc.errors import InputError
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.pretrained import locate


def load_checkpoint(
    name: str | os.PathLike[str], on_unused: Callable[[list[str]], None] | None = None, **config: Any
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The model and tokenizer of a folder, a Hub name or a bundled checkpoint's name.

    Weights that the config has no place for are refused, unless `on_unused` is there to be told their names.
    """
    source = locate(name)
    if (
        not name
        or os.path.isfile(source)
        or (not os.path.exists(source) and (os.path.isabs(source) or source.startswith(".")))
    ):
        raise InputError(f"There is no model folder {os.fspath(name)!r}.")
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()  # Missing weights are reported below.
    if os.path.isdir(source):  # Nothing is downloaded.
        logging.disable_progress_bar()
    try:
        model, report = AutoModelForQuestionAnswering.from_pretrained(
            source, output_loading_info=True, ignore_mismatched_sizes=True, trust_remote_code=False, **config
        )
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except InputError:
        raise
    except Exception as error:  # Each library on the way has its own errors for a damaged or absent file.
        refuse_damaged_files(source)
        raise InputError(f"Cannot load the model {name}: {str(error).strip().partition(chr(10))[0]}") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
    if unusable := sorted([*report["missing_keys"], *(entry[0] for entry in report["mismatched_keys"])]):
        raise InputError(
            f"{name} is not a whole question-answering checkpoint: {len(unusable)} weights are missing or have "
            f"another shape than its config says, such as {unusable[0]}."
        )
    # Other people's checkpoints often carry a pooler or a second head that question answering does not read.
    if isinstance(model.config, ReaderConfig) and (unused := sorted(report["unexpected_keys"])):
        if on_unused is None:
            raise InputError(
                f"{name} has {len(unused)} weights that its config has no place for, such as {unused[0]}. Without "
                "them its answers would be wrong. Restore config.json, or train the changed model."
            )
        on_unused(unused)
    TextEncoder(tokenizer).check_model(model)
    return model, tokenizer
