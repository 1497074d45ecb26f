"""Files and folders as one data set."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from infocut.data import Array, Samples, map_batches, spell_shape, subset, with_channels_last
from infocut.io._arrays.counts import count_arrays
from infocut.io._arrays.tiff import tiff_arrays
from infocut.io._containers import ARCHIVES, choose_arrays, with_labelled_axis
from infocut.io._formats import TABLE_FORMATS, storage_of
from infocut.io._idx import open_idx
from infocut.io._images import list_images, open_images
from infocut.io._lattices import open_lattices
from infocut.io._named import SOURCES, named_set, open_named
from infocut.io._numpy import npy_array
from infocut.io._options import Lengths, SampleOptions
from infocut.io._paths import input_paths
from infocut.io._pixels import centre_window, luminance
from infocut.io._sequences.telling import format_of
from infocut.io._table import read_numbers, table_samples
from infocut.io._windows import open_windows
from infocut.runtime import InputError, Note, PathLike, Seed, remark, tidy, whole_number


def read_samples(
    paths: PathLike | Sequence[PathLike],
    *,
    key: str | Sequence[str] = (),
    shape: Lengths | None = None,
    channel_axis: int | Literal["auto"] | None = "auto",
    crop: Lengths | None = None,
    color: bool = False,
    n_samples: int | None = None,
    rng: Seed = 0,
    table_options: Mapping[str, Any] | None = None,
    window: int | None = None,
    tokens: bool = False,
    sample_axis: int | None = None,
    encoding: str | None = None,
) -> Samples:
    """Open arrays, images, tables, lattices in text or counts of bit strings, or folders of images, as one data set.

    Arrays may be in .npy, .npz, IDX, HDF5 (with JLD2), NetCDF, .mat, PyTorch or TIFF files. Text and tables
    are read now. Other values are read, and checked, when they are used, and their files must not change meanwhile.

    Parameters
    ----------
    paths : path or list of paths
        Or "mnist", "fashion-mnist" or "cifar10", which are downloaded once, with their training and test images joined.
        "-" is standard input.
    key : str or list of str
        Which arrays to read from a file that holds several. By default, the one with the most axes.
    shape : tuple of int, optional
        The shape of a sample, for arrays that store each as one row. MATLAB's and Julia's fill it by columns.
    channel_axis : int, "auto" or None
        The axis of an array that holds channels, where axis 0 holds the samples. "auto" takes the
        first or last of three axes if it alone is of length 1, 3 or 4.
    crop : int or tuple of int, optional
        Keep the centre of each sample.
    color : bool
        Keep a site's channels together. By default colour becomes luminance.
    n_samples : int, optional
        Keep a random subset of this size, chosen by `rng`.
    table_options : mapping, optional
        Arguments of `read_table`, such as ``{"drop": ["label"]}``, for tables with a row for each sample.
    window : int, optional
        Cut a text file, or an .npy array with one axis, into samples of this many characters or values.
    tokens : bool
        The values are labels without an order. Characters always are. A palette image gives its indices.
    sample_axis : int, optional
        The axis of an array that holds the samples, as the program that saved it counts them, but from 0. By default
        the first, or for MATLAB and Julia the likelier of the first and the last. It is moved first before `shape`
        and `channel_axis` apply.
    encoding : str, optional
        That of text files, such as "cp1251". By default UTF-8, UTF-16 or Windows-1252, whichever fits.
    """
    given = input_paths(paths)
    options = SampleOptions(
        key, shape, channel_axis, crop, color, n_samples, rng, table_options, window, tokens, sample_axis, encoding
    )
    # Asking for a table, or for windows, overrules what text looks like.
    is_told = bool(table_options) or window is not None
    kinds = [named_set(path) or (storage_of(path) if is_told else format_of(path, encoding)) for path in given]
    options.require_fit(given, kinds)

    arrays: list[Samples] = []
    images: list[Path] = []
    notes: list[Note] = []
    if window is not None:
        arrays = open_windows(given, kinds, whole_number(window, "window", minimum=2), encoding)
    for path, kind in zip(given, kinds, strict=True) if window is None else ():
        if kind == "folder":
            listed, left_out = list_images(path)
            images += listed
            notes += left_out
        elif kind == "image":
            images.append(path)
        else:
            arrays += _open_arrays(path, kind, options, is_alone=len(given) == 1)
    parts = [arrange(part, options) for part in arrays]

    n_stored = sum(map(len, parts))
    chosen = choose_samples(n_stored + len(images), n_samples, options.rng, _name([str(path) for path in given]))
    if chosen is not None:
        # Images that were not chosen are never decoded.
        images = [images[index - n_stored] for index in chosen[chosen >= n_stored]]
        parts = [subset(join(parts), chosen[chosen < n_stored])] if parts else []
    if images:
        name = _name([str(path) for path, kind in zip(given, kinds, strict=True) if kind in ("folder", "image")])
        parts.append(open_images(images, name, crop=options.crop, color=color, tokens=tokens))
        if options.shape is not None and crop is None and options.shape[:2] != parts[-1].shape[:2]:
            raise InputError(
                f"{images[0]} is {spell_shape(parts[-1].shape[:2])}, not {spell_shape(options.shape)}. Images keep "
                "their own shape: use --crop for a smaller one."
            )
    joined = join(parts)
    call = f"read_samples({[str(path) for path in given]}, {options.spelled()})"
    return replace(joined, notes=(*joined.notes, *notes), _call=call, _is_text=joined._is_text or tokens)


def _open_arrays(path: Path, kind: str, options: SampleOptions, *, is_alone: bool) -> list[Samples]:
    if kind in TABLE_FORMATS:
        return [table_samples(read_numbers(path, options.for_tables))]
    if kind == "lattices":
        return [open_lattices(path, options.n_sites, options.encoding)]
    if kind in SOURCES:
        return open_named(kind)
    if kind in ("idx", "gzip"):
        return [open_idx(path, is_gzipped=kind == "gzip")]
    if kind == "npy":
        listing = {"": npy_array(path)}
    elif kind == "tiff":
        listing = tiff_arrays(path, is_alone=is_alone, tokens=options.tokens, is_raw=options.names_axes)
    elif kind == "counts":
        listing = count_arrays(path, options.rng, options.n_sites, options.encoding)
    else:
        listing = ARCHIVES[kind](path)
    stored, axis = choose_arrays(path, listing, () if kind == "npy" else options.key), options.sample_axis
    stored = [with_labelled_axis(each, listing) for each in stored]
    return [
        each.samples(each.sample_axis(axis, options.n_sites), is_guess=axis is None, shape=options.shape)
        for each in stored
    ]


def arrange(part: Samples, options: SampleOptions) -> Samples:
    """Reshape, crop and set the colour of one array."""
    shape, channel_axis, crop = options.shape, options.channel_axis, options.crop
    if shape is not None:
        if math.prod(shape) != math.prod(part.shape):
            raise InputError(
                f"{part.source} has {math.prod(part.shape):,} values a sample ({spell_shape(part.shape)}), "
                f"which do not fill the shape {spell_shape(shape)}."
            )
        part = map_batches(part, lambda batch: batch.reshape(-1, *shape), shape)
    if part._has_channels:
        channel_axis = None
    elif channel_axis == "auto":
        channel_axis = _likely_channel_axis(part.shape)
        if channel_axis is not None and part.shape[min(channel_axis, 0)] > 1:
            cause = f"Samples of {spell_shape(part.shape)} were read as colour images."
            remedies = "For a 3-D grid, pass channel_axis=None.", "For a 3-D grid, give --channel-axis none."
            part = replace(part, notes=(*part.notes, remark("colour", cause, *remedies)))
    if channel_axis is not None:
        part = with_channels_last(part, channel_axis)
    channels = part.shape[-1:] if part._has_channels else ()
    if crop is not None:
        window = centre_window(part.shape[: len(part.shape) - len(channels)], crop, f"Each sample of {part.source}")
        cropped = (*(axis.stop - axis.start for axis in window), *channels)
        part = map_batches(part, lambda batch: batch[(slice(None), *window)], cropped)
    # Other numbers of channels are not colour, and stay together.
    if not (options.color or part._keeps_channels) and channels in ((1,), (3,), (4,)):
        part = replace(map_batches(part, luminance, part.shape[:-1]), _has_channels=False)
    return part


def _likely_channel_axis(shape: tuple[int, ...]) -> int | None:
    if len(shape) == 3:
        if shape[-1] in (1, 3, 4) and min(shape[:-1]) > 4:
            return -1
        if shape[0] in (1, 3, 4) and min(shape[1:]) > 4:
            return 1
    return None


def _name(sources: list[str]) -> str:
    return ", ".join(sources) if len(sources) <= 3 else f"{sources[0]} and {len(sources) - 1:,} more"


def join(parts: list[Samples]) -> Samples:
    first = parts[0]
    for part in parts[1:]:
        if part.shape != first.shape:
            raise InputError(
                f"{part.source} has samples of {spell_shape(part.shape)}, but {first.source} has "
                f"{spell_shape(first.shape)}. Files of one data set need one shape."
            )

    def read() -> Iterator[Array]:
        dtype = None
        for part in parts:
            for batch in part.batches():
                dtype = batch.dtype if dtype is None else dtype
                # Bytes beside floats usually means 0-255 beside 0-1, which would look like strong dependence.
                if not np.can_cast(batch.dtype, dtype, "equiv"):
                    raise InputError(
                        f"{part.source} holds {batch.dtype.name} values, but {first.source} holds {dtype.name}. "
                        "Convert the files to one type and one scale."
                    )
                yield batch

    notes = tidy(note for part in parts for note in part.notes)
    source = _name(list(dict.fromkeys(part.source for part in parts)))
    return replace(first, _read=read, n_samples=sum(map(len, parts)), source=source, notes=notes, _may_have_gaps=True)


def choose_samples(n_available: int, n_wanted: int | None, seed: int, name: str) -> Array | None:
    """Sorted random indices. The first rows would not do: files are often sorted by class."""
    if n_wanted is None or whole_number(n_wanted, "The number of samples") == n_available:
        return None
    if n_wanted > n_available:
        raise InputError(f"{name} holds {n_available:,} samples, fewer than the {n_wanted:,} asked for.")
    return np.sort(np.random.default_rng(seed).choice(n_available, n_wanted, replace=False))
