"""A kernel refuses arrays that do not fit, before it touches memory."""

import numpy as np
import pytest
import torch

from hf_mrc import InputError
from hf_mrc.kernels.cpu import (
    adadelta_kernel,
    attention_kernel,
    dense_kernel,
    gru_kernel,
    matching_kernel,
    rnet_kernel,
    rows_kernel,
    word_kernel,
)
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.training.optimizers import Adadelta
from tests.helpers import labelled_batch, tiny_reader

MODULES = (adadelta_kernel, attention_kernel, dense_kernel, gru_kernel, matching_kernel, rows_kernel)
KERNELS = {
    f"{module.__name__.split('.')[-1]}.{name}": value
    for module in MODULES
    for name, value in vars(module).items()
    if isinstance(value, Kernel) and value is not rows_kernel.drop  # It takes draws of any stride.
}


@pytest.fixture(scope="module")
def calls():
    """Each kernel's last arguments in answering and in two steps of training."""
    found, call = {}, Kernel.__call__

    def record(kernel, *arguments):
        found[kernel] = [value.copy() if isinstance(value, np.ndarray) else value for value in arguments]
        return call(kernel, *arguments)

    model, tokenizer = tiny_reader(word_match="encoder", word_similarity=True)
    batch, optimizer, threads = labelled_batch(tokenizer, [7, 3]), Adadelta(model.parameters()), torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Kernel, "__call__", record)
        with torch.no_grad():
            model(**batch)
        for _ in range(2):
            model.train()(**batch).loss.backward()
            optimizer.step()
    torch.set_num_threads(threads)
    return found


def spoiled(array):
    if array.dtype == np.int64:
        yield from (np.full_like(array, -1), np.full_like(array, 10**6))
    else:
        yield from (array[(slice(None),) * axis + (slice(1),)] for axis in range(array.ndim))
        yield np.repeat(array, 2, axis=-1)[..., ::2]


@pytest.mark.parametrize("name", KERNELS)
def test_any_one_array_cut_short_strided_or_out_of_range_is_refused(calls, name):
    kernel = KERNELS[name]
    arguments = calls[kernel]
    kernel.bind(*arguments)()
    for at, argument in enumerate(arguments):
        for wrong in spoiled(argument) if isinstance(argument, np.ndarray) else ():
            with pytest.raises(InputError, match=f"{name} was given"):
                kernel.bind(*arguments[:at], wrong, *arguments[at + 1 :])()


def test_a_scan_refuses_sequences_out_of_order(calls):
    sequences, *rest = calls[gru_kernel.forward]
    with pytest.raises(InputError, match="order of length"):
        gru_kernel.forward.bind(sequences[::-1], *rest)()


@pytest.mark.parametrize("gradients", [False, True])
@pytest.mark.parametrize("name", ["passage_encoder.layers.0.bias_hh_l0", "matching.1.score", "self_matching.score"])
def test_a_weight_of_the_wrong_size_is_an_error(reader, name, gradients):
    model, tokenizer = reader
    weight = model.rnet.get_parameter(name)
    weight.data = weight.data[:3]
    with torch.set_grad_enabled(gradients), pytest.raises((ValueError, RuntimeError), match="shape|size"):
        model(**labelled_batch(tokenizer, [5]))


@pytest.mark.parametrize(
    ("kernel", "free"),  # With the arguments of which any part will do.
    [
        (rows_kernel.drop, ()),
        (word_kernel.split, ()),
        (word_kernel.distinct, (0,)),
        (word_kernel.join, ()),
        (word_kernel.token_kinds, ()),
        (word_kernel.mark, ()),
        (rnet_kernel.bigru, ()),
        (rnet_kernel.match, ()),
        (rnet_kernel.self_match, (3,)),  # The score gives the units, which `rnet_weights.py` has checked.
        (rnet_kernel.point, ()),
    ],
)
def test_the_other_kernels_refuse_arrays_cut_short_or_out_of_range(calls, kernel, free):
    arguments = calls[kernel]
    kernel(*arguments)
    for at, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray) and at not in free:
            with pytest.raises(InputError, match="was given"):
                kernel(*arguments[:at], argument[:1], *arguments[at + 1 :])
    for wrong in spoiled(arguments[0]) if kernel not in (word_kernel.split, word_kernel.join) else ():
        with pytest.raises(InputError, match="was given"):
            kernel(wrong, *arguments[1:])
