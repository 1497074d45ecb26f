"""The short list: the best order and tree that a search finds, and the usual ones."""

from dataclasses import dataclass

import numpy as np

from infocut import graphs
from infocut.data import long_axes
from infocut.networks._design import search
from infocut.networks._design.sizes import choose_sizes, count_parameters, predicted_loss
from infocut.networks._results import Candidate
from infocut.networks._sites import Sites


@dataclass(frozen=True)
class Planner:
    sites: Sites
    max_bond: int
    budget: float
    # The `levels` that the caller asked for.
    levels: int | None

    def sized(self, name: str, tree: graphs.Tree) -> Candidate:
        links, n_rows = self.sites.links, self.sites.codes.shape[1]
        demand = links.demand(tree)
        sizes = choose_sizes(tree, links, demand, min(self.max_bond, 2**20), self.budget, n_rows)
        return Candidate(
            name=name,
            merges=tree.children,
            bonds=sizes,
            nats=demand.nats,
            n_parameters=count_parameters(tree, sizes, links.levels),
            predicted_loss=predicted_loss(tree, sizes, links, demand, n_rows),
            names=self.sites.encoding.names,
            levels=self.levels,
            density=bool(self.sites.encoding.spreads),
        )

    def candidates(self, generator: np.random.Generator) -> list[Candidate]:
        """Those within the budget, from the least predicted loss."""
        grid = long_axes(self.sites.encoding.shape)
        usual = {"given": graphs.mps(len(self.sites.codes)), "grid-tree": self._grid_tree}
        if len(grid) > 1:
            usual |= {"snake": graphs.mps(search.snake_order(grid)), "hilbert": graphs.mps(search.hilbert_order(grid))}
        listed = [self.sized(name, tree) for name, tree in usual.items()]
        listed += self.searched(generator) if self.sites.links.total else ()
        return sorted((each for each in listed if each.n_parameters <= self.budget), key=_loss)

    def searched(self, generator: np.random.Generator) -> tuple[Candidate, Candidate]:
        """The best MPS and the best tree."""
        links = self.sites.links
        paths = [self.sized("searched-mps", tree) for tree in search.orders(links, generator)]
        starts = [self._grid_tree, graphs.tree(min(paths, key=_loss).order.tolist())]
        trees = list(search.trees(links, starts, generator))
        paths += [self.sized("searched-mps", search.flattened(links, tree)) for tree in trees[1:]]
        return min(paths, key=_loss), min((self.sized("searched-tree", tree) for tree in trees), key=_loss)

    @property
    def _grid_tree(self) -> graphs.Tree:
        return graphs.grid_tree(self.sites.encoding._grid)


def _loss(candidate: Candidate) -> float:
    return candidate.predicted_loss
