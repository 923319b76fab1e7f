"""A trace of either reader follows its input, whatever the example's batch, lengths and repeats were."""

import io

import pytest
import torch

import hf_mrc
from tests.cloze_helpers import tiny_aoa
from tests.helpers import tiny_reader, words

pytestmark = pytest.mark.filterwarnings(
    "ignore::FutureWarning",
    "ignore::DeprecationWarning",
    "ignore::torch.jit.TracerWarning",
    "error::torch.jit.TracerWarning:hf_mrc.*",
)
needs_tracing = pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this torch has no TorchScript")

READERS = [
    (tiny_reader, {"word_match": "encoder", "word_similarity": True, "share_encoder": True}),
    (tiny_reader, {"word_match": "matching", "matching_input": "joined", "extra_bigru": True}),
    (tiny_reader, {"use_characters": False, "matching_input": "context", "self_matching": False}),
    (tiny_aoa, {"use_characters": True}),
    (tiny_aoa, {"cell": "lstm"}),
]


def encode(tokenizer, questions, contexts, side="right"):
    batch = tokenizer(questions, contexts, padding=True, padding_side=side, return_tensors="pt")
    return tuple(batch[name] for name in ("input_ids", "attention_mask", "token_type_ids", "char_ids", "word_identity"))


@needs_tracing
@pytest.mark.parametrize(("make", "settings"), READERS, ids=lambda value: getattr(value, "__name__", str(value)))
def test_a_saved_trace_gives_the_models_outputs_for_other_inputs(make, settings):
    model, tokenizer = make(**settings)
    model.config.return_dict, model.config.output_attentions, saved = False, True, io.BytesIO()
    torch.jit.save(torch.jit.trace(model, encode(tokenizer, ["Who?"], ["Ida sang."]), check_trace=False), saved)
    traced = torch.jit.load(io.BytesIO(saved.getvalue()))
    for inputs in (
        encode(tokenizer, ["Bo?"], ["Al lives."]),
        encode(tokenizer, [words(9), "Who?", "", "Bo"], [words(40), "Zorvexian", words(40), ""]),
        encode(tokenizer, ["Is Quilpan in Oslo?", "Bo"], [words(3), words(17)], side="left"),
    ):
        with torch.no_grad(), torch.jit.optimized_execution(False):
            torch.testing.assert_close(traced(*inputs), model(*inputs), atol=2e-5, rtol=1e-5)


@needs_tracing
def test_a_matching_layer_that_a_trace_would_skip_is_refused(reader):
    model, tokenizer = reader
    model.rnet.matching[0].gate.register_forward_hook(lambda *call: 2 * call[2])
    with pytest.raises(hf_mrc.InputError, match="cannot be traced"):
        torch.jit.trace(model, encode(tokenizer, ["Who?"], ["Ida sang."]), strict=False)


def test_torch_export_is_refused_in_one_line(reader):
    model, tokenizer = reader
    with pytest.raises(hf_mrc.InputError, match="torch.export cannot follow"):
        torch.export.export(model, encode(tokenizer, ["Who?"], ["Ida sang."]))
