"""The path that accelerators take. Each test runs on the CPU's plain layers too, so that it is itself tested.

`make gpu-check` runs this file where `datasets` and `evaluate` may be absent.
"""

import copy
import sys
from importlib.util import find_spec

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import hf_mrc
from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.modeling.frozen_encoder import frozen_states
from tests.cloze_helpers import make_cloze, tiny_aoa
from tests.contextual_helpers import contextual_reader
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


@pytest.fixture(params=["rnet", "contextual", "aoa"])
def reader(request):
    if request.param == "aoa":
        return tiny_aoa(dropout=0, use_characters=True)
    if request.param == "contextual":  # A training step reads both with the encoder and without it.
        return contextual_reader(dropout=0, word_match="encoder", contextual_below=0.5)
    return tiny_reader(dropout=0, word_match="matching", word_similarity=True)


def batch_on(device, tokenizer, lengths):
    return {name: values.to(device) for name, values in labelled_batch(tokenizer, lengths).items()}


def test_outputs_and_gradients_equal_those_of_float64_on_the_cpu(device, reader):
    model, tokenizer = reader
    expected = gradients(copy.deepcopy(model).double(), labelled_batch(tokenizer, [1, 40, 17]))
    actual = gradients(model.to(device), batch_on(device, tokenizer, [1, 40, 17]))
    loose = {"atol": 1e-4, "rtol": 1e-3, "check_device": False, "check_dtype": False}
    torch.testing.assert_close(
        (actual[0].loss.cpu(), {k: v.cpu() for k, v in actual[1].items()}), (expected[0].loss, expected[1]), **loose
    )


def test_the_default_reader_answers_and_learns_with_its_encoder(device, monkeypatch):
    model, tokenizer = load_checkpoint("default", dropout=0)
    questions, context = (
        ["Where does Sarah live?", "Who lives in Berlin?"],
        "Tom lives in Berlin. Sarah lives in London.",
    )
    with monkeypatch.context() as usual:
        usual.setenv("HF_MRC_KERNELS", "fused")
        expected = hf_mrc.QuestionAnsweringPipeline(model, tokenizer, handle_impossible_answer=True)(questions, context)
    ask = hf_mrc.QuestionAnsweringPipeline(model, tokenizer, device=device, handle_impossible_answer=True)
    devices = []
    model.rnet.contextual.encoder.register_forward_hook(lambda _, __, found: devices.append(found.layers.device.type))
    answers = ask(questions, context)
    assert [one["answer"] for one in answers] == ["London", "Tom"] and set(devices) == {device}
    assert answers == [pytest.approx(one, abs=0.05) for one in expected]  # The CPU's usual encoder reads in 8 bits.

    batch = batch_on(device, tokenizer, [9, 30])
    before, found = gradients(model.train(), batch)
    assert found["rnet.contextual.mixes"].any() and not any("contextual.encoder" in name for name in found)
    torch.optim.SGD(model.parameters(), 1e-3).step()
    assert model(**batch).loss < before.loss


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


def test_cudnn_gets_training_mode_for_gradients_and_the_model_keeps_its_own(reader, monkeypatch):
    model, tokenizer = reader
    monkeypatch.setattr(torch.backends.cudnn, "is_acceptable", lambda tensor: True)
    batch, modes = labelled_batch(tokenizer, [9, 4]), []
    expected = gradients(model, batch)[1]
    for gru in (module for module in model.modules() if isinstance(module, nn.GRU)):
        gru.register_forward_pre_hook(lambda called, _, own=gru: modes.append((called.training, own.training)))
    torch.testing.assert_close(gradients(model, batch)[1], expected, atol=1e-4, rtol=1e-3)
    assert set(modes) == {(True, False)}


def test_no_integers_are_reduced_by_scattering_which_mps_cannot_do():
    model, tokenizer = tiny_aoa()
    reduced = set()

    class Scatters(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            if "scatter_reduce" in str(function):
                reduced.add(args[0].dtype)
            return function(*args, **(kwargs or {}))

    with Scatters():
        gradients(model, labelled_batch(tokenizer, [9, 4]))
    assert reduced == {torch.float32}


def test_replicas_give_outputs_that_can_be_joined_and_the_whole_batchs_gradients(reader, backend, monkeypatch):
    """What `nn.DataParallel` does, with copies on the CPU in place of its broadcast."""
    model, tokenizer = reader
    monkeypatch.setattr(frozen_states, "twin", None)  # As on a GPU, the encoder reads in floats.
    replication = sys.modules["torch.nn.parallel.replicate"]
    monkeypatch.setattr(replication, "_get_device_index", lambda device, optional: device)
    monkeypatch.setattr(
        replication,
        "_broadcast_coalesced_reshape",
        lambda tensors, devices, detach=False: [[tensor.clone() for tensor in tensors] for _ in devices],
    )
    batch = labelled_batch(tokenizer, [1, 20, 7, 3])
    whole, expected = gradients(model.train(), batch)
    model.zero_grad()
    replicas = replication.replicate(model, [0, 1])
    assert not list(replicas[0].parameters())
    first, second = (
        replica(**{name: values.chunk(2)[half] for name, values in batch.items()}, output_attentions=True)
        for half, replica in enumerate(replicas)
    )
    torch.stack([first.loss, second.loss]).mean().backward()
    found = {name: weight.grad for name, weight in model.named_parameters() if weight.requires_grad}
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(torch.cat([first.end_logits, second.end_logits]), whole.end_logits)
    assert [values.shape for values in first.attentions] == [values.shape for values in second.attentions]


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
@pytest.mark.filterwarnings("ignore:Was asked to gather")
def test_data_parallel_gives_each_gpus_loss(reader):
    model, tokenizer = reader
    batch = batch_on("cuda", tokenizer, [1, 20, 7, 3])
    losses = nn.DataParallel(model.cuda(), [0, 1])(**batch, output_attentions=True).loss
    torch.testing.assert_close(losses.mean(), model(**batch).loss, atol=1e-3, rtol=1e-3)


@CUDA
def test_memory_is_bounded():
    model, tokenizer = tiny_reader(hidden_size=75, num_encoder_layers=3)
    torch.cuda.reset_peak_memory_stats()
    gradients(model.cuda().train(), batch_on("cuda", tokenizer, [400] * 64))
    assert torch.cuda.max_memory_allocated() < 64 * 400 * 400 * 75 * 4


def test_a_run_saves_resumes_and_answers_alike_on_the_cpu(device, reader, tmp_path, monkeypatch):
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
    monkeypatch.setenv("HF_MRC_KERNELS", "plain")  # Or a contextual encoder would read in 8 bits on the CPU.
    answers = hf_mrc.QuestionAnsweringPipeline(loaded, reader[1], device="cpu")(examples)
    assert answers == [pytest.approx(answer, abs=1e-4) for answer in expected]
    assert train("checkpoint-8", 9, True).state.global_step == 9
