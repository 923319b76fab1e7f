"""Fused kernels, and the choice of whether they are used. Only `twins/` and `cuda/` import torch.

Numba is imported when the first kernel runs. `HF_MRC_KERNELS=plain` turns the kernels off, `fused` compiles them
even for a short job, and `triton` adds those for CUDA.
"""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec

from hf_mrc.errors import InputError

TRITON_DEVICE = "cuda"  # Triton's interpreter takes CPU tensors instead.
_is_off = ContextVar("is_off", default=False)


@contextmanager
def turned_off() -> Iterator[None]:
    """All but the contextual encoder's twin, which needs no compiler."""
    token = _is_off.set(True)
    try:
        yield
    finally:
        _is_off.reset(token)


def is_chosen() -> bool:
    """Whether the user has asked for the kernels by name."""
    return os.environ.get("HF_MRC_KERNELS") == "fused"


def backend_for(name: str, device: str) -> str | None:
    """The module with this operation's kernels for this device, if they are to be used."""
    choice = os.environ.get("HF_MRC_KERNELS") or "fused"
    if choice not in ("fused", "plain", "triton"):
        raise InputError(f"HF_MRC_KERNELS must be fused, plain or triton, not {choice!r}.")
    if choice == "plain" or (_is_off.get() and name != "frozen_states"):
        return None
    if choice == "triton" and device == TRITON_DEVICE and name in ("bigru", "gated_matching", "additive_attention"):
        if not _is_installed("triton"):
            raise InputError("HF_MRC_KERNELS=triton needs Triton: pip install triton.")
        return "cuda"
    return "cpu" if device == "cpu" and _has_numba() else None


@cache
def _is_installed(name: str) -> bool:
    return find_spec(name) is not None


@cache
def _has_numba() -> bool:
    """It is a dependency, but a source tree may be run where nothing was installed."""
    if not (found := _is_installed("numba")):
        warnings.warn("Numba is not installed, so the CPU runs without its fast kernels.", stacklevel=2)
    return found
