import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from infocut import cuts, graphs


@given(st.sampled_from([(7,), (2, 4), (3, 3), (2, 2, 2)]).flatmap(lambda grid: arrays(bool, grid, fill=st.nothing())))
def test_min_cut_is_the_least_over_all_placements_of_internal_tensors(mask):
    assume(mask.any() and not mask.all())
    for build in (graphs.mps, graphs.tree, graphs.peps):
        network = build(mask.shape)
        placements = itertools.product([False, True], repeat=network.n_tensors - network.n_sites)
        sides = np.array([[*mask.ravel(), *placement] for placement in placements])
        crossings = (sides[:, network.bonds[:, 0]] != sides[:, network.bonds[:, 1]]).sum(axis=1)
        assert network.min_cut(mask) == crossings.min()


@pytest.mark.parametrize("side", [1, 5, 26])
def test_square_crosses_2l_bonds_of_an_mps_and_4l_of_a_peps(side):
    (cut,) = cuts.squares((28, 28), [side])
    assert graphs.mps((28, 28)).min_cut(cut.mask) == 2 * side
    assert graphs.peps((28, 28)).min_cut(cut.mask) == 4 * side


def test_a_quadrant_hangs_from_one_bond_of_the_tree():
    mask = np.zeros((8, 8), dtype=bool)
    mask[:4, 4:] = True
    assert graphs.tree((8, 8)).min_cut(mask) == 1
