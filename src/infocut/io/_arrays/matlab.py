"""MATLAB's .mat files of versions 5 to 7."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import Array, require_numeric
from infocut.io._arrays.matlab_tags import require_sound
from infocut.io._arrays.stored import StoredArray, deferred_array, held_array, refused_array
from infocut.io._streams import naming, require_holdable

_NUMERIC_CLASSES = {"double", "single", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


def matlab_arrays(path: Path) -> dict[str, StoredArray]:
    from scipy.io import whosmat

    with naming(str(path), Exception), path.open("rb") as stream:
        listing = [(key, shape, kind) for key, shape, kind in whosmat(stream) if not key.startswith("__")]
        n_values = sum(math.prod(shape) for _, shape, kind in listing if kind != "sparse")
        require_holdable(n_values, str(path), "Save it with -v7.3.")
        nested = [key for key, _, kind in listing if kind not in _NUMERIC_CLASSES]
        variables, arrays = _load(path, nested) if nested else {}, dict[str, StoredArray]()
        for key, shape, kind in listing:
            if key in variables:
                arrays |= dict(_members(path, key, variables[key]))
            else:
                load = partial(_load_numbers, path, key, np.dtype(kind))
                arrays[key] = deferred_array(f"{path}[{key}]", shape, np.dtype(kind), load, path)
    return {key: replace(array, custom="either end") for key, array in arrays.items()}


def _load(path: Path, keys: list[str]) -> dict[str, Any]:
    from scipy.io import loadmat

    with naming(str(path), Exception), path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        require_sound(stream)
        stream.seek(0)
        variables = loadmat(stream, variable_names=keys)
        return {key: variables[key] for key in keys}


def _load_numbers(path: Path, key: str, dtype: np.dtype[Any]) -> Array:
    values = _load(path, [key])[key]
    require_numeric(values.dtype, f"{path}[{key}]")
    # MATLAB stores whole doubles in the smallest type that fits, which differs from file to file.
    return values.astype(dtype, copy=False)


def _members(path: Path, key: str, value: Any) -> Iterator[tuple[str, StoredArray]]:
    name = f"{path}[{key}]"
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _members(path, f"{key}/{field}", value[field].item())
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        # The rows of a matrix of characters are padded to one length.
        yield key, held_array(name, np.char.rstrip(value) if value.dtype.kind == "U" else value)
    elif isinstance(value, np.ndarray) and all(map(_is_word, value.flat)):
        yield key, held_array(name, np.array([cell.item() for cell in value.flat]))
    elif hasattr(value, "toarray"):
        yield key, deferred_array(name, value.shape, value.dtype, partial(_dense, value, name), path)
    else:
        cause = "is a cell, a struct or an object. Save the samples as one full array of numbers."
        yield key, refused_array(name, cause, np.shape(value))


def _dense(matrix: Any, name: str) -> Array:
    require_holdable(math.prod(matrix.shape), name, "It is sparse, and samples must be held in full.")
    with naming(name):
        matrix = matrix.tocsc()
        matrix.check_format(full_check=True)
    return matrix.toarray()


def _is_word(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.dtype.kind == "U" and cell.size == 1
