"""Holds a fused operation to its plain version, on any device."""

import torch

from hf_mrc.modeling import operations
from hf_mrc.modeling.ragged import Ragged, Sequences


def sequences(rng, count, longest, width, shared=False, device="cpu"):
    layout = Ragged(torch.tensor(rng.integers(1, longest + 1, count), device=device))
    tokens = int(layout.lengths.sum())
    rows = torch.tensor(rng.integers(0, 11, tokens), device=device) if shared else None
    return Sequences(torch.randn(11 if shared else tokens, width, device=device, requires_grad=True), layout, rows)


def assert_same(backend, name, arguments, leaves):
    plain, fused = getattr(operations, name).plain(*arguments), getattr(backend, name)(*arguments)
    torch.testing.assert_close(fused, plain, atol=2e-5, rtol=1e-4)
    with torch.no_grad():
        torch.testing.assert_close(getattr(backend, name)(*arguments), fused, atol=2e-6, rtol=0)
    upstream = torch.randn(plain.shape[::-1], device=plain.device).T  # Not contiguous.
    expected, actual = (torch.autograd.grad(output, leaves, upstream) for output in (plain, fused))
    for got, wanted in zip(actual, expected, strict=True):
        torch.testing.assert_close(got, wanted, atol=5e-5 * max(1, wanted.abs().max().item()), rtol=1e-4)
