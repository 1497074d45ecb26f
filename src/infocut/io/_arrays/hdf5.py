"""HDF5 files, which include JLD2 and MATLAB 7.3. No other file is opened on their word."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import Array
from infocut.io._arrays.netcdf import netcdf_arrays
from infocut.io._arrays.stored import Custom, Index, StoredArray, Take, refused_array
from infocut.io._streams import naming
from infocut.runtime import InputError, require_extra

_COLUMN_MAJOR_HEADERS = (b"MATLAB", b"HDF5-based Julia Data Format", b"Julia data file")
_BOOKKEEPING = ("#refs#/", "#subsystem#/", "_refs/", "_types/", "_creator/")
# Any of these on a data set says that NetCDF's conventions hold.
_NETCDF_MARKS = ("_Netcdf4Dimid", "_Netcdf4Coordinates", "_FillValue", "scale_factor", "add_offset")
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
        is_netcdf, is_linked = "_NCProperties" in file.attrs, False
        sparse = tuple(f"{key}/" for key in links if is_column_major and _is_sparse(file, key, links[key]))
        for key, link in links.items():
            name = f"{path}[{key}]"
            if isinstance(link, h5py.ExternalLink):
                arrays[key], is_linked = refused_array(name, _ELSEWHERE), True
            elif f"{key}/" in sparse:
                shape = int(file[key].attrs["MATLAB_sparse"]), len(file[key]["jc"]) - 1
                arrays[key] = refused_array(name, "is a sparse matrix. Save it with full(), or with -v7.", shape)
            elif isinstance(link, h5py.HardLink) and not key.startswith((*_BOOKKEEPING, *sparse)):
                member = file[key]
                if isinstance(member, h5py.Dataset) and "MATLAB_empty" not in member.attrs:
                    arrays[key] = _describe(path, key, member, is_column_major)
                    is_netcdf |= any(mark in member.attrs for mark in _NETCDF_MARKS)
                    is_linked |= bool(member.is_virtual or member.external)
    if is_netcdf and is_linked:
        raise InputError(f"Part of {path} {_ELSEWHERE}")
    return netcdf_arrays(path) if is_netcdf else arrays


def _is_sparse(file: Any, key: str, link: Any) -> bool:
    import h5py

    return isinstance(link, h5py.HardLink) and "MATLAB_sparse" in file[key].attrs


@contextmanager
def _open_file(path: Path) -> Iterator[Any]:
    import h5py

    with suppress(ImportError):
        import hdf5plugin  # noqa: F401 - It registers its filters.
    # Clusters' file systems often have no locks.
    with naming(str(path), Exception), h5py.File(path, "r", locking=False) as file:
        yield file


def _describe(path: Path, key: str, dataset: Any, is_column_major: bool) -> StoredArray:
    import h5py

    name, order = f"{path}[{key}]", -1 if is_column_major else 1
    # Even asking for the shape of a virtual data set can open its sources.
    if dataset.is_virtual:
        return refused_array(name, _ELSEWHERE, dataset.virtual_sources()[0].vspace.shape[::order])
    shape, is_text = (dataset.shape or ())[::order], h5py.check_string_dtype(dataset.dtype) is not None
    kind = np.bytes_(dataset.attrs.get("MATLAB_class", "")).decode()
    if dataset.external:
        array = refused_array(name, _ELSEWHERE, shape)
    elif "MATLAB_object_decode" in dataset.attrs:
        array = refused_array(name, f"is a MATLAB object, of class {kind}. Save its numbers as a plain array.")
    elif (dataset.dtype.hasobject and not is_text) or kind == "char":
        array = refused_array(name, "is not a plain array of numbers. Save the samples as one.", shape)
    elif missing := _missing_filter(dataset):
        cause = f"is compressed with the filter {missing}, which is not installed. Try `pip install hdf5plugin`."
        array = refused_array(name, cause, shape)
    else:
        opener = partial(_open_dataset, path, key, is_column_major, is_text)
        written = None if (starts := _written_chunks(dataset)) is None else starts[:, ::order]
        array = StoredArray(
            name, shape, np.dtype(str) if is_text else dataset.dtype, opener, file=path, written=written
        )
    custom: Custom = "either end" if is_column_major else "mostly first"
    return replace(array, chunks=(dataset.chunks or ())[::order], custom=custom)


def _missing_filter(dataset: Any) -> str:
    import h5py

    settings = dataset.id.get_create_plist()
    filters = map(settings.get_filter, range(settings.get_nfilters()))
    listed = (
        f"{code} {title.decode(errors='replace')[:20]}".strip()
        for code, *_, title in filters
        if not h5py.h5z.filter_avail(code)
    )
    return next(listed, "")


def _written_chunks(dataset: Any) -> Array | None:
    """Where each starts, unless all were."""
    starts: list[tuple[int, ...]] = []
    if dataset.chunks:
        n_chunks = math.prod(-(-whole // part) for whole, part in zip(dataset.shape, dataset.chunks, strict=True))
        if dataset.id.get_num_chunks() == n_chunks:
            return None
        dataset.id.chunk_iter(lambda chunk: starts.append(chunk.chunk_offset))
    elif dataset.id.get_storage_size() or not dataset.shape:
        return None
    return np.array(starts, np.int64).reshape(-1, dataset.ndim)


@contextmanager
def _open_dataset(path: Path, key: str, is_column_major: bool, is_text: bool) -> Iterator[Take]:
    with _open_file(path) as file:
        dataset = file[key]

        def take(index: Index) -> Array:
            place = (..., *index[::-1]) if is_column_major else index
            values = np.array(dataset.asstr("utf-8")[place], str) if is_text else np.asarray(dataset[place])
            return values.T if is_column_major else values

        yield take
