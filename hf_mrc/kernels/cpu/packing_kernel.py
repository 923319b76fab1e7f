"""Lays a weight out for the products of the other kernels."""

from hf_mrc.kernels.cpu.checks import expect
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.kernels.cpu.integers import pack_weight
from hf_mrc.kernels.cpu.linalg import Array


@Kernel
def pack(weight: Array, integers: bool) -> Array:
    expect(weight, weight.shape)
    return pack_weight(weight, integers)
