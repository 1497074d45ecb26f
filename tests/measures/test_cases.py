"""Ordinary inputs on which MI libraries are known to go wrong."""

import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import signal, sparse

from infocut import InputError, entropy, exact, independence_test, mutual_information, rank_features
from infocut.estimators import KSG, Histogram

LN2 = math.log(2)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(params=["auto", "ksg"])
def mi(request):
    return lambda *variables, **options: mutual_information(*variables, estimator=request.param, **options)


def noted(result, words):
    return any(words in note for note in result.notes)


def test_the_pair_has_no_notes(mi, pair):
    assert mi(*pair).nats == pytest.approx(0.511, abs=0.07)
    assert mi(*pair).notes == ()


def test_a_constant_column(mi, pair):
    assert mi(np.full(1000, 3.3), pair[1]).nats == 0
    assert mi(pair[0], ["a"] * 1000).nats == 0


def test_scale_and_offset(mi, pair):
    x, y = pair
    assert mi(x * 1000, y).nats == pytest.approx(mi(x, y).nats, abs=1e-9)
    assert mi(x + 1e10, y).nats == pytest.approx(mi(x, y).nats, abs=1e-3)


@pytest.mark.parametrize("prepare", [lambda v: v, lambda v: v.round(1), np.round, lambda v: np.c_[v, np.sin(40 * v)]])
def test_rows_in_another_order(mi, pair, rng, prepare):
    (x, y), order = map(prepare, pair), rng.permutation(1000)
    assert mi(x[order], y[order]).nats == pytest.approx(mi(x, y).nats, abs=1e-9)


def test_columns_in_another_order(mi, pair, rng):
    x, y = np.c_[pair[0], rng.normal(size=(1000, 2))], pair[1]
    assert mi(x[:, ::-1], y).nats == pytest.approx(mi(x, y).nats, abs=1e-9)
    assert mi(y, x).nats == pytest.approx(mi(x, y).nats, abs=1e-9)


def test_rounded_values(mi, pair):
    assert mi(*np.round(pair)).nats == pytest.approx(0.40, abs=0.05)
    assert mi(*np.round(pair, 1)).nats == pytest.approx(0.51, abs=0.07)


def test_repeated_rows(mi, rng):
    result = mi(*rng.normal(size=(2, 300)).repeat(5, axis=1))
    assert result.nats == pytest.approx(0, abs=0.08)
    assert (result.n_samples, len(result.notes), noted(result, "repeat")) == (300, 1, True)


@pytest.mark.parametrize(
    "disguise", [lambda rows, rng: rows.round(2), lambda rows, rng: rows + 1e-6 * rng.random(rows.shape)]
)
def test_repeated_rows_that_cannot_be_picked_out(mi, rng, disguise):
    result = mi(*rng.permutation(disguise(rng.normal(size=(300, 2)).repeat(5, axis=0), rng)).T)
    assert (result.reliable, noted(result, "repeated")) == (False, True)


def test_given_many_small_groups(rng):
    x, noise = rng.normal(size=(2, 2000))
    groups = rng.integers(100, size=2000).astype(str)
    low, high = mutual_information(x, x + noise, given=groups).interval()
    assert 0.15 < low < LN2 / 2 < high
    assert not mutual_information(x, x + noise, given=groups, estimator=KSG(k=6)).reliable


def test_noise_is_centred_on_0(mi, rng):
    values = [mi(*rng.normal(size=(2, 1000))).nats for _ in range(100)]
    assert abs(np.mean(values)) < 3 * np.std(values) / 10
    assert 30 < np.sum(np.less(values, 0)) < 70


def test_a_variable_against_itself(mi, pair):
    for y in (pair[0], -np.exp(pair[0]), pair[0] + 1e-5 * pair[1]):
        assert noted(mi(pair[0], y), "ceiling")
        assert mi(pair[0], y).interval() is None


def test_labels_that_occur_once(mi, pair):
    labels = np.where(pair[0] > 0, "high", "low").astype(object)
    labels[:7] = [f"odd {i}" for i in range(7)]
    result = mi(pair[0], labels)
    assert (result.n_samples, noted(result, "7 label")) == (1000, True)
    assert result.nats == pytest.approx(LN2, abs=0.04)


