"""Conditions, groups and weights."""

import math

import numpy as np
import pytest
from scipy import signal

from infocut import InputError, entropy, independence_test, mutual_information
from infocut.data import observe
from infocut.measures import permutation_pvalue

GROUPS = np.repeat(np.arange(30), 20)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def curved(rng, effect):
    z, (a, b) = rng.normal(size=(200, 2)), 0.4 * rng.normal(size=(2, 200))
    common = np.cos(2 * z[:, 0]) + z[:, 1] ** 2
    return {"x": common + a, "y": common + b + effect * a, "given": z}


def coded(rng, effect):
    z, (a, b) = rng.integers(30, size=300), rng.normal(size=(2, 300))
    level = 2 * rng.normal(size=30)[z]
    return {"x": level + a, "y": level + b + effect * a, "given": z}


def sign_set_by_given(rng, effect):
    z, a, b = rng.normal(size=(3, 200))
    return {"x": a > 0, "y": b + effect * a * np.sign(z) > 0, "given": z}


def grouped(rng, effect):
    (u, v), (a, b) = rng.normal(size=(2, 30))[:, GROUPS], rng.normal(size=(2, 600))
    return {"x": u + a, "y": v + b + effect * a, "groups": GROUPS}


def weighted(rng, effect):
    a, b = rng.normal(size=(2, 300))
    return {"x": a, "y": b + effect * a, "weights": rng.lognormal(size=300)}


def series(rng, effect):
    x, noise = signal.lfilter([1], [1, -0.95], rng.normal(size=(2, 600)))[:, 200:]
    y = noise + signal.lfilter([effect / 3], [1, -0.95], np.roll(x, 1))
    return {"x": x[:-1], "y": y[1:], "given": y[:-1]}


@pytest.mark.parametrize("draw", [curved, coded, sign_set_by_given, grouped, weighted, series])
def test_level_and_power(rng, draw):
    null = [permutation_pvalue(observe(**draw(rng, 0)), 1, seed) for seed in range(16)]
    assert np.sum(np.less_equal(null, 0.05)) <= 3
    assert 0.25 < np.mean(null) < 0.8
    assert permutation_pvalue(observe(**draw(rng, 1)), 1, 0) < 0.01


@pytest.mark.parametrize("estimator", ["auto", "gaussian"])
@pytest.mark.parametrize("method", ["shift", "block"])
def test_series_with_a_condition(rng, method, estimator):
    options = {"method": method, "estimator": estimator, "n_resamples": 39}
    assert independence_test(**series(rng, 1), **options).pvalue <= 0.05
    assert independence_test(**series(rng, 0), **options).pvalue > 0.05


def test_a_named_estimator_swaps_whole_groups(rng):
    x, y = rng.normal(size=(2, 30))[:, GROUPS] + 0.01 * rng.normal(size=(2, 600))
    options = {"estimator": "histogram", "n_resamples": 39}
    assert independence_test(x, y, **options).pvalue <= 0.05 < independence_test(x, y, groups=GROUPS, **options).pvalue


def test_groups_are_not_dependence(rng):
    x, y = rng.normal(size=(2, 30))[:, GROUPS] + 0.1 * rng.normal(size=(2, 600))
    assert mutual_information(x, y).nats > 0.5
    result = mutual_information(x, y, groups=[f"site {g}" for g in GROUPS])
    assert (abs(result.nats) < 2 * result.stderr, result.n_samples) == (True, 600)
    assert not mutual_information(x[:100], y[:100], groups=GROUPS[:100]).reliable
    assert abs(entropy(x, groups=GROUPS).nats - 1.419) < 3 * entropy(x, groups=GROUPS).stderr


def test_groups_that_do_not_matter_cost_little(pair):
    plain, told = mutual_information(*pair), mutual_information(*pair, groups=np.arange(1000) % 25)
    assert told.nats == pytest.approx(plain.nats, abs=0.005)
    assert plain.stderr <= told.stderr < 1.5 * plain.stderr


def test_weights_give_the_weighted_distribution(rng):
    x, y = rng.normal(size=(2, 6000))
    # The ratio of a normal density with variance 1/2 and correlation 0.7 to the one drawn from.
    weights = np.exp((x**2 + y**2) / 2 - (x**2 - 1.4 * x * y + y**2) / 0.51)
    result = mutual_information(x, y, weights=weights)
    assert abs(result.nats + math.log(0.51) / 2) < 3 * result.stderr < 0.08
    assert entropy(x, weights=weights).nats == pytest.approx(math.log(math.pi * math.e) / 2, abs=0.05)


def test_whole_weights_are_repeats_unless_rows_are_measurements(rng):
    (x, y), counts = rng.integers(3, size=(2, 40)), rng.integers(1, 5, 40)
    test = independence_test(x, y, weights=counts, n_resamples=99)
    assert test.pvalue == independence_test(x.repeat(counts), y.repeat(counts), n_resamples=99).pvalue
    assert "repeats" in [note.kind for note in test.notes]
    x, y = rng.normal(size=(2, 300))
    assert independence_test(x, y, weights=rng.integers(500, 2000, 300)).pvalue > 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [({"groups": [1, 2]}, "must match"), ({"weights": np.zeros(1000)}, "all zero"), ({"missing": "fill"}, "'keep'")],
)
def test_wrong_options(pair, options, message):
    with pytest.raises(InputError, match=message):
        mutual_information(*pair, **options)
