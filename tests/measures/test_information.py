import datetime
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from scipy import stats

import infocut
from infocut import Estimate, InputError, entropy, independence_test, mutual_information

NORMAL_ENTROPY = stats.norm.entropy()


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def test_auto_says_what_it_chose(rng):
    x, y = rng.normal(size=(2, 2000, 3))
    chosen = [
        mutual_information(a, b).estimator for a, b in [(x[:, 0] > 0, y > 0), (x[:, 0], y[:, 0]), (x, y), (x, x**2 + y)]
    ]
    assert chosen == ["counts", "ksg", "gaussian", "mixture"]


@pytest.mark.parametrize("estimator", ["auto", "ksg"])
@pytest.mark.parametrize("kinds", list(itertools.product(["discrete", "continuous"], repeat=3)), ids="-".join)
def test_given_for_every_mix_of_types(rng, kinds, estimator):
    z, coin, other = rng.integers(2, size=(3, 4000))
    x = coin ^ z

    def measure(y):
        # A continuous stand-in holds its bit and independent noise, so the truth is the same.
        x_, y_, z_ = (
            b + rng.random(4000) if kind == "continuous" else b for b, kind in zip((x, y, z), kinds, strict=True)
        )
        return mutual_information(x_, y_, given=z_, estimator=estimator).nats

    assert measure(coin ^ (rng.random(4000) < 0.2)) == pytest.approx(np.log(2) - stats.entropy([0.2, 0.8]), abs=0.05)
    assert measure(z ^ (other & rng.integers(2, size=4000))) == pytest.approx(0, abs=0.025)


def test_given_a_list_of_columns(rng):
    a, b, x, y = rng.normal(size=(4, 1000))
    x, y = x + a + b, y + a + b
    assert mutual_information(x, y, given=[a, b]) == mutual_information(x, y, given=np.c_[a, b])


@pytest.mark.parametrize(
    "convert",
    [
        lambda v: v,
        pd.Series,
        pl.Series,
        lambda v: pd.Series(v, dtype="category"),
        lambda v: pd.Series(v, dtype="string"),
        lambda v: pl.Series(v, dtype=pl.Categorical),
        lambda v: pd.DataFrame({"a": v, "b": 1.5}),
        lambda v: pl.DataFrame({"a": v}),
        lambda v: [np.nan if item is None else item for item in v],
    ],
)
def test_labels_with_gaps_in_any_container(pair, convert):
    labels = [None, None, *np.where(pair[0][2:] > 0, "up", "down").tolist()]
    result = mutual_information(convert(labels), pair[1])
    assert (result.n_samples, result.nats) == (
        998,
        pytest.approx(mutual_information(pair[0][2:] > 0, pair[1][2:]).nats),
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda v: [None, *v[1:].tolist()],
        lambda v: pd.Series([None, *v[1:]], dtype="Int64"),
        lambda v: pl.Series([None, *v[1:].tolist()]),
        lambda v: np.ma.array(v, mask=np.arange(len(v)) == 0),
        lambda v: torch.tensor(np.r_[np.nan, v[1:]]),
        lambda v: pd.to_datetime(np.r_[np.nan, v[1:]], unit="s"),
        lambda v: pd.Series(pd.to_datetime(np.r_[np.nan, v[1:]], unit="s", utc=True)),
        lambda v: [None, *(datetime.date(2000, 1, 1) + datetime.timedelta(int(n)) for n in v[1:])],
    ],
)
def test_numbers_and_dates_with_gaps_in_any_container(pair, convert):
    numbers = np.round(1e4 * pair[0]).astype(int)
    assert mutual_information(convert(numbers), pair[1]).nats == mutual_information(numbers[1:], pair[1][1:]).nats


def test_discrete_overrules_the_guess(rng):
    codes = rng.integers(100, size=2000)
    other = rng.permutation(100)[codes]
    assert mutual_information(codes, other, discrete=True).nats == pytest.approx(np.log(100), abs=0.05)
    assert mutual_information(codes, other, discrete={"x": True, "y": [True]}).estimator == "counts"
    mostly = np.where(rng.random(2000) < 0.5, other, rng.permutation(other))
    assert any("discrete=True" in note for note in mutual_information(codes, mostly).notes)


