"""Each sample's k-th neighbour and the counts within it, by whichever search is fastest."""

from dataclasses import dataclass

import numpy as np
import scipy

from infocut.data import Bools, Floats, Ints
from infocut.numerics.few_rows import MOST_ROWS
from infocut.numerics.spaces import Space
from infocut.runtime import InputError, progress_bar

# Samples squared times coordinates: several minutes of comparing all pairs.
_MOST_WORK = 2e12
_WORK_PER_STEP = 2e9
_LEAST_A_CORNER = 500


@dataclass(frozen=True)
class Neighbourhoods:
    """Counts include the sample itself, and leave out the neighbour that sets the radius."""

    radii: Floats
    n_joint: Ints
    n_xz: Ints
    n_yz: Ints
    n_z: Ints
    # No other sample has the same labels.
    is_alone: Bools


def find_neighbourhoods(x: Space, y: Space, z: Space, k: int) -> Neighbourhoods:
    xz, yz = x * z, y * z
    joint = xz * y
    ks = np.minimum(k, joint.stratum_sizes - 1)
    gap = _gap(joint)
    if _is_past_trees(joint):
        radii, counts = _compare_all_pairs((x, y, z), ks, gap)
    else:
        radii = _radii(joint, ks, gap, (x, y))
        counts = np.array([_count(space, radii, gap) for space in (xz, yz, z)])
    for count, space in zip(counts, (xz, yz, z), strict=True):
        np.copyto(count, space.stratum_sizes, where=space.n_active == 0)
    n_joint = np.where(joint.n_active == 0, joint.stratum_sizes, ks)
    n_xz, n_yz, n_z = np.maximum(counts, 1)
    return Neighbourhoods(radii, np.maximum(n_joint, 1), n_xz, n_yz, n_z, is_alone=ks == 0)


def find_radii(space: Space, k: int) -> tuple[Floats, Ints]:
    """The distance to the k-th neighbour, and k, which is less where a stratum is too small for it."""
    ks = np.minimum(k, space.stratum_sizes - 1)
    if _is_past_trees(space):
        return _compare_all_pairs((space,), ks, _gap(space))[0], ks
    return _radii(space, ks, _gap(space), (space,)), ks


def require_quick_search(n_samples: int, n_axes: int) -> None:
    if float(n_samples) ** 2 * n_axes > _MOST_WORK and n_samples < _LEAST_A_CORNER * 2**n_axes:
        raise InputError(
            f"Nearest neighbours in {n_axes:,} dimensions must compare all pairs of samples, and can take "
            f"{int((_MOST_WORK / n_axes) ** 0.5):,} samples, not {n_samples:,}. Use fewer, or the auto estimator."
        )


def _gap(space: Space) -> float:
    """More than any distance between points of one label."""
    return 1 + 2 * max((float(np.abs(column).max()) for column in space.coordinates), default=0.0)


def _is_past_trees(space: Space) -> bool:
    """A tree prunes little until there are many samples for each corner of a cube."""
    n_samples, n_axes = len(space.labels), len(space.coordinates)
    return (n_axes > 0 and n_samples <= MOST_ROWS) or (n_axes > 2 and n_samples < _LEAST_A_CORNER * 2**n_axes)


def _compare_all_pairs(spaces: tuple[Space, ...], ks: Ints, gap: float) -> tuple[Floats, Ints]:
    owned = [space.columns(gap) for space in spaces]
    owners = np.repeat(np.arange(len(owned)), [len(columns) for columns in owned])
    n_samples = len(ks)
    require_quick_search(n_samples, len(owners))
    work = float(n_samples) ** 2 * len(owners)
    if n_samples <= MOST_ROWS:
        from infocut.numerics.few_rows import search_all_pairs
    else:
        from infocut.numerics.neighbour_kernels import search_all_pairs

    columns = np.array([column for columns in owned for column in columns])
    blocks = []
    with progress_bar("Finding neighbours", n_samples) as advance:
        for rows in np.array_split(np.arange(n_samples), 1 + int(work / _WORK_PER_STEP)):
            blocks.append(search_all_pairs(columns, owners, ks, rows))
            advance(len(rows))
    found = np.hstack(blocks)
    return found[0], found[1:].astype(np.int64)


def _radii(joint: Space, ks: Ints, gap: float, parts: tuple[Space, ...]) -> Floats:
    from infocut.numerics import neighbour_kernels as kernels

    radii, k = np.zeros(len(ks)), int(ks.max())
    if len(joint.coordinates) == 1:
        order, line, starts = joint.line
        radii[order] = kernels.radii_on_line(line, starts, k)
    elif len(joint.coordinates) == 2 and not joint.labels.any():
        is_pair = all(len(part.coordinates) == 1 for part in parts)
        by_x, by_y = (part.line[0] for part in parts) if is_pair else map(np.argsort, joint.coordinates)
        radii = kernels.radii_in_plane(joint.coordinates[0], joint.coordinates[1], by_x, by_y, k)
    elif (active := joint.n_active > 0).any():
        points = np.column_stack(joint.columns(gap))[active]
        distances = scipy.spatial.KDTree(points).query(points, np.arange(1, k + 2), p=np.inf)[0]
        radii[active] = distances[np.arange(len(points)), ks[active]]
    return radii


def _count(space: Space, radii: Floats, gap: float) -> Ints:
    """Points strictly within each radius. Only those with an active coordinate get a true count."""
    from infocut.numerics import neighbour_kernels as kernels

    counts = np.zeros(len(radii), dtype=np.int64)
    if len(space.coordinates) == 1:
        order, line, starts = space.line
        counts[order] = kernels.count_on_line(line, starts, radii[order])
    elif (active := space.n_active > 0).any():
        points = np.column_stack(space.columns(gap))[active]
        within = np.nextafter(radii[active], 0)
        counts[active] = scipy.spatial.KDTree(points, leafsize=32).query_ball_point(
            points, within, p=np.inf, return_length=True
        )
    return counts
