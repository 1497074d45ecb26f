"""Reading a `structure` argument."""

from typing import Any

import numpy as np

from infocut import graphs
from infocut.core.arrays import Ints
from infocut.core.errors import InputError, whole_number
from infocut.core.grids import long_axes
from infocut.networks._cells import Cells
from infocut.networks._encoding import Encoding
from infocut.networks._results import Candidate, Design

_DEFAULT_BOND = 16


def resolve(
    structure: Any, max_bond: int | None, levels: int | None, cells: Cells
) -> tuple[graphs.Tree, Ints, Encoding]:
    """The tree, the most that each bond may be, and the encoding. A candidate brings its own sizes and levels."""
    structure, sizes = structure.best if isinstance(structure, Design) else structure, None
    if isinstance(structure, Candidate):
        tree, sizes, levels = structure.tree, structure.bonds, structure.levels if levels is None else levels
        if structure.names and cells.names:
            cells = cells.like((len(structure.names),), structure.names)
    elif isinstance(structure, graphs.Tree):
        tree = structure
    elif isinstance(structure, str) and structure.lower() in ("mps", "tree"):
        grid = long_axes(cells.shape)
        tree = graphs.mps(cells.n_features)
        tree = tree if structure.lower() == "mps" else graphs.grid_tree(grid if len(grid) <= 3 else cells.n_features)
    elif isinstance(structure, list | tuple | range | np.ndarray):
        tree = graphs.mps(np.asarray(structure))
    else:
        raise InputError(
            f'structure must be "mps", "tree", a design or its candidate, a Tree or an order, not {structure!r}.'
        )
    if tree.n_sites != cells.n_features:
        raise InputError(f"The structure has {tree.n_sites:,} sites, and the data {cells.n_features:,} features.")
    encoding = Encoding.fit(cells, levels)
    if max_bond is not None or sizes is None:
        most = _DEFAULT_BOND if max_bond is None else min(whole_number(max_bond, "max_bond"), 2**31)
        return tree, tree.usable(most, encoding.levels), encoding
    return tree, tree.usable(sizes, encoding.levels), encoding
