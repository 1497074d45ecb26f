"""HDF5 files, which include JLD2, NetCDF-4 and MATLAB 7.3. No other file is opened on their word."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import Array
from infocut.io._arrays.stored import Custom, Index, StoredArray, Take, refused_array
from infocut.io._streams import naming
from infocut.runtime import InputError, require_extra, warning

_COLUMN_MAJOR_HEADERS = (b"MATLAB", b"HDF5-based Julia Data Format", b"Julia data file")
_BOOKKEEPING = ("#refs#/", "#subsystem#/", "_refs/", "_types/", "_creator/")
_ELSEWHERE = "keeps its values in another file, and infocut follows no such link. Name that file, or copy them in."


def hdf5_arrays(path: Path) -> dict[str, StoredArray]:
    require_extra("h5py", "hdf5", "HDF5, JLD2, NetCDF-4 and MATLAB 7.3 files need h5py")
    import h5py

    arrays = {}
    with _open_file(path) as file, path.open("rb") as stream:
        is_column_major = stream.read(32).startswith(_COLUMN_MAJOR_HEADERS)
        links: dict[str, Any] = {}
        # This descends through hard links only. A soft link could lead to an external one.
        file.visititems_links(links.__setitem__)
        for key, link in links.items():
            if isinstance(link, h5py.ExternalLink):
                arrays[key] = refused_array(f"{path}[{key}]", _ELSEWHERE)
            elif isinstance(link, h5py.HardLink) and not key.startswith(_BOOKKEEPING):
                member = file[key]
                if isinstance(member, h5py.Dataset) and not _is_placeholder(member):
                    arrays[key] = _describe(path, key, member, is_column_major)
    return arrays


@contextmanager
def _open_file(path: Path) -> Iterator[Any]:
    import h5py

    # Clusters' file systems often have no locks.
    with naming(str(path), Exception), h5py.File(path, "r", locking=False) as file:
        yield file


def _is_placeholder(dataset: Any) -> bool:
    return "MATLAB_empty" in dataset.attrs or "not a netCDF variable" in str(dataset.attrs.get("NAME"))


def _describe(path: Path, key: str, dataset: Any, is_column_major: bool) -> StoredArray:
    import h5py

    name, order = f"{path}[{key}]", -1 if is_column_major else 1
    # Even asking for the shape of a virtual data set can open its sources.
    if dataset.is_virtual:
        return refused_array(name, _ELSEWHERE, dataset.virtual_sources()[0].vspace.shape[::order])
    shape, is_text = (dataset.shape or ())[::order], h5py.check_string_dtype(dataset.dtype) is not None
    if dataset.external:
        array = refused_array(name, _ELSEWHERE, shape)
    elif (dataset.dtype.hasobject and not is_text) or dataset.attrs.get("MATLAB_class") == b"char":
        array = refused_array(name, "is not a plain array of numbers. Save the samples as one.", shape)
    else:
        opener = partial(_open_dataset, path, key, is_column_major, is_text)
        array = StoredArray(name, shape, np.dtype(str) if is_text else dataset.dtype, opener, file=path)
        if _has_holes(dataset):
            cause = f"Part of {name} was never written, as when a run stops early, and reads as {dataset.fillvalue}."
            array = replace(array, notes=(warning("unwritten", cause, "Save only the finished samples."),))
    custom: Custom = "either end" if is_column_major else "mostly first"
    return replace(array, chunks=(dataset.chunks or ())[::order], custom=custom)


def _has_holes(dataset: Any) -> bool:
    if not dataset.chunks:
        return not dataset.id.get_storage_size()
    n_chunks = math.prod(-(-whole // part) for whole, part in zip(dataset.shape, dataset.chunks, strict=True))
    return dataset.id.get_num_chunks() < n_chunks


@contextmanager
def _open_dataset(path: Path, key: str, is_column_major: bool, is_text: bool) -> Iterator[Take]:
    with _open_file(path) as file:
        dataset = file[key]

        def take(index: Index) -> Array:
            place = (..., *index[::-1]) if is_column_major else index
            values = np.array(dataset.asstr("utf-8")[place], str) if is_text else np.asarray(dataset[place])
            return _unpacked(values.T if is_column_major else values, dataset.attrs, f"{path}[{key}]")

        yield take


def _unpacked(values: Array, attributes: Any, name: str) -> Array:
    """NetCDF marks gaps with a value, and may store real numbers as scaled integers."""
    if "_FillValue" in attributes and (values == (gap := np.ravel(attributes["_FillValue"])[0])).any():
        raise InputError(f"{name} has gaps, which hold its _FillValue of {gap}. Fill them, or drop those samples.")
    if "scale_factor" in attributes or "add_offset" in attributes:
        return values * np.ravel(attributes.get("scale_factor", 1))[0] + np.ravel(attributes.get("add_offset", 0))[0]
    return values
