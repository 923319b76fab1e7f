"""Each kernel against the plain version: outputs and gradients, over seeded random shapes."""

import numpy as np
import pytest
import torch
from torch import nn

from hf_mrc import RNetConfig
from hf_mrc.kernels.twins import cpu
from hf_mrc.modeling import operations
from hf_mrc.modeling.matching_cell import MatchingCell
from hf_mrc.modeling.ragged import Ragged, Sequences
from tests.kernels.comparing import assert_same, sequences

UNITS = [1, 3, 15, 16, 17, 33, 48, 64, 75, 100]  # Around the widths of a vector and of a tile.


@pytest.fixture(params=range(len(UNITS)))
def case(request, set_threads):
    torch.manual_seed(request.param)
    set_threads([1, 2, 5][request.param % 3])
    rng = np.random.default_rng(request.param)
    return rng, UNITS[request.param], [1, 2, 7, 9, 19][request.param % 5]


@pytest.mark.parametrize("shared", [False, True])
def test_bigru(case, shared):
    rng, units, count = case
    gru = nn.GRU(int(rng.integers(1, 40)), units, bidirectional=True)
    inputs = sequences(rng, count, 30, gru.input_size, shared)
    assert_same(cpu, "bigru", (gru, inputs), [inputs.table, *gru.parameters()])


@pytest.mark.parametrize("form", ["gated", "joined", "context"])
def test_gated_matching(case, form):
    rng, units, count = case
    cells = nn.ModuleList(MatchingCell(RNetConfig(hidden_size=units, matching_input=form)) for _ in range(2))
    for cell in cells:
        nn.init.normal_(cell.score, std=0.5)
    passage = sequences(rng, count, 20, 2 * units, shared=units % 2 == 1)
    question = sequences(rng, count, 35, 2 * units)
    assert_same(cpu, "gated_matching", (cells, passage, question), [passage.table, question.table, *cells.parameters()])


@pytest.mark.parametrize("part", ["question_key", "passage_key"])
@pytest.mark.parametrize("scale", [4, 40])
def test_gated_matching_is_exact_with_large_keys(part, scale):
    torch.manual_seed(0)
    rng, cells = np.random.default_rng(0), nn.ModuleList(MatchingCell(RNetConfig(hidden_size=17)) for _ in range(2))
    for cell in cells:
        nn.init.normal_(cell.score, std=0.2)
        getattr(cell, part).weight.data *= scale
    passage, question = sequences(rng, 3, 20, 34), sequences(rng, 3, 9, 34)
    assert_same(cpu, "gated_matching", (cells, passage, question), [passage.table, question.table, *cells.parameters()])


def test_linear(case):
    rng, units, count = case
    layer, inputs = nn.Linear(units, 2 * units + 1, bias=False), sequences(rng, count, 90, units).table
    assert_same(cpu, "linear", (layer, inputs), [inputs, layer.weight])


@pytest.mark.parametrize("rows", range(1, 10))
def test_every_shape_of_tile(rows):
    torch.manual_seed(rows)
    for width in (*range(1, 200, 7), 192, 256, 400):
        layer, inputs = nn.Linear(19, width, bias=False), torch.randn(rows, 19)
        torch.testing.assert_close(cpu.linear(layer, inputs), layer(inputs))


@pytest.mark.parametrize("scale", [1, 4])
def test_additive_attention(case, scale):
    rng, units, count = case
    values = sequences(rng, count, 90, 2 * units)
    queries, keys = ((scale * torch.randn(len(values.table), units)).clamp(-19, 19).requires_grad_() for _ in range(2))
    leaves = [queries, keys, (torch.randn(units) / units**0.5).requires_grad_(), values.table]
    assert_same(cpu, "additive_attention", (*leaves, values.layout), leaves)


@pytest.mark.parametrize("size", [19.0, 60.0, 1e4])
def test_attention_is_exact_where_large_terms_cancel(size):
    torch.manual_seed(0)
    queries, keys = (torch.rand(9, 5) + size).requires_grad_(), (torch.rand(9, 5) - size).requires_grad_()
    leaves = [queries, keys, torch.randn(5, requires_grad=True), torch.randn(9, 4, requires_grad=True)]
    assert_same(cpu, "additive_attention", (*leaves, Ragged(torch.tensor([4, 5]))), leaves)


@pytest.mark.parametrize("score", [[0, 0, 0], [1, -1, 0], [1e-30, 2, -1e-7], [1e-12, 1e-12, 1e-12], [30, 30, -0.1]])
def test_attention_is_exact_with_scores_of_any_size_at_the_ends_of_its_range(score):
    """Two units share a division, of a product that may overflow."""
    queries = keys = torch.cartesian_prod(*[torch.tensor([-19.9, 0.3, 19.9])] * 3)
    arguments = queries, keys, torch.tensor(score).float(), torch.eye(27), Ragged(torch.tensor([27]))
    torch.testing.assert_close(cpu.additive_attention(*arguments), operations.additive_attention.plain(*arguments))


def test_saturated_gates_stay_finite_and_nan_stays_nan():
    torch.manual_seed(0)
    gru, layout = nn.GRU(1, 20, bidirectional=True), Ragged(torch.tensor([3, 1]))
    inputs = Sequences(torch.tensor([[1e30], [-1e30], [500.0], [torch.nan]]), layout)
    output = cpu.bigru(gru, inputs)
    torch.testing.assert_close(output, operations.bigru.plain(gru, inputs), equal_nan=True)
    assert output[:3].isfinite().all() and output[3].isnan().all()


def test_dropout_has_the_asked_rate_and_follows_torchs_seed():
    inputs = torch.ones(1001, 333, requires_grad=True)
    torch.manual_seed(1)
    first, second = cpu.dropout(inputs, 0.2), cpu.dropout(inputs, 0.2)
    torch.manual_seed(1)
    assert torch.equal(cpu.dropout(inputs, 0.2), first) and not torch.equal(first, second)
    assert (first == 0).float().mean().item() == pytest.approx(0.2, abs=0.005)
    assert first.unique().tolist() == pytest.approx([0, 1.25], abs=1e-4)
    assert torch.equal(torch.autograd.grad(first.sum(), inputs)[0], first)
