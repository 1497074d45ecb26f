"""Values that recur are data, and copied rows are not. Neither depends on units."""

import numpy as np
import pytest

import infocut
from infocut import mutual_information, rank_features
from infocut.selection import mutual_info_regression, mutual_information_matrix, select_features


@pytest.fixture
def rng():
    return np.random.default_rng(6)


def kinds(result):
    return [note.kind for note in result.notes]


@pytest.mark.parametrize(("n_plans", "n_loans"), [(50, 5000), (25, 400), (200, 6000)])
def test_few_plans_that_each_recur_often(rng, n_plans, n_loans):
    plans = np.c_[rng.uniform(3, 2500, n_plans), rng.uniform(50, 1500, n_plans)].round(2)
    rate, instalment = plans[rng.integers(n_plans, size=n_loans)].T
    result = mutual_information(rate, instalment)
    assert (result.nats, result.reliable) == (pytest.approx(np.log(n_plans), abs=0.06), True)
    assert "groups=" in result.notes[0]
    ranking = rank_features(np.c_[instalment + 300 * rng.normal(size=n_loans), rate], instalment)
    assert (ranking.names[0], ranking.nats[0]) == ("x1", pytest.approx(result.nats))


@pytest.mark.parametrize("decimals", [None, 2])
def test_a_bootstrap_of_independent_columns(rng, decimals):
    rows = rng.normal(size=(3000, 8))[rng.integers(3000, size=3000)]
    X, y = np.split(rows if decimals is None else rows.round(decimals), [7], axis=1)
    ranking = rank_features(np.c_[X, np.arange(3000)], y, pvalues=True)
    assert (abs(ranking.nats).max() < 0.04, ranking.qvalues.min() > 0.002, kinds(ranking).count("copies")) == (
        True,
        True,
        1,
    )
    assert select_features(X, y).names == ()
    assert mutual_information_matrix(X).to_frame()["qvalue"].min() > 0.002
    if decimals is None:
        assert mutual_information(X[:, 0], y).nats == pytest.approx(0, abs=0.04)


def test_whole_rows_decide(rng):
    rate, fee = rng.normal(size=(2, 500)).repeat(6, axis=1)
    assert mutual_information(rate, fee).nats == pytest.approx(0, abs=0.07)
    assert mutual_information(rate, fee, groups=np.arange(3000)).nats == pytest.approx(np.log(500), abs=0.01)
    ranking = rank_features(np.c_[rate, rng.normal(size=3000)], fee)
    assert (ranking.nats[0], "recurring" in kinds(ranking)) == (pytest.approx(np.log(500), abs=0.01), True)


def test_columns_that_follow_from_a_few_counts_are_no_copies(rng):
    a, b = rng.binomial(200, 0.5, size=(2, 5000))
    assert set(rank_features(np.c_[a, b, a - b], a + b).n_samples) == {5000}


UNITS = [lambda v: v * 1e-200, lambda v: v * 1e200, lambda v: v / 7 + 1e6]


@pytest.mark.parametrize("unit", UNITS)
def test_no_value_depends_on_a_unit_or_an_offset(rng, unit):
    z, a, b = rng.normal(size=(3, 600))
    codes, rows, wide = rng.integers(25, size=600), rng.integers(600, size=600), rng.normal(size=(600, 110))
    mapped, weights = rng.permutation(25)[codes], rng.integers(1, 5, size=600)

    def values(f):
        x, y = f(z + a), z + b
        yield from (mutual_information(x, y, estimator=each).nats for each in ("auto", "gaussian", "ksg"))
        yield mutual_information(x, y, given=f(z), estimator="gaussian").nats
        yield mutual_information(f(1.0 * codes), f(1.0 * mapped)).nats
        yield mutual_information(x[rows], f(b)[rows]).nats
        yield mutual_information(x, f(b), weights=weights).nats
        yield mutual_information(np.c_[f(wide[:, 0]), wide[:, 1:]], wide[:, 0] > wide[:, 1]).nats
        yield from rank_features(np.c_[x, b], y).correlation
        yield from mutual_info_regression(np.c_[x, b], y)
        yield from select_features(np.c_[x, b], f(y)).scores
        yield from infocut.scan(np.c_[x, y]).nats

    assert list(values(unit)) == pytest.approx(list(values(lambda v: v)), abs=1e-4)


def test_a_density_answers_in_the_datas_own_units(rng):
    plain = rng.normal(size=(500, 2)) @ [[1, 1], [0, 1]]
    first, second = infocut.fit_density(plain), infocut.fit_density(plain * [1e-200, 1])
    assert second.score_samples(plain * [1e-200, 1]) == pytest.approx(first.score_samples(plain) + 200 * np.log(10))
    assert second.sample(5) * [1e200, 1] == pytest.approx(first.sample(5))
