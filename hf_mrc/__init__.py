"""R-Net and the Attention-over-Attention reader for Hugging Face transformers. Importing the package registers
them, and restores the `question-answering` pipeline. The public names are those in `__all__`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hf_mrc.errors import InputError
from hf_mrc.import_hook import register_with_transformers as _register
from hf_mrc.pretrained import CLOZE_MODEL, DEFAULT_MODEL, FAST_MODEL
from hf_mrc.version import __version__ as __version__

if TYPE_CHECKING:
    from hf_mrc.data.examples import read_examples
    from hf_mrc.documents.collection import Documents
    from hf_mrc.evaluation.evaluate import evaluate
    from hf_mrc.evaluation.evaluate_metrics import load_metric
    from hf_mrc.explaining.explanation import explain
    from hf_mrc.exporting.export import export
    from hf_mrc.fields.fill import fill
    from hf_mrc.hub.pipeline import QuestionAnsweringPipeline
    from hf_mrc.hub.upload import push
    from hf_mrc.modeling.configuration_aoa import AoAConfig
    from hf_mrc.modeling.configuration_ensemble import ReaderEnsembleConfig
    from hf_mrc.modeling.configuration_rnet import RNetConfig
    from hf_mrc.modeling.modeling_aoa import AoAForQuestionAnswering, AoAModel
    from hf_mrc.modeling.modeling_ensemble import ReaderEnsemble
    from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering, RNetModel
    from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer
    from hf_mrc.training.ensemble import ensemble
    from hf_mrc.training.new_reader import build_reader
    from hf_mrc.training.reranker_fitting import fit_reranker
    from hf_mrc.training.run.train import train
    from hf_mrc.training.trainer import QuestionAnsweringTrainer

__all__ = [
    "CLOZE_MODEL",
    "DEFAULT_MODEL",
    "FAST_MODEL",
    "AoAConfig",
    "AoAForQuestionAnswering",
    "AoAModel",
    "Documents",
    "GloveCharTokenizer",
    "InputError",
    "QuestionAnsweringPipeline",
    "QuestionAnsweringTrainer",
    "RNetConfig",
    "RNetForQuestionAnswering",
    "RNetModel",
    "ReaderEnsemble",
    "ReaderEnsembleConfig",
    "build_reader",
    "ensemble",
    "evaluate",
    "explain",
    "export",
    "fill",
    "fit_reranker",
    "load_metric",
    "push",
    "read_examples",
    "train",
]

# Importing torch and transformers takes seconds, so nothing is imported before it is asked for.
_ON_DEMAND = {
    "QuestionAnsweringPipeline": "hf_mrc.hub.pipeline",
    "AoAConfig": "hf_mrc.modeling.configuration_aoa",
    "ReaderEnsembleConfig": "hf_mrc.modeling.configuration_ensemble",
    "RNetConfig": "hf_mrc.modeling.configuration_rnet",
    "AoAForQuestionAnswering": "hf_mrc.modeling.modeling_aoa",
    "AoAModel": "hf_mrc.modeling.modeling_aoa",
    "ReaderEnsemble": "hf_mrc.modeling.modeling_ensemble",
    "RNetForQuestionAnswering": "hf_mrc.modeling.modeling_rnet",
    "RNetModel": "hf_mrc.modeling.modeling_rnet",
    "GloveCharTokenizer": "hf_mrc.tokenization.tokenization_glove_char",
    "Documents": "hf_mrc.documents.collection",
    "QuestionAnsweringTrainer": "hf_mrc.training.trainer",
    "build_reader": "hf_mrc.training.new_reader",
    "ensemble": "hf_mrc.training.ensemble",
    "evaluate": "hf_mrc.evaluation.evaluate",
    "explain": "hf_mrc.explaining.explanation",
    "export": "hf_mrc.exporting.export",
    "fill": "hf_mrc.fields.fill",
    "fit_reranker": "hf_mrc.training.reranker_fitting",
    "load_metric": "hf_mrc.evaluation.evaluate_metrics",
    "push": "hf_mrc.hub.upload",
    "read_examples": "hf_mrc.data.examples",
    "train": "hf_mrc.training.run.train",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module 'hf_mrc' has no attribute {name!r}")
    return getattr(import_module(_ON_DEMAND[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


_register()
