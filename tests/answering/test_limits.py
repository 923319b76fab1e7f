"""Odd input takes linear time, and a GPU is used only when it is asked for."""

import time

import pytest
import torch

from hf_mrc import InputError, QuestionAnsweringPipeline
from hf_mrc.answering.loading import load_checkpoint
from tests.helpers import tiny_bert, words

SECONDS = 10  # Of processor time. Quadratic code takes minutes.
ODD_TEXTS = {
    "marks": "a" + "\u0301\u0323" * 100_000,
    "word": "é" * 900_000,
    "spaces": "a" + " " * 500_000 + "b",
    "breaks": "a" + " \n" * 500_000,
}


@pytest.mark.parametrize("name", ODD_TEXTS)
def test_odd_text_is_read_in_linear_time(name):
    ask = QuestionAnsweringPipeline(*load_checkpoint("default"))
    ask("Who sang?", "Ida sang.")
    start = time.process_time()
    assert ask("Who sang?", "Ida sang. " + ODD_TEXTS[name])["answer"] == "Ida"
    assert time.process_time() - start < SECONDS


def test_an_endless_word_is_refused(reader):
    with pytest.raises(InputError, match="a word of 5,000,000 characters, 'éé.*limit is 1,000,000"):
        QuestionAnsweringPipeline(*reader)("Who?", "Ida " + "é" * 5_000_000)


def test_a_huge_top_k_without_overlap_gives_each_word_at_most_once(reader):
    ask, context = QuestionAnsweringPipeline(*reader), words(8_000)
    ask("Who?", "Ida")
    start = time.process_time()
    answers = ask("Who?", context, top_k=10**9, allow_overlap=False)
    assert time.process_time() - start < SECONDS
    assert " ".join(one["answer"] for one in sorted(answers, key=lambda one: one["start"])) == context


def test_only_other_models_move_to_a_gpu_by_default(reader, monkeypatch):
    monkeypatch.setattr("transformers.pipelines.base.is_torch_cuda_available", lambda: True)
    monkeypatch.setattr(torch.nn.Module, "to", lambda self, *_: self)
    assert QuestionAnsweringPipeline(*reader).device.type == "cpu"
    assert QuestionAnsweringPipeline(*reader, device=0).device.type == "cuda"
    assert QuestionAnsweringPipeline(*tiny_bert()).device.type == "cuda"
