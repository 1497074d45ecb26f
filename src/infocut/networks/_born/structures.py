"""From a `structure` argument to the graphs that will be trained."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infocut import graphs
from infocut.data import Columns, Ints
from infocut.networks._design.design import recommend
from infocut.networks._encoding import Encoding, for_training
from infocut.networks._results import Candidate, Design
from infocut.networks._sites import Sites
from infocut.runtime import InputError, Stage, whole_number

# Each named structure's bond, if none is given.
DEFAULT_BONDS = {"mps": 16, "tree": 16, "design": 16, "peps": 2, "mera": 2}
LOOPED = {"peps": graphs.peps, "mera": graphs.mera}


@dataclass(frozen=True)
class SizedGraph:
    name: str
    graph: Any
    # The most that each bond may be.
    sizes: Ints


def read_structure(structure: Any) -> str | Candidate | graphs.Tree:
    if isinstance(structure, Design):
        return structure.best
    if isinstance(structure, str) and structure.lower() in DEFAULT_BONDS:
        return structure.lower()
    if isinstance(structure, list | tuple | range | np.ndarray):
        return graphs.mps(np.asarray(structure))
    if not isinstance(structure, Candidate | graphs.Tree):
        names = ", ".join(f'"{name}"' for name in DEFAULT_BONDS)
        raise InputError(f"structure must be {names}, a design, a candidate, a Tree or an order: {structure!r}.")
    return structure


def encoded(structure: Any, columns: Columns, levels: int | None, density: bool | None) -> tuple[Columns, Encoding]:
    """A candidate brings its own columns and levels."""
    if isinstance(structure, Candidate):
        levels = structure.levels if levels is None else levels
        columns = columns.picked(structure.names) if structure.names and columns.names else columns
    tree = getattr(structure, "tree", structure)
    if isinstance(tree, graphs.Tree) and tree.n_sites != len(columns):
        raise InputError(f"The structure has {tree.n_sites:,} sites, and the data {len(columns):,} features.")
    return for_training(columns, levels, density)


def largest_bond(structure: Any, max_bond: int | None) -> int:
    default = DEFAULT_BONDS[structure if isinstance(structure, str) else "tree"]
    return default if max_bond is None else min(whole_number(max_bond, "max_bond"), 2**31)


def fixed_plan(structure: Any, max_bond: int | None, encoding: Encoding, dimensions: Ints) -> SizedGraph:
    """For any structure but "design"."""
    grid, sizes = encoding._grid, largest_bond(structure, max_bond)
    if isinstance(structure, Candidate):
        # A density's functions have more to carry than bins.
        has_sizes = max_bond is None and (structure.density or not encoding.spreads)
        return SizedGraph(
            structure.name, structure.tree, structure.tree.usable(structure.bonds if has_sizes else sizes, dimensions)
        )
    if isinstance(structure, graphs.Tree):
        return SizedGraph("custom", structure, structure.usable(sizes, dimensions))
    if structure in LOOPED:
        return SizedGraph(structure, LOOPED[structure](grid), np.array([sizes]))
    tree = graphs.mps(len(dimensions)) if structure == "mps" else graphs.grid_tree(grid)
    return SizedGraph(structure, tree, tree.usable(sizes, dimensions))


def continued_plan(structure: Any, max_bond: int | None, state: Any, sites: Sites) -> SizedGraph:
    """That of a network that is already trained."""
    if not hasattr(state, "tree"):
        return SizedGraph(structure, state.graph, np.array([state.sizes.max()]))
    if structure != "design":
        first = fixed_plan(structure, max_bond, sites.encoding, sites.dimensions)
        if np.array_equal(first.graph.children, state.tree.children):
            return first
    return fixed_plan(state.tree, max_bond, sites.encoding, sites.dimensions)


def plans(
    structure: Any, max_bond: int | None, count: int, sites: Sites, generator: np.random.Generator, stage: Stage
) -> list[SizedGraph]:
    """The structure itself, and then others of its kind, each searched for on its own random half of the rows."""
    from infocut.networks._design.candidates import Planner

    planner = Planner(sites, largest_bond(structure, max_bond), math.inf, None)
    if structure == "design":
        best = recommend(planner, generator, stage)[0][0]
        listed = [SizedGraph(best.name, best.tree, best.bonds)]
    else:
        listed = [fixed_plan(structure, max_bond, sites.encoding, sites.dimensions)]
    while len(listed) < count:
        first, n_rows = listed[0], sites.codes.shape[1]
        if first.name in LOOPED:
            return listed * count
        half = replace(sites, codes=sites.codes.take(generator.permutation(n_rows)[: math.ceil(n_rows / 2)], axis=1))
        if not half.links.total:
            listed.append(first)
            continue
        other = replace(planner, sites=half).searched(generator)[not first.graph.is_mps]
        listed.append(SizedGraph(other.name, other.tree, planner.sized(other.name, other.tree).bonds))
    return listed
