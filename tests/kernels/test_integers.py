"""Products in 16-bit integers stay near those in float32, whatever the numbers and the batch."""

import numpy as np
import pytest
import torch

from hf_mrc.kernels.cpu import dense_kernel, simd
from tests.helpers import labelled_batch, tiny_reader

pytestmark = pytest.mark.skipif(not simd.HAS_INTEGERS, reason="this processor multiplies in float32")


def product(inputs, weight):
    out = np.empty((len(inputs), len(weight)), np.float32)
    dense_kernel.linear(inputs, weight, False, True, out)
    return out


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
