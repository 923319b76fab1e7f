"""The one file of code that a checkpoint carries: the models, the tokenizer and the pipeline."""

from functools import cache

from hf_mrc.hub.joining import SOURCE_ROOT, joined
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline
from hf_mrc.modeling.configuration_aoa import AoAConfig
from hf_mrc.modeling.configuration_ensemble import ReaderEnsembleConfig
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.modeling_aoa import AoAForQuestionAnswering, AoAModel
from hf_mrc.modeling.modeling_ensemble import ReaderEnsemble
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering, RNetModel
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer
from hf_mrc.version import __version__

# What transformers takes from a checkpoint's code.
CLASSES: dict[str, type] = {
    one.__name__: one
    for one in (
        AoAConfig,
        AoAForQuestionAnswering,
        AoAModel,
        GloveCharTokenizer,
        RNetConfig,
        RNetForQuestionAnswering,
        RNetModel,
        QuestionAnsweringPipeline,
        ReaderEnsembleConfig,  # Last, since an installed package may be too old to have these two.
        ReaderEnsemble,
    )
}
_DOCSTRING = f'''"""The readers, the tokenizer and the pipeline of hf-mrc {__version__}, for `trust_remote_code=True`.

A save writes this file by joining the package's modules, each under a heading of its name.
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
def checkpoint_code() -> str:
    code = joined(SOURCE_ROOT, [one.__module__ for one in CLASSES.values()])
    ending = _ENDING.format("".join(f"        {name},\n" for name in CLASSES))
    return f"{_DOCSTRING}\n\n{code}\n\n\n{ending}"
