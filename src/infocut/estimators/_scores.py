"""Ranks with ties broken at random. MI stays as it is: the old value follows from the new, and the rest is noise."""

import numpy as np

from infocut.core.arrays import Ints


def untied(ranks: Ints, generator: np.random.Generator) -> Ints:
    """A permutation of 0, ..., n - 1 that rises with the dense `ranks`."""
    if ranks.max() == len(ranks) - 1:
        return ranks
    places = np.empty_like(ranks)
    places[np.argsort(ranks * len(ranks) + generator.permutation(len(ranks)))] = np.arange(len(ranks))
    return places
