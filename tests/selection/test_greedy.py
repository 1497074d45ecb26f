import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import infocut
from infocut import InputError, mutual_information
from infocut.selection import MISelector, MRMRSelector, select_features

CRITERIA = ("mrmr", "mrmr-quotient", "jmi", "cmim")


@pytest.fixture
def rng():
    return np.random.default_rng(4)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_each_step_is_the_best_by_the_definition(rng, criterion):
    hidden = rng.normal(size=(1500, 3))
    X = np.digitize(hidden @ rng.normal(size=(3, 7)) + 0.5 * rng.normal(size=(1500, 7)), [-1, 0, 1]).astype(float)
    X[rng.random(X.shape) < 0.05] = np.nan
    y = np.digitize(hidden.sum(axis=1), [-1, 1])
    relevance = [mutual_information(column, y).nats for column in X.T]

    def score(j, chosen):
        if criterion in ("jmi", "cmim"):
            gains = [mutual_information(X[:, j], y, given=X[:, s]).nats for s in chosen]
            return np.mean(gains) if criterion == "jmi" else min(gains)
        redundancy = np.mean([mutual_information(X[:, j], X[:, s]).nats for s in chosen])
        return (
            relevance[j] - redundancy if criterion == "mrmr" else relevance[j] / max(redundancy, 0.05 * max(relevance))
        )

    result = select_features(X, y, k=4, criterion=criterion, missing="drop")
    assert result.columns[0] == np.argmax(relevance)
    assert result.relevance_nats == pytest.approx(np.take(relevance, result.columns), abs=1e-4)
    for step in range(1, 4):
        scores = {j: score(j, result.columns[:step]) for j in set(range(7)) - set(result.columns[:step])}
        assert result.columns[step] == max(scores, key=scores.get)
        assert result.scores[step] == pytest.approx(max(scores.values()), rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_threshold_on_the_absolute_value_comes_first(rng, criterion):
    X = rng.normal(size=(1000, 10))
    assert select_features(X, np.abs(X[:, 6]) > 0.7, k=3, criterion=criterion).names[0] == "x6"


@pytest.mark.parametrize("criterion", ["jmi", "cmim"])
def test_the_other_half_of_xor_comes_next(rng, criterion):
    X = rng.integers(2, size=(2000, 12))
    result = select_features(X, X[:, 3] ^ X[:, 8], criterion=criterion, include=["x3"])
    assert result.names == ("x3", "x8")
    assert (result.scores[1], result.redundancy_nats[1]) == pytest.approx((np.log(2), -np.log(2)), abs=0.01)


@pytest.mark.parametrize("criterion", ["cmi", *CRITERIA])
def test_auto_stops_at_copies_noise_and_ids(rng, criterion):
    a, b, c = rng.normal(size=(3, 3000))
    X = pd.DataFrame({"a": a, "copy of a": np.exp(a), "b": b, "c": np.where(c > 0, "u", "v"), "id": np.arange(3000)})
    X = X.join(pd.DataFrame(rng.normal(size=(3000, 20))).add_prefix("noise "))
    y = a + b + (c > 0) + 0.3 * rng.normal(size=3000)
    result = select_features(X, y, criterion=criterion)
    assert sorted(result.names) == ["a", "b", "c"]
    assert select_features(X.iloc[::-1, ::-1], y[::-1], criterion=criterion).names == result.names


def test_noise_is_not_passed_off_as_a_choice(rng, tmp_path):
    X, y = rng.normal(size=(1000, 20)), rng.integers(2, size=1000)
    nothing = select_features(X, y)
    assert (nothing.names, "No column" in nothing.notes[0]) == ((), True)
    assert "makes up the number" in select_features(X, y, k=3).notes[0]
    nothing.save(tmp_path / "s.json")
    assert infocut.load(tmp_path / "s.json") == nothing


@pytest.mark.parametrize("options", [{"k": 0}, {"k": "many"}, {"criterion": "best"}, {"k": 1, "include": [0, 1]}])
def test_wrong_options(options):
    with pytest.raises(InputError):
        select_features(np.eye(30), np.arange(30) % 2, **options)


@parametrize_with_checks([MISelector(k=2), MRMRSelector(k=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [MISelector, MRMRSelector])
def test_names_and_types_pass_through(rng, kind):
    x = rng.normal(size=500)
    X = pd.DataFrame(
        {"noise": rng.normal(size=500), "word": np.where(x > 0, "u", "v"), "gappy": np.r_[np.nan, x[1:] ** 2]}
    )
    selector = kind(k="auto").set_output(transform="pandas")
    pd.testing.assert_frame_equal(selector.fit_transform(X, x), X[["word", "gappy"]])
    assert selector.get_feature_names_out().tolist() == ["word", "gappy"]


@pytest.mark.parametrize("kind", [MISelector, MRMRSelector])
def test_in_a_grid_search_on_a_sparse_matrix(rng, kind):
    X = sparse.csr_array(rng.normal(size=(400, 6)) * (rng.random((400, 6)) < 0.7))
    y = X[:, [1, 4]].sum(axis=1) > 0
    search = GridSearchCV(make_pipeline(kind(), LogisticRegression()), {f"{kind.__name__.lower()}__k": [1, 2]}, cv=3)
    selector = search.fit(X, y).best_estimator_[0]
    assert selector.get_support(indices=True).tolist() == [1, 4]
    assert sparse.issparse(selector.transform(X))
