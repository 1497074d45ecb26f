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

# An image alone with more channels than this is a stack whose writer did not name its axis.
_MOST_CHANNELS = 8


def tiff_arrays(path: Path, *, is_alone: bool, tokens: bool, is_raw: bool) -> dict[str, StoredArray]:
    """An array for each shape and type of image, named by number. With `is_raw`, its axes stay as they are stored."""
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
            stacks.setdefault((series.shape, series.dtype, series.axes), []).append(number)
        for key, ((shape, dtype, axes), numbers) in enumerate(stacks.items()):
            name, page = f"{path}[{key}]" if len(stacks) > 1 else str(path), file.series[numbers[0]].keyframe
            order, grid, n_channels = _layout(axes, shape, is_raw, is_alone=is_alone and len(numbers) == 1)
            colours = getattr(page.photometric, "name", "") if "C" not in axes or not n_channels else "MINISBLACK"
            colours = "" if is_raw or (colours == "PALETTE" and tokens) else colours
            stored = (len(numbers) * math.prod(shape) // math.prod(grid) // max(n_channels, 1), *grid)
            pixel = _coloured(np.zeros((1, n_channels) if n_channels else 1, dtype), colours, page)
            load = partial(_load, path, numbers, order, (*stored, n_channels) if n_channels else stored, colours)
            array = deferred_array(name, (*stored, *pixel.shape[1:]), pixel.dtype, load, path)
            if pixel.ndim > 1:
                array = replace(array, channels="others" if colours.startswith("MINIS") else "colours")
            arrays[str(key)] = array if len(grid) == 2 else replace(array, custom="mostly first")
    return arrays


def _layout(
    axes: str, shape: tuple[int, ...], is_raw: bool, *, is_alone: bool
) -> tuple[list[int], tuple[int, ...], int]:
    """The axes with those of samples first and of channels last, the grid, and the number of channels or 0."""
    channels = [k for k, axis in enumerate(axes) if axis in "CS"]
    outer = [k for k, axis in enumerate(axes) if axis not in "CSYX"]
    if not outer and channels and axes[channels[0]] == "C" and (is_alone or shape[channels[0]] > _MOST_CHANNELS):
        outer, channels = channels[:1], channels[1:]
    if is_raw or (is_alone and not outer):
        is_one_image = not (is_alone or outer)
        return list(range(len(axes))), shape if is_one_image else shape[1:], 0
    # Depth, and axes with no name, belong to the grid unless nothing else holds the samples.
    samples = [k for k in outer if axes[k] not in "ZQ"] or outer[:1]
    grid = [k for k in range(len(axes)) if k not in samples + channels]
    n_channels = math.prod(shape[k] for k in channels) if channels else 0
    return samples + grid + channels, tuple(shape[k] for k in grid), n_channels


def _coloured(values: Array, colours: str, page: Any) -> Array:
    """Red, green and blue for a palette's indices, and for inks."""
    if colours == "PALETTE":
        table = page.colormap.T
        return (table >> 8 if table.max() > 255 else table).astype(np.uint8)[values.astype(np.intp)]
    if colours == "SEPARATED" and values.ndim > 1 and values.shape[-1] >= 4:
        white = np.iinfo(values.dtype).max if values.dtype.kind in "iu" else 1
        lights = (white - values[..., :3]) * (1 - values[..., 3:4] / white)
        return (lights if white == 1 else lights.round()).astype(values.dtype)
    return values


def _load(path: Path, numbers: list[int], order: list[int], shape: tuple[int, ...], colours: str) -> Array:
    with _open_file(path) as file:
        stacks = [file.series[number] for number in numbers]
        # Each series may have a palette of its own.
        parts = [
            _coloured(own.asarray().transpose(order).reshape(-1, *shape[1:]), colours, own.keyframe) for own in stacks
        ]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]


@contextmanager
def _open_file(path: Path) -> Iterator[Any]:
    import tifffile

    # OME metadata can name other files.
    with naming(str(path), Exception), _raising_logged_errors(), tifffile.TiffFile(path, _multifile=False) as file:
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
