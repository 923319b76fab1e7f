"""Exports a checkpoint, whole and checked or not at all."""

import os
import warnings
from pathlib import Path

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.errors import InputError
from hf_mrc.exporting.checking import check_export
from hf_mrc.exporting.files import write_files
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline
from hf_mrc.writing import new_folder, whole_folder


def export(model: str | os.PathLike[str], folder: str | os.PathLike[str]) -> Path:
    """Writes a folder whose answer.py gives the model's answers with ONNX Runtime, and returns its path.

    Args:
        model: A saved reader, a Hub name or a bundled checkpoint's name.
        folder: Must be new or empty.
    """
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"export takes a model's folder or name, not a {type(model).__name__}. Save the model first.")

    path = new_folder(folder)
    reader, tokenizer = load_checkpoint(model)
    if reader.config.model_type not in ("rnet", "aoa"):
        raise InputError(f"{model} is a {reader.config.model_type} model. Only R-Net and AoA can be exported.")
    if added := [token.content for token in tokenizer.added_tokens_decoder.values() if not token.special]:
        raise InputError(f"{model} cannot be exported: add_tokens has changed how it splits text, as at {added[0]!r}.")
    if getattr(reader.config, "has_reranker", False):
        warnings.warn("The export leaves out the re-ranker, and answers as with rerank=False.", stacklevel=2)
    source = QuestionAnsweringPipeline(reader, tokenizer)
    with whole_folder(path) as staged:
        write_files(source, staged)
        check_export(source, staged)
    return path
