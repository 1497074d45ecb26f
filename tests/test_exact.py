import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats
from sklearn import metrics

from infocut import InputError, exact


def tables(n_axes):
    shapes = array_shapes(min_dims=n_axes, max_dims=n_axes, max_side=4)
    return arrays(np.int64, shapes, elements=st.integers(0, 30), fill=st.nothing()).filter(np.any)


def close(value):
    return pytest.approx(value, abs=1e-10)


@given(tables(2))
def test_the_four_definitions_agree(table):
    p = table / table.sum()
    p_x, p_y, mi = p.sum(axis=1), p.sum(axis=0), exact.mutual_information(table)
    assert mi == close(exact.entropy(p_x) - exact.conditional_entropy(p))
    assert mi == close(exact.entropy(p_x) + exact.entropy(p_y) - exact.joint_entropy(p))
    assert mi == close(exact.kl_divergence(p, np.outer(p_x, p_y)))
    assert mi == close(p[p > 0] @ exact.pointwise_mutual_information(p)[p > 0])
    assert mi == close(metrics.mutual_info_score(None, None, contingency=table))


@given(tables(2))
def test_symmetry_and_bounds(table):
    mi = exact.mutual_information(table)
    assert mi == close(exact.mutual_information(table.T))
    assert 0 <= mi <= min(exact.entropy(table.sum(axis=0)), exact.entropy(table.sum(axis=1))) + 1e-12
    assert exact.conditional_entropy(table, given=0) == close(exact.conditional_entropy(table.T))


@given(tables(1))
def test_a_variable_shares_its_entropy_with_itself(counts):
    assert exact.mutual_information(np.diag(counts), unit="bits") == close(stats.entropy(counts, base=2))


@given(tables(3))
def test_chain_rule(table):
    with_both = exact.mutual_information(table.reshape(len(table), -1))
    with_z = exact.mutual_information(table.sum(axis=1))
    assert with_both == close(with_z + exact.conditional_mutual_information(table))
    assert exact.conditional_mutual_information(table.transpose(2, 0, 1), given=0) == close(with_both - with_z)
    assert exact.interaction_information(table) == close(exact.interaction_information(table.transpose(1, 2, 0)))


@given(tables(2), st.integers(0, 10**6))
def test_data_processing(table, seed):
    channel = np.random.default_rng(seed).dirichlet(np.ones(3), size=table.shape[1])
    assert exact.mutual_information(table @ channel) <= exact.mutual_information(table) + 1e-12
    assert exact.conditional_mutual_information(table[..., None] * channel, given=1) == close(0)


@pytest.mark.parametrize("by", ["arithmetic", "geometric", "min", "max"])
def test_normalised_mi_is_scikit_learns(by):
    x, y = np.random.default_rng(0).integers([[3], [5]], size=(2, 60))
    expected = metrics.normalized_mutual_info_score(x, y, average_method=by)
    assert exact.normalized_mutual_information(pd.crosstab(x, y), by=by) == close(expected)


def test_known_values():
    xor = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]]])
    assert exact.interaction_information(xor, unit="bits") == close(1)
    assert exact.kl_divergence([1, 1], [1, 0]) == math.inf
    assert exact.normalized_mutual_information([[3, 4]]) == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda: exact.entropy([0.5, -0.5]),
        lambda: exact.entropy([]),
        lambda: exact.entropy([1, np.nan]),
        lambda: exact.entropy([1, 1], unit="bans"),
        lambda: exact.mutual_information([1, 2]),
        lambda: exact.conditional_entropy([[1, 2]], given=2),
        lambda: exact.kl_divergence([1, 2], [1, 2, 3]),
    ],
)
def test_wrong_input(call):
    with pytest.raises(InputError):
        call()
