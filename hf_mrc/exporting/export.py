"""Writes a checkpoint's export, and keeps it only if its answer.py gives the model's scores."""

import hashlib
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from jinja2 import Template

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.errors import InputError
from hf_mrc.exporting import runtime
from hf_mrc.graphs.graph import OPSET, external_tensor
from hf_mrc.graphs.readers import graph_of
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline
from hf_mrc.hub.single_file import code_for
from hf_mrc.modeling.shapes import Weights
from hf_mrc.version import EXPORT_REQUIREMENTS, OLDEST_PYTHON, PIECES_REQUIREMENT, __version__
from hf_mrc.writing import new_folder, whole_folder

_CONFIG = "model_type", "max_answer_len", "trained_no_answer", "contextual_shape", "contextual_below"
_RULES = "splitting", "max_word_bytes", "split_pattern", "blank", "stems", "pieces", "model_max_length"
_TOKENS = "unk_token", "pad_token", "cls_token", "sep_token"
_HEADING = f'''"""Answers questions with the model in this folder: see README.md, and `ExportedReader` near the end.

hf-mrc {__version__} wrote this file from the parts of its modules that answering needs, each under a heading.
"""'''
_TABLES_FILE, _ALIGNMENT = "model.onnx.data", 64
_LENGTHS = 1, 5, 30, 150, 900  # Words. The last takes several windows.
_ODD_WORDS = ["Zoë’s", "1,250.50", "Quilpanned", "熊猫", "\n", "\t", "."]
_TOLERANCE = 0.01  # Of a score's size, so that it also tells of a model whose scores are all low.
_TOP_K = 3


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


def write_files(source: QuestionAnsweringPipeline, folder: Path) -> None:
    config, tokenizer = source.model.config, source.encoder.tokenizer
    _write_graphs(source, folder)
    settings = {
        "config": {name: getattr(config, name) for name in _CONFIG if hasattr(config, name)},
        "tokenizer": {name: getattr(tokenizer, name) for name in _RULES + _TOKENS},
    }
    requirements = [*EXPORT_REQUIREMENTS, PIECES_REQUIREMENT] if tokenizer.pieces else EXPORT_REQUIREMENTS
    readme = Template(Path(__file__).with_name("README.md.jinja").read_text(encoding="utf-8"), trim_blocks=True)
    code = code_for([runtime.ExportedReader, runtime.answer, type(source.reader_task)])
    texts = {
        runtime.SETTINGS_FILE: json.dumps(settings, indent=2),
        runtime.VOCABULARY_FILE: json.dumps(dict(sorted(tokenizer.get_vocab().items(), key=lambda pair: pair[1]))),
        "answer.py": f"{_HEADING}\n\n{code}\n\nReader = ExportedReader",
        "requirements.txt": "\n".join(requirements),
        "README.md": readme.render(config=config, python=OLDEST_PYTHON, opset=OPSET, version=__version__),
    }
    for name, text in texts.items():
        (folder / name).write_text(text + "\n", encoding="utf-8")


def _write_graphs(source: QuestionAnsweringPipeline, folder: Path) -> None:
    """The large arrays lie in a file that the graphs share, which a runtime maps and need not read."""
    config, weights = source.model.config, {name: one.numpy() for name, one in source.model.state_dict().items()}
    words = f"{config.model_type}.embeddings.words.weight"
    if np.array_equal(narrow := weights[words].astype(np.float16), weights[words]):
        weights[words] = narrow
    offsets: dict[bytes, int] = {}  # By the digest of an array's bytes.
    with (folder / _TABLES_FILE).open("wb") as tables:
        for contextual in (True, False) if source.first_reading_below < 1 else (True,):
            model = graph_of(Weights(weights), config, contextual)
            for name, table in (model.tables | model.matrices).items():
                data = table.tobytes()
                if (digest := hashlib.sha256(data).digest()) not in offsets:
                    offsets[digest] = tables.tell()
                    tables.write(data + bytes(-len(data) % _ALIGNMENT))
                model.proto.graph.initializer.add(**external_tensor(name, table, _TABLES_FILE, offsets[digest]))
            del model.proto.graph.input[-len(model.tables) :]
            (folder / runtime.MODEL_FILES[contextual]).write_bytes(model.proto.SerializeToString())


def check_export(source: QuestionAnsweringPipeline, folder: Path) -> None:
    items, abstain = _items(source), source.can_abstain
    options = {"top_k": _TOP_K, "handle_impossible_answer": abstain, "rerank": False}
    expected = [answer for answers in source(items, **options) for answer in answers]
    with tempfile.TemporaryDirectory() as scratch:
        (questions := Path(scratch, "questions.jsonl")).write_text("\n".join(map(json.dumps, items)))
        flags = f"--json --allow-overlap --top-k {_TOP_K}".split()
        if abstain:
            flags.append("--handle-impossible-answer")
        command = [sys.executable, str(folder / "answer.py"), "--input", str(questions), *flags]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
        raise InputError(f"The export does not run, and was not kept: {cause}")
    found = list(map(json.loads, done.stdout.splitlines()))
    # Answers whose scores are nearly equal may change places, so the scores are what is compared.
    scores = [[answer["score"] for answer in answers] for answers in (expected, found)]
    if len(found) != len(expected) or not all(map(_is_close, *scores)):
        raise InputError("The export's scores differ from the model's, so it was not kept.")


def _is_close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_TOLERANCE, abs_tol=1e-9)


def _items(source: QuestionAnsweringPipeline) -> list[dict[str, str]]:
    """Made of the model's own words, so that they suit any language."""
    tokenizer, chance = source.encoder.tokenizer, random.Random(0)
    known = sorted(set(tokenizer.get_vocab()) - {*tokenizer.all_special_tokens, tokenizer.blank})
    words = chance.sample(known, min(len(known), 200)) + _ODD_WORDS
    items = []
    for length in _LENGTHS:
        context = ["Ida", *chance.choices(words, k=length - 1)]
        question = [*chance.choices(context, k=3), *chance.choices(words, k=3), tokenizer.blank or "?"]
        items.append({"question": " ".join(question), "context": " ".join(context)})
    return items
