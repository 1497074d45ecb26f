"""Sizes that the flags alone show to be too large, refused before a file is read or a field is built."""

import math
from typing import Any

from infocut import graphs
from infocut.cli._data import FIELD_SAMPLES, is_field
from infocut.fields import usual_shape
from infocut.runtime import MAX_FEATURES, MAX_LOOPED_TENSORS, MAX_VALUES_IN_MEMORY, InputError, require_few_features

# As many as a file may declare.
_MOST_STREAMED = 2**38
_MOST_CHANNELS = 4


def _least_features(data: tuple[str, ...], options: dict[str, Any]) -> int:
    shape = (
        options["crop"]
        or options["shape"]
        or (usual_shape(data[0].partition(":")[2]) if is_field(data) else (options["window"] or 1,))
    )
    # A file's third axis may be colour, which becomes one value.
    may_be_colour = len(shape) > 2 and not (is_field(data) or options["crop"] or options["color"])
    return max(math.prod(shape) // (_MOST_CHANNELS if may_be_colour else 1), 1)


def require_sizes(
    data: tuple[str, ...], options: dict[str, Any], most_features: int = MAX_FEATURES, *, is_held: bool
) -> None:
    """`is_held` says that the job keeps all the samples in memory."""
    require_few_features(n_features := _least_features(data, options), data[0], most_features)
    n_samples = options["samples"] or (FIELD_SAMPLES if is_field(data) else 1)
    if n_samples * n_features > (most := MAX_VALUES_IN_MEMORY if is_held else _MOST_STREAMED):
        raise InputError(
            f"{n_samples:,} samples of {data[0]} are past the limit of {most:,} values for this. Give fewer --samples."
        )


def require_few_tensors(structure: str, data: tuple[str, ...], options: dict[str, Any]) -> None:
    n_sites = _least_features(data, options)
    # Of all grids of a size, a square has the smallest MERA.
    n_tensors = n_sites if structure == "peps" or n_sites < 4 else graphs.mera((math.isqrt(n_sites),) * 2).n_tensors
    if n_tensors > MAX_LOOPED_TENSORS:
        raise InputError(
            f"A {structure.upper()} of {n_sites:,} sites is past the limit of {MAX_LOOPED_TENSORS:,} tensors. Crop or "
            "shrink the samples, or use an MPS or a tree."
        )
