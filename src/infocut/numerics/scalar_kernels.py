"""What the networks' compiled loops share: functions of one float32 that vectorise. Importing this needs numba."""

from typing import Any

import numpy as np

from infocut.runtime.jit import kernel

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
