"""What the networks' compiled loops share: functions of one float32 that vectorise. Importing this needs numba."""

from typing import Any

import numpy as np

from infocut.runtime.jit import kernel

CONTINUOUS, ORDERED, LABEL = range(3)
f = np.float32
# A float32 inside a kernel, which NumPy's stubs cannot follow.
Scalar = Any
compiled = kernel(fastmath=True, error_model="numpy")
inlined = kernel(fastmath=True, error_model="numpy", forceinline=True)


@inlined
def clip(x: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return min(max(x, f(low)), f(high))


@inlined
def fast_exp(x: Scalar) -> Scalar:
    """Good to 3e-7. The library's exp would keep the loops from being vectorised."""
    x = clip(x, -60, 60)
    k = np.floor(x * f(1.44269504) + f(0.5))
    r = x - k * f(0.69314718)
    series = f(1) + r * (f(1) + r * (f(1 / 2) + r * (f(1 / 6) + r * (f(1 / 24) + r * (f(1 / 120) + r * f(1 / 720))))))
    return series * np.int32((np.int32(k) + 127) << 23).view(np.float32)


@inlined
def gaussian_terms(mean: Scalar, log_scale: Scalar, value: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """The density, and the derivatives of its negative log."""
    precision = fast_exp(-clip(log_scale, -7, 5))
    error = (mean - value) * precision
    held = clip(error, -8, 8)
    return f(0.39894228) * precision * fast_exp(f(-0.5) * error * error), held * precision, f(1) - held * held


@inlined
def logistic_terms(mean: Scalar, log_scale: Scalar, lower: Scalar, upper: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    precision = fast_exp(-clip(log_scale, -7, 5))
    above, below = clip((upper - mean) * precision, -25, 25), clip((mean - lower) * precision, -25, 25)
    under, over = f(1) / (f(1) + fast_exp(-above)), f(1) / (f(1) + fast_exp(-below))
    width = clip((upper - lower) * precision, 1e-3, 30)
    tail = fast_exp(-width)
    widening = width * tail / (f(1) - tail) + above * (f(1) - under) + below * (f(1) - over)
    return under * over * (f(1) - tail), (over - under) * precision, widening