@pytest.mark.parametrize("target", [lambda rng: rng.integers(2, size=1000), lambda rng: rng.normal(size=1000)])
def test_an_id_column(mi, rng, target):
    y = target(rng)
    result = mi([f"id{i}" for i in range(1000)], y)
    assert (result.nats, noted(result, "like an ID")) == (pytest.approx(0, abs=1e-9), True)
    result = mi(np.arange(1000), y)
    assert (result.nats, noted(result, "row number")) == (pytest.approx(0, abs=0.05), True)


def test_a_missing_value(mi, pair):
    x, y = pair
    result = mi(np.r_[np.nan, x[1:]], y)
    assert (result.n_samples, result.nats) == (999, mi(x[1:], y[1:]).nats)
    with pytest.raises(InputError, match="row 0"):
        mi(np.r_[np.nan, x[1:]], y, missing="raise")


def test_an_infinite_value_names_its_column(mi, pair):
    with pytest.raises(InputError, match="Column 'speed' of x holds an infinite value in row 999"):
        mi(pd.DataFrame({"mass": pair[0], "speed": np.r_[pair[0][1:], np.inf]}), pair[1])


@pytest.mark.parametrize("estimator", ["auto", "counts"])
def test_strings(estimator):
    assert mutual_information(list("uuvv"), [0, 0, 1, 1], estimator=estimator).nats == pytest.approx(LN2)


def test_independent_floats_are_not_labels(rng):
    x, y = rng.normal(size=(2, 1000))
    assert mutual_information(x, y).nats == pytest.approx(0, abs=0.04)
    assert mutual_information(x, y, discrete=True).nats == pytest.approx(0, abs=1e-9)
    assert not mutual_information(x, y, estimator="counts").reliable


def test_sparse_noise_against_a_class(rng):
    noise = sparse.random(2000, 1, density=0.2, random_state=0)
    assert mutual_information(noise, rng.integers(2, size=2000)).nats == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("estimator", ["auto", "counts"])
