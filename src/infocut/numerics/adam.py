"""Adam (Kingma and Ba, 2015), for models whose gradients are compiled loops. Importing this needs numba."""

import numpy as np

from infocut.data import Array
from infocut.runtime.jit import kernel

BETAS = (0.9, 0.99)


@kernel(fastmath=True, error_model="numpy")
def adam_step(weights: Array, gradient: Array, means: Array, squares: Array, rate: float, epsilon: float) -> None:
    """One step on flat float32 arrays. The caller corrects `rate` for the averages' start at 0, or warms it up."""
    step, floor, fast, slow = np.float32(rate), np.float32(epsilon), np.float32(1 - BETAS[0]), np.float32(1 - BETAS[1])
    for i in range(len(weights)):
        # Without the small terms, a weight that gets no gradient would sink into slow, subnormal numbers.
        means[i] += fast * (gradient[i] - means[i]) + np.float32(1e-25)
        squares[i] += slow * (gradient[i] * gradient[i] - squares[i]) + np.float32(1e-25)
    for i in range(len(weights)):
        weights[i] -= step * means[i] / (np.sqrt(squares[i]) + floor)
