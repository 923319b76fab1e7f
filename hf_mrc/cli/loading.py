"""Loads a checkpoint whole or not at all, and holds the flags that the answering commands share."""

import argparse
from typing import Any

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.answering.question_answering import QuestionAnsweringPipeline
from hf_mrc.errors import InputError
from hf_mrc.reranking import reranker_of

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
