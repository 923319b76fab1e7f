"""Tells transformers about the package."""

import logging
import os
import sys
from types import ModuleType

import torch
from transformers import AutoConfig, AutoModel, AutoModelForQuestionAnswering, AutoTokenizer, pipelines

from hf_mrc.checkpoint import CODE_MODULE
from hf_mrc.engines.weight_cache import whole_pass
from hf_mrc.hooks import HOOKS
from hf_mrc.hub import old_names
from hf_mrc.hub.code import CLASSES, READERS, checkpoint_code
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline
from hf_mrc.hub.privacy import has_public_data
from hf_mrc.hub.upload import explained_failure, prepare_upload
from hf_mrc.kernels import twins
from hf_mrc.modeling.configuration_ensemble import ReaderEnsembleConfig
from hf_mrc.modeling.modeling_ensemble import ReaderEnsemble
from hf_mrc.modeling.modeling_rnet import rnet_logits
from hf_mrc.pretrained import DEFAULT_MODEL
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer

TASK = "question-answering"


def register() -> None:
    for config, (base, reader) in (READERS | {ReaderEnsembleConfig: (ReaderEnsemble, ReaderEnsemble)}).items():
        AutoConfig.register(config.model_type, config, exist_ok=True)
        AutoTokenizer.register(config, GloveCharTokenizer, exist_ok=True)
        AutoModel.register(config, base, exist_ok=True)
        AutoModelForQuestionAnswering.register(config, reader, exist_ok=True)

    # The list of removed tasks is consulted before the registry.
    getattr(pipelines, "REMOVED_TASKS", {}).pop(TASK, None)
    # Not `register_pipeline`: a pipeline saved after that asks for `trust_remote_code`.
    pipelines.PIPELINE_REGISTRY.supported_tasks[TASK] = {
        "impl": QuestionAnsweringPipeline,
        "pt": (AutoModelForQuestionAnswering,),
        "default": {"model": (DEFAULT_MODEL, "main")},
        "type": "text",
    }

    HOOKS.checkpoint_code = checkpoint_code
    HOOKS.around_push = explained_failure
    HOOKS.before_upload = prepare_upload
    HOOKS.has_public_data = has_public_data

    # transformers warns whenever it takes a task's default model. Ours is bundled and fixed, so that is dropped.
    logging.getLogger(pipelines.__name__).addFilter(lambda record: DEFAULT_MODEL not in record.getMessage())

    take_over_from_older_code()
    old_names.restore()
    twins.install()
    rnet_logits.twin = whole_pass
    if hasattr(os, "register_at_fork"):
        # OpenMP's threads do not survive a fork, and torch would wait for them for ever.
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class _TakenOver(ModuleType):
    def __getattribute__(self, name: str) -> object:
        return CLASSES[name] if name in CLASSES else super().__getattribute__(name)


def take_over_from_older_code() -> None:
    """Lets the package answer for a checkpoint of hf-mrc 0.1 that is loaded with `trust_remote_code=True`.

    Such a checkpoint's code imports the package and then defines its own classes, whose pipeline would run the
    package's models without their re-ranker. That module is still running, so plain attributes would be overwritten.
    """
    for name, module in list(sys.modules.items()):
        if name.startswith("transformers_modules.") and name.endswith(f".{CODE_MODULE}"):
            module.__class__ = _TakenOver
