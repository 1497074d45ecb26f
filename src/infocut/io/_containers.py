"""The arrays of a file that may hold several, and which of them to read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from infocut.data import NUMERIC_KINDS, spell_shape
from infocut.io._arrays.hdf5 import hdf5_arrays
from infocut.io._arrays.matlab import matlab_arrays
from infocut.io._arrays.netcdf import netcdf_arrays
from infocut.io._arrays.pytorch import torch_arrays
from infocut.io._arrays.stored import StoredArray
from infocut.io._numpy import npz_arrays
from infocut.runtime import InputError, first_few

# These can hold labels beside the samples.
ARCHIVES = {
    "npz": npz_arrays,
    "hdf5": hdf5_arrays,
    "netcdf": netcdf_arrays,
    "matlab": matlab_arrays,
    "torch": torch_arrays,
}
CONTAINERS = (*ARCHIVES, "tiff", "counts")
_MOST_LISTED = 20


def find_key(path: Path, arrays: Mapping[str, StoredArray], key: str) -> str:
    """HDF5's tools put a slash before a name."""
    for spelling in (key, key.removeprefix("/")):
        if spelling in arrays:
            return spelling
    raise InputError(f"{path} has no array named {key!r}. It holds {_listing(arrays) or 'none'}.")


def choose_arrays(path: Path, arrays: Mapping[str, StoredArray], keys: Sequence[str]) -> list[StoredArray]:
    """The arrays named, or else the one that has the most axes."""
    if keys:
        return [arrays[find_key(path, arrays, key)] for key in keys]
    if not arrays:
        raise InputError(f"{path} holds no array of samples.")
    # Arrays of objects count as well: scanning some other array in place of a ragged one would mislead.
    numeric = [array for array in arrays.values() if array.dtype.kind in NUMERIC_KINDS + "O"] or list(arrays.values())
    most_axes = max(array.n_axes for array in numeric)
    chosen = [array for array in numeric if array.n_axes == most_axes]
    if most_axes < 2:
        chosen = [array for array in numeric if array.dtype.hasobject][:1] or chosen
    if len(chosen) > 1:
        raise InputError(f"{path} holds several arrays: {_listing(arrays)}. Choose with --key, once for each.")
    return chosen


def with_labelled_axis(array: StoredArray, arrays: Mapping[str, StoredArray]) -> StoredArray:
    """Labels beside the samples show which end holds those. Coordinates, which only rise or fall, show nothing."""
    ends = set()
    for other in arrays.values() if array.custom == "either end" and array.n_axes > 1 else ():
        length = math.prod(other.shape)
        if other.n_axes == 1 and other.dtype.kind in NUMERIC_KINDS and length in (array.shape[0], array.shape[-1]):
            with other.open() as take:
                steps = np.diff(np.ravel(take(())).astype(np.float64))
            if not ((steps > 0).all() or (steps < 0).all()):
                ends.add(0 if length == array.shape[0] else len(array.shape) - 1)
    return replace(array, known_axis=ends.pop()) if len(ends) == 1 else array


def _listing(arrays: Mapping[str, StoredArray]) -> str:
    described = [f"{key} ({spell_shape(array.shape) or 'scalar'})" for key, array in arrays.items()]
    return first_few(described, _MOST_LISTED)
