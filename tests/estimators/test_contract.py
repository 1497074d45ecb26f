"""What every estimator in the name table must do."""

import numpy as np
import pytest

from infocut import InputError
from infocut.estimators._names import BY_NAME


@pytest.fixture(params=BY_NAME)
def name(request):
    return request.param


def test_finds_the_pairs_mi_in_any_units_and_repeats_itself(name, pair):
    x, y = pair
    estimator = BY_NAME[name]()
    result = estimator.estimate(x, y, rng=3)
    assert (result.estimator, result.n_samples, result.reliable) == (name, 1000, True)
    assert abs(result.nats - 0.511) < 3 * result.stderr < 0.3
    assert result.bits == pytest.approx(result.nats / np.log(2))
    assert estimator.estimate(x, y, rng=3) == result
    assert estimator.estimate(x * 1000 + 1e10, y, rng=3).nats == pytest.approx(result.nats, abs=0.03)


def test_independent_variables_read_0(name):
    x, y = np.random.default_rng(0).normal(size=(2, 2000, 3))
    result = BY_NAME[name]().estimate(x, y, rng=0)
    assert abs(result.nats) < max(3 * result.stderr, 0.01)


def test_a_constant_reads_exactly_0(name, pair):
    assert BY_NAME[name]().estimate(np.full(1000, 0.1), pair[1], rng=0).nats == 0


def test_a_variable_against_itself_is_noted_as_at_the_ceiling(name, pair):
    result = BY_NAME[name]().estimate(pair[0], pair[0], rng=0)
    assert not result.reliable
    assert any("ceiling" in note for note in result.notes)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.arange(500.0), np.arange(400.0), "must match"),
        ([], [], "empty"),
        ([1.0, 2.0], [2.0, 1.0], "at least"),
        (np.r_[np.arange(499.0), np.inf], np.arange(500.0), "x holds a non-finite"),
        (np.arange(500.0), ["a"] * 500, "y holds values of type"),
    ],
)
def test_wrong_input(name, x, y, message):
    with pytest.raises(InputError, match=message):
        BY_NAME[name]().estimate(x, y, rng=0)
