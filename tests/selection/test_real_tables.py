"""Leaks, copies, gaps, trends, groups, weights and several targets."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

from infocut import entropy, mutual_information, rank_features
from infocut.selection import MISelector, MRMRSelector, _scoring, mutual_info_regression, select_features

GROUPS = np.repeat(np.arange(40), 15)


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def flags(ranking):
    return {name: words for name, words in zip(ranking.names, ranking.flags, strict=True) if words}


def test_flags(rng):
    size, noise = rng.normal(size=(2, 1000))
    y, town = size + rng.normal(size=1000) > 0.5, rng.integers(5, size=1000)
    frame = pd.DataFrame(
        {
            "size": size,
            "size_log": np.exp(size),
            "noise": noise,
            "outcome": np.where(y, "won", "lost"),
            "prize": np.where(y, noise, np.nan) + rng.normal(size=1000),
            "asked": np.where(rng.random(1000) < 0.6 + 0.3 * y, rng.normal(size=1000), np.nan),
            "pool": np.where(np.arange(1000) < 13, rng.normal(size=1000), np.nan),
            "town": np.array(list("vwxyz"))[town],
            "town_code": np.array([3, 0, 4, 1, 2])[town],
        }
    )
    ranking = rank_features(frame, y, missing="drop")
    assert flags(ranking) == {
        "outcome": "gives target away",
        "size_log": "copy",
        "town_code": "copy",
        "prize": "gaps give target away, mostly gaps",
        "asked": "gaps tell",
        "pool": "few rows",
    }
    assert ranking.shares[ranking.names.index("size")] * entropy(y).nats == pytest.approx(
        ranking.nats[ranking.names.index("size")], rel=0.01
    )
    kept = rank_features(frame, y, pvalues=True)
    nats = dict(zip(kept.names, kept.nats, strict=True))
    assert (nats["prize"], nats["pool"]) == pytest.approx((entropy(y).nats, 0), abs=0.01)
    assert nats["asked"] == pytest.approx(mutual_information(frame["asked"], y, missing="keep").nats, abs=0.02)
    assert (set(kept.n_samples), kept.qvalues[kept.names.index("prize")] < 1e-9) == ({1000}, True)
    rest = frame[["noise", "prize"]]
    assert (select_features(rest, y, missing="drop").names, select_features(rest, y).names) == ((), ("prize",))


def test_a_band_of_the_target(rng):
    y = rng.normal(size=500)
    assert flags(rank_features(np.c_[y.round(), (y + rng.normal(size=500)).round()], y)) == {
        "x0": "follows from target"
    }


@pytest.mark.parametrize("start", [0, 1900])
def test_a_time_is_not_an_id(rng, start):
    year = np.arange(start, start + 120)[:, None]
    y = 0.02 * year[:, 0] + 0.2 * rng.normal(size=120)
    assert mutual_info_regression(year, y)[0] == pytest.approx(1.3, abs=0.2)
    assert flags(rank_features(year, y)) == {"x0": "trend"}
    assert select_features(year, y).names == ("x0",)
    assert flags(rank_features(year, rng.permutation(y))) == {"x0": "ID"}


@pytest.mark.parametrize("as_classes", [False, True])
def test_a_long_table_is_scored_in_parts(rng, monkeypatch, as_classes):
    x, y = np.sort(rng.normal(size=6000)), rng.normal(size=6000)
    X, y = np.c_[x, rng.permutation(x)], x + y > 0 if as_classes else x + y
    whole = rank_features(X, y)
    monkeypatch.setattr(_scoring, "_MOST_ROWS_AT_ONCE", 2000)
    parts = rank_features(X, y)
    assert parts.nats.tolist() != whole.nats.tolist()
    assert (parts.nats, parts.stderr) == (pytest.approx(whole.nats, abs=0.02), pytest.approx(whole.stderr, rel=0.2))


@pytest.fixture
def grouped(rng):
    levels, (real, noise) = rng.normal(size=(40, 9))[GROUPS], rng.normal(size=(2, 600))
    return np.c_[real, levels[:, 1:]], real + levels[:, 0] + noise


@pytest.mark.parametrize("kind", [MISelector, MRMRSelector])
def test_groups_keep_their_noise_out(grouped, kind):
    assert kind("auto").fit(*grouped).get_support().sum() > 2
    assert kind("auto").fit(*grouped, groups=GROUPS).get_support(indices=True).tolist() == [0]


def test_groups_and_weights_are_routed(grouped):
    with sklearn.config_context(enable_metadata_routing=True):
        selector = MRMRSelector("auto").set_fit_request(groups=True, sample_weight=True)
        model = make_pipeline(selector, Ridge().set_fit_request(sample_weight=False))
        scoring = get_scorer("r2").set_score_request(sample_weight=True)
        given = {"groups": GROUPS, "sample_weight": np.linspace(0.5, 1, 600)}
        fits = cross_validate(
            model, *grouped, cv=GroupKFold(2), scoring=scoring, params=given, return_estimator=True, return_indices=True
        )
    for fit, rows in zip(fits["estimator"], fits["indices"]["train"], strict=True):
        X, y, groups, weights = (each[rows] for each in (*grouped, *given.values()))
        assert fit[0].selection_ == MRMRSelector("auto").fit(X, y, groups=groups, sample_weight=weights).selection_


@pytest.mark.parametrize("kind", [MISelector, MRMRSelector])
def test_weights_choose_the_rows_that_count(rng, kind):
    X, is_first = rng.normal(size=(600, 2)), np.arange(600) < 200
    y = np.where(is_first, X[:, 0], X[:, 1]) + 0.3 * rng.normal(size=600)
    assert kind(1).fit(X, y).get_support().tolist() == [False, True]
    for weights in (np.where(is_first, 1, 0.05), np.where(is_first, 20, 1), is_first):
        assert kind(1).fit(X, y, sample_weight=weights).get_support().tolist() == [True, False]


@pytest.mark.parametrize("kind", [MISelector, MRMRSelector])
def test_several_targets_and_included_columns(rng, kind):
    X = pd.DataFrame(rng.normal(size=(400, 5)), columns=list("abcde"))
    y = pd.DataFrame({"high": np.where(X["b"] > 0, "yes", "no"), "level": X["d"] + rng.normal(size=400)})
    assert kind("auto").fit(X, y).get_feature_names_out().tolist() == ["b", "d"]
    assert kind(2, include=["E"]).fit(X, y["high"]).get_feature_names_out().tolist() == ["b", "e"]


def test_a_polars_frame_with_dates(rng):
    days, (a, b) = (
        [date(1960, 1, 1) + timedelta(int(i)) for i in rng.integers(9000, size=100)],
        rng.normal(size=(2, 100)),
    )
    frame = pl.DataFrame({"day": days, "a": a, "b": b})
    assert MISelector(1).fit_transform(frame, a).tolist() == a[:, None].tolist()
    selector = MISelector(2, include="day")
    assert selector.fit_transform(frame, a)[0].tolist() == [days[0], a[0]]
    assert selector.set_output(transform="polars").fit_transform(frame, a).equals(frame["day", "a"])
