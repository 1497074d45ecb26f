import math

import numpy as np
import pytest

from infocut import cuts
from infocut.scaling._bonds import bond_bounds


def dimensions(family, nats):
    return {bound.network: bound.dimension for bound in bond_bounds(family, np.array(nats))}


@pytest.mark.parametrize(
    ("nats", "dimension"), [(0, 1), (0.01, 2), (math.log(2), 2), (math.log(9.9), 10), (900, 10**18)]
)
def test_one_bond_needs_exp_of_the_mi(nats, dimension):
    assert dimensions(cuts.prefixes(8, [4]), [nats]) == dict.fromkeys(["mps", "tree", "peps"], dimension)


def test_each_network_is_held_to_its_own_worst_cut():
    # Sides 1 and 4 of an 8x8 grid cross 2 and 8 bonds of the MPS, 1 and 4 of the tree, and 4 and 16 of the PEPS.
    family = cuts.squares((8, 8), [1, 4])
    assert dimensions(family, [1.0, 16.0]) == {"mps": 8, "tree": 55, "peps": 3}
    assert dimensions(family, [3.0, 4.0]) == {"mps": 5, "tree": 21, "peps": 3}


def test_a_scan_says_that_the_bound_needs_encoded_data(curve):
    assert "encode" in curve.bond_caveat
    assert "guide" in repr(curve)
