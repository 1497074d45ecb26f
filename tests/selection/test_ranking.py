import itertools
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn import feature_selection as theirs

import infocut
from infocut import InputError, mutual_information, rank_features
from infocut.selection import mutual_info_classif, mutual_info_regression, mutual_information_matrix
from infocut.selection._kernels import summarise_pair
from infocut.selection._significance import chi_square_moments


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture
def table(rng):
    """Columns of every kind, and a numeric target that depends on some of them."""
    x, noise, other = rng.normal(size=(3, 1500))
    frame = pd.DataFrame(
        {
            "curve": np.abs(x) * rng.choice([-1, 1], 1500),
            "line": x + noise,
            "rounded": (x + noise).round(1),
            "levels": (x + other).round(),
            "word": np.where(x + other > 0, "up", "down"),
            "gappy": np.where(rng.random(1500) < 0.2, np.nan, x + other),
            "spike": np.where(other > 0, 0, x),
            "noise": rng.normal(size=1500),
            "constant": 2.5,
        }
    )
    return frame, x + 0.3 * rng.normal(size=1500)


def by_name(ranking, values=None):
    return dict(zip(ranking.names, ranking.nats if values is None else values, strict=True))


@pytest.mark.parametrize("as_classes", [False, True])
def test_every_score_is_that_of_mutual_information(table, as_classes):
    X, y = table
    y = np.digitize(y, [-0.5, 0.5]) if as_classes else y
    ranking = rank_features(X, y, missing="drop")
    for name, nats, stderr, n_samples in zip(
        ranking.names, ranking.nats, ranking.stderr, ranking.n_samples, strict=True
    ):
        expected = mutual_information(X[name], y)
        assert (nats, stderr, n_samples) == pytest.approx(
            (expected.nats, expected.stderr, expected.n_samples), abs=1e-4
        )
    assert list(ranking.nats) == sorted(ranking.nats, reverse=True)
    assert by_name(ranking)["constant"] == 0
    assert by_name(ranking, ranking.correlation)["line"] == pytest.approx(np.corrcoef(X["line"], y)[0, 1])


def test_rows_columns_jobs_and_container_change_nothing(table, rng):
    (X, y), order = table, rng.permutation(1500)
    expected = rank_features(X, y, pvalues=True)
    for other in (
        rank_features(X.iloc[order, ::-1], y[order], pvalues=True, n_jobs=1),
        rank_features(pl.DataFrame({name: X[name].tolist() for name in X}), y, pvalues=True),
    ):
        assert other.names == expected.names
        assert other.nats == pytest.approx(expected.nats, abs=1e-12)
        assert other.pvalues == pytest.approx(expected.pvalues)


def test_one_scale_for_all_types(rng):
    level = rng.integers(8, size=5000)
    y = np.where(rng.random(5000) < 0.6, level, rng.integers(8, size=5000))
    X = pd.DataFrame({"number": level, "word": level.astype(str), "real": level + rng.random(5000)})
    X["date"] = pd.to_datetime(X["real"], unit="D")
    assert np.ptp(rank_features(X, y).nats) < 0.03


@pytest.mark.parametrize("kind", ["continuous", "classes"])
def test_noise_is_centred_on_0_with_uniform_pvalues(rng, kind):
    X = np.c_[rng.normal(size=(600, 200)), rng.integers(20, size=(600, 200))]
    ranking = rank_features(
        X, rng.normal(size=600) if kind == "continuous" else rng.integers(3, size=600), pvalues=True
    )
    assert abs(ranking.nats.mean()) < 0.003
    assert stats.kstest(ranking.pvalues, "uniform").pvalue > 0.01
    assert ranking.qvalues.min() > 0.05


def test_chi_square_moments_are_those_of_all_shuffles():
    x, y = np.array([0, 0, 0, 1, 1, 2, 2]), np.array([0, 0, 0, 0, 1, 1, 2])
    tables = (np.histogram2d(x[list(order)], y, 3)[0] for order in itertools.permutations(range(7)))
    values = [7 * (np.sum(each**2 / np.outer([3, 2, 2], [4, 2, 1])) - 1) for each in tables]
    assert chi_square_moments(np.bincount(x), np.bincount(y)) == pytest.approx((np.mean(values), np.var(values)))


@pytest.mark.parametrize("is_sorted", [False, True])
def test_ids_score_0_with_a_note(rng, is_sorted):
    y = rng.integers(2, size=1000)
    y = np.sort(y) if is_sorted else y
    X = pd.DataFrame(
        {"row": np.arange(1000), "key": [f"k{i}" for i in range(1000)], "good": y ^ (rng.random(1000) < 0.1)}
    )
    ranking = rank_features(X, y)
    assert (ranking.names, ranking.nats[1:].tolist()) == (("good", "key", "row"), [0, 0])
    assert [note.split(":")[0] for note in ranking.notes] == ["'row'", "'key'"]
    assert (by_name(rank_features(X, y, discrete={"row": False}))["row"] > 0.6) == is_sorted


def test_labels_that_occur_once_in_the_target(rng):
    X, labels = rng.normal(size=(300, 2)), [f"k{i}" for i in range(300)]
    with pytest.raises(InputError, match="Every label of the target"):
        rank_features(X, labels)
    assert "3 label(s) that occur only once" in rank_features(X, labels[:3] + ["a", "b", "c"] * 99).notes[0]


