"""The path that accelerators take. Each test runs on the CPU's plain layers too, so that it is itself tested.

`make gpu-check` runs this file where `datasets` and `evaluate` may be absent.
"""

import copy
from importlib.util import find_spec

import pytest
import torch

import hf_mrc
from tests.cloze_helpers import make_cloze, tiny_aoa
from tests.helpers import HostReads, gradients, labelled_batch, make_examples, tiny_reader, training_arguments

CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
TRITON = pytest.mark.skipif(find_spec("triton") is None, reason="needs Triton")
MPS = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs Apple's MPS")


@pytest.fixture(
    params=[
        "cpu",
        pytest.param("cuda", marks=CUDA),
        pytest.param("triton", marks=[CUDA, TRITON]),
        pytest.param("mps", marks=MPS),
    ]
)
def device(request, monkeypatch):
    monkeypatch.setenv("HF_MRC_KERNELS", "triton" if request.param == "triton" else "plain")
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)  # TF32 keeps only three digits.
    return request.param.replace("triton", "cuda")


@pytest.fixture(params=["rnet", "aoa"])
def reader(request):
    if request.param == "aoa":
        return tiny_aoa(dropout=0, use_characters=True)
    return tiny_reader(dropout=0, word_match="matching", word_similarity=True)


def batch_on(device, tokenizer, lengths):
    return {name: values.to(device) for name, values in labelled_batch(tokenizer, lengths).items()}


def test_outputs_and_gradients_equal_those_of_float64_on_the_cpu(device, reader):
    model, tokenizer = reader
    model.train()  # cuDNN has no backward pass in evaluation mode.
    expected = gradients(copy.deepcopy(model).double(), labelled_batch(tokenizer, [1, 40, 17]))
    actual = gradients(model.to(device), batch_on(device, tokenizer, [1, 40, 17]))
    loose = {"atol": 1e-4, "rtol": 1e-3, "check_device": False, "check_dtype": False}
    torch.testing.assert_close(
        (actual[0].loss.cpu(), {k: v.cpu() for k, v in actual[1].items()}), (expected[0].loss, expected[1]), **loose
    )


def test_padding_changes_nothing(device, reader):
    model, tokenizer = reader
    alone, beside = (
        model.to(device)(**batch_on(device, tokenizer, lengths)).end_logits[0] for lengths in ([9], [9, 300])
    )
    torch.testing.assert_close(beside[: len(alone)], alone, atol=1e-5, rtol=0)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_autocast_stays_finite(device, reader, dtype):
    model, tokenizer = reader
    with torch.autocast(device, dtype):
        output = model.to(device).train()(**batch_on(device, tokenizer, [1, 200]))
    output.loss.backward()
    assert output.loss.isfinite() and (output.start_logits + output.end_logits).isfinite().all()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


def test_no_time_step_waits_for_the_device(device, reader):
    model, tokenizer = reader
    counts = []
    for length in (10, 200):
        batch = batch_on(device, tokenizer, [length, 5])
        with HostReads() as reads:
            model.to(device).train()(**batch)
        counts.append(reads.count)
    assert 0 < counts[0] == counts[1]


@CUDA
def test_memory_is_bounded():
    model, tokenizer = tiny_reader(hidden_size=75, num_encoder_layers=3)
    torch.cuda.reset_peak_memory_stats()
    gradients(model.cuda().train(), batch_on("cuda", tokenizer, [400] * 64))
    assert torch.cuda.max_memory_allocated() < 64 * 400 * 400 * 75 * 4


def test_a_run_saves_resumes_and_answers_alike_on_the_cpu(device, reader, tmp_path):
    make = make_cloze if reader[0].config.model_type == "aoa" else make_examples

    def train(start, steps, on_cpu):
        model, tokenizer = copy.deepcopy(reader)
        arguments = training_arguments(tmp_path, use_cpu=on_cpu, max_steps=steps, save_strategy="steps", save_steps=4)
        trainer = hf_mrc.QuestionAnsweringTrainer(model, arguments, train_dataset=make(64), processing_class=tokenizer)
        trainer.train(resume_from_checkpoint=start and str(tmp_path / start))
        return trainer

    train(None, 4, device == "cpu")
    trained, examples = train("checkpoint-4", 8, device == "cpu").model, make(20, seed=1)
    assert trained.device.type == device
    loaded, report = type(trained).from_pretrained(tmp_path / "checkpoint-8", output_loading_info=True)
    assert not any(report.values())
    expected = hf_mrc.QuestionAnsweringPipeline(trained, reader[1], device=device)(examples)
    answers = hf_mrc.QuestionAnsweringPipeline(loaded, reader[1], device="cpu")(examples)
    assert answers == [pytest.approx(answer, abs=1e-4) for answer in expected]
    assert train("checkpoint-8", 9, True).state.global_step == 9
