"""Tells transformers about the package."""

import os
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoModelForQuestionAnswering, AutoTokenizer, pipelines

from hf_mrc import kernels, old_names
from hf_mrc.answering.question_answering import QuestionAnsweringPipeline
from hf_mrc.modeling.configuration_aoa import AoAConfig
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.modeling_aoa import AoAForQuestionAnswering, AoAModel
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering, RNetModel
from hf_mrc.pretrained import DEFAULT_MODEL
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer

TASK = "question-answering"
# Each config with its base model and its model for question answering.
READERS: dict[Any, tuple[Any, Any]] = {
    RNetConfig: (RNetModel, RNetForQuestionAnswering),
    AoAConfig: (AoAModel, AoAForQuestionAnswering),
}


def register() -> None:
    for config, (base, reader) in READERS.items():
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

    old_names.restore()
    kernels.install()
    if hasattr(os, "register_at_fork"):
        # OpenMP's threads do not survive a fork, and torch would wait for them for ever.
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