def test_repeated_rows_are_not_dependence(rng):
    rows = rng.normal(size=(300, 4)).repeat(5, axis=0)
    ranking = rank_features(rows[:, :3], rows[:, 3], pvalues=True)
    assert ranking.nats == pytest.approx(rank_features(rows[::5, :3], rows[::5, 3]).nats)
    assert np.median(ranking.pvalues) > 0.05
    assert any("repeat another row" in note for note in ranking.notes)


def test_a_copy_of_the_target_is_at_its_ceiling(rng):
    X = rng.normal(size=(500, 2))
    (note,) = rank_features(X, X[:, 1]).notes
    assert note.startswith("'x1': The estimate is at its ceiling")


@pytest.mark.long
def test_sparse_noise_stays_sparse_and_ranks_below_a_signal(rng):
    y = rng.integers(2, size=20_000)
    signal = y ^ (rng.random(20_000) < 0.2)
    X = sparse.hstack([sparse.random(20_000, 300, density=0.02, random_state=0), signal[:, None]], format="csr")
    rank_features(X[:, -2:], y)
    tracemalloc.start()
    scores = mutual_info_classif(X, y, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores[-1] > 0.15 > 0.005 > np.abs(scores[:-1]).max()
    assert peak < 20_000 * 300 * 8 / 2


def test_given_reveals_xor_and_explains_a_proxy_away(rng):
    a, b = rng.integers(2, size=(2, 800))
    X = pd.DataFrame({"b": b, "proxy": a + rng.normal(size=800)})
    ranking = rank_features(X, a ^ b, given=a, pvalues=True)
    assert ranking.nats == pytest.approx([np.log(2), 0], abs=0.03)
    assert ranking.qvalues[0] < 0.05 < ranking.qvalues[1]


def test_scikit_learns_values_on_plain_data(rng):
    X = rng.normal(size=(2000, 3))
    y = X @ [1, 0.7, 0.5] + 0.5 * rng.normal(size=2000)
    for k in (3, 5):
        options = {"n_neighbors": k, "random_state": 0, "copy": True, "n_jobs": 2}
        assert mutual_info_regression(X, y, **options) == pytest.approx(
            theirs.mutual_info_regression(X, y, **options), abs=1e-6
        )
        assert mutual_info_classif(X, y > 0, **options) == pytest.approx(
            theirs.mutual_info_classif(X, y > 0, **options), abs=1e-6
        )
    for discrete in (True, [0, 1, 2], np.ones(3, dtype=bool)):
        expected = theirs.mutual_info_classif(X.round(), y > 0, discrete_features=discrete)
        assert mutual_info_classif(X.round(), y > 0, discrete_features=discrete) == pytest.approx(expected, abs=0.003)


def test_matrix(rng):
    a, b = rng.integers(4, size=(2, 4000))
    matrix = mutual_information_matrix(np.c_[a, b, a // 2, np.where(b > 0, a, np.nan)], missing="drop")
    expected = np.log(2) * np.array([[2, 0, 1, 2], [0, 2, 0, 0], [1, 0, 1, 1], [2, 0, 1, 2]])
    assert matrix.nats == pytest.approx(expected, abs=0.01)
    assert matrix.plot().images[0].get_array()[0, 2] == matrix.to_frame()["nats"][1]


def test_a_ranking_saves_and_converts(table, tmp_path):
    ranking = rank_features(*table, pvalues=True)
    ranking.save(tmp_path / "r.json")
    assert infocut.load(tmp_path / "r.json") == ranking
    assert tuple(ranking.to_frame()["name"]) == ranking.names
    assert [bar.get_width() for bar in ranking.plot().patches] == ranking.nats.tolist()


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (np.zeros(50), np.zeros(50), {}, "shape"),
        (np.zeros((50, 0)), np.zeros(50), {}, "at least one column"),
        (np.zeros((50, 2)), np.zeros(49), {}, "must match"),
        (np.zeros((50, 2)), "price", {}, "target's values"),
        (np.zeros((50, 2)), np.zeros((50, 1001)), {}, "limit is 1,000 targets"),
        (np.eye(3), [0.1, 0.5, 0.9], {}, "at least 10"),
        (pd.DataFrame({"speed": [np.inf, *range(49)]}), np.arange(50) % 2, {}, "'speed' holds an infinite"),
        (np.c_[np.zeros(50), [np.inf] * 50], np.arange(50) % 2, {}, "'x1' holds an infinite"),
        (pd.DataFrame({"speed": range(50)}), np.arange(50) % 2, {"discrete": ["sped"]}, "Did you mean 'speed'"),
        (np.zeros((50, 2)), np.zeros(50), {"discrete": [True]}, "mask"),
    ],
)
def test_wrong_input(X, y, options, message):
    with pytest.raises(InputError, match=message):
        rank_features(X, y, **options)


def test_the_summary_of_a_pair_matches_numpy(rng):
    psi, by_y, (in_x, in_y) = rng.normal(size=51), rng.permutation(50), rng.integers(51, size=(2, 50))
    terms = psi[in_x[by_y]] + psi[in_y]
    steps = [np.abs(np.diff(ranks)).mean() for ranks in (np.argsort(by_y), by_y)]
    assert summarise_pair(psi, in_x, in_y, by_y) == pytest.approx([terms.mean(), terms.std(), *steps])
