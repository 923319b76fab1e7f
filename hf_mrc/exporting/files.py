"""The files of an export."""

import hashlib
import json
from pathlib import Path

import numpy as np
from jinja2 import Template

from hf_mrc.exporting import runtime
from hf_mrc.graphs.graph import OPSET, external_tensor
from hf_mrc.graphs.readers import graph_of
from hf_mrc.hub.joining import SOURCE_ROOT, joined
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline
from hf_mrc.modeling.shapes import Weights
from hf_mrc.version import EXPORT_REQUIREMENTS, OLDEST_PYTHON, PIECES_REQUIREMENT, __version__

_CONFIG = "model_type", "max_answer_len", "trained_no_answer", "contextual_shape", "contextual_below"
_RULES = "splitting", "max_word_bytes", "split_pattern", "blank", "stems", "pieces", "model_max_length"
_TOKENS = "unk_token", "pad_token", "cls_token", "sep_token"
_HEADING = f'''"""Answers questions with the model in this folder: see README.md, and `ExportedReader` near the end.

hf-mrc {__version__} wrote this file by joining its modules, each under a heading of its name.
"""'''
_TABLES_FILE, _ALIGNMENT = "model.onnx.data", 64


def write_files(source: QuestionAnsweringPipeline, folder: Path) -> None:
    config, tokenizer = source.model.config, source.encoder.tokenizer
    _write_graphs(source, folder)
    settings = {
        "config": {name: getattr(config, name) for name in _CONFIG if hasattr(config, name)},
        "tokenizer": {name: getattr(tokenizer, name) for name in _RULES + _TOKENS},
    }
    requirements = [*EXPORT_REQUIREMENTS, PIECES_REQUIREMENT] if tokenizer.pieces else EXPORT_REQUIREMENTS
    readme = Template(Path(__file__).with_name("README.md.jinja").read_text(encoding="utf-8"), trim_blocks=True)
    texts = {
        runtime.SETTINGS_FILE: json.dumps(settings, indent=2),
        runtime.VOCABULARY_FILE: json.dumps(dict(sorted(tokenizer.get_vocab().items(), key=lambda pair: pair[1]))),
        "answer.py": f"{_HEADING}\n\n{joined(SOURCE_ROOT, [runtime.__name__])}\n\nReader = ExportedReader",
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
