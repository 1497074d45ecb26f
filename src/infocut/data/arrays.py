"""Array types, and the conversion of whatever a user passes into a numeric array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infocut.runtime import InputError

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

NUMERIC_KINDS = "biuf"


def as_array(values: Any, name: str) -> Array:
    """View an array, memory map, list, data frame or tensor as a NumPy array."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16.
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{name} is ragged. Give every sample the same shape.") from None


def as_numeric(values: Any, name: str) -> Array:
    """The same, where only real numbers will do."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values. Fill them, or drop those samples.")
    if (array := as_array(values, name)).dtype == object:
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError):
            raise InputError(f"{name} is ragged, or holds text or missing values. Pass only numbers.") from None
    require_numeric(array.dtype, name)
    return array


def require_numeric(dtype: np.dtype[Any], name: str) -> None:
    if dtype.kind not in NUMERIC_KINDS:
        raise InputError(f"{name} holds values of type {dtype}. Convert them to real numbers.")


def require_finite(batch: Array, name: str, first_index: int = 0, *, allows_gaps: bool = False) -> None:
    if batch.dtype.kind == "f" and not (finite := ~np.isinf(batch) if allows_gaps else np.isfinite(batch)).all():
        place = np.unravel_index(np.argmin(finite), batch.shape)
        index = ", ".join(str(i) for i in (first_index + place[0], *place[1:]))
        raise InputError(f"{name} holds a non-finite value ({batch[place]}) at index [{index}]. Replace or drop it.")


def spell_shape(shape: Sequence[int]) -> str:
    return "x".join(str(length) for length in shape)
