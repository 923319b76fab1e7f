"""Loads a checkpoint whole or not at all. Only a model that needs them imports torch and transformers."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hf_mrc.answering.checkpoint_arrays import read_arrays
from hf_mrc.answering.options import Options
from hf_mrc.answering.reader import Reader
from hf_mrc.errors import InputError
from hf_mrc.pretrained import locate
from hf_mrc.tokenization.text_encoder import TextEncoder

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

    from hf_mrc.engines.torch_engine import TorchEngine

ModelName = str | os.PathLike[str]


def open_reader(
    model: Reader | ModelName | None, device: str | None = None, second_reader: ModelName | None = None, **options: Any
) -> Reader:
    """The reader of a folder, a Hub name or a bundled checkpoint's name. A reader, such as a pipeline, stays itself."""
    if isinstance(model, Reader):
        return model
    name = "default" if model is None else model
    plain = read_arrays(Path(locate(name))) if name and device in (None, "cpu") else None
    engine, tokenizer = plain or torch_engine(name, device)
    second = None if second_reader is None else open_reader(second_reader, device)
    return Reader(engine, tokenizer, Options.of(engine.config).updated(**options), second)


def torch_engine(name: ModelName, device: str | None) -> "tuple[TorchEngine, PreTrainedTokenizerBase]":
    import torch

    from hf_mrc.engines.torch_engine import TorchEngine
    from hf_mrc.modeling.reader_config import ReaderConfig

    model, tokenizer = load_checkpoint(name)
    # One question is thousands of our readers' small operations, which a GPU runs more slowly than the CPU kernels.
    usual = None if isinstance(model.config, ReaderConfig) else torch.accelerator.current_accelerator(True)
    try:
        model.to(device or usual or "cpu")
    except (RuntimeError, AssertionError) as error:  # torch asserts when it was built without the device.
        raise InputError(f"Cannot use --device {device}: {error}") from error
    return TorchEngine(model), tokenizer


def load_checkpoint(
    name: ModelName, on_unused: Callable[[list[str]], None] | None = None, **config: Any
) -> "tuple[PreTrainedModel, PreTrainedTokenizerBase]":
    """The model and tokenizer of a folder, a Hub name or a bundled checkpoint's name.

    Weights that the config has no place for are refused, unless `on_unused` is there to be told their names.
    """
    from transformers import AutoModelForQuestionAnswering, AutoTokenizer
    from transformers.utils import logging

    from hf_mrc.checkpoint import refuse_damaged_files
    from hf_mrc.modeling.reader_config import ReaderConfig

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
