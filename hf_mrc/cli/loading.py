"""Loads a checkpoint whole or not at all, and holds the flags that the answering commands share."""

import argparse
import os
from typing import Any

from transformers import AutoModelForQuestionAnswering, AutoTokenizer
from transformers.utils import logging

from hf_mrc.answering.cloze import reranker_of
from hf_mrc.answering.question_answering import QuestionAnsweringPipeline
from hf_mrc.answering.text_encoding import TextEncoder
from hf_mrc.errors import InputError
from hf_mrc.registration import DEFAULT_MODEL

_NUMBERS = {
    "max_answer_len": "the longest answer, in tokens (the model's, or 15)",
    "max_seq_len": "the length of a window with its question, in tokens (384)",
    "doc_stride": "the overlap between windows, in tokens (128)",
    "max_question_len": "cut longer questions to this many tokens (64)",
    "batch_size": "windows in each call of the model",
}
_SWITCHES = {
    "handle_impossible_answer": "let the empty answer compete",
    "align_to_words": "widen answers to whole words (on)",
    "rerank": "use an AoA model's re-ranker (on)",
}


def add_pipeline_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="a folder or a Hub name (the bundled R-Net)")
    parser.add_argument("--device", help="such as cpu or cuda:0 (a GPU if there is one)")
    for name, text in _NUMBERS.items():
        parser.add_argument("--" + name.replace("_", "-"), type=int, metavar="N", help=text)
    for name, text in _SWITCHES.items():
        parser.add_argument("--" + name.replace("_", "-"), action=argparse.BooleanOptionalAction, help=text)


def load_pipeline(arguments: argparse.Namespace, **options: Any) -> QuestionAnsweringPipeline:
    options |= {name: value for name in (*_NUMBERS, *_SWITCHES) if (value := getattr(arguments, name)) is not None}
    model, tokenizer = load_checkpoint("default" if arguments.model is None else arguments.model)
    if arguments.device is not None:
        try:
            model.to(arguments.device)
        except (RuntimeError, AssertionError) as error:  # torch asserts when it was built without the device.
            raise InputError(f"Cannot use --device {arguments.device}: {error}") from error
    if model.config.model_type == "aoa" and options.get("rerank", True):
        reranker_of(model)  # A damaged file is the checkpoint's fault, and no question's.
    return QuestionAnsweringPipeline(model, tokenizer, device=arguments.device, **options)


def load_checkpoint(name: str, **config: Any) -> tuple[Any, Any]:
    """The model and tokenizer of a folder, a Hub name or `default`."""
    source = DEFAULT_MODEL if name == "default" else os.path.expanduser(name)
    if (
        not name
        or os.path.isfile(source)
        or (not os.path.exists(source) and (os.path.isabs(source) or source.startswith(".")))
    ):
        raise InputError(f"There is no model folder {name!r}.")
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
    TextEncoder(tokenizer).check_model(model)
    return model, tokenizer
