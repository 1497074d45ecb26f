"""Stacks of images in a TIFF file."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import Array
from infocut.io._arrays.stored import StoredArray, deferred_array
from infocut.io._streams import naming, require_holdable
from infocut.runtime import InputError, require_extra


def tiff_arrays(path: Path, *, is_alone: bool) -> dict[str, StoredArray]:
    """An array for each shape and type of image, named by number. Among other files, a single page is one sample."""
    require_extra("tifffile", "tiff", "TIFF files need tifffile")
    import tifffile

    arrays: dict[str, StoredArray] = {}
    with _open_file(path) as file:
        require_holdable(sum(math.prod(each.shape) for each in file.series), str(path), "Save it as HDF5 or .npy.")
        # A stack that was written a page at a time has a series for each.
        stacks: dict[Any, list[int]] = {}
        for number, series in enumerate(file.series):
            if series.keyframe.compression not in tifffile.TIFF.DECOMPRESSORS:
                raise InputError(f"{path} is compressed in a way that needs `pip install imagecodecs`.")
            stacks.setdefault((series.shape, series.dtype), []).append(number)
        for key, ((shape, dtype), numbers) in enumerate(stacks.items()):
            axes, is_plain = file.series[numbers[0]].axes, len(numbers) > 1 or not is_alone
            is_stacked = axes in ("YX", "YXS") and is_plain
            shape = (len(numbers), *shape) if is_stacked else (len(numbers) * shape[0], *shape[1:])
            name = f"{path}[{key}]" if len(stacks) > 1 else str(path)
            array = deferred_array(name, shape, dtype, partial(_load, path, numbers, shape), path)
            is_plain |= len(shape) == 3 and axes.endswith("YX")
            arrays[str(key)] = array if is_plain else replace(array, custom="mostly first")
    return arrays


def _load(path: Path, numbers: list[int], shape: tuple[int, ...]) -> Array:
    with _open_file(path) as file:
        parts = [file.series[number].asarray() for number in numbers]
        return (np.concatenate(parts) if len(parts) > 1 else parts[0]).reshape(shape)


@contextmanager
def _open_file(path: Path) -> Iterator[Any]:
    import tifffile

    # OME metadata can name other files.
    with naming(str(path), Exception), _raising_logged_errors(), tifffile.TiffFile(path, is_ome=False) as file:
        yield file


@contextmanager
def _raising_logged_errors() -> Iterator[None]:
    """Of a file that is cut short, tifffile logs an error and returns the pages before the cut."""
    logger, records = logging.getLogger("tifffile"), list[logging.LogRecord]()

    def keep(record: logging.LogRecord) -> bool:
        records.append(record)
        return False

    logger.addFilter(keep)
    try:
        yield
    finally:
        logger.removeFilter(keep)
    if any(record.levelno >= logging.ERROR for record in records):
        raise ValueError("some pages cannot be read")
