"""NetCDF files. netCDF4 applies their conventions: gaps, valid ranges, scaling and unsigned types."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import Array, batch_rows
from infocut.io._arrays.stored import Index, StoredArray, Take, refused_array
from infocut.io._streams import naming, require_plausible
from infocut.runtime import require_extra

# The library is not safe in threads.
_LOCK = threading.RLock()


def netcdf_arrays(path: Path) -> dict[str, StoredArray]:
    require_extra("netCDF4", "hdf5", "NetCDF files need netCDF4")
    arrays = {}
    with _open_file(path) as file, _LOCK:
        variables = dict(_variables(file, ""))
        # The classic format reads zeros past its end.
        if file.disk_format == "NETCDF3" and path.stat().st_size < sum(
            v.size * v.dtype.itemsize for v in variables.values()
        ):
            raise EOFError
        for key, variable in variables.items():
            name, dtype, chunks = f"{path}[{key}]", np.dtype(variable.dtype), variable.chunking()
            times = (k for k, own in enumerate(variable.get_dims()) if own.isunlimited() or own.name.lower() == "time")
            arrays[key] = StoredArray(
                name,
                variable.shape,
                dtype,
                _OpenedVariable(path, key, variable.shape).open,
                "mostly first",
                tuple(chunks) if isinstance(chunks, list) else (),
                file=path,
                known_axis=next(times, None),
            )
            if dtype.kind != "U" and not isinstance(variable.datatype, np.dtype):
                arrays[key] = refused_array(name, "is not a plain array of numbers.", variable.shape)
    return arrays


def _variables(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    yield from ((prefix + name, variable) for name, variable in group.variables.items())
    for name, inner in group.groups.items():
        yield from _variables(inner, f"{prefix}{name}/")


@contextmanager
def _open_file(path: Path) -> Iterator[Any]:
    import netCDF4

    with naming(str(path), Exception):
        with _LOCK:
            # A whole path cannot be taken for an address.
            file = netCDF4.Dataset(path.resolve())
        try:
            yield file
        finally:
            with _LOCK:
                file.close()


@dataclass
class _OpenedVariable:
    path: Path
    key: str
    shape: tuple[int, ...]

    @contextmanager
    def open(self) -> Iterator[Take]:
        with _open_file(self.path) as file:

            def take(index: Index) -> Array:
                values = _read(file, self.key, index)
                if values.dtype.kind == "f" or (values.dtype.kind in "iu" and self._has_gaps):
                    return values.astype(np.result_type(values.dtype, np.float32)).filled(np.nan)
                return values.data.astype(str) if values.dtype.hasobject else values.data

            yield take

    @cached_property
    def _has_gaps(self) -> bool:
        """Whole numbers keep their type unless they do, and every batch needs the same type."""
        require_plausible(self.shape, str(self.path))
        step = batch_rows(self.shape[1:]) if math.prod(self.shape) else 1
        places = [(slice(start, start + step),) for start in range(0, self.shape[0], step)] if self.shape else [()]
        with _open_file(self.path) as file:
            return any(np.ma.is_masked(_read(file, self.key, index)) for index in places)


def _read(file: Any, key: str, index: Index) -> Any:
    with _LOCK:
        return np.ma.asarray(file[key][index or ...])
