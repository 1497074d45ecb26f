"""From a scan's arguments to its samples and its cuts."""

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from infocut import cuts as families
from infocut.cuts import Cut, Cuts
from infocut.data import (
    Documents,
    Ints,
    Periodic,
    Samples,
    as_periodic,
    as_samples,
    in_units,
    long_axes,
    map_batches,
    with_channels_last,
)
from infocut.fields import Field
from infocut.runtime import MAX_FEATURES, InputError, remark, require_few_features

CUT_FAMILIES: dict[str, Callable[..., Cuts]] = {
    "squares": families.squares,
    "cubes": families.squares,
    "rows": families.rows,
    "columns": families.columns,
    "prefixes": families.prefixes,
}


def open_samples(data: Any, channel_axis: int | None) -> Samples:
    if isinstance(data, str | os.PathLike):
        raise InputError("data must be samples, not a path. Open files with infocut.io.read_samples.")
    if isinstance(data, Documents):
        raise InputError("data must be samples, not a sequence. Pass it to infocut.scan_sequence.")
    if isinstance(data, Field):
        raise InputError("data must be samples, not a field. Pass field.stream(70_000), for example.")
    samples = as_samples(data, allows_gaps=True)
    if channel_axis is not None:
        samples = with_channels_last(samples, channel_axis)
    require_few_features(math.prod(samples.shape), samples.source, MAX_FEATURES)
    return samples


def with_units(samples: Samples, exponents: Ints) -> Samples:
    """Each feature divided by that power of two."""
    if not exponents.any():
        return samples
    cause = "Values too large or too small to square were rescaled. That changes likelihoods, and no MI."
    scaled = map_batches(samples, partial(in_units, exponents=exponents), samples.shape)
    return replace(scaled, notes=(*samples.notes, remark("rescaled", cause)))


def choose_cuts(cuts: Any, samples: Samples, sizes: Iterable[int] | None, periodic: Periodic) -> Cuts:
    family = _on_whole_grid(cuts, samples, sizes, periodic)
    if samples._absent is None:
        return family
    return families.within(family, np.asarray(~samples._absent.reshape(*family.shape, -1).all(axis=-1)))


def _on_whole_grid(cuts: Any, samples: Samples, sizes: Iterable[int] | None, periodic: Periodic) -> Cuts:
    grid = samples.shape[:-1] if samples._has_channels else samples.shape
    periodic = [flag for flag, length in zip(as_periodic(periodic, grid), grid, strict=True) if length > 1] or False
    if isinstance(cuts, str):
        name = cuts.strip().lower()
        if name == "auto":
            name = "prefixes" if len(long_axes(grid)) == 1 else "squares"
        if name not in CUT_FAMILIES:
            raise InputError(f"There are no cuts named {cuts!r}. Choose from auto, {', '.join(CUT_FAMILIES)}.")
        return CUT_FAMILIES[name](long_axes(grid) or grid, sizes, periodic=periodic)
    if isinstance(cuts, list | tuple):
        cuts = [cut.mask if isinstance(cut, Cut) else cut for cut in cuts]
    family = cuts if isinstance(cuts, Cuts) else families.from_masks(cuts)
    if long_axes(family.shape) != long_axes(grid):
        raise InputError(
            f"The cuts are of a grid of shape {family.shape}, but the data's grid is {grid}. "
            "If an axis holds channels, name it as the channel axis."
        )
    wanted = set(family.sizes.tolist() if sizes is None else sizes)
    if not wanted or not wanted <= set(family.sizes.tolist()):
        raise InputError(f"sizes must be among those of the cuts given: {spell_sizes(family.sizes.tolist())}.")
    return families.wrapped(replace(family, _members=tuple(cut for cut in family if cut.size in wanted)), periodic)


def spell_sizes(sizes: Iterable[int]) -> str:
    """Runs of sizes, such as "1-3, 8"."""
    runs = ([size for _, size in run] for _, run in groupby(enumerate(sorted(set(sizes))), lambda p: p[1] - p[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
