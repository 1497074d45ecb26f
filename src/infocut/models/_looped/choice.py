"""Whether to contract a network exactly, by boundary MPS, or not at all."""

import math
from collections.abc import Sequence

import numpy as np

from infocut import graphs
from infocut.data import Ints, long_axes, neighbour_pairs
from infocut.models._looped.boundary import Boundary
from infocut.models._looped.exact import Exact, planned
from infocut.runtime import MAX_LOOPED_TENSORS, InputError, require_memory

Contraction = Exact | Boundary

# In the units of `Exact.work`, about 0.1 ns. Up to the first, exactness is worth its time whatever a boundary MPS would
# take. Past the second, training would take hours.
_CHEAP_WORK, MOST_WORK = 2e8, 1e10
# Python's own time for each tensor, and cotengra's search, are too long past this.
# The first boundary bond is this much more than the bond of two layers, which one line alone can fill.
_SPARE_BOND = 4
# An exact gradient holds on to large tensors, and is this much slower than its work says. Timed at 12x12 and 14x14.
_EXACT_GRADIENT_FACTOR = 2.5


def contractions(
    graph: graphs.Network, grid: Sequence[int], bond_sizes: Ints, forced_bond: int | None = None
) -> tuple[Contraction, Contraction]:
    """For amplitudes, and for the network joined to its own copy. The first has half the boundary bond."""
    if graph.n_tensors > MAX_LOOPED_TENSORS:
        raise InputError(
            f"A network with loops can have {MAX_LOOPED_TENSORS:,} tensors, and this one has {graph.n_tensors:,}. "
            "Crop or shrink the samples, or use an MPS or a tree."
        )
    sizes, plane = bond_sizes.tolist(), long_axes(tuple(grid))
    bond = forced_bond or max(sizes, default=1) ** 2 + _SPARE_BOND
    double = _cheapest(graph, plane, [size**2 for size in sizes], bond, forced_bond is None)
    # A gradient needs each entry, its rescaled copy and its derivative.
    require_memory(24.0 * double.entries, "Contracting this network", "Lower max_bond.")
    # Truncated amplitudes would not add up to an exact norm.
    return _cheapest(graph, plane if double.bond else (), sizes, math.ceil(bond / 2), forced_bond is None), double


def for_gradients(
    ways: tuple[Contraction, Contraction], graph: graphs.Network, grid: Sequence[int], sizes: Ints
) -> tuple[Contraction, Contraction]:
    """A batch's gradient is noisy anyway, so where Z is truncated, amplitudes are too if that is quicker."""
    single, double = ways
    rough = double.bond and _boundary(graph, long_axes(tuple(grid)), sizes.tolist(), math.ceil(double.bond / 2))
    return rough if rough and rough.work < _EXACT_GRADIENT_FACTOR * single.work else single, double


def _cheapest(
    graph: graphs.Network, grid: tuple[int, ...], sizes: list[int], bond: int, may_be_exact: bool
) -> Contraction:
    boundary = _boundary(graph, grid, sizes, bond)
    most = MOST_WORK if boundary is None else min(max(boundary.work, _CHEAP_WORK), MOST_WORK)
    # Every order has to hold the bonds across the grid at once, so no search is needed where those are too many.
    is_hopeless = boundary is not None and (min(grid) + 1) * np.log(sizes).mean() > math.log(most / 100)
    if boundary is None or (may_be_exact and not is_hopeless):
        exact = planned(tuple(map(tuple, graphs.legs_of(graph))), tuple(sizes), most)
        if exact is not None:
            return exact
    if boundary is None or boundary.work > MOST_WORK:
        why = ", and only a PEPS in a plane has a boundary MPS" if boundary is None else " or by boundary MPS"
        raise InputError(
            f"This network of {graph.n_sites:,} sites would take hours to train, contracted exactly{why}. Lower "
            "max_bond, crop or shrink the samples, or use an MPS or a tree."
        )
    return boundary


def _boundary(graph: graphs.Network, grid: tuple[int, ...], sizes: list[int], bond: int) -> Boundary | None:
    if len(grid) != 2 or not np.array_equal(graph.bonds, neighbour_pairs(grid)):
        return None
    # `neighbour_pairs` puts each site's bonds in this order: up, down, left, right.
    shapes = np.ones((graph.n_sites, 4), np.int64)
    first, second = graph.bonds.T
    is_across = second - first == 1
    shapes[first, 1 + 2 * is_across] = shapes[second, 2 * is_across] = sizes
    return Boundary(shapes.tolist(), grid[1], bond)
