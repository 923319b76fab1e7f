"""Tells transformers about the package."""

import os
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModel, AutoModelForQuestionAnswering, AutoTokenizer, pipelines

from hf_mrc import kernels
from hf_mrc.answering.question_answering import QuestionAnsweringPipeline
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering, RNetModel
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer

DEFAULT_MODEL = str(Path(__file__).parent / "pretrained" / "rnet-squad")
TASK = "question-answering"


def register() -> None:
    AutoConfig.register(RNetConfig.model_type, RNetConfig, exist_ok=True)
    AutoTokenizer.register(RNetConfig, GloveCharTokenizer, exist_ok=True)
    AutoModel.register(RNetConfig, RNetModel, exist_ok=True)
    AutoModelForQuestionAnswering.register(RNetConfig, RNetForQuestionAnswering, exist_ok=True)

    # The list of removed tasks is consulted before the registry.
    getattr(pipelines, "REMOVED_TASKS", {}).pop(TASK, None)
    # Not `register_pipeline`: a pipeline saved after that asks for `trust_remote_code`.
    pipelines.PIPELINE_REGISTRY.supported_tasks[TASK] = {
        "impl": QuestionAnsweringPipeline,
        "pt": (AutoModelForQuestionAnswering,),
        "default": {"model": (DEFAULT_MODEL, "main")},
        "type": "text",
    }

    kernels.install()
    if hasattr(os, "register_at_fork"):
        # OpenMP's threads do not survive a fork, and torch would wait for them for ever.
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
