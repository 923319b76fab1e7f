"""AdaDelta's update in one pass over a weight. In torch it is nine, most of them too small for a second thread."""

import numpy as np

from hf_mrc.kernels.cpu.checks import expect
from hf_mrc.kernels.cpu.compiling import Kernel

Array = np.ndarray


@Kernel
def update(weights: Array, gradients: Array, squares: Array, deltas: Array, settings: Array) -> None:
    """The four are flat and contiguous. `settings` holds the rate, rho, epsilon and the weight decay."""
    for flat in (weights, gradients, squares, deltas):
        expect(flat, weights.shape)
    expect(settings, (4,))

    # No copy is made. The compiler learns that there are no strides, and uses vectors.
    weights, gradients = np.ascontiguousarray(weights), np.ascontiguousarray(gradients)
    squares, deltas = np.ascontiguousarray(squares), np.ascontiguousarray(deltas)
    rate, rho, epsilon, decay = settings[0], settings[1], settings[2], settings[3]
    rest = np.float32(1) - rho
    for at in range(len(weights)):
        gradient = gradients[at] + decay * weights[at]
        squares[at] = rho * squares[at] + rest * gradient * gradient
        delta = np.sqrt((deltas[at] + epsilon) / (squares[at] + epsilon)) * gradient
        deltas[at] = rho * deltas[at] + rest * delta * delta
        weights[at] -= rate * delta