def test_many_labels_take_memory_in_proportion(rng, estimator):
    x, y = rng.permutation(np.arange(200_000) // 2), rng.permutation(np.arange(200_000) // 2)
    mutual_information(x[:9], y[:9], discrete=True)
    tracemalloc.start()
    result = mutual_information(x, y, discrete=True, estimator=estimator)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * len(x)
    assert not result.reliable


def test_xor(mi, rng):
    a, b = rng.integers(2, size=(2, 2000))
    assert mi(a, a ^ b).nats == pytest.approx(0, abs=0.005)
    assert mi(np.c_[a, b], a ^ b).nats == pytest.approx(LN2, abs=0.005)
    assert mi(a, a ^ b, given=b).nats == pytest.approx(LN2, abs=0.005)


@pytest.mark.parametrize("n_samples", [1000, 5000])
def test_forty_dimensions(rng, n_samples):
    x, noise = rng.normal(size=(2, n_samples, 20))
    y = 0.6 * x + 0.8 * noise
    assert mutual_information(x, y).nats == pytest.approx(4.46, rel=0.1)
    assert noted(mutual_information(x, y, estimator="ksg"), "40 dimensions")


def test_two_discrete_variables_given_a_continuous_one(mi, rng):
    z = rng.random(5000)
    x = rng.integers(2, size=5000)
    # y copies x where z is high, and is a fresh coin elsewhere.
    y = np.where(z > 0.5, x, rng.integers(2, size=5000))
    assert mi(x, y, given=z).nats == pytest.approx(LN2 / 2, abs=0.03)


def test_quantile_bins_on_two_values():
    x = np.repeat([0, 5], [10, 90])
    for estimator in ("histogram", Histogram(bins=4)):
        assert mutual_information(x, x, estimator=estimator, discrete=False).nats == pytest.approx(0.325, abs=1e-3)


def test_gaussian_with_a_constant_or_duplicate_column(pair):
    x, y = pair
    for extra in (np.ones(1000), x):
        assert mutual_information(np.c_[x, extra], y, estimator="gaussian").nats == pytest.approx(0.511, abs=0.05)


@pytest.mark.parametrize("method", ["shift", "block"])
def test_autocorrelated_series(rng, method):
    series = signal.lfilter([1], [1, -0.99], rng.normal(size=(10, 2, 1000)))
    assert noted(mutual_information(*series[0]), "time series")
    assert independence_test(*series[0], n_resamples=99).pvalue == 0.01
    assert sum(independence_test(x, y, method=method, n_resamples=99).pvalue <= 0.05 for x, y in series) <= 2


@pytest.mark.long
def test_fewer_samples_than_features(rng):
    for estimator in ("auto", "gaussian"):
        with pytest.raises(InputError, match="at least 62 samples"):
            mutual_information(*rng.normal(size=(2, 40, 30)), estimator=estimator)


@pytest.mark.parametrize("scale", [lambda tip: tip, np.log1p])
def test_amounts_that_repeat_by_nature_are_not_copies(rng, scale):
    is_card, fare = rng.random(6000) < 0.6, np.round(2 * rng.lognormal(2.4, 0.6, 6000)) / 2
    by_share = np.round(fare * rng.choice([0.15, 0.2, 0.25], 6000), 2)
    tip = is_card * np.where(rng.random(6000) < 0.3, rng.integers(1, 6, 6000), by_share)
    result = mutual_information(is_card, scale(tip))
    assert (result.n_samples, result.reliable) == (6000, True)
    assert result.nats >= mutual_information(is_card, tip == 0).nats - 1e-3


def test_a_column_filled_only_for_one_class(rng):
    y = rng.random(500) < 0.3
    x = np.where(y, rng.normal(size=500), np.nan)
    assert noted(mutual_information(x, y), "gaps give y away")
    for column in (x, x.round(), np.where(y, "seen", None)):
        kept = mutual_information(column, y, missing="keep")
        assert (kept.nats, kept.n_samples) == (pytest.approx(entropy(y).nats, abs=0.01), 500)
    assert not noted(mutual_information(rng.permutation(x), y), "Its gaps")


@pytest.mark.parametrize("decimals", [2, 3, 4])
def test_entropy_of_rounded_values(rng, decimals):
    estimates = [entropy(rng.normal(size=5000).round(decimals)) for _ in range(10)]
    assert np.mean([each.nats for each in estimates]) == pytest.approx(1.419, abs=0.012)
    assert sum(abs(each.nats - 1.419) < 1.96 * each.stderr for each in estimates) >= 8


@pytest.mark.parametrize(("n_labels", "n_samples"), [(50, 5000), (20, 500)])
def test_many_labels_that_half_agree(rng, n_labels, n_samples):
    truth = exact.mutual_information(np.eye(n_labels) / n_labels + 1 / n_labels**2)
    estimates = []
    for x, other in rng.integers(n_labels, size=(50, 2, n_samples)):
        estimates.append(mutual_information(x, np.where(rng.random(n_samples) < 0.5, x, other), discrete=True))
    assert np.mean([each.nats for each in estimates]) == pytest.approx(truth, abs=estimates[0].stderr / 2)
    assert sum(low < truth < high for low, high in (each.interval() for each in estimates)) >= 44


def test_a_curved_effect_of_five_conditions(rng):
    z, (a, b) = rng.uniform(-1, 1, (2000, 5)), 0.2 * rng.normal(size=(2, 2000))
    common = np.sin(4 * z).sum(axis=1)
    assert mutual_information(common + a, common + b, given=z).nats == pytest.approx(0, abs=0.02)
    assert mutual_information(common + a, common + a + b, given=z).nats == pytest.approx(LN2 / 2, abs=0.05)


def test_a_relation_that_swings_many_times(rng):
    x, u = rng.random((2, 3000))
    y = (30 * x + 0.3 * u) % 1
    for result in (mutual_information(x, y), mutual_information(y, x)):
        assert (result.nats, noted(result, "may be greater")) == (pytest.approx(1.204, rel=0.25), True)
    assert rank_features(np.c_[u, x], y).nats[0] == pytest.approx(1.204, rel=0.25)
