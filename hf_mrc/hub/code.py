"""The one file of code that a checkpoint carries: its model, the tokenizer and the pipeline."""

from functools import cache
from itertools import chain

from hf_mrc.answering.tasks import task_of
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline
from hf_mrc.hub.single_file import code_for
from hf_mrc.modeling.configuration_aoa import AoAConfig
from hf_mrc.modeling.configuration_ensemble import ReaderEnsembleConfig
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.modeling_aoa import AoAForQuestionAnswering, AoAModel
from hf_mrc.modeling.modeling_ensemble import ReaderEnsemble
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering, RNetModel
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.modeling.reader_model import ReaderPreTrainedModel
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer
from hf_mrc.version import __version__

# Each config with its base model and its model for question answering.
READERS: dict[type[ReaderConfig], tuple[type[ReaderPreTrainedModel], type[ReaderPreTrainedModel]]] = {
    RNetConfig: (RNetModel, RNetForQuestionAnswering),
    AoAConfig: (AoAModel, AoAForQuestionAnswering),
}
# What transformers takes from a checkpoint's code: these, and the classes of its model type.
_SHARED: tuple[type, ...] = (GloveCharTokenizer, QuestionAnsweringPipeline)
_BY_MODEL_TYPE: dict[str | None, tuple[type, ...]] = {
    **{config.model_type: (config, *models) for config, models in READERS.items()},
    "reader-ensemble": (ReaderEnsembleConfig, ReaderEnsemble),  # Last, since an installed package may lack these.
}
CLASSES = {one.__name__: one for one in chain(_SHARED, *_BY_MODEL_TYPE.values())}
_DOCSTRING = f'''"""The reader, the tokenizer and the pipeline of hf-mrc {__version__}, for `trust_remote_code=True`.

A save writes this file from the parts of the package's modules that loading and answering need, each under a heading.
"""'''
_ENDING = """\
# Where the package is installed, its classes serve instead. They run on fused kernels, and can re-rank.
try:
    from hf_mrc import (
{}    )
except ImportError:
    pass
"""


@cache
def checkpoint_code(model_type: str | None) -> str:
    """Without a known model type, as when a tokenizer is pushed alone, the code serves every reader."""
    classes = _SHARED + _BY_MODEL_TYPE[model_type] if model_type in _BY_MODEL_TYPE else CLASSES.values()
    configs = [config for config in READERS if config in classes] or READERS  # An ensemble may hold any reader.
    code = code_for([*classes, *map(task_of, configs)])
    ending = _ENDING.format("".join(f"        {one.__name__},\n" for one in classes))
    return f"{_DOCSTRING}\n\n{code}\n\n\n{ending}"
