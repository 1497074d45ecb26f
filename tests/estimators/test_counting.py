import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from infocut import InputError, exact, mutual_information
from infocut.data import dense_ranks
from infocut.estimators import Counts, Histogram
from infocut.numerics import tables
from infocut.numerics.table_kernels import cell_totals


def labels(n_variables, min_size, max_size):
    rows = st.lists(st.tuples(*[st.integers(0, 3)] * n_variables), min_size=min_size, max_size=max_size)
    return rows.map(lambda values: np.array(values).T.copy())


def table_of(columns, weights=None):
    return np.histogramdd(np.transpose(columns), [np.arange(5)] * len(columns), weights=weights)[0]


@given(labels(3, 1, 60))
def test_cell_totals_match_a_dense_table(columns):
    x, y, weights = columns
    np.testing.assert_array_equal(cell_totals(x, y, weights * 1.0), table_of([x, y], weights)[x, y])


@given(labels(3, 2, 60))
def test_plain_counts_are_exact_on_the_table(columns):
    x, y, z = columns
    assert Counts().estimate(x, y).nats == pytest.approx(mutual_info_score(x, y), abs=1e-9)
    expected = exact.conditional_mutual_information(table_of(columns))
    assert Counts().estimate_conditional(x, y, z).nats == pytest.approx(expected, abs=1e-9)


@given(labels(3, 4, 6))
def test_chance_is_the_mean_over_every_shuffle_within_strata(columns):
    x, y, z = columns[0], columns[1], columns[2] // 3
    shuffles = [list(order) for order in itertools.permutations(range(len(x))) if (z[list(order)] == z).all()]
    expected = np.mean([exact.conditional_mutual_information(table_of([x[order], y, z])) for order in shuffles])
    assert Counts().estimate_conditional(x, y, z).details.get("chance_nats", 0) == pytest.approx(expected, abs=1e-9)


@given(labels(4, 2, 60))
def test_few_rows_get_the_kernels_values(monkeypatch, columns):
    fits = []
    for most_rows in (0, 1000):
        monkeypatch.setattr(tables, "MOST_ROWS", most_rows)
        fits.append(vars(tables.fit_table(*map(dense_ranks, columns[:3]), columns[3] + 1.0)))
    assert fits[0] == pytest.approx(fits[1], abs=1e-10)


def test_chance_on_a_large_table_is_the_chi_square_mean():
    x, y = np.random.default_rng(0).integers([[3], [4]], size=(2, 400_000))
    assert Counts().estimate(x, y).details["chance_nats"] == pytest.approx(6 / 800_000, rel=1e-3)


def test_correction_centres_independent_labels_on_0():
    draws = np.random.default_rng(0).integers(8, size=(200, 2, 300))
    assert np.mean([Counts(bias_correction=True).estimate(x, y).nats for x, y in draws]) == pytest.approx(0, abs=0.004)
    assert "bias_correction=True" in Counts().estimate(*draws[0]).notes[0]


def test_whole_weights_are_repeats_and_others_are_relative():
    x, y, weights = np.random.default_rng(0).integers(4, size=(3, 200))
    repeated = mutual_information(x.repeat(weights), y.repeat(weights))
    weighted = mutual_information(x, y, weights=weights)
    assert (weighted.nats, weighted.stderr) == pytest.approx((repeated.nats, repeated.stderr))
    small, large = (mutual_information(x, y, weights=weights * s, estimator="counts") for s in (1e-9, np.pi))
    assert small.nats == pytest.approx(exact.mutual_information(table_of([x, y], weights)))
    assert small.stderr == pytest.approx(large.stderr)
    with pytest.raises(InputError, match="takes no weights"):
        mutual_information(x, y, weights=weights, estimator="ksg")


def test_equal_width_bins_are_numpys(pair):
    result = Histogram(bins=7, binning="width", bias_correction=False).estimate(*pair)
    assert result.nats == pytest.approx(exact.mutual_information(np.histogram2d(*pair, bins=7)[0]))


def test_equal_count_bins_are_quantiles(pair):
    x, y = (np.argsort(np.argsort(values)) // 200 for values in pair)
    assert Histogram(bins=5, bias_correction=False).estimate(*pair).nats == pytest.approx(mutual_info_score(x, y))
