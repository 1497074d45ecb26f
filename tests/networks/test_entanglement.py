from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from infocut import InputError, exact, networks

seeds = st.integers(0, 10**6)


def contract(cores):
    return reduce(lambda left, right: np.tensordot(left, right, 1), cores)[0, ..., 0]


@given(seeds, st.integers(1, 4), st.integers(1, 4), st.booleans())
def test_mi_is_at_most_entanglement_which_is_at_most_ln_m(seed, bond, cut, is_complex):
    generator = np.random.default_rng(seed)
    sizes = [1, *[bond] * 4, 1]
    parts = generator.normal(size=(2, 5, bond, 3, bond))
    cores = parts[0] + 1j * parts[1] if is_complex else parts[0]
    state = contract([core[: sizes[i], :, : sizes[i + 1]] for i, core in enumerate(cores)])
    information = exact.mutual_information(np.abs(state.reshape(3**cut, -1)) ** 2)
    entanglement = networks.entanglement_entropy(state, cut)
    assert information <= entanglement + 1e-9
    assert entanglement <= np.log(bond) + 1e-9


@given(seeds)
def test_the_square_root_state_gives_back_its_distribution_and_bounds_its_mi(seed):
    counts = np.random.default_rng(seed).integers(0, 9, (3, 4, 2)) + np.eye(3, 4)[..., None]
    state = networks.sqrt_state(counts)
    np.testing.assert_allclose(state**2, counts / counts.sum())
    assert (
        exact.mutual_information(counts.swapaxes(0, 1).reshape(4, -1))
        <= networks.entanglement_entropy(state, [1]) + 1e-9
    )


@given(seeds, st.integers(1, 9))
def test_truncation_loses_no_more_than_the_schmidt_values_dropped(seed, bond):
    tensor = np.random.default_rng(seed).normal(size=(3, 3, 2, 3))
    cores = networks.tensor_train(tensor, max_bond=bond)
    dropped = [np.square(networks.schmidt_values(tensor, cut)[bond:]).sum() for cut in (1, 2, 3)]
    error = np.square(contract(cores) - tensor).sum() / np.square(tensor).sum()
    assert max(core.shape[2] for core in cores) <= bond
    assert max(dropped) - 1e-9 <= error <= sum(dropped) + 1e-9


def test_sample_entanglement_is_that_of_the_counted_state():
    data = np.random.default_rng(0).integers(2, size=(400, 5)).cumsum(axis=1) % 3 % 2
    counts = np.bincount(data @ 2 ** np.arange(4, -1, -1), minlength=32).reshape((2,) * 5)
    found = networks.sample_entanglement(data, [1, 0, 1, 0, 0])
    assert found.nats == pytest.approx(networks.entanglement_entropy(networks.sqrt_state(counts), [0, 2]))
    assert found.reliable


def test_sample_entanglement_of_noise_saturates_at_ln_n_and_says_so():
    found = networks.sample_entanglement(np.random.default_rng(0).integers(2, size=(300, 80)), np.arange(80) < 40)
    assert found.nats == pytest.approx(np.log(300))
    assert not found.reliable


def test_feature_maps():
    np.testing.assert_allclose(networks.cos_sin_map([0, 0.5, 1]), [[1, 0], [0.5**0.5] * 2, [0, 1]], atol=1e-12)
    assert networks.linear_map([[3]]).tolist() == [[[1, 3]]]


@pytest.mark.parametrize("inner", [0, 2, [0, 0], [5]])
def test_a_cut_must_part_the_axes(inner):
    with pytest.raises(InputError):
        networks.schmidt_values(np.ones((2, 2)), inner)
