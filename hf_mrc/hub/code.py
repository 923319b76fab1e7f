"""Copies the models', the tokenizer's and the pipeline's code into a checkpoint, for `trust_remote_code=True`."""

import os
import re
from pathlib import Path

# No name of the user's is overwritten, even where a model is saved among other code.
PREFIX = "hf_mrc_"
ENTRY = f"{PREFIX}readers"
_PACKAGE = Path(__file__).parent.parent
_FOLDERS = ("modeling", "tokenization", "answering")
_READERS = {"rnet": "RNet", "aoa": "AoA"}
_CLASSES = {
    "configuration_aoa": "AoAConfig",
    "configuration_rnet": "RNetConfig",
    "modeling_aoa": "AoAForQuestionAnswering, AoAModel",
    "modeling_rnet": "RNetForQuestionAnswering, RNetModel",
    "question_answering": "QuestionAnsweringPipeline",
    "tokenization_glove_char": "GloveCharTokenizer",
}


def write_code(folder: str | os.PathLike[str]) -> None:
    """One module imports all the rest, so transformers fetches them together."""
    imports = "".join(f"from .{module} import {names}\n" for module, names in _CLASSES.items())
    sources = {f"{ENTRY}.py": f'"""The classes of hf-mrc, for loading without the package."""\n\n{imports}'}
    for path in (path for name in _FOLDERS for path in (_PACKAGE / name).glob("[a-z]*.py")):
        sources[PREFIX + path.name] = path.read_text(encoding="utf-8")
    del sources[f"{PREFIX}loading.py"]
    for path in (_PACKAGE / "errors.py", _PACKAGE / "checks.py", _PACKAGE / "hub/stand_ins.py"):
        sources[PREFIX + path.name] = path.read_text(encoding="utf-8")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, source in sources.items():
        source = re.sub(r"(?m)^from hf_mrc\.(reranking|kernels\.threads) ", "from .stand_ins ", source)
        source = re.sub(r"(?m)^from (hf_mrc(\.\w+)?)?\.", f"from .{PREFIX}", source)
        Path(folder, name).write_text(source, encoding="utf-8")


def config_entries(model_type: str) -> dict[str, object]:
    reader = f"{ENTRY}.{_READERS[model_type]}"
    classes = {"AutoConfig": "Config", "AutoModel": "Model", "AutoModelForQuestionAnswering": "ForQuestionAnswering"}
    pipeline = {"impl": f"{ENTRY}.QuestionAnsweringPipeline", "pt": ["AutoModelForQuestionAnswering"], "type": "text"}
    return {
        "auto_map": {auto: reader + suffix for auto, suffix in classes.items()},
        "custom_pipelines": {"question-answering": pipeline},
    }


TOKENIZER_MAP = {"AutoTokenizer": [None, f"{ENTRY}.GloveCharTokenizer"]}
