"""Compiled searches for the order and the tree in which links cross the fewest bonds, by weight."""

import numpy as np

from infocut.data import Array, Floats, Ints
from infocut.runtime.jit import kernel

# A sparse matrix by rows: where each starts, the columns, and the weights.
Graph = tuple[Array, Array, Floats]


@kernel()
def anneal_order(order: Ints, graph: Graph, temperatures: Floats, generator: np.random.Generator) -> None:
    """Take out each site in turn, and put it back anywhere, with the better places the more likely."""
    starts, columns, weights = graph
    n = len(order)
    places, balance, own, costs = np.empty(n, np.int64), np.zeros(n), np.zeros(n), np.zeros(n)
    for place in range(n):
        places[order[place]] = place
    # A site's weight to its right, less that to its left.
    for site in range(n):
        for k in range(starts[site], starts[site + 1]):
            balance[site] += weights[k] if places[columns[k]] > places[site] else -weights[k]
    for temperature in temperatures:
        for site in range(n):
            for k in range(starts[site], starts[site + 1]):
                own[columns[k]] = weights[k]
            here = best = places[site]
            least = temperature * np.log(generator.standard_exponential())
            costs[here] = 0.0
            for step in (-1, 1):
                leaning = balance[site]
                for place in range(here + step, n if step > 0 else -1, step):
                    other = order[place]
                    costs[place] = costs[place - step] + step * (balance[other] - leaning) + 2 * own[other]
                    leaning -= 2 * step * own[other]
                    if costs[place] < least + 12 * temperature - 1e-12:
                        noisy = costs[place] + temperature * np.log(generator.standard_exponential())
                        if noisy < least:
                            best, least = place, noisy
            step = 1 if best > here else -1
            for place in range(here, best, step):
                other = order[place] = order[place + step]
                places[other] = place
                balance[site] -= 2 * step * own[other]
                balance[other] += 2 * step * own[other]
            order[best], places[site] = site, best
            for k in range(starts[site], starts[site + 1]):
                own[columns[k]] = 0.0


@kernel()
def _sites_below(children: Ints, item: int, items: Ints) -> Ints:
    n_sites, count, index = len(children) + 1, 1, 0
    items[0] = item
    while index < count:
        if items[index] < n_sites:
            index += 1
        else:
            merge = items[index] - n_sites
            items[index], items[count] = children[merge, 0], children[merge, 1]
            count += 1
    return items[:count]


@kernel()
def anneal_tree(
    children: Ints, cuts: Floats, graph: Graph, temperatures: Floats, generator: np.random.Generator
) -> None:
    """Swap an item with its parent's sibling, which changes only that parent's entry in `cuts`."""
    starts, columns, weights = graph
    n_sites = len(children) + 1
    items, stamps, stamp = np.empty(n_sites, np.int64), np.zeros(n_sites, np.int64), 0
    for temperature in temperatures:
        for merge in range(len(children)):
            for side in range(2):
                parent, uncle = children[merge, side], children[merge, 1 - side]
                if parent < n_sites:
                    continue
                leg = int(generator.random() < 0.5)
                staying, leaving = children[parent - n_sites, leg], children[parent - n_sites, 1 - leg]
                stamp, shared = stamp + 1, 0.0
                for site in _sites_below(children, uncle, items):
                    stamps[site] = stamp
                for site in _sites_below(children, staying, items):
                    for k in range(starts[site], starts[site + 1]):
                        if stamps[columns[k]] == stamp:
                            shared += weights[k]
                cut = cuts[staying] + cuts[uncle] - 2 * shared
                if cut - cuts[parent] < temperature * generator.standard_exponential() - 1e-12:
                    children[parent - n_sites, 1 - leg], children[merge, 1 - side], cuts[parent] = uncle, leaving, cut
