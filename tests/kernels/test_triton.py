"""The Triton kernels: on a GPU if there is one, and otherwise in Triton's interpreter."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from hf_mrc import InputError, RNetConfig, kernels
from hf_mrc.modeling.matching_cell import MatchingCell
from hf_mrc.modeling.ragged import Ragged, Sequences
from tests.helpers import gradients, labelled_batch, run_python, tiny_reader
from tests.kernels.comparing import assert_same, sequences

pytest.importorskip("triton")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")  # The interpreter's.
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SCALE = 8 if DEVICE == "cuda" else 1  # The interpreter is too slow for more than a few steps.


@pytest.fixture
def gpu():
    from hf_mrc.kernels.cuda import operations as gpu

    torch.manual_seed(0)
    return gpu


@pytest.mark.parametrize(("units", "shared"), [(75, True), (64, False), (1, False), (129, False)])
def test_bigru(gpu, monkeypatch, units, shared):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    gru = nn.GRU(7, units, bidirectional=True).to(DEVICE)
    inputs = sequences(np.random.default_rng(units), 2 * SCALE, 5 * SCALE, 7, shared, DEVICE)
    assert_same(gpu, "bigru", (gru, inputs), [inputs.table, *gru.parameters()])


@pytest.mark.parametrize(
    ("form", "units", "asked"),
    [("gated", 75, 20), ("gated", 1, 1), ("gated", 16, 60), ("joined", 17, 9), ("context", 5, 9), ("gated", 129, 4)],
)
def test_gated_matching(gpu, form, units, asked):
    rng = np.random.default_rng(units)
    cells = nn.ModuleList(MatchingCell(RNetConfig(hidden_size=units, matching_input=form)) for _ in range(2))
    for cell in cells.to(DEVICE):
        nn.init.normal_(cell.score, std=0.5)
    passage = sequences(rng, 2 * SCALE, 5 * SCALE, 2 * units, units % 2 == 1, DEVICE)
    question = sequences(rng, 2 * SCALE, asked, 2 * units, device=DEVICE)
    assert_same(gpu, "gated_matching", (cells, passage, question), [passage.table, question.table, *cells.parameters()])


@pytest.mark.parametrize(("units", "lengths", "shift"), [(75, [33, 1], 0), (3, [16, 17, 5], 0), (16, [9], 60.0)])
def test_additive_attention(gpu, units, lengths, shift):
    layout = Ragged(torch.tensor(lengths, device=DEVICE) * SCALE)
    queries, keys, values = (torch.randn(layout.lengths.sum(), width * units, device=DEVICE) for width in (1, 1, 2))
    leaves = [3 * queries + shift, keys - shift, torch.randn(units, device=DEVICE) / units**0.5, values]
    leaves = [leaf.requires_grad_() for leaf in leaves]
    assert_same(gpu, "additive_attention", (*leaves, layout), leaves)


def test_tensors_that_do_not_fit_the_layout_are_refused(gpu):
    rng, config = np.random.default_rng(0), RNetConfig(hidden_size=2)
    inputs, fewer = (sequences(rng, count, 5, 4, device=DEVICE) for count in (3, 2))
    short, cells = Sequences(inputs.table[1:], inputs.layout), nn.ModuleList([MatchingCell(config)] * 2).to(DEVICE)
    for operation, arguments in (
        (gpu.bigru, (nn.GRU(4, 2, bidirectional=True).to(DEVICE), short)),
        (gpu.gated_matching, (cells, short, inputs)),
        (gpu.gated_matching, (cells, inputs, short)),
        (gpu.gated_matching, (cells, inputs, fewer)),
        (gpu.additive_attention, (inputs.table, short.table, inputs.table[0], inputs.table, inputs.layout)),
    ):
        with pytest.raises(InputError, match="needs a tensor of the shape"):
            operation(*arguments)


@pytest.mark.parametrize("autocast", [False, True])
def test_they_are_opt_in_and_give_the_whole_models_gradients(gpu, monkeypatch, autocast):
    model, tokenizer = tiny_reader(dropout=0, word_match="matching")
    batch, launched, launch = labelled_batch(tokenizer, [3, 1]), [], gpu._launch
    expected = gradients(copy.deepcopy(model).double(), batch)[1]
    monkeypatch.setattr(gpu, "_launch", lambda *call, **constants: launched.append(launch(*call, **constants)))
    monkeypatch.setattr(kernels, "TRITON_DEVICE", DEVICE)
    model, batch = model.to(DEVICE).train(), {name: values.to(DEVICE) for name, values in batch.items()}
    gradients(model, batch)
    assert not launched
    monkeypatch.setenv("HF_MRC_KERNELS", "triton")
    model.zero_grad()
    with torch.autocast(DEVICE, torch.bfloat16, enabled=autocast):
        loss = model(**batch).loss
    loss.backward()
    found = {name: weight.grad.cpu().double() for name, weight in model.named_parameters()}
    torch.testing.assert_close(found, expected, atol=0.1 if autocast else 1e-3, rtol=0.05 if autocast else 1e-3)
    assert len(launched) == 5 + 2 * sum(isinstance(module, nn.GRU) for module in model.modules())


def test_asking_for_them_without_triton_is_an_error(reader, monkeypatch):
    monkeypatch.setenv("HF_MRC_KERNELS", "triton")
    monkeypatch.setattr(kernels, "TRITON_DEVICE", "cpu")
    monkeypatch.setattr(kernels, "_is_installed", lambda name: name != "triton")
    with pytest.raises(InputError, match="pip install triton"):
        reader[0](**labelled_batch(reader[1], [3]))


AHEAD_OF_TIME = """
import triton
from triton.backends.compiler import GPUTarget
from hf_mrc.kernels.cuda import operations as gpu, triton_attention, triton_gru, triton_matching
gru = {"UNITS": 75, "LANES": 128}
matching = gru | {"ASKED": 32, "BLOCKS": 4, "GATED": True}
attention = {"UNITS": 75, "WIDTH": 150, "LANES": 256}
types = {"layouts": "*i64", "tiles": "*i64", "tokens": "i32", "question_tokens": "i32"}
for kernel, constants in (
    (triton_gru.forward, gru | {"TRAINING": True}),
    (triton_gru.backward, gru),
    (triton_matching.forward, matching | {"TRAINING": True}),
    (triton_matching.backward, matching),
    (triton_attention.forward, attention),
    (triton_attention.backward, attention | {"FOR_KEYS": False}),
    (triton_attention.backward, attention | {"FOR_KEYS": True}),
):
    signature = {name: "constexpr" if name in constants else types.get(name, "*fp32") for name in kernel.arg_names}
    source = triton.compiler.ASTSource(kernel, signature, constants)
    for architecture in (80, 90):
        options = {"num_warps": gpu.warps(kernel, constants["LANES"])}
        compiled = triton.compile(source, GPUTarget("cuda", architecture, 32), options)
        print(len(compiled.asm["cubin"]), compiled.metadata.shared)
"""


def test_they_compile_for_real_gpus_and_fit_their_shared_memory(tmp_path):
    done = run_python(AHEAD_OF_TIME, TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path))
    sizes, shared = np.array(done.stdout.split(), int).reshape(14, 2).T
    assert sizes.min() > 0 and shared.max() <= 99 * 1024
