"""The least bond dimension that a network needs to carry a curve's MI (eqs. 12-14, 22)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from infocut import graphs
from infocut.cuts import Cuts, from_masks
from infocut.data import Floats
from infocut.runtime import Estimate, Record

_NETWORKS: dict[str, Callable[[Cuts], graphs.Network]] = {
    "mps": lambda cuts: graphs.mps(math.prod(cuts.shape)),
    "tree": lambda cuts: graphs.grid_tree(cuts.shape),
    "peps": lambda cuts: graphs.peps(cuts.shape, periodic=cuts.periodic or False),
}
# Any number below a lower bound is one too, and this one still fits a 64-bit integer.
_LARGEST_REPORTED = 10**18
# A minimum cut takes time in proportion to the sites, so on a large grid only some of the scanned cuts are tried.
_MOST_SITES_CUT = 2**19

BOND_CAVEAT = (
    "These are strict lower bounds only if the scan measured the true MI of the data as the network will "
    "encode them (binned, for example). For raw values they are a guide, since encoding can remove most of the "
    "MI. They concern models of the distribution, not classifiers, and meeting them is never a guarantee."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class BondBound(Record):
    """What the data demand of one network, all of whose bonds have one dimension.

    Attributes
    ----------
    network : {"mps", "tree", "peps"}
        An MPS in raster order, a balanced binary tree, or a bond between all nearest neighbours, round any
        periodic axes too.
    dimension : int
        The least m with ``n_bonds * ln(m) >= nats`` at every cut, reported up to 10**18.
    size : int
        The size of the cut that demands most.
    n_bonds : int
        The network's minimum cut there.
    nats : float
        The assured MI there: the value, less twice its distance from the lower 95% limit.
    cut : str
        What kind of cut that is: one of those scanned, or one that the network's own bonds make.
    n_parameters : int or None
        With bonds of that dimension, and two levels a site.
    """

    network: str
    dimension: int
    size: int
    n_bonds: int
    nats: float
    cut: str = "scanned"
    n_parameters: int | None = None


def assured_nats(estimate: Estimate) -> float:
    """One cut of many would pass its 95% limit, and a state that fills its bond would seem to need a larger one."""
    low = estimate.nats if estimate.low is None else estimate.low
    return float(np.fmax(2 * low - estimate.nats - estimate._bias, 0))


def least_dimension(nats_a_bond: float) -> int:
    # The margin keeps rounding from turning exactly ln 2 into a dimension of 3.
    return min(math.ceil(math.exp(min(nats_a_bond, 50)) - 1e-9), _LARGEST_REPORTED)


def own_cuts(scanned: Cuts) -> Cuts:
    """The cuts at which single bonds of the MPS and of the tree are likely to carry most.

    They are the tree's blocks from its half down to the grid's centre, and the raster prefixes from the half up. These
    nest, so one fit answers them all.
    """
    grid = scanned.shape
    tree, n_sites = graphs.grid_tree(grid), math.prod(grid)
    place = tree.spans[np.ravel_multi_index([(length - 1) // 2 for length in grid], grid), 0]
    starts, ends = tree.spans[:-1].T
    blocks = np.flatnonzero((starts <= place) & (place < ends))[-5:]
    masks = [(starts[item] <= tree.spans[:n_sites, 0]) & (tree.spans[:n_sites, 0] < ends[item]) for item in blocks]
    lengths = {round(n_sites * share) for share in (1 / 2, 9 / 16, 5 / 8, 3 / 4)} - {0, n_sites}
    masks += [np.arange(n_sites) < max(length, int(masks[-1].sum())) for length in sorted(lengths)]
    return from_masks(np.unique(masks, axis=0).reshape(-1, *grid), periodic=scanned.periodic or False)


def bond_bounds(
    cuts: Cuts, assured: Floats, on_own_cuts: Floats | None = None, *, is_empty: bool = False
) -> tuple[BondBound, ...]:
    """`on_own_cuts` is the assured MI across `own_cuts`, and `is_empty` says that no MI stands clear of 0."""
    step = math.ceil(len(cuts) * math.prod(cuts.shape) / _MOST_SITES_CUT)
    tried, demands = list(cuts[::step]), assured[::step]
    n_scanned, bounds = len(tried), []
    if on_own_cuts is not None:
        tried, demands = [*tried, *own_cuts(cuts)], np.r_[demands, np.fmax(on_own_cuts, 0)]
    for name, build in _NETWORKS.items():
        network = build(cuts)
        n_bonds = np.array([network.min_cut(cut.mask) for cut in tried])
        worst = int(np.argmax(demands / n_bonds))
        nats = 0.0 if is_empty else float(demands[worst])
        dimension = least_dimension(nats / n_bonds[worst])
        is_prefix = tried[worst].mask.ravel()[: tried[worst].volume].all()
        bounds.append(
            BondBound(
                network=name,
                dimension=dimension,
                size=tried[worst].size,
                n_bonds=int(n_bonds[worst]),
                nats=nats,
                cut="scanned" if worst < n_scanned else "prefix" if is_prefix else "block",
                n_parameters=network.n_parameters(dimension),
            )
        )
    return tuple(bounds)
