"""The files of an export."""

import json
from collections.abc import Callable
from pathlib import Path

import onnx
from jinja2 import Template

from hf_mrc.answering.question_answering import QuestionAnsweringPipeline
from hf_mrc.exporting import runtime
from hf_mrc.exporting.aoa_graph import aoa_graph
from hf_mrc.graphs.graph import OPSET
from hf_mrc.exporting.rnet_graph import rnet_graph
from hf_mrc.hub.joining import SOURCE_ROOT, joined
from hf_mrc.version import EXPORT_REQUIREMENTS, OLDEST_PYTHON, __version__

GRAPHS: dict[str, Callable[..., onnx.ModelProto]] = {"rnet": rnet_graph, "aoa": aoa_graph}
_TOKENS = "unk_token", "pad_token_id", "unk_token_id", "cls_token_id", "sep_token_id", "model_max_length"
_HEADING = f'''"""Answers questions with the model in this folder: see README.md, and `Reader` near the end.

hf-mrc {__version__} wrote this file by joining its modules, each under a heading of its name.
"""'''
_SMALLEST_APART = 2**20  # Bytes. Such a tensor lies in a file of its own, which a runtime maps and need not read.


def write_files(source: QuestionAnsweringPipeline, folder: Path) -> None:
    config, tokenizer = source.model.config, source.encoder.tokenizer
    data = f"{runtime.MODEL_FILE}.data"
    graph = GRAPHS[config.model_type](source.model)
    onnx.save(
        graph, folder / runtime.MODEL_FILE, save_as_external_data=True, location=data, size_threshold=_SMALLEST_APART
    )
    rules = {name: getattr(tokenizer, name) for name in ("splitting", "max_word_bytes", "blank", "stems")}
    settings = {
        "task": type(source.reader_task).__name__,
        "config": {"max_answer_len": source.options.max_answer_len},
        "rules": rules | {"pattern": tokenizer.split_pattern},
        "tokens": {name: getattr(tokenizer, name) for name in _TOKENS},
    }
    readme = Template(Path(__file__).with_name("README.md.jinja").read_text(encoding="utf-8"), trim_blocks=True)
    texts = {
        runtime.SETTINGS_FILE: json.dumps(settings, indent=2),
        runtime.VOCABULARY_FILE: json.dumps(dict(sorted(tokenizer.get_vocab().items(), key=lambda pair: pair[1]))),
        "answer.py": f"{_HEADING}\n\n{joined(SOURCE_ROOT, [runtime.__name__])}",
        "requirements.txt": "\n".join(EXPORT_REQUIREMENTS),
        "README.md": readme.render(config=config, python=OLDEST_PYTHON, opset=OPSET, version=__version__),
    }
    for name, text in texts.items():
        (folder / name).write_text(text + "\n", encoding="utf-8")
    if (folder / data).exists():  # onnx makes it private.
        (folder / data).chmod((folder / "answer.py").stat().st_mode)
