"""The pipeline in a Gradio page of the user's own."""

import pickle

import pytest
from transformers import pipeline

from hf_mrc import QuestionAnsweringPipeline


def test_gradio_makes_an_interface_from_the_pipeline():
    import gradio

    ask = pipeline("question-answering")
    answer, score = gradio.Interface.from_pipeline(ask, analytics_enabled=False).fn("On Monday, Ida sang.", "Who sang?")
    assert answer == "Ida" and 0 < score <= 1


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_a_pickle_names_the_module_that_a_new_process_can_import(protocol):
    pickled = pickle.dumps(kind := QuestionAnsweringPipeline, protocol)
    assert b"hf_mrc.hub.pipeline" in pickled and b"transformers" not in pickled
    assert pickle.loads(pickled) is kind
