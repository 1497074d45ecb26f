"""Ways to cut a 1-D, 2-D or 3-D grid into an inner and an outer part.

>>> cut = squares((28, 28), sizes=[10])[0]
>>> cut.volume, cut.boundary
(100, 40)

Axes that are `periodic` (True for all, or a flag each) wrap around, which lengthens a boundary:

>>> rows((8, 8), [4])[0].boundary, rows((8, 8), [4], periodic=True)[0].boundary
(8, 16)
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np

from infocut.data import Bools, Ints, Periodic, as_grid, as_numeric, as_periodic, long_axes, spell_shape
from infocut.runtime import MAX_FEATURES, MAX_VALUES_IN_MEMORY, InputError, whole_number

__all__ = ["Cut", "Cuts", "columns", "from_masks", "prefixes", "rows", "squares"]

_MOST_DEFAULT_SIZES = 128


@dataclass(frozen=True, eq=False)
class Cut:
    """One split of a grid.

    Attributes
    ----------
    mask : bool array with the grid's shape
        True on the inner part.
    size : int
        Where the cut stands in its family: a side, a number of rows, or a number of sites.
    volume : int
        The number of inner sites.
    boundary : int
        The number of nearest-neighbour pairs that the cut parts.
    """

    mask: Bools = field(repr=False)
    size: int
    volume: int
    boundary: int


@dataclass(frozen=True, eq=False, repr=False)
class Cuts(Sequence[Cut]):
    """A family of cuts of one grid. Make one with the functions of this module."""

    kind: str
    shape: tuple[int, ...]
    _members: tuple[Cut, ...]
    # A flag for each axis, or none if no axis wraps around.
    periodic: tuple[bool, ...] = ()

    @overload
    def __getitem__(self, index: int) -> Cut: ...
    @overload
    def __getitem__(self, index: slice) -> "Cuts": ...
    def __getitem__(self, index: int | slice) -> "Cut | Cuts":
        if isinstance(index, slice):
            return replace(self, _members=self._members[index])
        return self._members[index]

    def __len__(self) -> int:
        return len(self._members)

    def __repr__(self) -> str:
        return f"Cuts({len(self)} {self.kind} of a {spell_shape(self.shape)} grid)"

    @property
    def sizes(self) -> Ints:
        return np.array([cut.size for cut in self], dtype=np.int64)

    @property
    def volumes(self) -> Ints:
        return np.array([cut.volume for cut in self], dtype=np.int64)

    @property
    def boundaries(self) -> Ints:
        return np.array([cut.boundary for cut in self], dtype=np.int64)


def squares(shape: int | Sequence[int], sizes: Iterable[int] | None = None, *, periodic: Periodic = False) -> Cuts:
    """Centred squares of side L: cubes on a 3-D grid, and intervals on a 1-D one.

    Side L starts at ``n // 2 - L // 2`` on an axis of length n. By default L runs from 1 to the
    largest side that leaves a border all round.
    """
    grid = as_grid(shape, MAX_FEATURES)
    shortest = min(long_axes(grid))
    # A square that fills its shortest axis still leaves an outside, unless it fills every axis.
    largest = shortest - (max(grid) == shortest)

    def fill(mask: Bools, side: int) -> None:
        starts = (max(0, length // 2 - side // 2) for length in grid)
        mask[tuple(slice(start, start + side) for start in starts)] = True

    if sizes is None:
        sizes = _default_sizes(max(1, shortest - 2))
    return _family("squares", grid, sizes, largest, fill, periodic)


def rows(shape: int | Sequence[int], sizes: Iterable[int] | None = None, *, periodic: Periodic = False) -> Cuts:
    """The first L rows against the rest: slabs along the first axis."""
    return _slabs("rows", as_grid(shape, MAX_FEATURES), sizes, 0, periodic)


def columns(shape: int | Sequence[int], sizes: Iterable[int] | None = None, *, periodic: Periodic = False) -> Cuts:
    """The first L columns against the rest: slabs along the last axis."""
    return _slabs("columns", as_grid(shape, MAX_FEATURES), sizes, -1, periodic)


def prefixes(shape: int | Sequence[int], sizes: Iterable[int] | None = None, *, periodic: Periodic = False) -> Cuts:
    """The first L sites in raster order against the rest: the cuts that the bonds of an MPS make.

    By default every prefix, or 128 of them when there are more.
    """
    grid = as_grid(shape, MAX_FEATURES)

    def fill(mask: Bools, length: int) -> None:
        mask.reshape(-1)[:length] = True

    return _family("prefixes", grid, sizes, math.prod(grid) - 1, fill, periodic)


def from_masks(masks: Any, sizes: Iterable[int] | None = None, *, periodic: Periodic = False) -> Cuts:
    """Your own cuts, which need not be nested, in the order given.

    Parameters
    ----------
    masks : array of shape (n_cuts, *grid)
        True or 1 on each cut's inner part, False or 0 on the rest.
    sizes : iterable of int, optional
        A size for each mask, against which the curve is drawn and its exponent fitted.
        By default, its volume.
    """
    stack = as_numeric(masks, "masks")
    if stack.ndim < 2 or stack.size == 0:
        raise InputError(f"masks has shape {stack.shape}. Pass a list of masks, each with the grid's shape.")
    grid = as_grid(stack.shape[1:], MAX_FEATURES)
    if not np.isin(stack, (0, 1)).all():
        raise InputError("masks must hold only True and False, or 1 and 0.")
    volumes = np.count_nonzero(stack.reshape(len(stack), -1), axis=1)
    for index, volume in enumerate(volumes):
        if volume in (0, math.prod(grid)):
            raise InputError(f"Mask {index} leaves one side of the cut empty. Each side needs a site.")
    labels = [whole_number(size, "Each size") for size in (volumes if sizes is None else sizes)]
    if len(labels) != len(stack):
        raise InputError(f"There are {len(stack)} masks and {len(labels)} sizes. Give one size a mask.")
    return wrapped(Cuts("masks", grid, tuple(map(_cut, stack.astype(bool), labels))), periodic)


def _slabs(kind: str, grid: tuple[int, ...], sizes: Iterable[int] | None, axis: int, periodic: Periodic) -> Cuts:
    if grid[axis] == 1:
        raise InputError(f"A {spell_shape(grid)} grid has too few {kind} to cut. Choose other cuts.")

    def fill(mask: Bools, thickness: int) -> None:
        np.moveaxis(mask, axis, 0)[:thickness] = True

    return _family(kind, grid, sizes, grid[axis] - 1, fill, periodic)


def _default_sizes(largest: int) -> list[int]:
    if largest <= _MOST_DEFAULT_SIZES:
        return list(range(1, largest + 1))
    # Laws differ most at small sizes, so the first ones are all kept.
    dense = _MOST_DEFAULT_SIZES // 8
    spread = np.linspace(dense + 1, largest, _MOST_DEFAULT_SIZES - dense)
    return [*range(1, dense + 1), *(round(size) for size in spread)]


def _family(
    kind: str,
    grid: tuple[int, ...],
    sizes: Iterable[int] | None,
    largest: int,
    fill: Callable[[Bools, int], None],
    periodic: Periodic,
) -> Cuts:
    if sizes is None:
        sizes = _default_sizes(largest)
    chosen = set()
    for size in sizes if isinstance(sizes, Iterable) else (sizes,):
        if whole_number(size, "Each size") > largest:
            raise InputError(f"Size {size} does not fit: {kind} of a {spell_shape(grid)} grid run from 1 to {largest}.")
        chosen.add(int(size))
    if not chosen:
        raise InputError(f"sizes is empty. Choose from 1 to {largest}.")
    if len(chosen) * math.prod(grid) > MAX_VALUES_IN_MEMORY:
        raise InputError(f"{len(chosen):,} cuts of a {spell_shape(grid)} grid are too many to hold. Give fewer sizes.")
    members = []
    for size in sorted(chosen):
        mask = np.zeros(grid, dtype=bool)
        fill(mask, size)
        members.append(_cut(mask, size))
    return wrapped(Cuts(kind, grid, tuple(members)), periodic)


def wrapped(cuts: Cuts, periodic: Periodic) -> Cuts:
    """The same cuts of a grid whose `periodic` axes wrap around. With no such axes, they stay as they are."""
    if not any(flags := as_periodic(periodic, cuts.shape)):
        return cuts
    return replace(cuts, _members=tuple(_cut(cut.mask, cut.size, flags) for cut in cuts), periodic=flags)


def within(cuts: Cuts, sites: Bools) -> Cuts:
    """The same cuts of only these sites. Those that then part no neighbours, or repeat an earlier one, are left out."""
    members: dict[bytes, Cut] = {}
    for cut in (_cut(each.mask & sites, each.size, cuts.periodic, sites) for each in cuts):
        if cut.boundary:
            members.setdefault(cut.mask.tobytes(), cut)
    if not members:
        raise InputError("No cut parts the sites that have values. Choose other cuts or sizes.")
    return replace(cuts, _members=tuple(members.values()))


def _cut(mask: Bools, size: int, periodic: tuple[bool, ...] = (), sites: Bools | None = None) -> Cut:
    mask.setflags(write=False)
    signs, boundary = np.where(mask, np.int8(1), np.int8(-1)) * (True if sites is None else sites), 0
    for axis in range(mask.ndim):
        parted = np.moveaxis(signs * np.roll(signs, -1, axis) < 0, axis, 0)
        boundary += int(np.count_nonzero(parted if periodic and periodic[axis] else parted[:-1]))
    return Cut(mask, size, int(np.count_nonzero(mask)), boundary)


def feature_masks(cuts: Cuts, shape: tuple[int, ...], *, has_channels: bool = True) -> Bools:
    """Masks of shape (cuts, features) over flattened samples. If they may have channels, a site's stay on its side."""
    if long_axes(cuts.shape) not in (long_axes(shape), long_axes(shape[:-1] if has_channels else shape)):
        raise InputError(f"The cuts are of a {spell_shape(cuts.shape)} grid, but the data are {spell_shape(shape)}.")
    return np.array([cut.mask.ravel() for cut in cuts]).repeat(math.prod(shape) // math.prod(cuts.shape), axis=1)
