"""Sharing parameters among a tree's bonds, and predicting what that leaves of the links."""

import bisect
import math

import numpy as np
import scipy

from infocut.data import Floats, Ints
from infocut.graphs import Tree
from infocut.networks._links.links import Demand, Links

# Training prunes what the samples cannot pay for, and grows nothing past its size. So without a budget, bonds are sized
# as if there were this many times the samples. Tuned on the validation rows of the plants table.
_SPARE_ROOM = 4


def count_parameters(tree: Tree, sizes: Ints, levels: Ints) -> int:
    return int(tree.shapes(sizes, levels).astype(float).prod(axis=1).sum())


def predicted_loss(tree: Tree, sizes: Ints, links: Links, demand: Demand, n_rows: int) -> float:
    """Nats lost in bonds that are too small, and to fitting each free parameter from `n_rows` samples."""
    room = np.where(demand.is_met(sizes), np.inf, np.log(sizes))
    return links.lost(tree, room) + _overfitting(tree, sizes, links.levels, n_rows)


def _overfitting(tree: Tree, sizes: Ints, levels: Ints, n_rows: int) -> float:
    return float(count_parameters(tree, sizes, levels) - np.square(1.0 * sizes).sum()) / (2 * n_rows)


def choose_sizes(tree: Tree, links: Links, demand: Demand, max_bond: int, budget: float, n_rows: int) -> Ints:
    if not links.total:
        # What shows in no small group of features may still be there.
        return _even(tree, tree.usable(max_bond, links.levels), links.levels, budget)
    enough = np.exp(demand.enough.clip(max=40)).round().clip(min=2).clip(max=max_bond).astype(np.int64)
    most = tree.usable(enough, links.levels)

    n_rows *= _SPARE_ROOM if budget == math.inf else 1
    # Pricing treats each bond apart, and can starve one that many links must cross.
    options = [_priced(tree, demand, most, links.levels, budget, n_rows), _even(tree, most, links.levels, budget)]
    if budget == math.inf:
        needed = np.minimum(np.ceil(np.exp(demand.nats.clip(max=40))), max_bond).astype(np.int64)
        options = [tree.usable(np.maximum(sizes, needed), links.levels) for sizes in options]
    return min(options, key=lambda sizes: predicted_loss(tree, sizes, links, demand, n_rows))


def _even(tree: Tree, most: Ints, levels: Ints, budget: float) -> Ints:
    def at(bond: int) -> Ints:
        return tree.usable(np.minimum(most, bond), levels)

    bonds = range(3, most.max(initial=0) + 1)
    return at(2 + bisect.bisect_right(bonds, budget, key=lambda bond: count_parameters(tree, at(bond), levels)))


def _priced(tree: Tree, demand: Demand, most: Ints, levels: Ints, budget: float, n_rows: int) -> Ints:
    """Each parameter has a price: the least is its cost in overfitting, and a budget raises that."""
    bounds = np.log(np.column_stack([np.minimum(most, 2), most]))
    legs = np.column_stack([tree.children, tree.n_sites + np.arange(len(tree.children))])
    scale, logs = demand.scale + 1e-12, bounds[:, 0]

    def cost(logs: Floats, price: float) -> tuple[float, Floats]:
        every_leg, kept = np.r_[np.log(levels), logs, 0.0], np.tanh(logs / scale)
        spent = price * np.exp(every_leg[legs].sum(axis=1))
        slopes = np.bincount(legs.ravel() % len(every_leg), spent.repeat(3))[tree.n_sites : -1]
        return spent.sum() - demand.stake @ kept, slopes - demand.stake * (1 - kept**2) / scale

    def at(log_price: float) -> Ints:
        nonlocal logs
        price = math.exp(log_price)
        logs = scipy.optimize.minimize(
            cost, logs, (price,), "L-BFGS-B", jac=True, bounds=bounds, options={"maxiter": 200}
        ).x
        return tree.usable(np.minimum(np.exp(logs) + 0.5, most).astype(np.int64), levels)

    if not len(most):
        return most
    cheap, dear = -math.log(4 * n_rows), 0.0
    if count_parameters(tree, sizes := at(cheap), levels) <= budget:
        return sizes
    sizes = tree.usable(np.minimum(most, 2), levels)
    for _ in range(14):
        tried = at(middle := (cheap + dear) / 2)
        if count_parameters(tree, tried, levels) <= budget:
            dear, sizes = middle, tried
        else:
            cheap = middle
    return sizes