def test_an_estimator_of_ones_own_gets_complete_rows():
    class CountsRows:
        def estimate(self, x, y, *, rng):
            return Estimate(nats=float(x.sum()), stderr=None, n_samples=len(x), estimator="mine")

    assert mutual_information([1, 2, 4], [1, None, 3], estimator=CountsRows()).nats == 5


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, 2, 3], [1, 2]), {}, "must match"),
        (([1, 2], [1, 2]), {"given": [1, 2, 3]}, "must match"),
        (([], []), {}, "empty"),
        (([1.5], [2.5]), {}, "at least 2"),
        (([0.1, 0.5, 0.7], [0.3, 0.2, 0.9]), {}, "at least 10"),
        (([0.1, 0.5], [0.3, 0.2]), {}, "at least 10"),
        (([None] * 4, [1, 2, 3, 4]), {}, "0 of 4"),
        (([[1, 2], [3]], [1, 2]), {}, "ragged"),
        ((list("ab"), [1, 2]), {"discrete": False}, "cannot be continuous"),
        (([1, 2], [1, 2]), {"discrete": "yes"}, "discrete"),
        (([1, 2], [1, 2]), {"missing": "fill"}, "missing"),
        (([1, 2], [1, 2]), {"weights": [1, -1]}, "weights"),
        (([1, 2], [1, 2]), {"estimator": "knn"}, "ksg"),
    ],
)
def test_wrong_input(arguments, options, message):
    with pytest.raises(InputError, match=message):
        mutual_information(*arguments, **options)


@pytest.mark.parametrize("estimator", ["auto", "ksg", "gaussian"])
def test_differential_entropy(rng, estimator):
    z, noise = rng.normal(size=(2, 8000))
    x = 50 * (z + 0.5 * noise)
    assert entropy(3 * z, estimator=estimator).nats == pytest.approx(NORMAL_ENTROPY + np.log(3), abs=0.04)
    assert entropy(np.c_[x, z], estimator=estimator).nats == pytest.approx(2 * NORMAL_ENTROPY + np.log(25), abs=0.06)
    assert entropy(x, given=z, estimator=estimator).nats == pytest.approx(NORMAL_ENTROPY + np.log(25), abs=0.05)


def test_entropy_of_labels_and_of_mixed_types(rng):
    a, b = rng.integers(4, size=(2, 5000))
    assert entropy(a, estimator="counts").nats == pytest.approx(stats.entropy(np.bincount(a)))
    assert entropy(a + 4 * b, given=b).bits == pytest.approx(2, abs=0.005)
    assert entropy(a, given=a // 2 + rng.random(5000)).bits == pytest.approx(1, abs=0.04)
    assert entropy(a + 2 * rng.random(5000), given=a).bits == pytest.approx(1, abs=0.05)
    assert entropy(rng.normal(size=5000).round(1)).nats == pytest.approx(NORMAL_ENTROPY, abs=0.04)
    assert entropy([7.5] * 20).nats == 0
    assert not entropy([f"word {i}" for i in range(50)]).reliable


def test_correction_removes_most_of_entropys_bias(rng):
    chances = 1 / np.arange(1, 11)
    draws = rng.choice(10, p=chances / chances.sum(), size=(400, 100))
    assert np.mean([entropy(x).nats for x in draws]) == pytest.approx(stats.entropy(chances), abs=0.015)


def null_draws(rng):
    z, a, b = rng.normal(size=(3, 150))
    yield a, np.exp(b), None
    yield a.round(), b > 0, None
    yield z + 0.5 * a, np.sin(z) + 0.3 * b, z
    yield z.round() + a, z.round() + b > 0, z.round()


@pytest.mark.long
def test_pvalues_of_true_nulls_are_uniform(rng):
    draws = [draw for _ in range(40) for draw in null_draws(rng)]
    pvalues = [independence_test(x, y, given=z, n_resamples=19, rng=rng).pvalue for x, y, z in draws]
    assert np.mean(pvalues) == pytest.approx(0.525, abs=0.07)
    assert np.mean(np.less_equal(pvalues, 0.05)) < 0.1


def test_dependence_is_found_by_every_method_and_saved(rng, tmp_path):
    z, x, noise = rng.normal(size=(3, 400))
    for options in ({}, {"given": z}, {"method": "shift"}, {"method": "block", "block_size": 20}):
        result = independence_test(x + z, x**2 + z + 0.5 * noise, n_resamples=49, **options)
        assert result.pvalue == 0.02
    result.save(tmp_path / "test.json")
    assert infocut.load(tmp_path / "test.json") == result


def test_pvalue_is_the_same_for_any_jobs_and_row_order(rng):
    x, y = rng.normal(size=(2, 200)).round(1)
    result = independence_test(x, y, n_resamples=99)
    assert result.pvalue == independence_test(x[::-1], y[::-1], n_resamples=99, n_jobs=2).pvalue
    assert result.estimate == mutual_information(x, y)
    assert independence_test(x, np.ones(200), n_resamples=9).pvalue == 1


@pytest.mark.parametrize(
    "options",
    [
        {"method": "bootstrap"},
        {"block_size": 5},
        {"method": "shift", "groups": np.arange(1000) // 2},
        {"n_resamples": 0},
    ],
)
def test_wrong_test_options(pair, options):
    with pytest.raises(InputError):
        independence_test(*pair, **options)
