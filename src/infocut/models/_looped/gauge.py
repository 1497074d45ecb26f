"""The gauge of belief propagation, in which both ends of a bond weigh its directions alike.

A boundary MPS keeps what is large on its own side. In other gauges the far side can magnify what it drops, and ln Z of
a trained PEPS can then be off by nats, even with a large boundary bond.
"""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from infocut import graphs
from infocut.data import Floats

# The ridge keeps each matrix well conditioned, so that a gauge still serves after a few steps of training.
_N_ROUNDS, _RIDGE = 4, 1e-2


def balancing_gauges(graph: graphs.Network, tensors: Sequence[Floats]) -> list[Floats]:
    """For each tensor, a matrix for its flattened bonds. Those at the two ends of a bond cancel."""
    legs = graphs.legs_of(graph)
    tensors = list(tensors)
    gauges = [[np.eye(size) for size in tensor.shape[1:]] for tensor in tensors]
    weights = [[np.ones(size) for size in tensor.shape[1:]] for tensor in tensors]
    for _ in range(_N_ROUNDS):
        for bond, sites in enumerate(graph.bonds.tolist()):
            ends = [(site, legs[site].index(bond)) for site in sites]
            first, second = (_root(tensors[site], weights[site], leg) for site, leg in ends)
            left, values, right = np.linalg.svd(first @ second.T)
            for (site, leg), matrix in zip(ends, (second.T @ right.T, first.T @ left), strict=True):
                matrix = matrix / np.sqrt(values)
                tensors[site] = (tensors[site].swapaxes(leg + 1, -1) @ matrix).swapaxes(leg + 1, -1)
                gauges[site][leg] = gauges[site][leg] @ matrix
                weights[site][leg] = np.sqrt(values / values[0])
    return [reduce(lambda a, b: np.kron(a, b), own) for own in gauges]


def _root(tensor: Floats, weights: list[Floats], leg: int) -> Floats:
    """R, where R'R is the message that the tensor and its copy send along this leg."""
    others = [np.ones(len(own)) if place == leg else own for place, own in enumerate(weights)]
    matrix = (tensor * math.prod(np.ix_(*others))).swapaxes(leg + 1, -1).reshape(-1, len(weights[leg]))
    message = matrix.T @ matrix
    return np.linalg.cholesky(message / (message.trace() + 1e-300) + _RIDGE**2 * np.eye(len(message))).T
