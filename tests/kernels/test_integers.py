"""Products in 16-bit integers stay near those in float32, whatever the numbers and the batch."""

import numpy as np
import pytest
import torch

from hf_mrc.kernels.cpu import simd
from hf_mrc.kernels.cpu.packed import Packed
from hf_mrc.kernels.twins import products
from hf_mrc.training.optimizers import orthogonalise
from tests.helpers import labelled_batch, tiny_reader

pytestmark = pytest.mark.skipif(not simd.HAS_INTEGERS, reason="this processor multiplies in float32")


def product(inputs, weight):
    return Packed(weight, integers=True)(inputs)


@pytest.mark.parametrize("depth", [1, 15, 33, 448, 5000])
def test_no_row_overflows_or_strays(depth):
    noise = np.random.default_rng(0).normal(size=(50, depth))
    ones, peak = np.ones(depth), np.eye(1, depth)[0]
    rows = np.vstack([noise, ones, -ones, peak, -peak, 0 * ones, 1e-8 * ones, 1e8 * ones]).astype(np.float32)
    exact, lengths = rows.astype(float) @ rows.T, np.linalg.norm(rows.astype(float), axis=1)
    # Equal numbers are all rounded the same way, which is the worst case.
    assert (abs(product(rows, rows) - exact) <= (depth**0.5 + 1) / 32_000 * np.outer(lengths, lengths)).all()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_damaged_weight_is_not_hidden(value):
    weight = np.ones((3, 20), np.float32)
    weight[1, 7] = value
    assert np.isfinite(product(np.ones((1, 20), np.float32), weight)).tolist() == [[True, False, True]]


def test_logits_are_near_the_exact_ones_and_the_same_in_any_batch(set_threads):
    model, tokenizer = tiny_reader(hidden_size=35, word_match="encoder", word_similarity=True)
    batch = {name: value for name, value in labelled_batch(tokenizer, [90, 1, 33] * 4).items() if "pos" not in name}
    with torch.no_grad():
        exact = model(**batch).end_logits
        model.config.integer_products = True
        set_threads(3)
        together = model(**batch).end_logits
        set_threads(1)
        alone = torch.cat([model(**{name: one[[at]] for name, one in batch.items()}).end_logits for at in range(12)])
    assert 0 < (together - exact).abs().max() < 2e-3
    torch.testing.assert_close(together, alone, atol=1e-6, rtol=0)


@pytest.mark.parametrize("rows", [1, 2, 127, 129, 700])
def test_a_weights_gradient_is_near_the_exact_one_in_columns_of_any_size(rows):
    torch.manual_seed(0)
    d_outputs, inputs = torch.randn(rows, 53) * torch.logspace(-12, 6, 53), torch.randn(rows, 200)[:, :101]
    inputs[:, 3], inputs[:, 4] = 0, 1
    d_weight, d_bias = products.layer_gradients(d_outputs, inputs, True)
    assert ((d_bias - d_outputs.double().sum(0)).abs() <= 1e-5 * d_outputs.norm(dim=0)).all()
    error = d_weight - d_outputs.double().T @ inputs.double()
    assert (error.abs() <= 2e-4 * torch.outer(d_outputs.norm(dim=0), inputs.norm(dim=0)) + 1e-25).all()


@pytest.mark.parametrize("shape", [(1, 5), (75, 75), (225, 450), (300, 101)])
def test_muons_steps_are_near_the_exact_ones(shape, set_threads):
    set_threads(2)
    matrices = torch.randn(3, *shape, generator=torch.manual_seed(0))
    matrices[1], matrices[2, :, 1:] = 0, matrices[2, :, 1:] * 1e-2
    exact, given = orthogonalise(matrices.double()), matrices.clone()
    assert ((orthogonalise(matrices) - exact).norm(dim=(1, 2)) <= 2e-2 * exact.norm(dim=(1, 2))).all()
    assert torch.equal(matrices, given)


def test_training_takes_them_only_if_asked_and_its_gradients_are_near_the_exact_ones():
    model, tokenizer = tiny_reader(hidden_size=35)
    batch, weights = labelled_batch(tokenizer, [90, 1, 33] * 4), [model.rnet.self_matching.gate.weight]
    weights += [*model.rnet.passage_encoder.parameters(), *model.rnet.matching.parameters()]
    gradients = []
    for integers in (False, True, False):
        model.config.integer_products = integers
        gradients.append(torch.autograd.grad(model(**batch).loss, weights))
    for exact, rounded, again in zip(*gradients, strict=True):
        assert 0 < (rounded - exact).norm() < 2e-3 * exact.norm() and torch.equal(again, exact)
