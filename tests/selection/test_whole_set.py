"""Selection by what a column adds to all those chosen, and the matrix."""

import numpy as np
import pytest

from infocut import load, rank_features
from infocut.data import Column
from infocut.selection import MRMRSelector, mutual_information_matrix, select_features
from infocut.selection._curves import Curves
from infocut.selection._regression import Regression, UsedRows


@pytest.fixture
def rng():
    return np.random.default_rng(8)


def chosen(*arguments, **options):
    return sorted(select_features(*arguments, **options).columns.tolist())


@pytest.mark.parametrize(("noise", "as_class"), [(1.5, False), (0.5, False), (1, True)])
def test_causes_are_kept_and_their_proxies_dropped(rng, noise, as_class):
    z = rng.normal(size=(2000, 2))
    X = np.c_[z, z.sum(axis=1)[:, None] + noise * rng.normal(size=(2000, 30))]
    y = z.sum(axis=1) + 0.5 * rng.normal(size=2000)
    assert chosen(X, y > 0 if as_class else y) == [0, 1]


def test_scores_are_the_chain_rule_of_a_gaussian(rng):
    X = rng.normal(size=(5000, 6))
    result = select_features(X, 2 * X[:, 4] + X[:, 1] + rng.normal(size=5000), k=3)
    assert result.columns[:2].tolist() == [4, 1]
    assert result.scores == pytest.approx(np.log([6 / 2, 2 / 1, 1]) / 2, abs=0.025)
    assert [(note.kind, note.columns) for note in result.notes] == [("idle", result.names[2:])]


@pytest.mark.parametrize("k", ["auto", 2])
def test_a_pair_that_tells_only_together(rng, k):
    X = rng.normal(size=(1500, 60))
    assert chosen(X, (X[:, 7] * X[:, 41] > 0) ^ (rng.random(1500) < 0.1), k=k) == [7, 41]
    labels = np.array(list("abc"))[codes := rng.integers(3, size=(900, 20))]
    assert chosen(labels, (codes[:, 3] + codes[:, 11]) % 3, k=k) == [3, 11]


def test_a_selector_keeps_its_criterion_and_stops_the_same_way(rng):
    X = rng.normal(size=(1000, 20))
    selector = MRMRSelector("auto").fit(np.c_[X, X[:, 0] + rng.normal(size=1000)], X[:, 0] + X[:, 1] * X[:, 2])
    assert (selector.selection_.criterion, selector.get_support(indices=True).tolist()) == ("mrmr", [0, 1, 2])


def test_a_column_that_only_sets_the_spread(rng):
    X = rng.normal(size=(1000, 10))
    assert chosen(X, X[:, 0] + np.exp(X[:, 5] / 2) * rng.normal(size=1000)) == [0, 5]


def test_a_mostly_empty_column_does_not_win(rng):
    y, a, b = rng.normal(size=(3, 4000))
    X = np.c_[np.where(rng.random(4000) < 0.05, y + 0.3 * a, np.nan), y + b]
    ranking = rank_features(X, y)
    assert (ranking.names, ranking.nats) == (("x1", "x0"), pytest.approx([0.347, 0.062], abs=0.03))
    assert {select_features(X, y, k=1, criterion=each).names for each in ("cmi", "mrmr")} == {("x1",)}


NULLS = {
    "curved": lambda z, a, b: (np.sin(2 * z[0]) + z[1] ** 2 + a, np.sin(2 * z[0]) + z[0] * z[1] + b),
    "uneven noise": lambda z, a, b: (z[0] + np.exp(z[1] / 2) * a, z[0] + np.exp(z[1] / 2) * b),
    "classes": lambda z, a, b: (np.digitize(z.sum(axis=0) + a, [-1, 1]), z.sum(axis=0) + 0.3 * b > 0),
    "rare events": lambda z, a, b: (a > 2, b > 2),
    "long tails": lambda z, a, b: (np.exp(z[0] + a), z[0] + b / np.abs(np.roll(a, 1))),
}


@pytest.mark.parametrize("kind", NULLS)
def test_the_level_of_the_test_given_a_set(rng, kind):
    def pvalue():
        z = rng.normal(size=(2, 500))
        values = (*NULLS[kind](z, *rng.normal(size=(2, 500))), *z)
        x, y, *given = (Curves.of(Column("", 1.0 * each, np.zeros(500, bool)), keeps_gaps=True) for each in values)
        return Regression(y, given, UsedRows(np.arange(500))).gain(x).pvalue

    pvalues = np.array([pvalue() for _ in range(200)])
    assert (pvalues < 0.05).mean() < 0.1
    assert pvalues.min() > 1e-4


def test_the_matrix_resolves_what_a_ranking_does(rng, tmp_path):
    x, a, b = rng.normal(size=(3, 3000))
    X = np.c_[x, x + 0.05 * a, np.where(a > 1, np.nan, x + 0.3 * b), rng.normal(size=3000)]
    matrix = mutual_information_matrix(X)
    ranking = rank_features(X, x)
    assert matrix.nats[0, 1] == pytest.approx(np.log(401) / 2, abs=0.08)
    assert matrix.nats[0, 1:3] == pytest.approx(ranking.nats[1:3])
    assert mutual_information_matrix(X[:, ::-1]).nats[::-1, ::-1] == pytest.approx(matrix.nats, abs=0.04)
    assert (matrix.qvalues[0, 1:] <= 0.05).tolist() == [True, True, False]
    matrix.save(tmp_path / "m.json")
    assert load(tmp_path / "m.json") == matrix


def test_the_matrix_given_a_common_cause(rng):
    z, a, b, c = rng.normal(size=(4, 1500))
    matrix = mutual_information_matrix(np.c_[z + a, z**2 + b, z + a + c], given=z)
    assert matrix.to_frame()["nats"].to_list() == pytest.approx([0, np.log(2) / 2, 0], abs=0.04)
    assert (matrix.to_frame()["qvalue"] <= 0.05).to_list() == [False, True, False]
