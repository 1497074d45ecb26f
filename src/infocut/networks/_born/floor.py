"""The least training NLL that a Born machine of a given size can have.

Cut some bonds, to leave blocks. In canonical form a sample's probability is at most the product of the blocks' squared
norms, and each block's norms sum to the size m of the bond above it. By Gibbs' inequality, the NLL is then at least the
sum of the blocks' counted entropies, less the sum of ln m over the bonds cut.
"""

import math
from typing import Any

import numpy as np

from infocut.data import Array, Floats, Ints
from infocut.graphs import Tree
from infocut.networks._born.structures import encoded, fixed_plan, read_structure
from infocut.networks._cells import grid_columns
from infocut.runtime import InputError

# Any blocks give a true bound, and longer ones seldom a better one.
_LONGEST_BLOCK = 400


def nll_floor(data: Any, *, structure: Any = "mps", max_bond: int | None = None, levels: int | None = None) -> float:
    """A training NLL, in nats a sample, that no `BornMachine` with these arguments can go below on these data.

    For an MPS the best blocks are found exactly. For a tree they are chosen greedily, so the floor is true but lower.

    >>> round(nll_floor([[0, 0], [1, 1]], max_bond=1), 3), round(nll_floor([[0, 0], [1, 1]], max_bond=2), 3)
    (1.386, 0.693)
    """
    columns, structure = grid_columns(data), read_structure(structure)
    if structure in ("design", "peps", "mera"):
        raise InputError(f"A floor needs an MPS or a tree that is already chosen, not {structure!r}.")
    columns, encoding = encoded(structure, columns, levels, None)
    plan = fixed_plan(structure, max_bond, encoding, encoding.levels)
    tree, sizes = plan.graph, plan.sizes
    codes = encoding._codes(columns, whole=True)
    within = sum(float(logs.mean()) for _, logs in encoding._within_bins(columns, codes))
    if tree.is_mps:
        return _best_blocks(codes[tree.order], encoding.levels[tree.order], np.log(sizes)) - within
    costs = np.r_[np.log(sizes), 0.0]
    leasts = math.log(columns.n_rows) * np.array([0, 0.4, 0.6, 0.8])
    return max(_greedy_blocks(tree, codes, costs, least) for least in (*leasts, math.inf)) - within


def _best_blocks(codes: Array, levels: Ints, costs: Floats) -> float:
    from infocut.networks._links.counting import block_entropies

    best = np.full(len(codes) + 1, -math.inf)
    for start in range(len(codes)):
        entropies = block_entropies(codes[start : start + _LONGEST_BLOCK if start else None], levels[start:])
        # A block's entropy never falls as it grows.
        ends, before = best[start + 1 :], best[start] - costs[start - 1] if start else 0.0
        np.maximum(ends, before + np.pad(entropies, (0, len(ends) - len(entropies)), mode="edge"), out=ends)
    return max(0.0, float(best[-1]))


def _greedy_blocks(tree: Tree, codes: Array, costs: Floats, least: float) -> float:
    """Close a block as soon as it holds `least` nats, and more than its bond costs."""
    from infocut.networks._links.links import entropy_of

    total, patterns = 0.0, dict(enumerate(codes))
    for merge, pair in enumerate(tree.children.tolist()):
        left, right = (patterns.pop(item).astype(np.int64) for item in pair)
        joint = np.unique(left * (right.max() + 1) + right, return_inverse=True)[1]
        entropy = entropy_of(joint)
        if entropy > max(least, costs[merge]) or merge == len(costs) - 1:
            total, joint = total + entropy - costs[merge], 0 * joint
        patterns[tree.n_sites + merge] = joint
    return float(total)
